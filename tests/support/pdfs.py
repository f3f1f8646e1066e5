"""PDFs written by hand, so that their pictures can be layered, masked and damaged."""

import io
import struct
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image, TiffImagePlugin

GREY = "/ColorSpace/DeviceGray/BitsPerComponent 8"
STENCIL = "/ImageMask true/BitsPerComponent 1"
WIDTH, HEIGHT = 400, 600  # points


@dataclass(frozen=True)
class Picture:
    shape: tuple
    entries: str
    data: bytes
    masks: dict = field(default_factory=dict)  # by key: Mask or SMask
    box: tuple = (0, 0, 1, 1)  # left, bottom, width and height, as shares of the page

    def cut(self, share, ending=b""):
        return replace(self, data=self.data[: int(share * len(self.data))] + ending)


def encoded(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def grey(pixels, codec="FlateDecode", **more):
    image = Image.fromarray(pixels)
    data = {
        "FlateDecode": lambda: zlib.compress(pixels.tobytes()),
        "DCTDecode": lambda: encoded(image, "JPEG", quality=95),
        "JPXDecode": lambda: encoded(image, "JPEG2000"),
        None: pixels.tobytes,
    }[codec]()
    return Picture(pixels.shape, GREY + (f"/Filter/{codec}" if codec else ""), data, **more)


def stencil(pixels, **more):
    data = zlib.compress(np.packbits(pixels > 127, axis=1).tobytes())
    return Picture(pixels.shape, STENCIL + "/Filter/FlateDecode", data, **more)


def fax(pixels):
    content = encoded(Image.fromarray(pixels < 128), "TIFF", compression="group4", strip_size=2**30)
    tags = Image.open(io.BytesIO(content)).tag_v2
    (start,), (length,) = tags[TiffImagePlugin.STRIPOFFSETS], tags[TiffImagePlugin.STRIPBYTECOUNTS]
    entries = f"{STENCIL}/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns {pixels.shape[1]}>>"
    return Picture(pixels.shape, entries, content[start : start + length])


def jbig2(pixels):
    """A page and one region in fax code, which JBIG2 allows."""
    size = struct.pack(">4I", *pixels.shape[::-1], 0, 0)
    segments = {48: size + bytes(3), 38: size + b"\0\1" + fax(pixels).data}
    data = b"".join(
        struct.pack(">IBBBI", number, kind, 0, 1, len(body)) + body
        for number, (kind, body) in enumerate(segments.items())
    )
    return Picture(pixels.shape, STENCIL + "/Filter/JBIG2Decode", data)


def pdf(*pages):
    """Each page is a list of pictures, from the lowest."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b""]

    def add(entries, data=None):
        stream = b"" if data is None else b"stream\n%s\nendstream" % data
        length = "" if data is None else f"/Length {len(data)}"
        objects.append(f"<<{entries}{length}>>".encode() + stream)
        return f"{len(objects)} 0 R"

    def add_picture(picture):
        masks = "".join(f"/{key} {add_picture(mask)}" for key, mask in picture.masks.items())
        size = "/Height {}/Width {}".format(*picture.shape)
        return add(f"/Type/XObject/Subtype/Image{size}{picture.entries}{masks}", picture.data)

    kids = []
    for pictures in pages:
        names = "".join(f"/P{number} {add_picture(picture)}" for number, picture in enumerate(pictures))
        steps = (
            f"q {wide * WIDTH} 0 0 {high * HEIGHT} {left * WIDTH} {bottom * HEIGHT} cm /P{number} Do Q"
            for number, (left, bottom, wide, high) in enumerate(picture.box for picture in pictures)
        )
        drawing = f"/Resources<</XObject<<{names}>>>>/Contents {add('', ' '.join(steps).encode())}"
        kids.append(add(f"/Type/Page/Parent 2 0 R/MediaBox[0 0 {WIDTH} {HEIGHT}]{drawing}"))
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()

    content, index = bytearray(b"%PDF-1.5\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    count = len(objects) + 1
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (count, len(content))
    return bytes(content) + b"xref\n0 %d\n" % count + index + trailer
