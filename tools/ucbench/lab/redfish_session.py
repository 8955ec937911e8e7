"""A session with a Redfish service, through sushy: TLS, deadlines, retries and error messages."""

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
_RETRY_PAUSES = (1, 2, 4, 8, 16)
_BUSY_STATUSES = (HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
# What iDRAC and iLO answer, with status 400, while the server is changing state.
_BUSY_MESSAGES = ("SYS518", "InvalidOperationForSystemState")
# sushy checks little of a reply's shape, so a malformed one surfaces as any of these.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError)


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

    def send(self, request: Any, **_: Any) -> Any:
        # A link or redirect may name another host: behind a tunnel, the BMC's own address.
        # The password and the token go only where the user said.
        url = urlsplit(request.url)
        request.url = self._origin._replace(path=url.path, query=url.query).geturl()
        with _deadline(self._seconds), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
            response = super().send(request, verify=self._verify)
            response.content  # Reads the body within the deadline.
        # sushy renews an expired session, and 5.5 asks again for another encoding. Other errors
        # are raised here: it would leave a session open at each 403, and 4.3 overlooks an error
        # in the request that it repeats after a renewal.
        if response.status_code not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_ACCEPTABLE):
            exceptions.raise_for_response(request.method, request.url, response)
        return response


class _Login(sushy.auth.SessionAuth):  # type: ignore[misc]
    """Not sushy's default, which would try a refused password again by Basic authentication."""

    def close(self) -> None:
        """sushy calls this from the garbage collector, at any time. Session.close logs out."""


def _network_error(error: BaseException) -> BaseException:
    """What the socket or TLS said, from under the wrappers of sushy, requests and urllib3."""
    if isinstance(error, (OSError, ValueError)) and not isinstance(
            error, requests.RequestException):
        return error
    return _network_error(error.__context__) if error.__context__ else error


def _is_transient(error: Exception) -> bool:
    if isinstance(error, exceptions.HTTPError):
        return (error.status_code >= 500 or error.status_code in _BUSY_STATUSES
                or any(message in str(error.body) for message in _BUSY_MESSAGES))
    return isinstance(error, (_Overdue, exceptions.ConnectionError))


def _reason(error: Exception) -> str:
    if isinstance(error, exceptions.HTTPError):
        status = f"HTTP {error.status_code}" + (f", {error.detail}" if error.detail else "")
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
        self._origin, self._password = origin, password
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

    def call(self, what: str, step: Callable[[], _T], retries: int = len(_RETRY_PAUSES)) -> _T:
        """Repeats `step` while the BMC is busy or out of reach, so it must be safe to repeat."""
        pauses = list(_RETRY_PAUSES[:retries])
        while True:
            try:
                return step()
            except (exceptions.SushyError, _Overdue, *_MALFORMED) as error:
                # Silence before the first login is more likely a wrong address than a busy BMC.
                reached = self._root is not None or isinstance(error, exceptions.HTTPError)
                if not (pauses and reached and _is_transient(error)):
                    reason = _reason(error)
                    if self._password:  # Redfish's error messages quote the values they reject.
                        reason = reason.replace(self._password, "***")
                    raise Failure(f"{self.label}: cannot {what}: {reason}") from None
            time.sleep(pauses.pop(0))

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
