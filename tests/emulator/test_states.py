"""`state=idle` and `state=guest` on the shipped image: SVM in QEMU, and VMX and MWAIT in Bochs."""

import pytest

from emulator import bochs, qemu
from ucbench.model import updates
from ucbench.model.processor import Identity, Processor, Trap

LOAD_TICKS = 2_000_000
SERVER = "72,sockets=2,threads=2"
MILAN = Identity(vendor="amd", signature=0xA00F11, revision=0xA0011D1)


def aps(run):
    return [cpu for cpu in run.all("cpu") if cpu["apic"] != "0"]


def check_idle_server(update, revision):
    model = Processor(load_ticks=LOAD_TICKS)
    run = qemu.boot("mode=parallel state=idle nmi=on flush=on", [update], model, smp=SERVER)
    result = run.one("result")
    assert (result["state"], result["sleep"], result["outcome"]) == ("idle", "hlt", "updated")
    assert run.values("cpu", "after") == [revision] * 72 and len(model.loads) == 36
    assert all(0 < int(cpu["wake"]) < int(result["ticks"]) for cpu in aps(run))


def check_guest_server(update, revision):
    model = Processor(MILAN, load_ticks=LOAD_TICKS)
    run = qemu.boot("mode=parallel state=guest", [update], model, smp=SERVER)
    result = run.one("result")
    assert (result["state"], result["verified"], result["outcome"]) == ("guest", "yes", "updated")
    assert run.values("cpu", "after") == [revision] * 72 and len(model.loads) == 72
    assert len(aps(run)) == 71
    assert all(LOAD_TICKS <= int(cpu["stolen"]) < 2 * int(result["ticks"]) for cpu in aps(run))


def test_idle_server():
    check_idle_server(qemu.UPDATE, "0x200005e")


def test_idle_server_takes_intels_update(corpus):
    check_idle_server((corpus / "microcode/intel/06-55-04_rev0200005e").read_bytes(), "0x200005e")


def test_server_full_of_guests_takes_amds_update(corpus):
    container = (corpus / "microcode/amd/microcode_amd_fam19h.bin").read_bytes()
    check_guest_server(container, "0xa0011d5")


@pytest.mark.parametrize("threads", ["single", "multi"])
def test_svm_guests_in_the_nmi_handler(threads):
    run = qemu.boot("mode=empty state=guest nmi=on repeat=3", cpu=MILAN.qemu_cpu(), smp="3",
                    threads=threads)
    assert run.passed and run.values("result", "verified") == ["yes"] * 3


def test_the_l1tf_step_runs_its_guests_by_svm_too():
    """One of its two threads is the boot CPU, which the BIOS's timer interrupts."""
    run = qemu.boot("steps=l1tf", cpu=MILAN.qemu_cpu(), smp="2,threads=2", shift=9)
    assert run.passed and set(run.values("l1tf", "verified")) == {"yes"}, run.summary
    assert all(int(one["pauses"]) for one in run.all("l1tf") if one["policy"] == "gang")


def test_a_machine_check_in_a_load_ends_the_log_with_guests_open():
    class Traps(Processor):
        def start_load(self, load):
            return Trap(18) if load.cpu == 2 else super().start_load(load)

    update = updates.zen(MILAN.signature, 0xA0011D5)
    run = qemu.boot("mode=serial state=guest timeout=60000", [update], Traps(MILAN),
                    form=qemu.STEPPED, smp="4,threads=2", shift=8)
    assert [(one["code"], one["apic"]) for one in run.all("error")] == [("machine-check", "2")]
    assert run.values("cpu", "outcome") == ["updated", "updated", "faulted", "not-reached"]


def test_without_vmx_nothing_is_loaded():
    model = Processor()
    run = qemu.boot("state=guest", [qemu.UPDATE], model, smp="2")
    assert run.one("error")["code"] == "no-guest" and "no VMX" in run.summary
    assert not model.loads


def test_vmx_guests_on_four_threads(tmp_path):
    boot = bochs.boot(tmp_path, "mode=empty,empty state=guest nmi=on", count="1:2:2").boot
    assert boot.passed and [one["verified"] for one in boot.all("result")] == ["yes", "yes"]
    for cpu in aps(boot):
        # The guest is out for at least as long as its host's own stamps say.
        assert int(cpu["stolen"]) >= sum(int(cpu[phase]) for phase in qemu.PHASES) > 0
        assert int(cpu["wake"]) > 0
    assert len(aps(boot)) == 6


def test_mwait_on_four_threads(tmp_path):
    boot = bochs.boot(tmp_path, "mode=empty state=idle", count="1:2:2").boot
    assert boot.passed and boot.first("result")["sleep"].startswith("mwait-0x")
    assert all(int(cpu["wake"]) > 0 for cpu in aps(boot)) and len(aps(boot)) == 3
