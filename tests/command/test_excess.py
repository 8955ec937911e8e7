"""Why a freeze is what it is, the estimates from a ramp, and each rung of a ladder."""

import pytest
from hypothesis import given, strategies as st
from support.boot_logs import MS, PHASES, boot, probed, rewritten
from support.studies import report_of, study_of
from ucbench.render import plots
from ucbench.render.formats import text

PARTS = ("stop", "flush", "load", "overlap", "straggler", "siblings", "release")
LOAD = 10 * MS
RAMP = [[0], [8], [1, 9], [2, 3, 4, 5], [6, 7, *range(10, 16)]]  # Two packages of eight cores.
ORDERS = {"ramp": RAMP, "serial": [[core] for core in range(16)], "parallel": [list(range(16))]}
CAUSES = {
    "nothing": lambda core, near, far: 1,
    "all slowed alike": lambda core, near, far: 1 + 0.04 * (len(near) - 1),
    "a queue": lambda core, near, far: 1 + 0.04 * near.index(core),
    "between packages": lambda core, near, far: 1 + 0.02 * (len(near) - 1) + 0.03 * len(far),
    "a straggler": lambda core, near, far: 1.5 if core == 11 else 1,
    "a straggler that loads alone": lambda core, near, far: 1.5 if core == 0 else 1,
}


def simulated(mode, cause, waves=None, flush=0, wake=0, serial=0, **keys):
    """A boot of single-threaded cores, whose loads take `cause` times as long as LOAD."""
    cpus, start, waves = {}, 0, waves or ORDERS[mode]
    for number, wave in enumerate(waves):
        for core in wave:
            near = [other for other in wave if other // 8 == core // 8]
            load = round(LOAD * cause(core, near, set(wave) - set(near)))
            cpus[core] = dict(package=core // 8, core=core % 8, thread=0, wake=wake * core,
                              gather=1000 + wake * (16 - core), wait=start, flush=flush * core,
                              load=load, siblings=100, **{"wave": number} if mode == "ramp" else {})
        start += max(cpus[core]["flush"] + cpus[core]["load"] + 100 for core in wave)
    freeze = 1000 + 16 * wake + start + 500 + serial
    for cpu in cpus.values():
        cpu["release"] = freeze - cpu["wake"] - sum(cpu[phase] for phase in PHASES[:-1])
    return boot(mode, freeze, threads=len(cpus), cpu=cpus.get, **keys)


def report(log, **limits):
    return report_of(study_of(log), **limits)


@pytest.mark.parametrize("cause", CAUSES)
def test_a_ramp_estimates_both_freezes(cause):
    (row,) = report(simulated("ramp", CAUSES[cause])).rows("decisions")
    for mode in ("serial", "parallel"):
        (measured,) = report(simulated(mode, CAUSES[cause])).rows("groups")
        assert row[f"{mode}_estimate"] == pytest.approx(measured["median"], rel=0.03)


def test_the_curve():
    found = report(simulated("ramp", CAUSES["a queue"])).rows("scaling")
    assert [(row["at_once"], row["packages"], row["load"], row["slowest"]) for row in found] == [
        (1, 1, 10_000, 10_000), (2, 2, 10_000, 10_000), (4, 1, 10_600, 11_200),
        (8, 2, 10_600, 12_000)]
    drawn = plots.collect(study_of(simulated("ramp", CAUSES["a queue"])))
    assert b"Estimated freezes" in plots.render(next(drawn), "svg")


@pytest.mark.parametrize("ticks", [1, 10_000], ids=["under", "over"])
def test_neither_a_ramp_nor_an_estimate_decides_a_budget(ticks):
    found = report(simulated("ramp", CAUSES["nothing"]), budget=ticks * 100)
    (row,) = found.rows("decisions")
    assert (row["answer"], row["freezes"][0]["within_budget"]) == ("unknown", None)
    assert "(estimate for parallel)" in text.render(found)


@pytest.mark.parametrize("waves", [[[0]], [[0], [1]]])
def test_a_ramp_of_one_or_two_cores_has_no_curve(waves):
    found = report(simulated("ramp", CAUSES["nothing"], waves))
    assert found.rows("decisions")[0]["parallel_estimate"] is None
    assert "has no curve" in text.render(found) and not found.verdict.exit_code


@pytest.mark.parametrize("cause, overlap, straggler, words", [
    ("all slowed alike", 2800, 0, "one load takes 10.00 ms, and loading together adds 2.800 ms."),
    ("a queue", 1400, 1400, "loading together adds 2.800 ms."),
    ("a straggler", 0, 5000, "a straggler adds 5.000 ms."),
    ("nothing", 0, 0, "nothing else adds"),
])
def test_contention_is_told_from_a_straggler(cause, overlap, straggler, words):
    found = report(simulated("ramp", CAUSES[cause]) + simulated("parallel", CAUSES[cause]))
    (row,) = [row for row in found.rows("excess") if row["mode"] == "parallel"]
    assert [row[part] for part in PARTS] == pytest.approx(
        [0.5, 0, 10_000, overlap, straggler, 0.05, 0.25], abs=1e-6)
    said = text.render(found)
    assert words in said and ("package 1 core 3, in all 2 boots" in said) == (straggler == 5000)


def test_without_a_lone_load_there_is_no_overlap():
    (row,) = report(simulated("parallel", CAUSES["all slowed alike"])).rows("excess")
    assert (row["load"], row["overlap"], round(row["in_loads"], 2)) == (12_800, None, 1)


def test_a_lone_load_with_the_same_settings_is_preferred():
    log = b"".join(
        simulated(mode, lambda *_, times=times: times, result={"nmi": nmi, "flush": flush})
        for mode, times, nmi, flush in [
            ("serial", 1, "off", "off"), ("serial", 2, "on", "off"),
            ("parallel", 3, "on", "off"), ("parallel", 4, "off", "on")])
    assert {row["settings"]: row["load"] for row in report(log).rows("excess")
            if row["mode"] == "parallel"} == {"nmi=on": 20_000, "flush=on": 15_000}


def test_a_straggler_that_moves_is_not_one_core():
    log = b"".join(simulated("parallel", lambda core, *_, slow=slow: 1 + (core == slow), serial=n)
                   for n, slow in enumerate((3, 3, 9)))
    found = report(log)
    assert "package 0 core 3, in 2 of 3 boots: it is not the same core" in text.render(found)
    assert [one["boots"] for one in found.rows("decisions")[0]["stragglers"]] == [2, 1]


@given(st.sampled_from(list(ORDERS)), st.lists(st.floats(0.5, 3), min_size=16, max_size=16),
       st.integers(0, MS), st.integers(0, MS))
def test_the_parts_add_up(mode, loads, flush, wake):
    log = simulated(mode, lambda core, *_: loads[core], flush=flush, wake=wake)
    (row,) = report(log).rows("excess")
    assert sum(row[part] or 0 for part in PARTS) == pytest.approx(row["freeze"])
    assert row["stop"] == pytest.approx((1000 + 16 * wake) / 2000)
    assert min(row[part] for part in PARTS if part != "overlap") >= -1e-6 <= row["turns"]


def test_serial_is_explained_by_its_turns():
    found = report(simulated("serial", CAUSES["nothing"]))
    assert "taking turns adds 150.0 ms" in text.render(found)


def test_a_run_that_lost_a_cpu_is_not_explained():
    assert not report(boot().replace(b"apic=2", b"#")).rows("excess")


@pytest.mark.parametrize("boots, failures, bound", [
    (1, 0, 0.95), (3, 0, 0.6316), (59, 0, 0.0495), (10, 1, 0.3942), (3, 3, 1),
])
def test_the_failure_rate_has_its_exact_bound(boots, failures, bound):
    log = b"".join(boot(ticks=MS + n, outcome="hung" if n < failures else "updated")
                   for n in range(boots))
    (row,) = report(log + boot("inspect", 0, kind="inspect", outcome="ready")).rows("jumps")
    assert (row["boots"], row["failures"]) == (boots, failures)
    assert row["failure_bound"] == pytest.approx(bound, abs=1e-4)


def test_a_refused_rung_is_named_and_does_not_pass():
    ladder = [("ladder", dict(revisions="0x50,0x5e,0x60")),
              *(("warning", dict(code="passed-over", revision=rung, message="it may hang"))
                for rung in ("0x50", "0x60"))]
    found = report(boot(early=ladder))
    assert [(row["before"], row["revision"], row["outcome"], row["freeze"])
            for row in found.rows("history")] == [
        ("0x43", "0x50", "refused", None), ("0x43", "0x5e", "updated", 10_000),
        ("0x5e", "0x60", "refused", None)]
    assert [one.answer for one in found.verdict.decisions] == ["no-go", "go", "no-go"]
    assert "Not loaded: it may hang." in text.render(found)
    assert b"refused" in plots.render(next(plots.collect(found.study)), "svg")
    assert not report(probed({"pause": 2})).rows("history")


def test_falling_back_to_an_allowed_update_is_no_refused_rung():
    found = report(boot(early=[("warning", dict(code="passed-over", message="0x60 may hang"))]))
    (row,) = found.rows("decisions")
    assert (row["answer"], row["warnings"]) == ("go", ["passed-over: 0x60 may hang"])
    assert not found.rows("history")


@pytest.mark.parametrize("begin", [b"loader=linux", b"loader=linux kexec=yes"])
def test_a_boot_after_kexec_is_never_pooled_with_a_cold_one(begin):
    warm = rewritten(boot(ticks=MS), rb"loader=multiboot2", begin)
    assert [row["boots"] for row in report(boot() + warm).rows("groups")] == [1, 1]


def test_a_rung_has_the_harm_of_the_boots_that_showed_it_and_no_other_rungs():
    others = [("ladder", dict(revisions="0x5e,0x60")), ("warning", dict(code="feature-lost"))]
    seen = [{"a": 1, "b": 1}, {"a": 1, "b": 1}, {"a": 4, "b": "gone"}]
    found = report(b"".join(probed(ratios, ticks=MS + n, early=others)
                            for n, ratios in enumerate(seen)))
    (row,) = found.rows("history")
    assert (row["slower"], row["ratios"], row["gone"]) == (["a"], {"a": 4}, ["b"])
    assert found.rows("decisions")[0]["warnings"] == []
