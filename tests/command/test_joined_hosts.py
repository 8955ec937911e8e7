"""Several hosts in one dump, folder or archive, and one host in many files."""

import gzip
import json
import shutil
import tracemalloc

import pytest
from support.host_command import ucodebench
from support.host_dumps import BANNER, LSCPU, MILAN, SKYLAKE, cpuinfo, dmesg, metric, read_fleet
from support.microcode_files import intel

from ucbench.errors import Failure
from ucbench.fleet import dumps

OLD, NEW = 0x2006E05, 0x2007006
BAR = "-" * 15


def sig(revision):
    return f"microcode: sig=0x50654, pf=0x1, revision={revision:#x}"


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


DUMPS = {
    "cpuinfo": lambda revision: cpuinfo(revision=revision),
    "dmesg": lambda revision: dmesg(BANNER, SKYLAKE, sig(revision)),
    "filtered": lambda revision: dmesg(sig(revision), "microcode: Microcode Update Driver: v2.2.",
                                       prefix=""),
    "journal": lambda revision: dmesg(BANNER, SKYLAKE, sig(revision),
                                      prefix="Mar 03 10:00:01 localhost kernel: "),
    "lscpu": lambda revision: LSCPU + dmesg(f"microcode: Current revision: {revision:#x}"),
    "metric": metric,
}
# How each prints a host's output, and a host that it could not reach.
TOOLS = {
    "pssh": (lambda host, text: f"[1] 10:00:01 [SUCCESS] {host}\n{text}",
             "[3] 10:00:02 [FAILURE] db3 Exited with error code 255"),
    "ansible": (lambda host, text: f"{host} | CHANGED | rc=0 >>\n{text}",
                'db3 | UNREACHABLE! => {\n    "changed": false\n}'),
    "ansible -o": (lambda host, text: f"{host} | CHANGED | rc=0 | (stdout) "
                   + text.strip().replace("\n", "\\n") + "\n", "db3 | UNREACHABLE!: No route"),
    "playbook": (lambda host, text: f"ok: [{host}] => "
                 + json.dumps({"msg": text.splitlines()}, indent=4) + "\n",
                 'fatal: [db3]: UNREACHABLE! => {"changed": false}'),
    "pdsh": (lambda host, text: prefixed(f"{host}: ", text),
             "pdsh@admin: db3: ssh exited with exit code 255"),
    "clush": (lambda host, text: prefixed(f"{host}: ", text),
              "db3: dmesg: read kernel buffer failed: Operation not permitted"),
    "clush -b": (lambda host, text: f"{BAR}\n{host}\n{BAR}\n{text}", "clush: db3: command timeout"),
    "dshbak": (lambda host, text: f"{BAR}-\n{host}\n{BAR}-\n{text}", f"{BAR}-\ndb3\n{BAR}-\nNo."),
    "parallel": (lambda host, text: prefixed(f"{host}\t", text),
                 "ssh: connect to host db3 port 22: No route to host"),
    "grep -H": (lambda host, text: prefixed(f"hosts/{host}.txt:", text),
                "grep: hosts/db3.txt: Permission denied"),
    "grep -rn": (lambda host, text: prefixed(f"./{host}/var/log/dmesg:12:", text),
                 "grep: ./db3/var/log/dmesg: Permission denied"),
    "tail": (lambda host, text: f"==> {host}.log <==\n{text}\n", "==> db3.log <=="),
    "loop": (lambda host, text: f"=== {host} ===\n{text}", "=== db3 ==="),
    "salt": (lambda host, text: f"{host}:\n" + prefixed("    ", text),
             "db3:\n    Minion did not return. [No response]"),
}


@pytest.fixture
def read(tmp_path):
    """Gives the rows' names and revisions, and the errors."""
    def read(content):
        if isinstance(path := content, str):
            (path := tmp_path / "all.txt").write_text(content)
        servers = read_fleet(path, findings := [])
        return (sorted((server.name, server.running) for server in servers),
                [finding.message for finding in findings if finding.severity == "error"])

    return read


@pytest.mark.parametrize("tool, failure", TOOLS.values(), ids=TOOLS)
def test_each_host_has_its_row_and_a_lost_one_is_named(read, tool, failure):
    for dump in DUMPS.values():
        text = tool("db1", dump(OLD)) + tool("10.0.0.2", dump(NEW))
        for saved in (text, text.replace("\n", "  \r\n")):
            assert read(saved) == ([("10.0.0.2", NEW), ("db1", OLD)], [])
        rows, (error,) = read(f"{text}{failure}\n")
        assert len(rows) == 2 and "db3" in error


def test_a_lost_host_fails_the_plan(tmp_path):
    (tmp_path / "update").write_bytes(intel(revision=NEW))
    tool, failure = TOOLS["pssh"]
    for status, text in enumerate(["", failure]):
        (tmp_path / "all").write_text(tool("db1", DUMPS["dmesg"](NEW)) + text)
        ucodebench("plan", "--fleet", "all", "update", cwd=tmp_path, status=status)


def test_interleaved_lines_and_ranges_find_their_hosts(read):
    first, second = (prefixed(f"{hosts}: ", cpuinfo(revision=revision)).splitlines(True)
                     for hosts, revision in (("n[08-09],x", OLD), ("n10", NEW)))
    expected = [("n08", OLD), ("n09", OLD), ("n10", NEW), ("x", OLD)], []
    assert read("".join(map("".join, zip(first, second)))) == expected
    assert read(f"{BAR}\nn[08-09],x (3)\n{BAR}\n{cpuinfo(revision=OLD)}"
                f"{BAR}\nn10\n{BAR}\n{cpuinfo(revision=NEW)}") == expected
    with pytest.raises(Failure, match="over 100,000 hosts"):
        read(prefixed("n[1-9999]x[1-9999]: ", cpuinfo()))


def test_labels_and_syslog_name_hosts(read):
    rows, (error,) = read(metric(OLD, 'instance="db1:9100",') + metric(NEW, 'instance="db2:9100",')
                          + 'up{instance="db3:9100",job="node"} 0\n')
    assert rows == [("db1:9100", OLD), ("db2:9100", NEW)] and "db3" in error
    rows, (error,) = read("".join(
        dmesg(line, prefix=f"Mar  3 10:00:01 {host} kern.info kernel: ") for host, line in [
            ("db1", sig(OLD)), ("db2", sig(NEW)), ("db3", "microcode: Current revision: 0x1")]))
    assert rows == [("db1", OLD), ("db2", NEW)] and "db3" in error


@pytest.mark.parametrize("text", [
    *(dump(OLD) + dump(NEW) for name, dump in DUMPS.items() if name != "journal"),
    "".join(f"{host}\n{DUMPS['dmesg'](revision)}" for host, revision in (("a", OLD), ("b", NEW))),
    "".join(dmesg(f"microcode: microcode updated early to revision {revision:#x}", sig(revision))
            for revision in (OLD, NEW)),
    DUMPS["journal"](OLD) + dmesg(BANNER, MILAN, prefix="Mar 03 10:00:01 localhost kernel: "),
    cpuinfo() + TOOLS["pssh"][0]("db2", cpuinfo()),
    LSCPU + LSCPU.replace(" 4", " 7"),
], ids=range(10))
def test_hosts_that_cannot_be_told_apart_are_refused_with_a_list_that_works(read, text):
    with pytest.raises(Failure, match="cannot be told apart.*write a list") as refusal:
        read(text)
    assert read(str(refusal.value).split()[-1])[0][0][0] == "web1"


def section(source, text):
    return f"#==[ Command ]======#\n# {source}\n{text}\n"


BUNDLES = {
    "sosreport-db1/etc/hostname": "db1\n",
    "sosreport-db1/etc/cut.gz": gzip.compress(b"text")[:-9],
    "sosreport-db1/proc/cpuinfo": cpuinfo(revision=OLD),
    "sosreport-db1/sos_commands/kernel/dmesg": dmesg(BANNER, SKYLAKE),
    "sosreport-db1/sys/devices/system/cpu/cpu0/microcode/processor_flags": "0x80\n",
    "sosreport-db1/var/log/messages": DUMPS["journal"](1),
    "scc_db2/basic-environment.txt": section("/bin/uname -a", "Linux db2"),
    "scc_db2/boot.txt": section("/bin/dmesg -T", dmesg(sig(OLD).replace("0x1", "0x80"))),
    "scc_db2/hardware.txt": section("/proc/cpuinfo", cpuinfo(revision=NEW))
    + section("/usr/sbin/hwinfo", "  Stepping: B1\n"),
    "hardware.txt": DUMPS["dmesg"](NEW).replace("pf=0x1", "pf=0x80"),
}


@pytest.fixture(params=["folder", "gztar"])
def packed(request, tmp_path):
    def packed(files):
        for name, content in files.items():
            (path := tmp_path / "hosts" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                path.symlink_to(*content)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "folder":
            return tmp_path / "hosts"
        return tmp_path / shutil.make_archive(tmp_path / "all", request.param, tmp_path / "hosts")

    return packed


def test_a_support_bundle_is_one_host(read, packed):
    path = packed(BUNDLES | {"sosreport-db1/lscpu": ("gone",)})
    assert read(path) == ([("hardware", NEW), ("scc_db2", NEW), ("sosreport-db1", OLD)], [])
    assert {server.platform for server in read_fleet(path)} == {7}


def test_an_archive_counts_as_its_folder(read, packed):
    rows, errors = read(packed({
        "a/cut.gz": gzip.compress(b"text")[:-9], "a/empty": "", "a/gone": ("nowhere",),
        "a/web.txt": cpuinfo(revision=OLD), "b/web.txt": cpuinfo(revision=NEW),
        "db.txt": ("b/web.txt",), ".git/old": cpuinfo(),
    }))
    assert rows == [("a/web.txt", OLD), ("b/web.txt", NEW), ("db", NEW)]
    assert len(errors) == 3
    assert all(name in "".join(errors) for name in ("a/cut.gz: ", "a/empty: ", "a/gone: "))


def test_a_load_costs_the_same_however_many_cpus_there_are(monkeypatch):
    copies, replace = [], dumps.replace
    monkeypatch.setattr(dumps, "replace", lambda *a, **k: copies.append(a) or replace(*a, **k))
    text = dmesg(MILAN, *(f"microcode: CPU{n}: {what}" for what in (
        "patch_level=0x0a001173", "new patch_level=0x0a0011d1") for n in range(300)))
    assert [cpu.running for cpu in dumps.read(dumps.Dump(text), [])] == [0xA0011D1]
    assert len(copies) < 1000


def test_empty_lines_take_no_memory_of_their_own(read):
    read(row := "a,0x50654,0,0x1\n")  # For the imports.
    tracemalloc.start()
    rows, _ = read("\n" * (1 << 19) + ",,,\n" * (1 << 17) + row)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert rows == [("a", 1)] and peak < 10 << 20
