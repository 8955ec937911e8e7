"""`ucodebench capture`, on a pseudo-terminal and on a socket."""

import os
import select
import socket
import time
import tty

import pytest
from support.boot_logs import boot, lines
from support.host_command import finish, start, ucodebench, wait_until
from ucbench.log import records
from ucbench.lab.console import Port

NOISE = b"\x1b[2J\0\xff\x13Press F2\r\n"


@pytest.fixture
def line():
    """The machine's end of a serial line, and the name of the device at the other end."""
    outer, inner = os.openpty()
    tty.setraw(inner)
    with open(outer, "r+b", buffering=0) as machine, open(inner, "rb"):
        yield machine, os.ttyname(inner)


def test_bytes_are_written_raw_as_they_come_until_the_end_record(line, tmp_path):
    machine, device = line
    log, data = tmp_path / "a.log", NOISE + boot()
    process = start("capture", device, "-o", log)
    machine.write(data[:-20])
    wait_until(lambda: log.exists() and log.read_bytes() == data[:-20])
    assert "another program" in ucodebench("capture", device, cwd=tmp_path, status=1).stderr
    machine.write(data[-20:])
    finish(process)
    assert log.read_bytes() == data


def test_the_time_limit_keeps_what_arrived(line, tmp_path):
    machine, device = line
    machine.write(NOISE)
    done = ucodebench("capture", device, "--timeout", "1s", cwd=tmp_path, status=1)
    assert "time limit of 1 s" in done.stderr
    assert [log.read_bytes() for log in tmp_path.iterdir()] == [NOISE]


def test_a_log_is_never_overwritten(line, tmp_path):
    (tmp_path / "a.log").write_text("precious")
    ucodebench("capture", line[1], "-o", tmp_path / "a.log", status=2)
    assert (tmp_path / "a.log").read_text() == "precious"


@pytest.mark.parametrize("heard, mode, complaint", [
    (True, "serial", None), (False, "parallel", "came too late"), (True, "parallel", "but the boot")
])
def test_only_the_kernel_is_answered_and_it_must_obey(line, tmp_path, heard, mode, complaint):
    machine, device = line
    reply = ("answer", {"options": "mode=serial"}) if heard else ("note", {"code": "no-answer"})
    log = lines(mode, options="ask=9", early=[("ask", {"seconds": 9}), reply])
    process = start("capture", device, "-o", "a.log", "--options", "mode=serial", cwd=tmp_path)
    machine.write(NOISE + b"".join(log[:8]))
    wait_until(lambda: any(log[7] in file.read_bytes() for file in tmp_path.iterdir()))
    assert not select.select([machine], [], [], 0.1)[0]
    machine.write(log[8])
    for _ in range(2):  # The first may be lost on the way.
        assert select.select([machine], [], [], 60)[0]
        assert machine.readline() == records.encode(0, "options", {"mode": "serial"})
    machine.write(b"".join(log[9:]))
    assert (complaint or "passed") in finish(process, status=int(bool(complaint))).stderr


@pytest.mark.parametrize("first, status, message", [(0, 0, "passed"), (8, 1, "records 0-7")])
def test_a_repeated_ask_is_answered_even_if_begin_was_lost(line, tmp_path, first, status, message):
    machine, device = line
    log = lines("serial", options="ask=300",
                early=[("ask", {"seconds": 300}), ("answer", {"options": "mode=serial"})])
    process = start("capture", device, "-o", "a.log", "--options", "mode=serial", cwd=tmp_path)
    machine.write(b"".join(log[first:8]) + log[8][20:] + log[8] * 2)
    assert select.select([machine], [], [], 60)[0]
    assert machine.readline() == records.encode(0, "options", {"mode": "serial"})
    machine.write(b"".join(log[8:]))
    assert message in finish(process, status).stderr


def test_nothing_is_typed_at_firmware_once_the_ask_has_run_out(line, tmp_path):
    machine, device = line
    machine.write(b"".join(lines(early=[("ask", {"seconds": 1})])[:9]) + NOISE)
    ucodebench("capture", device, "--options", "mode=serial", "--timeout", "3s", cwd=tmp_path,
               status=1)
    os.set_blocking(machine.fileno(), False)
    assert (machine.read(4096) or b"").count(b"\n") <= 1


def test_a_mode_that_the_image_has_no_step_for_is_no_pass(line, tmp_path):
    machine, device = line
    machine.write(b"".join(lines(ticks=[], options="steps=costs mode=serial")))
    done = ucodebench("capture", device, "--options", "mode=serial", cwd=tmp_path, status=1)
    assert "no load step" in done.stderr


def test_a_port_is_drained_while_nobody_reads_it(line):
    machine, device = line
    os.set_blocking(machine.fileno(), False)
    port, data = Port(device, 115200), bytes(range(256)) * 1024
    unsent, received, deadline = memoryview(data), b"", time.monotonic() + 100
    try:
        while unsent:
            assert select.select([], [machine], [], 60)[1]
            unsent = unsent[machine.write(unsent) or 0:]
        while received != data:
            assert time.monotonic() < deadline
            received += port.read()
    finally:
        port.close()


@pytest.mark.parametrize("data, status, message", [
    (boot(), 0, "passed"), (boot(outcome="ignored"), 1, "ended ignored"),
    (boot()[:900], 1, "connection closed"),
], ids=["pass", "fail", "cut"])
def test_a_socket_that_sends_and_hangs_up(tmp_path, data, status, message):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        process = start("capture", f"127.0.0.1:{server.getsockname()[1]}", "-o", tmp_path / "a.log")
        with server.accept()[0] as connection:
            connection.sendall(data)
    assert message in finish(process, status).stderr
    assert (tmp_path / "a.log").read_bytes() == data


@pytest.mark.parametrize("words, message", [
    (["capture"], "name one console"),
    (["capture", "./absent"], "no such device"),
    (["campaign", "logs"], "--bmc"),
    (["campaign", "logs", "--bmc", ""], "is not HOST"),
    (["campaign", "logs", "--bmc", "127.0.0.1:1", "--modes", "fast"], "takes serial"),
    (["capture", "--bmc", "127.0.0.1:1", "--privilege", "root"], "operator"),
])
def test_wrong_usage_touches_nothing(tmp_path, words, message):
    assert message in ucodebench(*words, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
