"""Makes a digest, the short log in the screen's QR code, read like the log that it stands for."""

from collections.abc import Iterator
from dataclasses import replace

from ucbench.logs import Boot
from ucbench.records import Record


def gaps(boot: Boot) -> Iterator[str]:
    """What the full log would tell beyond each CPU's times."""
    if counts := ", ".join(f"{count} {name}" for name, count in boot.omitted.items()):
        yield f"had no room for these records: {counts}"
    if boot.first("end").get("mixed") == "yes":
        yield "gives only the boot CPU's revision, though others ran a different one"


def expanded(boot: Boot) -> Boot:
    """A digest has each update once, under a run that it may lack. This gives each run its own."""
    if not boot.is_digest:
        return boot
    runs = {result.get("run") for result in boot.all("result")}
    latest: dict[str | None, Record] = {}  # By revision.
    records = []
    for record in boot.records:
        fields = record.fields
        if record.type == "update":
            latest[fields.get("revision")] = record
            if fields.get("run") not in runs and "result" in boot.omitted:
                continue
        elif record.type == "result" and (update := latest.get(fields.get("target"))):
            old, new = (f" run={keys.get('run')} " for keys in (update.fields, fields))
            if old != new:
                records.append(replace(update, body=update.body.replace(old, new, 1)))
        records.append(record)
    return replace(boot, records=records)
