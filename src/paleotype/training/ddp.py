"""Running a function in one process for each device, joined for distributed data-parallel training (DDP)."""

import os
import queue
import sys
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.queues import Queue
from pathlib import Path

import torch
from torch.multiprocessing.spawn import ProcessException, ProcessRaisedException

from paleotype.errors import PaleotypeError
from paleotype.training.devices import usable_gpus
from paleotype.training.history import OnCheck, RankFailedError

Work = Callable[[OnCheck], None]


def run_ranks(work: Work, ranks: int, folder: Path, on_check: OnCheck) -> None:
    """Run `work` in each rank, and pass the first rank's checks to `on_check` in this process.

    The caller stays outside the group of ranks, so that its tracking and output happen once.
    Raises `RankFailedError` if a rank dies. No rank outlives the call.
    """
    messages = get_context("spawn").Queue()
    rendezvous = folder / "rendezvous"
    folder.mkdir(parents=True, exist_ok=True)
    rendezvous.unlink(missing_ok=True)
    group = torch.multiprocessing.spawn(_rank, (work, ranks, rendezvous, messages), ranks, join=False)
    try:
        ended = False
        while not ended or not messages.empty():
            try:
                message = messages.get(timeout=0.2)
            except queue.Empty:
                ended = group.join(timeout=0)
                continue
            if isinstance(message, PaleotypeError):
                raise message
            on_check(message)
    except ProcessException as error:
        raised = isinstance(error, ProcessRaisedException)
        cause = str(error).strip().rpartition("\n")[2] if raised else str(error)  # a traceback's last line
        raise RankFailedError(
            f"One of the {ranks} training processes died ({cause[:300]}). "
            "The same command goes on from the last checkpoint."
        ) from error
    finally:
        for process in group.processes:
            process.kill()
            process.join()


def _rank(rank: int, work: Work, ranks: int, rendezvous: Path, messages: Queue) -> None:
    os.environ.update(LOCAL_RANK=str(rank), NODE_RANK="0")
    if sys.platform == "linux":  # the ranks are all on this machine, so they need listen nowhere else
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    # torch's default store would listen on every interface, and its file:// URLs cannot hold a space.
    store = torch.distributed.FileStore(str(rendezvous), ranks)
    backend = "nccl" if usable_gpus() and torch.distributed.is_nccl_available() else "gloo"
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=ranks)
    torch.set_num_threads(max(1, torch.get_num_threads() // ranks))
    try:
        work(messages.put if rank == 0 else lambda _: None)
    except PaleotypeError as error:
        messages.put(error)
