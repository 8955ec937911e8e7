"""`ucodebench plan`, and the fleet lists that it reads."""

import io
import zipfile

import pytest
from support.host_command import ucodebench
from support.host_dumps import read_fleet
from support.microcode_files import as_json, intel, milan_patch

from ucbench.errors import Failure
from ucbench.fleet.servers import ServerType


def workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("[Content_Types].xml"), "<Types/>")
    return file.getvalue()


HEADING = "type,signature,platform ID,running revision\n"
ROWS = "café,0x50654,7,0x200005a\nmilan,0xa00f11,,0xa0011d1\n"
PLAIN = HEADING + ROWS
EXPECTED = [
    ServerType("café", 0x50654, 7, 0x200005A, None, 0),
    ServerType("milan", 0xA00F11, None, 0xA0011D1, None, 0),
]
SAVED_FORMS = {
    "plain": PLAIN.encode(),
    "no heading": ROWS.encode(),
    "excel": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "german excel": ("sep=;\n" + PLAIN.replace(",", ";")).encode("cp1252"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "decomposed": PLAIN.replace("é", "e\u0301").encode(),
    "title and gaps": f"Our fleet,,,\n\n{HEADING},,,\n# A, comment\n{ROWS}\n\n".encode(),
    "pasted twice": (HEADING + ROWS.replace("\nmilan", f"\n{HEADING}milan")).encode(),
    "fenced": f"```csv\n{PLAIN}```\n".encode(),
    "other order": (
        "Microcode,Owner,Platform_ID,CPUID (hex),Server Type\n"
        '0X0200005A,"a, b",7.0,0x00050654, café \n0x0a0011d1,,N/A,0xA00F11,milan'
    ).encode(),
    "as Linux has it": (
        "host,sig,processor_flags,installed revision,version\n"
        "café,0x50654,0x80,0x200005a,2\nmilan,0xa00f11,0x0,0xa0011d1,2\n"
    ).encode(),
    "notes of several lines": (
        f'notes,{HEADING}"19"" rack,\nrow 2, left, top",café,0x50654,7,0x200005a\n'
        '24" deep,milan,0xa00f11,,0xa0011d1'
    ).encode(),
    "utf-16 without a mark": PLAIN.encode("utf-16-be"),
    "decimal parts": (
        "Host;CPU family;Model;Model name;Stepping;pf;Microcode\n"
        "café;6;85,0;Xeon;4;0x80;0x200005a\nmilan;25;1;EPYC;1;;0xa0011d1\n"
    ).encode(),
    "named by model": (
        "rack,Model (vendor's),signature,platform,revision\n"
        "1,café,0x50654,7,0x200005a\n2,milan,0xa00f11,,0xa0011d1\n"
    ).encode(),
    "named by family": PLAIN.replace("type", "family").encode(),
    "hex parts": (
        "host,family (hex),model (hex),stepping,platform,revision\n"
        "café,06,55,04,7,0x200005a\nmilan,19,01,01,,0xa0011d1\n"
    ).encode(),
    "a dump in the notes": (
        f'{HEADING[:-1]},notes\ncafé,0x50654,7,0x200005a,"microcode: sig=0x306a9, pf=0x10, '
        'revision=0x1c"\nmilan,0xa00f11,,0xa0011d1\n'
    ).encode(),
    "bare hex": (HEADING + 'café,="50654",07,200005Ah\nmilan,19-01-01,-,\'0a0011d1\n').encode(),
}


@pytest.fixture
def fleet(tmp_path):
    def fleet(content):
        path = tmp_path / "fleet.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return fleet


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "release"
    folder.mkdir()
    (folder / "skylake").write_bytes(intel(revision=0x2007006, minimum=0x2006B06))
    (folder / "broadwell").write_bytes(intel(0x406F1, 0xEF, 0xB000040))
    (folder / "family-18").write_bytes(intel(0x300F10, 1, 5))
    (folder / "milan").write_bytes(milan_patch(0xA0011D5))
    return folder


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_the_fleet_reads_however_it_was_saved(fleet, content):
    assert read_fleet(fleet(content)) == EXPECTED


@pytest.mark.parametrize(
    "content, words",
    [
        (HEADING + "a,8.06E+11,0,0xf6", "line 2: a spreadsheet turned the signature"),
        (HEADING + "a,329300,0,0x1", "line 2: '329300' is no CPU's signature"),
        (HEADING + "a,0x50654,0,33554522", "line 2: .* decimal or hexadecimal"),
        (HEADING + "a,0x50654,0,0x100000000", "line 2: .* 32-bit"),
        (HEADING + "a,0x50654,0x80,0x1", "line 2: the platform ID '0x80' is not 0 to 7"),
        ("host,family,model,stepping\na,06,55,04", "line 2: the model '55' may be decimal or hex"),
        ("host,family,model,stepping\na,6,8f,8", "line 2: the model '8f' is not a decimal"),
        (PLAIN + "\na,0x50654", "line 5: expected type, signature"),
        ("host,family,model,stepping\na,6,85,", "line 2: the stepping"),
        ('host,family,model,stepping,notes\na,6,85,4,"19\nb,6,85,7,24"', "line 2: a quote"),
        ("type,signature,pf,revision\na,0x50654,0xb7,0x1", "line 2: .* not one bit"),
        ("type,signature,platform,revision,microcode\n", "one revision column, found 2"),
        (HEADING + "a,06-55-04,0,33554522", "line 2: .* write 0x200005a or 0x33554522"),
        (HEADING + "a,806e9,4,246", "line 2: .* write 0xf6 or 0x246"),
        (HEADING + "a,806f8,0,721421891", "line 2: .* write 0x2b000643"),
        (HEADING + "a,722674,0,0x1", "line 2: .* write 0xb06f2"),
        (HEADING + "a,25-01-01,,0xa0011d1", "line 2: .*family 0x25.* decimal it is 0xa00f11"),
        (HEADING + "a,6-85-4,0,0x1", "line 2: .* 0x80654, and as decimal it is 0x50654"),
        (HEADING + "a,06-143-08,0,0x1", "line 2: .* decimal it is 0x806f8"),
        (HEADING + 'a,0x50654,0,0x1,"19 inch\nb,0x50657,0,0x1\n', "line 2: a quote is never"),
        (HEADING + 'a,0x50654,0,0x1,"19\nb,0x50657,0,0x1,24"\n', "line 2: a quote is not closed"),
        (HEADING + 'a,0x50654,0,0x1,"19\nb,typo,0,0x1,24"\n', "line 2: a quote is not closed"),
        (PLAIN + '# racks,"19 inch\n' + ROWS, "line 4: a quote"),
        pytest.param(PLAIN + 'a,0x50654,0,0x1,"\n' + ROWS * 9000, "line 4: a quote", id="long"),
        (ROWS + PLAIN, "line 1: a server comes before the heading"),
        (HEADING.replace("\n", ",notes\n") + "a,0x50654,0,0x1,old" + ROWS, "line 2: a second"),
        (HEADING, "no server type"),
        (workbook(), "save it as CSV"),
    ],
)
def test_a_doubtful_fleet_is_refused_with_the_cause(fleet, content, words):
    with pytest.raises(Failure, match=words):
        read_fleet(fleet(content))


@pytest.mark.parametrize("content, running", [
    ("a,06-55-04,0,2007006", 0x2007006),
    ("a,0x50654,0,02000065", 0x2000065),
    ("a,17-31-00,,8301055", 0x8301055),
    ("type,signature,platform,revision (hex)\na,306c3,1,28", 0x28),
])
def test_digits_are_hex_where_nothing_else_can_be_meant(fleet, content, running):
    assert [server.running for server in read_fleet(fleet(content))] == [running]


def test_a_server_whose_row_starts_with_a_hash_is_named(fleet, release):
    rows = "#see ticket,new,0x50657,0,0x5000021\n# ,gone,0x50657,0,0x5000021\n# Just, a, remark\n"
    done = ucodebench("plan", "--fleet", fleet(f"notes,{HEADING}{rows}"), release, status=1)
    assert "new   0x50657" in done.stdout and "gone" not in done.stdout
    first, second = done.stderr.splitlines()
    assert "line 2 starts with #" in first and "line 3 is commented out" in second


@pytest.mark.parametrize("row, warned", [
    ("a,0x50654,0,0x33554522", True),
    ("a,0x50654,0,0x5003901", True),
    ("a,0x50654,0,0xffffffff", True),
    ("a,0xa00f11,,0xa101148", True),
    ("a,0xa00f11,,0x1000065", True),
    ("a,0x50654,0,0x80000009", False),
    ("a,0x50654,0,0x2007007", False),
    ("a,0xa00f11,,0x0", False),
    ("a,0xa00f11,,0xa0011d1", False),
])
def test_a_revision_of_another_cpu_is_unknown(fleet, release, row, warned):
    (planned,) = as_json("plan", "--fleet", fleet(row), release, "--allow=not-live", status=warned)
    assert (planned["outcome"] == "unknown") == warned
    assert ("running-revision" in [finding["code"] for finding in planned["findings"]]) == warned


@pytest.mark.parametrize("linked", [False, True])
def test_the_file_named_for_the_cpu_is_preferred(fleet, tmp_path, linked):
    folder = tmp_path / "intel-ucode"
    folder.mkdir()
    update = intel(0x806F8, 0x87, 0x2B000650, extended=[(0x806F7, 0x87), (0x806F6, 0x87)])
    for name in ("06-8f-05", "06-8f-07", "06-8f-08"):
        if linked and name != "06-8f-05":
            (folder / name).symlink_to("06-8f-05")
        else:
            (folder / name).write_bytes(update)
    rows = "".join(f"a,06-8f-0{stepping},0,0x2b000643\n" for stepping in (8, 7, 6))
    plan = as_json("plan", "--fleet", fleet(rows), folder)
    assert [row["update"]["file"][-8:] for row in plan] == ["06-8f-08", "06-8f-07", "06-8f-05"]


def test_each_type_gets_its_update_and_live_answer(fleet, release):
    rows = "new,0x50654,0,0x2006b06\ndone,0x50654,0,0x2007006\n"
    rows += "amd with an ID,0xa00f11,0,0xa0011d1\nintel like amd,0x300f10,0,0x1\n"
    plan = as_json("plan", "--fleet", fleet(PLAIN + rows), release, status=1)
    assert [(row["outcome"], row["update"]["revision"], row["live"]) for row in plan] == [
        ("ready", "0x2007006", "no"),
        ("ready", "0xa0011d5", "unknown"),
        ("ready", "0x2007006", "yes"),
        ("current", "0x2007006", "yes"),
        ("ready", "0xa0011d5", "unknown"),
        ("ready", "0x5", "unknown"),
    ]
    assert "needs 0x2006b06" in plan[0]["findings"][0]["message"]


def test_no_match_exits_1_and_the_rest_is_still_planned(fleet, release):
    ascii_terminal = {"PYTHONIOENCODING": "ascii"}
    path = fleet(PLAIN + "odd\x1b[2J,0x50657,0,0x1")
    result = ucodebench("plan", "--fleet", path, release, env=ascii_terminal, status=1)
    assert [line.split()[4] for line in result.stdout.splitlines()[1:4]] == [
        "ready", "ready", "no-match"
    ]
    assert r"odd\x1b[2J: error: no update fits CPU 0x50657" in result.stdout


def test_a_refusal_exits_1_unless_forced_or_ruled_out(fleet, release):
    row = "old,0x406f1,0,0xb000017"
    (refused,) = as_json("plan", "--fleet", fleet(row), release, status=1)
    assert (refused["outcome"], refused["findings"][0]["code"]) == ("refused", "erratum-bdx90")
    (forced,) = as_json("plan", "--force", "--allow=not-live", "--fleet", fleet(row), release)
    assert (forced["outcome"], forced["live"]) == ("ready", "no")
    for size in ("2.5", "2.50E+00"):
        small_cache = fleet(f"{HEADING.strip()},cache per core (MiB)\n{row},{size}")
        assert as_json("plan", "--fleet", small_cache, release)[0]["findings"] == []


def test_a_bad_file_stops_the_plan(fleet, release):
    (release / "cut").write_bytes(intel()[:-4])
    result = ucodebench("plan", "--fleet", fleet(PLAIN), release, status=1)
    assert result.stdout == ""
    assert "cut short" in result.stderr


def test_the_fleet_is_required(release):
    assert "--fleet" in ucodebench("plan", release, status=2).stderr
