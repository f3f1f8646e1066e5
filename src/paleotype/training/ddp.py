"""Running a training job to its exported network, in this process or in one for each device."""

import json
import os
import queue
import sys
from collections.abc import Callable
from dataclasses import asdict
from multiprocessing import get_context
from multiprocessing.queues import Queue
from pathlib import Path

import torch

from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.training.export import export
from paleotype.training.history import Check
from paleotype.training.job import Exported, TrainingJob
from paleotype.training.lightning import Fitted, fit


def run(job: TrainingJob, on_check: Callable[[Check], None]) -> Exported:
    """A job that has finished before is read back, so an interruption loses no fold."""
    record = job.folder / "record.json"
    devices = job.config.schedule.devices or torch.cuda.device_count() or 1
    finished = record.exists()
    if not finished and devices == 1:
        _save(job, fit(job, on_check))
    elif not finished:
        _run_ranks(job, on_check, devices)
    stored = json.loads(record.read_bytes())
    history = [Check(**check) for check in stored["history"]]
    for check in history if finished else []:
        on_check(check)
    return Exported((job.folder / "network.onnx").read_bytes(), history, stored["seconds"])


def _save(job: TrainingJob, fitted: Fitted) -> None:
    content = export(fitted.network, job.config, job.heads)
    write_atomically(job.folder / "network.onnx", content)
    record = {"history": [asdict(check) for check in fitted.history], "seconds": fitted.seconds}
    write_atomically(job.folder / "record.json", json.dumps(record))


def _run_ranks(job: TrainingJob, on_check: Callable[[Check], None], devices: int) -> None:
    """The caller stays outside the group of ranks, so that its tracking and output happen once."""
    if 0 < torch.cuda.device_count() < devices:
        raise PaleotypeError(
            f"schedule.devices is {devices}, but there are {torch.cuda.device_count()} GPUs."
        )
    messages = get_context("spawn").Queue()
    meeting = job.folder / "rendezvous"
    job.folder.mkdir(parents=True, exist_ok=True)
    meeting.unlink(missing_ok=True)
    arguments = (job, devices, meeting, messages)
    ranks = torch.multiprocessing.spawn(_rank, arguments, devices, join=False)
    try:
        ended = False
        while not ended or not messages.empty():
            try:
                message = messages.get(timeout=0.2)
            except queue.Empty:
                ended = ranks.join(timeout=0)
                continue
            if isinstance(message, PaleotypeError):
                raise message
            on_check(message)
    finally:
        for process in ranks.processes:
            process.kill()


def _rank(rank: int, job: TrainingJob, devices: int, meeting: Path, messages: Queue) -> None:
    os.environ.update(LOCAL_RANK=str(rank), NODE_RANK="0")
    if sys.platform == "linux":  # the ranks are all on this machine, so they need listen nowhere else
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    # torch's own rendezvous would listen on every interface.
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    torch.distributed.init_process_group(backend, meeting.as_uri(), rank=rank, world_size=devices)
    torch.set_num_threads(max(1, torch.get_num_threads() // devices))
    try:
        fitted = fit(job, messages.put if rank == 0 else lambda _: None, devices)
    except PaleotypeError as error:
        messages.put(error)
        return
    if rank == 0:
        _save(job, fitted)
