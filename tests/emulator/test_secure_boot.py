"""ucodebench.efi under Secure Boot with OVMF's test key, started by firmware or by shim."""

import subprocess
from pathlib import Path

from emulator import ovmf
from emulator.ovmf import BOOT_FILE, CONFIGURATION
from emulator.qemu import UPDATE

TEST_KEY = Path("/usr/share/ovmf/PkKek-1-snakeoil.key")
SHIM = Path("/usr/lib/shim/shimx64.efi")


def sign(folder, image):
    """Gives the signed image and sbsign's messages."""
    ovmf.require("sbsign", "openssl", TEST_KEY)
    (folder / "plain.efi").write_bytes(image)
    # The ovmf package documents this password for its test key.
    subprocess.run(["openssl", "rsa", "-in", TEST_KEY, "-passin", "pass:snakeoil", "-out", "key"],
                   cwd=folder, check=True)
    signing = subprocess.run(["sbsign", "--key", "key", "--cert", TEST_KEY.with_suffix(".pem"),
                              "--output", "signed.efi", "plain.efi"],
                             cwd=folder, check=True, capture_output=True, text=True)
    return (folder / "signed.efi").read_bytes(), signing.stderr


def secure_boot(folder, images):
    files = {**images, "EFI/BOOT/update.bin": UPDATE, CONFIGURATION: b"ucode=update.bin then=exit"}
    return ovmf.running(folder, *ovmf.firmware(".snakeoil"), *ovmf.stick(folder, files), smp="2")


def behind_shim(folder, image):
    ovmf.require(SHIM)
    return {BOOT_FILE: sign(folder, SHIM.read_bytes())[0],
            "EFI/BOOT/grubx64.efi": sign(folder, image)[0]}


def test_signed_it_runs_under_secure_boot(tmp_path):
    image, messages = sign(tmp_path, ovmf.application())
    assert "warning" not in messages
    with secure_boot(tmp_path, {BOOT_FILE: image}) as guest:
        result = guest.finish()
    assert result.values("cpu", "outcome") == ["ignored"] * 2


def test_unsigned_it_is_refused_under_secure_boot(tmp_path):
    with secure_boot(tmp_path, {BOOT_FILE: ovmf.application()}) as guest:
        guest.await_output(b"Access Denied")
        assert b"USB" in guest.output and b"ucodebench" not in guest.output


def test_shim_starts_it(tmp_path):
    with secure_boot(tmp_path, behind_shim(tmp_path, ovmf.application())) as guest:
        result = guest.finish()
    assert result.values("cpu", "outcome") == ["ignored"] * 2


def test_shim_refuses_it_without_the_sbat_section(tmp_path):
    image = ovmf.application().replace(b".sbat\0", b".else\0", 1)
    with secure_boot(tmp_path, behind_shim(tmp_path, image)) as guest:
        guest.await_output(b"Security Violation")
        assert b"ucodebench" not in guest.output
