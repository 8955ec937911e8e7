"""The shipped image on machines of every shape that QEMU can make."""

import socket
import struct
import subprocess
import threading

import pytest

from emulator import grub_cd, qemu
from ucbench.log import records
from ucbench.model import qemu as launcher

LINK_ADDRESS = 0x200000


@pytest.mark.parametrize("smp, threads, cores, packages", [
    ("1", 1, 1, 1),
    ("2", 2, 2, 1),
    ("6,sockets=2,cores=3", 6, 6, 2),
    ("72,sockets=2,threads=2", 72, 36, 2),
    ("255", 255, 255, 1),
    ("3,maxcpus=16,sockets=4,threads=2", 3, 2, 1),
])
def test_every_cpu_comes_up(smp, threads, cores, packages):
    run = qemu.boot("timeout=60000", smp=smp)
    machine = run.one("machine")
    counts = [int(machine[key]) for key in ("listed", "threads", "cores", "packages")]
    assert run.passed and counts == [threads, threads, cores, packages]
    assert len({(cpu["package"], cpu["core"], cpu["thread"]) for cpu in run.all("cpu")}) == threads
    if smp.startswith("6"):
        assert run.values("cpu", "apic") == ["0", "1", "2", "4", "5", "6"]


@pytest.mark.parametrize("cpu", ["qemu64", "core2duo", "EPYC,check=off", "Dhyana,check=off", "max"])
def test_other_processors(cpu):
    assert qemu.boot("timeout=60000", smp="2", cpu=cpu).passed


@pytest.mark.parametrize("machine, source", [
    ("q35", "pm-timer"),
    ("pc,pit=off", "pm-timer"),
    ("pc,hpet=off", "pm-timer"),
    ("pc,acpi=off", "pit"),
    ("pc,acpi=off,hpet=off,pit=off", "none"),
])
def test_missing_timers_and_tables(machine, source):
    # Without ACPI, SeaBIOS's MP table lists one CPU of each package.
    run = qemu.boot(smp="4,sockets=4", shift=3, extra=["-machine", machine])
    assert run.passed and run.one("machine")["threads"] == "4"
    assert run.one("clock")["source"] == source
    # Under -icount the TSC counts virtual nanoseconds.
    assert int(run.one("clock")["hz"]) == (0 if source == "none" else pytest.approx(1e9, rel=1e-3))
    assert ("(ticks)" in run.summary) == (source == "none") != ("(us)" in run.summary)


def test_an_emulator_that_hides_its_hypervisor_bit_is_still_named():
    run = qemu.boot(cpu=qemu.SKYLAKE.qemu_cpu() + ",-hypervisor")
    assert (run.one("machine")["hypervisor"], run.one("machine")["emulator"]) == ("none", "QEMU")
    assert "NOTICE: in an emulator" in run.summary


def test_the_machine_is_named_without_its_serial_number():
    run = qemu.boot(extra=["-smbios", "type=1,product=Rack 9,serial=SECRET1",
                           "-smbios", "type=0,version=F.12"])
    assert (run.one("machine")["product"], run.one("machine")["firmware"]) == ("Rack 9", "F.12")
    assert "SECRET1" not in run.text


def uart(port, path="log"):
    return ["-chardev", f"file,id=uart{port},path={path}",
            "-device", f"isa-serial,chardev=uart{port},iobase={port}"]


@pytest.mark.parametrize("port", [0x2F8, 0x3E8, 0x2E8])
def test_the_only_uart_is_found(port):
    assert qemu.boot(serial=uart(port), extra=["-vga", "none"]).passed


def acpi_table(signature, revision, body):
    table = struct.pack("<4sIBx26x", signature, 36 + len(body), revision) + body
    return table[:9] + bytes([-sum(table) & 0xFF]) + table[10:]


@pytest.mark.parametrize("options, spcr_port, port, also_com1", [
    ("", None, 0x2F8, True),
    ("", 0, 0x2F8, True),
    ("", 0x2F8, 0x2F8, False),
    ("", 0x1A0, 0x1A0, False),
    ("console=ttyS1,115200n8", 0x3F8, 0x2F8, False),
    ("console=uart,io,0x1a0", None, 0x1A0, False),
    ("console=ttyS3", None, 0x2F8, True),
    ("mode=mistyped console=ttyS1", None, 0x2F8, False),
])
def test_the_choice_of_console(tmp_path, options, spcr_port, port, also_com1):
    extra = []
    if spcr_port is not None:
        body = struct.pack("<4x4BQ6xB21x", 1, 8, 0, 1, spcr_port, 7)
        (tmp_path / "spcr").write_bytes(acpi_table(b"SPCR", 2, body))
        extra = ["-acpitable", f"file={tmp_path}/spcr"]
    run = qemu.boot(options, serial=uart(port) + uart(0x3F8, tmp_path / "com1"), extra=extra)
    assert (tmp_path / "com1").read_bytes().decode() == (run.text if also_com1 else "")
    assert ("no-console" in run.values("warning", "code")) == ("ttyS3" in options)


def test_no_uart_and_no_screen():
    machine = launcher.Machine(smp="2", serial=["-serial", "none"], extra=["-vga", "none"])
    assert launcher.boot(machine).status == launcher.EXIT_PASS


@pytest.mark.parametrize("machine", ["pc", "q35"])
@pytest.mark.parametrize("then, reason", [("reboot", "reset"), ("poweroff", "shutdown")])
def test_the_log_is_whole_before_the_power_goes(tmp_path, machine, then, reason):
    extra = ["-machine", machine, "-S", "-qmp", "stdio"]
    command = launcher.lay_out(launcher.Machine(f"then={then}", extra=extra), tmp_path)
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        try:
            process.stdin.write('{"execute": "qmp_capabilities"} {"execute": "cont"}\n')
            process.stdin.flush()
            process.wait(120)
        finally:
            process.kill()
        assert f'"reason": "guest-{reason}"' in process.stdout.read()
    assert qemu.finished((tmp_path / "log").read_bytes()).passed


def boot_and_answer(options, answer):
    ours, theirs = socket.socketpair()
    received = bytearray()

    def converse():
        answered = False
        while more := ours.recv(4096):
            received.extend(more)
            if b" ask " in received and not answered:
                ours.sendall(answer)
                answered = True

    with ours, theirs:
        listener = threading.Thread(target=converse)
        listener.start()
        serial = ["-chardev", f"socket,id=line,fd={theirs.fileno()}", "-serial", "chardev:line"]
        try:
            launcher.boot(launcher.Machine(options, serial=serial, files=[theirs.fileno()]))
        finally:
            theirs.close()
            listener.join()
    return qemu.finished(bytes(received))


def test_an_answer_overrides_the_command_line():
    good = records.encode(0, "options", {"repeat": 2})
    noise = b"repeat=5\r\n" + good.replace(b"=2", b"=7") + b"\0\xff\x1b[A"
    run = boot_and_answer("ask=120 repeat=3", noise + good)
    assert run.one("answer")["options"] == "repeat=2" and len(run.all("result")) == 2


def test_stray_bytes_are_no_answer():
    run = boot_and_answer("ask=1 repeat=3", b"repeat=5\r\n")
    assert run.one("note")["code"] == "no-answer" and len(run.all("result")) == 3


def test_a_boot_away_from_the_link_address(tmp_path):
    run = grub_cd.boot(tmp_path, "mode=inspect", "4", [], {"update": qemu.UPDATE})
    assert int(run.one("begin")["image"]) > LINK_ADDRESS
    assert run.passed and run.values("cpu", "outcome") == ["ready"] * 4


def test_a_listed_cpu_that_is_not_there(tmp_path):
    entries = b"".join(struct.pack("<4BI", 0, 8, apic, apic, 1) for apic in (0, 1, 9))
    madt = acpi_table(b"APIC", 1, struct.pack("<II", 0xFEE00000, 1) + entries)
    run = grub_cd.boot(tmp_path, "timeout=2000", "2", ["acpi --exclude=APIC /madt"],
                       {"update": qemu.UPDATE}, {"madt": madt})
    assert (run.one("error")["code"], run.one("error")["apic"]) == ("cpu-missing", "9")
    assert (run.one("machine")["listed"], run.one("machine")["threads"]) == ("3", "2")
    assert not run.all("result")
