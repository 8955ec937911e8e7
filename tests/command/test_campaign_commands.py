"""`--power-command` and `--console-command`, and the choice between the ways to reach a server."""

import resource
import shlex
import signal
from functools import partial

import pytest
from support.boot_logs import boot, lines
from support.host_command import finish, start, ucodebench, wait_until
from support.scripted_server import QUICK, ScriptedServer, is_running
from ucbench.log import records
from ucbench.lab import child, console

TOKEN = "t0ken-in-argument"


def shell(script):
    return shlex.join(["sh", "-c", script, TOKEN])


@pytest.fixture
def server(tmp_path):
    return ScriptedServer(tmp_path / "server")


@pytest.fixture
def words(tmp_path, server):
    return ["campaign", tmp_path / "logs", *QUICK, "--boots", 2,
            "--power-command", f"{server.power} --token {TOKEN}",
            "--console-command", server.console]


def test_a_campaign_by_commands_resumes_and_stores_no_argument(tmp_path, server, words):
    first = ucodebench(*words, "--boots", 1)
    other = ucodebench(*words, "--power-command", f"{server.power} --outlet 2", status=2)
    assert "resume it with the same" in other.stderr
    done = ucodebench(*words)
    assert "PASS: 2 boots" in done.stdout and server.orders == ["off", "on"] * 2
    assert not server.console_runs()
    stored = "".join(file.read_text() for file in (tmp_path / "logs").iterdir())
    assert TOKEN not in stored + first.stderr + other.stderr + done.stderr


@pytest.mark.parametrize("option, command, status, message", [
    ("--console-command", f"./absent {TOKEN}", 2, "--console-command: ./absent is not found"),
    ("--power-command", f"./absent {TOKEN}", 2, "--power-command: ./absent is not found"),
    ("--power-command", f"KEY={TOKEN} true", 2, "put `env` before"),
    ("--power-command", f"true '{TOKEN}", 2, "No closing quotation"),
    ("--console-command", " ", 2, "is empty"),
    ("--console-command", shell("echo Permission denied >&2; exit 255"), 1,
     "status 255: Permission denied"),
    ("--console-command", shell("echo Port in use"), 1, "status 0: Port in use"),
    ("--power-command", shell("echo Bad key >&2; exit 3"), 1, "`status` exited with status 3: Bad"),
    ("--power-command", shell("echo Outlet 4 is on"), 1, "must print on or off"),
])
def test_a_bad_command_is_found_before_power_is_touched(
        server, words, option, command, status, message):
    done = ucodebench(*words, "--console-wait", "100s", option, command, status=status)
    assert message in done.stderr and TOKEN not in done.stderr and server.orders == []


def test_a_power_command_that_hangs_is_ended_with_its_children(tmp_path, words):
    hang = shell(f"sleep 600 & echo $! >{tmp_path}/pid; wait")
    done = ucodebench(*words, "--power-command", hang, "--request-timeout", "2s", status=1)
    assert "`status` took over 2 s" in done.stderr
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_console_command_does_not_outlive_us(tmp_path, number):
    log = tmp_path / "a.log"
    process = start("capture", "-o", log, "--console-command", shell("echo $$; exec sleep 600"))
    wait_until(lambda: log.exists() and log.read_text())
    process.send_signal(number)
    process.communicate()
    wait_until(lambda: not is_running(int(log.read_text())))


def test_a_console_that_drops_is_restarted_and_carries_the_answer(tmp_path):
    log = lines("serial", options="ask=300",
                early=[("ask", {"seconds": 300}), ("answer", {"options": "mode=serial"})])
    for name, part in {"first": log[:4], "second": log[4:9], "third": log[9:]}.items():
        (tmp_path / name).write_bytes(b"".join(part))
    client = shell("cat first && rm first && exit; cat second; head -1 >typed; cat third -")
    done = ucodebench("capture", "-o", "a.log", "--console-command", client, "--console-wait", 0,
                      "--options", "mode=serial", cwd=tmp_path)
    assert done.stderr.count("starting it again") == 1
    assert (tmp_path / "a.log").read_bytes() == b"".join(log)
    assert (tmp_path / "typed").read_bytes() == records.encode(0, "options", {"mode": "serial"})


def failing_console():
    connect = partial(child.TerminalClient, "CMD", ["false"])
    return console.Reconnecting(connect(), connect)


def test_a_console_that_keeps_ending_is_given_up(monkeypatch):
    monkeypatch.setattr(console, "_RECONNECT_SECONDS", 0.3)
    monkeypatch.setattr(console, "_STEADY_SECONDS", 1000)
    with pytest.raises(console.Closed, match="status 1 .it has kept ending"):
        wait_until(failing_console().read)


def test_each_boot_resets_the_pause_before_reconnecting():
    line = failing_console()
    wait_until(lambda: line.read() or line._pause >= 2)
    last = line.opened
    line.expect_boot()
    line.read()
    assert line.opened > last


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_power_is_off_turns_it_on_again(server, words, number):
    process = start(*words, "--off-time", "100s",
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: server.is_off)
    process.send_signal(number)
    assert "The server is left on again" in finish(process, 128 + number).stderr
    assert server.orders == ["off", "on"]


def test_power_that_will_not_come_back_is_reported(server, words):
    broken = shell(f'[ "$1" = on ] && echo Breaker tripped >&2 && exit 1; exec {server.power} "$1"')
    said = ucodebench(*words, "--power-command", broken, status=1).stderr
    assert "Breaker tripped" in said and "The server is left possibly off" in said


def test_a_log_that_cannot_be_written_is_named(tmp_path, server):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    done = ucodebench("capture", "-o", "a.log", "--console-command", "yes", cwd=tmp_path, status=1,
                      preexec_fn=limit)
    assert "cannot write a.log: File too large" in done.stderr


@pytest.mark.parametrize("data, status, message", [
    (b"\0\xff" + boot(), 0, "passed"), (boot()[:900], 1, "standard input ended"),
], ids=["whole", "cut"])
def test_capture_from_standard_input(tmp_path, data, status, message):
    (tmp_path / "input").write_bytes(data)
    with (tmp_path / "input").open() as source:
        process = start("capture", "-", "-o", tmp_path / "a.log", stdin=source)
    assert message in finish(process, status).stderr
    assert (tmp_path / "a.log").read_bytes() == data


POWER = ["campaign", "logs", "--power-command", "false"]
BMC = ["campaign", "logs", "--console-command", "false", "--bmc"]
REDFISH = [*BMC, "https://127.0.0.1:1", "--user", "a"]


@pytest.mark.parametrize("words, message", [
    (["capture", "-", "--options", "mode=serial"], "cannot be sent to standard input"),
    (["capture", "-", "--console-command", "false"], "name one console"),
    (["capture", "--bmc", "https://127.0.0.1:1"], "Redfish gives no console"),
    (POWER, "name one with --console-command"),
    ([*POWER, "--bmc", "127.0.0.1:1"], "name one way"),
    ([*POWER, "--boot-device", "pxe"], "--boot-device goes with IPMI or Redfish"),
    ([*BMC, "127.0.0.1:1", "--insecure"], "--insecure goes with Redfish, not IPMI"),
    ([*BMC, "http://127.0.0.1:1"], "needs https://"),
    ([*BMC, f"https://a:{TOKEN}@127.0.0.1:1"], "takes no account or password"),
    ([*BMC, "https://127.0.0.1:1/login.html"], "is not https://HOST"),
    ([*BMC, "https://127.0.0.1:1"], "needs --user"),
    ([*REDFISH, "--cipher", 0], "--cipher goes with IPMI, not Redfish"),
    ([*REDFISH, "--ca-file", __file__], "holds no certificate"),
    ([*REDFISH, "--ca-file", "-"], "not a regular file"),
    ([*REDFISH, "--media", "a.iso"], "is not a URL"),
    ([*REDFISH, "--media", f"http://a:{TOKEN}@127.0.0.1:1/a.iso"], "must not hold a password"),
    ([*REDFISH, "--media", "http://127.0.0.1:1/a.iso", "--boot-device", "pxe"], "from cdrom"),
])
def test_options_that_do_not_fit_together_touch_nothing(tmp_path, words, message):
    errors = ucodebench(*words, cwd=tmp_path, env={"IPMI_PASSWORD": TOKEN}, status=2).stderr
    assert message in errors and TOKEN not in errors and not list(tmp_path.iterdir())
