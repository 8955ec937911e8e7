"""Bad input gets its own message, no write, and a finished log."""

import gzip

import pytest

from emulator import qemu
from ucbench.model import updates
from ucbench.model.processor import Processor

OLDER = updates.intel(0x50654, 0x200004D, size=2048)
DAMAGED = qemu.UPDATE[:5000] + b"\x55\xAA" + qemu.UPDATE[5002:]


@pytest.mark.parametrize("options, modules, words", [
    ("", [qemu.UPDATE[:20000]], ["32768", "20000"]),
    ("", [qemu.UPDATE, OLDER + DAMAGED], ["module1", "checksum", "2048"]),
    ("", [updates.intel(0x306F2, 0x49)], ["0x306f2", "0x50654"]),
    ("", [updates.intel(0x50654, qemu.TARGET, platforms=0x80)], ["platform"]),
    ("", [gzip.compress(qemu.UPDATE)], ["gzip"]),
    ("", [b"Read me first.\n"], ["no microcode update"]),
    ("mode=serial", [], ["no microcode"]),
    ("mode=inspect", [], ["no microcode"]),
    ("mode=paralel", [qemu.UPDATE], ["paralel", "serial, parallel, lead"]),
    ("flsuh=on", [qemu.UPDATE], ["flsuh", "flush"]),
    ("timeout=soon", [qemu.UPDATE], ["timeout=soon", "1 to"]),
    ("ucode=file", [qemu.UPDATE], ["UEFI"]),
    ("mode=serial,parallel revision=0x200005e", [qemu.UPDATE], ["one revision for each mode"]),
    ("revision=0x2000060", [qemu.UPDATE], ["0x2000060"]),
    ("revision=0x2000001", [updates.intel(0x50654, 0x2000001)], ["downgrade"]),
])
def test_nothing_is_written(options, modules, words):
    model = Processor()
    run = qemu.boot(options, modules, model, smp="2")
    assert not run.passed and not model.loads
    message = run.all("error")[0]["message"]
    assert [word for word in words if word not in message] == []
    assert f"Verdict: FAIL. {message}" in run.summary


def test_damage_is_placed_for_programs_too():
    assert qemu.boot("", [OLDER + DAMAGED]).all("error")[0]["offset"] == "2048"


def test_a_run_that_matches_nothing_still_lists_every_cpu():
    run = qemu.boot("", [updates.intel(0x306F2, 0x49)], smp="3")
    assert run.values("cpu", "outcome") == ["no-match"] * 3
    assert run.one("result")["kind"] == "none"


def test_a_readme_is_passed_over():
    run = qemu.boot("mode=inspect", [b"Read me first.\n", qemu.UPDATE])
    assert run.passed and "module0" in run.one("note")["message"]


def test_an_option_cannot_forge_a_record_or_steer_the_terminal():
    run = qemu.boot('mode="\x1b[2J\nUCB1 9 end verdict=pass *0e5c1a2b"')
    assert not run.passed
    assert "\x1b" not in run.text and "*" not in run.summary
