"""Types the commands of docs/walkthrough.md, and expects the lines that it shows."""

import os
import re
import subprocess
import tarfile

from support.host_command import COMMAND, ROOT, environment
from support.host_dumps import cpuinfo
from ucbench.fleet.hosts import PLATFORM_FILE
from ucbench.model import updates


def steps():
    """Each command, with the lines below it."""
    text = (ROOT / "docs/walkthrough.md").read_text().replace("\\\n", "")
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def follow(tmp_path, skylake, sapphire_rapids):
    release, hosts = tmp_path / "release", tmp_path / "hosts"
    release.mkdir()
    hosts.mkdir()
    (release / "06-55-04").write_bytes(skylake)
    (release / "06-8f-08").write_bytes(sapphire_rapids)
    with tarfile.open(tmp_path / "microcode.tar.gz", "w:gz") as archive:
        archive.add(release, "intel-ucode")
    flags = f"{PLATFORM_FILE}:0x1\n"
    (hosts / "web1.txt").write_text(cpuinfo(revision=0x2007005) + flags)
    (hosts / "db1.txt").write_text(cpuinfo(model=143, stepping=8, revision=0x2B000650) + flags)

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
    assert "It removes RDRAND" in page and (tmp_path / "ucodebench.iso").stat().st_size > 0


def test_with_generated_updates(tmp_path):
    follow(tmp_path, updates.intel(0x50654, 0x2007006), updates.intel(0x806F8, 0x2B000650))


def test_with_a_real_release(tmp_path, corpus):
    follow(tmp_path, *((corpus / "microcode/intel" / name).read_bytes()
                       for name in ("06-55-04_rev02007006", "06-8f-08")))
