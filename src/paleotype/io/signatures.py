"""The bytes that each kind of image file begins with."""

JPEG = (b"\xff\xd8\xff",)
PNG = (b"\x89PNG",)
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_2000 = (b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51")  # in a container, or bare
BMP, RIFF, GIF, PDF = b"BM", b"RIFF", b"GIF8", b"%PDF-"
LONGEST = 12  # that `begins_like_a_scan` needs


def begins_like_a_scan(start: bytes) -> bool:
    # Texts begin with BM too, but have no zeros after it. RIFF also holds sound.
    return (
        start.startswith((*JPEG, *PNG, *TIFF, *JPEG_2000, PDF))
        or (start.startswith(RIFF) and start[8:12] == b"WEBP")
        or (start.startswith(BMP) and start[6:10] == b"\0\0\0\0")
    )
