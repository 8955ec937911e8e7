"""Runs the boots that a campaign's folder still lacks."""

import time
from dataclasses import dataclass

from ucbench import kernel_options, terminal
from ucbench.errors import Failure, UsageError
from ucbench.lab.campaign_folder import CampaignFolder
from ucbench.lab.console import Closed
from ucbench.lab.recorder import Outcome, Recorder, judge
from ucbench.lab.server import Server
from ucbench.log import splitter
from ucbench.log.campaign import EACH

_REBOOTS = {"reboot": "cold reboot", "warm-reboot": "warm reboot"}


@dataclass(frozen=True)
class Times:
    """In seconds."""

    timeout: float
    off: float
    window: float

    def __post_init__(self) -> None:
        if self.off + self.timeout >= self.window:
            raise UsageError(f"no boot fits in --within, since one may take {self.timeout:g} s "
                             f"after {self.off:g} s without power: lower --timeout")


class Runner:
    def __init__(self, folder: CampaignFolder, server: Server, times: Times, give_up: int) -> None:
        self._folder, self._server, self._times, self._give_up = folder, server, times, give_up
        self._window_end = time.monotonic() + times.window
        self._longest_cycle, self._longest_boot = times.off, 0.0
        self._reboot = ""  # The kind that the last boot ended with, if it did.

    def run(self, recorder: Recorder) -> None:
        folder, silent = self._folder, 0
        number = folder.next_boot()
        self._server.try_boot_device()
        while number:
            # By its time limit, and not by the boots so far: this may be the one that hangs.
            needed = self._times.timeout + self._longest_cycle * (not self._reboot)
            if time.monotonic() + needed > self._window_end:
                terminal.say(f"Boot {number} could end after --within, so it is not started. Run "
                             "the same command to resume; a lower --timeout fits more boots")
                return
            silent = 0 if self._boot(recorder, number).started else silent + 1
            log, number = folder.log(number), folder.next_boot(after=number)
            if folder.plan.starts == EACH:
                raise Failure(f"--from each: {log} is incomplete, or lists no revision newer than "
                              "the running one. The image must hold one, and be of this release")
            if number and silent == self._give_up:
                raise Failure(
                    f"stopped after {terminal.count(silent, 'boot')} in a row with no record: "
                    "check the image, the boot device (without --uefi, IPMI boots it by legacy "
                    f"BIOS) and the console in {log}")

    def _boot(self, recorder: Recorder, number: int) -> Outcome:
        folder, server, plan = self._folder, self._server, self._folder.plan
        label, answer = f"Boot {number} of {max(plan.boots, number)}", plan.answer(number)
        reboot = _REBOOTS.get(answer["then"], "") if folder.next_boot(after=number) else ""
        began = time.monotonic()
        if not self._reboot:
            # Anything received while power is off is left over from an earlier boot.
            server.power_cycle(lambda: recorder.discard(self._times.off))
        elif not server.device_stays:
            server.set_boot_device()  # A fallback: firmware may have read it already.
        server.device_stays, powered = False, time.monotonic()
        self._longest_cycle = max(self._longest_cycle, powered - began)
        try:
            # Once answered, the kernel may reset at any moment, so the boot device is set first.
            recorder.record(
                folder.partial(number), min(self._times.timeout, self._window_end - powered),
                answer, label, server.set_boot_device if reboot else lambda: None, after_reset=True)
        except (KeyboardInterrupt, SystemExit, Closed):
            recorder.settle(folder.partial(number), may_pass=False)
            # A hang in a reboot leaves no record. Only its length tells it from slow firmware.
            is_overdue = time.monotonic() - powered > 2 * self._longest_boot
            if self._reboot and is_overdue and folder.partial(number).exists():
                folder.complete(number)
            raise
        if recorder.settle(folder.partial(number)):
            terminal.say(f"{label}: no other boot followed, so that one counts")
        folder.complete(number)
        outcome = judge(folder.log(number), answer)
        if outcome.ended:
            self._longest_boot = max(self._longest_boot, time.monotonic() - powered)
        if outcome.started and not reboot:
            server.note_boot()
        turn = kernel_options.join(plan.turn(number)).replace("mode=", "")
        terminal.say(f"{label}, {turn}: {self._verdict(number, outcome)}")
        # A kernel that missed the answer has not been told to reboot.
        self._reboot = reboot if outcome.ended and not outcome.ran_other_options else ""
        return outcome

    def _verdict(self, number: int, outcome: Outcome) -> str:
        text = "; ".join(outcome.problems) or "pass"
        if self._reboot and not outcome.started:
            return (f"{text} (the server hung in the {self._reboot} after the previous boot, or "
                    "booted something else)")
        # A warm reset may keep the update, and then later boots have nothing to measure.
        outcomes = {result.get("outcome") for boot in splitter.read(self._folder.log(number))
                    for result in boot.all("result")}
        if not outcome.problems and outcomes == {"current"}:
            text += " (nothing was loaded: the CPUs were at the target revision already)"
        return text
