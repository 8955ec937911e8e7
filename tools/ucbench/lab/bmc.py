"""Controls a server's power and boot device over IPMI, by running ipmitool.

The password is passed only in ipmitool's environment.
"""

import argparse
import getpass
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from ucbench import paths, units
from ucbench.errors import Failure, UsageError
from ucbench.lab.power import REQUEST_SECONDS, Power

_PASSWORD_VARIABLES = ("IPMITOOL_PASSWORD", "IPMI_PASSWORD")
_LONGEST_PASSWORD = 20
_ATTEMPTS = 3
_PRIVILEGES = ("user", "operator", "administrator")
# ipmitool uses this suite, without saying so, if the BMC does not list its own.
_FALLBACK_CIPHER = "3"
# Set System Boot Options, parameter 3 (IPMI 2.0 section 28.12): keep the boot device past the
# 60 s time-out, and past resets that the BMC did not order.
_KEEP_BOOT_DEVICE = ("raw", "0x00", "0x08", "0x03", "0x1f")
_MAY_BE_OFF = ("IPMI over LAN may be turned off, as it is on many new servers. Turn it on in the "
               "BMC, or use --bmc https://HOST and --console-command")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("BMC")
    group.add_argument("--bmc", metavar="HOST[:PORT]",
                       help="the server's BMC, over IPMI; there is no default")
    group.add_argument("--user", help="the account on the BMC")
    group.add_argument("--password-file", type=paths.existing, metavar="FILE",
                       help="holds the password (default: $IPMI_PASSWORD, else a prompt)")
    group.add_argument("--cipher", type=int, choices=range(18), metavar="N",
                       help="the RMCP+ cipher suite, often 3 or 17 (default: ipmitool's choice)")
    group.add_argument("--privilege", type=str.lower, choices=_PRIVILEGES, metavar="LEVEL",
                       help="the session's level: user, operator or administrator (the default)")
    group.add_argument("--request-timeout", type=units.time_limit, metavar="TIME",
                       default=f"{REQUEST_SECONDS}s",
                       help="for one request, or one run of --power-command (default: %(default)s)")


def split_address(text: str) -> tuple[str, str | None] | None:
    """The host and port of HOST, HOST:PORT or [IPv6]:PORT. None for anything else."""
    match = re.fullmatch(r"(?:(\w[\w.-]*)|\[([\w:.%]+)\])(?::(\d{1,5}))?", text)
    if not match or not 0 < int(match[3] or 1) < 1 << 16:
        return None
    return match[1] or match[2], match[3]


def read_password(file: Path | None) -> str:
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


def _login_advice(verbose_output: str) -> str:
    """ipmitool's last line is the same for a refusal and for silence. With -v it says more."""
    if "RAKP" in verbose_output:
        return "the login was refused: check --user, the password and --privilege"
    if "Get Auth Capabilities error" in verbose_output:
        return f"no answer: check the address. {_MAY_BE_OFF}"
    return f"check --user, the password, --privilege and --cipher. {_MAY_BE_OFF}"


class Bmc(Power):
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.name: str = arguments.bmc
        self.identity, self.label = self.name, f"BMC {self.name}"
        self._logged_in = False
        self._seconds: float = arguments.request_timeout
        if not (address := split_address(self.name)):
            raise UsageError(
                f"--bmc {self.name!r} is not HOST, HOST:PORT, [IPv6]:PORT or https://HOST")
        host, port = address
        password = read_password(arguments.password_file)
        if len(os.fsencode(password)) > _LONGEST_PASSWORD or "\0" in password:
            raise UsageError(f"an IPMI password has at most {_LONGEST_PASSWORD} bytes, and no NUL")
        self.environment = os.environ | dict.fromkeys(_PASSWORD_VARIABLES, password)
        self.command = [paths.program("ipmitool", "ipmitool"), "-I", "lanplus", "-E"]
        self.command += ["-H", host, "-p", port or "623"]
        if arguments.user:
            self.command += ["-U", arguments.user]
        if arguments.cipher is not None:
            self.command += ["-C", str(arguments.cipher)]
        if arguments.privilege:
            self.command += ["-L", arguments.privilege.upper()]
        self._cipher_known = arguments.cipher is not None

    def run(self, *words: str, attempts: int = _ATTEMPTS, says: str = "") -> str:
        verbose = [] if self._logged_in else ["-v"]
        for attempt in range(attempts):
            time.sleep(attempt)
            try:
                done = subprocess.run(
                    [*self.command, *verbose, *words], env=self.environment,
                    stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                    timeout=self._seconds,
                )
            except subprocess.TimeoutExpired:
                reason = f"no answer in {self._seconds:g} s"
                if not self._logged_in:
                    reason += f". {_MAY_BE_OFF}"
                continue
            if done.returncode == 0 and says in done.stdout:
                self._logged_in = True
                self._remember_cipher(done.stderr)
                return done.stdout
            reason = (done.stderr.strip().splitlines() or ["ipmitool gave no reason"])[-1]
            if "establish" in reason and not self._logged_in:
                reason += f" ({_login_advice(done.stderr)})"
                break  # Trying a wrong password again could lock the account.
        raise Failure(f"{self.label}: `{' '.join(words)}` failed: {reason}")

    def _remember_cipher(self, verbose_output: str) -> None:
        """Without -C every call asks the BMC for its suites: 10 s lost if it does not reply."""
        if not self._cipher_known:
            chosen = re.search(r"best available cipher suite (\d+)", verbose_output)
            self.command += ["-C", chosen[1] if chosen else _FALLBACK_CIPHER]
            self._cipher_known = True

    def is_on(self) -> bool:
        status = self.run("chassis", "power", "status").strip()
        if not status.endswith((" on", " off")):
            raise Failure(f"{self.label}: cannot tell the power state from {status!r}")
        return status.endswith(" on")

    def keep_boot_device(self) -> bool:
        """Asks the BMC not to clear the boot device before it is used. False if it refuses."""
        try:
            self.run(*_KEEP_BOOT_DEVICE, attempts=1)
        except Failure:
            return False
        return True

    def boot_next_from(self, device: str, uefi: bool) -> None:
        # ipmitool exits with 0 even if the BMC refuses.
        self.run("chassis", "bootdev", device, *["options=efiboot"] * uefi, says="Set Boot Device")

    def restore_boot_device(self, is_set: bool) -> None:
        if is_set:
            self.boot_next_from("none", False)

    def power_on(self) -> None:
        self.run("chassis", "power", "on")

    def request_off(self) -> None:
        self.run("chassis", "power", "off")
