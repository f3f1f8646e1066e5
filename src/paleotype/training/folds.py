"""From split collections to uncalibrated models. torch is imported only for a network."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version

import numpy as np
from filelock import FileLock

from paleotype.config.schema import ModelConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.targets import heads_for, with_targets
from paleotype.files import cache_folder, file_digest, value_digest
from paleotype.inference.model_file import EMBEDDING, model_path
from paleotype.inference.out_of_distribution import ReferenceEmbeddings
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from paleotype.training.history import Check
from paleotype.training.job import TrainingJob, centres, representatives
from paleotype.training.metadata import described

LANDMARK_PAGES = 400
LANDMARK_INPUTS = 4


@dataclass(frozen=True)
class Candidate:
    model: Model  # not yet calibrated
    history: list[Check]
    seconds: float


@contextmanager
def planned(
    parts: Sequence[Collection], config: ModelConfig, prepared: Prepared
) -> Iterator[list[TrainingJob]]:
    """A job for each split. Their checkpoints outlive an interruption, for the same call to go on from."""
    config = replace(config, view=prepared.view)
    inked = [part.having(item for item in part.items if prepared.count(item)) for part in parts]
    taught = [item for part in inked for item in part.part("train").items]
    classes = sorted({label for item in taught for label in item.weights})
    if len({item.label for item in taught} if config.classifier else classes) < 2:
        raise PaleotypeError(f"Training needs written pages of two classes or more, and has {len(classes)}.")
    heads = heads_for(config, classes, taught)
    # By content, so that renaming a file changes nothing.
    training = [
        sorted(with_targets(part.part("train").items, heads), key=lambda item: (item.key, item.label))
        for part in inked
    ]
    identity = [
        version("paleotype"),
        asdict(config),
        config.starts_from and file_digest(model_path(config.starts_from)),
        prepared.digest,
        [(p.digest, p.split_digest) for p in parts],
        [[item.targets for item in items] for items in training],
    ]
    folder = cache_folder() / "checkpoints" / value_digest(identity)[:20]
    jobs = [
        TrainingJob(
            config,
            heads,
            prepared,
            train=items,
            validation=[item for item in part.part("val").items if item.label in classes],
            folder=folder / str(number),
        )
        for number, (part, items) in enumerate(zip(inked, training, strict=True))
    ]
    with FileLock(folder.with_suffix(".lock")):
        try:
            yield jobs
        except (OSError, MemoryError, RuntimeError):
            raise  # the machine's failures, which are worth resuming from
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)  # a classical model leaves none


def fit_side_by_side(jobs: Sequence[TrainingJob], executor: Executor) -> None:
    """Small networks gain more from a core each than from sharing cores. `finish` picks up the results."""
    if jobs[0].config.classifier:
        return
    import torch

    cores = executor.workers or torch.get_num_threads()
    workers = min(cores, len(jobs))
    if workers > 1 and not torch.cuda.is_available() and (jobs[0].config.schedule.devices or 1) == 1:
        with Executor(workers).start(partial(_fit_alone, threads=cores // workers)) as pool:
            list(pool.map(jobs))


def _fit_alone(job: TrainingJob, threads: int) -> None:
    import torch

    from paleotype.training.ddp import run

    torch.set_num_threads(threads)
    run(job, lambda _: None)


def finish(job: TrainingJob, on_check: Callable[[Check], None] | None = None) -> Candidate:
    if job.config.classifier:
        from paleotype.training import classical

        exported, threads = classical.run(job), 1
    else:
        import torch

        from paleotype.training.ddp import run

        exported, threads = run(job, on_check or (lambda _: None)), torch.get_num_threads()
    model = Model(exported.content, threads)
    pages = (
        job.prepared.inputs(item)[:LANDMARK_INPUTS] for item in representatives(job.train, LANDMARK_PAGES)
    )
    embeddings = [
        model.run(inputs if job.config.classifier else centres(inputs, job.config.view.size))[EMBEDDING]
        for inputs in pages
    ]
    landmarks = ReferenceEmbeddings.of(np.array([embedding.mean(axis=0) for embedding in embeddings]))
    content = described(exported.content, replace(model.info, landmarks=landmarks.pack()))
    return Candidate(Model(content, 1), exported.history, exported.seconds)
