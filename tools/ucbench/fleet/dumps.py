"""Finds the kinds of CPU in what one host prints. Raises ValueError with the cause."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ucbench.fleet import cpu_values, patterns
from ucbench.fleet.servers import ServerType, list_instead
from ucbench.log.boot import Boot

_VENDORS = {"genuineintel": "intel", "authenticamd": "amd"}
_FIELD = re.compile(patterns.FIELD)
_LOG = [(meaning, re.compile(pattern)) for meaning, pattern in patterns.LOG]
_LONGEST_LINE = 8192
_NO_CPU = ServerType("", 0)


class Dump:
    """Text, from a line end to a line end, and in lower case those of its lines that have a cue."""

    def __init__(self, *pieces: str) -> None:
        self.text = "\n".join(["", *pieces, ""])
        # Two thirds of /proc/cpuinfo are one line of flags, which matters only in a guest.
        if "\nflags\t" in self.text[:8192] and "hypervisor" not in self.text:
            self.text = re.sub(r"\nflags\t.*", "", self.text)
        self.lower = self.text.lower()

    @functools.cached_property
    def cued(self) -> list[str]:
        return self.lines_with(patterns.CUES)

    def lines_with(self, words: Iterable[str]) -> list[str]:
        """A search for each word is many times faster than a look at each line."""
        text, ends = self.lower, {}
        for word in words:
            end = 0
            while (found := text.find(word, end)) >= 0:
                ends[text.rfind("\n", 0, found) + 1] = end = text.index("\n", found)
        return [text[start:end] for start, end in sorted(ends.items())]


def several_hosts(sign: str, cpu: ServerType) -> ValueError:
    return ValueError(f"{sign}, so it may join hosts that cannot be told apart. Give each host a "
                      f"file with one boot, or {list_instead(cpu)}")


def _vendor(name: str) -> str:
    if name.lower() not in _VENDORS:
        raise ValueError(f"its CPU's vendor, {name!r}, is neither Intel nor AMD")
    return _VENDORS[name.lower()]


def _from_block(block: dict[str, str]) -> ServerType:
    vendor = _vendor(block["vendor id"]) if "vendor id" in block else None
    parts = [block.get(key, "") for key in ("cpu family", "model", "stepping")]
    if not all(parts):
        raise ValueError("a CPU lacks its family, model or stepping: is the dump cut or filtered?")
    signature = cpu_values.signature_of(parts)
    running = cpu_values.revision(block["microcode"], signature) if "microcode" in block else None
    # Only Intel's "cache size" is that of the last level.
    size, cores = block.get("cache size", ""), block.get("cpu cores", "").lstrip("0")
    has_cache = vendor == "intel" and size.isdecimal() and cores.isdecimal()
    return ServerType("", signature, None, running, vendor,
                      int(size) * 1024 // int(cores) if has_cache else 0)


def _from_listing(listing: str) -> list[ServerType]:
    """A key that comes again starts the next CPU, so blank lines do not matter."""
    blocks: list[dict[str, str]] = [{}]
    for key, value in re.findall(r"(\w.*?)(?: version)?\s*:[ \t]*(.*)", listing.replace("_", " ")):
        if key in blocks[-1]:
            # After lscpu, `grep microcode /proc/cpuinfo` gives nothing else of each CPU.
            blocks.append(blocks[-1].copy() if key == "microcode" else {})
        blocks[-1][key] = value
    # Disks have models too.
    return [_from_block(block) for block in blocks if block.keys() - {"model"}]


def _from_fields(text: str) -> list[ServerType]:
    fields = _FIELD.findall(text) if "cpu family" in text else []
    for metric in re.findall(patterns.METRIC, text) if "{" in text else ():
        labels = dict(re.findall(r'\b(\w+)="([^"]+)"', metric))
        fields += [f"{key}: {labels[one]}" for one, key in patterns.LABELS.items() if one in labels]
    kinds: dict[str, list[ServerType]] = {}  # Many CPUs are few kinds.
    by_number: dict[str, list[ServerType]] = {}
    for part in re.split("\n(?=processor|architecture)", "\n".join(["", *fields])):
        number, _, listing = part.partition("\n")
        cpus = kinds[listing] = kinds.get(listing) or _from_listing(listing)
        first = by_number.setdefault(number, cpus) if cpus else cpus
        if first is not cpus and _gist(first) != _gist(cpus):
            raise several_hosts("it lists one CPU twice, and differently", cpus[0])
    return [cpu for cpus in kinds.values() for cpu in cpus]


def _gist(cpus: list[ServerType]) -> set[tuple[int, int | None]]:
    return {(cpu.signature, cpu.running) for cpu in cpus}


def _revision(text: str) -> int:
    return cpu_values.hexadecimal("revision", text)


@dataclass(frozen=True)
class _Fact:
    """What a line of a kernel's log says."""

    meaning: str
    cpu: ServerType
    number: str | None
    is_xen: bool
    is_syslog: bool


@functools.lru_cache(1024)
def _fact(line: str) -> _Fact | None:
    line = " ".join(line.split())
    for meaning, pattern in _LOG:
        if match := pattern.search(line):
            break
    else:
        return None
    values, lead = match.groupdict(), line[:match.start()][:_LONGEST_LINE]
    if re.search(r"(?<!kernel)\[\d+\]: ", lead):  # A program quotes it.
        return None
    if len(line) > _LONGEST_LINE:
        if "revision" in values:
            raise ValueError(f"a line has over {_LONGEST_LINE} characters: were lines joined?")
        return None
    cpu = ServerType("", cpu_values.signature(values["signature"]) if "signature" in values else 0,
                     running=_revision(values["revision"]) if "revision" in values else None)
    if "pf" in values:
        cpu = replace(cpu, platform=cpu_values.platform_of_mask(values["pf"]) or 0, vendor="intel")
    elif meaning == "cpu":
        if re.search("hygon|centaur|zhaoxin|shanghai", line):
            raise ValueError("its CPU is neither Intel's nor AMD's")
        vendor = re.search(r'(?:cpu0: .*?\b|vendor: |"genuine|"authentic)(intel|amd)\b', line)
        signature = cpu.signature or cpu_values.signature_of(match.groups(), is_hex=True)
        cpu = ServerType("", signature, vendor=vendor[1] if vendor else None)
    number = re.search(r"\bcpu(\d+)\b", line[max(match.start() - len("cpu0000 "), 0):])
    return _Fact(meaning, cpu, number[1] if number else None, "(xen)" in line,
                 bool(re.search(patterns.SYSLOG_TAG, lead)))


@dataclass
class _KernelBoot:
    """What a kernel has said since it started. Each statement is kept with its place in the log."""

    boot_cpu: ServerType | None = None
    # By CPU number. From 4.x, Intel's driver prints no number, and only the CPUs that differ.
    cpus: dict[object, tuple[int, ServerType]] = field(default_factory=dict)
    # By the kind of CPU that loaded, since its siblings print nothing. None stands for all.
    loads: dict[ServerType | None, tuple[int, int | None]] = field(default_factory=dict)
    revision: int | None = None  # The latest that was named.
    said: set[str] = field(default_factory=set)

    def is_ended_by(self, fact: _Fact) -> bool:
        """A filtered log lacks the banner, but some things are said only once in a boot."""
        if fact.meaning == "listed":
            is_once = fact.number == "0" and "0" in self.cpus
        else:
            is_once = fact.meaning in ("current", "early") and fact.number in (None, "0")
        return (fact.meaning == "banner" or fact.meaning == "cpu" and bool(self.boot_cpu)
                or is_once and self.revision not in (None, fact.cpu.running))

    def read(self, place: int, fact: _Fact) -> None:
        cpu = fact.cpu
        self.said |= {fact.meaning, "syslog" if fact.is_syslog else ""}
        if fact.meaning == "cpu":
            self.boot_cpu = cpu
        elif fact.meaning == "listed" and not fact.number and self.said & {"driver", "resume"}:
            # A CPU wakes with its firmware's revision, which counts only if it stays.
            self.cpus["waking"] = place, cpu
            if cpu.running == self.revision and self.cpus.keys() != {"waking"}:
                del self.cpus["waking"]
        elif fact.meaning == "listed":
            self.cpus[fact.number or cpu], self.revision = (place, cpu), cpu.running
        elif cpu.running is not None:
            _, loader = self.cpus.get(fact.number, (0, None))
            self.loads[loader], self.revision = (place, cpu.running), cpu.running

    def kinds(self, listed: ServerType | None) -> list[ServerType]:
        kinds = []
        for place, cpu in self.cpus.values() or [(-1, _NO_CPU)]:
            loads = [self.loads[kind] for kind in (cpu, None) if kind in self.loads]
            _, running = max([(place, cpu.running), *loads])
            if kind := cpu if cpu.signature else self.boot_cpu or running is not None and listed:
                kinds.append(replace(kind, running=running))
        return list(dict.fromkeys(kinds))


def _boots(facts: list[_Fact]) -> list[_KernelBoot]:
    for at in range(len(facts) - 1):  # Intel's early update is printed even before the banner.
        if (facts[at].meaning, facts[at + 1].meaning) == ("early", "banner"):
            if not at or facts[at - 1].meaning != "banner":
                facts[at:at + 2] = facts[at + 1], facts[at]
    boots = [_KernelBoot()]
    for place, fact in enumerate(facts):
        if boots[-1].is_ended_by(fact):
            boots.append(_KernelBoot())
        elif fact.meaning == "driver" and "waking" in boots[-1].cpus:  # It was no resume.
            _, cpu = boots[-1].cpus.pop("waking")
            boots.append(_KernelBoot(cpus={cpu: (place, cpu)}, revision=cpu.running))
        boots[-1].read(place, fact)
    return boots


def _last_boot(facts: list[_Fact], listed: ServerType | None, warnings: list[str],
               is_one_host: bool) -> list[ServerType]:
    *earlier, (last, cpus) = [(boot, boot.kinds(listed)) for boot in _boots(facts)]
    earlier = [(boot, kinds) for boot, kinds in earlier if kinds]
    if earlier and not cpus and not listed:
        raise ValueError("its last boot names no CPU: is the log cut, in reverse order, or of "
                         f"several hosts? If so, {list_instead(earlier[-1][1][0])}")
    for boot, kinds in earlier if cpus and not is_one_host else ():
        # dmesg holds one boot. Only syslog, or a shutdown between them, makes two a history.
        is_past = boot.said & {"syslog", "reboot"} and kinds[0].signature == cpus[0].signature
        if _gist(kinds) != _gist(cpus) and not is_past:
            raise several_hosts(f"it shows {len(earlier) + 1} boots that differ", kinds[0])
    if earlier:
        warnings.append(f"it shows {len(earlier) + 1} boots, and only the last is planned")
    if "failed" in last.said:
        warnings.append("a load failed, so CPUs may differ: /proc/cpuinfo shows each one")
    return cpus


def _filled_in(cpu: ServerType, others: list[ServerType], masks: set[str]) -> ServerType:
    """With what the rest of the dump says of such a CPU, where it says one thing only."""
    platforms = {*map(cpu_values.platform_of_mask, masks),
                 *(one.platform for one in others if one.signature == cpu.signature)} - {None}
    is_settled = cpu.platform is None and len(platforms) == 1
    return replace(cpu, platform=platforms.pop()) if is_settled else cpu


def read(dump: Dump, warnings: list[str], is_one_host: bool = False) -> list[ServerType]:
    """Empty if this is no dump."""
    if "{" in dump.text and '"field"' in dump.lower:
        dump = Dump(re.sub(patterns.JSON_FIELD, r"\n\1 \2\n", dump.lower))
    listed = _from_fields(dump.lower)
    only = listed[0] if len({cpu.signature for cpu in listed}) == 1 else None
    facts = list(filter(None, map(_fact, dump.cued)))
    meanings = [fact.meaning for fact in facts]
    if "guest" in meanings or len(set(meanings)) < len(meanings):
        facts = list(filter(None, map(_fact, dump.lines_with(patterns.CUES + patterns.LATER_CUES))))
    of_xen, logged = (_last_boot([fact for fact in facts if fact.is_xen == is_xen], only, warnings,
                                 is_one_host) for is_xen in (True, False))
    # Fields are read from the CPUs, and a log is only their history. But only Xen sees its loads.
    sources = of_xen, listed, logged
    cpus: list[ServerType] = []
    for needs_revision in (True, False):
        for source in sources:
            known = {cpu.signature for cpu in cpus}
            cpus += [cpu for cpu in source if cpu.signature not in known
                     and (cpu.running is not None or not needs_revision)]
    # A mask does not say which kind of CPU it was read from.
    has_masks = len({cpu.signature for cpu in cpus}) == 1 and "processor_flags" in dump.lower
    masks = set(re.findall(patterns.PLATFORM_MASK, dump.lower)) if has_masks else set()
    said = {"dom0" if fact.is_xen else fact.meaning for fact in facts}
    virtual = "guest" in said and "dom0" not in said
    return list(dict.fromkeys(
        replace(_filled_in(cpu, logged, masks), virtual=virtual) for cpu in cpus))


def _from_boot(boot: Boot) -> list[ServerType]:
    machine = boot.first("machine")
    vendor = _vendor(machine.get("vendor", ""))
    platform = machine.get("platform", "") if vendor == "intel" else ""
    first_run = [cpu for cpu in boot.all("cpu") if cpu.get("run") == "0"]
    cpus = []
    # A digest has only the boot CPU's revision.
    revision = boot.first("running").get("revision", "") or boot.first("result").get("before", "")
    for cpu in first_run or [{"before": revision}]:
        before = cpu.get("before", "")
        is_unread = not before or cpu.get("read") == "no" and before == "0x0"
        cpus.append(ServerType(
            "", cpu_values.signature(cpu.get("signature", machine.get("signature", ""))),
            int(platform) if re.fullmatch("[0-7]", platform) else None,
            None if is_unread else _revision(before), vendor, virtual=boot.virtual,
        ))
    return cpus


def from_log(boots: Iterable[Boot], warnings: list[str]) -> list[ServerType]:
    """As they were before the first run, since a load does not outlast the boot."""
    cpus: list[ServerType] = []
    for boot in boots:
        if boot.damage:
            warnings.append(f"the log is damaged, and may lack a CPU: {boot.damage[0]}")
        if boot.first("machine"):
            cpus += dict.fromkeys(_from_boot(boot))
    if not cpus:
        raise ValueError("this log has no intact machine record")
    return cpus
