"""ucodebench.efi on awkward firmware, which tests/emulator/launcher makes out of OVMF."""

from emulator import ovmf
from emulator.qemu import SKYLAKE, TARGET, UPDATE

OPTIONS = "ucode=update.bin mode=empty,inspect steps=load,costs then=exit"


def boot(folder, quirks, *arguments, **machine):
    files = {**ovmf.launched(quirks, OPTIONS), "update.bin": UPDATE}
    return ovmf.boot(folder, files, *arguments, **machine)


def test_every_quirk_that_can_be_survived_at_once(tmp_path):
    result, seen = boot(
        tmp_path, ["stale-key", "strict-paging", "low-memory-in-use", "high-memory"],
        "-machine", "max-ram-below-4g=128M", "-m", "160", cpu=SKYLAKE.qemu_cpu() + ",la57=on",
    )
    assert seen == ["returned an error", "watchdog cancelled", *["exit refused"] * 3, "exit done",
                    "strict paging"]
    assert "not enough memory below 4 GiB" in result.text
    assert int(result.one("begin")["image"]) >= 1 << 32
    assert result.passed and result.values("cpu", "outcome") == ["done"] * 4 + ["ready"] * 4
    assert result.one("update")["revision"] == hex(TARGET)
    assert "syscall" in result.values("cost", "name")  # Ring 3, under five levels and above 4 GiB.


def test_no_low_page_at_all(tmp_path):
    result, _ = boot(tmp_path, ["low-memory-reserved"], smp="2")
    assert result.one("error")["code"] == "low-memory" and not result.all("result")


def test_firmware_that_never_lets_go(tmp_path):
    result, seen = boot(tmp_path, ["refuse-exit"], smp="2")
    assert set(seen) == {"watchdog cancelled", "exit refused"}
    assert "ExitBootServices" in result.one("error")["message"]
    assert "sipi" not in result.values("phase", "name")  # The APs are still firmware's.
