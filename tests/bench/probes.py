"""Tries `snapshot` and `compare` on this machine: each snapshot against the one before.

Usage: probes.py COMPARISONS [FOLDER]. Snapshots that the folder already has are used as they are.
It also gets series.txt, a sample of the series for tests/recordings/.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ucbench.decide.limits import Limits
from ucbench.decide.verdict import decide_one
from ucbench.fleet import cpu_values
from ucbench.log import splitter
from ucbench.results import study

COMMAND = Path(__file__).resolve().parents[2] / "tools" / "ucodebench"
RECORDED_SNAPSHOTS, RECORDED_EVERY = 10, 200


def take(path):
    """Gives the seconds that it took. A busy host makes the status 1, and is counted later."""
    start = time.monotonic()
    done = subprocess.run([COMMAND, "snapshot", "-o", path], capture_output=True, text=True)
    if not path.exists():
        sys.exit(done.stderr)
    return time.monotonic() - start


def doubled(found):
    """Each form has a verdict of its own, so doubling all shows what becomes of any one."""
    ((snapshot, values),) = found.snapshots
    rows = {name: replace(row, reading=(2 * row.reading[0], *row.reading[1:]))
            for name, row in snapshot.rows.items() if "family" in row.fields}
    return replace(found, snapshots=[(replace(snapshot, rows=snapshot.rows | rows), values)])


def compare(old, new):
    (subject,) = study.against(old, new).subjects
    (planted,) = study.against(old, doubled(new)).subjects
    reasons = decide_one(planted, Limits(max_regress=0.1)).checks["speed"]
    named = sum(bool(one.family) for reason in reasons for one in reason.values.get("past", ()))
    changes = subject.attempts[0].probes
    forms = [row for row in new.snapshots[0][0].rows.values() if "family" in row.fields]
    wide = decide_one(subject, Limits(max_slowdown=0.25))
    return {"slower": [one.name for one in changes if one.verdict == "slower"],
            "no-go": decide_one(subject, Limits(max_regress=0.1)).answer == "no-go",
            "unsure": statistics.mean(one.verdict == "unsure" for one in changes),
            "named": named / len(forms), "go": wide.answer == "go",
            "noisy": [name for _, one in wide.objections for name in one.values.get("names", ())],
            "busy": bool(subject.busy)}


def published(signature):
    """The corpus's latencies for this core."""
    folder = Path(os.environ.get("CORPUS") or "/nonexistent", "latency")
    number = signature >> 4 & 0xF | signature >> 12 & 0xF0
    model = f"{cpu_values.family_of(signature):02x}-{number:02x}"
    for line in (folder / "sources.tsv").read_text().splitlines() if folder.is_dir() else ():
        core, models, _ = line.split("\t")
        if model in models.split():
            rows = (folder / f"{core}.tsv").read_text().splitlines()[1:]
            return {name: float(cycles) for name, cycles in map(str.split, rows)}
    return {}


def agreement(rows, figures):
    """A name that is no form of ours counts as a miss."""
    return statistics.mean(
        name in rows and abs(rows[name].cycles - cycles) <= max(cycles / 10, 0.15)
        for name, cycles in figures.items())


def record(logs):
    for number, path in enumerate(logs[:RECORDED_SNAPSHOTS]):
        boot = splitter.parse(path.read_bytes())[0]
        for row in boot.all("cost") + boot.all("form")[::RECORDED_EVERY]:
            yield (f"{number} {row['name']} {row.get('kind') == 'latency':d} "
                   f"{float(row['period']) * 1000:.0f} "
                   f"{float(boot.first('host')['unrest']) * 1000:.0f} {row['series']}\n")


def main(comparisons, folder):
    folder.mkdir(parents=True, exist_ok=True)
    logs = [folder / f"{number:03}.log" for number in range(comparisons + 1)]
    seconds = [take(path) for path in logs if not path.exists()]
    (folder / "series.txt").write_text("".join(record(logs)))
    old = study.read(logs[:1])
    machine = old.snapshots[0][0].stage.machine
    figures = published(int(machine.signature, 16))
    pairs, agreeing, products, loads = [], [], [], []
    for path in logs[1:]:
        new = study.read([path])
        pairs.append(compare(old, new))
        rows, old = new.snapshots[0][0].rows, new
        products.append(rows["multiply-chain"].cycles)
        loads.append(rows["load-chain"].cycles)
        agreeing += [agreement(rows, figures)] if figures else []

    def share(key):
        return 100 * statistics.mean(one[key] if key in ("named", "unsure") else bool(one[key])
                                     for one in pairs)

    print(f"{machine.model}, signature {machine.signature}: {len(pairs)} pairs")
    results = [
        ("Pairs with nothing changed that call anything slower, %", share("slower"), 0, 5),
        ("  and past the limit of 10%", share("no-go"), 0, 5),
        ("A doubled form is named, %", share("named"), 95, 100),
        ("Pairs that are go at 25%, %", share("go"), 0, 100),
        ("Pairs with a host too busy, %", share("busy"), 0, 100),
        ("Probes and forms that are unsure, %", share("unsure"), 0, 100),
        ("Cycles of a multiplication", statistics.median(products), 2.94, 3.06),
        # No x86-64 core reads L1D faster. A chain that does has found a shortcut.
        ("Cycles of a load", statistics.median(loads), 3, 10),
    ]
    if seconds:
        results.append(("Seconds of the longest snapshot", max(seconds), 0, 15))
    if figures:
        results += [(f"Of {len(figures)} published latencies agree, %, in the median snapshot",
                     100 * statistics.median(agreeing), 95, 100),
                    ("  and in the worst", 100 * min(agreeing), 0, 100)]
    else:
        print("Skipped the published latencies: CORPUS= has none for this CPU.")
    for title, value, least, most in results:
        print(f"{title:68}{value:7.2f}", "" if least <= value <= most else "MISSED")
    for key in ("slower", "noisy"):
        print(f"Most often {key}:", *(f"{name} ({count})" for name, count in Counter(
            name for one in pairs for name in one[key]).most_common(8)))
    return not all(least <= value <= most for _, value, least, most in results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(int(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else temporary)))
