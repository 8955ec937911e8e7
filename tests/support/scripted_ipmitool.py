"""A stand-in for ipmitool, its BMC and its server, with the faults that ipmi_sim does not have.

install() puts it on a PATH. The `sol activate` process plays the server, and prints generated logs.
"""

import os
import select
import shlex
import sys
from itertools import count
from pathlib import Path

from support.boot_logs import MS, lines
from support.host_command import ROOT, wait_until
from ucbench import kernel_options
from ucbench.log import records

BURST = b"Memory test: 0123456789 0123456789 0123456789 0123456789 ok\n" * 1024
KEEP_DEVICE = "raw 0x00 0x08 0x03 0x1f"
PROBE = "raw 0x06 0x4a 0x01"
# That of the campaigns in tests/samples, which no other machine may finish.
STORED_MACHINE = dict(maker="QEMU", product="Standard PC (i440FX + PIIX, 1996)", emulator="QEMU")


def install(folder, *faults):
    """Returns the environment to run in. `folder`/events gets each call, and each answer."""
    folder.mkdir(exist_ok=True)
    command = shlex.join([sys.executable, "-m", "support.scripted_ipmitool", ",".join(faults)])
    (folder / "ipmitool").write_text(f'#!/bin/sh\ncd "$(dirname "$0")" && exec {command} "$@"\n')
    (folder / "ipmitool").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "IPMI_PASSWORD": "secret",
            "PYTHONPATH": f"{ROOT / 'tools'}:{ROOT / 'tests'}"}


def _note(event):
    with open("events", "a") as events:
        print(event, file=events)


def _send(*data):
    sys.stdout.buffer.write(b"".join(data))
    sys.stdout.buffer.flush()


def _log(number, answer, faults):
    """The lines up to `ask`, and the rest."""
    reply = ("answer", {"options": answer}) if answer else ("note", {"code": "no-answer"})
    options = kernel_options.split(answer)
    mode = options.get("mode", "parallel")
    run = {"outcome": "current" if "current" in faults else "updated"}
    newer = []
    if "several" in faults and mode == "inspect":
        run = {"kind": "inspect", "outcome": "ready"}
        newer = [("newer", {"revision": revision}) for revision in ("0x4d", "0x50", "0x5e")]
    before = options.get("baseline", "0x43")
    log = lines(ticks=10 * MS + number + 100 * os.getpid(), options="ask=300", before=before,
                result={"mode": mode, "before": before}, **run,
                machine=STORED_MACHINE if "stored-machine" in faults else {},
                early=[("ask", {"seconds": 300}), reply, *newer])
    return log[:9], log[9:]


def _await_answer():
    """Anything but a record is the escape sequence that ends the session."""
    record = records.parse(os.read(0, 4096)) or sys.exit()
    _note("answer")
    return kernel_options.join(record.fields)


def _play_server(faults):
    _send(b"[SOL Session operational.  Use ~? for help]\n")
    rebooted, history = False, []
    for number in count():
        if not rebooted:
            wait_until(lambda: Path("starting").exists() or _exit_if_told())
            Path("starting").unlink()
            if "replay" in faults:
                _send(b"".join(history)[100:])
            if "burst" in faults:
                _send(BURST * 4)
                Path("burst-sent").touch()
            if "slow-probe" in faults:
                wait_until(Path("probing").exists)
            _send(*_log(number, "", faults)[0])
        if "hangs-in-reboot" in faults and rebooted:
            wait_until(_exit_if_told)
        answer = "" if "deaf" in faults else _await_answer()
        head, tail = _log(number, answer, faults)
        history += head + tail
        rebooted = "reboot" in answer
        # One write, so that the end of this boot and the start of the next arrive together.
        returns = rebooted and "hangs-in-reboot" not in faults
        _send(*tail, *_log(number + 1, "", faults)[0] * returns)
        Path("boot-ended").touch()


def _exit_if_told():
    if select.select([0], [], [], 0)[0] and not os.read(0, 4096).endswith(b"\n"):
        sys.exit()


def _main(faults, arguments):
    _note(" ".join(arguments))
    call = " ".join(arguments)
    if "-C" not in arguments and "-v" in arguments:
        print("Using best available cipher suite 17\n", file=sys.stderr)
    if "silent" in faults:
        sys.exit("Get Auth Capabilities error\n" * ("-v" in arguments)
                 + "Error: Unable to establish IPMI v2 / RMCP+ session")
    if "operator" in faults and "-L OPERATOR" not in call:
        sys.exit("Error: Unable to establish IPMI v2 / RMCP+ session")
    if call.endswith("sol activate"):
        _play_server(faults)
    elif call.endswith("power status"):
        state = "on" if Path("on").exists() else "off"
        print("Node busy" if "busy" in faults else f"Chassis Power is {state}")
    elif call.endswith("power off"):
        Path("on").unlink()
    elif call.endswith("power on"):
        Path("on").touch()
        if "dead" not in faults:
            Path("starting").touch()
        if "burst" in faults:
            wait_until(Path("burst-sent").exists, 50)
    elif "bootdev" in arguments and "fixed-order" in faults:
        print("Set Chassis Boot Parameter 5 failed: Invalid data field", file=sys.stderr)
    elif "bootdev" in arguments:
        print("Set Boot Device to pxe")
    elif call.endswith(KEEP_DEVICE) and "forgetful" in faults:
        sys.exit("Unable to send RAW command (rsp=0x80): Parameter not supported")
    elif call.endswith(PROBE):
        if "slow-probe" in faults:
            Path("probing").touch()
            wait_until(Path("boot-ended").exists, 50)
        print(" 01 01 00")


if __name__ == "__main__":
    _main(sys.argv[1].split(","), sys.argv[2:])
