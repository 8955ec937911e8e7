"""A server for tests: ipmi_sim on 127.0.0.1 is its BMC, and power on starts a command."""

import os
import select
import signal
import socket
import subprocess
import threading

from support.host_command import wait_until

USER, PASSWORD = "bench", "s3cret-Pa55"

_CONFIGURATION = """\
name "bmc"
set_working_mc 0x20
startlan 1
addr 127.0.0.1 {bmc_port}
priv_limit admin
allowed_auths_admin md5
guid a123456789abcdefa123456789abcdef
endlan
chassis_control "/bin/sh {folder}/chassis.sh"
sol "tcp:127.0.0.1:{sol_port}" 115200
user 2 true "{user}" "{password}" admin 32 md5
"""
_CONTROLLER = """\
mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
"""
# For the script, $boot counts the times that power came on, and $serial is QEMU's console.
_CHASSIS = """\
cd {folder}
echo "$*" >>requests
case "$*" in
"get power") if [ -e pid ]; then echo power:1; else echo power:0; fi ;;
"set power 0") kill -KILL "$(cat pid)"; rm pid ;;
"set power 1")
    boot=$(grep -c "set power 1" requests) serial=tcp:127.0.0.1:{machine_port},nodelay=on
    ({script}) >>machine.out 2>&1 &
    echo $! >pid ;;
esac
"""


class Cable:
    """The wire from the UART to the BMC, which stays in place while the machine is off."""

    def __init__(self):
        self._listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        self.bmc_port, self.machine_port = (end.getsockname()[1] for end in self._listeners)
        self._ends = [None, None]
        self._running = True
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def close(self):
        self._running = False
        self._thread.join()

    def hang_up(self):
        self._ends[0].shutdown(socket.SHUT_RDWR)

    def _relay(self):
        ends = self._ends
        while self._running:
            for ready in select.select([*self._listeners, *filter(None, ends)], [], [], 0.1)[0]:
                if ready in self._listeners:
                    ends[self._listeners.index(ready)] = ready.accept()[0]
                elif ready in ends:
                    self._pass_on(ends.index(ready))

    def _pass_on(self, side):
        ends = self._ends
        try:
            data = ends[side].recv(4096)
            if not data:
                ends[side].close()
                ends[side] = None
            elif ends[1 - side]:
                ends[1 - side].sendall(data)
        except OSError:
            pass  # Power went off; the next read finds that end closed.


class Server:
    def __init__(self, folder, script):
        folder.mkdir()
        self._folder = folder
        self._cable = Cable()
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            bmc_port = probe.getsockname()[1]
        sol_port, machine_port = self._cable.bmc_port, self._cable.machine_port
        values = dict(folder=folder, bmc_port=bmc_port, sol_port=sol_port, user=USER,
                      machine_port=machine_port, password=PASSWORD, script=script)
        (folder / "lan.conf").write_text(_CONFIGURATION.format(**values))
        (folder / "chassis.sh").write_text(_CHASSIS.format(**values))
        (folder / "bmc.emu").write_text(_CONTROLLER)
        self.address = f"127.0.0.1:{bmc_port}"
        self.login = ["--bmc", self.address, "--user", USER]
        # ipmi_sim ignores the query for its cipher suites, and ipmitool waits 10 s for that.
        self.arguments = [*self.login, "--cipher", "3"]

    def __enter__(self):
        with open(self._folder / "ipmi_sim.out", "w") as output:
            self._simulator = subprocess.Popen(
                ["ipmi_sim", "-n", "-c", "lan.conf", "-f", "bmc.emu", "-s", "."], cwd=self._folder,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
            )
        try:
            wait_until(lambda: self.ipmitool("chassis", "power", "status").returncode == 0, 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self._simulator.pid, signal.SIGKILL)
        self._simulator.wait()
        self._cable.close()

    @property
    def orders(self):
        """What the chassis was told to do, such as "power 1" and "boot pxe"."""
        requests = (self._folder / "requests").read_text().splitlines()
        return [line.removeprefix("set ") for line in requests if line.startswith("set ")]

    def ipmitool(self, *words):
        host, port = self.address.split(":")
        command = ["ipmitool", "-I", "lanplus", "-C", "3", "-H", host, "-p", port, "-U", USER, "-E"]
        return subprocess.run([*command, *words], capture_output=True, timeout=120,
                              env={"PATH": os.environ["PATH"], "IPMI_PASSWORD": PASSWORD})
