"""The summary on the screen of a machine that has no UART."""

import re
import time

import pytest

from emulator import ovmf
from emulator.qemu import TARGET, UPDATE
from support.host_command import ROOT, ucodebench, wait_until
from ucbench import paths

VERDICT = "Verdict: PASS. Every step ended as it should."
OPTIONS = "mode=empty,inspect"
GLYPHS = re.findall(r"0x[0-9a-f]{16}", (ROOT / "kernel/drivers/font.c").read_text())
FONT = {int(glyph, 16): chr(ord(" ") + index) for index, glyph in enumerate(GLYPHS)}


def vga_text(guest):
    guest.command("pmemsave", val=0xB8000, size=4000, filename="text")
    cells = (guest.folder / "text").read_bytes()[::2].decode("latin-1")
    return [cells[start:start + 80].rstrip() for start in range(0, len(cells), 80)]


def picture_text(guest, **display):
    """Reads a screenshot, in which any cell that is not one of the font's characters gives ¿."""
    guest.command("screendump", filename="screen.ppm", **display)
    _, size, _, pixels = (guest.folder / "screen.ppm").read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    scale = max(1, min(width // 612, height // 360))
    bits = pixels[::3].translate(b"0" + b"1" * 255)
    beside = len(bits[:width].rstrip(b"1"))  # The code's top edge is white.
    rows = [bits[y * width:y * width + beside:scale] for y in range(0, height, scale)]

    def character(x, y):
        return FONT.get(int(b"".join(b"000" + row[x:x + 5] for row in rows[y:y + 8]), 2), "¿")

    return ["".join(character(x, y) for x in range(0, beside // scale - 5, 6)).rstrip()
            for y in range(0, len(rows) - 9, 10)]


def final_screen(guest, read, **display):
    """The digest is drawn after "Halted.", so the screen is final only once the boot CPU sleeps."""
    def has_halted():
        time.sleep(0.5)
        return (any(line.startswith("Halted.") for line in read(guest, **display))
                and "HLT=1" in guest.monitor("info registers"))

    wait_until(has_halted)
    return read(guest, **display)


def check_summary(lines):
    assert lines[0] == "ucodebench " + (ROOT / "VERSION").read_text().strip()
    assert lines[1].startswith("NOTICE: under a hypervisor")
    assert any(line.startswith("Run 0, mode=empty. The rendezvous alone") for line in lines)
    assert any(re.fullmatch(r"  gather +[\d.]+ +[\d.]+ +[\d.]+", line) for line in lines)
    inspected = lines[lines.index("Run 1, mode=inspect.") + 1]
    assert re.match(f"  Would load 0x.* -> {TARGET:#x} on ", inspected)
    # Nothing of firmware's or GRUB's screen is left.
    ending = " ".join(map(str.strip, lines[lines.index(VERDICT):])).strip()
    assert re.search(r"Halted\. .* reads\.( Records left out.*=\d+)?$", ending)
    assert "¿" not in "".join(lines)


def test_vga_text_keeps_every_total_when_the_tables_do_not_fit(tmp_path):
    with ovmf.running(tmp_path, "-kernel", paths.built_file("ucodebench.bin"), "-device", "VGA",
                      "-append", "mode=empty repeat=3", uart=False) as guest:
        lines = final_screen(guest, vga_text)
    assert "Shortened to fit" in lines[0] and lines[2].startswith("NOTICE")
    assert [line.split(".")[0] for line in lines if line.startswith("Run")] == [
        f"Run {number}, mode=empty" for number in range(3)
    ]
    assert sum("The rendezvous alone" in line for line in lines) == 3


def test_the_framebuffer_of_the_uefi_console(tmp_path):
    files = {**ovmf.launched(["second-display"], f"{OPTIONS} ucode=update"), "update": UPDATE}
    with ovmf.running(tmp_path, *ovmf.firmware(), *ovmf.stick(tmp_path, files),
                      "-device", "bochs-display,id=unseen",
                      "-device", "bochs-display,id=seen", uart=False) as guest:
        check_summary(final_screen(guest, picture_text, device="seen"))


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_through_the_iso(tmp_path, firmware):
    ovmf.require("grub-mkrescue", "xorriso")
    (tmp_path / "update").write_bytes(UPDATE)
    ucodebench("image", "iso", "-o", "a.iso", "--ucode", "update", "--args", OPTIONS, cwd=tmp_path)
    with ovmf.running(tmp_path, *(ovmf.firmware() if firmware == "uefi" else []), "-cdrom", "a.iso",
                      "-device", "VGA", uart=False) as guest:
        check_summary(final_screen(guest, picture_text))
