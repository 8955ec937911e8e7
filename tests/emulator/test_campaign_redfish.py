"""A campaign through sushy, against a mock service whose virtual CD boots in QEMU."""

import shlex
import sys

from support import media
from support.bmc_rig import PASSWORD, Cable
from support.host_command import finish, start, ucodebench, wait_until
from support.redfish_mock import INSERT, RESET, SESSIONS, SYSTEM, Service, error
from ucbench.log import splitter

# As `ssh` would be. It presses Enter at GRUB's menu, to save the wait.
CLIENT = """\
import os, select, socket, sys
line, seen = socket.create_connection(("127.0.0.1", sys.argv[1])), b""
while True:
    if select.select([line, 0], [], [])[0][0] == 0:
        line.sendall(os.read(0, 4096) or sys.exit())
    else:
        data = line.recv(4096) or sys.exit("Connection closed by remote host")
        os.write(1, data)
        if b"GNU GRUB" in (seen := seen[-7:] + data):
            line.sendall(b"\\r")
"""


def test_six_boots_from_virtual_media_killed_midway_and_resumed(tmp_path, request):
    folder, cable = tmp_path / "logs", Cable()
    request.addfinalizer(cable.close)
    (tmp_path / "update").write_bytes(media.update())
    (tmp_path / "secret").write_text(f"{PASSWORD}\n")
    ucodebench("image", "iso", "-o", "a.iso", "--ucode", "update", "--args", "ask=100",
               cwd=tmp_path)
    qemu = shlex.join([*media.QEMU, *media.OFFLINE, "-serial",
                       f"tcp:127.0.0.1:{cable.machine_port},nodelay=on"])
    script = f'[ "$boot" = 4 ] && exec sleep 600; exec {qemu} -cdrom "$cd"'
    with Service(tmp_path / "bmc", script, files=tmp_path) as service:
        service.lag = 2
        service.replies = {("POST", RESET): [error(503, "The service is starting.")],
                           ("PATCH", SYSTEM): [error(409, "Another change is under way.")],
                           ("POST", INSERT): [error(500, "Internal error.")]}
        # Plain QEMU drops a load, so these are the modes that can pass on it.
        words = ["campaign", folder, *service.arguments, "--password-file", tmp_path / "secret",
                 "--media", f"{service.files}/a.iso", "--modes", "empty,inspect",
                 "--off-time", "0.1s", "--console-wait", "0.1s", "--timeout", "100s",
                 "--console-command", shlex.join([sys.executable, "-c", CLIENT,
                                                  str(cable.bmc_port)])]
        first = start(*words)
        try:
            wait_until((folder / "boot-0002-inspect.partial").exists)
            service.sessions.clear()
            wait_until((folder / "boot-0003-empty.log").exists)
            cable.hang_up()
            assert any("remote host; starting it again" in line for line in first.stderr)
            wait_until((folder / "boot-0004-inspect.partial").exists)
        finally:
            first.kill()
            first.communicate()
        abandoned, kept = dict(service.sessions), {log: log.read_bytes()
                                                   for log in folder.glob("*.log")}
        done = finish(start(*words))
    assert "3 of 6 boots are done" in done.stderr and "PASS: 6 boots" in done.stdout
    boots = [found for log in sorted(folder.glob("*.log")) for found in splitter.read(log)]
    assert [found.first("result")["mode"] for found in boots] == ["empty", "inspect"] * 3
    assert len(kept) == 3 and all(log.read_bytes() == data for log, data in kept.items())
    cycle = ["ForceOff", "insert", "Cd Once", "On"]
    assert service.orders == ["insert", *cycle * 4, "eject", "insert", "Cd Once", *cycle * 3,
                              "eject"]  # The first trial of the boot device met a busy BMC.
    assert not any(service.replies.values()) and service.requests.count(("POST", SESSIONS)) == 3
    assert service.sessions == abandoned and len(abandoned) == 1
    assert not any(PASSWORD.encode() in file.read_bytes() for file in folder.iterdir())
