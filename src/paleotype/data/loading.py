"""Load a collection for training: read it, check every image, and group its near-duplicates."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias

from paleotype.console import counted, listed
from paleotype.data.collection import Collection
from paleotype.data.duplicates.grouping import group_duplicates
from paleotype.data.duplicates.search import find_copies
from paleotype.data.merge import merged, merged_without_prefixes
from paleotype.data.reading import CollectionInput, page_name, read_collection
from paleotype.data.survey import Survey, survey_collection
from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor

CollectionInputs: TypeAlias = "CollectionInput | Sequence[CollectionInput] | Mapping[str, CollectionInput]"


def read_collections(
    given: CollectionInputs, encoding: str | None = None, *, allow_missing: bool = False
) -> Collection:
    """Read one collection, or several as one. No image is decoded.

    The collections of a list share their class names. Those of a mapping get its keys as prefixes.
    The other arguments are those of `read_collection`.
    """
    read = partial(read_collection, encoding=encoding, allow_missing=allow_missing)
    if isinstance(given, Mapping):
        return merged({prefix: read(each) for prefix, each in given.items()})
    if isinstance(given, Sequence):
        return merged_without_prefixes([read(each) for each in given])
    return read(given)


def open_collection(
    given: CollectionInputs, executor: Executor = Executor(), encoding: str | None = None
) -> Collection:
    """Read one or several collections, check that every image decodes, and group the near-duplicates."""
    return checked_and_grouped(read_collections(given, encoding), executor)


def checked_and_grouped(collection: Collection, executor: Executor = Executor()) -> Collection:
    """Check that every image of a collection decodes, and group its near-duplicates."""
    survey = survey_collection(collection, executor)
    require_readable(collection, survey)
    return group_duplicates(collection, find_copies(collection, survey, executor))


def require_readable(collection: Collection, survey: Survey) -> None:
    """Raise an error that names each image that could not be decoded, if there is one."""
    causes = [
        f"{page_name(item)} ({survey.unreadable[item.key]})"
        for item in collection.items
        if item.key in survey.unreadable
    ]
    if causes:
        raise PaleotypeError(
            f"{counted(len(causes), 'image')} of {collection.name} cannot be read: "
            f"{listed(causes, 50, '; ')}. Replace or remove each; `paleotype audit` lists them too."
        )
