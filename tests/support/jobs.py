"""Training jobs of a tiny network, for tests of the Lightning loop."""

import os
from functools import cache

from paleotype.config.loading import validate
from paleotype.config.schema import ModelConfig, SplitConfig
from paleotype.data.cache import prepare
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.evaluation.targets import heads_for
from paleotype.parallel import Executor
from paleotype.training.job import TrainingJob
from paleotype.training.module import Classifier

SCHEDULE = {"steps": 6, "checks": 3, "batch_size": 12, "learning_rate": 0.01}
NETWORK = {"name": "convnet", "blocks": [[8], [16]], "pooling": "covariance", "dropout": 0.2}


@cache
def _split(pages):
    return split_collection(read_collection(pages), SplitConfig(), seed=0)


def tiny_job(pages, folder, schedule=None, network=NETWORK):
    """`schedule` has the keys to change, and `network` is the whole section."""
    settings = {
        "name": "tiny",
        "view": {"name": "patches", "size": 48, "line_height": 24, "training_inputs": 4, "margin": 0.25},
        "network": network,
        "augmentation": {"rotation": 4, "grain": 0.1},
        "schedule": SCHEDULE | (schedule or {}),
    }
    config, collection = validate(ModelConfig, settings, "tiny"), _split(pages)
    prepared = prepare(collection, config.view, Executor(1))
    train, validation = (collection.part(part).items for part in ("train", "val"))
    return TrainingJob(config, heads_for(config, collection.classes), prepared, train, validation, folder)


class Mortal(Classifier):
    """The second DDP rank dies at this step. It is here so that the ranks can import it."""

    def __init__(self, job, fatal_step):
        super().__init__(job)
        self.fatal_step = fatal_step

    def on_train_batch_start(self, *_):
        if (self.global_rank, self.global_step) == (1, self.fatal_step):
            os._exit(9)
