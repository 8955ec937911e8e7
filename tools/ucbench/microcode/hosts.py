"""Gathers the server types to plan for: from a file, a folder of them, or this machine."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ucbench import walk
from ucbench.errors import Failure
from ucbench.microcode import dumps, fleet
from ucbench.microcode.catalog import Finding
from ucbench.microcode.fleet import ServerType

PLATFORM_FILE = "/sys/devices/system/cpu/cpu0/microcode/processor_flags"


def read_hosts(path: Path, findings: list[Finding]) -> list[ServerType]:
    """In a folder, a bad file is an error among the `findings`, and the rest are still read."""
    if not path.is_dir():
        return fleet.read_fleet(path, findings)
    # Each name of a file is a host, though identical dumps may have been linked.
    files = [(Path(name), file) for file in walk.files([path]) for name in file.names]
    stems = Counter(name.stem for name, _ in files)
    servers = []
    for name, file in files:
        if name.name == "campaign.json" or name.name.startswith("."):
            findings.append(Finding("note", "not-a-host", f"{name}: passed over"))
            continue
        try:
            if not file.regular:
                raise Failure(f"{name}: {file.error or 'not a regular file'}")
            label = name.stem if stems[name.stem] == 1 else str(name.relative_to(path))
            servers += fleet.read_fleet(name, findings, label)
        except Failure as failure:
            findings.append(Finding("error", "fleet-file", str(failure)))
    if not servers:
        findings.append(Finding("error", "fleet-file", f"{path}: no host was found in it"))
    return servers


def this_host(root: Path = Path("/")) -> list[ServerType]:
    cpuinfo = root / "proc/cpuinfo"
    text = cpuinfo.read_text(errors="replace")
    for flags in root.glob(PLATFORM_FILE[1:].replace("cpu0", "cpu[0-9]*")):
        with suppress(OSError):  # Older kernels let only root read it. The plan then says so.
            text += f"\nprocessor_flags: {flags.read_text()}"
    try:
        if hosts := dumps.from_text(text, []):
            return fleet.server_types(os.uname().nodename, hosts)
        raise ValueError("it shows no x86 CPU")
    except ValueError as error:
        raise Failure(f"{cpuinfo}: {error}") from error
