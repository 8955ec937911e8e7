"""The format of a campaign's folder: campaign.json, and a file for each boot.

A boot is recorded as NAME.partial, and becomes NAME.log when it has ended or run out of time. One
that was interrupted before it could show anything is set aside as NAME.N.interrupted.
"""

import json
import re
from dataclasses import asdict, dataclass, field
from functools import cached_property

from ucbench import kernel_options
from ucbench.kernel_options import Options
from ucbench.log.boot import Boot

PLAN_FILE = "campaign.json"
UNFINISHED_SUFFIXES = (".partial", ".interrupted")
MOST_BOOTS = 100_000
EACH = ["each"]
_VERSION = 2
_MOST_NAMED = 4


@dataclass(frozen=True)
class Plan:
    """What each boot is asked. After any surveys, the boots take `turns` round and round."""

    bmc: str
    modes: list[str]
    options: Options
    boots: int = 0  # How many were asked for, surveys included. Version 1 may not say.
    variants: list[Options] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)  # Revisions, or EACH until they are known.
    surveys: int = 0  # The first boots, which only inspected in order to learn the starts.

    @cached_property
    def turns(self) -> list[Options]:
        """Each variant in each mode from each start. A variant's own mode= or like= stands."""
        turns = []
        for start in self.starts or [""]:
            for index, mode in enumerate(self.modes or ["parallel"]):
                for variant in self.variants or [{}]:
                    has_mode = variant.keys() & {"mode", "like"} or (
                        "like" in self.options and not self.modes)
                    if not has_mode or index == 0:
                        turns.append(variant | ({} if has_mode else {"mode": mode})
                                     | ({"baseline": start} if start else {}))
        return turns

    def is_survey(self, number: int) -> bool:
        return number <= self.surveys or self.starts == EACH

    def turn(self, number: int) -> Options:
        if self.is_survey(number):
            return {"mode": "inspect"}
        return self.turns[(number - self.surveys - 1) % len(self.turns)]

    def answer(self, number: int) -> Options:
        if self.is_survey(number):
            return {"then": "halt", "steps": "load", **self.turn(number)}
        return {"then": "halt", **self.options, **self.turn(number)}

    def name(self, number: int) -> str:
        """Of the boot's file, less its suffix."""
        answer = self.answer(number)
        return f"boot-{number:04}-{answer.get('mode') or answer['like']}"

    def lacks(self, have: set[int]) -> str:
        """What a folder with these boots is missing; empty if nothing."""
        wanted = min(max(self.boots, *have, 1), MOST_BOOTS)
        if not (missing := [number for number in range(1, wanted + 1) if number not in have]):
            return ""
        if not have:
            return "this server never booted"
        text = (f"{len(missing)} of the campaign's {wanted} boots have no log, "
                f"from boot {missing[0]}")
        tried = {kernel_options.join(self.turn(number)) for number in have}
        turns = dict.fromkeys(kernel_options.join(self.turn(number)) for number in missing)
        if untried := [turn for turn in turns if turn not in tried]:
            text += "; never tried: " + "; ".join(untried[:_MOST_NAMED])
            text += f"; and {len(untried) - _MOST_NAMED} more" * (len(untried) > _MOST_NAMED)
        return text + "; its starting revisions are not known yet" * (self.starts == EACH)

    def encode(self) -> str:
        return json.dumps({"version": _VERSION, **asdict(self)}, indent=2) + "\n"

    @staticmethod
    def decode(data: bytes | bytearray) -> "Plan":
        """Raises ValueError."""
        try:
            keys = json.loads(data)
            plan = Plan(keys["bmc"], [*map(str, keys["modes"])], dict(keys["options"]),
                        int(keys.get("boots", 0)), [dict(one) for one in keys.get("variants", [])],
                        [*map(str, keys.get("starts", []))], int(keys.get("surveys", 0)))
            if keys.get("version", 1) > _VERSION:
                raise ValueError("a later release of ucodebench wrote it")
        except (LookupError, TypeError, RecursionError, OverflowError) as error:
            raise ValueError(f"{error} is missing or wrong") from error
        turns = (len(plan.modes) or 1) * (len(plan.variants) or 1) * (len(plan.starts) or 1)
        if max(plan.boots, turns) > MOST_BOOTS:
            raise ValueError(f"it has over {MOST_BOOTS} boots")
        return plan


def number_of(file_name: str) -> int | None:
    """The boot that a file holds, finished or not."""
    match = re.match(r"boot-(\d{1,9})-.*\.(log|partial|interrupted)\b", file_name)
    return int(match[1]) if match else None


def stays_on_record(boot: Boot) -> bool:
    """Whether an interrupted boot shows something that doing it again would erase."""
    may_load = boot.first("update") or "baseline" in boot.options
    # The lack of `end` is one piece of damage. Any other may be the `start` record.
    lost_start = may_load and len(boot.damage) > 1
    return boot.ended or boot.went_silent or bool(boot.failures or lost_start)
