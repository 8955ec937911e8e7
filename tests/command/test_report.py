"""`ucodebench report`, on generated logs."""

import csv
import gzip
import html.parser
import io
import json
import os
import re
from functools import partial
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies as st
from support import boot_logs, media
from support.boot_logs import MS, boot, lines
from support.host_command import finish, start, ucodebench
from ucbench import units
from ucbench.render import document
from ucbench.render.formats import csv as csv_format, markdown as markdown_format

HOSTILE = '=cmd|"/c x"!A1;@SUM(1) <script>alert(1)</script> [a](http://b) $\\x$ \x1b[2J\n# h'


@pytest.fixture
def report(tmp_path):
    def run(log, *words, status=0, form="json"):
        (tmp_path / "a.log").write_bytes(log)
        text = ucodebench("report", tmp_path, "--format", form, *words, status=status).stdout
        return json.loads(text) if form in ("json", "trace") else text
    return run


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_statistics_by_mode_and_phase(report):
    log = b"".join(boot("serial", ms * MS) for ms in (400, 100, 200, 300, 900))
    found = report(log + boot("parallel", 20 * MS))
    assert pick(found["groups"], "mode", "boots", "failures", "median", "spread", "worst") == [
        ("serial", 5, 0, 300_000, 200_000, 900_000), ("parallel", 1, 0, 20_000, None, 20_000)
    ]
    assert pick(found["speedups"], "mode", "speedup") == [("parallel", 15)]
    loads = [row for row in found["phases"] if row["phase"] == "load"]
    assert pick(loads, "median", "span") == [(145_500, 291_000), (19_400, 19_400)]
    assert pick(found["startup"], "boots") == [(6,)] * 5


def test_unlike_runs_are_never_pooled(report):
    variants = [
        {}, {"kind": "reload", "outcome": "reloaded"}, {"before": "0x44"}, {"target": "0x60"},
        {"threads": 2}, {"hz": 0}, {"machine": {"hypervisor": "KVM"}},
        {"machine": {"emulator": "Bochs"}}, {"machine": {"product": "Other"}},
        *({"result": {name: value}} for name, value in
          dict(width=2, flush="on", cache="dirty", nmi="on", stage="on").items()),
    ]
    log = b"".join(boot(ticks=(9 + n) * MS, **variant) for n, variant in enumerate(variants))
    found = report(log + boot("serial"))
    assert pick(found["groups"], "boots") == [(1,)] * (len(variants) + 1)
    assert pick(found["speedups"], "settings") == [("",), ("width=2",)]
    assert sum(row["virtual"] for row in found["groups"]) == 2


def test_successive_upgrades_are_set_against_each_other(report):
    found = report(boot("serial", 40 * MS) + boot(before="0x5e", target="0x60"))
    assert pick(found["speedups"], "serial_revisions", "speedup") == [("0x43 -> 0x5e", 4)]


def test_failures_are_counted_and_give_no_time(report):
    error = [("error", {"code": "trap", "message": "CPU 3 trapped"})]
    log = b"".join([
        boot(), boot(ticks=1 * MS, outcome="ignored"), *lines(ticks=2 * MS)[:-1],
        boot(ticks=3 * MS, late=error),
    ])
    found = report(log, status=1)
    assert pick(found["groups"], "boots", "failures", "best", "worst") == [(4, 3, 10_000, 10_000)]
    assert pick(found["problems"], "boot", "message") == [
        (2, "run 0 (parallel) ended ignored"),
        (3, "no end record: the log stops after record 19"),
        (4, "error trap: CPU 3 trapped"),
    ]


@pytest.mark.parametrize("word, counted", [
    (b"apic=2", True), (b"sha256", True), (b"hz=", False), (b"vendor=", False),
    (b"kind=", False), (b"loader=", True),
])
def test_a_damaged_boot_gives_the_numbers_that_are_still_certain(report, word, counted):
    found = report(boot(ticks=20 * MS) + boot().replace(word, b"#"), status=1)
    assert found["damaged"] == 1 and "is cut or garbled" in found["problems"][0]["message"]
    timed = [row for row in found["groups"] if row["runs"]]
    assert pick(timed, "target", "median") == [("0x5e", 15_000 if counted else 20_000)]


@pytest.mark.parametrize("ticks", ["-5", "1e9", "", "9" * 5000])
def test_a_number_that_is_none_is_named(report, ticks):
    found = report(boot(result={"ticks": ticks}), status=1)
    assert pick(found["problems"], "message") == [("a result record has no valid ticks",)]


@pytest.mark.parametrize("log, budget, complaint", [
    (boot(ticks=[5 * MS, 6 * MS, 100 * MS]), "100ms", None),
    (boot(ticks=[5 * MS, 6 * MS, 100 * MS]), "0.099s", "100.0 ms, over the budget"),
    (boot(hz=0), "1s", "TSC rate is unknown"),
    (boot("empty", kind="empty", outcome="done"), "1s", "No upgrade or reload was timed"),
], ids=["at", "over", "no clock", "no freeze"])
def test_budget(report, log, budget, complaint):
    text = report(log, "--budget", budget, form="text", status=int(bool(complaint)))
    assert (complaint or "Checked: outcome, features, live, freeze.") in text


def test_costs_of_different_revisions_are_never_pooled(report):
    def at(revision, verw):
        running = ("running", {"step": 0, "revision": revision})
        return boot(ticks=[], late=[running, *boot_logs.costs(0, verw=verw)], options=revision)

    found = report(at("0x43", 30) + at("0x5e", 500))
    assert pick(found["costs"], "revision", "median") == [("0x43", 0.015), ("0x5e", 0.25)]
    lost = report(at("0x43", 30).replace(b"running", b"#"), status=1)
    assert pick(lost["costs"], "revision") == [("-",)]


def test_costs_and_slowdowns(report):
    late = [*boot_logs.costs(2, verw=500), *boot_logs.l1tf()]
    log = boot(early=boot_logs.costs(0, verw=30), late=late)
    found = report(log)
    assert pick(found["costs"], "revision", "median") == [("0x43", 0.015), ("0x5e", 0.25)]
    gang = [row for row in found["l1tf"] if row["policy"] == "gang" and row["rate"]]
    assert pick(gang, "rate", "slowdown") == [(10**3, 1.02), (10**4, 1.2), (10**5, 3), (10**6, 21)]
    assert re.search(r"sweep +100000 +1.00x +1.10x +3.00x", report(log, "--tables", form="text"))


def test_a_guest_run_that_failed_its_self_check_gives_no_slowdown(report):
    late = [(kind, fields | {"verified": "no" if fields["policy"] == "gang" else "yes"})
            for kind, fields in boot_logs.l1tf()]
    policies = {row["policy"] for row in report(boot(late=late))["l1tf"]}
    assert policies == {"none", "flush", "gang-flush", "smt-off", "adaptive"}


def test_a_folder_may_hold_other_files_but_no_empty_log(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "console.txt").write_bytes(boot())
    (tmp_path / "notes.txt").write_text("rack 7")
    (tmp_path / "racks.xlsx").write_bytes(b"PK\3\4")
    (tmp_path / "ucodebench.bin").write_bytes(b"\0UCB1 0 options\0")
    assert "PASS: 1 boot," in ucodebench("report", tmp_path, tmp_path / "deep").stdout
    (tmp_path / "dead.log").write_text("Press F2 for setup")
    (tmp_path / "old.log.zst").write_bytes(b"\x28\xb5\x2f\xfd")
    text = ucodebench("report", tmp_path, status=1).stdout
    assert "dead.log: no records" in text and "old.log.zst: offset 0: damaged zstd" in text


def test_it_works_in_a_pipe_and_with_its_output_closed(tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(boot()))
    with (tmp_path / "a").open() as log:
        assert "PASS: 1 boot" in ucodebench("report", "-", "-o", "-", stdin=log).stdout
    ucodebench("report", tmp_path, preexec_fn=lambda: os.close(1))


@pytest.mark.parametrize("time, text", [
    (9_999.85, "10.00 ms"), (999.97, "1.000 ms"), (0.05, "50.0 ns"), (366_449, "366.4 ms"),
    (-5940, "-5.940 ms"),
])
def test_times_have_four_digits(time, text):
    assert units.show(time) == text


def test_a_log_is_not_overwritten_by_its_report(tmp_path):
    log = tmp_path / "a.log"
    log.write_bytes(boot())
    ucodebench("report", log, "-o", log, status=2)
    assert log.read_bytes() == boot()


@pytest.mark.parametrize("words, message", [
    ([], "COMMAND"), (["report", ".", "-o", "absent/a.html"], "a folder that exists"),
    *[([*words.split(), "absent"], "absent: no such file") for words in (
        "report", "plot", "compare .", "inspect", "plan . --fleet", "image --ucode", "run --ucode",
    )],
    (["report", ".", "--budget", "100"], "such as"), (["plot", ".", "-o", "a.gif"], ".svg"),
])
def test_wrong_usage(words, message):
    assert message in ucodebench(*words, status=2).stderr


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(tmp_path, env, coloured):
    (tmp_path / "a.log").write_bytes(boot())
    outer, inner = os.openpty()
    finish(start("report", tmp_path, stdout=inner, env={"TERM": "xterm", **env}))
    assert (b"\x1b[" in os.read(outer, 1 << 16)) == coloured


def test_trace_lays_each_cpu_end_to_end(report):
    events = report(boot("serial", 40 * MS), form="trace")["traceEvents"]
    loads = [event for event in events if event["name"] == "load"]
    assert pick(loads, "ph", "ts", "dur") == [("X", 400, 19_400), ("X", 19_800, 19_400)]
    assert len({event["tid"] for event in events if event["ph"] == "X"}) == 4


class Tags(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def hostile_log(text):
    notes = [("warning", {"message": text}), *boot_logs.costs(text, **{text: 9}),
             ("change", dict(run=0, name=text, change="lost")), ("skip", {"reason": text})]
    return boot(text, machine={"product": text}, late=notes, update={"file": text, "sha256": text})


def test_the_page_stands_alone_and_log_text_stays_text(report):
    page, plain = (Tags(report(hostile_log(text), form="html", status=1))
                   for text in (HOSTILE, "x"))
    assert [tag for tag, _ in page.tags] == [tag for tag, _ in plain.tags]
    assert "<script>alert(1)</script>" in page.text
    links = [value for _, attributes in page.tags for name, value in attributes.items()
             if name in ("src", "href")]
    assert len(links) == 2 and all(link.startswith("data:image/svg+xml") for link in links)


def test_log_text_stays_text_in_the_other_formats(report):
    log = hostile_log(HOSTILE)
    report = partial(report, log, status=1)
    assert "\x1b" not in report("--tables", form="text")
    assert not re.search(r"<|(?<!\\)\[|http:|^# h", report(form="markdown"), re.M)
    assert "<script>" in ElementTree.fromstring(report(form="junit")).find(".//failure").text
    [row] = csv.DictReader(io.StringIO(report(form="csv")))
    assert row["mode"].startswith("'=cmd") and row["median"] == "10000.0"
    [row] = csv.DictReader(io.StringIO(report("--table", "decisions", form="csv")))
    assert row["lost"].startswith("'=cmd") and ";'@SUM" in row["sentences"]


TRICKY = st.text(st.sampled_from('=+-@;,"\t\r\n |\\<>`*[a'), max_size=8)


@given(TRICKY)
def test_no_cell_is_a_formula(text):
    data = csv_format.render(Mock(wanted=(), rows=lambda _: [{"a": text, "b": text}]))
    for separator in ",;":
        for row in csv.reader(io.StringIO(data), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


@given(TRICKY)
def test_no_cell_breaks_a_markdown_table(text):
    *_, row = markdown_format._lines(document.Table("t", ["a", "b"], [[text, text]], 1))
    assert re.findall(r"[|<`*[]", re.sub(r"\\.", "", row)) == ["|"] * 3


SKIP = [("skip", {"step": 0, "name": "guest", "reason": "VMX is locked off"})]


@pytest.mark.parametrize("words", [
    *(f"report a.log --format {form}" for form in ("text", "markdown", "json", "html", "trace")),
    "report a.log --format csv --table skips", "compare a.log b.log",
])
def test_a_skip_is_in_the_output(tmp_path, words):
    (tmp_path / "a.log").write_bytes(boot(late=SKIP))
    (tmp_path / "b.log").write_bytes(boot(ticks=MS))
    done = ucodebench(*words.split(), cwd=tmp_path, status=int("compare" in words))
    assert "VMX is locked off" in done.stdout


@pytest.mark.parametrize("words", ["report a.log --format csv", "plot a.log"])
def test_a_skip_is_a_warning_where_the_output_has_no_room(tmp_path, words):
    (tmp_path / "a.log").write_bytes(boot(late=SKIP))
    assert "skipped guest: VMX is locked off" in ucodebench(*words.split(), cwd=tmp_path).stderr


def test_the_skips_of_failed_boots_are_shown_too(report):
    found = report(boot(late=SKIP) + boot("serial", outcome="hung", early=SKIP), status=1)
    assert pick(found["skips"], "revision", "boots") == [("0x5e", 1), ("0x43", 1)]


def test_a_label_names_the_settings_even_if_the_boot_died(report):
    died = lines(options="mode=serial width=4 flush=off")[:9]
    log = boot("serial", result={"width": 4}) + b"".join(died)
    assert pick(report(log, status=1)["groups"], "mode", "settings") == [("serial", "width=4")] * 2
    assert "serial width=4" in report(log, "--tables", status=1, form="text")


def test_no_file_in_a_folder_is_passed_over_in_silence(tmp_path):
    for name, data in {"a.log": boot(), "notes": b"x", ".b": boot("serial")}.items():
        (tmp_path / name).write_bytes(data)
    assert "(2 files): ./.b, ./notes" in ucodebench("report", ".", cwd=tmp_path).stderr


@pytest.mark.parametrize("name, data, message", [
    ("node7.zip", b"PK\3\4", "cannot open this zip"),
    ("console.txt.zst", b"\x28\xb5\x2f\xfd", "damaged zstd"),
    ("NODE7.LOG", b"", "no records"),
], ids=["zip", "zstd", "capitals"])
def test_a_boot_that_may_be_hidden_in_a_folder_fails(tmp_path, report, name, data, message):
    (tmp_path / name).write_bytes(data)
    assert message in report(boot(), "--budget", "1s", form="text", status=1)


@pytest.mark.parametrize("words", ["report a.log", "inspect update", "--help"])
def test_standard_output_that_is_full_is_named_and_a_closed_pipe_is_not(tmp_path, words):
    (tmp_path / "a.log").write_bytes(boot())
    (tmp_path / "update").write_bytes(media.update())
    with open("/dev/full", "w") as full:
        done = ucodebench(*words.split(), cwd=tmp_path, stdout=full, status=1)
    assert done.stderr == "ucodebench: cannot write standard output: No space left on device\n"
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert not ucodebench(*words.split(), cwd=tmp_path, stdout=closed, status=141).stderr
