"""`ucodebench campaign` through sushy, against a mock service and a scripted server."""

import select
import signal
import socket

import pytest
from support.bmc_rig import PASSWORD, USER
from support.host_command import finish, start, wait_until
from support.redfish_mock import EJECT, RESET, ROOT, SESSIONS, SYSTEM, Service, error
from support.scripted_server import QUICK, ScriptedServer
from ucbench.errors import Failure
from ucbench.lab import redfish_session


@pytest.fixture
def server(tmp_path):
    return ScriptedServer(tmp_path / "server", boots=1)


@pytest.fixture
def service(tmp_path, server):
    (tmp_path / "a.iso").write_text("An image")
    with Service(tmp_path / "bmc", server.script, files=tmp_path) as service:
        yield service


@pytest.fixture
def begin(tmp_path, server, service):
    def begin(*words, login=None, env={}, **options):
        return start("campaign", tmp_path / "logs", *QUICK, "--boots", 1,
                     *(login or service.arguments), "--console-command", server.console, *words,
                     env={"IPMI_PASSWORD": PASSWORD, **env}, **options)
    return begin


@pytest.fixture
def media(service):
    return ["--media", f"{service.files}/a.iso"]


@pytest.fixture
def refused(begin, service):
    """The message of a campaign that must stop with the server untouched and no session open."""
    def refused(*words, status=1, **options):
        message = finish(begin(*words, **options), status).stderr
        assert service.orders == [] and not service.sessions
        return message
    return refused


def test_a_refused_login_is_tried_once_and_not_echoed(refused, service):
    message = refused(env={"IPMI_PASSWORD": "mistyped"})
    assert "the login was refused" in message and "mistyped" not in message
    assert service.requests == [("GET", ROOT), ("POST", SESSIONS)]


def test_an_untrusted_certificate_gets_no_password(refused, service):
    message = refused(login=service.login, env={"REQUESTS_CA_BUNDLE": str(service.certificate)})
    assert "certificate is not trusted" in message and "--ca-file" in message
    assert service.requests == []


def test_a_certificate_for_another_host_is_not_trusted(tmp_path, refused):
    with Service(tmp_path / "other", "", certified="DNS:bmc.example.com") as other:
        assert "certificate is not trusted" in refused(login=other.arguments)
    assert other.requests == []


def test_only_the_named_address_is_contacted(begin, service):
    """Not a proxy, nor the host in a link or redirect. The check of TLS can be skipped, quietly."""
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        service.link_prefix = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        service.replies["POST", SESSIONS] = [
            (307, {}, {"Location": service.link_prefix + SESSIONS})]
        proxies = dict.fromkeys(["https_proxy", "HTTPS_PROXY", "http_proxy"], service.link_prefix)
        done = finish(begin("--insecure", "--bmc", f"{service.url}/redfish/v1/",
                            login=service.login, env={**proxies, "no_proxy": "", "NO_PROXY": ""}))
        assert not select.select([elsewhere], [], [], 0)[0]
    assert service.orders == ["ForceOff", "On"] and not service.sessions
    assert "Warning" not in done.stderr


def test_one_of_several_systems_must_be_named(refused, begin, service):
    service.systems = [f"{ROOT}/Systems/GPU", SYSTEM]
    assert "give --system with one of GPU, 1" in refused(status=2)
    finish(begin("--system", 1, "--boot-device", "pxe", "--uefi"))
    assert service.orders == ["Pxe Once UEFI", "ForceOff", "Pxe Once", "On"]
    assert "resume it with the same" in finish(begin("--system", "GPU"), 2).stderr


@pytest.mark.parametrize("call, reply, message", [
    (("GET", ROOT), (200, b"<html>"), "cannot log in: its reply is not valid Redfish"),
    (("GET", SYSTEM), (200, {"Id": "1"}), "is missing from the resource"),
    (("POST", RESET), error(403, "Read only."), "account is not allowed to (HTTP 403, Read only.)"),
    (("POST", RESET), error(400, "\x1b[2JNo."), r"cannot turn power off: HTTP 400, \x1b[2JNo."),
], ids=["web page", "incomplete", "forbidden", "error"])
def test_a_bad_reply_is_named(refused, service, call, reply, message):
    service.replies[call] = [reply]
    assert message in refused()


def test_a_reply_that_never_ends_meets_the_deadline(refused, service):
    service.replies["GET", ROOT] = ["trickle"]
    assert "no answer in 0.5 s" in refused("--request-timeout", "0.5s")


def test_what_the_server_cannot_do_is_found_first(refused, service, media):
    assert "it offers Pxe, Cd, Hdd" in refused("--boot-device", "floppy")
    assert "could not be fetched" in refused("--media", f"{service.files}/absent.iso")
    service.images["CD"] = "http://files.example.com/installer.iso"
    assert "holds another image" in refused(*media)
    service.drives_under = None
    assert "no virtual CD drive" in refused(*media)
    service.state = None
    assert "cannot tell the power state" in refused()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ejects_and_logs_out(tmp_path, begin, server, service, media, number):
    service.drives_under = SYSTEM
    process = begin(*media, "--boots", 2,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until((tmp_path / "logs/boot-0002-parallel.partial").exists)
    process.send_signal(number)
    finish(process, 128 + number)
    assert service.orders[-3:] == ["On", "Cd Disabled", "eject"] and not service.sessions
    assert not server.console_runs()


def test_media_that_will_not_eject_is_reported_and_the_result_stands(begin, service, media):
    service.replies["POST", EJECT] = [error(400, "Locked.")]
    done = finish(begin(*media))
    assert "cannot eject --media: HTTP 400, Locked." in done.stderr and "PASS" in done.stdout
    assert not service.sessions and "--media may still be in its drive" in done.stderr


def test_without_sushy_its_package_is_named(tmp_path, refused):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['sushy'] = None")
    assert "python3-sushy" in refused(env={"PYTHONPATH": str(tmp_path)})


def test_a_login_that_is_put_off_leaves_one_session_to_close(begin, service):
    service.replies["POST", SESSIONS] = [error(503, "Starting.")]
    finish(begin())
    assert service.requests.count(("POST", SESSIONS)) == 2 and not service.sessions


def test_a_busy_bmc_is_asked_again_but_not_for_ever(service, monkeypatch):
    monkeypatch.setattr(redfish_session, "_RETRY_PAUSES", (0, 0, 0))
    session = redfish_session.Session(service.url, USER, PASSWORD, service.certificate, False, 60)
    systems = session.log_in().get_system_collection
    busy = [error(503, "Busy."), error(409, "Busy."), error(400, "SYS518: not ready.")]
    service.replies["GET", f"{ROOT}/Systems"] = [*busy]
    assert session.call("list", systems).members_identities == (SYSTEM,)
    service.replies["GET", f"{ROOT}/Systems"] = [*busy, error(500, "Broken.")]
    with pytest.raises(Failure, match="cannot list: HTTP 500, Broken."):
        session.call("list", systems)
    service.sessions.clear()
    session.close()
    assert service.requests.count(("POST", SESSIONS)) == 1  # None was opened just to log out.
