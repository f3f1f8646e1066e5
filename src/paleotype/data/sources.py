"""Open a collection for training: read it, check every image, and tie its near-duplicates together."""

from collections.abc import Mapping
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Collection
from paleotype.data.duplicates.search import find_copies, group_duplicates
from paleotype.data.merge import merged
from paleotype.data.reading import page_name, read_collection
from paleotype.data.survey import Survey, survey_collection
from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor

Sources = Path | Mapping[str, Path]  # one collection, or several by the prefix of their classes


def read_sources(sources: Sources) -> Collection:
    if isinstance(sources, Path):
        return read_collection(sources)
    return merged({prefix: read_collection(source) for prefix, source in sources.items()})


def open_collection(sources: Sources, executor: Executor = Executor()) -> Collection:
    collection = read_sources(sources)
    survey = survey_collection(collection, executor)
    require_readable(collection, survey)
    return group_duplicates(collection, find_copies(collection, survey, executor))


def require_readable(collection: Collection, survey: Survey) -> None:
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
