"""A console's history is never taken for the boot, by `campaign` or by `capture`."""

import shlex
import signal

import pytest
from support.boot_logs import MS, boot, lines
from support.host_command import finish, start, ucodebench
from support.scripted_server import QUICK, ScriptedServer

ASKED = "mode=parallel then=halt"
DIALOGUE = [("ask", {"seconds": 300}), ("answer", {"options": ASKED})]
OLD = boot(ticks=MS, options=ASKED)
OLD_ANSWERED = boot(ticks=2 * MS, early=DIALOGUE)
OLD_FAILED = boot(ticks=3 * MS, options=ASKED, outcome="hung")
OLD_CUT = b"".join(lines(ticks=4 * MS, early=[*DIALOGUE, ("start", {"run": 0})])[:11])
NEW = lines(ticks=5 * MS, early=DIALOGUE)


def capture(tmp_path, script, *words, status=0, **files):
    for name, data in {"head": b"".join(NEW[:9]), "tail": b"".join(NEW[9:]), **files}.items():
        (tmp_path / name).write_bytes(data)
    done = ucodebench("capture", "-o", "a.log", "--console-command",
                      shlex.join(["sh", "-c", f"{script}; exec cat >/dev/null"]), *words,
                      cwd=tmp_path, status=status)
    return done.stderr, (tmp_path / "a.log").read_bytes()


@pytest.mark.parametrize("old", [OLD, OLD_ANSWERED, OLD_FAILED, OLD_CUT, OLD_FAILED + OLD[300:]],
                         ids=["passed", "answered", "failed", "hung", "two, one cut"])
def test_only_the_boot_that_waits_for_the_answer_is_kept(tmp_path, old):
    _, log = capture(tmp_path, "cat old; sleep 0.5; cat head; head -1 >typed; cat tail",
                     "--options", ASKED, old=old)
    assert log == b"".join(NEW)


def test_history_in_the_middle_of_a_boot_is_cut_out(tmp_path):
    _, log = capture(tmp_path, "cat head; head -1 >typed; head -2 tail; cat old head tail",
                     "--options", ASKED, old=OLD_ANSWERED)
    assert log == b"".join(NEW[:11] + NEW)


def test_history_alone_is_no_pass_but_is_kept(tmp_path):
    said, log = capture(tmp_path, "cat old", "--timeout", "2s", status=1, old=OLD)
    assert "may be the console's history" in said and log == OLD


def test_a_boot_that_comes_late_is_new_without_asking(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import time; real = time.monotonic; time.monotonic = lambda: 5 * real()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    _, log = capture(tmp_path, "cat old; sleep 3; cat new", old=OLD_FAILED, new=OLD)
    assert log == OLD


@pytest.fixture
def server(tmp_path):
    return ScriptedServer(tmp_path / "server")


@pytest.fixture
def words(tmp_path, server):
    return ["campaign", tmp_path / "logs", *(word for word in QUICK if word != "--no-replay"),
            "--boots", 1, "--power-command", server.power, "--console-command", server.console]


@pytest.mark.parametrize("data, message", [
    (OLD + OLD_FAILED, "ended hung"), (OLD + OLD_CUT, "no end record"),
    (OLD_ANSWERED, "never returned"),
], ids=["then a failure", "then a hang", "then nothing"])
def test_history_does_not_cover_a_campaign_s_failure(server, words, data, message):
    server.prints(1, data)
    assert message in ucodebench(*words, "--timeout", "2s", status=1).stderr


@pytest.mark.parametrize("data, counts", [(OLD, False), (OLD_FAILED, True)], ids=["pass", "fail"])
def test_after_an_interruption_only_a_doubtful_failure_counts(server, words, data, counts):
    server.prints(1, data)
    process = start(*words)
    assert "waiting for a new one" in process.stderr.readline()
    process.terminate()
    finish(process, 128 + signal.SIGTERM)
    ucodebench(*words, "--no-replay", status=int(counts))
    assert server.orders.count("on") == (1 if counts else 2)
