"""What an update slowed down, in `report` and `plot`, on generated logs."""

import json
from xml.etree import ElementTree

import pytest
from support.boot_logs import MS, boot
from support.host_command import ucodebench


def step(number, revision, mhz, cycles):
    costs = [("cost", dict(step=number, name=name, min=100, median=4000, p99=9000, samples=1000,
                           operations=200, cycles=f"{value:.3f}", noise="0.010"))
             for name, value in cycles.items()]
    speed = dict(step=number, name="clock", mhz=mhz)
    if number:
        speed |= {"from": 0, "ratio": f"{2000 / mhz:.3f}", "noise": "0.001",
                  "verdict": "same" if mhz == 2000 else "slower"}
    return [("running", dict(step=number, revision=revision)), ("speed", speed), *costs]


def compared(serial=0, after="0x5e", mhz=2000, machine={}, **probes):
    """Each probe is given as (ratio, verdict), and took 10 cycles before."""
    impacts = [
        ("impact", {"from": 0, "step": 2, "name": name, "verdict": verdict}
         | ({"ratio": f"{ratio:.3f}", "noise": "0.020"} if ratio else {}))
        for name, (ratio, verdict) in probes.items()
    ]
    cycles = {name: 10 * ratio for name, (ratio, _) in probes.items() if ratio}
    return boot(ticks=10 * MS + serial, early=step(0, "0x43", 2000, dict.fromkeys(probes, 10)),
                late=impacts + step(2, after, mhz, cycles), machine=machine)


@pytest.fixture
def report(tmp_path):
    def run(log, *words, status=0):
        (tmp_path / "a.log").write_bytes(log)
        return ucodebench("report", tmp_path, *words, status=status).stdout
    return run


def test_before_after_and_ratio_are_pooled_over_boots(report):
    log = b"".join(compared(serial, mhz=1600, pause=(1, "same"), gather=(ratio, "slower"))
                   for serial, ratio in enumerate((4, 4.1, 9)))
    found = json.loads(report(log, "--format", "json"))
    names = ("name", "from_revision", "revision", "before", "after", "ratio", "verdict", "slower")
    assert [tuple(row[name] for name in names) for row in found["impact"] + found["speed"]] == [
        ("gather", "0x43", "0x5e", 10, 41, 4.1, "slower", 3),
        ("pause", "0x43", "0x5e", 10, 10, 1, "same", 0),
        ("clock", "0x43", "0x5e", 2000, 1600, 1.25, "slower", 3),
    ]
    # 4,000 ticks at 2 GHz are 200 operations.
    assert (found["costs"][0]["median"], found["costs"][0]["cycles"]) == (0.01, 10)
    text = report(log, "--table", "impact")
    assert "gather slower 10.0 41.0 4.10 2.0% 3 3" in " ".join(text.split())


def test_boots_that_disagree_are_unsure(report):
    log = compared(0, rdrand=(1, "same")) + compared(1, rdrand=(3, "slower"))
    (row,) = json.loads(report(log, "--format", "json"))["impact"]
    assert (row["verdict"], row["ratio"], row["slower"]) == ("unsure", 2, 1)


@pytest.mark.parametrize("record", [
    ("impact", {"from": 0, "step": 2, "name": "a", "verdict": "same", "ratio": "nan", "noise": 0}),
    ("impact", {"from": 0, "step": 2, "name": "a", "verdict": "fine", "ratio": 1, "noise": 0}),
    ("cost", dict(step=0, name="a", min=1, median=1, p99=1, operations=0)),
])
def test_a_figure_that_is_no_number_is_damage(report, record):
    assert f"a {record[0]} record has no valid" in report(boot(late=[record]), status=1)


def test_the_plot_names_every_probe(tmp_path):
    probes = {"gather": (4, "slower"), "$\\x$": (1, "unsure"), "tsx": (None, "gone")}
    (tmp_path / "a.log").write_bytes(compared(machine={"hypervisor": "TCG"}, **probes))
    ucodebench("plot", "a.log", "--kind", "impact", cwd=tmp_path)
    ElementTree.parse(tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text()
    assert all(word in drawn for word in [*probes, "gone", "0x43", "emulated or modelled"])
