"""A decision as a row for JSON and CSV, and as an entry for people.

A row claims no more than the logs show. Where boots differ the worst counts, and an empty list
comes with the number of boots or probes that were looked at.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from ucbench.decide import freeze
from ucbench.decide.limits import Limits
from ucbench.decide.reasons import UNCHECKED, UNKNOWN
from ucbench.decide.verdict import Decision
from ucbench.render import causes, rows, words
from ucbench.render.document import Entry, Paragraph
from ucbench.render.rows import Row
from ucbench.render.tables import Layout
from ucbench.results import attempts, excess, probes
from ucbench.results.source import grouped
from ucbench.results.subjects import Subject
from ucbench.terminal import count

_FREEZES = Layout("Freeze", ["mode", "state"],
                  ["boots", "median", "worst", "floor", "stolen", "budget"], repeats=1)


def _outcome(subject: Subject) -> Row:
    boots, worst = subject.attempts, subject.worst
    return {
        "outcome": subject.outcome,
        "boots": len(boots),
        "outcomes": dict(Counter(sorted((one.outcome for one in boots), key=attempts.rank))),
        "damaged": sum(one.damaged for one in boots),
        "threads_with_outcome": max((one.threads for one in worst), default=0),
        "partly_current": any(one.partly_current for one in worst),
    }


def _update(subject: Subject) -> Row:
    updates = {update for one in subject.attempts for update in one.updates}
    hashes = {(update.revision, update.sha256) for update in updates if update.sha256}
    return {
        "live": subject.live,
        "live_answers": sorted(subject.live_answers),
        "needs": subject.needs,
        "sha256": sorted({digest for _, digest in hashes}),
        "files": sorted({update.file for update in updates if update.file}),
        "files_differ": len(hashes) > len(dict(hashes)),
    }


def _features(subject: Subject) -> Row:
    whole = [one for one in subject.attempts if one.loaded and one.is_whole("change")]
    seen = {change for one in subject.attempts for change in one.features}
    return {
        **{change: subject.features(change) for change in ("gained", "lost")},
        "inconsistent": sorted({name for one in whole for _, name in seen - set(one.features)}),
        "feature_boots": len(whole),
    }


def _probes(subject: Subject) -> Row:
    own = {name: boots for name, boots in subject.probes.items() if boots[0].record_type != "speed"}
    pooled = grouped(map(probes.over_boots, own.values()), lambda change: change.verdict)
    slower = {one.name: one.ratio
              for one in sorted(pooled.get("slower", []), key=lambda one: -(one.ratio or 0))}
    unsure = {one.name for one in pooled.get("unsure", [])}
    wider = [change for one in subject.attempts for change in one.wider_probes
             if change.record_type == "impact"]
    return {
        "slower": list(slower),
        "ratios": slower,
        "faster": [one.name for one in pooled.get("faster", [])],
        "gone": [name for name, boots in own.items() if any(b.verdict == "gone" for b in boots)],
        "unsure": [name for name, boots in own.items() if name not in slower
                   and (name in unsure or any(one.verdict == "slower" for one in boots))],
        "probes": len(own),
        "slower_across": list({f"{one.name} ({one.first.revision} -> {one.last.revision})": None
                               for one in wider if one.verdict in ("slower", "gone")}),
        "probes_across": len({one.name for one in wider}),
    }


def _freezes(subject: Subject, limits: Limits) -> Iterator[Row]:
    for group in subject.groups:
        yield {**rows.of_mode(group.key), "state": group.key.state, "boots": group.boots,
               "failures": group.failures, "median": group.median_of("time"),
               "worst": max(group.times, default=None), "floor": group.median_of("floor"),
               "stolen": group.median_of("stolen"),
               "within_budget": freeze.is_within(group, subject, limits)}


def _explanation(subject: Subject) -> Row:
    estimate = excess.estimate(subject.groups)
    return {"serial_estimate": estimate and estimate.serial,
            "parallel_estimate": estimate and estimate.parallel,
            "stragglers": [{"package": package, "core": core, "boots": boots} for
                           (package, core), boots in causes.stragglers(subject)[0].most_common()]}


def _warnings(subject: Subject) -> list[str]:
    """The messages of each code in the first boot that has it, unless a check already says it."""
    is_rung = any(one.is_rung for one in subject.attempts)  # The loss may be another rung's.
    said = {"feature-lost": is_rung or subject.features("lost"), "not-live": subject.needs}
    first: dict[str, list[tuple[str, str]]] = {}
    for attempt in subject.attempts:
        for code, findings in grouped(attempt.findings, lambda finding: finding[0]).items():
            first.setdefault(code, findings)
    return [words.first_of(f"{code}: {findings[0][1]}", len(findings))
            for code, findings in first.items() if not said.get(code)]


def answer(decision: Decision) -> Row:
    return {
        "answer": decision.answer,
        "reasons": [{"check": check, "answer": reason.answer, "message": words.message(reason)}
                    for check, reason in decision.objections],
        "unchecked": decision.checks_with(UNCHECKED),
    }


def _cautions(row: Row) -> Iterator[str]:
    if row["virtual"]:
        yield "This is a virtual machine: nothing here shows what a processor would do."
    if len(row["live_answers"]) > 1:
        yield f"The logs differ on live ({', '.join(row['live_answers'])}), and the worst counts."
    if row["inconsistent"]:
        yield f"Changed in only some boots: {words.listing(row['inconsistent'])}."
    if row["slower_across"]:
        yield ("Slower or gone across this and other updates together: "
               f"{words.listing(row['slower_across'])}.")
    if row["other_failures"]:
        yield f"{count(row['other_failures'], 'failed or damaged boot')} may be of this jump."
    if row["files_differ"]:
        yield "Updates with different hashes have the same revision."
    yield from (f"{warning}." for warning in row["warnings"])


def _facts(decision: Decision, row: Row) -> Iterator[tuple[str, Paragraph]]:
    for check, reasons in decision.checks.items():
        yield from ((check, Paragraph(words.message(one), one.answer)) for one in reasons)
    yield from (("why", Paragraph(text)) for text in causes.sentences(decision.subject))
    if row["faster"]:
        yield "faster", Paragraph(f"{words.listing(row['faster'])}.")
    for item in row["l1tf"]:
        yield "L1TF", Paragraph(f"On {item['revision']}: {rows.crossover_finding(item)}")
    yield from (("caution", Paragraph(text, UNKNOWN)) for text in _cautions(row))
    if row["sha256"] and decision.subject.has_update:
        files = f", from {words.listing(row['files'])}" if row["files"] else ""
        yield "update", Paragraph(f"SHA-256 {words.listing(row['sha256'])}{files}.")


def as_row(decision: Decision, limits: Limits, crossovers: Sequence[Row]) -> Row:
    """`crossovers` are those of its machine."""
    subject, machine = decision.subject, decision.subject.machine
    revisions = {*subject.before.split(","), *subject.target.split(",")}
    row = {
        **rows.of_machine(machine), "before": subject.before, "target": subject.target,
        "product": machine.product, "threads": machine.threads,
        **_outcome(subject), **_update(subject), **_features(subject), **_probes(subject),
        "budget": limits.budget,
        "freezes": list(_freezes(subject, limits)),
        "l1tf": [{name: found[name] for name in ("revision", "affected", "crossover")}
                 for found in crossovers if found["revision"] in revisions],
        "skipped": dict(skip for one in subject.attempts for skip in one.skips),
        "other_failures": subject.other_failures,
        "warnings": _warnings(subject),
    }
    return row | {"sentences": [fact.text for _, fact in _facts(decision, row)],
                  "type": ", ".join(subject.types) or row["machine"], **answer(decision),
                  **_explanation(subject)}


def as_entry(decision: Decision, row: Row) -> Entry:
    subject, budget = decision.subject, {True: "met", False: "OVER", None: None}
    freezes = [one | {"unit": row["unit"], "budget": budget[one["within_budget"]]}
               for one in row["freezes"]]
    names = f"{words.listing(subject.types)}: " if subject.types else ""
    return Entry(f"{decision.answer}: {words.jump(subject)} on {names}{row['machine'].strip()}",
                 decision.answer, list(_facts(decision, row)),
                 [_FREEZES(freezes)] if any(one["worst"] for one in freezes) else [])
