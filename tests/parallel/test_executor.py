import ctypes
import os
import signal
import subprocess
import sys
import time
from itertools import count, islice

import psutil
import pytest

from paleotype.errors import PaleotypeError
from paleotype.parallel import Executor
from paleotype.parallel.executor import CRASHED
from paleotype.parallel.pool import TURN_SECONDS, InSteps
from support.archives import wait_until


def with_cause(item, cause):
    return f"{item}: {cause}"


def test_results_come_in_order_from_other_processes_and_input_is_read_lazily():
    numbers = count()
    results = Executor(2).map(lambda number: (number, os.getpid()), numbers, on_failure=with_cause)
    values, processes = zip(*islice(results, 3000), strict=True)
    results.close()
    assert values == tuple(range(3000))
    assert os.getpid() not in processes
    assert next(numbers) < 4000


def test_items_in_steps_keep_their_order_and_slow_ones_are_not_held_together():
    def steps(number):
        log.append(f"begin {number}")
        time.sleep(2 * TURN_SECONDS * (number >= 100))
        yield
        log.append(f"end {number}")
        yield -number

    log = []
    assert list(InSteps(steps).map([100, 101])) == [-100, -101]
    assert log == ["begin 100", "end 100", "begin 101", "end 101"]
    assert list(Executor(2).map(InSteps(steps), range(99), on_failure=with_cause)) == [
        -number for number in range(99)
    ]


def test_short_work_starts_no_process():
    assert set(Executor(2).map(lambda _: os.getpid(), range(10))) == {os.getpid()}


def test_an_error_arrives_after_the_results_before_it():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(
            Executor(2).map(lambda number: number + 0 // (number - 50), range(99), on_failure=with_cause)
        )
    assert seen == list(range(50))


def test_an_item_that_kills_its_worker_costs_only_itself():
    def work(number):
        if number == 40:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert list(Executor(2).map(work, range(99), on_failure=with_cause)) == [
        *range(40),
        f"40: {CRASHED}",
        *range(41, 99),
    ]


def test_an_item_that_stalls_costs_only_itself(monkeypatch):
    def work(number):
        if number == 40:
            ctypes.PyDLL(None).sleep(3600)  # holds the interpreter, as some decoders do
        return number, os.getpid()

    monkeypatch.setenv("PALEOTYPE_TIME_LIMIT", "1")
    results = list(Executor(2).map(work, range(99), on_failure=with_cause))
    assert results.pop(40).startswith("40: it stalled: there was no answer in 1 seconds")
    numbers, processes = zip(*results, strict=True)
    assert numbers == (*range(40), *range(41, 99))
    wait_until(lambda: not any(map(psutil.pid_exists, set(processes))))


def test_work_that_has_no_answer_for_a_failure_has_no_time_limit(monkeypatch):
    monkeypatch.setenv("PALEOTYPE_TIME_LIMIT", "0.01")
    with Executor(1).start(time.sleep) as workers:
        assert list(workers.map([0.1])) == [None]


@pytest.mark.parametrize("limit", ["soon", "0", "nan"])
def test_a_wrong_time_limit_is_refused(monkeypatch, limit):
    monkeypatch.setenv("PALEOTYPE_TIME_LIMIT", limit)
    with pytest.raises(PaleotypeError, match="number of seconds"):
        list(Executor(1).map(str, [1], on_failure=with_cause))


def test_the_calling_process_is_left_as_it_was():
    script = """
import gc, logging, multiprocessing, os, signal, threading, warnings
import cv2
from paleotype.parallel import Executor

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    settings = cv2.getNumThreads(), gc.isenabled(), gc.get_freeze_count(), logging.root.handlers[:]
    started = multiprocessing.get_start_method(allow_none=True), multiprocessing.active_children()
    return dict(os.environ), os.getcwd(), handlers, warnings.filters[:], *settings, *started

before = state()
for how in ("forked", "started afresh"):
    list(Executor(2).map(str, range(9), on_failure=print))
    assert state() == before, (how, [now for now, then in zip(state(), before) if now != then])
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_crash_with_no_answer_for_it_names_the_item():
    with Executor(1).start(os._exit) as workers, pytest.raises(PaleotypeError, match="died twice on 7"):
        list(workers.map([7]))


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "paleotype.parallel.cluster", raising=False)
    with pytest.raises(PaleotypeError, match="`dask` extra"):
        list(Executor(scheduler="not used").map(str, [1]))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems never fork")
def test_workers_are_forked_only_from_a_process_of_one_thread():
    script = """
import sys, threading
from paleotype.parallel import Executor
from paleotype.console import progress

def inherits():
    return next(Executor(1).map(lambda _: hasattr(sys, "mark"), progress([0], ""), on_failure=print))

sys.mark = True
print(inherits())
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(inherits())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True", "False"]


def test_a_caller_that_captures_stderr_gets_answers_and_no_false_crash():
    script = """
import contextlib, io
from paleotype.parallel import Executor

with contextlib.redirect_stderr(io.StringIO()), Executor(1).start(abs) as workers:
    print(workers.run_alone(-7, lambda item, cause: cause))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "7"
