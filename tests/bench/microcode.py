"""Prints how reading microcode scales, and how `inspect` compares with iucode_tool.

With no folder of Intel files, it generates one the size of a release.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.host_command import COMMAND, environment
from support.microcode_files import intel

from ucbench.microcode.catalog import Catalog

ROUNDS = 30


def run(*command):
    # With compiled modules cached, as they are after a first run or an installation.
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True,
                   env=environment(PYTHONDONTWRITEBYTECODE=""))


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def best_ms(*measurements):
    """The least of each, taking turns, so that a busy spell hits all alike."""
    rounds = [[measure() for measure in measurements] for _ in range(ROUNDS)]
    return [1000 * min(column) for column in zip(*rounds)]


def generate_release(folder):
    folder.mkdir()
    for index in range(150):
        size = 1024 * (1024 if index < 5 else 200 if index < 40 else 20)
        count = 2 if index >= 75 else 1
        updates = (intel(0x600 + (index << 16), 1 << n, index + 1, size=size) for n in range(count))
        (folder / f"{index:03}").write_bytes(b"".join(updates))
    return folder


def compare_sizes(release):
    """Parsing alone: the time to read a file depends on how the allocator gets its pages."""
    bundle = bytearray().join(path.read_bytes() for path in sorted(release.iterdir()))
    tenfold = bundle * 10
    small, large = best_ms(
        lambda: timed(Catalog().add, "once", bundle), lambda: timed(Catalog().add, "ten", tenfold)
    )
    print(f"parsing one file of {len(bundle) / 1e6:.1f} MB: {small:.1f} ms")
    print(f"ten times the size: {large:.1f} ms, ratio {large / small:.2f}")


def compare_with_iucode_tool(release):
    """Milliseconds for a whole process of ours and of theirs. None if it is not installed."""
    tool = shutil.which("iucode_tool", path=f"{os.environ['PATH']}:/usr/sbin")
    if not tool:
        return None
    return best_ms(
        lambda: timed(run, sys.executable, COMMAND, "inspect", release),
        lambda: timed(run, tool, "-L", release),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        release = Path(sys.argv[1]) if sys.argv[1:] else generate_release(scratch / "release")
        compare_sizes(release)
        if times := compare_with_iucode_tool(release):
            ours, theirs = times
            print(f"inspect: {ours:.1f} ms; iucode_tool -L: {theirs:.1f} ms; "
                  f"ratio {ours / theirs:.1f}")
        else:
            print("comparison skipped: iucode_tool is not installed")
