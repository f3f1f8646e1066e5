"""One page of print, saved in every way that archives save it."""

import struct
import zlib

import cv2
import numpy as np
import pypdfium2 as pdfium
import pyvips
import tifffile
from PIL import Image


def page(seed=0, width=402, height=603):
    """Black and white only, so that bilevel formats can hold it. No turn or mirror of it is like it."""
    random = np.random.default_rng(seed)
    pixels = np.full((height, width), 255, np.uint8)
    for baseline in range(30, height - 60, 24):
        words = "".join(random.choice(list("abcdefghilmnopqrstu   "), width // 14))
        cv2.putText(pixels, words, (12, baseline), cv2.FONT_HERSHEY_COMPLEX, 0.6, 0, 1 + seed % 2)
    return np.where(pixels < 128, 0, 255).astype(np.uint8)


def turned(pixels, orientation):
    """As stored by a camera that tags the file with this orientation."""
    method = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    return Image.fromarray(pixels).transpose(Image.Transpose(method))


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def by_pillow(kind, mode="L", **options):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, kind, **options)


def by_libvips(**options):
    return lambda path, pixels: pyvips.Image.new_from_array(pixels).tiffsave(str(path), **options)


def rgb(pixels):
    return np.dstack([pixels] * 3)


def deep(pixels, bits):
    return (pixels / 255 * (2**bits - 1)).astype(np.uint16)


def ink_in_alpha(colour):
    def save(path, pixels):
        Image.fromarray(np.dstack([rgb(np.full_like(pixels, colour)), 255 - pixels])).save(path, "PNG")

    return save


def clear_palette(path, pixels):
    image = Image.fromarray(pixels // 255)
    image.putpalette([0, 0, 0, 0, 0, 0])
    image.save(path, "PNG", transparency=1)


def unmarked_pyramid(path, pixels):
    with tifffile.TiffWriter(path) as tiff:
        for step in (1, 2, 4):
            tiff.write(pixels[::step, ::step], tile=(64, 64), metadata=None)


def thumbnail_first(path, pixels):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels[::7, ::7], subfiletype=1, metadata=None)
        tiff.write(pixels, metadata=None)


def packed_12_bit(path, pixels):
    left, right = deep(pixels, 12)[:, ::2], deep(pixels, 12)[:, 1::2]
    packed = np.dstack([left >> 4, left << 4 | right >> 8, right]).astype(np.uint8)
    tifffile.imwrite(path, packed.reshape(len(pixels), -1), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["ImageWidth"].overwrite(pixels.shape[1])
        file.pages[0].tags["BitsPerSample"].overwrite(12)


def padded_jpeg(path, pixels, **options):
    by_pillow("JPEG", quality=95, **options)(path, pixels)
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1) + b"\0" * 100)


def save_book(path, pages, kind, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, kind, save_all=True, append_images=rest, **options)
    return path


def pdf_at(resolution):
    return by_pillow("PDF", resolution=resolution, quality=95)


def rotated_pdf(path, pixels):
    pdf_at(150)(path, np.rot90(pixels))
    with pdfium.PdfDocument(path.read_bytes()) as document:
        document[0].set_rotation(90)
        document.save(path)


def locked_pdf(path):
    """Its /U entry fits no empty password."""
    path.write_bytes(
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj\n"
        b"4 0 obj<</Filter/Standard/V 1/R 2/P -4/O<" + b"11" * 32 + b">/U<" + b"22" * 32 + b">>>endobj\n"
        b"trailer<</Root 1 0 R/Encrypt 4 0 R/ID[<00><00>]>>\n%%EOF\n"
    )
    return path


def png_claiming(path, width, height):
    by_pillow("PNG")(path, page())
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    return path


KINDS = {
    "jpeg": by_pillow("JPEG", "RGB", quality=95),
    "jpeg progressive": by_pillow("JPEG", "RGB", quality=95, progressive=True),
    "jpeg cmyk": by_pillow("JPEG", "CMYK", quality=95),
    "jpeg padded": padded_jpeg,
    "jpeg padded progressive": lambda path, pixels: padded_jpeg(path, pixels, progressive=True),
    "jpeg rotated": lambda path, pixels: turned(pixels, 6).save(path, "JPEG", quality=95, exif=exif(6)),
    "png": by_pillow("PNG"),
    "png bilevel": by_pillow("PNG", "1"),
    "png palette": by_pillow("PNG", "P"),
    "png palette with a clear ground": clear_palette,
    "png 16-bit": lambda path, pixels: Image.fromarray(deep(pixels, 16)).save(path, "PNG"),
    "png 48-bit": lambda path, pixels: path.write_bytes(cv2.imencode(".png", rgb(deep(pixels, 16)))[1]),
    "png black ink in alpha": ink_in_alpha(0),
    "png white ink in alpha": ink_in_alpha(255),
    "png rotated": lambda path, pixels: turned(pixels, 8).save(path, "PNG", exif=exif(8)),
    "tiff": lambda path, pixels: tifffile.imwrite(path, pixels),
    "tiff group 4, white is 0": by_libvips(compression="ccittfax4", bitdepth=1, miniswhite=True),
    "tiff group 4, black is 0": by_pillow("TIFF", "1", compression="group4"),
    "tiff lzw": by_pillow("TIFF", "RGB", compression="tiff_lzw"),
    "tiff jpeg": by_pillow("TIFF", "RGB", compression="jpeg", quality=95),
    "tiff cmyk": by_pillow("TIFF", "CMYK"),
    "tiff palette": by_pillow("TIFF", "P"),
    "tiff 16-bit": lambda path, pixels: tifffile.imwrite(path, deep(pixels, 16), byteorder=">"),
    "tiff 12 bits in 16": lambda path, pixels: tifffile.imwrite(path, deep(pixels, 12)),
    "tiff colour, 12 bits in 16": lambda path, pixels: tifffile.imwrite(path, rgb(deep(pixels, 12))),
    "tiff 12-bit": packed_12_bit,
    "tiff float": lambda path, pixels: tifffile.imwrite(path, pixels.astype(np.float32) / 255),
    "tiff tiled": lambda path, pixels: tifffile.imwrite(path, rgb(pixels), tile=(64, 64)),
    "tiff pyramid": by_libvips(tile=True, tile_width=64, tile_height=64, pyramid=True),
    "tiff unmarked pyramid": unmarked_pyramid,
    "tiff thumbnail first": thumbnail_first,
    "tiff rotated": lambda path, pixels: turned(pixels, 6).save(path, "TIFF", tiffinfo={274: 6}),
    "bigtiff": lambda path, pixels: tifffile.imwrite(path, pixels, bigtiff=True),
    "bigtiff big-endian": lambda path, pixels: tifffile.imwrite(path, pixels, bigtiff=True, byteorder=">"),
    "jpeg 2000": by_pillow("JPEG2000", "RGB"),
    "jpeg 2000 of one resolution": by_pillow("JPEG2000", num_resolutions=1),
    "webp": by_pillow("WEBP", "RGB", lossless=True),
    "bmp": by_pillow("BMP", "RGB"),
    "pdf": pdf_at(300),
    "pdf of a thumbnail's size": pdf_at(2400),
    "pdf of a wall's size": pdf_at(4),
    "pdf bilevel": by_pillow("PDF", "1"),
    "pdf rotated": rotated_pdf,
}
