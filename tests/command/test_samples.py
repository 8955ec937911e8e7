"""Logs that a release wrote must open, whole, in every later one."""

import json

import pytest
from support.host_command import ROOT, ucodebench
from ucbench.log import splitter

SAMPLES = ROOT / "tests" / "samples"


def report(name, status=0):
    done = ucodebench("report", "--format", "json", SAMPLES / name, status=status)
    return json.loads(done.stdout)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.log")), ids=lambda path: path.name)
def test_every_record_is_read(path):
    (boot,) = splitter.read(path)
    assert boot.ended and boot.virtual and not boot.damage
    assert len(boot.records) == path.read_bytes().count(b"\nUCB")


def test_version_1_loads_and_costs():
    found = report("ucb1-modelled.log")
    assert [(row["kind"], row["mode"], round(row["median"])) for row in found["groups"]] == [
        ("upgrade", "serial", 46820), ("reload", "parallel", 23415)]
    assert {row["revision"] for row in found["costs"]} == {"0x2000043", "0x200005e"}


def test_version_1_failure():
    found = report("ucb1-modelled-hang.log", status=1)
    assert found["failures"] == 1 and "hung in phase load" in json.dumps(found["problems"])


def test_version_1_l1tf():
    rows = report("ucb1-bochs-l1tf.log")["l1tf"]
    (gang,) = [row for row in rows if (row["workload"], row["policy"]) == ("pio", "gang")]
    assert len(rows) == 66 and gang["slowdown"] == pytest.approx(543375 / 194060, abs=1e-3)


def test_version_1_states():
    (idle,) = report("ucb1-modelled-idle.log")["states"]
    (guest,) = report("ucb1-modelled-guest.log")["states"]
    assert (idle["state"], idle["sleep"], guest["verified"]) == ("idle", "hlt", True)
    assert (idle["wake"], guest["stolen"]) == pytest.approx((5456 / 1000, 2022720 / 1000), rel=1e-4)


def test_version_1_digest():
    """As zbarimg printed it."""
    found = report("ucb1-digest.txt")
    (row,) = found["groups"]
    assert (row["before"], row["target"], row["kind"]) == ("0x2000043", "0x200005e", "upgrade")
    assert row["virtual"] and "2P/36C/72T" in row["machine"] and round(row["median"]) == 19278
