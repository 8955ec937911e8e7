"""A Redfish service on 127.0.0.1, over TLS. Power on starts a shell script, as in bmc_rig.

It is strict where DMTF's schemas allow: an ETag for each PATCH, no media into a full drive, no
reset to the present state. Power takes `lag` readings to change, and power off ejects the media.
redfish_vendors.py has the ways in which real BMCs differ from it.
"""

import base64
import http.client
import json
import os
import secrets
import signal
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.bmc_rig import PASSWORD, USER

ROOT = "/redfish/v1"
SESSIONS = f"{ROOT}/SessionService/Sessions"
SYSTEM, MANAGER, DRIVES = f"{ROOT}/Systems/1", f"{ROOT}/Managers/1", f"{ROOT}/VirtualMedia"
CD = f"{DRIVES}/CD"
RESET = f"{SYSTEM}/Actions/ComputerSystem.Reset"
INSERT, EJECT = (f"{CD}/Actions/VirtualMedia.{name}Media" for name in ("Insert", "Eject"))


@contextmanager
def serving(handler, context=None):
    """Yields the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def error(status, text):
    details = [{"MessageId": "Base.1.8.GeneralError", "Severity": "Critical", "Message": text}]
    return status, {"error": {"code": "Base.1.8.GeneralError", "message": "See ExtendedInfo.",
                              "@Message.ExtendedInfo": details}}


def link(path):
    return {"@odata.id": path}


class Service:
    """The script has $boot, which counts the power-ons, and $cd if that is the boot device.

    `replies` maps (method, path) to what to answer first: a (status, body), "trickle", or
    None for the usual answer.
    The folder `files` is served over HTTP, and media can come from nowhere else.
    """

    root = {"Links": {"Sessions": link(SESSIONS)}}
    system, manager = {}, {}
    drives_under, has_sessions = MANAGER, True
    drives, boots_from, cd_target = ["Floppy", "CD"], ["CD"], "Cd"
    targets, power_on = ["Pxe", "Cd", "Hdd"], "On"

    def __init__(self, folder, script, files=None, certified="IP:127.0.0.1"):
        folder.mkdir()
        self._folder, self._script, self._machine = folder, script, None
        self.certificate = folder / "certificate.pem"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", "/CN=bmc", "-addext", f"subjectAltName={certified}",
             "-keyout", folder / "key.pem", "-out", self.certificate],
            check=True, capture_output=True)
        self.sessions, self.replies, self.requests, self.orders = {}, {}, [], []
        self.systems, self.link_prefix = [SYSTEM], ""
        self.state, self.lag, self._readings_left = "On", 0, 0
        self.boot = {"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideMode": "Legacy",
                     "BootSourceOverrideTarget@Redfish.AllowableValues": self.targets}
        self.images, self._files = {}, files or folder
        self._lock, self._closed = threading.Lock(), threading.Event()

    def __enter__(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self._folder / "key.pem")
        methods = {f"do_{method}": lambda request: self._handle(request)
                   for method in ("GET", "POST", "PATCH", "DELETE")}
        handler = type("Handler", (BaseHTTPRequestHandler,), methods)
        self._servers = ExitStack()
        self.url = f"https://127.0.0.1:{self._servers.enter_context(serving(handler, context))}"
        self._files_port = self._servers.enter_context(
            serving(partial(SimpleHTTPRequestHandler, directory=self._files)))
        self.files = f"http://127.0.0.1:{self._files_port}"
        self.login = ["--bmc", self.url, "--user", USER]
        self.arguments = [*self.login, "--ca-file", self.certificate]
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._servers.close()
        self._stop_machine()

    def _handle(self, request):
        key = request.command, request.path.rstrip("/")
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"] or 0)) or "null")
        with self._lock:
            self.requests.append(key)
            scripted = self.replies.get(key)
            reply = scripted and scripted.pop(0) or self.answer(*key, request.headers, body)
        if reply == "trickle":
            with suppress(OSError):
                request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99999\r\n\r\n")
                while not self._closed.wait(0.05):
                    request.wfile.write(b" ")
            return
        status, document, headers = (*reply, {})[:3]
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        data *= status != 204
        request.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(data)

    def _admits(self, headers):
        if self.has_sessions:
            return headers["X-Auth-Token"] in self.sessions
        secret = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        return headers["Authorization"] == f"Basic {secret}"

    def answer(self, method, path, headers, body):
        if (method, path) == ("POST", SESSIONS) and self.has_sessions:
            if body != {"UserName": USER, "Password": PASSWORD}:
                return error(401, f"{body['Password']} is not the password.")
            token, location = secrets.token_hex(), f"{SESSIONS}/{len(self.requests)}"
            self.sessions[token] = location
            return 201, {}, {"X-Auth-Token": token, "Location": self.link_prefix + location}
        if path != ROOT and not self._admits(headers):
            return error(401, "There is no valid session.")
        if method == "GET" and (resource := self.resource(path)):
            return (200, {"Id": path.rpartition("/")[2], "Name": "Mock", **resource},
                    self.headers(path))
        if method == "DELETE" and self.sessions[headers["X-Auth-Token"]] == path:
            del self.sessions[headers["X-Auth-Token"]]
            return 204, None
        if method == "PATCH":
            if headers["If-Match"] != self.etag() and path.startswith(SYSTEM):
                return error(412 if headers["If-Match"] else 428, "An ETag is required.")
            return self.patch(path, body) or (204, None)
        if (method, path) == ("POST", RESET):
            return self.reset(**body) or (204, None)
        drive, _, action = path.removeprefix(f"{DRIVES}/").partition("/Actions/VirtualMedia.")
        if method == "POST" and drive in self.drives and action in self.actions(drive):
            return (self.insert if action == "InsertMedia" else self.eject)(drive, body) or (
                204, None)
        return error(404, "There is no such resource.")

    def etag(self):
        return f'"{abs(hash(str(self.boot)))}"'

    def headers(self, path):
        return {"ETag": self.etag()}

    def patch(self, path, body):
        return self.set_boot(body["Boot"]) if path == SYSTEM else error(405, "It is fixed.")

    def set_boot(self, boot):
        self.boot |= boot
        self.orders.append(" ".join(boot.values()))

    def resource(self, path):
        drives = {"VirtualMedia": link(DRIVES)} if path == self.drives_under else {}
        if path == SYSTEM:
            self._readings_left -= 1
            if self._readings_left < 0 and self.state:
                self.state = self.state.removeprefix("Powering")
        return {
            ROOT: {"Systems": link(f"{ROOT}/Systems"), **self.root},
            f"{ROOT}/Systems": {"Members": list(map(link, self.systems))},
            SYSTEM: {"PowerState": self.state, "Boot": self.boot, **drives,
                     "Links": {"ManagedBy": [link(MANAGER)]},
                     "Actions": {"#ComputerSystem.Reset": {
                         "target": self.link_prefix + RESET,
                         "ResetType@Redfish.AllowableValues": [self.power_on, "ForceOff"]}},
                     **self.system},
            MANAGER: {"Actions": {}, **drives, **self.manager},
            DRIVES: {"Members": [link(f"{DRIVES}/{name}") for name in self.drives]},
            **{f"{DRIVES}/{name}": self.drive(name) for name in self.drives},
        }.get(path)

    def actions(self, drive):
        return ["InsertMedia", "EjectMedia"]

    def drive(self, name):
        target = f"{DRIVES}/{name}/Actions/VirtualMedia."
        return {"MediaTypes": ["Floppy", "USBStick"] if name == "Floppy" else ["CD", "DVD"],
                "Image": self.images.get(name), "Inserted": name in self.images,
                "EjectPolicy": "OnPowerOff",
                "Actions": {f"#VirtualMedia.{action}": {"target": target + action}
                            for action in self.actions(name)}}

    def reset(self, ResetType):
        if (ResetType, self.state) not in [(self.power_on, "Off"), ("ForceOff", "On"),
                                           ("ForceOff", "PoweringOn")]:
            return error(400, f"{ResetType} is not possible while {self.state}.")
        self.orders.append(ResetType)
        self._readings_left = self.lag
        if ResetType == self.power_on:
            self.state = "PoweringOn"
            self._start_machine()
        else:
            self.state, self.images = "PoweringOff", {}
            self._stop_machine()

    def use_override(self):
        """Whether this boot is from the virtual CD."""
        enabled = self.boot["BootSourceOverrideEnabled"]
        self.boot["BootSourceOverrideEnabled"] = enabled.replace("Once", "Disabled")
        return enabled != "Disabled" and self.boot["BootSourceOverrideTarget"] == self.cd_target

    def _start_machine(self):
        from_cd = self.use_override() and self.images.keys() & self.boots_from
        variables = {"boot": str(self.orders.count(self.power_on)), "cd": "cd.iso" * bool(from_cd)}
        self._machine = subprocess.Popen(
            self._script, shell=True, cwd=self._folder, env=os.environ | variables,
            stdin=subprocess.DEVNULL, start_new_session=True)

    def _stop_machine(self):
        if self._machine:
            os.killpg(self._machine.pid, signal.SIGKILL)
            self._machine.wait()
            self._machine = None

    def insert(self, drive, body):
        if drive in self.images:
            return error(400, "The drive is in use.")
        connection = http.client.HTTPConnection("127.0.0.1", self._files_port, timeout=60)
        connection.request("GET", "/" + body["Image"].rpartition("/")[2])
        with connection.getresponse() as response:
            if response.status != 200:
                return error(400, "The image could not be fetched.")
            (self._folder / "cd.iso").write_bytes(response.read())
        self.images[drive] = body["Image"]
        self.orders.append("insert")

    def eject(self, drive, body):
        self.images.pop(drive, None)
        self.orders.append("eject")
