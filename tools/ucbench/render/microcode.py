"""The output of `inspect` and `plan`."""

import json
from collections.abc import Iterator, Sequence

from ucbench.decide.verdict import Decision
from ucbench.fleet.planner import Case, listed
from ucbench.fleet.servers import ServerType
from ucbench.microcode.catalog import Choice, Update
from ucbench.render import decisions, document, words
from ucbench.render.rows import Row
from ucbench.terminal import printable

Plan = Sequence[tuple[ServerType, Case, Decision]]


def _place(update: Update) -> str:
    return f"{update.file}:{update.member}" if update.member else update.file


def _update_row(update: Update) -> Row:
    file = update.download or update.file
    member = ":".join(filter(None, (update.file[len(file) + 1:], update.member)))
    return {
        "file": file, "member": member or None, "offset": update.offset, "vendor": update.vendor,
        "signature": hex(update.signature), "platforms": hex(update.platforms),
        "revision": hex(update.revision), "date": update.date, "size": len(update.data),
        "minimum": hex(update.minimum) if update.minimum else None,
        "extended": [{"signature": hex(signature), "platforms": hex(platforms)}
                     for signature, platforms in update.extended],
    }


def updates_as_json(updates: Sequence[Update]) -> str:
    return json.dumps([_update_row(update) for update in updates], indent=2) + "\n"


def _update_lines(updates: Sequence[Update]) -> Iterator[str]:
    heading, *lines = document.lines([
        ("vendor", "signature", "platforms", "revision", "date", "size", "minimum", "file"),
        *((one.vendor, hex(one.signature),
           f"{one.platforms:#04x}" if one.vendor == "intel" else "-", hex(one.revision), one.date,
           str(len(one.data)), hex(one.minimum) if one.minimum else "-", _place(one))
          for one in updates)])
    yield heading
    for update, line in zip(updates, lines):
        yield line
        if update.extended:
            yield "        extended: " + " ".join(
                f"{signature:#x}/{platforms:#04x}" if update.vendor == "intel" else hex(signature)
                for signature, platforms in update.extended)


def updates_as_text(updates: Sequence[Update]) -> str:
    return "\n".join(_update_lines(updates)) + "\n" if updates else ""


def _choice_row(choice: Choice) -> Row:
    return {"outcome": choice.outcome, "live": choice.live,
            "update": choice.update and _update_row(choice.update)}


def _case_row(server: ServerType, case: Case, decision: Decision) -> Row:
    return {
        "signature": hex(server.signature), "platform": server.platform,
        **({"platforms": case.platforms} if case.platforms else {}),
        "running": None if server.running is None else hex(server.running),
        **_choice_row(case.choice), "findings": [vars(one) for one in case.choice.findings],
        **({"was": _choice_row(case.old)} if case.old else {}), **decisions.answer(decision),
    }


def plan_as_json(plan: Plan, allowed: Sequence[str]) -> str:
    """Hosts of one kind share their case, which is encoded once: Python is slow to indent JSON."""
    texts = {key: json.dumps([{"type": None, **_case_row(*entry), "allowed": allowed}], indent=2)
             for key, entry in {id(entry[1]): entry for entry in plan}.items()}
    rows = [texts[id(case)][1:-2].replace("null", json.dumps(server.name), 1)
            for server, case, _ in plan]
    return f"[{','.join(rows)}\n]\n" if rows else "[]\n"


def _plan_cells(server: ServerType, case: Case, decision: Decision) -> list[str]:
    update, old = case.choice.update, case.old
    platform = "-" if server.platform is None else str(server.platform)
    return [
        server.name, hex(server.signature),
        f"{listed(case.platforms)}?" if case.platforms else platform,
        "?" if server.running is None else hex(server.running), case.choice.outcome,
        *((hex(update.revision), case.choice.live) if update else "--"), decision.answer,
        _place(update) if update else "-",
        *([old.outcome + (f" {old.update.revision:#x}" if old.update else "")] if old else []),
    ]


def plan_as_text(plan: Plan, allowed: Sequence[str]) -> str:
    if not plan:
        return ""
    heading = ["type", "signature", "platform", "running", "outcome", "revision", "live", "answer",
               "file", *["was"] * bool(plan[0][1].old)]
    notes = []
    for server, case, decision in plan:
        notes += [f"{server.name}: {one.severity}: {one.message}" for one in case.choice.findings]
        # The findings are the reasons of the `outcome` check.
        notes += [f"{server.name}: {reason.answer}: {words.message(reason)}"
                  for check, reason in decision.objections if check != "outcome"]
    notes += [f"Allowed: {', '.join(allowed)}"] * bool(allowed)
    lines = document.lines([heading, *(_plan_cells(*entry) for entry in plan)])
    return "\n".join([*lines, *[""] * bool(notes), *map(printable, dict.fromkeys(notes))]) + "\n"
