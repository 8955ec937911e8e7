"""How every command finds its inputs and writes its outputs."""

import gzip
import json
import os
import re
import resource
import signal

import pytest
from support import boot_logs, media
from support.host_command import finish, start, ucodebench, wait_until
from ucbench.commands import gate
from ucbench.errors import Failure, UsageError
from ucbench.files import output, walk
from ucbench.render.formats import FORMATS

LOG = boot_logs.boot()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (128, 128))


def test_links_are_followed_and_each_file_is_listed_once(tmp_path):
    for name in ("top/a", "top/.git/old", "far/b"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for name, target in dict(loop=".", far="../far", twin="a", gone="nowhere").items():
        (tmp_path / "top" / name).symlink_to(target)
    found = walk.files([tmp_path / "top", tmp_path / "far/b"])
    assert [(os.path.basename(f.path), len(f.names), f.named, "nowhere" in f.error)
            for f in found] == [
        ("a", 2, False, False), ("b", 2, True, False), ("gone", 1, False, True)]


def test_a_linked_folder_counts_against_the_budget(tmp_path):
    for name, time in {"logs": 10, "far": 900}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.log").write_bytes(boot_logs.boot(ticks=time * boot_logs.MS))
    ucodebench("report", "logs", "--budget", "100ms", cwd=tmp_path)
    (tmp_path / "logs/node").symlink_to("../far")
    ucodebench("report", "logs", "--budget", "100ms", cwd=tmp_path, status=1)


@pytest.mark.parametrize("words", ["report .", "compare . .", "plot .", "inspect ."])
def test_a_dangling_link_fails_by_name(tmp_path, words):
    (tmp_path / "a.log").write_bytes(LOG)
    (tmp_path / "update").write_bytes(media.update())
    (tmp_path / "node7").symlink_to("unmounted")
    done = ucodebench(*words.split(), cwd=tmp_path, status=1)
    assert "node7: No such file" in done.stdout + done.stderr


@pytest.mark.parametrize("data", [
    LOG, gzip.compress(LOG), gzip.compress(LOG)[:-20], LOG.decode().encode("utf-16"), LOG[:200],
    b"\x28\xb5\x2f\xfd", b"Memory test passed.\r\n", media.update(), b'{"mine": 1}',
], ids=["plain", "gzip", "cut gzip", "utf-16", "cut", "zstd", "firmware's", "microcode", "JSON"])
def test_only_an_earlier_report_is_overwritten(tmp_path, data):
    (tmp_path / "kept").write_bytes(data)
    (tmp_path / "link").symlink_to("kept")
    with pytest.raises(UsageError, match="not be overwritten"):
        output.write(tmp_path / "link", "report", gate.OWN_OUTPUT)
    assert (tmp_path / "kept").read_bytes() == data


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_replaces_its_own_output(tmp_path, form):
    (tmp_path / "a.log").write_bytes(LOG)
    name = f"out{FORMATS[form].SUFFIX}"
    ucodebench("report", "a.log", "-o", name, cwd=tmp_path)
    assert re.match(FORMATS[form].MARK, (tmp_path / name).read_bytes(), re.DOTALL)
    ucodebench("report", "a.log", "-o", name, "--format", "json", cwd=tmp_path)
    assert json.loads((tmp_path / name).read_text())["verdict"] == "pass"


@pytest.mark.parametrize("words", [
    "report a.log empty -o empty", "report a.log -o lab/campaign.json",
    "report a.log -o lab/boot-0001-serial.log", "image iso --ucode ucode -o a.log",
    "image iso --ucode ucode -o link", "image iso --ucode ucode/update -o ucode/update",
])
def test_inputs_and_campaigns_are_never_overwritten(tmp_path, words):
    output.write_files({tmp_path / name: data for name, data in {
        "a.log": LOG, "empty": b"", "ucode/update": media.update(), "lab/campaign.json": b"{}",
        "lab/boot-0001-serial.log": b"",
    }.items()})
    (tmp_path / "link").symlink_to("ucode/update")
    before = contents(tmp_path)
    assert "not be overwritten" in ucodebench(*words.split(), cwd=tmp_path, status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("words", ["report a.log -o out", "image ipxe --ucode update -o out"])
def test_a_failed_write_names_the_file_and_changes_nothing(tmp_path, words):
    output.write_files({tmp_path / "a.log": LOG, tmp_path / "update": media.update()})
    for _ in ("nothing there", "an earlier result"):
        before = contents(tmp_path)
        done = ucodebench(*words.split(), cwd=tmp_path, status=1, preexec_fn=small_disk)
        assert "cannot write out" in done.stderr and contents(tmp_path) == before
        ucodebench(*words.split(), cwd=tmp_path)


def test_one_failure_holds_back_the_whole_set(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Failure, match="file/b"):
        output.write_files({tmp_path / "new/deep/a": b"1", tmp_path / "file/b": b"2"})
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_file(tmp_path, number):
    (tmp_path / "a.log").write_bytes(boot_logs.boot(late=boot_logs.costs(0, cpuid=100)))
    os.mkfifo(tmp_path / "plot-2.svg")  # With no reader, the command waits here.
    process = start("plot", "a.log", cwd=tmp_path,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: any(tmp_path.glob(".ucodebench-*")))
    process.send_signal(number)
    finish(process, 128 + number)
    assert sorted(os.listdir(tmp_path)) == ["a.log", "plot-2.svg"]


def test_a_result_is_replaced_through_its_link_and_keeps_its_mode(tmp_path):
    (tmp_path / "report").touch(0o600)
    (tmp_path / "latest").symlink_to("report")
    output.write(tmp_path / "latest", "new")
    assert (tmp_path / "report").read_text() == "new"
    assert (tmp_path / "report").stat().st_mode & 0o777 == 0o600


def test_standard_output_may_be_named(tmp_path):
    (tmp_path / "a.log").write_bytes(LOG)
    piped = ucodebench("report", "a.log", "-o", "/dev/stdout", cwd=tmp_path).stdout
    with open(tmp_path / "out", "w+") as file:
        ucodebench("report", "a.log", "-o", "/dev/stdout", cwd=tmp_path, stdout=file)
        assert file.read() == piped and "PASS" in piped
