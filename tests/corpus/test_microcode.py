"""Vendors' real files, against what iucode_tool and AMD's lister say of them."""

import csv
import gzip

import pytest

from ucbench.microcode.files import read_catalog

# The answers for two bare patches come from file names that correct the header's date.
HEADER_DATES = {0x03000027: "2011-13-09", 0x07030106: "2018-09-02"}


@pytest.fixture(scope="module")
def folder(corpus):
    return corpus / "microcode"


def expected(folder, name):
    with open(folder / name, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def updates_in(*paths):
    catalog = read_catalog(paths)
    assert [error.message for error in catalog.errors] == []
    return catalog


def numbers(row, *columns):
    return tuple(int(row[column], 0) for column in columns)


def by_file(folder, subfolder, table):
    """Each file of the subfolder with its catalog and its expected rows."""
    rows = expected(folder, table)
    names = {f"{subfolder}/{path.name}" for path in (folder / subfolder).iterdir()}
    assert names and names == {row["file"] for row in rows}
    for name in sorted(names):
        yield name, updates_in(folder / name), [row for row in rows if row["file"] == name]


def test_intel_files(folder):
    for name, catalog, rows in by_file(folder, "intel", "expected-intel.tsv"):
        assert [
            (
                (u.signature, u.platforms, u.revision, len(u.data), u.offset, u.minimum),
                u.date,
                ",".join(f"{signature:#010x}/{mask:#04x}" for signature, mask in u.extended) or "-",
            )
            for u in catalog.updates
        ] == [
            (
                numbers(row, "signature", "pf_mask", "revision", "size", "offset", "min_req_ver"),
                row["date"],
                row["ext_signatures"],
            )
            for row in rows
        ], name
        warnings = ["irregular-size" for row in rows if row["strict"] == "refused"]
        assert [finding.code for finding in catalog.findings] == warnings, name


def test_amd_containers(folder):
    for name, catalog, rows in by_file(folder, "amd", "expected-amd.tsv"):
        found = {
            (signature, update.revision, len(update.data), update.offset): update
            for update in catalog.updates
            for signature, _ in [(update.signature, 0), *update.extended]
        }
        assert len(found) == len(rows) and not catalog.findings, name
        for row in rows:
            update = found[numbers(row, "cpuid", "patch", "size", "offset")]
            assert update.date == row["date"]
            if row["min_base"] != "unknown":
                assert update.minimum == int(row["min_base"].replace("-", "0"), 0)


def test_bare_amd_patches(folder):
    for name, catalog, (row,) in by_file(folder, "amd-raw", "expected-amd-raw.tsv"):
        (update,) = catalog.updates
        assert (update.signature, update.revision, len(update.data)) == numbers(
            row, "cpuid", "patch", "size"
        )
        assert update.date == HEADER_DATES.get(update.revision, row["date"]), name


def test_licences_and_tables_are_passed_over(folder):
    passed_over = [f for f in updates_in(folder).findings if f.code == "not-microcode"]
    assert len(passed_over) == sum(path.is_file() for path in folder.iterdir())


@pytest.mark.parametrize(
    "file, cpu, outcome, revision, live, words",
    [
        ("intel/06-4f-01", (0x406F1, 0, 0xB000017, 4 << 20), "refused", 0xB000040, "no", "BDX90"),
        ("intel/06-55-04_rev02000065", (0x50654, 0, 1), "ready", 0x2000065, "unknown", "reboot"),
        ("intel/06-8f-08", (0x806F8, 0, 0x2B000643), "ready", 0x2B000650, "yes", None),
        ("intel/06-8f-08", (0x806F6, 0, 0x2B000643), "ready", 0x2B000650, "yes", None),
        ("intel/06-55-04_rev02007006", (0x50654, 0, 0x200005A), "ready", 0x2007006, "no",
         "needs 0x2006b06"),
        ("intel/06-ad-01", (0xA06D1, 0, 0x1000380), "refused", 0x1000434, "no", "GNR98"),
        ("intel/06-03-02", (0x1632, 0, 0), "ready", 2, "unknown", None),
        ("intel", (0x306F2, 0, 1), "ready", 0x49, "unknown", None),
        ("intel", (0x906A4, 7, 0x419), "ready", 0x43A, "yes", None),
        ("amd/microcode_amd_fam19h.bin", (0xA00F11, 0, 0xA0011D1), "ready", 0xA0011D5, "unknown",
         "passed over"),
        ("amd/microcode_amd_fam19h.bin", (0xA00F11, 0, 0xA0011D9), "refused", 0xA0011DE, "no",
         "firmware must be updated"),
        ("amd/microcode_amd_fam19h.bin", (0xA00F11, 0, 0xA0011D5), "refused", 0xA0011DE, "no",
         "firmware must be updated"),
        ("amd", (0x100F53, 0, 0x1000080), "ready", 0x10000C8, "unknown", None),
    ],
)
def test_choices_that_other_loaders_got_wrong(folder, file, cpu, outcome, revision, live, words):
    choice = updates_in(folder / file).choose(file.split("/")[0], *cpu)
    assert (choice.outcome, choice.update.revision, choice.live) == (outcome, revision, live)
    assert words in choice.findings[0].message if words else not choice.findings


def test_a_damaged_extended_entry_is_rejected_with_its_offset(folder, tmp_path):
    data = bytearray((folder / "intel/06-8f-08").read_bytes())
    entry = len(data) - 3 * 12
    data[entry] ^= 1
    (tmp_path / "damaged").write_bytes(data)
    (error,) = read_catalog([tmp_path / "damaged"]).errors
    assert error.code == "extended-checksum" and f"offset {entry}:" in error.message


def test_a_whole_release_in_one_file(folder, tmp_path):
    files = sorted((folder / "intel").glob("0*"))
    bundle = tmp_path / "bundle.gz"
    bundle.write_bytes(gzip.compress(b"".join(path.read_bytes() for path in files), 0))
    choice = updates_in(bundle).choose("intel", 0xC0652, 1, 1)
    assert (choice.outcome, choice.update.revision) == ("ready", 0x11A)
