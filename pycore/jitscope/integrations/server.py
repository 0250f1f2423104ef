"""The server of `jitscope view`: the site and the files of at most one model, for a browser on this machine."""

from __future__ import annotations

import contextlib
import io
import os
import re
import socketserver
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

from jitscope.integrations.files import site_files

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".css": "text/css",
    ".txt": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".wasm": "application/wasm",
}
_BINARY = "application/octet-stream"

# Any port is allowed, since an SSH tunnel changes it. Another site's name that resolves to this machine is not.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})")

# Without its manifest the page installs no service worker, which would outlive this server on its port.
_MANIFEST_LINK = re.compile(rb'<link rel="manifest"[^>]*>')


class ViewServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # On Windows this would let two servers share a port.
    allow_reuse_address = os.name != "nt"
    request_queue_size = 64

    def __init__(self, port: int, model: Path | None, others: Sequence[Path] = ()) -> None:
        self.site = {f"/{name}": path for name, path in site_files().items()}
        self.model = model
        # The page finds a model's other files from its folder's address, or from its index.
        base = f"model/{model.absolute().parent.name or 'folder'}/" if model and others else "model/"
        self.files = {f"/{base}{path.relative_to(model.parent).as_posix()}": path for path in others} if model else {}
        self.files |= {f"/{base}{model.name}": model} if model else {}
        is_listed = model is not None and (not others or model.name.endswith((".json", ".metadata")))
        address = quote(os.fsencode(base + (model.name if model and is_listed else "")))
        self.start_page = f"/?url={quote(address)}" if model else "/"
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}{self.start_page}"


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are of no interest, and their text is not ours to print."""

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0], errors="surrogateescape")
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "This server answers only to 127.0.0.1 and localhost")
        elif self.path == "/" and self.server.model:
            self._begin(HTTPStatus.FOUND, {"Location": self.server.start_page, "Content-Length": 0})
        elif path in ("/", "/index.html"):
            page = _MANIFEST_LINK.sub(b"", self.server.site["/index.html"].read_bytes())
            self._send(io.BytesIO(page), {"Content-Type": _TYPES[".html"], "Cache-Control": "no-store"})
        elif path in self.server.files:
            self._send_file(self.server.files[path], _BINARY, "no-store")
        elif file := self.server.site.get(path):
            caching = "max-age=31536000, immutable" if path.startswith("/assets/") else "no-store"
            self._send_file(file, _TYPES.get(file.suffix, _BINARY), caching)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    do_HEAD = do_GET

    def _begin(self, status: HTTPStatus, headers: dict[str, object]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()

    def _send_file(self, path: Path, content_type: str, caching: str) -> None:
        try:
            file = path.open("rb")
        except OSError:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        with file:
            modified = self.date_time_string(os.fstat(file.fileno()).st_mtime)
            self._send(file, {"Content-Type": content_type, "Cache-Control": caching, "Last-Modified": modified})

    def _send(self, file: BinaryIO, headers: dict[str, object]) -> None:
        size = file.seek(0, os.SEEK_END)
        status, start, end = HTTPStatus.OK, 0, size
        if asked := _RANGE.fullmatch(self.headers.get("Range", "")):
            start, end = int(asked[1]), min(size, int(asked[2] or size) + 1)
            if start >= end:
                refusal = {"Content-Range": f"bytes */{size}", "Content-Length": 0}
                self._begin(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, refusal)
                return
            status = HTTPStatus.PARTIAL_CONTENT
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        self._begin(status, {**headers, "Accept-Ranges": "bytes", "Content-Length": end - start})
        file.seek(start)
        while self.command == "GET" and (chunk := file.read(min(1 << 20, end - file.tell()))):
            self.wfile.write(chunk)
