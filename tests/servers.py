"""Real servers on loopback that behave, and misbehave, as the outside ones do."""

import email
import email.policy
import gzip
import re
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests import world
from tidings.concepts.months import Month
from tidings.ingest.addresses import PSL_FILE_PATH, PSL_SUBSET_PATH

PASSWORD = "s3cr3t-mail-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return result


class Providers:
    """PSL's subset service and two file hosts, JMA, GISTEMP, PREC/L, DWD, and a hook that takes any POST.

    `faults[route]` is a list that each request takes from, or one fault for all requests. A fault is a
    status, bytes to send with status 200, a function that changes the dataset, or one of "cut",
    "cut unmeasured" (with no Content-Length), "drip", "drip headers" and "drop".
    """

    def __init__(self):
        self.first, self.last = Month.of(2021, 1), Month.of(2021, 6)
        self.jma_last, self.reporting = None, world.REPORTING
        self.ranges = True
        self.faults, self.revised, self.requests, self.posts = {}, {}, [], []
        self.observed_shift, self.modified = 0.0, 1_700_000_000
        self.observed_last, self.rain_like_the_starter = None, True
        self.source = lambda months, fine: world.sst_dataset(months, fine=fine)
        self._files, self.hook_seconds = {}, 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def settings(self):
        return f"""
            [predictands.rainfall]
            observed = "{self.url}/precl.nc"
            [sources]
            psl_subset = "{self.url}{PSL_SUBSET_PATH}"
            psl_files = ["{self.url}/downloads/sst.mon.mean.nc", "{self.url}{PSL_FILE_PATH}"]
            jma = "{self.url}/jma"
            observed = "{self.url}/gistemp.nc.gz"
            stations = "{self.url}/climat/"
        """

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def sent(self, *routes):
        return sum(request.size for request in self.requests if not routes or request.route in routes)

    def _dataset(self, months, fine=False):
        dataset = self.source(months, fine)
        for at, month in enumerate(months):
            dataset.sst.values[at] += self.revised.get(str(month), 0) * (dataset.lat.values[:, None] > 0)
        return dataset

    def _content(self, route, path, change):
        """The body, and the time of its last change; or a status."""
        if route == "subset":
            month = Month.parse(re.search(r"time_start=(\d{4}-\d\d)", path)[1])
            if not self.first <= month <= self.last:
                asked, start, end = (f"{one}-01T00:00:00Z" for one in (month, self.first, self.last))
                return (
                    400,
                    f"Requested time range {asked} - {asked} does not intersect actual time range {start} "
                    f"- {end}",
                )
            dataset = change(self._dataset([month], fine=True))
            return world.as_bytes(dataset.assign_attrs(History=f"Translated at {time.time()}")), None
        if route == "jma":
            month = Month.parse(re.search(r"M(\d{6})\.txt", path)[1])
            if not self.first <= month <= (self.jma_last or self.last):
                return 404
            return world.jma_text(change(self._dataset([month], fine=True))).encode(), None
        observed_last = self.observed_last or self.last
        if route == "stations":
            month = Month.parse(re.search(r"CLIMAT_RAW_(\d{6})\.txt", path)[1])
            return (world.climat([month], self.reporting).encode(), None) if month <= observed_last else 404
        state = (self.first, self.last, observed_last, str(self.revised), self.observed_shift, change)
        key = (route.rstrip("12"), *state)
        if key not in self._files:
            if route == "observed":
                dataset = world.gistemp(str(self.first), str(observed_last), shift=self.observed_shift)
                body = gzip.compress(world.as_bytes(change(dataset)), 1)
            elif route == "rainfall":
                dataset = world.precl("1985-01", str(self.last), like_the_starter=self.rain_like_the_starter)
                body = world.as_bytes(change(dataset))
            elif route == "gauge counts":
                body = world.as_bytes(change(world.gauge_counts("1985-01", str(self.last))))
            else:
                body = world.as_bytes(change(self._dataset(self.first.through(self.last))))
            self.modified += 60
            self._files[key] = body, formatdate(self.modified, usegmt=True)
        return self._files[key]

    def _answer(self, request):
        routes = {
            "/ncss/": "subset",
            "/downloads/": "file1",
            "/fileServer/": "file2",
            "/jma/": "jma",
            "/gistemp": "observed",
            "/climat/": "stations",
            "number_gauges": "gauge counts",
            "/precl": "rainfall",
        }
        route = next((name for part, name in routes.items() if part in request.path), "hook")
        fault = self.faults.get(route)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        if isinstance(fault, int) or route == "hook":
            content = fault if isinstance(fault, int) else 200
        elif isinstance(fault, bytes):
            content = fault, None
        else:
            content = self._content(route, request.path, fault if callable(fault) else _unchanged)
        if isinstance(content, int):
            content = content, ""
        if isinstance(content[0], int):
            status, body, modified = content[0], content[1].encode(), None
        else:
            status, (body, modified) = 200, content
        headers = {"Last-Modified": modified} if modified else {}
        if modified and self.ranges and request.headers["Range"]:
            start = int(request.headers["Range"][6:-1])
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        headers["Content-Length"] = len(body)
        if fault == "cut unmeasured":
            del headers["Content-Length"]
        if fault in ("cut", "cut unmeasured"):
            body = body[: len(body) * 3 // 5]
        self.requests.append(SimpleNamespace(route=route, path=request.path, status=status, size=len(body)))
        return status, headers, body, fault

    def _handler(self):
        providers = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body, fault = providers._answer(self)
                if fault == "drop":
                    return
                if fault == "drip headers":
                    return self.drip(b"HTTP/1.0 200 OK\r\nServer: " + b"x" * 200)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                if fault == "drip":
                    return self.drip(body[:200])
                with suppress(ConnectionError):
                    self.wfile.write(body)

            def drip(self, content):
                with suppress(ConnectionError):
                    for byte in content:
                        self.wfile.write(bytes([byte]))
                        time.sleep(0.1)

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if providers.faults.get("hook") in (None, 504, "drop"):
                    providers.posts.append(body.decode())
                time.sleep(providers.hook_seconds)
                self.do_GET()

            def log_message(self, *_):
                pass

        return Handler


def _unchanged(dataset):
    return dataset


class MailServer:
    """It demands TLS and a login. `refuse` holds addresses that it turns away."""

    def __init__(self, folder, security="starttls"):
        self.messages, self.refuse, self.hang_up = [], set(), None
        self.port, self.security, self.authority = free_port(), security, folder / "authority.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self._context)
        self.start()

    @property
    def settings(self):
        return f"""
            [mail]
            host = "127.0.0.1"
            port = {self.port}
            security = "{self.security}"
            sender = "Tidings <tidings@example.org>"
            username = "tidings"
            ca_file = "{self.authority}"
        """

    def start(self):
        starttls = {"tls_context": self._context, "require_starttls": True, "auth_required": True}
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            ready_timeout=30,
            authenticator=lambda *given: AuthResult(
                success=given[-1].password == PASSWORD.encode(), handled=False
            ),
            **(
                starttls
                if self.security == "starttls"
                else {"ssl_context": self._context, "auth_require_tls": False}
            ),
        )
        self._controller.start()

    def stop(self):
        self._controller.stop()

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def to(self, address):
        return [message for recipients, message in self.messages if address in recipients]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.hang_up == "before DATA":
            server.transport.abort()
        if address in self.refuse:
            return "450 try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        if self.hang_up == "after DATA":
            server.transport.abort()
        return "250 OK"
