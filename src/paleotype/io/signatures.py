"""The file formats that paleotype knows, whether it reads them or not, and how each is recognised."""

import re
from dataclasses import dataclass

LONGEST = 1024  # bytes from a file's start that are enough to recognise it

CONVERT = "convert it to TIFF, JPEG or PDF"
UNPACK = "unpack it"


@dataclass(frozen=True, slots=True)
class Format:
    """A kind of file. One without a `reader` is reported by its name, with the `remedy`."""

    name: str
    suffixes: str  # in lower case, with spaces between
    signature: bytes | None  # a regular expression for the file's start
    reader: str | None = None  # a module of `formats`
    remedy: str = CONVERT
    is_scan: bool = True  # false for what often holds other things, and so is not looked for in folders

    @property
    def refusal(self) -> str:
        """The message for a file of this format, where it is not read."""
        return f"{self.name} files are not read as pages; {self.remedy}"


def _brand(brands: bytes) -> bytes:
    """Match an ISO media file by its own brand, or by one of the first that it is compatible with."""
    return rb"....ftyp(....){0,8}(" + brands + b")"


CAMERA_RAW = Format(
    "camera raw",
    ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .orf .rw2 .rwl .raf .pef .srw .iiq .3fr .fff .mos .mef"
    " .dcr .kdc .erf .mrw .x3f",
    # The others are TIFFs outside, and the TIFF reader tells them.
    rb"II\*\0....(CR\x02|IIII)|IIR[OS]\x08|MMOR\0|IIU\0|II\x1a\0\0\0HEAP|FUJIFILMCCD|FOVb|\0MRM|....ftypcrx ",
    remedy="export a TIFF or JPEG from it",
)
PDF = Format("PDF", ".pdf", rb".*?%PDF-", "pdf")
ZIP = Format("ZIP", ".zip .cbz", rb"PK(\x03\x04|\x05\x06|\x07\x08)", remedy=UNPACK, is_scan=False)

# The first that fits counts.
FORMATS = (
    Format("JPEG", ".jpg .jpeg .jpe .jfif", rb"\xff\xd8\xff", "jpeg"),
    Format("PNG", ".png", rb"\x89PNG", "png"),
    CAMERA_RAW,
    Format("TIFF", ".tif .tiff .ptif", rb"II[*+]\0|MM\0[*+]", "tiff"),
    Format("JPM", ".jpm", rb"\0\0\0\x0cjP.{10}ftypjpm "),
    Format("JPEG 2000", ".jp2 .j2k .j2c .jpx .jpf", rb"\0\0\0\x0cjP|\xff\x4f\xff\x51", "bitmap"),
    Format("JPEG XL", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL ", "jpeg_xl"),
    Format("AVIF", ".avif", _brand(b"avif|avis"), "bitmap"),
    Format("HEIC", ".heic .heif .hif", _brand(b"hei[cxms]|hev[cxms]|mif1|msf1"), "heic"),
    Format("WebP", ".webp", rb"RIFF....WEBP", "bitmap"),
    Format("BMP", ".bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bitmap"),
    Format("GIF", ".gif", rb"GIF8[79]a", "bitmap"),
    Format("PNM", ".pbm .pgm .ppm .pnm", rb"P[1-6]\n(#[^\n]*\n)*\d+ \d+\n", "bitmap"),
    Format("DjVu", ".djvu .djv", rb"AT&TFORM", remedy="convert it with `ddjvu -format=tiff`"),
    Format("Photoshop", ".psd .psb", rb"8BPS\0"),
    Format("GIMP", ".xcf", rb"gimp xcf "),
    Format("JPEG XR", ".jxr .wdp .hdp", rb"II\xbc\x01"),
    Format("JBIG", ".jb2 .jbig2 .jbg .jbig", rb"\x97JB2\r\n"),
    Format("PCX", ".pcx .dcx", rb"\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08]|\xb1\x68\xde\x3a"),
    Format("Targa", ".tga", None),
    Format("MrSID", ".sid", rb"msid"),
    Format("ECW", ".ecw", None),
    Format("OpenEXR", ".exr", rb"v/1\x01"),
    Format("FITS", ".fits", rb"SIMPLE  = "),
    Format("DICOM", ".dcm", rb".{128}DICM"),
    Format("Microsoft Document Imaging", ".mdi", rb"EP\*\0"),
    Format("PostScript", ".ps .eps", rb"%!PS|\xc5\xd0\xd3\xc6", is_scan=False),
    ZIP,
    Format("RAR", ".rar .cbr", rb"Rar!\x1a\x07", remedy=UNPACK, is_scan=False),
    Format("7-Zip", ".7z .cb7", rb"7z\xbc\xaf", remedy=UNPACK, is_scan=False),
    Format("tar", ".tar", rb".{257}ustar", remedy=UNPACK, is_scan=False),
    Format("gzip", ".gz .tgz", rb"\x1f\x8b\x08", remedy=UNPACK, is_scan=False),
    PDF,  # last, as other bytes may come before its header
)

_BY_SUFFIX = {suffix: known for known in FORMATS for suffix in known.suffixes.split()}
SCAN_SUFFIXES = frozenset(suffix for suffix, known in _BY_SUFFIX.items() if known.is_scan)


def format_of(start: bytes) -> Format | None:
    """Tell a file's format from its first `LONGEST` bytes."""
    fitting = (known for known in FORMATS if known.signature and re.match(known.signature, start, re.DOTALL))
    return next(fitting, None)


def format_named(name: str) -> Format | None:
    """Tell the format that a file's name claims."""
    return _BY_SUFFIX.get("." + name.rpartition(".")[2].lower()) if "." in name else None


def begins_like_a_scan(start: bytes) -> bool:
    """Tell whether a file with no telling suffix is a scan, in a format that is read or not."""
    found = format_of(start)
    # A log or a program may mention a PDF's header.
    return found is not None and found.is_scan and (found is not PDF or start.lstrip().startswith(b"%PDF-"))
