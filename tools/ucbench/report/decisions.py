"""The facts of each decision: one row for each machine type and pair of revisions.

A row claims no more than the logs show. Where boots differ the worst counts, and an empty list
comes with the number of boots or probes that were looked at.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

from ucbench.report import sentences
from ucbench.report.cells import Row
from ucbench.report.verdict import is_within
from ucbench.steps import attempts, impact, l1tf
from ucbench.steps.attempts import Attempt, Subject
from ucbench.steps.load import identify
from ucbench.steps.runs import FREEZES, GOOD_OUTCOMES, Group, Key
from ucbench.steps.step import UNKNOWN, Machine, revision_order
from ucbench.study import Study


def _by_machine(rows: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    index = defaultdict(list)
    for row in rows:
        index[row["machine"], row["unit"]].append(row)
    return index


def _subjects(pooled: dict[Subject, list[Attempt]]) -> dict[Subject, list[Attempt]]:
    """A boot that does not show where it started counts against every upgrade to its target."""
    upgrades = defaultdict(list)
    for subject in pooled:
        if subject.before not in (UNKNOWN, subject.target):
            upgrades[subject._replace(before=UNKNOWN)].append(subject)
    merged: dict[Subject, list[Attempt]] = defaultdict(list)
    for subject, boots in pooled.items():
        if not subject.is_blank:
            for owner in upgrades.get(subject, [subject]):
                merged[owner] += boots
    return merged


def _outcome(boots: list[Attempt]) -> Row:
    counts = Counter(sorted((boot.outcome for boot in boots), key=attempts.rank))
    outcome = next(iter(counts))
    worst = [boot for boot in boots if boot.outcome == outcome]
    return {
        "outcome": outcome,
        "boots": len(boots),
        "outcomes": dict(counts),
        "damaged": sum(boot.damaged for boot in boots),
        "threads_with_outcome": max(boot.threads for boot in worst),
        "partly_current": any(boot.partly_current for boot in worst),
    }


def _update(subject: Subject, boots: list[Attempt]) -> Row:
    updates = list(dict.fromkeys(update for boot in boots for update in boot.updates))
    # The kernel judges `live` only for an update that it would write.
    judged = [update for boot in boots if boot.outcome != "current" for update in boot.updates]
    answers = {update.live for update in judged or updates}
    answers |= {"unknown" for boot in boots if "update" in boot.omitted}
    lowest = min(map(revision_order, subject.before.split(",")))
    needs = [update.minimum for update in judged if subject.before != UNKNOWN
             and update.live == "no" and revision_order(update.minimum) > lowest]
    hashes = {(update.revision, update.sha256) for update in updates if update.sha256}
    return {
        "live": "no" if "no" in answers else "yes" if answers == {"yes"} else "unknown",
        "live_answers": sorted(answers),
        "needs": max(needs, key=revision_order, default=None),
        "sha256": sorted({digest for _, digest in hashes}),
        "files": sorted({update.file for update in updates if update.file}),
        "files_differ": len(hashes) > len(dict(hashes)),
    }


def _features(boots: list[Attempt]) -> Row:
    seen = Counter(change for boot in boots for change in boot.changes)
    # A damaged log or a digest may lack just the record of a change.
    whole = [boot for boot in boots if boot.loaded and boot.outcome in GOOD_OUTCOMES
             and not boot.damaged and "change" not in boot.omitted]
    return {
        **{way: sorted(name for change, name in seen if change == way)
           for way in ("gained", "lost")},
        "inconsistent": sorted(
            {change[1] for change in seen if any(change not in boot.changes for boot in whole)}
        ),
        "feature_boots": len(whole),
    }


def _probes(subject: Subject, rows: list[Row]) -> Row:
    """Probes that were compared across several updates cannot be laid at the door of one."""
    befores, targets = subject.before.split(","), subject.target.split(",")
    own, wider = [], []
    for row in filter(impact.spans_update, rows):
        span = [row["from_revision"], subject.before, subject.target, row["revision"]]
        if row["from_revision"] in befores and row["revision"] in targets:
            own.append(row)
        elif span == sorted(span, key=revision_order) and subject.before != subject.target:
            wider.append(row)

    def names(found: Iterable[Row]) -> list[str]:
        return list(dict.fromkeys(row["name"] for row in found))

    slower = [row for row in own if row["verdict"] == "slower"]
    slower.sort(key=itemgetter("ratio"), reverse=True)
    doubtful = (row for row in own if row["verdict"] == "unsure" or row["slower"])
    return {
        "slower": names(slower),
        "ratios": {row["name"]: row["ratio"] for row in reversed(slower)},
        "faster": names(row for row in own if row["verdict"] == "faster"),
        "gone": names(row for row in own if row["gone"]),
        "unsure": [name for name in names(doubtful) if name not in names(slower)],
        "probes": len(names(own)),
        "slower_across": [f"{row['name']} ({impact.revisions(row)})"
                          for row in wider if row["slower"] or row["gone"]],
        "probes_across": len(names(wider)),
    }


def _freeze(key: Key, group: Group, budget_us: float | None, doubtful: bool) -> Row:
    worst, within = max(group.times, default=None), None
    if worst and budget_us is not None and key.machine.unit == "us":
        within = is_within(worst, budget_us)
        if within and (doubtful or group.failures or group.damaged):
            within = None  # The boot that gave no time may have been the slow one.
    return {
        **{name: value for name, value in identify(key).items()
           if name in ("kind", "mode", "settings")},
        "state": key.state,
        "boots": group.boots,
        "failures": group.failures,
        "median": group.median_of("time"),
        "worst": worst,
        "floor": group.median_of("floor"),
        "stolen": group.median_of("stolen"),
        "within_budget": within,
    }


def _findings(boots: list[Attempt], row: Row) -> list[str]:
    """The messages of each code in the first boot that has it, unless the row already says it."""
    said = {"feature-lost": row["lost"], "not-live": row["needs"]}
    first: dict[str, Attempt] = {}
    messages: dict[str, list[str]] = defaultdict(list)
    for boot in boots:
        for code, message in boot.findings:
            if not said.get(code) and first.setdefault(code, boot) is boot:
                messages[code].append(message)
    return [
        f"{code}: {texts[0]}" + f" (and {len(texts) - 1} more)" * (len(texts) > 1)
        for code, texts in messages.items()
    ]


def rows(study: Study, budget_us: float | None = None) -> Iterator[Row]:
    pooled: dict[Subject, list[Attempt]] = study.pooled["attempts"]
    groups = defaultdict(list)
    for key, group in study.ordered_groups():
        if key.kind in FREEZES:
            groups[Subject(key.machine, key.before, key.target)].append((key, group))
    impacts = _by_machine(impact.rows(study.pooled["impact"]))
    crossovers = _by_machine(l1tf.crossover_rows(study.pooled["crossovers"]))
    strays: Counter[Machine | None] = Counter()
    for subject, boots in pooled.items():
        if subject.is_blank:
            strays[subject.machine if subject.machine.signature else None] += len(boots)
    for subject, boots in sorted(_subjects(pooled).items(), key=itemgetter(0)):
        machine, before, target = subject
        place = str(machine), machine.unit
        revisions = {*before.split(","), *target.split(",")}
        doubtful = any(boot.outcome == "unknown" for boot in boots)
        row: Row = {
            **machine.columns, "before": before, "target": target,
            "product": machine.product, "threads": machine.threads,
            **_outcome(boots), **_update(subject, boots), **_features(boots),
            **_probes(subject, impacts[place]),
            "budget": budget_us,
            "freezes": [_freeze(*item, budget_us, doubtful) for item in groups[subject]],
            "l1tf": [
                {name: found[name] for name in ("revision", "affected", "crossover")}
                for found in crossovers[place] if found["revision"] in revisions
            ],
            "skipped": dict(skip for boot in boots for skip in boot.skips),
            "other_failures": strays[machine] + strays[None],
        }
        row["warnings"] = _findings(boots, row)
        row["sentences"] = [fact.text for fact in sentences.facts(row)]
        yield row
