"""The instructions step in QEMU, and what it says of an update on the model."""

import json

from emulator import qemu
from support.host_command import ucodebench
from ucbench.log import splitter
from ucbench.model.effects import WithEffects
from ucbench.model.processor import Processor

BYTES_A_SECOND = 11520


def answer(folder, *effects, steps="instructions,load,instructions", status=1):
    ucodebench("run", "--smp", "2", "--modes", "parallel", "--options", f"steps={steps}", *effects,
               "--logs", folder)
    report = ucodebench("report", folder, "--max-slowdown", "5%", "--format", "json", status=status)
    (decision,) = json.loads(report.stdout)["decisions"]
    return decision, (folder / "parallel.log").read_bytes()


def test_an_update_that_changes_nothing_is_go_and_prints_in_time(tmp_path):
    decision, log = answer(tmp_path, status=0)
    assert decision["answer"] == "go" and not {"speed", "values"} & set(decision["unchecked"])
    first, second = splitter.parse(log)[0].all("forms")
    assert int(first["timed"]) >= 1500 and first["trapped"] == second["listed"] == "0"
    assert len(log) / BYTES_A_SECOND + 2.8 < 15


def test_each_harm_is_named(tmp_path):
    decision, log = answer(tmp_path, "--slow", "imul:r64,r64", "--slow", "gathers", "--stuck",
                           "RDRAND", "--corrupt", "vpshufd:ymm,ymm,imm8")
    assert {reason["answer"] for reason in decision["reasons"]} == {"no-go"}
    assert [reason["message"] for reason in decision["reasons"]] == [
        "imul:r64,r64 takes 4.00 times as long and all 16 gathers take 4.0 times as long, past the "
        "limit of 5%.",
        "A random source is stuck on 0x200005e: rdrand:r16, rdrand:r32 and rdrand:r64.",
        "The results of vpshufd:ymm,ymm,imm8 changed, on 0x200005e."]
    assert b"all 16 gathers are 4.0 times slower." in log


def test_cores_that_disagree_are_named_without_a_load(tmp_path):
    model = WithEffects(lost=["ERMS"], corrupted=["crc32:r64,r64"], odd_core=True)
    result = qemu.boot("steps=instructions", [], model, smp="2",
                       cpu="qemu64,+erms,+sse4.2,level=13")
    (tmp_path / "a.log").write_text(result.text)
    text = ucodebench("report", tmp_path, status=1).stdout
    assert "Cores disagree on the results of crc32:r64,r64" in text
    assert "only some have ERMS" in text


class Boasts(Processor):
    """Announces SHA, which QEMU's CPU lacks."""

    edited_leaves = frozenset({7})

    def edit_cpuid(self, cpu, leaf, subleaf, registers):
        registers["rbx"] |= 1 << 29


def test_a_form_that_traps_is_named_and_the_step_goes_on():
    result = qemu.boot("steps=instructions", [], Boasts(), form=qemu.STEPPED, smp="1",
                       cpu="qemu64,level=13")
    assert result.passed and result.one("forms")["trapped"] == "7"
    assert "Skipped sha1msg1:xmm,xmm: CPUID announces it, but it traps." in result.summary
    assert "cvtsd2ss:xmm,xmm" in result.values("form", "name")
