"""`ucodebench campaign` against a scripted BMC that is slow, forgetful or repeats itself."""

import json
import re
import shutil
import signal
import time

import pytest
from support import scripted_ipmitool
from support.boot_logs import MS, boot, lines
from support.host_command import ROOT, finish, start, ucodebench, wait_until
from support.scripted_ipmitool import BURST, KEEP_DEVICE
from ucbench.log import splitter

BMC = "127.0.0.1:1"
PXE = ["--boot-device", "pxe", "--uefi"]
SET_DEVICE = [KEEP_DEVICE, "bootdev pxe options=efiboot"]
FIRST_CYCLE = [SET_DEVICE[1], *SET_DEVICE, "power on"]  # The device is tried beforehand.
IN_FORCE = "mode=parallel then=halt"


@pytest.fixture
def campaign(tmp_path):
    def run(*words, faults=(), boots=2, status=0):
        env = scripted_ipmitool.install(tmp_path / "bmc", *faults)
        return ucodebench("campaign", tmp_path / "logs", "--bmc", BMC, "--modes", "parallel",
                          "--off-time", "0.01s", "--timeout", "40s", "--boots", boots, *words,
                          env=env, status=status)
    return run


def events(tmp_path):
    return (tmp_path / "bmc/events").read_text().splitlines()


def orders(tmp_path):
    """What changed the server's state, in order."""
    pattern = rf"(power o(n|ff)|bootdev .*|{KEEP_DEVICE}|answer)$"
    return [match[0] for event in events(tmp_path) if (match := re.search(pattern, event))]


def interrupted_campaign(tmp_path, files):
    folder = tmp_path / "logs"
    folder.mkdir()
    plan = {"bmc": BMC, "modes": ["parallel"], "options": {}}
    (folder / "campaign.json").write_text(json.dumps(plan))
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_the_console_is_drained_during_a_call_to_the_bmc(campaign, tmp_path):
    """`power on` returns only when the server has printed more than a terminal holds."""
    campaign(faults=["burst"], boots=1)
    assert orders(tmp_path) == ["power on", "answer"]
    assert BURST * 4 in (tmp_path / "logs/boot-0001-parallel.log").read_bytes()


def test_ask_is_answered_during_a_slow_liveness_probe(campaign):
    """The server boots when the probe starts, and the probe returns when the boot has ended."""
    assert "PASS" in campaign(faults=["slow-probe"], boots=1).stdout


@pytest.mark.parametrize("words, suite, queries", [([], 17, 1), (["--cipher", 3], 3, 0)])
def test_the_cipher_is_found_once(campaign, tmp_path, words, suite, queries):
    campaign(*words, boots=1)
    calls = [event for event in events(tmp_path) if event != "answer"]
    assert [f"-C {suite} " not in call for call in calls] == (
        [True] * queries + [False] * (len(calls) - queries))


def test_an_operator_can_run_a_campaign(campaign, tmp_path):
    assert "--privilege" in campaign(faults=["operator"], status=1).stderr
    assert len(events(tmp_path)) == 1
    campaign("--privilege", "OPERATOR", faults=["operator"], boots=1)


@pytest.mark.parametrize("words", [[], ["--cipher", 3]])
def test_ipmi_that_does_not_answer_may_be_turned_off(campaign, words):
    message = campaign(*words, faults=["silent"], status=1).stderr
    assert "no answer" in message and "may be turned off" in message and "https://" in message


@pytest.mark.parametrize("then", ["reboot", "warm-reboot"])
def test_under_a_reboot_the_device_is_set_before_the_answer(campaign, tmp_path, then):
    done = campaign(*PXE, "--options", f"then={then}", boots=3)
    assert orders(tmp_path) == [*FIRST_CYCLE, *[*SET_DEVICE, "answer"] * 2, "answer"]
    # Each boot began in the same read as the end of the one before.
    assert "PASS: 3 boots, 0 failed, 0 damaged" in done.stdout


def test_a_bmc_that_clears_the_device_gets_it_again_after_the_reset(campaign, tmp_path):
    done = campaign(*PXE, "--options", "then=reboot", faults=["forgetful"])
    assert done.stderr.count("will not keep the boot device") == 1
    assert orders(tmp_path) == [*FIRST_CYCLE, *[*SET_DEVICE, "answer"] * 2]


def test_a_kernel_that_missed_the_answer_is_not_expected_to_reboot(campaign, tmp_path):
    done = campaign("--options", "then=reboot", "--no-replay", faults=["deaf"], status=1)
    assert orders(tmp_path) == ["power on", "power off", "power on"]
    assert done.stderr.count("came too late") == 2


def test_a_replayed_boot_is_not_taken_for_the_next_one(campaign, tmp_path):
    done = campaign(faults=["replay"], boots=3)
    assert "replayed an earlier boot" in done.stderr and orders(tmp_path).count("answer") == 3
    marks = [found.marks for log in tmp_path.glob("logs/*.log") for found in splitter.read(log)]
    assert len(marks) == len(set().union(*marks)) == 3


def test_an_unknown_power_state_is_not_taken_for_off(campaign, tmp_path):
    assert "Node busy" in campaign(faults=["busy"], status=1).stderr
    assert orders(tmp_path) == []


def test_a_boot_that_had_nothing_to_load_says_so(campaign):
    assert "nothing was loaded" in campaign(faults=["current"], boots=1).stderr


def test_a_released_campaign_folder_reports_and_resumes(campaign, tmp_path):
    """Version 0.1.0 wrote it, and was killed in the third boot."""
    folder = shutil.copytree(ROOT / "tests/samples/campaign-1", tmp_path / "logs")
    kept = {file: file.read_bytes() for file in folder.glob("*.log")}
    assert "empty.partial: this boot was not" in ucodebench("report", folder, status=1).stdout
    done = campaign("--bmc", json.loads((folder / "campaign.json").read_text())["bmc"],
                    "--modes", "empty,inspect", "--options", "flush=on", boots=4,
                    faults=["stored-machine"])
    assert "2 of 4 boots are done" in done.stderr and "PASS: 4 boots" in done.stdout
    assert (folder / "boot-0003-empty.1.interrupted").exists()
    assert {file: file.read_bytes() for file in kept} == kept


def test_fewer_boots_on_resuming_do_not_hide_a_failure(campaign, tmp_path):
    interrupted_campaign(tmp_path, {
        "boot-0001-parallel.log": boot(options=IN_FORCE),
        "boot-0002-parallel.log": boot(ticks=9 * MS, options=IN_FORCE, outcome="ignored"),
    })
    assert "FAIL: 2 boots, 1 failed" in campaign(boots=1, status=1).stdout


@pytest.mark.parametrize("log, counts", [
    (lines(ticks=MS)[:9], False),
    (lines(ticks=MS, early=[("start", {"run": 0})])[:9], True),
    (lines(ticks=MS, outcome="hung")[:-1], True),
    (lines(ticks=MS)[:9] + lines(ticks=2 * MS)[:3], True),
    (lines(ticks=MS, early=[("start", {"baseline": "0x43"})])[:9], True),
    ([*lines(ticks=MS)[:9], b"UCB1 9 start run=0 mo"], True),
], ids=["healthy", "silent in a load", "failed", "reset", "in the baseline", "start is cut"])
def test_an_interruption_does_not_hide_a_failure(campaign, tmp_path, log, counts):
    folder = interrupted_campaign(tmp_path, {"boot-0001-parallel.partial": b"".join(log)})
    done = campaign(boots=1, status=int(counts))
    kept = folder / f"boot-0001-parallel.{'log' if counts else '1.interrupted'}"
    assert kept.read_bytes() == b"".join(log)
    assert ("does not count" in done.stderr) != counts


def test_an_interruption_does_not_hide_a_hang_in_a_reboot(campaign, tmp_path):
    words = ["--options", "then=warm-reboot"]
    began = time.monotonic()
    process = start("campaign", tmp_path / "logs", "--bmc", BMC, "--modes", "parallel", *words,
                    "--off-time", "0.01s", "--boots", 2,
                    env=scripted_ipmitool.install(tmp_path / "bmc", "hangs-in-reboot"))
    wait_until((tmp_path / "logs/boot-0002-parallel.partial").exists)
    time.sleep(2 * (time.monotonic() - began))
    process.terminate()
    finish(process, 128 + signal.SIGTERM)
    assert "FAIL: 2 boots, 1 failed" in campaign(*words, status=1).stdout


def test_a_refused_boot_device_is_found_before_power_is_touched(campaign, tmp_path):
    said = campaign(*PXE, faults=["fixed-order"], status=1).stderr
    assert "Invalid data field" in said and "left with its power untouched" in said
    assert not any("power" in order for order in orders(tmp_path))


def test_a_boot_device_that_no_boot_used_is_cleared(campaign, tmp_path):
    campaign(*PXE, "--timeout", "0.01s", faults=["dead"], boots=1, status=1)
    assert orders(tmp_path) == [*FIRST_CYCLE, "bootdev none"]
