"""Keeps a campaign's folder. The logs are its only record of progress, so it can be resumed."""

import fcntl
import json
import os
from dataclasses import replace
from itertools import count
from pathlib import Path

from ucbench import terminal
from ucbench.errors import Failure, UsageError
from ucbench.files import output
from ucbench.log import campaign, splitter
from ucbench.log.campaign import PLAN_FILE, Plan


class CampaignFolder:
    """Holds a lock on the folder for as long as the process lives."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan = folder, plan
        folder.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another campaign is running in {folder}") from None
        if any(folder.glob("boot-*")):
            self._check_plan()
        # A smaller --boots must not hide a boot that was begun.
        boots = max(plan.boots, 1, *(campaign.number_of(name) or 0 for name in os.listdir(folder)))
        output.write(folder / PLAN_FILE, replace(plan, boots=boots).encode(), output.ANYTHING)

    def _check_plan(self) -> None:
        try:
            earlier = Plan.decode((self._folder / PLAN_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            raise UsageError(f"{self._folder} has logs but no readable {PLAN_FILE}") from None
        for name, value in vars(earlier).items():
            if name != "boots" and getattr(self._plan, name) != value:
                raise UsageError(f"{self._folder} holds a campaign with {name} {json.dumps(value)}:"
                                 " resume it with the same, or name another folder")

    def log(self, number: int) -> Path:
        return self._folder / f"boot-{number:04}-{self._plan.mode(number)}.log"

    def partial(self, number: int) -> Path:
        return self.log(number).with_suffix(".partial")

    def numbers(self) -> list[int]:
        """The boots that have a log or a partial one."""
        found = {campaign.number_of(path.name) or 0 for path in self._folder.iterdir()}
        return sorted(n for n in found if self.log(n).exists() or self.partial(n).exists())

    def marks(self, number: int) -> set[str]:
        """The marks of the boots recorded under this number, interrupted ones included."""
        log = self.log(number)
        files = [log] * log.exists() + list(self._folder.glob(f"{log.stem}.*.interrupted"))
        boots = (boot for file in files for boot in splitter.read(file))
        return {mark for boot in boots for mark in boot.marks if mark}

    def complete(self, number: int) -> None:
        self.partial(number).rename(self.log(number))
        os.fsync(self._descriptor)

    def recover(self, number: int) -> None:
        """Keeps an interrupted boot that had ended, failed or begun a load."""
        partial = self.partial(number)
        if self.log(number).exists() or not partial.exists():
            return
        boots = list(splitter.read(partial))
        was_reset = any(boot.records for boot in boots[:-1])
        if was_reset or any(map(campaign.stays_on_record, boots)):
            self.complete(number)
        else:
            names = (partial.with_suffix(f".{attempt}.interrupted") for attempt in count(1))
            kept = partial.rename(next(name for name in names if not name.exists()))
            terminal.say(f"Boot {number} was interrupted and does not count; it is kept in {kept}")
