"""What strikes a CPU inside a guest is named as it would be outside."""

import time

from emulator import ovmf
from support.host_command import ROOT, wait_until

UNCORRECTED_IN_BANK_1 = "1 0xb200000000000005 0x5 0 0"


def test_a_machine_check_that_the_guest_meets_first(tmp_path):
    """QEMU does not intercept it. It goes to the guest's empty IDT, and leaves as a #GP."""
    def stopped_in_the_guest():
        guest.command("cont")
        time.sleep(0.001)
        guest.command("stop")
        registers = guest.command("human-monitor-command",
                                  **{"command-line": "info registers", "cpu-index": 1})
        assert b" end " not in guest.output
        return "IDT=     0000000000000000 00000000" in registers

    with ovmf.running(tmp_path, "-kernel", ROOT / "build/ucodebench.bin", "-append",
                      "steps=l1tf,l1tf,l1tf timeout=60000 then=exit",
                      cpu="EPYC,+svm,check=off", smp="2") as guest:
        guest.await_output(b" core step=")
        wait_until(stopped_in_the_guest)
        guest.monitor(f"mce 1 {UNCORRECTED_IN_BANK_1}")
        guest.command("cont")
        error = guest.finish().one("error")
    assert (error["code"], error["apic"], error["phase"]) == ("machine-check", "1", "guest")
    assert "bank 1, status 0xb200000000000005" in error["message"]
