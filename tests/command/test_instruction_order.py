"""Fences and their order in the built images. No emulator shows when one is missing."""

import functools
import re
import subprocess

import pytest

from support.host_command import ROOT

IMAGES = ["ucodebench.elf", "image/linux.elf", "image/efi.so"]

# From a label on: instructions that follow each other directly, but where "..." allows others.
ORDERS = {
    # Earlier work must have finished before the stamp, and later work must not have begun.
    "hardware_tsc": "lfence; rdtsc; lfence",
    # Stores have drained before a sample or an x2APIC IPI, neither of which waits for them.
    "hardware_fence": "mfence; lfence; ret",
    # Nothing else may be timed as part of the load.
    "hardware_msr_write": "mov ecx,edi; mov eax,esi; mov rdx,rsi; shr rdx,0x20; wrmsr; mov eax,0x1",
    "hardware_cpuid": "...; mov ecx,esi; cpuid",
    "hardware_flush_caches": "wbinvd; ret",
    "hardware_flush_page": "invlpg BYTE PTR [rdi]; ret",
    "hardware_relax": "pause; ret",
    # STI holds interrupts back for one instruction only, so a wake-up cannot be missed.
    "hardware_sleep": "sti; hlt; cli",
    "hardware_mwait": "...; monitor; mov eax,edi; sti; mwait; cli",
    "hardware_halt": "cli; hlt",
    # The TLB is filled before the lines are read, and they are read before the guest runs.
    "instructions_displace_l1d": "...; jb; ...; cpuid; ...; movzx; ...; jb; lfence; ret",
    # The form with a register need not clear buffers.
    "instructions_verw": "verw WORD PTR",
    "instructions_await_interrupt": "...; sti; pause; ...; cli; cmp",
    # The host must take no interrupt between these.
    "guest_code_vmrun": "...; clgi; sti; ...; vmrun; cli; ...; stgi; ret",
    # Dirty upper halves would slow every later probe.
    "loops_gather_avx2": "...; vpgatherdd; dec; jne; vzeroupper",
    "loops_gather_avx512": "...; vpgatherdd; dec; jne; vzeroupper",
    "loops_fill": "...; vmovdqa; ...; jne; vzeroupper",
    "loops_locked_add": "...; lock add",
}

# In C, whose functions the compiler may inline: calls that follow each other. "*" is indirect.
CALLS = {
    "a sample": "hardware_fence hardware_tsc * hardware_tsc",
    "Intel's revision": "hardware_msr_write hardware_cpuid hardware_msr_read",
}


@functools.cache
def listing(image):
    return subprocess.check_output(["objdump", "-d", "-Mintel", "--no-show-raw-insn", image],
                                   cwd=ROOT / "build", text=True)


def instructions(image, label):
    """Up to the first RET, each on a line."""
    code = re.search(rf"<{label}>:\n(.*?\tret *\n)", listing(image), re.DOTALL)[1]
    return "".join(" ".join(line.split()) + "\n" for line in re.findall(r":\t(.*)", code))


@pytest.mark.parametrize("label", ORDERS)
def test_assembly(label):
    pattern = "".join(r"(.*\n)*?" if part == "..." else re.escape(part) + r"( .*)?\n"
                      for part in ORDERS[label].split("; "))
    for image in IMAGES:
        assert re.match(pattern, instructions(image, label)), instructions(image, label)


@pytest.mark.parametrize("name", CALLS)
def test_calls(name):
    for image in IMAGES:
        targets = re.findall(r"\tcall +(?:[0-9a-f]+ <(\w+)>)?", listing(image))
        assert CALLS[name] in " ".join(target or "*" for target in targets)
