"""Undoing what the training libraries change in the process, so that a caller's program is unaffected."""

import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Defaults that hold only while paleotype works. Variables that a library sets when it is first imported
# are added, since it will not set them again for the next call.
_job_environment = {
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own default waits four minutes for a server that is not there.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4",
}
SET_ON_IMPORT = ("KMP_", "TORCHINDUCTOR_")


@contextmanager
def preserved_process_state() -> Iterator[None]:
    """Put back the environment, random generators, thread counts and warning filters after the block."""
    import cv2
    import numpy as np

    with ExitStack() as restoring:
        restoring.enter_context(warnings.catch_warnings())
        restoring.enter_context(preserved_environment())
        restoring.enter_context(_preserved_torch())
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        restoring.callback(_restore_opencv_threads, cv2.getNumThreads())
        yield


def _restore_opencv_threads(threads: int) -> None:
    import cv2

    if cv2.getNumThreads() != threads:  # setting it rebuilds the pool of threads
        cv2.setNumThreads(threads)


@contextmanager
def preserved_environment() -> Iterator[None]:
    """Put back the environment variables after the block."""
    before = dict(os.environ)
    os.environ.update({name: value for name, value in _job_environment.items() if name not in before})
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            value = os.environ.pop(name)
            if name.startswith(SET_ON_IMPORT):
                _job_environment[name] = value
        os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


@contextmanager
def _preserved_torch() -> Iterator[None]:
    """torch takes seconds to import, so it is touched only if something else has imported it."""
    torch = sys.modules.get("torch")
    if torch is None:
        try:
            yield
        finally:
            if torch := sys.modules.get("torch"):  # leave it as a fresh import would be
                torch.seed()
                torch.use_deterministic_algorithms(False)
        return
    threads, benchmark = torch.get_num_threads(), torch.backends.cudnn.benchmark
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.benchmark = benchmark
        torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)
