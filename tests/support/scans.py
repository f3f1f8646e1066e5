"""One page of print, saved in every way that archives save it."""

import ctypes.util
import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pytest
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


def by_tifffile(samples, **options):
    return lambda path, pixels: tifffile.imwrite(path, samples(pixels), metadata=None, **options)


def with_samples(count, *values):
    """The page `count` times, and then a flat sample of each value."""
    return lambda pixels: np.dstack([pixels] * count + [np.full_like(pixels, value) for value in values])


def planes(pixels):
    return np.stack([pixels] * 3)


def behind_a_preview(path, pixels, **options):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(rgb(pixels[::7, ::7]), subfiletype=1, subifds=1, metadata=None)
        tiff.write(pixels, metadata=None, **options)


def old_style_jpeg(path, pixels):
    """The JPEG's header lies apart from the strip, as scanners of the 1990s wrote it."""
    Image.fromarray(rgb(pixels)).save(content := io.BytesIO(), "JPEG", quality=95)
    jpeg, (height, width) = content.getvalue(), pixels.shape
    header = jpeg.index(b"\xff\xda") + 14
    fields = {256: width, 257: height, 258: 8, 259: 6, 262: 6, 273: 8 + header, 277: 3, 278: height}
    fields |= {279: len(jpeg) - header, 512: 1, 513: 8, 514: header}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in fields.items())
    directory = struct.pack("<H", len(fields)) + entries + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(jpeg)) + jpeg + directory)


def open_ended_jpeg(path, pixels, **options):
    by_pillow("JPEG", "RGB", quality=95, **options)(path, pixels)
    path.write_bytes(path.read_bytes()[:-2])


def jpeg_xl(samples, **options):
    return lambda path, pixels: path.write_bytes(
        imagecodecs.jpegxl_encode(samples(pixels), effort=1, **options)
    )


def heic(path, pixels, orientation=1):
    """By the system's libheif: the only wheel with an encoder is under the GPL."""

    class Outcome(ctypes.Structure):
        _fields_ = (("code", ctypes.c_int), ("subcode", ctypes.c_int), ("message", ctypes.c_char_p))

    def call(name, *arguments, gives=Outcome):
        function = getattr(library, f"heif_{name}")
        function.restype = gives
        result = function(*arguments)
        assert gives is not Outcome or not result.code, result.message
        return result

    library = (found := ctypes.util.find_library("heif")) and ctypes.CDLL(found)
    if not library or library.heif_init(None) or not library.heif_have_encoder_for_format(HEVC := 1):
        pytest.skip("needs Debian's libheif-plugin-x265")
    (height, width), pointer, at = pixels.shape, ctypes.c_void_p, ctypes.byref
    context = pointer(call("context_alloc", gives=pointer))
    encoder, image, stride = pointer(), pointer(), ctypes.c_int()
    call("context_get_encoder_for_format", context, HEVC, at(encoder))
    call("encoder_set_lossless", encoder, 1)
    call("encoder_set_parameter", encoder, b"preset", b"ultrafast")
    call("image_create", width, height, 2, 0, at(image))  # one grey plane
    call("image_add_plane", image, 0, width, height, 8)
    plane = call("image_get_plane", image, 0, at(stride), gives=ctypes.POINTER(ctypes.c_uint8))
    np.ctypeslib.as_array(plane, (height, stride.value))[:, :width] = pixels
    options = call("encoding_options_alloc", gives=ctypes.POINTER(ctypes.c_int))
    options[5] = orientation  # heif_encoding_options.image_orientation
    call("context_encode_image", context, image, encoder, options, None)
    call("context_write_to_file", context, bytes(path))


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
    "jpeg without its end": open_ended_jpeg,
    "jpeg progressive without its end": lambda path, pixels: open_ended_jpeg(path, pixels, progressive=True),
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
    **{
        f"tiff {code}": by_tifffile(rgb, compression=code)
        for code in ("zstd", "lzma", "lerc", "jpeg2000", "jpegxl")
    },
    "tiff zstd, bilevel": by_tifffile(
        lambda pixels: pixels == 0, photometric="miniswhite", compression="zstd"
    ),
    "tiff zstd, cmyk": by_tifffile(
        lambda pixels: with_samples(1, 0, 0, 0)(255 - pixels)[..., ::-1],
        photometric="separated",
        compression="zstd",
    ),
    "tiff zstd, palette": by_tifffile(
        np.invert, colormap=planes(deep(np.arange(255, -1, -1), 16)), compression="zstd"
    ),
    "tiff zstd, 12 bits in 16": by_tifffile(lambda pixels: deep(pixels, 12), compression="zstd"),
    "tiff old-style jpeg": old_style_jpeg,
    "tiff 10-bit colour": by_tifffile(lambda pixels: rgb(deep(pixels, 10)), bitspersample=10),
    "tiff planar": by_tifffile(planes, photometric="rgb", planarconfig="separate"),
    "tiff planar tiled": by_tifffile(planes, photometric="rgb", planarconfig="separate", tile=(64, 64)),
    "tiff lab": by_tifffile(with_samples(1, 0, 0), photometric="cielab"),
    "tiff lab 16-bit": by_tifffile(
        lambda pixels: with_samples(1, 0, 0)(deep(pixels, 16)), photometric="cielab"
    ),
    "tiff icc lab": by_tifffile(with_samples(1, 128, 128), photometric="icclab"),
    "tiff ycbcr": by_tifffile(with_samples(1, 128, 128), photometric="ycbcr", subsampling=(1, 1)),
    **{
        f"tiff of {count} colours and extra samples {kinds}, {code}": by_tifffile(
            with_samples(count, *(255 * (kind > 0) for kind in kinds)),
            photometric="rgb" if count == 3 else "minisblack",
            planarconfig="contig",
            extrasamples=kinds,
            compression=code,
        )
        for count, kinds, code in [
            (3, [0], "lzw"),
            (3, [0], "zstd"),
            (3, [0, 2, 0], "lzw"),
            (1, [0], "lzw"),
            (1, [0, 0], "lzw"),
        ]
    },
    "tiff behind its preview": behind_a_preview,
    "bigtiff": lambda path, pixels: tifffile.imwrite(path, pixels, bigtiff=True),
    "bigtiff big-endian": lambda path, pixels: tifffile.imwrite(path, pixels, bigtiff=True, byteorder=">"),
    "jpeg 2000": by_pillow("JPEG2000", "RGB"),
    "jpeg 2000 of one resolution": by_pillow("JPEG2000", num_resolutions=1),
    "jpeg xl": jpeg_xl(rgb),
    "jpeg xl 16-bit in a container": jpeg_xl(lambda pixels: deep(pixels, 16), usecontainer=True),
    "avif": by_pillow("AVIF", "RGB", quality=100, speed=10),
    "avif rotated": lambda path, pixels: turned(pixels, 6).save(
        path, "AVIF", quality=100, speed=10, exif=exif(6)
    ),
    "heic": heic,
    "gif": by_pillow("GIF"),
    "pnm": by_pillow("PPM"),
    "webp": by_pillow("WEBP", "RGB", lossless=True),
    "bmp": by_pillow("BMP", "RGB"),
    "pdf": pdf_at(300),
    "pdf of a thumbnail's size": pdf_at(2400),
    "pdf of a wall's size": pdf_at(4),
    "pdf bilevel": by_pillow("PDF", "1"),
    "pdf rotated": rotated_pdf,
}
