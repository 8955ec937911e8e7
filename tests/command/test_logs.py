"""Reading logs as they really arrive."""

import bz2
import gzip
import lzma
import zlib

import pytest
from hypothesis import given, settings, strategies as st
from support.boot_logs import HZ, MS, REBOOT_NOTICE, boot, lines
from support.studies import freezes, study_of
from ucbench.log import records, splitter

CLEAN = boot("serial", 40 * MS) + boot("parallel", 10 * MS) + boot("parallel", 11 * MS)


def contents(boots):
    return [(found.records, found.damage) for found in boots]


def each_line(change):
    return b"".join(change(line) for line in CLEAN.splitlines(keepends=True))


def test_a_record_is_encoded_as_the_format_says():
    text = b"UCB1 7 error message=50%25%20off%2A%C3%A9=x"
    line = text + b" *%08x\r\n" % zlib.crc32(text)
    assert records.encode(7, "error", {"message": "50% off*\xe9=x"}) == line
    assert records.parse(line).fields == {"message": "50% off*\xe9=x"}


@given(st.text())
def test_any_value_survives_the_trip(value):
    [found] = splitter.parse(records.encode(0, "end", {"a": value, "b": "UCB1"}))
    assert found.first("end") == {"a": value, "b": "UCB1"}


ARRIVALS = {
    "LF": CLEAN.replace(b"\r\n", b"\n"),
    "CR": CLEAN.replace(b"\r\n", b"\r"),
    "CR CR LF": CLEAN.replace(b"\r\n", b"\r\r\n"),
    "no line ends": CLEAN.replace(b"\r\n", b""),
    "no last line end": CLEAN.rstrip(),
    "UTF-16": CLEAN.decode().encode("utf-16"),
    "UTF-16BE": CLEAN.decode().encode("utf-16-be"),
    "UTF-16 appended": CLEAN[:999] + CLEAN[999:].decode().encode("utf-16"),
    "UTF-8 mark": b"\xef\xbb\xbf" + CLEAN,
    "NULs": CLEAN.replace(b"a", b"a\0"),
    "flow control": CLEAN.replace(b"cpu", b"c\x13\x11pu"),
    "firmware": b"\x1b[2J\x1b[1;1H\xdb\xdb Press F2\x1b[" + CLEAN + b"\xff\xfe\x1b(B",
    "time stamps": each_line(lambda line: b"[2026-01-02 03:04:05.678] " + line),
    "colour": each_line(lambda line: b"\x1b[0m" + line.replace(b" run", b"\x1b[1;37m run")),
    "stray escape": each_line(lambda line: b"\x1b" + line),
    "wrapped": each_line(lambda line: b"\r\n".join([line[:80], line[80:]])),
    "doubled lines": each_line(lambda line: line * 2),
    "long noise": b"x" * 100_000 + CLEAN,
    "echoed answer": CLEAN.replace(b"UCB1 3 ", records.encode(0, "options", {}) + b"UCB1 3 "),
}


@pytest.mark.parametrize("name", ARRIVALS)
@pytest.mark.parametrize("step", [7, 997, 1 << 20])
def test_it_reads_as_the_clean_log_does(name, step):
    data = ARRIVALS[name]
    boots = splitter.split(data[start:start + step] for start in range(0, len(data), step))
    expected = contents(splitter.parse(CLEAN))
    assert [damage for _, damage in expected] == [[], [], []]
    assert contents(boots) == expected


@pytest.mark.parametrize("packer", [gzip, lzma, bz2])
def test_a_compressed_log_is_known_by_its_content(tmp_path, packer):
    (tmp_path / "a").write_bytes(packer.compress(CLEAN))
    assert contents(splitter.read(tmp_path / "a")) == contents(splitter.parse(CLEAN))


def test_lost_and_garbled_records_are_named():
    log = lines()
    log[12] = log[12].replace(b"load=", b"load=9")
    del log[3:5]
    [found] = splitter.parse(b"".join(log))
    assert found.damage == [
        "before line 4: records 3-4 are lost", "line 11: record 12 is cut or garbled"
    ]


@pytest.mark.parametrize("kept", [1, 2, 3, 10])
def test_a_boot_that_dies_is_not_taken_for_a_repeat(kept):
    dead = b"".join(lines(ticks=2 * MS)[:kept])
    for log, ended in [(boot() + dead, [True, False]),
                       (boot() + dead + boot("serial"), [True, False, True])]:
        assert [found.ended for found in splitter.parse(log)] == ended


def test_a_boot_that_differs_only_in_its_damaged_record_is_still_a_boot():
    other = boot().replace(b"kind=upgrade", b"kind=upgr")
    assert [bool(found.damage) for found in splitter.parse(boot() + other)] == [False, True]


def test_the_remains_of_a_boot_are_named():
    first, second = splitter.parse(boot() + lines("serial")[0][:30])
    assert not first.damage and "all that is left of a boot" in second.damage[0]


def test_a_log_cut_after_the_reboot_notice():
    *head, end = lines()
    assert splitter.parse(b"".join(head) + end + REBOOT_NOTICE)[0].passed
    [cut] = splitter.parse(b"".join(head) + REBOOT_NOTICE)
    assert not cut.passed and "no end record" in cut.damage[0]


# Boots differ in machine and clock, so a result that joins the wrong boot gives a wrong number.
TRUTH = {
    ("Alpha", "serial"): (40_000, HZ),
    ("Beta", "parallel"): (10_000, HZ // 2),
    ("Gamma", "parallel"): (30_000, HZ * 2),
}
FLEET = b"".join(
    boot(mode, us * hz // 10**6, hz=hz, machine={"model": name}, threads=2,
         late=[("note", {"code": "x"})] * index)
    for index, ((name, mode), (us, hz)) in enumerate(TRUTH.items())
)
EDITS = st.tuples(
    st.sampled_from(["cut", "repeat", "garble"]), st.integers(0, len(FLEET) - 1),
    st.integers(1, 20) | st.integers(1, len(FLEET)),
    st.binary(min_size=1, max_size=4) | st.sampled_from([b"0", b"7", b"\n", b" "]),
)


def edited(log, edits):
    for action, start, length, noise in edits:
        end = start + length
        log = {
            "cut": log[:start] + log[end:],
            "repeat": log[:end] + log[start:],
            "garble": log[:start] + noise + log[start + len(noise):],
        }[action]
    return log


@settings(max_examples=400)
@given(st.lists(EDITS, min_size=1, max_size=4))
def test_damage_never_gives_a_wrong_number(edits):
    log = edited(FLEET, edits)
    genuine = {record for found in splitter.parse(FLEET) for record in found.records}
    assert {record for found in splitter.parse(log) for record in found.records} <= genuine
    for group in study_of(log).groups:
        for time in group.times:
            assert time == pytest.approx(TRUTH[group.key.machine.model, group.key.mode][0])


def test_another_boots_records_between_the_two_ends_give_no_number():
    slow, fast = lines("serial", 40 * MS, hz=HZ // 2), lines("parallel", 10 * MS)
    study = study_of(b"".join(slow[:10] + fast[10:-1] + slow[-1:]))
    assert study.damaged == 1 and not freezes(study)


@settings(max_examples=200)
@given(EDITS)
def test_a_boot_is_either_whole_or_named_as_damaged(edit):
    whole = [found.records for found in splitter.parse(FLEET)]
    for found in splitter.parse(edited(FLEET, [edit])):
        assert (found.records in whole) != bool(found.damage)


@pytest.mark.parametrize("resume", [10, 11])
def test_a_loss_that_hides_a_reset_gives_no_number(resume):
    slow, fast = lines("serial", 40 * MS, hz=HZ // 2), lines("parallel", 10 * MS)
    study = study_of(b"".join(slow[:10] + fast[resume:]))
    assert study.damaged == 1 and not freezes(study)


def test_without_marks_only_a_short_gap_is_bridged():
    log = lines(marked=False)
    assert freezes(study_of(b"".join(log[:10] + log[11:])))
    assert not freezes(study_of(b"".join(log[:10] + log[12:])))


def test_equal_boots_are_one_only_if_their_mark_says_so():
    assert contents(splitter.parse(boot(marked=False) * 3)) == contents(
        splitter.parse(boot(marked=False))) * 3
    study = study_of(boot() * 3)
    assert study.boots == 1 and "counts once" in "".join(study.notices)


def rows(width):
    return [line[at:at + width] for line in LONG.splitlines() for at in range(0, len(line), width)]


LONG = boot(late=[("warning", {"code": "x", "message": "the CPU is slow, " * 20})])
STAMPS = {
    "none": lambda number: b"",
    "date": lambda number: b"[2026-01-02 03:04:%02d] " % (number % 60),
    "growing": lambda number: b"%d.5 " % number ** 3,
    "syslog": lambda number: b"Jan %2d 03:04:05 bmc7 sol[%d]: " % (number // 5, number),
    "no space": lambda number: b"%06d|" % number,
}


@pytest.mark.parametrize("width", [40, 79, 80, 132])
@pytest.mark.parametrize("trim", [bytes, bytes.rstrip, bytes.strip])
@pytest.mark.parametrize("stamp", STAMPS)
def test_wrapped_rows_are_rejoined(width, trim, stamp):
    log = b"\n".join(STAMPS[stamp](at) + trim(row) for at, row in enumerate(rows(width)))
    assert contents(splitter.parse(log)) == contents(splitter.parse(LONG))


@pytest.mark.parametrize("notice, first", [
    (b"\r\nSOL session closed by BMC\r\n", 1), (b"\r\nConnected.\r\n", 1),
    (b"\r\n@@@ Welcome to procServ\r\n" + b"*** 2 users, pid=41 ***\r\n" * 5, 1),
    (b"[SOL Session operational.  Use ~? for help]\r\n", len("UCB1 12 ")),
], ids=["BMC", "one word", "banner", "in the line"])
def test_a_notice_may_stand_anywhere_in_a_record(notice, first):
    log = lines()
    expected = contents(splitter.parse(b"".join(log)))
    for cut in range(first, len(log[12])):
        broken = [*log[:12], log[12][:cut], notice, log[12][cut:], *log[13:]]
        assert contents(splitter.parse(b"".join(broken))) == expected, cut


@given(st.integers(0, len(rows(80)) - 1), st.integers(0, 79))
def test_a_rejoined_record_still_needs_its_checksum(row, column):
    log = rows(80)
    place = column % len(log[row])
    log[row] = log[row][:place] + b"#" + log[row][place + 1:]
    found = splitter.parse(b"\n".join(b"[12:00:00] " + text.rstrip() for text in log))
    genuine = set(splitter.parse(LONG)[0].records)
    assert {record for one in found for record in one.records} <= genuine
    assert any(one.damage for one in found) or b"summary" in rows(80)[row]


@pytest.mark.parametrize("marked", [True, False])
def test_a_repeated_ask_is_one_record(marked):
    log = lines(early=[("ask", {"seconds": 30})], marked=marked)
    repeated = [*log[:9], log[8], log[8][:20] + b"\r\n", log[8], log[8], *log[9:]]
    assert contents(splitter.parse(b"".join(repeated))) == contents(splitter.parse(b"".join(log)))


def test_a_new_mark_starts_a_boot_even_where_the_numbers_run_on():
    first, second = splitter.parse(b"".join(lines("serial")[:10] + lines()[10:]))
    assert (len(first.marks), first.ended, len(second.marks), second.ended) == (1, False, 1, True)


@pytest.mark.parametrize("marked", [True, False])
def test_two_boots_may_share_their_mark_and_first_records(marked):
    one, other = boot(marked=marked), boot(marked=marked, target="0x60")
    assert contents(splitter.parse(one + other)) == contents(
        splitter.parse(one) + splitter.parse(other))


def test_a_long_boot_reads_the_same_when_packed():
    log = lines(ticks=[MS] * 50, threads=448)
    [found] = splitter.parse(b"".join(log))
    expected = [records.parse(line) for line in log]
    assert isinstance(found.records, records.PackedRecords) and list(found.records) == expected
    assert [found.records[at] for at in (0, 1024, -1)] == [expected[at] for at in (0, 1024, -1)]
    assert len(found.all("result")) == 50 and found.passed and not found.damage
