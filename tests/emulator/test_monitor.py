"""Tests learn why a machine stopped from QMP's events, so ovmf.Guest must lose none."""

from emulator import ovmf
from support.host_command import wait_until
from ucbench import paths


def powering_off(folder):
    return ovmf.running(folder, "-no-shutdown", "-kernel", paths.built_file("ucodebench.bin"),
                        "-append", "mode=empty then=poweroff", "-trace", "runstate_set",
                        "-D", "states.log")


def await_shutdown(folder):
    """Without a word to the monitor."""
    wait_until(lambda: "(shutdown)" in (folder / "states.log").read_text())


def test_an_event_before_the_first_command_is_kept(tmp_path):
    with powering_off(tmp_path) as guest:
        await_shutdown(tmp_path)
        guest.command("query-status")
        assert guest.events["SHUTDOWN"]["reason"] == "guest-shutdown"


def test_an_event_that_is_read_together_with_a_reply_is_kept(tmp_path, monkeypatch):
    with powering_off(tmp_path) as guest:
        guest.command("query-status")
        flush = guest._monitor.flush
        monkeypatch.setattr(guest._monitor, "flush", lambda: (flush(), await_shutdown(tmp_path)))
        guest.command("query-status")
        guest.command("query-status")
        assert guest.events["SHUTDOWN"]["reason"] == "guest-shutdown"
