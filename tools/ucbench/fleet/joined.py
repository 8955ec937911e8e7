"""Tells hosts apart in a dump that may join several.

A line belongs to the host in the header above it, or in its own prefix or label, or in its syslog
stamp; the outermost of these gives the name. A host that is named must show a CPU. Beside named
hosts, a CPU that is nobody's is refused, as is a host that shows itself twice and differently.
"""

import functools
import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ucbench.fleet import dumps, patterns
from ucbench.fleet.dumps import Dump
from ucbench.fleet.servers import ServerType
from ucbench.microcode.catalog import Finding

Parts = dict[str, list[str]]  # Pieces of text, by host. Those that name none are under "".

_MOST_HOSTS = 100_000  # In one node range.
# The look-ahead only saves time, on the lines of dmesg and /proc/cpuinfo.
_MARK = re.compile(r"\n(?![a-z _]*[\t\n]|\[ )(?:%s)" % "|".join(row[1] for row in patterns.MARKS))
_PREFIX = re.compile(patterns.PREFIX)
_shows_cpu = re.compile(patterns.NAMES_CPU, re.IGNORECASE).search


def labels(paths: Iterable[str], shorten: Callable[[str], str]) -> dict[str, str]:
    """The short name of each path, unless two would be the same."""
    short = {path: shorten(path) for path in paths}
    counts = Counter(short.values())
    return {path: name if counts[name] == 1 else path for path, name in short.items()}


def _short(path: str) -> str:
    return re.sub(r"\.(txt|log|out|json|prom|dmesg|cpuinfo|lscpu)$", "", posixpath.basename(path))


@functools.lru_cache(1024)
def _names(mark: str) -> list[str]:
    """Those in a node range such as db[1-3],web1. None for a path such as /proc/cpuinfo."""
    if not re.search(r"\[\d|,", mark):
        return list(filter(None, [re.sub(patterns.DUMP_PATH, "", mark.removeprefix("./"))]))
    from ClusterShell.NodeSet import NodeSet, NodeSetException

    for node in re.findall(r"(?:\[.*?\]|[^,])+", mark):
        sizes = [sum(abs(int(last) - int(first)) for first, last in re.findall(r"(\d+)-(\d+)", one))
                 for one in re.findall(r"\[.*?\]", node)]
        if math.prod(size + 1 for size in sizes) > _MOST_HOSTS:
            raise ValueError(f"the range {node} has over {_MOST_HOSTS:,} hosts")
    try:
        return list(NodeSet(mark))
    except NodeSetException:  # A file's name may have brackets too.
        return [mark]


def _sections(text: str, headers: list[re.Match[str]]) -> Parts:
    starts = [header.start() for header in headers] + [len(text)]
    parts: Parts = defaultdict(list, {"": [text[:starts[0]]]})
    for header, end in zip(headers, starts[1:]):
        piece = text[header.end():end]
        if piece.startswith(" => {"):  # Ansible's JSON, in which each string is a line or more.
            piece = re.sub(r'(?<!\\)",?', "\n", piece)
        if piece.startswith(" => {") or header[0].endswith("(stdout)"):
            piece = re.sub(r"\\[rn]", "\n", piece).replace("\\t", " ").replace("\\", "")
        for name in _names(header[header.lastindex or 0]):
            parts[name].append(piece)
    return parts


def _by_header(dump: Dump, findings: list[Finding]) -> Parts:
    text = dump.text
    headers, titles = list[re.Match[str]](), list[re.Match[str]]()
    for mark in _MARK.finditer(text):
        role, _ = patterns.MARKS[(row := mark.lastindex or 0) - 1]
        if role in ("failed", "lost"):
            line = text[mark.start() + 1:mark.start() + 200].partition("\n")[0]
            findings += [_error(f"{name} failed or was not reached: {line}")
                         for name in _names(mark[row])]
        if role != "lost" and _names(mark[row]):
            (titles if role == "title" else headers).append(mark)
    if headers or not titles:
        return _sections(text, headers)
    parts = _sections(text, titles)
    are_hosts = sum(any(map(_shows_cpu, pieces)) for name, pieces in parts.items() if name) > 1
    return parts if are_hosts else {}


def _by_prefix(dump: Dump, _: list[Finding]) -> Parts:
    """Much else ends in a colon, so a line that names a CPU must show that there are prefixes."""
    parts: Parts = defaultdict(list)
    if any((mark := _PREFIX.match(line)) and _shows_cpu(line[mark.end():]) and _names(mark[1])
           for line in set(dump.cued)):
        lines = defaultdict(list)
        for line in dump.text.split("\n"):
            mark = _PREFIX.match(line)
            # Of /sys/.../processor_flags:0x80 the path is needed too.
            start = mark.end() if mark and "/microcode/" not in mark[1] else 0
            lines[mark[1] if mark else ""].append(line[start:])
        for prefix, own in lines.items():
            piece = "\n".join(own)
            for name in _names(prefix) or [""]:
                parts[name].append(piece)
    return parts


def _by_label(dump: Dump, _: list[Finding]) -> Parts:
    parts: Parts = defaultdict(list)
    is_labelled = any("node_cpu_info{" in line for line in dump.cued)
    for line in dump.text.split("\n") if is_labelled else ():
        label = re.search(patterns.INSTANCE, line)
        parts[label[1] if label else ""].append(line)
    return parts


def _syslog_host(line: str) -> str:
    lead, *tagged = re.split(patterns.SYSLOG_TAG, line[:500], maxsplit=1)
    words = re.sub(f"^(?:{patterns.STAMP})", "", lead).split() if tagged else []
    return next((word for word in words[::-1] if not re.fullmatch(patterns.NO_HOST, word)), "")


def _by_syslog(dump: Dump, _: list[Finding]) -> Parts:
    """One name is no division: the host was `localhost` before it, and dumps may stand beside."""
    names = {_syslog_host(line) for line in dump.cued if "kernel" in line} - {""}
    # A host may get its domain after it has booted.
    hosts = {name: short if (short := name.partition(".")[0]) in names else name for name in names}
    parts: Parts = defaultdict(list)
    for line in dump.lower.split("\n") if len(set(hosts.values())) > 1 else ():
        parts[hosts.get(_syslog_host(line), "")].append(line)
    return parts


def _error(message: str) -> Finding:
    return Finding("error", "fleet-host", message)


def _one_host(dump: Dump, findings: list[Finding]) -> list[ServerType]:
    warnings: list[str] = []
    cpus = dumps.read(dump, warnings)
    warnings += ["its CPUs differ, so it has a row for each kind"] * (len(cpus) > 1)
    findings += [Finding("warning", "fleet-row", warning) for warning in warnings]
    return cpus


_Division = Callable[[Dump, list[Finding]], Parts]
_DIVISIONS = (_by_header, _by_prefix, _by_label, _by_syslog)


def read(dump: Dump, findings: list[Finding], divisions: Sequence[_Division] = _DIVISIONS
         ) -> list[ServerType]:
    """A host that has no row is an error among the `findings`. Raises ValueError if unnamed."""
    if not divisions:
        return _one_host(dump, findings)
    if not (parts := divisions[0](dump, findings)).keys() - {""}:
        return read(dump, findings, divisions[1:])

    @functools.cache  # The hosts of a range share their text.
    def read_part(*pieces: str) -> tuple[list[ServerType], list[Finding]]:
        try:
            return read(Dump(*pieces), own := list[Finding](), divisions[1:]), own
        except ValueError as error:
            return [], [_error(str(error))]

    if strays := read(Dump(*parts.pop("", [])), [], divisions[1:]):
        raise dumps.several_hosts("some lines name their host and some do not", strays[0])
    servers, lost = [], {one.message.split()[0] for one in findings}
    for host, name in labels(parts, _short).items():
        cpus, own = read_part(*parts[host])
        findings += [replace(one, message=f"{name}: {one.message}") for one in own]
        if not cpus and not own and host not in lost:
            said = " ".join(parts[host][0][:120].split()) or "it printed nothing"
            findings.append(_error(f"{name}: it shows no CPU: {said}"))
        is_one = len({cpu.name for cpu in cpus}) == 1
        servers += [replace(cpu, name=name if is_one else cpu.name) for cpu in cpus]
    return servers
