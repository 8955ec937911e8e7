"""ucodebench.efi as a user starts it, under OVMF with no display."""

import socket
import struct
import tempfile
import time
from contextlib import suppress

import pytest

from emulator import ovmf
from emulator.ovmf import BOOT_FILE, CONFIGURATION
from emulator.qemu import SKYLAKE, TARGET, UPDATE
from support.host_command import ROOT
from ucbench.log import records
from ucbench.model import driver, gdb, updates
from ucbench.model.processor import Processor


def update(revision, size=2048):
    return updates.intel(SKYLAKE.signature, revision, size=size)


def test_the_main_job_from_the_shell(tmp_path):
    # Each revision is reachable by one spelling of a path, and inspected by one run.
    revisions = [hex(TARGET + number) for number in range(5)]
    places = ["lab/beside.bin", "lab/a b/c/deep.bin", "lab/set/nested/06-55-04", "up/one", "top"]
    files = {place: update(int(revision, 16)) for place, revision in zip(places, revisions)}
    files["lab/set/read me.txt"] = b"Release notes\r\n"
    files["lab/ucodebench.efi"] = ovmf.application()
    files["lab/ucodebench.conf"] = b"mode=empty then=exit ucode=overridden\n"
    line = (r'fs0:\lab\ucodebench ucode=BESIDE.BIN,"a b\c//deep.bin",set/,..\up\,/top '
            f"mode={'inspect,' * 4}parallel revision={','.join(revisions)}\r")
    with ovmf.running(tmp_path, *ovmf.firmware(), *ovmf.stick(tmp_path, files)) as guest:
        guest.await_output(b"startup.nsh")
        guest.type(b"\r")
        guest.await_output(b"Shell> ")
        guest.type(line.encode())
        result = guest.finish()
    assert result.one("begin")["loader"] == "uefi"
    assert result.values("update", "revision") == revisions, result.text
    assert result.values("result", "outcome") == ["ready"] * 4 + ["ignored"]
    assert result.values("result", "writes")[-1] != "0" and not result.passed
    machine = result.one("machine")
    assert (machine["threads"], machine["cores"], machine["maker"]) == ("4", "2", "QEMU")
    assert result.one("clock")["source"] != "none"


def test_a_stick_prepared_on_windows(tmp_path):
    text = "\ufeff# Nächster Test\r\nmode=empty,inspect\r\nucode=.  # all of it\r\nthen=exit"
    files = {
        BOOT_FILE: ovmf.application(),
        CONFIGURATION + ".txt": text.encode("utf-16-le"),
        "EFI/BOOT/für später/微码.bin": update(TARGET, size=1670144),
        "EFI/BOOT/$RECYCLE.BIN/deleted.bin": update(TARGET + 1),
        "EFI/BOOT/._resource": update(TARGET + 2),
    }
    stick = ovmf.stick(tmp_path, files, hidden=["EFI/BOOT/$RECYCLE.BIN"])
    with ovmf.running(tmp_path, *ovmf.firmware(), *stick) as guest:
        result = guest.finish()
    assert result.values("result", "outcome") == ["done", "ready"] and result.passed, result.text
    chosen = result.one("update")
    assert (chosen["revision"], chosen["size"]) == (hex(TARGET), "1670144")


@pytest.mark.parametrize("path, reason", [
    ("good.bin,missing.bin", "'missing.bin', which is not found"),
    (r"fs0:\EFI\BOOT\good.bin", "names a volume"),
])
def test_a_missing_file_is_named_and_nothing_runs(tmp_path, path, reason):
    result, _ = ovmf.boot(tmp_path, {BOOT_FILE: ovmf.application(), "EFI/BOOT/good.bin": UPDATE,
                                     CONFIGURATION: f"then=exit ucode={path}".encode()}, smp="1")
    assert result.one("error")["code"] == "file" and reason in result.one("error")["message"]
    assert not result.all("result")


def test_an_upgrade_on_the_cpu_model(tmp_path):
    """The model needs to know where firmware put the image, so it joins while the kernel asks."""
    files = {BOOT_FILE: ovmf.application(), "EFI/BOOT/update.bin": UPDATE,
             CONFIGURATION: b"ucode=update.bin mode=inspect ask=3600 then=exit"}
    model = Processor(load_ticks=100_000)
    with (
        tempfile.TemporaryDirectory() as short,  # A socket's path has a low limit.
        socket.socket(socket.AF_UNIX) as connection,
        ovmf.running(tmp_path, *ovmf.firmware(), *ovmf.stick(tmp_path, files),
                     "-gdb", f"unix:{short}/gdb,server=on,wait=off") as guest,
    ):
        guest.await_output(b" ask seconds=")
        base = int(guest.first("begin")["image"])
        symbols = driver.read_symbols(ROOT / "build/image/efi.so")
        guest.command("stop")
        connection.connect(f"{short}/gdb")
        stepper = driver.Driver(gdb.Stub(connection, time.monotonic() + 300),
                                {name: base + offset for name, offset in symbols.items()}, model)
        guest.type(records.encode(0, "options", {"mode": "parallel", "timeout": 300_000}))
        with suppress(gdb.Disconnected):
            while True:
                stepper.serve_next_stop()
        result = guest.finish()
    assert result.passed and result.one("result")["outcome"] == "updated", result.text
    assert result.values("cpu", "after") == [hex(TARGET)] * 4
    assert [load.data for load in model.loads] == [UPDATE] * 2 and not model.violations


def test_the_image_suits_firmware_that_protects_memory():
    image = ovmf.application()
    (header,) = struct.unpack_from("<I", image, 60)
    count, options_size = struct.unpack_from("<H12xH", image, header + 6)
    alignment, subsystem, flags = struct.unpack_from("<I32xHH", image, header + 56)
    assert (alignment, subsystem, flags) == (4096, 10, 0x100)  # An application, with NX_COMPAT.
    table = image[header + 24 + options_size:][:40 * count]
    sections = list(struct.iter_unpack("<12xIII12xI", table))
    writable_code = 0xA0000000
    for address, _, _, rights in sections:
        assert address % 4096 == 0 and rights & writable_code != writable_code
    assert max(size + offset for _, size, offset, _ in sections) == len(image)
