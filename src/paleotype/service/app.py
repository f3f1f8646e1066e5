"""The HTTP interface of `paleotype serve`."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_type_hints

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, create_model
from starlette.requests import ClientDisconnect

from paleotype.errors import PaleotypeError
from paleotype.inference.batch.rows import row_fields
from paleotype.inference.prediction import Prediction
from paleotype.service.classifier import UploadClassifier
from paleotype.service.uploads import received

PAGE = Path(__file__).with_name("page")
PAGE_FILES = {
    "/": (PAGE / "index.html", "text/html"),
    "/drop.js": (PAGE / "drop.js", "text/javascript"),
    "/drop.css": (PAGE / "drop.css", "text/css"),
    "/page.css": (PAGE.parents[1] / "reports/templates/page.css", "text/css"),
}
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src blob: data:"}

FILE = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"file": {"type": "array", "items": FILE}}, "required": ["file"]}
UPLOAD = {
    "required": True,
    "content": {"application/octet-stream": {"schema": FILE}, "multipart/form-data": {"schema": FORM}},
}
REFUSALS = {
    400: "There is no file in the request.",
    408: "The upload stopped.",
    413: "The upload is too large.",
    503: "Too many requests are waiting. Try again after `Retry-After` seconds.",
}


class Health(BaseModel):
    """What is being served."""

    status: str = "ok"
    model: str
    classes: list[str]
    workers: int
    requests: int  # being received or answered


class Refusal(BaseModel):
    """Why a request was not taken."""

    detail: str


def make_app(classifier: UploadClassifier, most_megabytes: int, most_requests: int) -> FastAPI:
    """Build the service around started workers."""
    # FastAPI's own documentation pages would load their scripts from another host.
    app = FastAPI(title="paleotype", version=version("paleotype"), docs_url=None, redoc_url=None)
    under_way = 0

    @contextmanager
    def place_in_queue() -> Iterator[None]:
        nonlocal under_way
        if under_way >= most_requests:
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, REFUSALS[503], {"Retry-After": "1"})
        under_way += 1
        try:
            yield
        finally:
            under_way -= 1

    @app.post(
        "/classify",
        response_model=list[_answer_schema(classifier)],  # type: ignore[misc]
        responses={code: {"model": Refusal, "description": text} for code, text in REFUSALS.items()},
        openapi_extra={"requestBody": UPLOAD},
    )
    async def classify(request: Request) -> Response:
        """Tell the script of each page of an image or a PDF, sent as the body or as files in a form."""
        lines: list[str] = []
        try:
            with place_in_queue():
                async with received(request, most_megabytes) as uploads:
                    for upload in uploads:
                        lines += (
                            row.line for row in await classifier.classify(upload, request.is_disconnected)
                        )
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        return Response(f"[{','.join(map(str.rstrip, lines))}]\n", media_type="application/json")

    @app.get("/health")
    async def health() -> Health:
        """Tell that the service is up, and which model it has."""
        model = classifier.model
        return Health(
            model=model.identity, classes=list(model.classes), workers=classifier.workers, requests=under_way
        )

    async def page_file(request: Request) -> FileResponse:
        path, kind = PAGE_FILES[request.url.path]
        return FileResponse(path, headers=PAGE_HEADERS, media_type=kind)

    for address in PAGE_FILES:
        app.add_route(address, page_file)
    return app


def listen(host: str, port: int) -> socket.socket:
    """Open the port, before anything slow is started. With 0, any that is free."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PaleotypeError(
            f"port {port} of {host} cannot be used: {error.strerror}. Choose another --port or --host."
        ) from error


def _answer_schema(classifier: UploadClassifier) -> type[BaseModel]:
    """Describe a row for OpenAPI, by the fields that rows have."""
    sample = classifier.rows.row(row_fields(Prediction("blank"), 1, "", ""))
    types = get_type_hints(Prediction) | {"pages": int, "model": str}
    fields: dict[str, Any] = {name: (types.get(name, str | None), ...) for name in json.loads(sample.line)}
    if classifier.model.other_heads:
        fields["heads"] = (dict[str, dict[str, Any]], {})
    return create_model("Answer", __doc__="The answer for one page.", **fields)
