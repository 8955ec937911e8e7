"""Forms in `speed`, the `values` check, and snapshots, on generated logs and on this machine."""

import json
import os
import platform

import pytest

from support import boot_logs
from support.host_command import start, ucodebench
from support.studies import decisions_of
from ucbench.commands import snapshot as command
from ucbench.log import records

STEPS = "steps=instructions,load,instructions"


def impact(name, ratio, noise=0.01, **keys):
    verdict = "slower" if ratio > 1.05 + noise else "unsure" if noise > 0.05 else "same"
    return "impact", {"from": 0, "step": 2, "name": name, **keys, "ratio": f"{ratio:.3f}",
                      "noise": f"{noise:.3f}", "verdict": verdict}


def totals(step, wrong=0):
    return "values", dict(step=step, forms=9, cores=2, wrong=wrong) | ({"from": 0} if step else {})


def boot(*late, rest=0.02, end=(totals(2),), ticks=10 * boot_logs.MS):
    return boot_logs.boot(
        ticks=ticks, options=STEPS, early=[("running", dict(step=0, revision="0x43")), totals(0)],
        late=[("running", dict(step=2, revision="0x5e")), *late, *end,
              impact("other-forms", 1, rest, count=1500)])


def reasons(log, check, **limits):
    (row,) = decisions_of(log, **limits)
    return [(one["answer"], one["message"]) for one in row["reasons"] if one["check"] == check]


GATHERS = [impact(f"gather:{n}", 3.8 + n / 46, family="gathers", of=24) for n in range(24)]


def test_what_moved_is_said_by_family_and_can_be_allowed_so(tmp_path):
    log = boot(*GATHERS, impact("imul:r64,r64", 2, family="multiplications", of=20))
    assert reasons(log, "speed", max_slowdown=0.1) == [(
        "no-go", "all 24 gathers take 3.8 to 4.3 times as long and imul:r64,r64 takes 2.00 times "
        "as long, past the limit of 10%.")]
    assert "5 of 24 gathers" in reasons(boot(*GATHERS[:5]), "speed", max_slowdown=0.1)[0][1]
    (tmp_path / "a.log").write_bytes(log)
    words = "report", tmp_path, "--max-slowdown", "10%", "--allow", "slower=gathers"
    ucodebench(*words, status=1)
    ucodebench(*words, "--allow", "slower=imul:r64,r64", "--allow", "slower=vpshufd:ymm,ymm,imm8")
    mistyped = ucodebench(*words, "--allow", "slower=scaters", status=2)
    assert "is it slower=scatters?" in mistyped.stderr


def test_the_forms_that_are_not_listed_must_be_within_the_limit_too():
    assert not reasons(boot(rest=0.09), "speed", max_slowdown=0.1)
    assert reasons(boot(rest=0.11), "speed", max_slowdown=0.1) == [
        ("unknown", "Noise cannot rule out 10% for other-forms.")]


def test_another_boots_bound_settles_a_noisy_form_but_not_a_slow_one():
    noisy, slow = (boot(impact("a:b", *pair, family="c", of=9)) for pair in ((1, 0.3), (2, 0)))
    quiet = boot(ticks=11 * boot_logs.MS)
    assert reasons(noisy, "speed", max_slowdown=0.1)[0][0] == "unknown"
    assert not reasons(noisy + quiet, "speed", max_slowdown=0.1)
    assert reasons(slow + quiet, "speed", max_slowdown=0.1)[0][0] == "no-go"


@pytest.mark.parametrize("problem", ["changed", "cores", "stuck", "zeros", "a-later-kind"])
def test_a_wrong_value_in_any_boot_is_no_go(problem):
    wrong = boot(("value", dict(step=2, name="rdrand:r32", problem=problem)), end=[totals(2, 1)])
    cut = wrong[:wrong.index(b" values step=2")]
    for log in (wrong, cut + b"\n"):
        (answer, message), *_ = reasons(boot(ticks=11 * boot_logs.MS) + log, "values")
        assert answer == "no-go" and "rdrand:r32" in message


def test_values_never_pass_on_missing_records():
    whole = boot()
    assert not reasons(whole, "values") and "values" not in decisions_of(whole)[0]["unchecked"]
    assert reasons(boot(end=[totals(2, 3)]), "values")[0][0] == "no-go"
    for log in (boot(end=[]), whole.replace(b"other-forms", b"other-f0rms"),
                boot(("omitted", dict(values=1))), boot_logs.boot(options=STEPS)):
        assert [answer for answer, _ in reasons(log, "values")] == ["unknown"]
    assert "values" in decisions_of(boot_logs.boot())[0]["unchecked"]


def snapshot(path, cycles=3.0, digest="aa", model="Test CPU", share=1, features="AVX2,RTM",
             kernel="6.1", version="0.2", gauge=0.4, hypervisor="none", rdseed=700,
             kind="latency"):
    row = dict(step=0, noise="0.010", kind=kind, gauge=gauge, period="0.000")
    body = [
        ("begin", dict(version=version, loader="user", options="steps=costs,instructions")),
        ("clock", dict(hz=boot_logs.HZ)),
        ("machine", dict(signature="0x50654", platform="-", hypervisor=hypervisor, threads=4,
                         cores=2, packages=1, model=model)),
        ("running", dict(step=0, revision="0x43")), ("setting", dict(name="kernel", value=kernel)),
        ("features", dict(names=features)), totals(0),
        ("form", row | dict(name="imul:r64,r64", cycles=cycles, family="products", digest=digest)),
        ("form", row | dict(name="rcpps:xmm,xmm", cycles=4, family="approximations", digest=model)),
        ("cost", row | dict(name="rdseed", min=1, median=1, p99=1, cycles=1, ns=rdseed)),
        ("host", dict(share=share, unrest="0.010")),
    ]
    body.append(("end", dict(verdict="pass", records=len(body))))
    path.write_bytes(b"".join(records.encode(seq, kind, keys | {"boot": ord(path.name[0])})
                              for seq, (kind, keys) in enumerate(body)))
    return path


@pytest.mark.parametrize("change, answer, words", [
    ({"kernel": "6.12"}, "go", "kernel: 6.1 -> 6.12"),
    ({"cycles": 1.5}, "go", "What moved\n  imul:r64,r64 takes 0.50 times as long"),
    ({"cycles": 3.17}, "go", "values.\n\nWhat else"),
    ({"cycles": 3.21}, "go", "What moved\n  imul:r64,r64 takes 1.07"),
    ({"cycles": 6}, "no-go", "imul:r64,r64 takes 2.00 times as long"),
    ({"digest": "bb"}, "no-go", "The results of imul:r64,r64 changed"),
    ({"digest": "bb", "version": "0.3"}, "go", "not across this jump"),
    ({"features": "AVX2"}, "no-go", "It removes RTM."),
    ({"share": 0.4}, "unknown", "The host was too busy to measure, in NEW."),
    ({"gauge": 0.52, "cycles": 3.6}, "unknown", "too busy to measure, in NEW."),
    ({"cycles": 0}, None, "a figure that cannot be"),
])
def test_two_snapshots(tmp_path, change, answer, words):
    done = ucodebench("compare", snapshot(tmp_path / "a"), snapshot(tmp_path / "b", **change),
                      status=int(answer != "go"))
    assert words in done.stdout + done.stderr and (not answer or f"  {answer}  " in done.stdout)


def test_a_guests_rdseed_shows_only_a_large_change_and_says_so(tmp_path):
    def compare(status, hypervisor, rdseed):
        return ucodebench("compare", snapshot(tmp_path / "a", hypervisor=hypervisor),
                          snapshot(tmp_path / "b", hypervisor=hypervisor, rdseed=rdseed),
                          status=status).stdout

    assert "skipped rdseed: in a guest, only a change of more than 50%" in compare(0, "KVM", 900)
    assert "rdseed takes 2.00 times" in compare(1, "KVM", 1400)
    assert "rdseed takes 1.29 times" in compare(1, "none", 900)


@pytest.mark.parametrize("both, old, new, limit, answer", [
    (dict(hypervisor="KVM", kind="throughput"), {}, dict(cycles=3.6), "25%", "go"),
    (dict(hypervisor="KVM", kind="throughput"), {}, dict(cycles=4.4), "25%", "unknown"),
    (dict(hypervisor="KVM", kind="throughput"), {}, dict(cycles=4.6), "25%", "no-go"),
    (dict(hypervisor="KVM"), {}, dict(cycles=3.6), "10%", "no-go"),
    (dict(kind="throughput"), {}, dict(cycles=3.6), "10%", "no-go"),
    ({}, dict(cycles=1), dict(cycles=6, gauge=0.55), "25%", "unknown"),
    ({}, dict(cycles=1), dict(cycles=6, gauge=0.49), "25%", "no-go"),
    ({}, dict(cycles=2), dict(cycles=12, gauge=0.55), "25%", "no-go"),
])
def test_what_a_neighbour_can_do_to_a_snapshot_is_no_slowdown(tmp_path, both, old, new, limit,
                                                              answer):
    text = ucodebench("compare", snapshot(tmp_path / "a", **both, **old),
                      snapshot(tmp_path / "b", **both, **new), "--max-slowdown", limit,
                      status=int(answer != "go")).stdout
    assert f"  {answer}  " in text and ("times as long" in text) == (answer == "no-go")


def test_different_cpus_are_refused_unless_asked(tmp_path):
    pair = snapshot(tmp_path / "a"), snapshot(tmp_path / "b", model="Other CPU")
    message = ucodebench("compare", *pair, status=1).stderr
    assert "Test CPU" in message and "Other CPU" in message and "--any-cpu" in message
    assert "CPU: Test CPU" in ucodebench("compare", *pair, "--any-cpu").stdout


def test_a_snapshot_goes_only_with_another_whole_one(tmp_path):
    old, new = snapshot(tmp_path / "a"), snapshot(tmp_path / "b")
    form = "form", dict(step=0, name="imul:r64,r64", cycles=9, noise=0)
    (tmp_path / "c").write_bytes(boot(form))
    assert "0 snapshots and 1 boot" in ucodebench("compare", old, tmp_path / "c", status=1).stderr
    assert "the same boot" in ucodebench("compare", old, old, status=1).stdout
    report = json.loads(ucodebench("report", old, tmp_path / "c", "--format", "json").stdout)
    assert [row["cycles"] for row in report["forms"] if row["name"] == "imul:r64,r64"] == [3, 9]
    new.write_bytes(new.read_bytes().replace(b"imul", b"1mul"))
    text = ucodebench("compare", old, new, status=1).stdout
    assert "  unknown  " in text and "gone" not in text


def test_snapshot_refuses_another_architecture_and_an_existing_file(tmp_path, monkeypatch):
    assert "will not be overwritten" in ucodebench(
        "snapshot", "-o", snapshot(tmp_path / "a"), status=2).stderr
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(command.Failure, match="Linux on x86-64, and this is Linux on aarch64"):
        command.run(None)


def test_a_snapshot_of_this_machine(tmp_path):
    """No time is judged, since the other tests keep the host busy."""
    process = start("snapshot", "-o", tmp_path / "a.log")
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == ("too busy" in errors or "no-go" in errors), errors
    report = json.loads(ucodebench("report", tmp_path, "--format", "json",
                                   status=int("no-go" in errors)).stdout)
    assert len(report["forms"]) > 1000 and not report["problems"]
    assert "memory-chain" in {row["name"] for row in report["costs"]}
    assert f"{len(os.sched_getaffinity(0))}T, under Linux" in errors
