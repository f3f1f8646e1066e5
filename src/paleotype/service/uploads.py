"""Take the files out of a request, within limits, and keep them on disk while they are classified."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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
    with tempfile.TemporaryDirectory(prefix="paleotype-", ignore_cleanup_errors=True) as folder:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            async with request.form(max_files=MOST_FILES) as form:
                files = (value for _, value in form.multi_items() if isinstance(value, UploadFile))
                uploads = [
                    await _store(_blocks(file), Path(folder, str(number)), file.filename or UNNAMED)
                    for number, file in enumerate(files)
                ]
        else:
            uploads = [await _store(request.stream(), Path(folder, "body"), UNNAMED)]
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


async def _store(blocks: AsyncIterator[bytes], path: Path, name: str) -> Upload:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        async for block in blocks:
            digest.update(block)
            file.write(block)
        return Upload(FilePage(path=path, name=name), file.tell(), digest.hexdigest())
