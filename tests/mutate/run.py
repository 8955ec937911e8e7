"""`make mutate`: chooses mutants, has each tried, and judges the totals. See README.md."""
import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutate import python
from mutate.mutants import Mutant, generate
from mutate.planted import planted
from mutate.trial import Case, DoesNotBuild, Trials, cpu_seconds

AREAS = {
    "engine": [f"smp/{name}.c" for name in
               "rendezvous barrier strategy stamps dispatch watchdog dirty_cache".split()],
    "load-path": [f"ucode/{name}.c" for name in "load ladder plan window judge intel amd".split()],
    "guards": ["ucode/choose.c", "ucode/errata.c"],
    "guests": ["smp/guests.c", "smp/states.c", "kernel/guest/guest.c"],
    "aborts": [f"kernel/{name}.c" for name in "ending reporter trap".split()],
    "decide": sorted(map(str, Path("tools/ucbench/decide").glob("*.py"))),
}
# Much of these files is about the screen and the power controls, whose tests are not run here.
ONLY_PLANTED = AREAS["aborts"]
AREA_OF = {path: area for area, paths in AREAS.items() for path in paths}
EQUIVALENTS = Path(__file__).with_name("equivalent.txt")
REQUIRED_PERCENT = 95
COLUMNS = ["generated", "run", "caught", "surviving", "equivalent", "unbuilt"]


def read_equivalents(text: str, mutants: list[Mutant]) -> set[str]:
    """Each paragraph has mutants' names, one on a line, and then an indented reason."""
    names = set()
    for paragraph in text.strip().split("\n\n"):
        lines = [line for line in paragraph.splitlines() if not line.startswith("#")]
        if lines and not lines[-1].startswith(" "):
            raise SystemExit(f"{EQUIVALENTS.name} gives no reason for '{lines[-1]}'")
        names |= {line for line in lines if not line.startswith(" ")}
    if stale := names - {mutant.name for mutant in mutants}:
        raise SystemExit("\n  ".join([f"{EQUIVALENTS.name} has stale entries:", *sorted(stale)]))
    return names


def select(mutants: list[Mutant], words: list[str], sample: int | None, seed: int) -> list[Mutant]:
    """Each mutant draws its own lot, so a sample mostly stays the same as the code changes."""
    matches = [mutant for mutant in mutants if not words or any(
        word in f"{AREA_OF[mutant.path]} {mutant.path} {mutant.name}" for word in words)]
    drawn = sorted(matches, key=lambda mutant: random.Random(f"{seed} {mutant.name}").random())
    return [mutant for mutant in matches if mutant in drawn[:sample] or is_planted(mutant)]


def is_planted(mutant: Mutant) -> bool:
    return mutant.name.startswith("planted:")


def likeliest_first(mutant: Mutant, mutants: list[Mutant], killers: dict[str, Case],
                    seconds: dict[Case, float]) -> dict[Case, float]:
    """Its last killer, and then cases that are quick or have killed its neighbours."""
    weight: Counter[Case | None] = Counter()
    for other in mutants:
        if other.path == mutant.path:
            weight[killers.get(other.name)] += 30 if abs(other.start - mutant.start) < 500 else 3
    order = sorted(seconds, key=lambda case: (case != killers.get(mutant.name),
                                              seconds[case] / (1 + weight[case])))
    return {case: seconds[case] for case in order}


def summarise(mutants: list[Mutant], fates: dict[Mutant, str]) -> bool:
    """Prints the totals. True if they pass."""
    rows: dict[str, Counter[str]] = {area: Counter() for area in [*AREAS, "all"]}
    for mutant in mutants:
        for area in AREA_OF[mutant.path], "all":
            rows[area].update(["generated", fates.get(mutant, "left out")])
    print(" " * 10 + "".join(f"{column:>11}" for column in COLUMNS))
    for area, row in rows.items():
        row["run"] = row["caught"] + row["surviving"]
        print(f"{area:10}" + "".join(f"{row[column]:11}" for column in COLUMNS))
    caught, run = rows["all"]["caught"], rows["all"]["run"]
    missed = [mutant for mutant in fates if is_planted(mutant) and fates[mutant] != "caught"]
    print(f"Caught {caught} of {run}, and {REQUIRED_PERCENT}% are required. "
          f"Planted bugs not caught: {len(missed)}.")
    return run > 0 and 100 * caught >= REQUIRED_PERCENT * run and not missed


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=str.split, default=[])
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--objects", type=Path, nargs="+", required=True)
    parser.add_argument("--compiler", type=str.split, required=True)
    parser.add_argument("--killers", type=Path, required=True)
    return parser.parse_args()


def main() -> bool:
    options, began = parse_arguments(), time.monotonic()
    sources = {path: Path(path).read_text() for path in AREA_OF}
    in_c = {path: text for path, text in sources.items() if path.endswith(".c")}
    mutants = [*planted(in_c),
               *(mutant for mutant in generate(in_c) if mutant.path not in ONLY_PLANTED),
               *python.generate({path: sources[path] for path in AREAS["decide"]})]
    equivalents = read_equivalents(EQUIVALENTS.read_text(), mutants)
    chosen = select(mutants, options.only, options.sample, options.seed)
    if not chosen:
        raise SystemExit(f"No mutant matches ONLY='{' '.join(options.only)}'")
    stored = json.loads(options.killers.read_text()) if options.killers.exists() else {}
    killers = {name: (program, case) for name, (program, case) in stored.items()}

    def fate_of(mutant: Mutant) -> str:
        if mutant.name in equivalents:
            return "equivalent"
        if mutant.path not in in_c:
            mutated = mutant.apply(sources[mutant.path])
            return "caught" if python.is_caught(mutant.path, mutated) else "surviving"
        cases = likeliest_first(mutant, mutants, killers, seconds)
        try:
            killer = trials.first_failure(mutant.path, mutant.apply(sources[mutant.path]), cases)
        except DoesNotBuild:
            return "unbuilt"
        if killer:
            killers[mutant.name] = killer
        return "caught" if killer else "surviving"

    fates = {}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        trials = Trials(Path(folder), options.compiler, options.objects)
        seconds = trials.time_cases() if any(one.path in in_c for one in chosen) else {}
        if any(one.path not in in_c for one in chosen) and python.is_caught(
                path := AREAS["decide"][0], sources[path]):
            raise SystemExit("the tests of the checks fail without any mutant")
        print(f"{len(chosen)} of {len(mutants)} mutants against {len(seconds)} cases", flush=True)
        for mutant, fate in zip(chosen, pool.map(fate_of, chosen)):
            fates[mutant] = fate
            options.killers.write_text(json.dumps(killers.copy(), indent=0))
            if fate in ("surviving", "unbuilt"):
                line = sources[mutant.path].count("\n", 0, mutant.start) + 1
                print(f"{mutant.path}:{line}: {fate}: {mutant.name}", flush=True)
    passed = summarise(mutants, fates)
    print(f"It took {time.monotonic() - began:.0f} s, and {cpu_seconds():.0f} s of CPU time.")
    return passed


if __name__ == "__main__":
    sys.exit(not main())
