"""Hands each split of a collection to its trainer: the linear probe, Lightning or scikit-learn."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version

from filelock import FileLock

from paleotype.config.schema import ModelConfig
from paleotype.data.cache import Prepared
from paleotype.data.collection import Collection
from paleotype.errors import PaleotypeError
from paleotype.evaluation.targets import heads_for, with_targets
from paleotype.files import cache_folder, file_digest, value_digest
from paleotype.inference.model_file import model_path
from paleotype.parallel import Executor
from paleotype.training.fine_tune import extended_model, merged_taxonomy
from paleotype.training.history import DivergedError, OnCheck
from paleotype.training.job import Fit, ProbeCache, TrainingJob


@contextmanager
def training_jobs(
    parts: Sequence[Collection], config: ModelConfig, prepared: Prepared
) -> Iterator[list[TrainingJob]]:
    """Make a job of each split. Their checkpoints outlive a failure, for the same call to go on from."""
    config = replace(config, view=prepared.view)
    inked = [part.having(item for item in part.items if prepared.count(item)) for part in parts]
    taught = [item for part in inked for item in part.part("train").items]
    parent = extended_model(config)
    kept = parent.heads[0].classes if parent else []
    classes = sorted({*kept, *(label for item in taught for label in item.weights)})
    # Without the summary of its pages, a starting model gives a new class nothing to differ from.
    learned = (
        classes if parent and parent.is_linear_probe else {name for item in taught for name in item.weights}
    )
    if len({item.label for item in taught} if config.classifier else learned) < 2 or not taught:
        raise PaleotypeError(
            f"Training needs written pages of two classes or more, and has {len(learned) if taught else 0}."
        )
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
        [(part.digest, part.split_digest) for part in parts],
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
            taxonomy=merged_taxonomy(parent, part.taxonomy),
            parent=parent,
        )
        for number, (part, items) in enumerate(zip(inked, training, strict=True))
    ]
    with FileLock(folder.with_suffix(".lock")):
        try:
            yield jobs
        except Exception as error:
            # Nobody will resume a run that diverged, or a trial that Optuna pruned.
            if isinstance(error, DivergedError) or type(error).__module__.startswith("optuna"):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)


def fit_all(
    jobs: Sequence[TrainingJob], on_check: OnCheck | None, executor: Executor, cache: ProbeCache | None = None
) -> list[Fit]:
    """Fit the jobs with their config's trainer. `on_check` follows the last job."""
    trainer = jobs[0].config.trainer
    if trainer == "classical":
        from paleotype.training.classical import fit_classifier

        return list(map(fit_classifier, jobs))
    if trainer == "probe":
        from paleotype.training.linear_probe import fit_probes

        return fit_probes(jobs, cache)
    return _fit_networks(jobs, on_check, executor)


def _fit_networks(jobs: Sequence[TrainingJob], on_check: OnCheck | None, executor: Executor) -> list[Fit]:
    import torch

    from paleotype.training.devices import usable_gpus

    cores = executor.workers or torch.get_num_threads()
    workers = min(cores, len(jobs))
    if workers == 1 or usable_gpus() or (jobs[0].config.schedule.devices or 1) > 1:
        return [_fit_network(job, on_check if job is jobs[-1] else None) for job in jobs]
    # Small networks gain more from a core each than from sharing cores.
    with Executor(workers).start(partial(_fit_in_worker, threads=cores // workers)) as pool:
        fits = list(pool.map(jobs))
    for check in fits[-1].history:
        if on_check:
            on_check(check)
    return fits


def _fit_in_worker(job: TrainingJob, threads: int) -> Fit:
    import torch

    torch.set_num_threads(threads)
    return _fit_network(job, None)


def _fit_network(job: TrainingJob, on_check: OnCheck | None) -> Fit:
    from paleotype.training.export import export_graph
    from paleotype.training.lightning import fit_network

    fitted = fit_network(job, on_check or (lambda _: None))
    return Fit(export_graph(fitted.network, job.config, job.heads), fitted.history, fitted.seconds)
