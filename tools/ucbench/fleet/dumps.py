"""Finds the kinds of CPU in what a host prints. Raises ValueError with the cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ucbench.fleet import cpu_values
from ucbench.log.boot import Boot

_VENDORS = {"genuineintel": "intel", "authenticamd": "amd"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEX = r"(0x[0-9a-f]+)\b"

# /proc/cpuinfo and lscpu
_FIELD = re.compile(
    r"\n[ \t>]*(vendor[_ ]id|cpu family|model|stepping|microcode|cache size|cpu cores)"
    r"(?: version)?[ \t]*:[ \t]*(\S*)(?: kb)?[ \t]*(?=\n)"
)
_GUEST = re.compile(r"\n[ \t>]*(?:hypervisor vendor[ \t]*:|flags[ \t]*:.*\shypervisor\s)")
_PLATFORM_MASK = re.compile(rf"processor_flags\s*:\s*{_HEX}")

# The kernel's log. In Linux 3.x the CPU's line had bare hex: (fam: 06, model: 3e, stepping: 04).
_RELEVANT = ("microcode", "stepping", "linux version", "hypervisor detected", "paravirtualized")
_LONGEST_LINE = 8192
_BANNER = re.compile(r"linux version \d+\.\d+\S* \(")
# As syslog and the journal name it, or pdsh.
_HOST = re.compile(r"(?<!\S)(\S+) kernel: |^([\w.-]+): +\[")
_BOOT_CPU = re.compile(r"\(fam(?:ily)?: (\w+), model: (\w+), stepping: (\w+)\)")
_CPU_NUMBER = re.compile(r"\bcpu(\d+)\b")
_INTEL_CPU = re.compile(rf"microcode:.* sig={_HEX}, pf={_HEX}, revision={_HEX}")
_RUNS = re.compile(rf"microcode: (?:cpu\d+: patch_level=|current revision: ){_HEX}")
_UPDATED = re.compile(
    r"microcode\b.*(?:"
    r"updated (?:early )?to revision |new patch_level=|updated from revision \w+ to "
    rf"|(?:updated early|revision): \w+ -> |reload completed, microcode revision: (?!\w+ ->)){_HEX}"
)
_FAILED = re.compile(r"microcode: .*(?:update.* failed|load incomplete|reload failed)")
_KERNEL_GUEST = re.compile(r"hypervisor detected|booting paravirtualized kernel on (?!bare)")


@dataclass(frozen=True)
class Cpu:
    signature: int
    platform: int | None = None
    running: int | None = None
    vendor: str | None = None
    cache_per_core: int = 0
    virtual: bool = False


def _vendor(name: str) -> str:
    if name.lower() not in _VENDORS:
        raise ValueError(f"its CPU's vendor, {name!r}, is neither Intel nor AMD")
    return _VENDORS[name.lower()]


def _from_block(block: dict[str, str], vendor: str | None) -> Cpu:
    parts = [block.get(key, "") for key in ("cpu family", "model", "stepping")]
    if not all(parts):
        raise ValueError("a CPU lacks its family, model or stepping: is the dump cut or filtered?")
    signature = cpu_values.signature_of(parts)
    running = cpu_values.revision(block["microcode"], signature) if "microcode" in block else None
    # Only Intel's "cache size" is that of the last level.
    size, cores = block.get("cache size", ""), block.get("cpu cores", "").lstrip("0")
    has_cache = vendor == "intel" and size.isdecimal() and cores.isdecimal()
    return Cpu(signature, None, running, vendor, int(size) * 1024 // int(cores) if has_cache else 0)


def _from_fields(text: str) -> list[Cpu]:
    """A key that comes again starts the next CPU, so blank lines do not matter."""
    if "cpu family" not in text:
        return []
    blocks: list[dict[str, str]] = [{}]
    for key, value in _FIELD.findall(text):
        key = key.replace("_", " ")
        if key in blocks[-1]:
            blocks.append({})
        blocks[-1][key] = value
    vendor, cpus = None, []
    for block in {tuple(block.items()): block for block in blocks if block}.values():
        vendor = _vendor(block["vendor id"]) if "vendor id" in block else vendor
        cpus.append(_from_block(block, vendor))
    virtual = "hypervisor" in text and bool(_GUEST.search(text))
    return [replace(cpu, virtual=virtual) for cpu in cpus]


@dataclass
class _KernelBoot:
    """What Linux has said since it started."""

    boot_cpu: Cpu | None = None
    # By CPU number. From 4.x, Intel's driver prints no number, and only the CPUs that differ.
    cpus: dict[object, Cpu] = field(default_factory=dict)
    revision: int | None = None  # the last one that was said of no CPU in particular
    virtual: bool = False
    failed: bool = False

    def read(self, line: str) -> None:
        number = match[1] if (match := _CPU_NUMBER.search(line)) else None
        if match := _BOOT_CPU.search(line):
            if re.search("hygon|centaur|zhaoxin", line):
                raise ValueError("its CPU is neither Intel's nor AMD's")
            vendor = re.search(r"cpu0: .*?\b(intel|amd)\b", line)
            signature = cpu_values.signature_of(match.groups(), is_hex=True)
            self.boot_cpu = Cpu(signature, vendor=vendor[1] if vendor else None)
        elif match := _INTEL_CPU.search(line):
            platform = cpu_values.platform_of_mask(match[2]) or 0
            cpu = Cpu(cpu_values.signature(match[1]), platform, _revision(match[3]), "intel")
            self.cpus[number or cpu] = cpu
        elif (match := _RUNS.search(line)) and number:
            self.cpus[number] = Cpu(0, running=_revision(match[1]))
        elif match := match or _UPDATED.search(line):
            # One thread of a core loads for both, and its sibling prints nothing.
            self.revision, loader = _revision(match[1]), self.cpus.get(number)
            for key, cpu in self.cpus.items():
                if loader in (None, cpu):
                    self.cpus[key] = replace(cpu, running=self.revision)
        self.virtual |= bool(_KERNEL_GUEST.search(line))
        self.failed |= bool(_FAILED.search(line))

    def kinds(self) -> list[Cpu]:
        cpus = []
        for cpu in self.cpus.values() or [Cpu(0, running=self.revision)]:
            if not cpu.signature and self.boot_cpu:
                cpu = replace(self.boot_cpu, running=cpu.running)
            if cpu.signature:
                cpus.append(replace(cpu, virtual=self.virtual))
        return cpus


def _revision(text: str) -> int:
    return cpu_values.hexadecimal("revision", text)


def _last_boot(lines: list[str], warnings: list[str]) -> list[Cpu]:
    boots = [_KernelBoot()]
    for previous, line in zip(["", *lines], lines):
        # A filtered log may lack the banner. Intel's early update is printed even before that.
        if _BANNER.search(line) or boots[-1].boot_cpu and _BOOT_CPU.search(line):
            boots.append(_KernelBoot())
            if "updated early" in previous and "patch_level" not in previous:
                boots[-1].read(previous)
        boots[-1].read(line)
    count = sum(bool(boot.kinds()) for boot in boots)
    if count and not boots[-1].kinds():
        raise ValueError("its last boot names no CPU: is the log cut, or in reverse order?")
    if count > 1:
        warnings.append(f"it shows {count} boots, and only the last is planned")
    if boots[-1].failed:
        warnings.append("a load failed, so CPUs may differ: /proc/cpuinfo shows each one")
    return boots[-1].kinds()


def _relevant_lines(text: str) -> list[str]:
    """A search for each word is many times faster than a look at each line."""
    lines = {}
    for word in _RELEVANT:
        end = 0
        while (found := text.find(word, end)) >= 0:
            start, end = text.rfind("\n", 0, found), text.find("\n", found)
            if end - start > _LONGEST_LINE:
                raise ValueError(f"a line has over {_LONGEST_LINE} characters: were lines joined?")
            lines[start] = " ".join(text[start:end].split())
    return [lines[start] for start in sorted(lines)]


def _from_kernel_log(text: str, warnings: list[str]) -> dict[str, list[Cpu]]:
    by_host: dict[str, list[str]] = {}
    for line in _relevant_lines(text):
        host = _HOST.search(line)
        by_host.setdefault(host[1] or host[2] if host else "", []).append(line)
    hosts = {host: _last_boot(lines, warnings) for host, lines in by_host.items()}
    if any(hosts.values()):
        warnings += [f"the lines of {host} name no CPU, so it is not planned"
                     for host, cpus in hosts.items() if host and not cpus]
    return {host: cpus for host, cpus in hosts.items() if cpus}


def _filled_in(cpu: Cpu, others: list[Cpu], masks: set[str]) -> Cpu:
    """With what the rest of the dump says of such a CPU, where it says one thing only."""
    alike = [other for other in others if other.signature == cpu.signature]
    platforms = {*map(cpu_values.platform_of_mask, masks), *(one.platform for one in alike)}
    platforms.discard(None)
    revisions = {one.running for one in alike} - {None}
    if cpu.platform is None and len(platforms) == 1:
        cpu = replace(cpu, platform=platforms.pop())
    if cpu.running is None and len(revisions) == 1:
        cpu = replace(cpu, running=revisions.pop())
    return cpu


def from_text(text: str, warnings: list[str]) -> dict[str, list[Cpu]]:
    """The CPUs of each host that it shows. Empty if this is no dump."""
    text = _COLOUR.sub("", f"\n{text}\n".lower()).replace("\r", "\n").replace("\xa0", " ")
    listed = _from_fields(text)
    has_log = not listed or "smpboot" in text or "sig=" in text
    hosts = _from_kernel_log(text, warnings) if has_log else {}
    logged = [cpu for cpus in hosts.values() for cpu in cpus]
    if listed:  # These are read from the CPUs, and a log is only their history.
        revised = {cpu.signature for cpu in listed if cpu.running is not None}
        known = {cpu.signature for cpu in listed}
        listed = [cpu for cpu in listed if cpu.running is not None or cpu.signature not in revised]
        listed += [cpu for cpu in logged if cpu.signature not in known]
        hosts = hosts | {"": listed} if len(hosts) > 1 else {"": listed}
    # A mask does not say which kind of CPU it was read from.
    is_uniform = len({cpu.signature for cpus in hosts.values() for cpu in cpus}) == 1
    masks = set(_PLATFORM_MASK.findall(text)) if is_uniform else set()
    others = logged if len(hosts) == 1 else []
    return {host: [_filled_in(cpu, others, masks) for cpu in cpus] for host, cpus in hosts.items()}


def _from_boot(boot: Boot) -> list[Cpu]:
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
        cpus.append(Cpu(
            cpu_values.signature(cpu.get("signature", machine.get("signature", ""))),
            int(platform) if re.fullmatch("[0-7]", platform) else None,
            None if is_unread else _revision(before), vendor, virtual=boot.virtual,
        ))
    return cpus


def from_log(boots: Iterable[Boot], warnings: list[str]) -> list[Cpu]:
    """As they were before the first run, since a load does not outlast the boot."""
    cpus: list[Cpu] = []
    for boot in boots:
        if boot.damage:
            warnings.append(f"the log is damaged, and may lack a CPU: {boot.damage[0]}")
        if boot.first("machine"):
            cpus += dict.fromkeys(_from_boot(boot))
    if not cpus:
        raise ValueError("this log has no intact machine record")
    return cpus
