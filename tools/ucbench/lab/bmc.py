"""A server's BMC, through ipmitool. The password travels only in ipmitool's environment."""

import argparse
import getpass
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from ucbench import paths
from ucbench.errors import Failure, UsageError

_PASSWORD_VARIABLES = ("IPMITOOL_PASSWORD", "IPMI_PASSWORD")
_LONGEST_PASSWORD = 20
_ATTEMPTS = 3
COMMAND_SECONDS = 60
_POWER_OFF_SECONDS = 120


def add_arguments(parser: argparse.ArgumentParser, required: bool) -> None:
    group = parser.add_argument_group("BMC")
    group.add_argument("--bmc", required=required, metavar="HOST[:PORT]",
                       help="the server's BMC; there is no default")
    group.add_argument("--user", help="the account on the BMC")
    group.add_argument("--password-file", type=paths.existing, metavar="FILE",
                       help="holds the password (default: $IPMI_PASSWORD, else a prompt)")
    group.add_argument("--cipher", type=int, choices=range(18), metavar="N",
                       help="the RMCP+ cipher suite, often 3 or 17 (default: ipmitool's choice)")


def _address(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(?:(\w[\w.-]*)|\[([\w:.%]+)\])(?::(\d{1,5}))?", text)
    if not match or not 0 < int(match[3] or 623) < 1 << 16:
        raise UsageError(f"--bmc {text!r} is not HOST, HOST:PORT or [IPv6]:PORT")
    return match[1] or match[2], match[3] or "623"


def _password(file: Path | None) -> str:
    if file:
        data = file.read_bytes()
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return (data.decode(encoding, "replace").splitlines() or [""])[0]
    for name in _PASSWORD_VARIABLES:
        if name in os.environ:
            return os.environ[name]
    if sys.stdin and sys.stdin.isatty():
        return getpass.getpass("BMC password: ")
    raise UsageError("no password for the BMC: set IPMI_PASSWORD or give --password-file")


class Bmc:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.name: str = arguments.bmc
        self._answered = False
        host, port = _address(self.name)
        password = _password(arguments.password_file)
        if len(os.fsencode(password)) > _LONGEST_PASSWORD or "\0" in password:
            raise UsageError(f"an IPMI password has at most {_LONGEST_PASSWORD} bytes, and no NUL")
        self.environment = os.environ | dict.fromkeys(_PASSWORD_VARIABLES, password)
        self.command = [paths.program("ipmitool", "ipmitool"), "-I", "lanplus", "-E"]
        self.command += ["-H", host, "-p", port]
        if arguments.user:
            self.command += ["-U", arguments.user]
        if arguments.cipher is not None:
            self.command += ["-C", str(arguments.cipher)]

    def run(self, *words: str, attempts: int = _ATTEMPTS) -> str:
        for attempt in range(attempts):
            time.sleep(attempt)
            try:
                done = subprocess.run(
                    [*self.command, *words], env=self.environment, stdin=subprocess.DEVNULL,
                    capture_output=True, text=True, errors="replace", timeout=COMMAND_SECONDS,
                )
            except subprocess.TimeoutExpired:
                reason = f"no answer in {COMMAND_SECONDS} s"
                continue
            if done.returncode == 0:
                return done.stdout
            reason = last_line(done.stderr)
            if "establish" in reason:
                # Trying a wrong password again could lock the account.
                reason += " (check the address, --user, the password and --cipher)"
                if not self._answered:
                    break
        raise Failure(f"BMC {self.name}: `{' '.join(words)}` failed: {reason}")

    def is_on(self) -> bool:
        status = self.run("chassis", "power", "status")
        self._answered = True
        return status.split()[-1:] == ["on"]

    def boot_next_from(self, device: str, uefi: bool) -> None:
        """The choice lasts for one boot, so the server's own boot order is never changed."""
        answer = self.run("chassis", "bootdev", device, *["options=efiboot"] * uefi)
        if "Set Boot Device" not in answer:  # ipmitool exits with 0 even if the BMC refuses.
            raise Failure(f"BMC {self.name} refused to boot from {device}")

    def power_off(self) -> None:
        if self.is_on():
            self.run("chassis", "power", "off")
        deadline = time.monotonic() + _POWER_OFF_SECONDS
        while self.is_on():
            if time.monotonic() > deadline:
                raise Failure(f"BMC {self.name}: still on {_POWER_OFF_SECONDS} s after power off")
            time.sleep(0.5)


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["ipmitool gave no reason"])[-1]
