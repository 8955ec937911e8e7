"""`ucodebench snapshot`: the probes, forms and checks, as an ordinary user of this host."""

import argparse
import platform
import subprocess

from ucbench import paths, terminal
from ucbench.decide import checks, verdict
from ucbench.errors import Failure
from ucbench.files import output
from ucbench.log import splitter
from ucbench.render import words
from ucbench.results import snapshots, values
from ucbench.results.source import Source

_EXAMPLES = """\
It takes under 15 s, needs no root, loads nothing and touches no MSR. It uses the
CPUs that taskset allows. An existing file is never overwritten.

example:
  ucodebench snapshot -o before.log
  ucodebench snapshot -o after.log      # after the firmware or kernel update
  ucodebench compare before.log after.log"""
_TIME_LIMIT = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("-o", "--output", type=output.destination, required=True, metavar="FILE",
                        help="write the snapshot to this new file, or to -")


def _take() -> bytes:
    program = paths.built_file("ucodebench-snapshot")
    terminal.say("Timing the probes and forms, for up to 15 s ...")
    try:
        done = subprocess.run([program], capture_output=True, timeout=_TIME_LIMIT)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"this host is too busy to measure in {_TIME_LIMIT} s") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        raise Failure(f"the snapshot failed: {cause}")
    return done.stdout


def run(arguments: argparse.Namespace) -> int:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise Failure(f"a snapshot needs Linux on x86-64, and this is {platform.system()} on "
                      f"{platform.machine()}")
    output.check([arguments.output] if arguments.output else [], output.NOTHING)
    output.write(arguments.output, log := _take())
    source = Source(splitter.parse(log)[0])
    snapshot, objections = snapshots.parse(source), checks.wrong_values(values.parse(source))
    terminal.say(f"Wrote {arguments.output or 'the snapshot'}: {len(snapshot.rows)} probes and "
                 f"forms on {words.machine(source.machine)}.")
    for fields in source.boot.all("warning"):
        terminal.say(f"warning: {fields['message']}")
    problems = [f"no-go: {words.message(reason)}" for reason in objections]
    if snapshot.is_busy:
        problems.append("unknown: this host is too busy to measure, and compare will say so. Try "
                        "again when it is quiet, or pick quiet CPUs with taskset.")
    for problem in problems:
        terminal.complain(problem)
    return verdict.exit_code(problems)
