"""--variant, --from and --within: what each boot is asked, and what a report says is lacking."""

import json
import shutil

import pytest
from support import scripted_ipmitool
from support.host_command import ROOT, ucodebench
from ucbench.log import splitter
from ucbench.log.campaign import Plan


@pytest.fixture
def campaign(tmp_path):
    def run(*words, faults=("several",), status=0):
        return ucodebench("campaign", tmp_path / "logs", "--bmc", "127.0.0.1:1", "--off-time",
                          "0.01s", "--timeout", "40s", *words, status=status,
                          env=scripted_ipmitool.install(tmp_path / "bmc", *faults))
    return run


def answers(tmp_path):
    return [found.first("answer")["options"].removeprefix("then=halt ")
            for log in sorted(tmp_path.glob("logs/*.log")) for found in splitter.read(log)]


def test_variants_take_turns_within_each_mode_unless_they_have_their_own(campaign, tmp_path):
    words = ["--variant", "flush=on", "--variant", "", "--variant", "like=xen",
             "--modes", "serial,parallel", "--options", "flush=off", "--boots", 5]
    campaign(*words)
    assert answers(tmp_path) == [
        "flush=on mode=serial", "flush=off mode=serial", "flush=off like=xen",
        "flush=on mode=parallel", "flush=off mode=parallel"]
    assert "with variants" in campaign(*words[2:], status=2).stderr
    first, second = sorted(tmp_path.glob("logs/*.log"))[:2]
    second.write_bytes(first.read_bytes())
    assert "did not run with flush=off" in ucodebench("report", second.parent, status=1).stdout


def test_each_start_is_learnt_from_a_first_boot(campaign, tmp_path):
    assert "--boots 2 is too few" in campaign("--from", "each", "--boots", 2, status=2).stderr
    assert "not known yet" in ucodebench("report", tmp_path / "logs", status=1).stdout
    campaign("--from", "each", "--boots", 3)
    assert answers(tmp_path) == ["steps=load mode=inspect", *(
        f"mode=parallel baseline={start}" for start in ("0x43", "0x4d", "0x50"))]
    assert "4 of 4 boots are done" in campaign("--from", "each", "--boots", 3).stderr


def test_a_survey_that_lists_nothing_ends_the_campaign_and_is_done_again(campaign, tmp_path):
    words = ["--from", "each", "--boots", 2, "--options", "revision=0x50"]
    assert "no revision newer" in campaign(*words, faults=[], status=1).stderr
    assert "Starting revisions: 0x43, 0x4d\n" in campaign(*words).stderr
    assert len(answers(tmp_path)) == 4


def test_a_window_cuts_a_campaign_short_and_it_resumes(campaign, tmp_path):
    """Power stays off for long enough that a second boot could not fit."""
    words = ["--from", "43,0x4D"]
    done = campaign(*words, "--boots", 2, "--off-time", "10s", "--within", "59s", status=1)
    assert "Boot 2 could end after --within" in done.stderr
    assert "1 of the campaign's 2 boots have no log" in done.stdout
    assert "never tried: mode=parallel baseline=0x4d" in done.stdout
    assert "PASS: 2 boots" in campaign(*words, "--boots", 2).stdout


@pytest.mark.parametrize("words, message", [
    (["--variant", "flsh=on"], "flsh"),
    (["--variant", "width=4", "--modes", "serial"], "would run with width=4 mode=serial"),
    (["--variant", "like=xen", "--modes", "serial"], "--modes would not be used"),
    (["--from", "each,43"], "revisions in hexadecimal"),
    (["--from", "43", "--variant", "baseline=0x44"], "--from sets baseline="),
    (["--from", "43", "--options", "then=warm-reboot"], "needs a cold reset"),
    (["--from", "43,44,45", "--boots", 2], "one round of the campaign takes 3"),
    (["--within", "30s"], "no boot fits"),
    (["--within", "90"], "is not a time"),
])
def test_a_plan_that_cannot_work_touches_nothing(campaign, tmp_path, words, message):
    assert message in campaign(*words, status=2).stderr
    assert not (tmp_path / "logs").exists() and not (tmp_path / "bmc/events").exists()


def test_a_plan_of_a_later_release_is_not_guessed_at():
    with pytest.raises(ValueError, match="later release"):
        Plan.decode(json.dumps({"version": 3, "bmc": "", "modes": [], "options": {}}).encode())


def test_a_stored_folder_of_version_2_reports_and_resumes(campaign, tmp_path):
    """Its boots ran on the CPU model, and its window ended before the last one."""
    folder = shutil.copytree(ROOT / "tests/samples/campaign-2", tmp_path / "logs")
    found = json.loads(ucodebench("report", "--format", "json", folder, status=1).stdout)
    assert [problem["message"] for problem in found["problems"]] == [
        "1 of the campaign's 5 boots have no log, from boot 5; never tried: "
        "like=xen baseline=0x2000050"]
    plan = json.loads((folder / "campaign.json").read_text())
    (folder / "campaign.json").write_text(json.dumps(plan | {"bmc": "127.0.0.1:1"}))
    done = campaign("--from", "each", "--variant", "flush=on", "--variant", "like=xen",
                    "--boots", 4, faults=["several", "stored-machine"])
    assert "PASS: 5 boots" in done.stdout and answers(tmp_path)[4] == "like=xen baseline=0x2000050"
