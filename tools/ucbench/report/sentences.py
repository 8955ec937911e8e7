"""Puts a decision's row into plain words, and lays out the opening of the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

from ucbench import units
from ucbench.report import cells
from ucbench.report.cells import Row
from ucbench.report.document import (
    MOST_UNFOLDED, TONES, Block, Entry, Fact, Heading, Paragraph, Table,
)
from ucbench.steps import l1tf
from ucbench.steps.load import mode_label, revisions_label, strategy_label
from ucbench.steps.runs import GOOD_OUTCOMES
from ucbench.steps.step import UNKNOWN
from ucbench.terminal import count

_FAILURES = {
    "hung": "It did not take: {threads} hung",
    "faulted": "It did not take: {threads} faulted",
    "mismatch": "It did not take: {threads} did not end at the target, or reported a failure",
    "ignored": "It did not take: {threads} ignored the write",
    "refused": "Not loaded: it was refused for {threads}",
    "no-match": "Not loaded: no update fits {threads}",
    "not-reached": "It did not take: the run stopped before it reached {threads}",
    "failed": "Not confirmed: the run passed, but the boot failed or never ended",
    "unknown": "Not confirmed: the log has no result that can be trusted",
}
_MOST_NAMES = 8


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return _and([*names[:_MOST_NAMES], f"{more} more"] if more > 1 else names)


def _has_update(row: Row) -> bool:
    """If the CPUs are current, the target is only the best that the files hold."""
    return bool(row["outcome"] != "current" and row["target"] != UNKNOWN)


def _revisions(row: Row) -> str:
    return revisions_label(row) if _has_update(row) else str(row["before"])


def _outcome(row: Row) -> Fact:
    outcome, counts = row["outcome"], row["outcomes"]
    boots = count(counts[outcome], "boot")
    if outcome not in GOOD_OUTCOMES:
        some = row["threads_with_outcome"] or "some"
        threads = f"{some} of {row['threads']} threads"
        what = _FAILURES.get(outcome, "It did not take: the outcome was {outcome}")
        share = f"{counts[outcome]} of {row['boots']} boots" if row["boots"] > 1 else boots
        text = f"{what.format(threads=threads, outcome=outcome)}, in {share}."
        if others := [f"{number} {name}" for name, number in counts.items() if name != outcome]:
            text += f" The rest: {', '.join(others)}."
        return Fact("Outcome", text, "bad")
    threads = f"all {row['threads']} threads" if row["threads"] != "1" else "the only thread"
    if row["partly_current"]:
        threads = "every thread that needed it"
    text = {
        "updated": f"It took on {threads}, in {boots}.",
        "reloaded": f"It was written again without a fault, in {boots}. A reload cannot be "
                    "verified, and may take less time than an upgrade.",
        "ready": f"It fits, and would be loaded on {threads}. Nothing was written.",
    }.get(outcome, f"Nothing newer to load: the CPUs already run {row['before']}.")
    return Fact("Outcome", text, "good" if outcome == "updated" and not row["virtual"] else "")


def _live(row: Row) -> Iterator[Fact]:
    if not _has_update(row):
        return
    if row["live"] == "no":
        reason = (f"it needs {row['needs']} or later first, from firmware or an early load"
                  if row["needs"] else "see the cautions" if row["warnings"] else "the log says no")
        text, tone = f"Do not load it under a running OS: {reason}.", "caution"
    elif row["live"] == "unknown":
        text, tone = "Nothing says that it is safe to load under a running OS.", "caution"
    elif row["lost"]:
        text = "Its header allows a live load, but software that uses a lost feature would fault."
        tone = "caution"
    elif row["outcome"] in GOOD_OUTCOMES:
        text, tone = f"Its header allows a load under a running OS, from {row['before']}.", "good"
    else:
        text, tone = "Its header allows a live load, but see the outcome.", ""
    if len(row["live_answers"]) > 1:
        text += f" The logs differ ({', '.join(row['live_answers'])}), and the worst counts."
    yield Fact("Live load", text, tone)


def _modes(freezes: list[Row], within_budget: bool | None) -> list[str]:
    """As in "parallel (spin, idle)". States are left out if all are `spin`."""
    states = defaultdict(list)
    for freeze in freezes:
        if freeze["within_budget"] is within_budget:
            states[mode_label(freeze)].append(freeze["state"])
    if all(freeze["state"] == "spin" for freeze in freezes):
        return list(states)
    return [f"{mode} ({', '.join(names)})" for mode, names in states.items()]


def _freeze(row: Row) -> Iterator[Fact]:
    if not row["freezes"]:
        return
    timed = [freeze for freeze in row["freezes"] if freeze["worst"]]
    the = "By virtual times, the" if row["virtual"] else "The"
    if not timed:
        yield Fact("Freeze", "No run gave a time that counts.")
    elif row["budget"] is None or row["unit"] != "us":
        low, high = (pick(timed, key=itemgetter("worst")) for pick in (min, max))
        ends = [f"{units.show(end['worst'], row['unit'])} with {strategy_label(end)}"
                for end in (low, high)]
        span = ends[0] if low is high else f"from {ends[0]} to {ends[1]}"
        text = f"{the} worst freeze is {span}."
        if row["budget"] is not None:
            text += " The TSC rate is unknown, so the budget cannot be checked."
        yield Fact("Freeze", text, "" if row["budget"] is None else "bad")
    else:
        met, over, unjudged = (_modes(row["freezes"], answer) for answer in (True, False, None))
        text = (f"{the} budget of {units.show(row['budget'])} "
                f"is met by {_and(met) if met else 'no mode'}.")
        if over:
            text += f" Over it: {_and(over)}."
        if unjudged:
            text += f" Not judged, since a boot failed or is damaged: {_and(unjudged)}."
        yield Fact("Freeze", text, "bad" if not met else "caution" if over or unjudged else "good")


def _features(row: Row) -> Iterator[Fact]:
    parts = [f"{way.title()}: {', '.join(row[way])}." for way in ("lost", "gained") if row[way]]
    if row["inconsistent"]:
        parts.append(f"Not in every boot: {', '.join(row['inconsistent'])}.")
    if row["feature_boots"] and not row["lost"]:
        parts.append("None was lost." if parts else "None was gained or lost.")
    elif not row["feature_boots"] and row["freezes"]:
        parts.append(f"No intact, passing boot shows {'what else' if parts else 'what'} changed.")
    if parts:
        yield Fact("Features", " ".join(parts), "caution" if row["lost"] else "")


def _speed(row: Row) -> Iterator[Fact]:
    parts = []
    if row["slower"]:
        slower = [f"{name} takes {row['ratios'][name]:.2f} times as long" for name in row["slower"]]
        parts.append(f"Slower: {', '.join(slower)}.")
    elif row["probes"]:
        parts.append(f"Of {count(row['probes'], 'probe')}, none was shown to be slower.")
    labels = {"gone": "Gone", "faster": "Faster", "unsure": "Too noisy to tell"}
    parts += [f"{label}: {_some(row[name])}." for name, label in labels.items() if row[name]]
    if row["slower_across"]:
        parts.append("Slower or gone across this and other updates together: "
                     f"{_some(row['slower_across'])}.")
    elif row["probes_across"] and not row["probes"]:
        parts.append("Measured only across this and other updates together, where no probe was "
                     "shown to be slower.")
    if parts:
        moved = row["slower"] or row["gone"] or row["slower_across"]
        yield Fact("Speed", "By virtual times. " * row["virtual"] + " ".join(parts),
                   "caution" if moved else "")
    elif row["outcome"] == "updated":
        yield Fact("Speed", "Not measured. Boot with steps=costs,load,costs to see what it slows.")


def _cautions(row: Row) -> Iterator[str]:
    if row["virtual"]:
        yield "This is a virtual machine: nothing here shows what a processor would do."
    if row["damaged"]:
        yield f"Records are missing from {count(row['damaged'], 'boot')}."
    if row["other_failures"]:
        yield (f"Not counted: {count(row['other_failures'], 'failed or damaged boot')} with no "
               "update in the log, which may be of this machine type.")
    if row["files_differ"]:
        yield "Updates with different hashes have the same revision."
    yield from (f"{warning}." for warning in row["warnings"])


def facts(row: Row) -> list[Fact]:
    """The outcome is first."""
    found = [_outcome(row), *_live(row), *_freeze(row), *_features(row), *_speed(row)]
    if row["outcome"] == "ready":
        found.append(Fact("Next", "Boot with mode=parallel steps=costs,load,costs to learn the "
                                  "freeze, the features that change and what gets slower."))
    found += [Fact("L1TF", f"On {item['revision']}: {l1tf.finding(item)}") for item in row["l1tf"]]
    found += [Fact("Caution", text, "caution") for text in _cautions(row)]
    if row["skipped"]:
        by_reason = defaultdict(list)
        for name, reason in row["skipped"].items():
            by_reason[reason].append(name)
        skips = (f"{_and(names)} ({reason})" for reason, names in by_reason.items())
        found.append(Fact("Skipped", f"Not measured: {'; '.join(skips)}."))
    if row["sha256"] and _has_update(row):
        files = f", from {_some(row['files'])}" if row["files"] else ""
        found.append(Fact("Update", f"SHA-256 {_and(row['sha256'])}{files}."))
    return found


def _freeze_table(row: Row) -> Table | None:
    times = ["median", "worst", "floor", "stolen"]
    answers = {True: "met", False: "OVER", None: UNKNOWN}
    body = [
        [mode_label(freeze), freeze["state"], str(freeze["boots"]),
         *cells.times(freeze | {"unit": row["unit"]}, times), answers[freeze["within_budget"]]]
        for freeze in row["freezes"]
    ]
    table = Table("Freeze", 2, ["mode", "state", "boots", *times, "budget"],
                  cells.without_repeats(body, 1))
    timed = any(freeze["worst"] for freeze in row["freezes"])
    return cells.without_empty_columns(table) if timed else None


def _overview_cells(row: Row) -> dict[str, str]:
    """By the label of the fact that each one sums up."""
    worst = [freeze["worst"] for freeze in row["freezes"] if freeze["worst"]]
    ends = dict.fromkeys(units.show(pick(worst, default=None), row["unit"]) for pick in (min, max))
    met = sum(freeze["within_budget"] is True for freeze in row["freezes"])
    budget = f" ({met}/{len(row['freezes'])})" if row["budget"] and worst else ""
    slower = [*row["slower"], *row["slower_across"], *(f"{name} (gone)" for name in row["gone"])]
    cautions = len(list(_cautions(row)))
    return {
        "Outcome": row["outcome"],
        "Live load": row["live"] if _has_update(row) else UNKNOWN,
        "Features": ", ".join(row["lost"]) or ("none" if row["feature_boots"] else UNKNOWN),
        "Speed": ", ".join(slower) or ("none shown" if row["probes"] else UNKNOWN),
        "Freeze": " to ".join(ends) + budget,
        "Caution": str(cautions or UNKNOWN),
    }


def _overview(entries: list[tuple[Entry, Row]]) -> Table:
    """A machine type goes by its product's name, unless another shares that."""
    products = Counter({row["machine"]: row["product"] for _, row in entries}.values())
    body, tones = [], []
    for entry, row in entries:
        short = row["product"] and products[row["product"]] == 1 and not row["virtual"]
        summaries = _overview_cells(row)
        by_label = {fact.label: fact.tone for fact in entry.facts}
        body.append([row["product" if short else "machine"], _revisions(row), *summaries.values()])
        tones.append(["", "", *(by_label.get(label, "") for label in summaries)])
    freeze = "worst freeze" + " (in budget)" * bool(entries[0][1]["budget"])
    header = ["machine", "revisions", "outcome", "live", "lost", "slower", freeze, "cautions"]
    return Table("At a glance", 7, header, body, tones)


def blocks(rows: list[Row]) -> Iterator[Block]:
    """What needs attention comes first."""
    yield Heading("Decision")
    if not rows:
        yield Paragraph("There is none: no log shows an update being loaded or inspected.")
    entries = [
        (Entry(f"{_revisions(row)} on {row['machine']}", facts(row), _freeze_table(row)), row)
        for row in rows
    ]
    entries.sort(key=lambda pair: TONES.index(pair[0].tone))
    if len(rows) > 1:
        yield _overview(entries)
    for entry, _ in entries:
        yield entry._replace(folded=len(rows) > MOST_UNFOLDED and entry.tone != "bad")
