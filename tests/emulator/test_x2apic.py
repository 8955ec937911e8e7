"""APIC IDs above 255, which only x2APIC can address. QEMU 7.2 has no x2APIC, so most tests skip."""

import pytest

from emulator import qemu
from support.host_command import ucodebench
from ucbench.model import qemu as launcher
from ucbench.model.processor import Processor

VERSION = launcher.major_version()
HAS_X2APIC = VERSION >= launcher.X2APIC_VERSION
needs_x2apic = pytest.mark.skipif(
    not HAS_X2APIC, reason=f"APIC IDs above 255 need QEMU {launcher.X2APIC_VERSION}, not {VERSION}"
)


def sparse_machine():
    """Two cores of a possible 512. The low bytes of their APIC IDs are the same."""
    plugged = [
        word for thread in range(2) for word in
        ("-device", f"Skylake-Server-x86_64-cpu,socket-id=3,core-id=0,thread-id={thread}")
    ]
    return dict(smp="2,maxcpus=1024,sockets=4,cores=128,threads=2",
                extra=[*launcher.X2APIC_BOARD, *plugged])


@needs_x2apic
@pytest.mark.parametrize("options, at_once", [
    ("mode=serial", 1), ("mode=parallel", 2), ("mode=parallel nmi=on", 2),
])
def test_a_load_on_cpus_with_high_ids(options, at_once):
    model = Processor(load_ticks=1_000_000)
    run = qemu.boot(options, [qemu.UPDATE], model, form=qemu.RESIDENT, **sparse_machine())
    assert run.passed and run.one("machine")["apic"] == "x2apic"
    assert [(cpu["apic"], cpu["package"], cpu["outcome"]) for cpu in run.all("cpu")] == [
        ("0", "0", "updated"), ("1", "0", "updated"),
        ("768", "3", "updated"), ("769", "3", "updated")]
    assert sorted(load.cpu for load in model.loads) == [0, 2]
    assert model.peak_concurrency == at_once


@needs_x2apic
def test_512_threads():
    """QEMU needs 4.5 GiB for this."""
    model = Processor(load_ticks=10_000_000)
    run = qemu.boot("mode=parallel", [qemu.UPDATE], model, form=qemu.RESIDENT, time_limit=900,
                    smp="512,sockets=2,threads=2", extra=launcher.X2APIC_BOARD)
    assert run.passed and run.values("cpu", "apic") == [str(apic) for apic in range(512)]
    assert run.values("cpu", "after") == [hex(qemu.TARGET)] * 512
    assert sorted(load.cpu for load in model.loads) == list(range(0, 512, 2))
    assert model.peak_concurrency == 256


@needs_x2apic
def test_the_run_command_picks_a_board_for_high_ids():
    output = ucodebench("run", "--smp", "4,maxcpus=512,sockets=2,threads=2").stdout
    assert "threads 4, cores 2" in output


@needs_x2apic
def test_more_core_ids_than_the_model_holds():
    done = ucodebench("run", "--smp", "1,maxcpus=2049,sockets=1,threads=1", status=1)
    assert "room for 2048 core IDs" in done.stderr


@pytest.mark.skipif(HAS_X2APIC, reason=f"QEMU {VERSION} runs these machines")
@pytest.mark.parametrize("smp", ["512,sockets=2,threads=2", "198,sockets=3,threads=2"])
def test_the_run_command_says_which_qemu_it_needs(smp):
    assert "needs QEMU 10" in ucodebench("run", "--smp", smp, status=2).stderr
