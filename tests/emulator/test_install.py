"""`make install` and `make deb`, from a copy of the source that is then deleted."""

import os
import shutil
import subprocess

from support import media
from support.host_command import ROOT, environment, ucodebench
from ucbench import cli

IMAGES = ("ucodebench.bin", "ucodebench.elf", "ucodebench.efi")

# Stands in for grub-probe, which cannot describe a container's disk.
UUID = "5c0de000-0000-4000-8000-000000000001"
PROBE = f"""#!/bin/sh
case "$*" in
*=device*|*"-t device"*) echo /dev/sda ;;
*=fs_uuid*) echo {UUID} ;;
*=fs*) echo ext2 ;;
esac
"""


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **{"env": environment()} | options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_command(command, folder):
    folder.mkdir()
    (folder / "update").write_bytes(media.update())
    options = dict(command=command, cwd=folder)
    version = (ROOT / "VERSION").read_text()
    assert ucodebench("--version", **options).stdout == f"ucodebench {version}"
    ucodebench("run", "--smp", "2", "--logs", "logs", **options)
    assert "Against serial" in ucodebench("report", "logs", **options).stdout
    ucodebench("image", "--ucode", "update", **options)
    assert (folder / "ucodebench.iso").read_bytes()[0x8001:0x8006] == b"CD001"


def dpkg(root, *words):
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    run("dpkg", f"--root={root}", f"--log={root}/log", "--force-depends,not-root,bad-path",
        "--force-script-chrootless", *words)


def menu_entry(root, tmp_path):
    probe = tmp_path / "grub-probe"
    probe.write_text(PROBE)
    probe.chmod(0o755)
    relative = tmp_path / "grub-mkrelpath"
    relative.write_text(f'#!/bin/sh\necho "/$(realpath --relative-to="{root}" "$1")"\n')
    relative.chmod(0o755)
    return run(root / "etc/grub.d/60_ucodebench",
               env=environment(grub_probe=str(probe), grub_mkrelpath=str(relative)))


def boot_entry(root, entry, folder):
    """GRUB starts from a CD, so the entry must find the installed system's disk by itself."""
    (folder / "cd/boot/grub").mkdir(parents=True)
    (folder / "cd/boot/grub/grub.cfg").write_text(
        f"set timeout=0\nset default=ucodebench\nmenuentry Linux {{ halt; }}\n{entry}")
    run("grub-mkrescue", "-d", "/usr/lib/grub/i386-pc", "-o", "cd.iso", "cd", cwd=folder)
    run("/sbin/mke2fs", "-t", "ext4", "-U", UUID, "-d", root, "disk", "32M", cwd=folder)
    return media.boot(*media.OFFLINE, "-cdrom", folder / "cd.iso", "-boot", "d",
                      "-drive", f"file={folder}/disk,format=raw", status=media.PASS)[0]


def test_installations_outlive_their_source(tmp_path):
    """One test, so that the source is built only once however the tests are shared out."""
    source, stage, root = tmp_path / "source", tmp_path / "stage area", tmp_path / "root"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    run("make", f"-j{os.cpu_count()}", "install", "deb", "PREFIX=/opt/u", f"DESTDIR={stage}",
        cwd=source, umask=0o077)
    [package] = (source / "build").glob("*.deb")
    dpkg(root, "--install", package)
    shutil.rmtree(source)

    for prefix in (stage / "opt/u", root / "usr"):
        assert all(path.stat().st_mode & 0o004 for path in (prefix / "lib").rglob("*"))
        check_command(prefix / "bin/ucodebench", tmp_path / f"work-{prefix.name}")
        for image in IMAGES:
            here = (ROOT / "build" / image).read_bytes()
            assert (prefix / "lib/ucodebench" / image).read_bytes() == here, "not reproducible"
    manual = (stage / "opt/u/share/man/man1/ucodebench.1").read_text()
    assert all(f"usage: ucodebench {command} " in manual for command in cli.COMMANDS)

    (root / "boot/update").write_bytes(media.update())
    with (root / "etc/default/ucodebench").open("a") as settings:
        print(f"UCODEBENCH_UCODE={root}/boot/update", file=settings)
        print('UCODEBENCH_OPTIONS="$UCODEBENCH_OPTIONS then=exit"', file=settings)
    entry = menu_entry(root, tmp_path)
    assert "default" not in entry
    assert media.outcome(boot_entry(root, entry, tmp_path)) == ("inspect", "ready", media.NEWER)
    dpkg(root, "--remove", "ucodebench")
    assert menu_entry(root, tmp_path) == "" and not (root / "usr").exists()
