"""The HTTP interface of `paleotype serve`."""

import socket
from http import HTTPStatus
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from paleotype.errors import PaleotypeError
from paleotype.service.classifier import UploadClassifier
from paleotype.service.openapi import REFUSALS, describe
from paleotype.service.uploads import received

PAGE = Path(__file__).with_name("page")
PAGE_FILES = {
    "/": (PAGE / "index.html", "text/html"),
    "/drop.js": (PAGE / "drop.js", "text/javascript"),
    "/drop.css": (PAGE / "drop.css", "text/css"),
    "/page.css": (PAGE.parents[1] / "reports/templates/page.css", "text/css"),
}
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src blob: data:"}


def make_app(classifier: UploadClassifier, most_megabytes: int, most_requests: int) -> Starlette:
    """Build the service around started workers."""
    under_way = 0

    async def classify(request: Request) -> Response:
        nonlocal under_way
        if under_way >= most_requests:
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, REFUSALS[503], {"Retry-After": "1"})
        under_way += 1
        try:
            async with received(request, most_megabytes) as uploads:
                files = [await classifier.classify(upload, request.is_disconnected) for upload in uploads]
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        finally:
            under_way -= 1
        answers = ",".join(row.line.rstrip() for rows in files for row in rows)
        return Response(f"[{answers}]\n", media_type="application/json")

    async def health(request: Request) -> Response:
        model = {"model": classifier.model.identity, "classes": list(classifier.model.classes)}
        return JSONResponse({"status": "ok", **model, "workers": classifier.workers, "requests": under_way})

    routes = [
        Route("/classify", classify, methods=["POST"]),
        Route("/health", health),
        Route("/openapi.json", lambda request: JSONResponse(describe(classifier.rows))),
        *(Route(address, _page_file) for address in PAGE_FILES),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


def listen(host: str, port: int) -> socket.socket:
    """Open the port, before anything slow is started. With 0, any that is free."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise PaleotypeError(
            f"port {port} of {host} cannot be used: {error.strerror}. Choose another --port or --host."
        ) from error
    # Or each answer on a kept connection waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _page_file(request: Request) -> Response:
    path, kind = PAGE_FILES[request.scope["path"]]
    return FileResponse(path, headers=PAGE_HEADERS, media_type=kind)


async def _refusal(request: Request, error: Any) -> Response:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
