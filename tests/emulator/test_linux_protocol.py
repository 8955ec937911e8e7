"""build/ucodebench.bzImage under every loader of Linux. kexec runs only inside QEMU."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from emulator import ovmf, qemu
from support.host_command import ROOT, ucodebench, wait_until
from ucbench import paths

DEBIAN = ROOT / "build/debian-linux"
OPTIONS = "mode=inspect,empty then=exit"
SYSLINUX = [Path("/usr/lib/PXELINUX/pxelinux.0"),
            Path("/usr/lib/syslinux/modules/bios/ldlinux.c32")]


def image():
    return paths.built_file("ucodebench.bzImage")


def check_machine(run, loader="linux"):
    assert run.one("begin")["loader"] == loader
    machine = run.one("machine")
    assert (machine["threads"], machine["maker"]) == ("4", "QEMU"), run.text
    assert run.one("clock")["source"] == "pm-timer"
    assert run.one("update")["revision"] == "0x200005e"


def check_passes(run):
    check_machine(run)
    assert run.passed and run.values("result", "outcome") == ["ready", "done"]


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_qemu_kernel(tmp_path, firmware):
    (tmp_path / "update").write_bytes(qemu.UPDATE)
    with ovmf.running(tmp_path, *(ovmf.firmware() if firmware == "uefi" else []),
                      "-kernel", image(), "-initrd", "update", "-append", OPTIONS) as guest:
        check_passes(guest.finish())


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_grub_linux(tmp_path, firmware):
    ovmf.require("grub-mkrescue", "xorriso")
    (tmp_path / "tree/boot/grub").mkdir(parents=True)
    shutil.copy(image(), tmp_path / "tree")
    (tmp_path / "tree/update").write_bytes(qemu.UPDATE)
    (tmp_path / "tree/boot/grub/grub.cfg").write_text(
        f"linux /ucodebench.bzImage {OPTIONS}\ninitrd /update\nboot\n")
    subprocess.run(["grub-mkrescue", "--locales=", "--themes=", "--fonts=", "-o", "a.iso", "tree"],
                   cwd=tmp_path, check=True, capture_output=True)
    with ovmf.running(tmp_path, *(ovmf.firmware() if firmware == "uefi" else []),
                      "-cdrom", "a.iso") as guest:
        check_passes(guest.finish())


def test_pxelinux_with_all_that_it_can_append(tmp_path):
    ovmf.require(*SYSLINUX)
    for file in (*SYSLINUX, image()):
        shutil.copy(file, tmp_path)
    (tmp_path / "update").write_bytes(qemu.UPDATE)
    (tmp_path / "pxelinux.cfg").mkdir()
    (tmp_path / "pxelinux.cfg/default").write_text(
        f"default a\nlabel a\nkernel ucodebench.bzImage\nsysappend 0x7ffff\n"
        f"append initrd=update {OPTIONS}\n")
    with ovmf.running(tmp_path, "-netdev", "user,id=net,restrict=on,tftp=.,bootfile=pxelinux.0",
                      "-device", "virtio-net-pci,netdev=net,bootindex=0") as guest:
        run = guest.finish()
    check_passes(run)
    assert "BOOTIF=" in run.one("begin")["options"]


def test_then_works_when_the_loader_leaves_no_memory(tmp_path):
    """The real-mode code's E820 call is spoilt, so that the map is empty."""
    call = b"\x66\xb8\x20\xe8\x00\x00"
    assert image().read_bytes()[:0x1400].count(call) == 1
    unknown_call = call.replace(b"\x20", b"\x21")
    (tmp_path / "spoilt").write_bytes(image().read_bytes().replace(call, unknown_call, 1))
    run, reason = run_until_reset(tmp_path, "-kernel", "spoilt", "-append", "then=poweroff")
    assert (run.one("error")["code"], reason) == ("memory", "guest-shutdown")


def linux_running(folder, commands, options=""):
    """QEMU's arguments for Debian's Linux, whose initrd is `folder`/root and runs `commands`."""
    if not DEBIAN.is_dir():
        pytest.skip("Debian's Linux is not in build/: run `make setup`")
    ovmf.require("cpio")
    root = folder / "root"
    kexec, busybox = (next(DEBIAN.glob(f"**/*bin/{name}")) for name in ("kexec", "busybox"))
    search = os.pathsep.join({str(file.parent) for file in DEBIAN.glob("**/*.so*")})
    needs = subprocess.check_output(["ldd", kexec], env={**os.environ, "LD_LIBRARY_PATH": search})
    for name in ("bin", "lib", "lib64", "proc", "sys", "dev"):
        (root / name).mkdir(parents=True)
    for library in re.findall(r"(/\S+) \(0x", needs.decode()):
        shutil.copy(library, root / ("lib64" if "ld-linux" in library else "lib"))
    for program in (kexec, busybox):
        shutil.copy(program, root / "bin")
    (root / "init").write_text(
        "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nmount -t proc proc /proc\n"
        f"mount -t sysfs sysfs /sys\nmount -t devtmpfs dev /dev\n{commands}\n")
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet -o -H newc >../initrd", shell=True, cwd=root, check=True)
    # Linux starts only one CPU, which saves time. ucodebench has to start the rest.
    return ["-m", "256", "-kernel", next(DEBIAN.glob("boot/vmlinuz-*")), "-initrd", "initrd",
            "-append", f"console=ttyS0 quiet panic=-1 maxcpus=1 cryptomgr.notests {options}"]


def run_until_reset(folder, *arguments):
    """With -no-shutdown, QEMU stays to say why the machine stopped."""
    with ovmf.running(folder, "-no-shutdown", *arguments) as guest:
        wait_until(lambda: guest.command("query-status")["status"] == "shutdown"
                   or b"Halted." in guest.output, 400)
        assert b"Halted." not in guest.output, guest.output.decode("latin-1")
        return qemu.finished(guest.output), guest.events["SHUTDOWN"]["reason"]


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_linux_kexecs_into_the_main_job_and_the_machine_reboots(tmp_path, firmware):
    (tmp_path / "update").write_bytes(qemu.UPDATE)
    ucodebench("image", "kexec", "--ucode", "update", "--args", "mode=parallel linger=1",
               "-o", "root/ucodebench", cwd=tmp_path)
    linux = linux_running(tmp_path, "echo no | /ucodebench/kexec.sh\n"
                                    "echo loaded=$(cat /sys/kernel/kexec_loaded)\n"
                                    # With this folder and no systemctl, the hand-over fails.
                                    "mkdir -p /run/systemd/system; /ucodebench/kexec.sh --yes\n"
                                    "echo kept=$(cat /sys/kernel/kexec_loaded); rm -r /run\n"
                                    "echo yes | /ucodebench/kexec.sh")
    # As on a server. From 6.8 on, Linux puts the new kernel at the top of all memory.
    high_memory = ["-m", "512", "-machine", "max-ram-below-4g=256M"]
    run, reason = run_until_reset(tmp_path, *(ovmf.firmware() if firmware == "uefi" else []),
                                  *linux, *high_memory)
    version = re.search(r"vmlinuz-(\d+)\.(\d+)", str(linux)).groups()
    assert (int(run.one("begin")["image"]) > 1 << 32) == (tuple(map(int, version)) >= (6, 8))
    assert "nothing was changed" in run.text and "loaded=0" in run.text
    assert "ucodebench was unloaded" in run.text and "kept=0" in run.text
    check_machine(run)
    assert run.one("begin")["kexec"] == "yes"
    # QEMU drops the writes.
    result = run.one("result")
    assert (result["mode"], result["writes"], result["outcome"]) == ("parallel", "2", "ignored")
    assert "Rebooting in 1 s." in run.text and reason == "guest-reset"


@pytest.mark.parametrize("firmware, call, memory", [
    ("bios", "--kexec-file-syscall", "mem=2G"),
    ("bios", "--kexec-syscall", "memmap=1G$2G"),
    ("uefi", "--kexec-syscall", "mem=2G"),
])
def test_kexec_from_a_linux_that_left_the_top_of_memory_unmapped(tmp_path, firmware, call, memory):
    """By the older system call, UEFI's tables reach only a kernel that asks for them."""
    (tmp_path / "root").mkdir()
    (tmp_path / "root/update").write_bytes(qemu.UPDATE)
    shutil.copy(image(), tmp_path / "root")
    linux = linux_running(
        tmp_path, f"kexec {call} -l /ucodebench.bzImage --initrd=/update "
                  "--command-line='mode=inspect,empty then=poweroff' && kexec -e", memory)
    run, reason = run_until_reset(tmp_path, *(ovmf.firmware() if firmware == "uefi" else []),
                                  *linux, "-m", "2500")
    check_passes(run)
    assert reason == "guest-shutdown"


def test_kexec_of_the_multiboot_image_whose_information_lies_at_0(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/update").write_bytes(qemu.UPDATE)
    shutil.copy(paths.built_file("ucodebench.bin"), tmp_path / "root")
    run, reason = run_until_reset(tmp_path, *linux_running(
        tmp_path, "kexec -c -l -t multiboot-x86 /ucodebench.bin --module=/update "
                  "--command-line='mode=inspect then=poweroff' && kexec -e"))
    check_machine(run, "multiboot1")
    assert run.one("begin")["kexec"] == "yes"
    assert run.passed and reason == "guest-shutdown"
