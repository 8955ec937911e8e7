"""A server made of shell commands, which prints a generated log at each power-on."""

import os
import shlex

from support.boot_logs import MS, boot

QUICK = ["--modes", "parallel", "--off-time", "0.01s", "--console-wait", "0", "--timeout", "100s",
         "--no-replay"]

_POWER = """\
#!/bin/sh
cd "$(dirname "$0")"
for order; do :; done
case $order in
status) cat state ;;
off) echo off >>orders; echo off >state ;;
on) echo on >>orders; echo on >state; boot=$(grep -c on orders); {script} & ;;
esac
"""


class ScriptedServer:
    """Boots past `boots` print nothing. `script` is for a BMC's mock, which sets $boot."""

    def __init__(self, folder, boots=2, seed=0):
        folder.mkdir()
        self._folder = folder
        for number in range(1, boots + 1):
            log = boot(ticks=number * MS + seed, options="mode=parallel then=halt")
            (folder / f"{number}.boot").write_bytes(log)
        os.mkfifo(folder / "uart")
        self.script = f"timeout 100 dd status=none if={folder}/$boot.boot of={folder}/uart"
        self.console = shlex.join(["sh", "-c", f"echo $$ >{folder}/pid; exec cat <>{folder}/uart"])
        self.power = folder / "power"
        self.power.write_text(_POWER.format(script=self.script))
        self.power.chmod(0o755)
        (folder / "state").write_text("ON\r\n")
        (folder / "orders").touch()

    def prints(self, number, data):
        (self._folder / f"{number}.boot").write_bytes(data)

    @property
    def orders(self):
        return (self._folder / "orders").read_text().split()

    @property
    def is_off(self):
        return (self._folder / "state").read_text() == "off\n"

    def console_runs(self):
        return is_running(int((self._folder / "pid").read_text()))


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return ") Z " not in status.read()
    except (FileNotFoundError, ProcessLookupError):
        return False
