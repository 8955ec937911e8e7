"""Types the commands of docs/walkthrough.md, and expects the lines that it shows."""

import os
import re
import subprocess
import tarfile

from support import host_dumps
from support.host_command import COMMAND, ROOT, environment
from ucbench.model import updates


def steps():
    """Each command, with the lines below it."""
    text = (ROOT / "docs/walkthrough.md").read_text().replace("\\\n", "")
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def test_from_a_download_and_dumps_to_a_lost_feature_and_a_slowdown(tmp_path):
    release, hosts = tmp_path / "release", tmp_path / "hosts"
    release.mkdir()
    hosts.mkdir()
    (release / "06-55-04").write_bytes(updates.intel(0x50654, 0x2007006, minimum=0x2006B06))
    (release / "06-6a-06").write_bytes(updates.intel(0x606A6, 0xD0003E7, minimum=0xD000375))
    with tarfile.open(tmp_path / "microcode.tar.gz", "w:gz") as archive:
        archive.add(release, "intel-ucode")
    (hosts / "web1.txt").write_text(host_dumps.cpuinfo(revision=0x2007005))
    (hosts / "db1.txt").write_text(host_dumps.cpuinfo(model=106, stepping=6, revision=0xD0003E7))

    path = f"{COMMAND.parent}:{os.environ['PATH']}"
    for command, shown in steps():
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment(PATH=path),
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=400)
        assert done.returncode == 0, done.stdout
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", done.stdout, re.MULTILINE), f"{line}\n{done.stdout}"

    page = (tmp_path / "report.html").read_text()
    assert "Lost: RDRAND" in page and "Slower: gather-avx2" in page
    assert (tmp_path / "ucodebench.iso").stat().st_size > 0
