"""`ucodebench compare`, on generated logs."""

from itertools import combinations

import pytest
from hypothesis import given, strategies as st
from support.boot_logs import MS, boot
from support.host_command import ucodebench
from ucbench.results.comparison import change_bounds


def boots(*times, **keywords):
    return b"".join(boot(ticks=round(time * MS), **keywords) for time in times)


OLD = boots(100, 101, 102)
CASES = {
    "a new revision, as fast": (OLD, boots(103, 104, 105, target="0x60"), 0, "1 go"),
    "slower": (OLD, boots(120, 121, 122), 1, "regressed"),
    "one boot": (OLD, boots(100), 1, "too few boots to tell"),
    "many runs of one boot": (OLD, boot(ticks=[100 * MS] * 9), 1, "too few boots to tell"),
    "noisy": (OLD, boots(80, 100, 140), 1, "too few boots to tell"),
    "virtual against real": (
        OLD, boots(1, 2, 3, machine={"hypervisor": "KVM"}), 1, "no timed upgrade or reload"
    ),
    "a mode was dropped": (OLD + boots(7, 8, 9, mode="serial"), OLD, 1, "missing from NEW"),
    "two against four": (boots(99, 100), boots(101, 102, 103, 104), 1, "or two and five"),
    "two against five": (boots(99, 100), boots(101, 102, 103, 104, 105), 0, "1 go"),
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


@given(*[st.lists(st.sampled_from([1.0, 2.5]) | st.floats(1e-3, 1e9), min_size=8, max_size=8)] * 2)
def test_the_bounds_are_ratios_of_the_tabulated_rank(old, new):
    """For eight against eight, the one-sided 5% critical value of Mann-Whitney's U is 15."""
    ratios = sorted(after / before for before in old for after in new)
    assert change_bounds(old, new) == (ratios[15] - 1, ratios[-16] - 1)
