"""A result from a machine with no UART: a screenshot, zbarimg, and `report`."""

import json
import re
import socket
import subprocess
import tempfile
import time

import pytest
from PIL import Image

from emulator import ovmf, qemu
from emulator.qemu import TARGET, UPDATE
from support.host_command import ROOT, ucodebench, wait_until
from ucbench.model import driver, gdb, resident
from ucbench.model.processor import Processor

OPTIONS = "mode=parallel timeout=300000"
# In place of console_write, this sends the log to QEMU's debug port, which is no UART.
EAVESDROP = bytes.fromhex(
    "4889f1" "4889fe" "66bae900"  # mov rcx, rsi; mov rsi, rdi; mov dx, 0xE9
    "f36e" "c3"  # rep outsb; ret
)
SPIN = bytes.fromhex("ebfe")


def scan(picture, *options):
    return subprocess.run(["zbarimg", "--quiet", "--nodbus", *options, picture],
                          capture_output=True, timeout=300).stdout


def screenshot(guest):
    guest.command("screendump", filename="screen.ppm")
    return guest.folder / "screen.ppm"


def report(folder, status=0, **logs):
    for name, log in logs.items():
        (folder / name).write_bytes(log)
    done = ucodebench("report", *logs, "--format", "json", cwd=folder, status=status)
    return json.loads(done.stdout)


def iso(folder, options):
    ovmf.require("grub-mkrescue", "xorriso")
    (folder / "update").write_bytes(UPDATE)
    ucodebench("image", "iso", "-o", "a.iso", "--ucode", "update", "--args", options, cwd=folder)
    return ["-cdrom", "a.iso"]


def stick(folder, options):
    files = {ovmf.BOOT_FILE: ovmf.application(), "update": UPDATE,
             ovmf.CONFIGURATION: f"{options} ucode=/update".encode()}
    return [*ovmf.firmware(), *ovmf.stick(folder, files)]


def await_spin(guest):
    """Gives the address at which the boot CPU spins."""
    def next_instruction():
        time.sleep(0.2)
        return guest.monitor("x /2xb $pc").strip().partition(": ")

    wait_until(lambda: next_instruction()[2] == "0xeb 0xfe")
    return int(next_instruction()[0], 16)


def start_of(function, elf):
    listing = subprocess.run(["objdump", "--file-offsets", f"--disassemble={function}", elf],
                             capture_output=True, text=True, check=True).stdout
    offset = re.search(rf"<{function}> \(File Offset: (\w+)\):", listing)[1]
    return elf.read_bytes()[int(offset, 16):][:64]


@pytest.mark.parametrize("make, medium, elf", [
    (iso, "a.iso", ROOT / "build/ucodebench.elf"),
    (stick, "stick.img", ROOT / "build/image/efi.so"),
], ids=["bios", "uefi"])
def test_a_screenshot_gives_what_the_records_hold(tmp_path, make, medium, elf):
    """The model must know where the image lands, so boot_main spins until it has joined."""
    ovmf.require("zbarimg")
    arguments = make(tmp_path, OPTIONS)
    linked, code = driver.read_symbols(elf), start_of("boot_main", elf)
    before, after = (tmp_path / medium).read_bytes().split(code)
    (tmp_path / medium).write_bytes(before + SPIN + code[len(SPIN):] + after)
    with (
        tempfile.TemporaryDirectory() as short,  # A socket's path has a low limit.
        socket.socket(socket.AF_UNIX) as connection,
        ovmf.running(tmp_path, *arguments, "-device", "VGA",
                     "-gdb", f"unix:{short}/gdb,server=on,wait=off",
                     smp="72,sockets=2,cores=18,threads=2", uart=False) as guest,
    ):
        shift = await_spin(guest) - linked["boot_main"]
        symbols = {name: address + shift for name, address in linked.items()}
        guest.command("stop")
        connection.connect(f"{short}/gdb")
        stub = gdb.Stub(connection, time.monotonic() + 300)
        stub.write(symbols["boot_main"], code)
        stub.write(symbols["console_write"], EAVESDROP)
        stub.break_at(symbols["ending_leave"])
        resident.serve(stub, symbols, Processor(load_ticks=100_000))
        picture = screenshot(guest)
    log = (tmp_path / "debug.log").read_bytes()
    assert qemu.finished(log).values("cpu", "after") == [hex(TARGET)] * 72
    assert b"No serial port was found" in log
    expected = report(tmp_path, log=log)
    [decision] = expected["decisions"]
    assert decision["outcome"] == "updated" and decision["freezes"][0]["worst"] > 0

    # Only the CPUs' own records give this count, and the freeze's cause.
    decision |= {"threads_with_outcome": 0, "stragglers": [], "sentences": [
        one for one in decision["sentences"]
        if not one.startswith(("parallel, ", "The straggler"))]}

    Image.open(picture).save(tmp_path / "screen.jpg", quality=30)
    for digest in scan(picture), scan(tmp_path / "screen.jpg", "--raw"):
        found = report(tmp_path, digest=digest)
        assert found["groups"] == expected["groups"]
        assert found["decisions"] == [decision]


def test_an_aborted_boot_has_a_digest_that_fails_and_counts_once_beside_its_log(tmp_path):
    ovmf.require("zbarimg")
    with ovmf.running(tmp_path, *iso(tmp_path, "state=guest"), "-device", "VGA", smp="2") as guest:
        guest.await_output(b" end verdict=")
        wait_until(lambda: scan(screenshot(guest)))
        digest, log = scan(screenshot(guest)), guest.output
    assert "error no-guest" in str(report(tmp_path, 1, digest=digest)["problems"])
    both = report(tmp_path, 1, digest=digest, log=log)
    assert both["boots"] == 1 and {problem["file"] for problem in both["problems"]} == {"log"}
