"""Gathers the server types to plan for: from a file, a folder or archive, or this machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ucbench.errors import Failure
from ucbench.files import opener, walk
from ucbench.fleet import dumps, joined, lists, patterns
from ucbench.fleet.servers import ServerType
from ucbench.log import campaign, splitter
from ucbench.microcode.catalog import Finding

PLATFORM_FILE = "/sys/devices/system/cpu/cpu0/microcode/processor_flags"
_SIZE_LIMIT = 16 << 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mk]", re.IGNORECASE)
_BUNDLED = re.compile(patterns.BUNDLED)


def _text(data: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    # A crash leaves runs of NULs in a log.
    for odd, plain in (("\0", ""), ("\xa0", " "), ("\r\n", "\n"), ("\r", "\n")):
        text = text.replace(odd, plain) if odd[0] in text else text  # The look is much faster.
    return _COLOUR.sub("", text) if "\x1b" in text else text


@dataclass
class _Source:
    """A file, or a support bundle."""

    servers: list[ServerType] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # A bundle's, until its last file is read.

    def read(self, data: bytes) -> None:
        warnings: list[str] = []
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("this is a workbook: save it as CSV")
        if lists.has_heading(text := _text(data)):  # A list may quote a dump in its notes.
            self.servers = lists.parse(text, warnings)
        elif "UCB1 " in text and re.search(r"UCB1 \d", text):
            self.servers = list(dict.fromkeys(dumps.from_log(splitter.split([data]), warnings)))
            warnings += ["its CPUs differ, so it has a row for each kind"] * (len(self.servers) > 1)
        else:
            self.servers = joined.read(dumps.Dump(text), self.findings)
            if not self.servers and not self.findings:
                self.servers = lists.parse(text, warnings)
        self.findings += [Finding("warning", "fleet-row", warning) for warning in warnings]

    def read_bundle(self) -> None:
        warnings: list[str] = []
        dump, self.texts = dumps.Dump(*self.texts), []
        self.servers = dumps.read(dump, warnings, is_one_host=True)
        self.findings += [Finding("warning", "fleet-row", warning) for warning in warnings]
        if not self.servers:
            raise ValueError("this support bundle shows no CPU")


class _Reader:
    """An archive counts as the folder that it would unpack to."""

    def __init__(self, top: Path) -> None:
        self._top = str(top)
        self.sources: dict[str, _Source] = {}  # By name. A bundle's is its folder's, with the /.
        self.stems: dict[str, str] = {}  # Likewise.
        self._open_bundles: set[str] = set()

    @contextmanager
    def _source(self, name: str) -> Iterator[_Source]:
        """A bad file does not stop the rest, unless it is the one that the user named."""
        source = self.sources.setdefault(name, _Source())
        try:
            yield source
        except (ValueError, Failure) as error:
            message = str(error).removeprefix(f"{name}: ")
            if name == self._top and len(self.sources) == 1:
                raise Failure(f"{name}: {message}") from error
            if name != self._top and name.endswith((campaign.PLAN_FILE,
                                                    *campaign.UNFINISHED_SUFFIXES)):
                source.findings = [Finding("note", "not-a-host", "passed over")]
            else:
                source.findings.append(Finding("error", "fleet-file", message))

    def is_in_bundle(self, name: str) -> bool:
        return any(name[:end.end()] in self.sources for end in re.finditer("[/:](?=.)", name))

    def _read_file(self, file: opener.File) -> None:
        is_named = file.name == self._top
        part = not (is_named or file.hidden or file.link) and _BUNDLED.fullmatch(file.name)
        if part and (not part["suse"] or b"#==[" in file.stream.peek(4096)):
            self._open_bundles.add(part[1])
            self.stems[part[1]] = re.split("[/:]", os.path.abspath(part[1]).rstrip(":"))[-1]
            with self._source(part[1]) as bundle:
                text = _text(bytes(file.stream.whole(_SIZE_LIMIT)))
                bundle.texts += (re.findall(patterns.SUSE_SECTION, text) if part["suse"] else
                                 [f"processor_flags:{text}" if "flags" in file.base else text])
        elif not self.is_in_bundle(file.name):
            self.stems[file.name] = Path(file.base).stem
            with self._source(file.name) as source:
                if file.hidden or file.base.startswith(".") and not is_named:
                    source.findings.append(Finding("note", "not-a-host", "passed over"))
                elif not file.link:
                    source.read(bytes(file.stream.whole(_SIZE_LIMIT)))
                elif file.link in self.sources:  # Identical dumps may have been linked.
                    self.sources[file.name] = self.sources[file.link]
                else:
                    raise ValueError(f"it is a link to {file.link}, which is no host's dump")

    def read(self, name: str, found: walk.File) -> None:
        if self.is_in_bundle(name) and not _BUNDLED.fullmatch(name):
            return
        with self._source(name):
            if found.error or not found.regular and not found.named:
                raise ValueError(found.error or "not a regular file")
            for file in opener.contents(name):
                if file.base == "[Content_Types].xml" or name.lower().endswith((".xlsx", ".ods")):
                    raise ValueError("this is a workbook: save it as CSV")
                self._read_file(file)

    def close_bundles(self, before: str = "") -> None:
        """Those that the file `before` is not in. Many bundles' text would not fit in memory."""
        for name in [one for one in self._open_bundles if not (before and before.startswith(one))]:
            with self._source(name) as bundle:
                bundle.read_bundle()
            self._open_bundles.remove(name)


def read_hosts(path: Path, findings: list[Finding]) -> list[ServerType]:
    """A bad file in a folder, or a bad host in a file, is an error among the `findings`."""
    reader = _Reader(path)
    files = [(name, found) for found in walk.files([path]) for name in found.names]
    # The files that mark a bundle come first, so that its thousands of others are never opened.
    for name, found in sorted(files, key=lambda file: (not _BUNDLED.fullmatch(file[0]), file[0])):
        reader.close_bundles(before=name)
        reader.read(name, found)
    reader.close_bundles()
    sources = {name: source for name, source in reader.sources.items()
               if name.endswith(("/", ":")) or not reader.is_in_bundle(name)}
    labels = joined.labels((name for name in sources if sources[name].servers),
                           reader.stems.__getitem__)
    servers = []
    for name, source in sources.items():
        findings += [replace(one, message=f"{name}: {one.message}") for one in source.findings]
        label = labels.get(name, "").removeprefix(f"{path}/").removeprefix(f"{path}:")
        servers += [one if one.name else replace(one, name=label) for one in source.servers]
    if not servers:
        findings.append(Finding("error", "fleet-file", f"{path}: no host was found in it"))
    return servers


def this_host(root: Path = Path("/")) -> list[ServerType]:
    cpuinfo = root / "proc/cpuinfo"
    text = cpuinfo.read_text(errors="replace")
    for flags in root.glob(PLATFORM_FILE[1:].replace("cpu0", "cpu[0-9]*")):
        with suppress(OSError):  # Older kernels let only root read it. The plan then says so.
            text += f"\nprocessor_flags: {flags.read_text()}"
    with suppress(OSError):  # Xen's dom0 is no guest.
        text += (root / "proc/xen/capabilities").read_text()
    try:
        if cpus := dumps.read(dumps.Dump(text), []):
            return [replace(cpu, name=os.uname().nodename) for cpu in cpus]
        raise ValueError("it shows no x86 CPU")
    except ValueError as error:
        raise Failure(f"{cpuinfo}: {error}") from error
