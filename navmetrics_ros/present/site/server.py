"""A small read-only HTTP server."""

import contextlib
import ipaddress
import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import parse_qsl

from navmetrics_ros.errors import NavmetricsError

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# The route that answers for any path that has none.
OTHER_PATHS = "*"
_log = logging.getLogger(__name__)


class Reply(NamedTuple):
    """An HTTP response."""

    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    policy: str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


Routes = Mapping[str, Callable[[Mapping[str, str]], Reply]]


def refusal(status: HTTPStatus, text: str) -> Reply:
    return Reply(f"{text}\n".encode(), status=status)


def _is_local(host_header: str) -> bool:
    """Whether a Host header is `localhost` or an address, and so no name that DNS could move."""
    name = host_header.rpartition("]")[0][1:] or host_header.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name.lower() in ("", "localhost")
    return True


class _Handler(BaseHTTPRequestHandler):
    """Answers GET and HEAD from the routes."""

    server: "Server"
    timeout = 30.0

    def _reply(self) -> Reply:
        # Otherwise any web page could read a loopback server, by pointing its own name at it.
        if self.server.private and not _is_local(self.headers.get("Host", "")):
            return refusal(HTTPStatus.FORBIDDEN, "ask for this server as localhost or by address")
        path, _, query = self.path.partition("?")
        routes = self.server.routes
        if not (route := routes.get(path) or routes.get(OTHER_PATHS)):
            return refusal(HTTPStatus.NOT_FOUND, f"there are: {' '.join(routes)}")
        try:
            return route(dict(parse_qsl(query, keep_blank_values=True)))
        except NavmetricsError as error:
            return refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except Exception:  # a dropped connection would read as a server that is gone
            _log.exception("cannot answer for %r", self.path[:200])
            return refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "this page failed; the log says why")

    def do_GET(self) -> None:
        reply = self._reply()
        self.send_response(reply.status)
        own = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
        for name, value in (_HEADERS | own | {"Content-Security-Policy": reply.policy}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    do_HEAD = do_GET

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """A line for each scrape would bury everything else."""


class Server(socketserver.ThreadingTCPServer):
    """Serves `routes` from a thread until it is closed. Port 0 takes a free one."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, routes: Routes) -> None:
        self.routes = routes
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host or "127.0.0.1", port), _Handler)
        except (OSError, OverflowError, TypeError) as error:
            raise NavmetricsError(f"cannot serve on {host} port {port}: {error}") from error
        address, port = self.socket.getsockname()[:2]
        self.private = ipaddress.ip_address(address).is_loopback
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        threading.Thread(target=self.serve_forever, name="http", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
