"""Take the files out of a request, within limits, and keep them on disk while they are classified."""

import asyncio
import hashlib
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from http import HTTPStatus
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from paleotype.io.pages import FilePage
from paleotype.service.classifier import Upload

MEGABYTE = 1_000_000
MOST_FILES = 100  # in one form
SILENCE_SECONDS = 30.0
UNNAMED = "upload"


@asynccontextmanager
async def received(request: Request, most_megabytes: int) -> AsyncIterator[list[Upload]]:
    """Store the request's body, or each file of its form, until the block ends."""
    request = _limited(request, most_megabytes)
    with ExitStack() as stored:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            async with request.form(max_files=MOST_FILES) as form:
                files = (value for _, value in form.multi_items() if isinstance(value, UploadFile))
                uploads = [await _store(_blocks(file), file.filename or UNNAMED, stored) for file in files]
        else:
            uploads = [await _store(request.stream(), UNNAMED, stored)]
        if not any(upload.size for upload in uploads):
            raise HTTPException(
                HTTPStatus.BAD_REQUEST,
                "There is no file. Send an image or a PDF as the body, or as a file in a form."
                " Paths and addresses are not taken.",
            )
        yield uploads


def _limited(request: Request, most_megabytes: int) -> Request:
    """Refuse a body by its declared size or, as it need declare none, as soon as it is too large."""
    size = 0

    def check(length: int) -> None:
        if length > most_megabytes * MEGABYTE:
            raise HTTPException(
                413,
                f"The upload is over the limit of {most_megabytes:,} MB. Split it, or raise --max-upload.",
            )

    async def receive() -> Message:
        nonlocal size
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, "The upload stopped. Send it again.") from None
        check(size := size + len(message.get("body", b"")))
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def _blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(MEGABYTE):
        yield block


async def _store(blocks: AsyncIterator[bytes], name: str, stored: ExitStack) -> Upload:
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="paleotype-", delete=False) as file:
        stored.callback(os.unlink, file.name)
        async for block in blocks:
            digest.update(block)
            file.write(block)
        return Upload(FilePage(path=Path(file.name), name=name), file.tell(), digest.hexdigest())
