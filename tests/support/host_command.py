"""Runs the host command as a user does."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "tools" / "ucodebench"


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("IPMI", "MAKE", "MFLAGS"))
                 and name not in ("NO_COLOR", "PYTHONUNBUFFERED")}
    return inherited | changes


def start(*words, command=COMMAND, env={}, **options):
    streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([command, *map(str, words)], env=environment(**env), text=True,
                            **streams | options)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=400)
    finally:
        process.kill()
    assert "Traceback" not in errors
    assert process.returncode == status, f"{output}\n{errors}"
    return subprocess.CompletedProcess(process.args, status, output, errors)


def ucodebench(*words, status=0, **options):
    return finish(start(*words, **options), status)


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
