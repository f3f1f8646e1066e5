"""Classical models: fitted by scikit-learn, and exported to the same model file as a network."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from paleotype.config.schema import ClassifierConfig
from paleotype.training.classical_graph import classical_graph
from paleotype.training.job import Fit, TrainingJob

VOTERS = ("knn", "forest", "svm")


def fit_classifier(job: TrainingJob) -> Fit:
    """Fit a job's classical model on its pages' features, and export it."""
    config = job.config.classifier
    assert config is not None
    started = time.perf_counter()
    features = np.concatenate([job.prepared.inputs(item) for item in job.train])
    labels = np.array([job.classes.index(item.label) for item in job.train])
    scaler, members = fit_classical(config, features, labels, job.config.seed)
    seconds = time.perf_counter() - started
    return Fit(classical_graph(scaler, members, len(job.classes)), [], seconds)


def fit_classical(
    config: ClassifierConfig, features: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[Pipeline, list[Any]]:
    """What centres the features, and the classifier of the result, or the three that vote."""
    reduction = [PCA(min(config.components, *features.shape), random_state=seed)] if config.components else []
    scaler = make_pipeline(StandardScaler(with_std=config.standardise), *reduction)
    scaled = scaler.fit(features).transform(features)
    members = {
        "knn": KNeighborsClassifier(min(config.neighbours, len(labels)), algorithm="brute"),
        "forest": RandomForestClassifier(config.trees, random_state=seed),
        "svm": SVC(
            C=config.cost,
            gamma=config.gamma / max(float(scaled.var()) * scaled.shape[1], 1e-9),
            decision_function_shape="ovo",
        ),
        "mlp": MLPClassifier(config.hidden, alpha=config.penalty, random_state=seed),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        names = VOTERS if config.name == "vote" else [config.name]
        return scaler, [members[name].fit(scaled, labels) for name in names]
