"""A web server that gives the site to this machine alone."""

from collections.abc import Iterable
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from paleotype.errors import PaleotypeError

LOOPBACK = "127.0.0.1"


class SiteHandler(SimpleHTTPRequestHandler):
    """Gives the site's own files, and nothing else that lies in its folder."""

    # The system's list of types can be wrong, and browsers run no module of a wrong type.
    extensions_map = {".js": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def __init__(self, *arguments: Any, folder: Path, names: Iterable[str]) -> None:
        self._paths = {"/", *(f"/{name}" for name in names)}
        super().__init__(*arguments, directory=str(folder))

    def send_head(self) -> BinaryIO | None:
        """Start the response, which is 404 for anything but a file of the site."""
        # Under another host's name, the request is from a web page that has pointed its name here.
        host = self.headers.get("Host", "").partition(":")[0]
        if host in (LOOPBACK, "localhost") and urlsplit(self.path).path in self._paths:
            return super().send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing."""


def site_server(folder: Path, names: Iterable[str], port: int = 0) -> ThreadingHTTPServer:
    """Make a loopback server for the named files of a folder. Port 0 is any that is free."""
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(SiteHandler, folder=folder, names=list(names)))
    except OSError as error:
        raise PaleotypeError(
            f"Port {port} cannot be used: {error.strerror}. Choose another --port."
        ) from error


def address_of(server: ThreadingHTTPServer) -> str:
    """Return the URL at which the server gives the site."""
    return f"http://{LOOPBACK}:{server.server_port}/"
