"""A boot counts once, however many files hold it."""

import gzip
import json

import pytest
from support.boot_logs import MS, boot, lines
from support.host_command import ucodebench
from support.studies import study_in as study

COPIES = {
    "the same": boot(),
    "compressed": gzip.compress(boot()),
    "UTF-16": boot().decode().encode("utf-16"),
    "wrapped": b"".join(line[:60] + b"\n" + line[60:] for line in lines()),
    "its start": boot()[:1500],
    "its end": boot()[1500:],
    "with a gap": b"".join(lines()[:9] + lines()[14:]),
    "garbled": boot().replace(b"apic=2", b"ap#c=2"),
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("name", ["a", "z"], ids=["read first", "read last"])
def test_a_copy_counts_once_with_a_warning(tmp_path, copy, name):
    found = study(tmp_path, original=boot(), **{name: COPIES[copy]})
    assert (found.boots, found.problems) == (1, [])
    assert [group.times for group in found.groups] == [[10_000]]
    [warning] = found.notices
    assert "counts once" in warning and f"{tmp_path}/{name}" in warning


def test_a_boot_that_comes_again_later_in_its_file_counts_once(tmp_path):
    assert study(tmp_path, a=boot() + boot("serial") + boot()).boots == 2


def test_copies_without_marks_count_once(tmp_path):
    assert study(tmp_path, a=boot(marked=False), b=boot(marked=False)).boots == 1


def test_partial_copies_with_no_whole_one_still_fail(tmp_path):
    found = study(tmp_path, a=boot()[:1500], b=boot()[:2000])
    assert (found.boots, found.failures) == (1, 1)


@pytest.mark.parametrize("other, failures", [
    (boot(result={"ticks": 11 * MS}), 0),
    (b"".join(lines(result={"ticks": 11 * MS})[:-1]), 1),
    (b"".join(lines()[:2]), 1),
], ids=["another time", "another time and no end", "died before any time"])
def test_a_mark_alone_does_not_make_a_copy(tmp_path, other, failures):
    found = study(tmp_path, a=boot(), b=other)
    assert (found.boots, found.failures, dict(found.notices)) == (2, failures, {})


def compare(folder, old, new):
    for side, logs in (("old", old), ("new", new)):
        (folder / side).mkdir()
        for number, log in enumerate(logs):
            (folder / side / f"{number}.log").write_bytes(log)
    done = ucodebench("compare", "old", "new", "--format", "json", cwd=folder, status=1)
    return json.loads(done.stdout)


def test_copies_are_not_samples(tmp_path):
    found = compare(tmp_path, [boot()] * 3, [boot(ticks=10 * MS + 1)] * 3)
    [row] = found["comparisons"]
    assert (row["old_boots"], row["new_boots"], row["verdict"]) == (1, 1, "too few boots to tell")
    assert len(found["warnings"]) == 4


def test_a_boot_on_both_sides_fails_the_comparison(tmp_path):
    logs = [boot(ticks=10 * MS + number) for number in range(5)]
    [problem] = compare(tmp_path, logs[:3], logs[2:])["problems"]
    assert "new/0.log" in problem and "old/2.log" in problem
