"""Campaigns against each vendor's behaviour in the mock, and against OpenStack's emulator."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from support import redfish_vendors as vendors
from support.bmc_rig import PASSWORD, USER
from support.host_command import ucodebench, wait_until
from support.redfish_mock import INSERT, RESET, ROOT, SYSTEM, Service, error, serving
from support.scripted_server import QUICK, ScriptedServer
from ucbench.lab import redfish_session


@pytest.fixture
def server(tmp_path):
    (tmp_path / "a.iso").write_text("An image")
    return ScriptedServer(tmp_path / "server")


@pytest.fixture
def bmc(tmp_path, server):
    """Its server prints a log only if it boots from the virtual CD."""
    with ExitStack() as stack:
        yield lambda vendor: stack.enter_context(
            vendor(tmp_path / "bmc", f'[ "$cd" ] && {server.script}', files=tmp_path))


@pytest.fixture
def campaign(tmp_path, server):
    def run(service, *words, password=PASSWORD, status=0):
        return ucodebench("campaign", tmp_path / "logs", *QUICK, "--boots", 2, "--timeout", "20s",
                          *service.arguments, "--media", f"{service.files}/a.iso", *words,
                          "--console-command", server.console, env={"IPMI_PASSWORD": password},
                          status=status)
    return run


@pytest.mark.parametrize("vendor", vendors.ALL)
def test_two_boots_pass_and_leave_nothing_behind(bmc, campaign, vendor):
    service = bmc(vendor)
    secure = ["--media", "https://files.example.com/a.iso"] * (vendor is vendors.OpenBmc)
    done = campaign(service, "--uefi", *secure)
    assert "PASS: 2 boots" in done.stdout and "ucodebench:" not in done.stderr
    assert "The server is left on" in done.stderr
    assert not service.images and not service.sessions and not service.use_override()
    assert service.boot["BootSourceOverrideMode"] == "UEFI"


@pytest.mark.parametrize("vendor, change, message", [
    (vendors.OpenBmc, {}, "drive Slot_2: HTTP 400, The value of Image is of a format"),
    (vendors.Ilo5, {"replies": {("POST", INSERT.replace("CD", "2")): [
        vendors.coded("iLO.2.15.LicenseKeyRequired")]}}, "LicenseKeyRequired"),
    (vendors.WithTasks, {"drives": ["Broken"]}, "drive Broken: HTTP 202, No such slot."),
    (vendors.SupermicroX13, {"resets": ["On", "GracefulShutdown"]}, "cannot turn power off"),
    (vendors.OldIdrac, {"patch": lambda *_: error(404, "No attributes.")}, "No attributes."),
    (Service, {"set_boot": lambda _: error(400, "Locked down.")}, "to cdrom: HTTP 400, Locked"),
], ids=["scheme", "licence", "task", "no ForceOff", "no attributes", "no override"])
def test_a_refusal_comes_first_with_the_bmc_s_reason(bmc, campaign, vendor, change, message):
    vars(service := bmc(vendor)).update(change)
    said = campaign(service, status=1).stderr
    assert message in said and "left with its power untouched" in said
    assert ("POST", RESET) not in service.requests and not service.images


def test_a_wrong_password_is_tried_once_without_sessions_too(bmc, campaign):
    service = bmc(vendors.BasicOnly)
    assert "the login was refused" in campaign(service, password="mistyped", status=1).stderr
    assert service.requests == [("GET", ROOT), ("GET", f"{ROOT}/Systems")]


def test_a_refusal_while_power_is_off_leaves_the_server_as_it_was(bmc, campaign):
    service = bmc(Service)
    service.boot |= {"BootSourceOverrideEnabled": "Continuous", "BootSourceOverrideTarget": "Hdd"}
    service.replies["POST", RESET] = [None, error(400, "No power budget.")]
    said = campaign(service, status=1).stderr
    assert "No power budget." in said and "The server is left on again" in said
    assert service.orders[-3:] == ["Hdd Continuous", "eject", "On"]


def test_a_bmc_may_be_busy_for_over_a_minute(bmc, monkeypatch):
    service, pauses = bmc(Service), []
    monkeypatch.setattr(redfish_session.time, "sleep", pauses.append)
    session = redfish_session.Session(service.url, USER, PASSWORD, service.certificate, False, 60)
    root = session.log_in()
    service.replies["GET", SYSTEM] = [error(409, "Busy.")] * 100
    with pytest.raises(redfish_session.Busy):
        session.call("read", lambda: root.get_system(SYSTEM))
    assert 60 < sum(pauses) < 120


@pytest.mark.skipif(not shutil.which("sushy-emulator"),
                    reason="sushy-emulator is not on PATH, and Debian has no sushy-tools")
def test_two_boots_against_sushy_tools(tmp_path, bmc, campaign, server, request):
    """Its fake driver tells us of each change. The mock lends only its certificate and files."""
    states = ["On"]

    class Notified(BaseHTTPRequestHandler):
        def do_PUT(self):
            system = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if system["power_state"] != states[-1]:
                states.append(system["power_state"])
                subprocess.run([server.power, states[-1].lower()], check=True)
            self.send_response(204)
            self.end_headers()

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    lender, uuid = bmc(Service), "00000000-0000-4000-8000-000000000001"
    url = f"https://127.0.0.1:{port}"
    with serving(Notified) as notified, requests.Session() as http, ThreadPoolExecutor() as pool:
        http.trust_env, http.verify = False, str(lender.certificate)
        settings = {
            "SUSHY_EMULATOR_STATE_DIR": str(tmp_path / "state"),
            "EXTERNAL_NOTIFICATION_URL": f"http://127.0.0.1:{notified}",
            "SUSHY_EMULATOR_FAKE_SYSTEMS": [{"uuid": uuid, "name": "fake", "power_state": "On",
                                             "external_notifier": True, "nics": []}]}
        (tmp_path / "conf").write_text("".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        emulator = subprocess.Popen(
            ["sushy-emulator", "--fake", "--config", tmp_path / "conf", "-i", "127.0.0.1",
             "-p", str(port), "--ssl-certificate", lender.certificate,
             "--ssl-key", tmp_path / "bmc/key.pem"], env=os.environ | {"no_proxy": "*"})
        request.addfinalizer(emulator.kill)

        def answers():
            with suppress(requests.ConnectionError):
                return http.get(f"{url}{ROOT}/Systems/{uuid}", timeout=30).ok

        wait_until(answers, 60)
        done = pool.submit(campaign, lender, "--bmc", url, "--timeout", "60s")
        # The fake driver applies a change of power only when its state is read.
        wait_until(lambda: answers() and done.done(), 400)
    assert "PASS: 2 boots" in done.result().stdout and states == ["On", "Off", "On", "Off", "On"]
