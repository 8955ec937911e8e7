"""Campaigns through the real ipmitool, against ipmi_sim and QEMU on 127.0.0.1."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import media
from support.bmc_rig import PASSWORD, USER, Server
from support.boot_logs import boot
from support.host_command import COMMAND, ROOT, environment, finish, start, ucodebench, wait_until
from support.redfish_mock import Service
from support.scripted_ipmitool import BURST
from support.scripted_server import QUICK, ScriptedServer
from ucbench.log import splitter

PLAYBOOK = ROOT / "tools/ansible/campaign.yml"
SECRET = {"IPMI_PASSWORD": PASSWORD}
# Plain QEMU drops a load, so these are the modes that can pass on it.
MODES = ["--modes", "empty,inspect", "--off-time", "0.2s"]
FIRMWARE = """\
import re, socket, sys, time
time.sleep(6)
with socket.create_connection(re.split("[:,]", sys.argv[2])[1:3]) as uart:
    uart.sendall(open(sys.argv[1], "rb").read())
    uart.shutdown(socket.SHUT_WR)
    uart.recv(1)
"""


@pytest.fixture
def qemu(tmp_path):
    """The shell command that is the server."""
    (tmp_path / "update").write_bytes(media.update())

    def command(*more, options="ask=100"):
        words = [*media.QEMU, *media.OFFLINE, "-kernel", str(ROOT / "build/ucodebench.bin"),
                 "-initrd", str(tmp_path / "update"), "-append", options, *more]
        return f"exec {shlex.join(words)} -serial $serial"
    return command


def modes(folder):
    return [[result["mode"] for found in splitter.read(log) for result in found.all("result")]
            for log in sorted(folder.glob("*.log"))]


def children_s_command_lines(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [Path(f"/proc/{child}/cmdline").read_text() for child in children]


def test_six_boots_killed_midway_and_resumed(tmp_path, qemu):
    folder = tmp_path / "logs"
    with Server(tmp_path / "server", f'[ "$boot" = 4 ] && exec sleep 600; {qemu()}') as server:
        words = ["campaign", folder, *server.arguments, *MODES, "--boot-device", "pxe"]
        process = start(*words, env=SECRET)
        try:
            wait_until((folder / "boot-0004-inspect.partial").exists)
            [session] = children_s_command_lines(process)
            assert "activate" in session and PASSWORD not in session
            assert "another campaign" in ucodebench(*words, env=SECRET, status=1).stderr
        finally:
            process.kill()
            process.communicate()
        kept = {log: log.read_bytes() for log in folder.glob("*.log")}
        assert "with modes" in ucodebench(*words, "--modes", "lead", env=SECRET, status=2).stderr
        done = ucodebench(*words, env=SECRET)
        cycle = ["boot pxe", "power 1", "power 0"]
        assert server.orders == ["boot pxe", *(cycle * 4)[:-1], "boot pxe", "power 0",
                                 *(cycle * 3)[:-1]]
    assert "3 of 6 boots are done" in done.stderr and "PASS: 6 boots" in done.stdout
    assert modes(folder) == [["empty"], ["inspect"]] * 3
    assert len(kept) == 3 and all(log.read_bytes() == data for log, data in kept.items())
    assert (folder / "boot-0004-inspect.1.interrupted").exists()
    assert not any(PASSWORD.encode() in file.read_bytes() for file in folder.iterdir())


def test_a_reboot_that_never_returns_is_flagged_and_survived(tmp_path, qemu):
    with Server(tmp_path / "server", qemu("-no-reboot", "-no-shutdown")) as server:
        words = ["campaign", tmp_path / "logs", *server.arguments, "--off-time", "0.2s",
                 "--modes", "empty", "--options", "then=reboot"]
        done = ucodebench(*words, "--boots", 3, "--timeout", "20s", env=SECRET, status=1)
        assert server.orders == ["power 1", "power 0", "power 1"]
    assert "Boot 2 of 3, empty: the boot never returned" in done.stderr
    assert "cold reboot" in done.stderr and "FAIL: 3 boots, 1 failed" in done.stdout
    assert modes(tmp_path / "logs") == [["empty"], [], ["empty"]]


def test_a_dead_server_ends_the_campaign(tmp_path):
    with Server(tmp_path / "server", "exec sleep 600") as server:
        words = ["campaign", tmp_path / "logs", *server.arguments, *MODES, "--timeout", "0.2s"]
        wrong = ucodebench(*words, env={"IPMI_PASSWORD": "mistyped"}, status=1)
        assert "the password" in wrong.stderr and server.orders == []
        assert "login was refused" in wrong.stderr and "turned off" not in wrong.stderr
        stopped = ucodebench(*words, env=SECRET, status=1).stderr
    assert "stopped after 3 boots" in stopped and "--uefi" in stopped


def test_a_burst_after_a_silence_with_no_cipher_given(tmp_path, qemu):
    """The silence is long enough for the campaign to ask the BMC whether its session is open."""
    (tmp_path / "burst").write_bytes(BURST)
    (tmp_path / "firmware.py").write_text(FIRMWARE)
    firmware = shlex.join([sys.executable, f"{tmp_path}/firmware.py", f"{tmp_path}/burst"])
    with Server(tmp_path / "server", f"{firmware} $serial; {qemu(options='ask=5')}") as server:
        done = ucodebench("campaign", tmp_path / "logs", *server.login, *MODES, "--boots", 1,
                          "--timeout", "200s", env=SECRET)
    assert "PASS: 1 boot" in done.stdout and len(BURST) >= 60 << 10
    assert BURST in (tmp_path / "logs/boot-0001-empty.log").read_bytes()


def test_an_image_that_does_not_ask_is_found_out(tmp_path, qemu):
    with Server(tmp_path / "server", qemu(options="mode=inspect")) as server:
        done = ucodebench("campaign", tmp_path / "logs", *server.arguments, *MODES, "--boots", 1,
                          "--no-replay", env=SECRET, status=1)
    assert "the image needs ask=" in done.stdout


def test_capture_outlasts_a_dropped_session(tmp_path, qemu):
    log = tmp_path / "a.log"
    (tmp_path / "secret").write_bytes(f"{PASSWORD}\r\n".encode("utf-8-sig"))
    with Server(tmp_path / "server", qemu()) as server:
        process = start("capture", *server.arguments, "--password-file", tmp_path / "secret",
                        "-o", log, "--options", "mode=empty", "--timeout", "100s")
        try:
            wait_until(log.exists)
            assert server.ipmitool("sol", "deactivate").returncode == 0
            assert "again" in "".join(process.stderr.readline() for _ in range(2))
            server.ipmitool("chassis", "power", "on")
        finally:
            finish(process)
    assert modes(tmp_path) == [["empty"]]


def play(folder, inventory):
    """Returns what Ansible printed, and the report."""
    inventory["vars"] |= {"ucodebench_command": str(COMMAND), "ucodebench_boots": 2,
                          "ucodebench_results": str(folder / "results")}
    (folder / "inventory.json").write_text(json.dumps({"all": inventory}))
    done = subprocess.run(
        ["ansible-playbook", "-vvv", "-i", "inventory.json", PLAYBOOK],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=400,
        env=environment(HOME=str(folder), LC_ALL="C.UTF-8",
                        ANSIBLE_REMOTE_TMP=str(folder / "ansible")),
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout, (folder / "results/report.html").read_text()


def test_the_playbook_does_two_servers_and_makes_one_report(tmp_path, qemu):
    with Server(tmp_path / "a", qemu()) as first, Server(tmp_path / "b", qemu()) as second:
        (tmp_path / "secret").write_text(PASSWORD)
        output, report = play(tmp_path, {
            "vars": {"bmc_user": USER, "bmc_cipher": 3, "bmc_privilege": "operator",
                     "ucodebench_boot_device": "pxe", "ucodebench_uefi": True,
                     "ucodebench_modes": ["empty", "inspect"], "ucodebench_within": "1h",
                     "ucodebench_options": ["nmi=off", "flush=off"],
                     "ucodebench_variants": ["state=spin"],
                     "ucodebench_extra_arguments": MODES[2:]},
            "hosts": {"a": {"bmc_host": first.address, "bmc_password": PASSWORD},
                      "b": {"bmc_host": second.address, "bmc_password_file": f"{tmp_path}/secret"}},
        })
    assert "--privilege=operator" in output and "--uefi" in output
    for host in "ab":
        assert modes(tmp_path / "results/logs" / host) == [["empty"], ["inspect"]]
    assert "PASS: 4 boots" in report


def test_the_playbook_takes_redfish_and_commands(tmp_path):
    a, b, c = (ScriptedServer(tmp_path / name, seed=seed) for seed, name in enumerate("abc"))
    (tmp_path / "a.iso").write_text("An image")
    with (Service(tmp_path / "bmc-a", a.script, files=tmp_path) as first,
          Service(tmp_path / "bmc-b", b.script) as second):
        login = {"bmc_user": USER, "bmc_password": PASSWORD}
        c.prints(1, boot(ticks=7, options="mode=parallel then=halt baseline=0x43"))
        c.prints(2, boot(ticks=8, options="mode=parallel then=halt baseline=0x4d"))
        _, report = play(tmp_path, {"vars": {"ucodebench_extra_arguments": QUICK}, "hosts": {
            "a": {"bmc_host": first.url, **login, "bmc_ca_file": str(first.certificate),
                  "ucodebench_media": f"{first.files}/a.iso",
                  "ucodebench_console_command": a.console},
            "b": {"bmc_host": second.url, **login, "bmc_insecure": True, "bmc_system": 1,
                  "ucodebench_console_command": b.console},
            "c": {"ucodebench_power_command": str(c.power), "ucodebench_from": [0x43, "0x4d"],
                  "ucodebench_console_command": c.console},
        }})
    assert "PASS: 6 boots" in report and first.orders.count("Cd Once") == 3
