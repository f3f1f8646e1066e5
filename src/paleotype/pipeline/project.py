"""`paleotype init`: make a project from the package's template, and give it a collection."""

import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.files import project_template, write_atomically
from paleotype.pipeline import data_version as versioning
from paleotype.pipeline.data_copy import Contents, contents_of, mirror
from paleotype.pipeline.params import choose_models, editing_params, leave_sample_profile
from paleotype.pipeline.paths import DATA, DATA_POINTER, OUTPUTS, PARAMS, PIPELINE, SCRATCH

LAUNCHER = "stage.sh"  # also the sign that a folder is a project
THROUGH_SH = b"stage: sh stage.sh"
TEMPLATE = (PIPELINE.name, PARAMS.name, ".dvcignore", ".dvc/config", ".dvc/.gitignore", LAUNCHER)


def init(
    folder: Path, source: Path | None = None, name: str | None = None, encoding: str | None = None
) -> Iterator[str]:
    """Make a project, or bring a collection into one. Yields a sentence for each thing done."""
    folder = folder.resolve()
    is_new = not (folder / LAUNCHER).exists()
    if is_new:
        _check_room(folder)
    collection, contents = None, None
    if source is not None:
        source = source.parent.resolve() / source.name if source.is_file() else source.resolve()
        collection, contents = contents_of(source, encoding)
        _check_apart(folder, source, contents)
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        own_repository = is_new and not Path(".git").exists()
        if is_new:
            _write_template(own_repository)
            yield f"Made a project in {folder}."
        yield from suit_this_machine()
        # With the sample in the cache, `dvc checkout` can go back to it.
        if versioning.names_sample() and not DATA.exists():
            versioning.restore()
        if collection is not None and contents is not None:
            yield from _adopt(collection, contents, name)
        elif DATA.exists():
            yield f"data/ holds the collection {versioning.record(name)}."
        if own_repository:
            _first_commit()


def suit_this_machine() -> Iterator[str]:
    """Let the stages of the project in the working folder find this installation of paleotype."""
    write_atomically(SCRATCH / "paleotype-program", str(Path(sysconfig.get_path("scripts"), "paleotype")))
    pipeline = PIPELINE.read_bytes()
    # DVC runs a stage through cmd.exe on Windows, where there is usually no `sh`.
    if (sys.platform == "win32" or not shutil.which("sh")) and THROUGH_SH in pipeline:
        write_atomically(PIPELINE, pipeline.replace(THROUGH_SH, b"stage: paleotype stage"))
        yield f"{PIPELINE} now calls paleotype directly, so activate its environment before `dvc repro`."


def _check_room(folder: Path) -> None:
    names = (*TEMPLATE, "configs", ".dvc", DATA, DATA_POINTER, OUTPUTS)
    if taken := [str(name) for name in names if (folder / name).exists() or (folder / name).is_symlink()]:
        raise PaleotypeError(
            f"{folder} already has {listed(taken)}, which a project needs. Choose a new folder."
        )
    if not shutil.which("git"):
        raise PaleotypeError("A project needs git, which was not found. Install it.")


def _check_apart(folder: Path, source: Path, contents: Contents) -> None:
    data = folder / DATA
    if data.is_symlink():
        raise PaleotypeError(f"{data} is a link, so copying would change another folder. Remove the link.")
    if source.is_dir() and folder.is_relative_to(source):
        raise PaleotypeError(f"{folder} lies inside the collection {source}. Keep the project outside it.")
    if any(isinstance(file, Path) and file.resolve().is_relative_to(data) for file in contents.values()):
        raise PaleotypeError(
            f"{source} is, or refers to, the project's own copy in data/. "
            "Give the original, or run `dvc repro`, which notices edits in data/."
        )


def _write_template(own_repository: bool) -> None:
    template = project_template()
    if own_repository:
        _git("init", "--quiet")
    with Path(".gitignore").open("ab") as ignored:
        ignored.write(b"\n" * bool(ignored.tell()) + (template / ".gitignore").read_bytes())
    shutil.copytree(template / "configs", "configs", copy_function=shutil.copyfile)
    write_atomically(Path("mlruns", ".gitkeep"), "")
    versioning.point_at_sample()
    for name in TEMPLATE:
        write_atomically(Path(name), (template / name).read_bytes())


def _adopt(collection: Collection, contents: Contents, name: str | None) -> Iterator[str]:
    if versioning.has_corrections_to(collection.name):
        raise PaleotypeError(
            f"data/ has corrections from `paleotype add`, which a new copy of {collection.name} would undo."
            " Run `dvc repro` to use them, or move data/ away first to start afresh."
        )
    with editing_params() as params:
        leaves_sample = versioning.collection_name() == versioning.SAMPLE
        copied = mirror(contents)
        name = versioning.record(name or versioning.name_for(collection.name), collection.name)
        versioning.mark_corrected(False)
        yield f"Copied {counted(copied.files, 'new or changed file')} of {name} into data/."
        if copied.set_aside:
            yield f"Moved {counted(copied.set_aside, 'file')} that only data/ held to {copied.folder}."
        if leaves_sample:
            yield from leave_sample_profile(params)
        yield choose_models(params, collection)


def _first_commit() -> None:
    """`dvc exp run` needs a commit to start from. Files that the folder already had stay out of it."""
    _git("add", "--", *TEMPLATE, ".gitignore", "configs", "mlruns/.gitkeep", str(DATA_POINTER))
    known = (
        subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], capture_output=True, check=False).returncode == 0
    )
    identity = () if known else ("-c", "user.name=paleotype", "-c", "user.email=paleotype@localhost")
    _git(*identity, "commit", "--quiet", "--message", "Start a paleotype project")


def _git(*arguments: str) -> None:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise PaleotypeError(f"git failed ({' '.join(done.stderr.split())}). Mend that, and commit by hand.")
