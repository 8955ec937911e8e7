"""Keeps a campaign's plan and folder. The logs are its record of progress, so it can resume."""

import fcntl
import json
import os
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from ucbench import kernel_options, library, terminal
from ucbench.errors import Failure, UsageError, writing
from ucbench.files import output
from ucbench.log import campaign, splitter
from ucbench.log.campaign import EACH, MOST_BOOTS, PLAN_FILE, Plan

USUAL_BOOTS = 6


def _check(plan: Plan) -> None:
    """Options that are each right may contradict each other, and that must cost no boot."""
    if plan.starts and any("baseline" in one for one in (plan.options, *plan.variants)):
        raise UsageError("--from sets baseline=, so leave it out of --options and --variant")
    if plan.modes and all(variant.keys() & {"mode", "like"} for variant in plan.variants or [{}]):
        raise UsageError("--modes would not be used: each --variant has its own mode= or like=")
    for turn in replace(plan, starts=[]).turns:
        line = kernel_options.join(options := plan.options | turn)
        if problems := library.option_problems(line):
            raise UsageError(f"a boot would run with {line}: {problems[0]}")
        if plan.starts and options.get("then") == "warm-reboot":
            raise UsageError("--from needs a cold reset, since a warm one may keep the update")


def _counted(plan: Plan, boots: int | None) -> Plan:
    """Variants and starts get whole rounds by default, and at least one boot each."""
    turns = len(plan.turns) if plan.variants or plan.starts else 1
    if boots and boots < turns:
        raise UsageError(f"--boots {boots} is too few: one round of the campaign takes {turns}")
    total = (boots or USUAL_BOOTS + -USUAL_BOOTS % turns) + plan.surveys + (plan.starts == EACH)
    if total > MOST_BOOTS:
        raise UsageError(f"--boots is limited to {MOST_BOOTS}")
    return replace(plan, boots=total if boots else max(total, plan.boots))


class CampaignFolder:
    """Holds a lock on the folder for as long as the process lives. `boots` is --boots, if given."""

    def __init__(self, folder: Path, plan: Plan, boots: int | None) -> None:
        _check(plan)
        self._folder, self._boots, self.plan = folder, boots, _counted(plan, boots)
        folder.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another campaign is running in {folder}") from None
        self._store(self._resumed(plan) if any(folder.glob("boot-*")) else plan)
        for number in self._begun():
            self._recover(number)
            self._learn_starts(number)
        if done := sum(self.log(number).exists() for number in self._begun()):
            terminal.say(f"Resuming: {done} of {max(self.plan.boots, done)} boots are done")

    def _resumed(self, plan: Plan) -> Plan:
        try:
            earlier = Plan.decode((self._folder / PLAN_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            raise UsageError(f"{self._folder} has logs but no readable {PLAN_FILE}") from None
        for name in ("bmc", "options", "variants", "starts", "modes"):
            value = EACH if name == "starts" and earlier.surveys else getattr(earlier, name)
            if getattr(plan, name) != value:
                raise UsageError(f"{self._folder} holds a campaign with {name} {json.dumps(value)}:"
                                 " resume it with the same, or name another folder")
        return earlier

    def _begun(self) -> list[int]:
        return sorted({campaign.number_of(name) or 0 for name in os.listdir(self._folder)} - {0})

    def _store(self, plan: Plan) -> None:
        self.plan, begun = _counted(plan, self._boots), max(self._begun(), default=0)
        # A survey that failed is done again, and a smaller --boots must not hide a boot.
        self._last = self.plan.boots + (begun if plan.starts == EACH else 0)
        stored = replace(self.plan, boots=max(self.plan.boots, begun))
        output.write(self._folder / PLAN_FILE, stored.encode(), output.ANYTHING)

    def _learn_starts(self, number: int) -> None:
        """From a survey: the firmware's revision, and each in the image below the target."""
        if self.plan.starts != EACH or not self.log(number).exists():
            return
        for boot in splitter.read(self.log(number)):
            newer = [fields["revision"] for fields in boot.all("newer") if "revision" in fields]
            if newer and not boot.damage and (running := boot.first("result").get("before")):
                target = self.plan.options.get("revision", "").lower().removeprefix("0x")
                older = takewhile(lambda one: one[2:] != target.lstrip("0"), newer[:-1])
                plan = replace(self.plan, starts=[running, *older], surveys=number)
                terminal.say(f"Starting revisions: {', '.join(plan.starts)}")
                return self._store(plan)

    def log(self, number: int) -> Path:
        return self._folder / f"{self.plan.name(number)}.log"

    def partial(self, number: int) -> Path:
        return self.log(number).with_suffix(".partial")

    def next_boot(self, after: int = 0) -> int | None:
        numbers = range(after + 1, self._last + 1)
        return next((number for number in numbers if not self.log(number).exists()), None)

    def marks(self) -> set[str]:
        """Of every boot so far, interrupted ones included."""
        boots = (boot for file in self._folder.glob("boot-*") for boot in splitter.read(file))
        return {mark for boot in boots for mark in boot.marks if mark}

    def complete(self, number: int) -> None:
        with writing(self.log(number)):
            self.partial(number).rename(self.log(number))
            os.fsync(self._descriptor)
        self._learn_starts(number)

    def _recover(self, number: int) -> None:
        """Keeps an interrupted boot that had ended, failed or begun a load."""
        partial = self.partial(number)
        if self.log(number).exists() or not partial.exists():
            return
        boots = list(splitter.read(partial))
        was_reset = any(boot.records for boot in boots[:-1])
        if was_reset or any(map(campaign.stays_on_record, boots)):
            self.complete(number)
            terminal.say(f"Boot {number} was interrupted, and counts: a new try could hide a hang")
        else:
            names = (partial.with_suffix(f".{attempt}.interrupted") for attempt in count(1))
            kept = partial.rename(next(name for name in names if not name.exists()))
            terminal.say(f"Boot {number} was interrupted and does not count; it is kept in {kept}")
