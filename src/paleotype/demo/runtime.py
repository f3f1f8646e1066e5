"""onnxruntime-web, at one version: fetched by npm, or linked to."""

import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder, write_atomically
from paleotype.reports.pages import integrity

PACKAGE = "onnxruntime-web@1.31.1"
CDN = f"https://cdn.jsdelivr.net/npm/{PACKAGE}/dist/"
NPM_SECONDS = 300


@dataclass(frozen=True)
class Part:
    """One file of onnxruntime-web."""

    packaged: str  # its name in the package's dist/
    name: str  # in the site; not every server knows that .mjs is JavaScript
    integrity: str


SCRIPT = Part(
    "ort.wasm.bundle.min.mjs", "onnxruntime.js", "sha256-Ub1xaBdXZzJKsKz8/EypSglqOCbj66yczE8ZXrhl+N0="
)
ENGINE = Part(
    "ort-wasm-simd-threaded.wasm", "onnxruntime.wasm", "sha256-S4hMIDsPpI0Fe+MzLGVRP/hao8W93WlGrMD6t+zaAB0="
)
PARTS = (SCRIPT, ENGINE)


def fetch_runtime() -> dict[Part, bytes]:
    """Return the runtime's files, from the cache or else from whatever registry the user's npm uses."""
    cached = {part: cache_folder() / PACKAGE / part.packaged for part in PARTS}
    contents = {part: path.read_bytes() for part, path in cached.items() if path.is_file()}
    if not _is_pinned(contents):
        contents = _download()
        if not _is_pinned(contents):
            raise PaleotypeError(
                f"The {PACKAGE} that npm gave is not the published one. Check npm's registry, or use --cdn."
            )
        for part, path in cached.items():
            write_atomically(path, contents[part])
    return contents


def _is_pinned(contents: dict[Part, bytes]) -> bool:
    return all(integrity(contents.get(part, b"")) == part.integrity for part in PARTS)


def _download() -> dict[Part, bytes]:
    npm = shutil.which("npm")
    if npm is None:
        raise PaleotypeError(f"npm is needed to copy {PACKAGE} into the site. Install Node.js, or use --cdn.")
    with tempfile.TemporaryDirectory() as folder:
        # Packing, unlike installing, runs none of the package's scripts and fetches none of its dependencies.
        command = [npm, "pack", PACKAGE, "--ignore-scripts", "--pack-destination", folder]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=NPM_SECONDS)
        except subprocess.SubprocessError as error:
            raise PaleotypeError(
                f"npm could not fetch {PACKAGE}. Try `npm pack {PACKAGE}` to see why, or use --cdn."
            ) from error
        wanted = {f"package/dist/{part.packaged}": part for part in PARTS}
        with tarfile.open(next(Path(folder).glob("*.tgz")), "r|gz") as package:
            files = (
                (member.name, package.extractfile(member)) for member in package if member.name in wanted
            )
            return {wanted[name]: file.read() for name, file in files if file}
