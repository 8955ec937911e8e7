"""`make install` and `make deb`, from a copy of the source that is then deleted."""

import os
import shutil
import subprocess

import pytest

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
*=fs*) echo "${{FILE_SYSTEM:-ext2}}" ;;
*=abstraction*) echo "$LAYERS" ;;
esac
"""


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **{"env": environment()} | options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def check_command(command, folder):
    folder.mkdir()
    (folder / "update").write_bytes(media.update())
    options = dict(command=command, cwd=folder, env={"PYTHONDONTWRITEBYTECODE": "1"})
    version = (ROOT / "VERSION").read_text()
    assert ucodebench("--version", **options).stdout == f"ucodebench {version}"
    ucodebench("run", "--smp", "2", "--logs", "logs", **options)
    assert "Against serial" in ucodebench("report", "logs", "--tables", **options).stdout
    ucodebench("image", "--ucode", "update", **options)
    assert (folder / "ucodebench.iso").read_bytes()[0x8001:0x8006] == b"CD001"


def dpkg(root, *words):
    """Gives the calls of Python's byte-code tools, which are stood in for: they ignore --root."""
    tools = root.with_name("tools")
    for folder in (tools, root / "var/lib/dpkg"):
        folder.mkdir(parents=True, exist_ok=True)
    for name in ("py3compile", "pypy3compile", "py3clean"):
        script(tools / name, f'#!/bin/sh\necho {name} "$@"\n')
    return run("dpkg", f"--root={root}", f"--log={root}/log", "--force-depends,not-root,bad-path",
               "--force-script-chrootless", *words,
               env=environment(PATH=f"{tools}:{os.environ['PATH']}")).stdout


def menu_entry(root, tmp_path, **disk):
    probe = script(tmp_path / "grub-probe", PROBE)
    relative = script(tmp_path / "grub-mkrelpath",
                      f'#!/bin/sh\necho "/$(realpath --relative-to="{root}" "$1")"\n')
    return run(root / "etc/grub.d/60_ucodebench",
               env=environment(grub_probe=probe, grub_mkrelpath=relative, **disk))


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
    before = set(source.rglob("*"))
    run("make", f"-j{os.cpu_count()}", "install", "deb", "PREFIX=/opt/u", f"DESTDIR={stage}",
        cwd=source, umask=0o077)
    [package] = (source / "build").glob("*.deb")
    assert set(source.rglob("*")) - before <= {source / "build", *source.glob("build/**/*")}
    run("lintian", "--fail-on", "error,warning", package)
    assert "python3." not in run("dpkg-deb", "--field", package, "Depends").stdout
    assert "py3compile -p ucodebench" in dpkg(root, "--install", package)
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
    entry = menu_entry(root, tmp_path).stdout
    assert "default" not in entry
    assert media.outcome(boot_entry(root, entry, tmp_path)) == ("inspect", "ready", media.NEWER)
    assert "py3clean -p ucodebench" in dpkg(root, "--remove", "ucodebench")
    assert menu_entry(root, tmp_path).stdout == "" and not (root / "usr").exists()


@pytest.mark.parametrize("layers, file_system, warned", [
    ("", "ext2", False),
    ("cryptodisk luks", "xfs", False),
    ("lvm", "ext2", True),
    ("diskfilter mdraid1x", "ext2", True),
    ("", "btrfs", True),
])
def test_a_warning_where_grub_reboot_would_last(tmp_path, layers, file_system, warned):
    for folder in ("etc/grub.d", "boot/grub"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "tools/package/debian/60_ucodebench", tmp_path / "etc/grub.d")
    (tmp_path / "boot/ucodebench.bin").touch()
    done = menu_entry(tmp_path, tmp_path, LAYERS=layers, FILE_SYSTEM=file_system)
    assert "menuentry" in done.stdout and "grub-reboot" not in done.stdout
    assert ("unset next_entry" in done.stderr) == warned
