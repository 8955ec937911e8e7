"""A session with a Redfish service, through sushy: TLS, deadlines, retries and error messages."""

import json
import re
import signal
import ssl
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import sushy
from sushy import exceptions
from urllib3.util.ssl_match_hostname import CertificateError

from ucbench.errors import Failure, UsageError

_T = TypeVar("_T")
_LONGEST_TIMER = 1 << 30
# iDRAC 10 is busy for up to 60 s after power goes off. Other faults get only the first five.
_RETRY_PAUSES = (1, 2, 4, 8, 16, 16, 16, 16, 16)
_FAULT_RETRIES = 5
_BUSY_STATUSES = (HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
# What iDRAC and iLO answer, with status 400, while the server is changing state.
_BUSY_MESSAGE = re.compile("SYS518|InvalidOperationForSystemState|UnableToModifyDuringSystemPOST")
_NO_SUCH_THING = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
_TASK_RUNS = ("New", "Starting", "Pending", "Running")
_TASK_FAILED = ("Exception", "Killed", "Cancelled")
# sushy checks little of a reply's shape, so a malformed one surfaces as any of these.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError)


class Refused(Failure):
    """The BMC will not do it, however often it is asked."""


class Busy(Failure):
    """It may do it later."""


class _Overdue(Exception):
    """Not an OSError, which the HTTP libraries would handle themselves."""


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """A socket's time-out restarts at every byte, so it does not bound a reply that trickles."""
    def expire(*_: object) -> None:
        raise _Overdue(f"no answer in {seconds:g} s")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_TIMER))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


class _Transport(requests.adapters.HTTPAdapter):  # type: ignore[misc]
    """Carries every request, so that sushy 4.3 (Debian 12) and 5.5 (Debian 13) behave alike."""

    def __init__(self, origin: str, verify: bool | str, seconds: float) -> None:
        super().__init__()
        self._origin, self._verify, self._seconds = urlsplit(origin), verify, seconds

    def _fetch(self, request: Any) -> Any:
        # A link or redirect may name another host: behind a tunnel, the BMC's own address.
        # The password and the token go only where the user said.
        url = urlsplit(request.url)
        request.url = self._origin._replace(path=url.path, query=url.query).geturl()
        response = super().send(request, verify=self._verify)
        response.content  # Reads the body within the deadline.
        return response

    def _await_task(self, request: Any, response: Any) -> None:
        """Raises a task's failure as if the request itself had been refused."""
        poll = request.copy()
        poll.method, poll.url = "GET", response.headers.get("Location") or (
            response.content and response.json().get("@odata.id"))
        poll.body = None
        for header in ("Content-Length", "Content-Type", "If-Match"):
            poll.headers.pop(header, None)
        # Without its task, only the state that follows can tell.
        while poll.url and (reply := self._fetch(poll)).status_code not in _NO_SUCH_THING:
            exceptions.raise_for_response(request.method, request.url, reply)
            task = reply.json() if reply.content else {}
            if task.get("TaskState") in _TASK_FAILED or task.get("TaskStatus") == "Critical":
                reply._content = json.dumps({"error": {
                    "message": "its task failed", "@Message.ExtendedInfo": task.get("Messages", []),
                }}).encode()
                reply.status_code = response.status_code
                raise exceptions.HTTPError(request.method, request.url, reply)
            if reply.status_code != HTTPStatus.ACCEPTED and task.get("TaskState") not in _TASK_RUNS:
                return
            time.sleep(0.5)

    def send(self, request: Any, **_: Any) -> Any:
        with _deadline(self._seconds), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
            response = self._fetch(request)
            etag = request.headers.get("If-Match", "")
            # sushy would try the strong form too, but drop the reason if that is refused.
            if response.status_code == HTTPStatus.PRECONDITION_FAILED and etag.startswith("W/"):
                request.headers["If-Match"] = etag.removeprefix("W/")
                response = self._fetch(request)
            if response.status_code == HTTPStatus.ACCEPTED:
                self._await_task(request, response)
        # sushy renews an expired session, and 5.5 asks again for another encoding. Other errors
        # are raised here: it would leave a session open at each 403, and 4.3 overlooks an error
        # in the request that it repeats after a renewal.
        if response.status_code not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_ACCEPTABLE):
            exceptions.raise_for_response(request.method, request.url, response)
        return response


class _Login(sushy.auth.SessionAuth):  # type: ignore[misc]
    """Not sushy's default, which would try a refused password again by Basic authentication."""

    def _do_authenticate(self) -> None:
        root = self._root_resource.json
        if "SessionService" in root or "Sessions" in root.get("Links", {}):
            try:
                super()._do_authenticate()
                return
            except exceptions.HTTPError as error:
                if error.status_code not in _NO_SUCH_THING:
                    raise
        self._connector.set_http_basic_auth(self._username.encode(), self._password.encode())

    def close(self) -> None:
        """sushy calls this from the garbage collector, at any time. Session.close logs out."""


def _network_error(error: BaseException) -> BaseException:
    """What the socket or TLS said, from under the wrappers of sushy, requests and urllib3."""
    if isinstance(error, (OSError, ValueError)) and not isinstance(
            error, requests.RequestException):
        return error
    return _network_error(error.__context__) if error.__context__ else error


def _is_busy(error: Exception) -> bool:
    return isinstance(error, exceptions.HTTPError) and (
        error.status_code in _BUSY_STATUSES or bool(_BUSY_MESSAGE.search(str(error.body))))


def _is_fault(error: Exception) -> bool:
    if isinstance(error, exceptions.HTTPError):
        return bool(error.status_code >= 500 and error.status_code not in _NO_SUCH_THING)
    return isinstance(error, (_Overdue, exceptions.ConnectionError))


def _own_words(error: dict[str, Any]) -> str:
    """iLO gives only a MessageId, and sushy shows only some Messages."""
    details = error.get("@Message.ExtendedInfo", [])
    details = details if isinstance(details, list) else [details]
    words = [one["Message"] for one in details if one.get("Message")] or [
        error.get("message"), *(one.get("MessageId") for one in details)]
    return " ".join(map(str, dict.fromkeys(filter(None, words))))


def _reason(error: Exception) -> str:
    if isinstance(error, exceptions.HTTPError):
        status = f"HTTP {error.status_code}, {_own_words(error.body or {}) or 'with no reason'}"
        if error.status_code == HTTPStatus.UNAUTHORIZED:
            return f"the login was refused ({status}): check --user and the password"
        if error.status_code == HTTPStatus.FORBIDDEN:
            return f"the account is not allowed to ({status})"
        return status
    if isinstance(error, exceptions.ConnectionError):
        cause = _network_error(error)
        if isinstance(cause, (ssl.SSLCertVerificationError, CertificateError)):
            return (f"its certificate is not trusted ({getattr(cause, 'verify_message', cause)}): "
                    "give --ca-file, or --insecure to skip the check")
        return f"no HTTPS connection ({getattr(cause, 'strerror', None) or cause})"
    if isinstance(error, exceptions.MissingActionError):
        return "it has no action for that"
    if isinstance(error, _MALFORMED):
        return f"its reply is not valid Redfish ({error})"
    return str(error)


class Session:
    def __init__(
        self, origin: str, user: str, password: str, ca_file: Path | None, insecure: bool,
        seconds: float,
    ) -> None:
        if ca_file:
            if not ca_file.is_file():  # It is read again for each connection.
                raise UsageError(f"--ca-file {ca_file} is not a regular file")
            try:
                ssl.create_default_context(cafile=ca_file)
            except OSError:
                raise UsageError(f"--ca-file {ca_file} holds no certificate in PEM form") from None
        self.label = f"BMC {origin}"
        self._origin, self._password, self.seconds = origin, password, seconds
        self._auth = _Login(user, password)
        self._connector = sushy.connector.Connector(origin)
        http = self._connector._session
        http.trust_env = False  # No proxy, .netrc or CA bundle from the environment.
        transport = _Transport(origin, str(ca_file) if ca_file else not insecure, seconds)
        for scheme in ("http://", "https://"):
            http.mount(scheme, transport)
        self._root: Any = None

    def log_in(self) -> Any:
        """Returns sushy's service root."""
        def step() -> None:
            self._root = sushy.Sushy(self._origin, auth=self._auth, connector=self._connector)
        self.call("log in", step)
        return self._root

    def call(self, what: str, step: Callable[[], _T], retries: int | None = None,
             awaits_busy: bool = True) -> _T:
        """Repeats `step` while the BMC is busy or out of reach, so it must be safe to repeat."""
        attempt = 0
        while True:
            try:
                return step()
            except (exceptions.SushyError, _Overdue, *_MALFORMED) as error:
                # Silence before the first login is more likely a wrong address than a busy BMC.
                reached = self._root is not None or isinstance(error, exceptions.HTTPError)
                kind = Busy if _is_busy(error) else Failure if _is_fault(error) else Refused
                limit = None if kind is Busy and awaits_busy else (
                    _FAULT_RETRIES * (reached and kind is Failure))
                if attempt >= len(_RETRY_PAUSES[:limit][:retries]):
                    reason = _reason(error)
                    if self._password:  # Redfish's error messages quote the values they reject.
                        reason = reason.replace(self._password, "***")
                    raise kind(f"{self.label}: cannot {what}: {reason}") from None
            time.sleep(_RETRY_PAUSES[attempt])
            attempt += 1

    def close(self) -> None:
        """A BMC has few sessions, and keeps an abandoned one until it times out."""
        def log_out() -> None:
            try:
                self._connector.delete(session)
            except exceptions.HTTPError as error:
                if error.status_code not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND):
                    raise

        # Otherwise sushy would open a new session in order to close an expired one.
        self._connector.set_auth(None)
        try:
            if session := self._auth.get_session_resource_id():
                self.call("log out", log_out, retries=1)
        finally:
            self._connector.close()
