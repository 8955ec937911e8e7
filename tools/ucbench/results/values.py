"""Whether the forms' results were right in one boot."""

from dataclasses import dataclass, replace

from ucbench.results.attempts import Attempt
from ucbench.results.source import UNKNOWN, Source


@dataclass(frozen=True, slots=True)
class Wrong:
    name: str
    problem: str  # changed, cores, stuck or zeros.
    revision: str


@dataclass(frozen=True, slots=True)
class Values:
    wrong: tuple[Wrong, ...]
    spans: tuple[tuple[str, str], ...]  # The revisions between which results were compared.
    is_whole: bool

    def of(self, attempt: Attempt) -> "Values":
        """A rung answers for what it starts from and what it brings, and not for the others."""
        return replace(self, wrong=tuple(
            one for one in self.wrong
            if not attempt.is_rung or one.revision in (UNKNOWN, attempt.target)
            or one.revision in attempt.before.split(",") and one.problem != "changed"))


def parse(source: Source) -> tuple[Values, ...]:
    """One, if the forms were to run. A wrong value counts however the boot went."""
    boot, totals = source.boot, list(source.staged("values"))
    steps = boot.options.get("steps", "").strip('"').split(",").count("instructions")
    if not steps and not any(boot.each("value", "values", "form")):
        return ()
    wrong = [Wrong(fields.get("name", UNKNOWN), fields.get("problem", UNKNOWN), stage.revision)
             for stage, fields in source.staged("value")]
    wrong += [Wrong("a form that is not named", UNKNOWN, stage.revision) for stage, fields in totals
              if fields.get("wrong", "0") != "0"
              and not any(one.get("step") == stage.step for one in boot.all("value"))]
    is_whole = (boot.passed and not boot.damage and len(totals) >= max(steps, 1)
                and "values" not in boot.omitted
                and all("wrong" in keys and keys.get("forms", "0") != "0" for _, keys in totals))
    spans = ((source.stage(fields["from"]).revision, stage.revision)
             for stage, fields in totals if "from" in fields)
    return (Values(tuple(wrong), tuple(spans), is_whole),)
