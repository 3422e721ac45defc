"""Serve the live page to this machine alone."""

import json
import re
import socketserver
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from exo.errors import ExoError, unknown
from exo.viz.live.feed import Feed

LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
"""On any port, since a tunnel may change it. Another name means that a site has pointed its own at this machine."""
POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
PORTS_TRIED, LONGEST_REQUEST_BYTES = 10, 1000
Control = Callable[[str, str, Any], None]
"""Takes a condition, a control's name and its value."""


class LiveServer(socketserver.ThreadingTCPServer):
    """It answers from threads of its own, so that no browser can hold up whoever fills the feed."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, feed: Feed, port: int, control: Control | None = None) -> None:
        """If `port` is busy it takes another."""
        self.feed, self.control = feed, control
        self.closing, self.listeners = threading.Event(), list[threading.Thread]()
        """A page holds a request open until the server closes, so that even a hidden tab hears how it ended."""
        self.files = {f"/{path.name}": path for path in Path(__file__).parent.iterdir() if path.suffix in KINDS}
        for candidate in [*range(port, min(port + PORTS_TRIED, 2**16)), 0]:
            try:
                super().__init__(("127.0.0.1", candidate), _Handler)
                break
            except OSError as error:
                if not candidate:
                    raise ExoError(f"Cannot serve the live page on 127.0.0.1: {error.strerror}.") from error
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        busy = f" (port {port} is not free)" if port not in (0, self.port) else ""
        tunnel = f"ssh -L {self.port}:127.0.0.1:{self.port} HOST"
        self.invitation = f"Live page: {self.url}{busy}\nFrom another machine, first run: {tunnel}"
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self.shutdown()
        for listener in self.listeners:
            listener.join(0.5)
        self.server_close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a tab that was closed in mid-answer
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 30, True

    def do_GET(self) -> None:
        self._answer(self._read)

    def do_POST(self) -> None:
        self._answer(self._control)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self, route: Callable[[], None]) -> None:
        if self.server.closing.is_set():  # a connection that was kept alive outlasts the server's socket
            return self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "It has ended.")
        host = self.headers.get("Host", "")
        if not LOOPBACK.fullmatch(host) or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return self._refuse(HTTPStatus.FORBIDDEN, "This page answers only to itself, at localhost or 127.0.0.1.")
        try:
            route()
        except (ValueError, RecursionError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))

    def _read(self) -> None:
        address, feed = urlsplit(self.path), self.server.feed
        if file := self.server.files.get("/page.html" if address.path == "/" else address.path):
            self._send(HTTPStatus.OK, KINDS[file.suffix], file.read_bytes())
        elif address.path == "/description":
            self._send_json(feed.description())
        elif address.path == "/rewards":
            self._send_json(feed.rewards())
        elif address.path == "/ending":
            self.server.listeners.append(threading.current_thread())
            self.server.closing.wait()
            self.close_connection = True
            self._send_json(feed.outcome)
        elif address.path == "/news":
            query = dict(parse_qsl(address.query))
            self._send_json(feed.news(self._condition(query), int(query.get("after", 0))))
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _control(self) -> None:
        if self.path != "/control" or not self.server.control:
            return self._refuse(HTTPStatus.NOT_FOUND, "There is nothing to control here.")
        length = int(self.headers.get("Content-Length", 0))
        if self.headers.get_content_type() != "application/json" or not 0 < length <= LONGEST_REQUEST_BYTES:
            raise ExoError(f"A control must be JSON, of at most {LONGEST_REQUEST_BYTES} bytes.")
        asked = json.loads(self.rfile.read(length))
        if not isinstance(asked, dict):
            raise ExoError("A control must be an object with a condition, a name and a value.")
        self.server.control(self._condition(asked), str(asked.get("name")), asked.get("value"))
        self._send_json({})

    def _condition(self, asked: dict[str, Any]) -> str:
        if (name := str(asked.get("condition"))) not in self.server.feed.scenes:
            raise unknown("condition", name, self.server.feed.scenes)
        return name

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # a body may be left unread
        self._send(status, "text/plain", reason.encode(errors="replace"))

    def _send_json(self, content: object) -> None:
        self._send(HTTPStatus.OK, "application/json", json.dumps(content, separators=(",", ":")).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
