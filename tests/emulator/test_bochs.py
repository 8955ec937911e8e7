"""A second, stricter emulator: x2APIC, real #GPs on unknown MSRs, and no early SIPI.

Bochs counts time in instructions, so the figures here do not depend on the host.
"""

import re
import struct

import pytest

from emulator import bochs, qemu

RATE = 4_000_000


def boot(folder, options, **machine):
    run = bochs.boot(folder, options, ips=RATE, **machine)
    return qemu.finished(run.serial.read_bytes()), run.emulator_log


def events(log, pattern):
    """The instruction counts at which Bochs logged `pattern`."""
    return [int(count) for count in re.findall(rf"^(\d+)\w\[{pattern}", log, re.M)]


def writers(log, msr):
    return sorted(map(int, re.findall(rf"\[CPU(\d) *\] WRMSR: Unknown register {msr:#x}\b", log)))


def test_an_empty_run_in_xapic_mode_with_every_unknown_msr_faulting(tmp_path):
    result, log = boot(tmp_path, "mode=empty", count="2:2:2", ignore_bad_msrs=False)
    assert result.passed and result.values("cpu", "outcome") == ["done"] * 8
    assert "RDMSR: Unknown register 0x17" in log and "smi" not in result.one("result")
    machine = result.one("machine")
    # Bochs 3.0 lists its packages as a third level of leaf 0xB. Every level there lies within one
    # package (SDM volume 3, "Hierarchical Mapping of CPUID Extended Topology Leaf").
    packages = "1" if "Bochs x86 Emulator 3.0" in log else "2"
    assert [machine[key] for key in ("apic", "cores", "packages")] == ["xapic", "4", packages]

    # Nothing but the firmware's name gives Bochs away.
    assert (machine["hypervisor"], machine["emulator"]) == ("none", "Bochs")
    assert "NOTICE: in an emulator (Bochs)" in result.summary and "(virtual)" in result.summary
    assert "\nMachine: firmware Bochs" in result.summary

    # Leaf 0x16 claims 3.5 GHz at any rate.
    clock = result.one("clock")
    assert int(clock["hz"]) == pytest.approx(RATE, rel=0.002) and clock["source"] == "pm-timer"
    assert (clock["claimed"], clock["claimed_by"]) == ("3500000000", "cpuid-16")
    assert result.values("warning", "code") == ["clock-disagrees"]

    # The BIOS starts the APs too, so the kernel's are the last of these events.
    for ap in range(1, 8):
        init = events(log, f"APIC{ap} *\\] Deliver INIT IPI")[-1]
        sipis = [at for at in events(log, f"APIC{ap} *\\] Deliver Start Up IPI") if at > init]
        started = events(log, f"CPU{ap} *\\] CPU {ap} started up at")[-1]
        assert started == sipis[0] and started - init >= 0.00998 * RATE


def test_x2apic_enabled_before_entry_on_the_boot_cpu_alone(tmp_path):
    result, log = boot(tmp_path, "mode=empty,serial,parallel nmi=on", count="1:2:2",
                       modules={"update": qemu.UPDATE}, grub=["wrmsr 0x1b 0xfee00d00"])
    assert (result.one("machine")["apic"], result.one("machine")["threads"]) == ("x2apic", "4")
    assert result.values("result", "outcome") == ["done", "ignored", "ignored"]
    assert writers(log, 0x79) == [0, 0, 2, 2]


def test_x2apic_by_option_and_a_real_fault_on_the_revision_read(tmp_path):
    result, log = boot(tmp_path, "mode=parallel apic=x2apic", count="1:2:2",
                       modules={"update": qemu.UPDATE}, ignore_bad_msrs=False)
    assert result.one("machine")["apic"] == "x2apic"
    assert len(re.findall(r"wrote 0+:fee00[cd]00 to MSR_APICBASE", log)) == 4
    error = result.one("error")
    assert (error["code"], error["apic"], error["phase"]) == ("faulted", "0", "survey")
    assert "#GP" in error["message"] and "MSR 0x8b" in error["message"]
    assert result.values("cpu", "outcome") == ["faulted"] * 4
    assert result.one("result")["writes"] == "0" and not writers(log, 0x79)


def test_ryzen_gets_the_amd_sequence_on_every_thread(tmp_path):
    patch = struct.pack("<3I12xH", 0x01012020, 0x08001137, 0x8004, 0x8011).ljust(3200, b"\0")
    result, log = boot(tmp_path, "mode=empty,parallel", model="ryzen", count="1:2:2",
                       modules={"patch": patch})
    # Not cores or packages: this model's leaf 0x8000001E gives cores where AMD's gives threads.
    machine = result.one("machine")
    assert [machine[key] for key in ("vendor", "signature", "threads")] == [
        "AuthenticAMD", "0x800f11", "4"
    ]
    assert result.values("result", "outcome") == ["done", "ignored"]
    assert writers(log, 0xC0010020) == [0, 1, 2, 3]
    assert not writers(log, 0x79) and not writers(log, 0x8B)
