"""`ucodebench plan` on what hosts print."""

import gzip
import json
import os

import pytest
from support.boot_logs import boot
from support.host_command import ROOT, ucodebench
from support.host_dumps import BANNER, LSCPU, MILAN, SKYLAKE, cpuinfo, dmesg, metric, read_fleet
from support.microcode_files import as_json, intel, milan_patch

from ucbench.errors import Failure
from ucbench.fleet import hosts

SIG = "microcode: sig=0x50654, pf=0x80, revision=0x200005a"
EARLY = "microcode: updated early: 0x2000043 -> 0x200005a, date = 2019-01-28"
OLD_SIG, DRIVER = SIG.replace("5a", "43"), "microcode: Microcode Update Driver: v2.2."
LATE = "microcode: updated to revision 0x200005a, date = 2019-01-28"
CURRENT = "microcode: Current revision: 0x0200005a"
XEN = dmesg("Xen version 4.17.3 (gcc 12.2.0) debug=n",
            "CPU Vendor: Intel, Family 6 (0x6), Model 85 (0x55), Stepping 4 (raw 00050654)",
            "BSP microcode revision: 0x02000043",
            "microcode: CPU0 updated from revision 0x2000043 to 0x200005a", prefix="(XEN) ")
FREEBSD = """\
Copyright (c) 1992-2023 The FreeBSD Project.
CPU microcode: updated from 0x2000043 to 0x200005a
  Origin="GenuineIntel"  Id=0x50654  Family=0x6  Model=0x55  Stepping=4
"""
KNOWN, UNKNOWN = [(0x50654, 7, 0x200005A)], [(0x50654, None, 0x200005A)]
NO_REVISION, AMD = [(0x50654, None, None)], [(0xA00F11, None, 0xA0011D1)]
DUMPS = {
    "cpuinfo": (cpuinfo(), UNKNOWN),
    "cpuinfo and sysfs": (cpuinfo() + f"{hosts.PLATFORM_FILE}:0x80\n", KNOWN),
    "cpuinfo and dmesg": (cpuinfo() + dmesg(SIG.replace("5a", "43")), KNOWN),
    "amd cpuinfo": (cpuinfo(25, 1, 1, 0xA0011D1, vendor="AuthenticAMD"), AMD),
    "mixed": (cpuinfo() + cpuinfo(stepping=7, revision=0x5000021, first=2) + "processor_flags:0x80",
              [*UNKNOWN, (0x50657, None, 0x5000021)]),
    "lscpu": (LSCPU, NO_REVISION),
    "new lscpu": (LSCPU + "    Microcode version:   0x200005a\n", UNKNOWN),
    "lscpu and cpuinfo": (LSCPU + cpuinfo(), UNKNOWN),
    "linux 3": (dmesg(
        BANNER, "smpboot: CPU0: Intel(R) Xeon(R) (fam: 06, model: 55, stepping: 04)",
        *(f"microcode: CPU{n} sig=0x50654, pf=0x80, revision=0x2000043" for n in (0, 1)),
        "microcode: CPU0 updated to revision 0x200005a, date = 2019-01-28"), KNOWN),
    "linux 5": (dmesg("microcode: microcode updated early to revision 0x200005a, date = 2019-01-28",
                      BANNER, SKYLAKE, SIG), KNOWN),
    "linux 6.4": (dmesg(EARLY, BANNER, SKYLAKE), UNKNOWN),
    "linux 6.7": (dmesg(BANNER, SKYLAKE, "microcode: Current revision: 0x0200005a",
                        "microcode: Updated early from: 0x02000043"), UNKNOWN),
    **{late: (dmesg(SIG.replace("5a", "43"), f"microcode: {late}"), KNOWN) for late in (
        "revision: 0x2000043 -> 0x200005a", "Reload completed, microcode revision: 0x200005a",
        "Reload completed, microcode revision: 0x2000043 -> 0x200005a")},
    "amd": (dmesg(BANNER, MILAN, *(f"microcode: CPU{n}: patch_level=0x0a001173" for n in (0, 1)),
                  "microcode: CPU0: new patch_level=0x0a0011d1"), AMD),
    "amd that differ": (dmesg(MILAN, "microcode: CPU0: patch_level=0x0a0011d1",
                              "microcode: CPU1: patch_level=0x0a001173"),
                        [*AMD, (0xA00F11, None, 0xA001173)]),
    "rolled back": (dmesg(BANNER, SKYLAKE, SIG.replace("5a", "65"), EARLY, BANNER, SKYLAKE,
                          prefix="Aug 29 19:24:27 web1 kernel: "), UNKNOWN),
    "a last boot that says nothing": (
        dmesg(EARLY, BANNER, SKYLAKE, "reboot: Restarting system", BANNER, SKYLAKE), NO_REVISION),
    "two hosts": (dmesg(BANNER, SKYLAKE, SIG, prefix="Aug 29 19:24:27 a kernel: ")
                  + dmesg(BANNER, MILAN, "microcode: Current revision: 0x0a0011d1",
                          prefix="Aug 29 19:24:27 b kernel: "), KNOWN + AMD),
    "a driver's banner": (dmesg(BANNER, SKYLAKE, SIG, "fabric: for Linux version 2.1"), KNOWN),
    "long lines": (dmesg(BANNER, SKYLAKE, SIG, prefix="field=value " * 200), KNOWN),
    "an unrelated long line": (dmesg(BANNER, SKYLAKE, "audit: microcode " * 9000, SIG), KNOWN),
    "a program's quote": (dmesg(BANNER, SKYLAKE, SIG, f"agent[71]: {BANNER}"), KNOWN),
    "no stamps": (dmesg(BANNER, SKYLAKE, SIG, "agp: old stepping found", prefix=""), KNOWN),
    **{f"syslog, from {first}": (dmesg(BANNER, SKYLAKE, OLD_SIG, prefix=f"{first} kernel: ")
                                 + dmesg(LATE, prefix=f"{then} kernel: "), KNOWN)
       for first, then in [
        ("Mar  3 10:00:01", "Mar  9 14:30:00"), ("[    0.100000]", "[86400.100000]"),
        ("2024-03-03T10:00:01.1+01:00", "2024-03-09T14:30:00.2+01:00"),
        ("1709460001.123456", "1709994600.654321"),
        ("Sun 2024-03-03 10:00:01 CET", "Mon 2024-04-01 14:30:00 CEST"),
        ("Mar  3 10:00:01 web1 kern.info", "Mar  9 14:30:00 web1 kern.notice"),
        ("Mar  3 10:00:01 <kern.info> web1", "Mar  9 14:30:00 <kern.err> web1"),
        ("Mar  3 10:00:01 localhost.localdomain", "Mar  9 14:30:00 web1"),
        ("Mar  3 10:00:01 web1", "Mar  9 14:30:00 web1.example.com")]},
    "resumes": (dmesg(BANNER, SKYLAKE, SIG, *["PM: suspend entry (deep)", OLD_SIG, LATE, SIG] * 2,
                      "PM: suspend entry (deep)", OLD_SIG, SIG), KNOWN),
    "filtered resumes": (dmesg(SIG, DRIVER, OLD_SIG, SIG, OLD_SIG, LATE), KNOWN),
    "a resume that loaded nothing": (dmesg(SIG, DRIVER, OLD_SIG),
                                     [*KNOWN, (0x50654, 7, 0x2000043)]),
    "xen": (XEN, UNKNOWN),
    "xen and its dom0": (XEN + dmesg(BANNER, SKYLAKE, OLD_SIG) + cpuinfo(revision=1), KNOWN),
    "freebsd": (FREEBSD, UNKNOWN),
    "lscpu -J": (json.dumps({"lscpu": [
        {"field": f"{key.strip()}:", "data": value.strip()}
        for key, value in (line.split(":") for line in LSCPU.splitlines())]}, indent=3) + "\n"
        + dmesg(CURRENT), UNKNOWN),
    "lscpu -J, sorted": (json.dumps([{"data": value, "field": key, "children": []} for key, value in
                                     [("CPU family:", "6"), ("Model:", "85"), ("Stepping:", "4")]]),
                         NO_REVISION),
    "lscpu and a revision": (LSCPU + dmesg(CURRENT), UNKNOWN),
    "lscpu and sysfs": (LSCPU + "/sys/devices/system/cpu/cpu0/microcode/version:0x200005a\n"
                        f"==> {hosts.PLATFORM_FILE} <==\n0x80\n", KNOWN),
    "lscpu and grep": (LSCPU + "microcode\t: 0x200005a\n" * 3, UNKNOWN),
    "titled parts": (f"=== cpu ===\n{cpuinfo()}=== memory ===\n64 GiB\n", UNKNOWN),
    "node_exporter": (metric(0x200005A), UNKNOWN),
    "colours": (dmesg(SIG.replace(" sig", " \x1b[0msig")), KNOWN),
}
SAVED = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").upper().encode("utf-8-sig"),
    lambda text: text.replace("\t", " ").replace(" ", "\xa0").rstrip().encode("cp1252"),
    lambda text: gzip.compress(text.encode()),
]


@pytest.fixture
def save(tmp_path):
    def save(data, name="web1.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    return save


@pytest.fixture
def release(save):
    save(intel(revision=0x2007006), "new/intel")
    return save(milan_patch(0xA0011D5), "new/amd").parent


def kinds(servers):
    return [(server.signature, server.platform, server.running) for server in servers]


def codes(row):
    return [finding["code"] for finding in row["findings"]]


@pytest.mark.parametrize("text, expected", DUMPS.values(), ids=DUMPS)
def test_a_dump_reads_however_it_was_saved(save, text, expected):
    for encode in SAVED:
        assert kinds(read_fleet(save(encode(text)))) == expected


def test_our_log_gives_the_revision_before_the_load(save):
    log = boot(before="0x200005a", machine={"platform": 7},
               cpu=lambda apic: {"signature": "0x50657"} if apic == 3 else {})
    assert kinds(read_fleet(save(log))) == [*KNOWN, (0x50657, 7, 0x200005A)]
    (modelled,) = read_fleet(ROOT / "tests/samples/ucb1-modelled.log")
    assert (modelled.running, modelled.virtual) == (0x2000043, True)


@pytest.mark.parametrize("text, words", [
    ("", "no CPU"),
    (dmesg("microcode: Current revision: 0x0200005a"), "no CPU"),
    (dmesg(SIG, SKYLAKE, BANNER), "reverse order"),
    (cpuinfo() + cpuinfo()[:60], "cut or filtered"),
    (cpuinfo(vendor="HygonGenuine"), "neither Intel nor AMD"),
    (dmesg(*[SIG] * 200).replace("\n", " "), "were lines joined"),
], ids=["empty", "no cpu", "reversed", "cut", "hygon", "joined"])
def test_a_doubtful_dump_is_refused_by_name(save, text, words):
    with pytest.raises(Failure, match=f"web1.txt: .*{words}"):
        read_fleet(save(text))


@pytest.mark.parametrize("dump, words", [("rolled back", "2 boots"), ("mixed", "CPUs differ")])
def test_what_is_unusual_in_a_dump_is_said(save, dump, words):
    findings = []
    read_fleet(save(DUMPS[dump][0]), findings)
    assert [words in finding.message for finding in findings] == [True]


@pytest.mark.parametrize("text, virtual", [
    (cpuinfo(), False),
    (cpuinfo(flags="hypervisor"), True),
    (LSCPU + "Hypervisor vendor:  KVM\n", True),
    (dmesg(BANNER, "Hypervisor detected: KVM", SKYLAKE), True),
    (dmesg(BANNER, "Booting paravirtualized kernel on bare hardware", SKYLAKE), False),
    (FREEBSD + 'Hypervisor: Origin = "bhyve bhyve "\n', True),
    (dmesg(BANNER, "Hypervisor detected: Xen PV", SKYLAKE), True),
    (dmesg(BANNER, "Hypervisor detected: Xen PV", SKYLAKE, "xen: registering gsi 9"), False),
    (LSCPU + "Hypervisor vendor:  Xen\nVirtualization type:  none\n", False),
    (XEN + cpuinfo(flags="hypervisor"), False),
], ids=range(10))
def test_a_guest_is_recognised(save, text, virtual):
    assert [server.virtual for server in read_fleet(save(text))] == [virtual]


def test_a_folder_drops_no_host(save, release):
    folder = save(cpuinfo(), "hosts/web1.cpuinfo").parent
    (folder / "web2.cpuinfo").symlink_to("web1.cpuinfo")
    save(cpuinfo(flags="hypervisor"), "hosts/10.0.0.1")
    save(dmesg(SIG), "hosts/10.0.0.2")
    plan = as_json("plan", "--fleet", folder, release, status=1)
    assert [row["type"] for row in plan] == ["10.0.0.1", "10.0.0.2", "web1", "web2"]
    assert "virtual" in codes(plan[0])
    save("ssh: connection refused\n", "hosts/web3.cpuinfo")
    os.mkfifo(folder / "web4")
    done = ucodebench("plan", "--fleet", folder, release, status=1)
    assert "web2" in done.stdout
    assert "web3.cpuinfo: it shows no CPU" in done.stderr and "web4: not a regular" in done.stderr


@pytest.mark.parametrize("text", [cpuinfo(), "a,0x50654,,0x200005a"], ids=["dump", "list"])
def test_an_unknown_platform_gives_one_answer_or_each_case(save, release, text):
    (row,) = as_json("plan", "--fleet", save(text), release, status=1)
    assert (row["outcome"], row["platform"]) == ("unknown", None)
    assert row["platforms"] == [0, 1, 2, 4, 5, 7]
    assert "no update fits 3,6" in row["findings"][-1]["message"]
    save(intel(platforms=0x48, revision=0x2000050), "new/other")
    words = "plan", "--fleet", save(text), release, "--allow", "not-live"
    assert [(row["outcome"], row["platforms"][0]) for row in as_json(*words)] == [
        ("ready", 0), ("current", 3)]
    assert ucodebench(*words).stdout.count(hosts.PLATFORM_FILE) == 1


@pytest.mark.parametrize("text, best", [
    (LSCPU, "0x2007006"), ("host,family,model,stepping\na,25,1,1", "0xa0011d5"),
], ids=["lscpu", "list"])
def test_a_missing_revision_is_said_and_does_not_pass(save, release, text, best):
    (row,) = as_json("plan", "--fleet", save(text), release, status=1)
    assert (row["running"], row["outcome"], row["update"]["revision"]) == (None, "unknown", best)
    assert "no-revision" in codes(row)


def test_since_shows_the_types_that_a_release_changes(save, release):
    save(milan_patch(0xA0011D5), "old/amd")
    old = save(intel(revision=0x200005A) + intel(0x50657, revision=0x5000021), "old/intel").parent
    fleet = save("new,0x50654,0,0x200005a\nsame,0xa00f11,,0xa0011d1\ngone,0x50657,0,0x5000021\n")
    words = "plan", "--fleet", fleet, "--since", old, release
    assert [(row["type"], row["was"]["outcome"], row["outcome"])
            for row in as_json(*words, status=1)] == [
        ("new", "current", "ready"), ("gone", "current", "no-match")]
    done = ucodebench(*words, status=1)
    assert "current 0x200005a" in done.stdout and "1 of 3 rows" in done.stderr


def test_this_host_is_read_from_proc_and_sys(save, tmp_path):
    save(cpuinfo(), "proc/cpuinfo")
    assert kinds(hosts.this_host(tmp_path)) == UNKNOWN
    save("0x80\n", hosts.PLATFORM_FILE[1:])
    (server,) = hosts.this_host(tmp_path)
    assert (kinds([server]), server.cache_per_core) == (KNOWN, 2 << 20)
