"""Serve the live page over HTTP, to this machine only.

Besides the page's own files, the server answers these requests, all in JSON:

- `GET /description`: what does not change, such as the tubes of the walker.
- `GET /news?condition=NAME&after=N`: a condition's new frames, and the status of every condition.
- `GET /rewards`: the learning curves.
- `GET /ending`: how the work ended. The answer waits until the server closes, so that even a hidden tab hears it.
- `POST /control`: a change that the user made, as an object with a `condition`, a `name` and a `value`.
"""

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

LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
"""The Host headers that are answered. The port is free, because an SSH tunnel may change it. Any other name means that
a web site has pointed its own name at this machine, to get round the browser's same-origin rule."""
CONTENT_SECURITY_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
"""The header that stops the page from loading anything from elsewhere, and other pages from embedding it."""
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""The kinds of file in this folder that are served, by suffix."""
PORTS_TRIED = 10
"""How many ports are tried, from the one that was asked for upwards, before the system is left to choose."""
PORT_COUNT = 2**16
"""The number of TCP ports, which count from 0."""
ANY_PORT = 0
"""The port number that asks the system for any free port."""
LONGEST_REQUEST_BYTES = 1000
"""The largest body that a request may have."""
SHUTDOWN_POLL_S = 0.1
"""How often the server checks whether it has been told to stop."""
LAST_ANSWER_WAIT_S = 0.5
"""How long the server waits, as it closes, for each page to be told how the work ended."""

Control = Callable[[str, str, Any], None]
"""A function that applies a change from the page. It takes the condition, the control's name and the new value."""


class LiveServer(socketserver.ThreadingTCPServer):
    """The live page's server, which runs in background threads so that no browser can hold up the simulation.

    It serves from the moment that it is made until `close` is called, or until its `with` block ends.

    Attributes:
        feed: What the page shows.
        control: The function that applies the user's changes, or None if the page can change nothing.
        port: The port that it listens on.
        url: The address of the page.
        invitation: The lines that tell the user how to open the page.
        files: The page's files, by their paths in a URL.
        closing: The event that is set when the server starts to close.
        waiting_threads: The threads that each hold a page's request for `/ending` open.
    """

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # On Windows, this would share a port that is in use.

    def __init__(self, feed: Feed, port: int, control: Control | None = None) -> None:
        """Start serving on `port`, or on another if that one is busy. Port 0 takes any that is free."""
        self.feed = feed
        self.control = control
        self.closing = threading.Event()
        self.waiting_threads: list[threading.Thread] = []
        self.files = {f"/{path.name}": path for path in Path(__file__).parent.iterdir() if path.suffix in MEDIA_TYPES}
        candidates = [*range(port, min(port + PORTS_TRIED, PORT_COUNT)), ANY_PORT]
        for candidate in candidates:
            try:
                super().__init__(("127.0.0.1", candidate), _Handler)
                break
            except OSError as error:
                if candidate == ANY_PORT:
                    raise ExoError(f"Cannot serve the live page on 127.0.0.1: {error.strerror}.") from error
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        busy_note = f" (port {port} is not free)" if port not in (ANY_PORT, self.port) else ""
        tunnel = f"ssh -L {self.port}:127.0.0.1:{self.port} HOST"
        self.invitation = f"Live page: {self.url}{busy_note}\nFrom another machine, first run: {tunnel}"
        threading.Thread(target=self.serve_forever, args=[SHUTDOWN_POLL_S], daemon=True).start()

    def close(self) -> None:
        """Tell every open page how the work ended, stop serving, and free the port."""
        self.closing.set()
        self.shutdown()
        for thread in self.waiting_threads:
            thread.join(LAST_ANSWER_WAIT_S)
        self.server_close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print the traceback of a failed request, unless it is only that a tab was closed during the answer."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    """Answers the requests of one connection, in a thread of its own."""

    server: LiveServer
    protocol_version = "HTTP/1.1"  # This keeps the connection open between the page's frequent requests.
    timeout = 30  # A connection that is silent for this many seconds is closed.
    disable_nagle_algorithm = True  # A short answer is sent at once.

    def do_GET(self) -> None:
        """Answer a request for a file or for what the feed holds."""
        self._answer(self._get)

    def do_POST(self) -> None:
        """Answer a request to change a control."""
        self._answer(self._post_control)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because the terminal is showing the progress of the work."""

    def _answer(self, respond: Callable[[], None]) -> None:
        """Call `respond` if the request comes from the page itself, and turn bad input into an HTTP error."""
        if self.server.closing.is_set():  # A connection that was kept open outlasts the server's socket.
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "It has ended.")
            return
        host = self.headers.get("Host", "")
        page_origin = f"http://{host}"
        if not LOOPBACK_HOST.fullmatch(host) or self.headers.get("Origin", page_origin) != page_origin:
            self._refuse(HTTPStatus.FORBIDDEN, "This page answers only to itself, at localhost or 127.0.0.1.")
            return
        try:
            respond()
        except (ValueError, RecursionError) as error:  # An ExoError is a ValueError. Deeply nested JSON recurses.
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))

    def _get(self) -> None:
        url = urlsplit(self.path)
        path = "/page.html" if url.path == "/" else url.path
        feed = self.server.feed
        if path in self.server.files:
            file = self.server.files[path]
            self._send(HTTPStatus.OK, MEDIA_TYPES[file.suffix], file.read_bytes())
        elif path == "/description":
            self._send_json(feed.description())
        elif path == "/rewards":
            self._send_json(feed.rewards())
        elif path == "/ending":
            self.server.waiting_threads.append(threading.current_thread())
            self.server.closing.wait()
            self.close_connection = True
            self._send_json(feed.outcome)
        elif path == "/news":
            query = dict(parse_qsl(url.query))
            self._send_json(feed.news(self._condition(query), int(query.get("after", 0))))
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _post_control(self) -> None:
        if self.path != "/control" or not self.server.control:
            self._refuse(HTTPStatus.NOT_FOUND, "There is nothing to control here.")
            return
        length = int(self.headers.get("Content-Length", 0))
        if self.headers.get_content_type() != "application/json" or not 0 < length <= LONGEST_REQUEST_BYTES:
            raise ExoError(f"A control must be JSON, of at most {LONGEST_REQUEST_BYTES} bytes.")
        change = json.loads(self.rfile.read(length))
        if not isinstance(change, dict):
            raise ExoError("A control must be an object with a condition, a name and a value.")
        self.server.control(self._condition(change), str(change.get("name")), change.get("value"))
        self._send_json({})

    def _condition(self, request: dict[str, Any]) -> str:
        """Return the condition that a request names, or raise an `ExoError` if the feed has no such condition."""
        name = str(request.get("condition"))
        if name not in self.server.feed.scenes:
            raise unknown("condition", name, self.server.feed.scenes)
        return name

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # The request's body may be unread, and would be taken for the next request.
        self._send(status, "text/plain", reason.encode(errors="replace"))

    def _send_json(self, content: object) -> None:
        self._send(HTTPStatus.OK, "application/json", json.dumps(content, separators=(",", ":")).encode())

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
