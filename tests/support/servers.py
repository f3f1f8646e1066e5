"""A library's web server on loopback, and the documents that it serves."""

import io
import json
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from paleotype.io.remote import fetching


class Library(ThreadingHTTPServer):
    """Serves `files` by path. The replies in `faults[path]` come first, one for each request."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.before_reply = lambda path: None
        self.closing = threading.Event()

    def add(self, path, content):
        content = json.dumps(content) if isinstance(content, dict) else content
        self.files[path] = content.encode() if isinstance(content, str) else content
        return self.url + path

    def asked(self, part=""):
        return [path for path, _ in self.requests if part in path]

    def handle_error(self, request, client_address):
        pass  # a client that gave up


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        library = self.server
        library.requests.append((self.path, self.headers))
        library.before_reply(self.path)
        fault = library.faults[self.path].pop(0) if library.faults[self.path] else None
        content = library.files.get(self.path)
        if fault == "silence":
            library.closing.wait()
            return
        status, headers = fault if isinstance(fault, tuple) else (404 if content is None else 200, {})
        body = content if status == 200 else b""
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Library() as library, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        patch.setattr(fetching, "FIRST_WAIT", 0)
        thread = threading.Thread(target=library.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield library
        finally:
            library.closing.set()
            library.shutdown()
            thread.join()


def encoded(pixels, kind="JPEG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


def manifest(images, version=3, size=(300, 400)):
    """`images` are addresses; one without an extension is that of an image service."""
    sides = dict(zip(("width", "height"), size, strict=True))

    def canvas(number, image):
        service = None if "." in image.rpartition("/")[2] else image
        if version == 2:
            profile = "http://iiif.io/api/image/2/level1.json"
            body = {"@id": image, "@type": "dctypes:Image", **sides}
            body["service"] = service and {"@id": service, "profile": profile}
            return {"@id": f"canvas/{number}", "label": f"{number}r", **sides, "images": [{"resource": body}]}
        body = {"id": image, "type": "Image", **sides}
        body["service"] = [{"id": service, "type": "ImageService3", "profile": "level1"}] if service else []
        painted = [{"items": [{"motivation": "painting", "body": body}]}]
        return {"id": f"canvas/{number}", "label": {"none": [f"{number}r"]}, **sides, "items": painted}

    canvases = [canvas(number, image) for number, image in enumerate(images, 1)]
    if version == 2:
        return {"@type": "sc:Manifest", "sequences": [{"canvases": canvases}]}
    return {"type": "Manifest", "items": canvases}


def mets(**groups):
    """Each file group has a name for each page, or None. The pages are written last to first."""
    files = "".join(
        f'<fileGrp USE="{group.replace("_", "-")}">'
        + "".join(
            f'<file ID="{group}{number}"><FLocat xlink:href="{href}"/></file>'
            for number, href in enumerate(hrefs, 1)
            if href
        )
        + "</fileGrp>"
        for group, hrefs in groups.items()
    )
    pages = "".join(
        f'<div TYPE="page" ID="p{number}" ORDER="{number}" ORDERLABEL="{number}r">'
        + "".join(f'<fptr FILEID="{group}{number}"/>' for group in groups)
        + "</div>"
        for number in range(max(map(len, groups.values())), 0, -1)
    )
    return (
        '<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink">'
        f'<fileSec>{files}</fileSec><structMap TYPE="PHYSICAL"><div>{pages}</div></structMap></mets>'
    )
