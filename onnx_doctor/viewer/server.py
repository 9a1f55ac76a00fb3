"""The loopback server. Every path starts with a secret token, and none names a file on disk."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path, PurePath
from socketserver import ThreadingTCPServer
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qsl

from onnx_doctor.model.files import CHUNK_BYTES
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.text_reader import TEXT_FORMATS
from onnx_doctor.viewer.answers import PARTS, RefusedError, ViewedModel, answer, part_of
from onnx_doctor.viewer.page import served_page, to_json
from onnx_doctor.viewer.routes import Opened, Routes

_ADDRESS = "127.0.0.1"
_ROUTES = {f"api/{name}": name for name in PARTS}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the rest of the policy is in the page
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there, it would let another program share the port
    request_queue_size = 64

    def __init__(self, opened: Opened, port: int = 0) -> None:
        super().__init__((_ADDRESS, port), _Handler)
        self.routes = Routes(opened)
        self.token = secrets.token_urlsafe(24)
        port = self.server_address[1]
        self.hosts = {f"{name}{'' if port == 80 else f':{port}'}" for name in (_ADDRESS, "localhost")}
        self.url = f"http://{_ADDRESS}:{port}/{self.token}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab is no error
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_GET(self) -> None:
        if not (request := self._admitted()):
            return
        path, query = request
        if not path:
            self._send(served_page(self.server.routes.settings), "text/html")
        elif path.startswith("api/") and (
            reply := self.server.routes.reply(path.removeprefix("api/"), query)
        ):
            self._send(to_json(reply))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not (request := self._admitted()):
            return
        path, query = request
        length = self.headers.get("Content-Length", "")
        if path not in _ROUTES:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        else:

            def work() -> Any:
                with self._received(query.get("name", ""), int(length)) as model:
                    return part_of(model, _ROUTES[path], query)

            self._send(to_json(answer(work)))

    def _admitted(self) -> tuple[str, dict[str, str]] | None:
        """The path after the token, and the query. Checking Host defeats DNS rebinding."""
        path, _, query = self.path.partition("?")
        token, slash, path = path.removeprefix("/").partition("/")
        if not (
            slash
            and self.headers.get("Host") in self.server.hosts
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        ):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Use the whole URL that onnx-doctor view printed")
            return None
        return path, dict(parse_qsl(query))

    @contextmanager
    def _received(self, name: str, length: int) -> Iterator[ViewedModel]:
        """The request's body as a model. It passes through a private file, to keep weights out of memory."""
        suffix = PurePath(name).suffix.lower()
        with TemporaryDirectory(prefix="onnx-doctor-") as folder:
            path = Path(folder, "model" + (suffix if suffix in TEXT_FORMATS else ".onnx"))
            with path.open("wb") as file:
                while length:
                    if not (chunk := self.rfile.read(min(length, CHUNK_BYTES))):
                        raise RefusedError("The file did not arrive whole.")
                    length -= file.write(chunk)
            model = read_model(path)
            model.folder = None  # its external data did not come with it
            yield ViewedModel(model, name)

    def _send(self, content: str, content_type: str = "application/json") -> None:
        body = content.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: each line would hold the token."""
