"""Gathers the server types to plan for: from a file, a folder of them, or this machine."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ucbench.errors import Failure
from ucbench.files import opener, walk
from ucbench.fleet import dumps, lists
from ucbench.fleet.servers import ServerType
from ucbench.log import campaign
from ucbench.microcode.catalog import Finding

PLATFORM_FILE = "/sys/devices/system/cpu/cpu0/microcode/processor_flags"


def _read(path: Path, label: str, findings: list[Finding], is_named: bool) -> list[ServerType]:
    servers = []
    for file in opener.contents(str(path)):
        if file.base == "[Content_Types].xml" or path.suffix.lower() in (".xlsx", ".ods"):
            raise Failure(f"{path}: this is a workbook: save it as CSV")
        is_ours = file.base.endswith((campaign.PLAN_FILE, *campaign.UNFINISHED_SUFFIXES))
        try:
            if file.hidden or file.base.startswith(".") and (file.archive or not is_named):
                findings.append(Finding("note", "not-a-host", f"{file.name}: passed over"))
            else:
                servers += lists.read_file(file, Path(file.base).stem if file.archive else label,
                                           findings)
        except Failure:
            if not is_ours or is_named and not file.archive:
                raise
            findings.append(Finding("note", "not-a-host", f"{file.name}: passed over"))
    return servers


def read_hosts(path: Path, findings: list[Finding]) -> list[ServerType]:
    """In a folder, a bad file is an error among the `findings`, and the rest are still read."""
    # Each name of a file is a host, though identical dumps may have been linked.
    files = [(Path(name), file) for file in walk.files([path]) for name in file.names]
    stems = Counter(name.stem for name, _ in files)
    servers = []
    for name, file in files:
        try:
            if file.error or not file.regular and not file.named:
                raise Failure(f"{name}: {file.error or 'not a regular file'}")
            label = name.stem if stems[name.stem] == 1 else str(name.relative_to(path))
            servers += _read(name, label, findings, file.named)
        except Failure as failure:
            if file.named:
                raise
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
            return lists.server_types(os.uname().nodename, hosts)
        raise ValueError("it shows no x86 CPU")
    except ValueError as error:
        raise Failure(f"{cpuinfo}: {error}") from error
