"""Snapshots of a running host. Two of them make a subject, as two steps of a boot do."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ucbench import library
from ucbench.errors import Failure
from ucbench.log.boot import Fields
from ucbench.log.reader import Problem
from ucbench.results.attempts import Attempt
from ucbench.results.probes import Change
from ucbench.results.source import UNKNOWN, Malformed, Source, Stage, decimal, median_of_known
from ucbench.results.subjects import Subject
from ucbench.results.values import Values, Wrong

# A host is too busy if the snapshot gets less of a CPU, if every row has more noise, or if the
# gauge is higher by more than that against the other snapshot's.
_LEAST_SHARE, _MOST_UNREST = 0.6, 0.1
# The least noise of what leaves the core in a guest, which may be moved further from memory.
_OUTSIDE_A_GUEST = 0.12
# What neighbours can do to all but a latency, for a whole snapshot and unseen by the gauge: they
# share the last cache, the package's current and RDSEED's source.
_BY_NEIGHBOURS = 0.5
_COARSE = f"in a guest, only a change of more than {_BY_NEIGHBOURS:.0%} shows"
# A boot measures a suspect again. Here nothing can, so a change must clear its noise by this much.
_CLEAR = 1.05
# Gauges this far apart mean a busy sibling on one side. That can turn off the short cut which
# makes an operation so quick: Zen 3 then forwards a store in 6 cycles, not 1.
_ONE_SIDE_SHARED, _QUICK_CYCLES = 1.25, 1.5


@dataclass(frozen=True, slots=True)
class _Row:
    cycles: float
    reading: tuple[float, ...]
    fields: Fields


@dataclass(frozen=True, slots=True)
class Snapshot:
    stage: Stage
    rows: Mapping[str, _Row]
    features: frozenset[str]
    settings: Mapping[str, str]
    is_busy: bool

    @property
    def gauge(self) -> float:
        return median_of_known(row.reading[2] for row in self.rows.values()) or 0


def _row(record_type: str, fields: Fields, is_virtual: bool) -> _Row:
    judged = next(key for key in ("ns", "whole", "cycles") if key in fields or key == "cycles")
    value, noise, gauge, period = (decimal(fields, record_type, key)
                                   for key in (judged, "noise", "gauge", "period"))
    if min(value, gauge) < 0.001 or max(value, noise, gauge, period) > 1e9:
        raise Malformed(f"a {record_type} record has a figure that cannot be")
    if is_virtual and (period or judged != "cycles"):
        is_rdseed = fields.get("name", "").startswith("rdseed")
        noise = max(noise, _BY_NEIGHBOURS if is_rdseed else _OUTSIDE_A_GUEST)
    return _Row(decimal(fields, record_type, "cycles"), (value, noise, gauge, period),
                {key: fields[key] for key in ("kind", "family", "digest") if key in fields})


def parse(source: Source) -> Snapshot:
    boot, host = source.boot, source.boot.first("host")
    settings = {one.get("name", UNKNOWN): one.get("value", "") for one in boot.all("setting")}
    settings |= {"ucodebench": boot.first("begin").get("version", ""),
                 "machine": source.machine.product, "hypervisor": source.machine.virtual,
                 "usable threads": source.machine.threads,
                 "clock": f"{boot.first('speed').get('mhz')} MHz"}
    return Snapshot(
        source.stage("0"),
        {fields.get("name", UNKNOWN): _row(record_type, fields, boot.virtual)
         for record_type in ("cost", "form") for fields in boot.all(record_type)},
        frozenset(boot.first("features").get("names", "").split(",")), settings,
        bool(host) and (decimal(host, "host", "share") < _LEAST_SHARE
                        or decimal(host, "host", "unrest") > _MOST_UNREST))


def _is_clear(before: _Row, after: _Row, change: float, noise: float, is_virtual: bool) -> bool:
    quieter, busier = sorted((before.reading[2], after.reading[2]))
    if busier > quieter * _ONE_SIDE_SHARED and min(before.cycles, after.cycles) < _QUICK_CYCLES:
        return False
    if is_virtual and after.fields.get("kind") != "latency" and change <= 1 + _BY_NEIGHBOURS:
        return False
    return change / (1 + noise) > _CLEAR


def _changes(old: Snapshot, new: Snapshot) -> Iterator[Change]:
    rows = {**old.rows, **new.rows}
    families = {name: (row.fields.get("family", ""), name.partition("@")[2])
                for name, row in rows.items()}
    sizes = Counter(families.values())
    is_virtual = bool(old.stage.machine.virtual or new.stage.machine.virtual)
    for name, row in rows.items():
        before, after = old.rows.get(name), new.rows.get(name)
        verdict, ratio, noise = (
            library.compare(before.reading, after.reading, row.fields.get("kind") == "latency")
            if before and after else ("gone" if before else "new", None, None))
        if (verdict in ("slower", "faster") and before and after and ratio
                and not _is_clear(before, after, max(ratio, 1 / ratio), noise or 0, is_virtual)):
            verdict = "unsure"
        yield Change("impact", old.stage, new.stage, name, verdict,
                     before.cycles if before else None, after.cycles if after else None,
                     ratio, noise, families[name][0], sizes[families[name]])


def _values(old: Snapshot, new: Snapshot, own: Values, is_same_cpu: bool) -> Values:
    """Another release may have other inputs, and another CPU may approximate otherwise."""
    if old.settings["ucodebench"] != new.settings["ucodebench"]:
        return own
    changed = (Wrong(name, "changed", new.stage.revision) for name, row in new.rows.items()
               if row.fields.get("digest") != old.rows.get(name, row).fields.get("digest")
               and (is_same_cpu or row.fields.get("family") != "approximations"))
    return replace(own, wrong=(*own.wrong, *changed),
                   spans=((old.stage.revision, new.stage.revision),))


def subject(old: Snapshot, new: Snapshot, values: Sequence[Values], problems: Sequence[Problem],
            any_cpu: bool) -> Subject:
    """`values` are NEW's own. After a problem in either log, what is missing is not `gone`."""
    first, second = (f"{one.model} (signature {one.signature})"
                     for one in (old.stage.machine, new.stage.machine))
    if first != second and not any_cpu and not problems:
        raise Failure(f"OLD is of {first} and NEW of {second}: to compare different CPUs all the "
                      "same, give --any-cpu")
    jump = old.stage.revision, new.stage.revision
    if problems:
        return Subject(new.stage.machine, *jump, doubts=problems,
                       values=[replace(one, is_whole=False) for one in values])
    features = [*(("gained", name) for name in sorted(new.features - old.features)),
                *(("lost", name) for name in sorted(old.features - new.features))]
    before, after = {**old.settings, "CPU": first}, {**new.settings, "CPU": second}
    changes = list(_changes(old, new))
    coarse = [one for one in changes if one.name.startswith("rdseed") and one.verdict == "unsure"
              and (old.stage.machine.virtual or new.stage.machine.virtual)]
    return Subject(
        new.stage.machine, *jump,
        attempts=[Attempt(*jump, "done", loaded=True, features=tuple(features),
                          probes=tuple(one for one in changes if one not in coarse),
                          skips=tuple((one.name, _COARSE) for one in coarse))],
        values=[_values(old, new, one, first == second) for one in values],
        busy=[name for name, one, other in (("OLD", old, new), ("NEW", new, old))
              if one.is_busy or first == second and one.gauge > other.gauge * (1 + _MOST_UNREST)],
        settings=[(name, before.get(name) or UNKNOWN, after.get(name) or UNKNOWN)
                  for name in before | after if before.get(name) != after.get(name)])
