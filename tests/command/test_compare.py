"""`ucodebench compare`, on generated logs."""

from itertools import combinations

import pytest
from support.boot_logs import MS, boot
from support.host_command import ucodebench
from ucbench.report.regression import change_bounds


def boots(*times, **keywords):
    return b"".join(boot(ticks=round(time * MS), **keywords) for time in times)


OLD = boots(100, 101, 102)
CASES = {
    "a new revision, as fast": (OLD, boots(103, 104, 105, target="0x60"), 0, "1 ok"),
    "slower": (OLD, boots(120, 121, 122), 1, "1 regressed"),
    "one boot": (OLD, boots(100), 1, "too few boots to tell"),
    "many runs of one boot": (OLD, boot(ticks=[100 * MS] * 9), 1, "too few boots to tell"),
    "noisy": (OLD, boots(80, 100, 140), 1, "too few boots to tell"),
    "virtual against real": (
        OLD, boots(1, 2, 3, machine={"hypervisor": "KVM"}), 1, "no passing upgrade or reload"
    ),
    "a mode was dropped": (OLD + boots(7, 8, 9, mode="serial"), OLD, 1, "missing from NEW"),
    "a boot failed": (OLD, OLD + boots(50, outcome="hung"), 1, "ended hung"),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(tmp_path, name):
    old, new, status, message = CASES[name]
    (tmp_path / "old").write_bytes(old)
    (tmp_path / "new").write_bytes(new)
    done = ucodebench("compare", "old", "new", "--max-regress", "10%", cwd=tmp_path, status=status)
    assert message in done.stdout


@pytest.mark.parametrize("old_size, new_size", [(3, 3), (2, 5), (4, 4), (5, 5), (4, 8)])
def test_equal_releases_are_called_slower_about_one_time_in_twenty(old_size, new_size):
    values = set(range(1, old_size + new_size + 1))
    alarms = [
        change_bounds(old, list(values - set(old)))[0] > 0 for old in combinations(values, old_size)
    ]
    assert 0.02 < sum(alarms) / len(alarms) < 0.06
