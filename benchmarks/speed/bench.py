"""The inputs that rows share, and the stopwatch."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from tempfile import mkdtemp

from PIL import Image

PALEOTYPE = ("-m", "paleotype")
PEER = Path(__file__).with_name("peers.py")


@dataclass
class Bench:
    source: Path
    scratch: Path
    tiny: bool
    kept: dict[str, tuple[Path, float]] = field(default_factory=dict)  # a folder, and the time its work took

    @cached_property
    def scans(self) -> list[Path]:
        return sorted(self.source.rglob("*.jpg"))

    @cached_property
    def extremes(self) -> list[tuple[Path, str]]:
        """The smallest and the largest scan, each with its size in words."""
        pixels = {}
        for scan in self.scans:
            with Image.open(scan) as image:
                pixels[scan] = image.width * image.height
        ends = (end(pixels, key=pixels.__getitem__) for end in self.both(min, max))
        return [(scan, f"{pixels[scan] / 1e6:.0f} megapixels") for scan in ends]

    def both(self, small: object, large: object) -> tuple:
        return (small,) if self.tiny else (small, large)

    def size(self, real: int, tiny: int = 1) -> int:
        return tiny if self.tiny else real

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def repeated(self, files: Iterable[Path], count: int) -> Path:
        """Links in `pages/` of a new folder, which is the layout that torchvision's ImageFolder wants."""
        folder = self.folder()
        (folder / "pages").mkdir()
        for number, file in enumerate(islice(cycle(files), count)):
            (folder / "pages" / f"{number:05}{file.suffix}").symlink_to(file)
        return folder

    def best(self, *contenders: Callable[[], object], runs: int = 3) -> list[float]:
        """The least time of each. They take turns, so that a slow spell of the machine falls on all."""
        rounds = [[timed(contender) for contender in contenders] for _ in range(self.size(runs))]
        return [min(times) for times in zip(*rounds, strict=True)]


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def python(*arguments: object, cwd: Path | None = None) -> str:
    """Run a whole process, and give its standard output."""
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stderr[-2000:]}")
    return done.stdout
