"""The format of a campaign's folder: campaign.json, and a file for each boot.

A boot is recorded as NAME.partial, and becomes NAME.log when it has ended or run out of time. One
that was interrupted before it could show anything is set aside as NAME.N.interrupted.
"""

import json
import re
from dataclasses import asdict, dataclass

from ucbench.kernel_options import Options
from ucbench.log.boot import Boot

PLAN_FILE = "campaign.json"
UNFINISHED_SUFFIXES = (".partial", ".interrupted")
MOST_BOOTS = 100_000


@dataclass(frozen=True)
class Plan:
    bmc: str
    modes: list[str]
    options: Options
    boots: int = 0  # How many were asked for. Version 1 of the file does not say.

    def mode(self, number: int) -> str:
        return self.modes[(number - 1) % len(self.modes)]

    def answer(self, number: int) -> Options:
        return {"then": "halt", **self.options, "mode": self.mode(number)}

    def encode(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @staticmethod
    def decode(data: bytes | bytearray) -> "Plan":
        """Raises ValueError."""
        try:
            keys = json.loads(data)
            plan = Plan(keys["bmc"], [*map(str, keys["modes"])], dict(keys["options"]),
                        int(keys.get("boots", 0)))
        except (LookupError, TypeError, RecursionError, OverflowError) as error:
            raise ValueError(f"{error} is missing or wrong") from error
        if not plan.modes or plan.boots > MOST_BOOTS:
            raise ValueError(f"it has no modes, or over {MOST_BOOTS} boots")
        return plan


def number_of(file_name: str) -> int | None:
    """The boot that a file holds, finished or not."""
    match = re.match(r"boot-(\d{1,9})-.*\.(log|partial|interrupted)\b", file_name)
    return int(match[1]) if match else None


def stays_on_record(boot: Boot) -> bool:
    """Whether an interrupted boot shows something that doing it again would erase."""
    return boot.ended or boot.went_silent or bool(boot.failures)
