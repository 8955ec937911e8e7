"""tools/kexec.sh, among stand-ins for every command and file by which it could touch this host."""

import subprocess

import pytest

from support.host_command import ROOT

STAND_IN = """#!/bin/sh
name=${0##*/}
echo $name "$@" $(cat sys/devices/system/cpu/cpufreq/*/scaling_governor 2>/dev/null) >>calls
[ $name != id ] || echo 0
[ $name != sync ] || [ -z "$SIGNAL" ] || kill -$SIGNAL $PPID
case "$name $*" in $FAILS) exit 1 ;; esac
"""


class Host:
    def __init__(self, folder):
        self.folder = folder
        script = (ROOT / "tools/kexec.sh").read_text()
        for path in "/sys/", "/run/", "/usr/sbin:/sbin":
            script = script.replace(path, f"{folder}{path.partition(':')[0]}")
        (folder / "kexec.sh").write_text(script)
        (folder / "ucodebench.bzImage").touch()
        (folder / "bin").mkdir()
        for name in "kexec", "systemctl", "sync", "id":
            (folder / "bin" / name).write_text(STAND_IN)
            (folder / "bin" / name).chmod(0o755)
        for name in "cat", "dirname", "uname":
            (folder / "bin" / name).symlink_to(f"/usr/bin/{name}")
        self.files = [folder / f"sys/devices/system/cpu/cpufreq/policy{number}/scaling_governor"
                      for number in range(2)]
        for file, governor in zip(self.files, ["powersave", "schedutil"]):
            file.parent.mkdir(parents=True)
            file.write_text(governor + "\n")

    def run(self, systemd=False, **variables):
        if systemd:
            (self.folder / "run/systemd/system").mkdir(parents=True)
        done = subprocess.run(["/bin/sh", self.folder / "kexec.sh", "--yes"], text=True, timeout=60,
                              capture_output=True, env={"PATH": self.folder / "bin", **variables})
        self.calls = (self.folder / "calls").read_text().splitlines()
        return done


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_every_core_is_at_full_speed_for_the_hand_over(host):
    done = host.run(systemd=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert host.calls[-1] == "systemctl kexec performance performance"


def test_a_core_without_a_governor_is_owned_up_to(host):
    host.files[0].unlink()
    done = host.run(systemd=True)
    assert done.returncode == 0 and "cannot put every core at full speed" in done.stderr
    assert host.calls[-1] == "systemctl kexec performance"


@pytest.mark.parametrize("trouble", [
    dict(systemd=True, FAILS="systemctl*"), dict(FAILS="*--exec"), dict(), dict(FAILS="sync*"),
    dict(SIGNAL="TERM"), dict(SIGNAL="HUP"),
], ids=str)
def test_linux_is_left_as_it_was_if_it_goes_on(host, trouble):
    done = host.run(**trouble)
    assert done.returncode == 1 and "ucodebench was unloaded" in done.stderr
    assert host.calls[-1].endswith(" --unload powersave schedutil")


def test_a_kernel_that_stays_loaded_is_named(host):
    done = host.run(FAILS="*--unload")
    assert done.returncode == 1 and "STILL LOADED" in done.stderr


def test_a_refused_kernel_changes_nothing(host):
    done = host.run(FAILS="*--load*")
    assert done.returncode == 1 and "Secure Boot" in done.stderr
    assert [file.read_text() for file in host.files] == ["powersave\n", "schedutil\n"]
