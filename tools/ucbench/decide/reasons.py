"""What a check says of a subject. `render` fills a reason's template with its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

NO_GO, UNKNOWN, GO, UNCHECKED = ANSWERS = "no-go", "unknown", "go", "unchecked"  # Worst first.


@dataclass(frozen=True, slots=True)
class Reason:
    answer: str
    template: str  # Besides Python's own formats it has those of render/words.py, such as `time`.
    values: Mapping[str, object]


def _reason(answer: str, template: str, **values: object) -> Reason:
    return Reason(answer, template, values)


no_go, unknown, go, unchecked = (partial(_reason, answer) for answer in ANSWERS)
