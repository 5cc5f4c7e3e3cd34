"""The executor interface, and its implementation on this machine's cores."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Protocol, Self, TypeVar

from pebble import ProcessExpired, ProcessPool
from threadpoolctl import threadpool_limits

from honor.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_ATTEMPTS = 3
_JOBS_PER_WORKER = 2  # One runs while the other's result is read.
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

log = logging.getLogger(__name__)


class RunFailed(Exception):
    """A run raised an error, or took its worker down every time."""


class Executor(Protocol):
    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result], None, None]:
        """Each job's index and result, as they finish. Closing the generator stops the rest."""


def attempt(work: Callable[[Job], Result], job: Job) -> Result:
    """Run a job on a worker. Whatever goes wrong becomes an error that survives pickling."""
    try:
        return work(job)
    except InputError as error:
        raise InputError(str(error)) from None
    except Exception:
        raise RunFailed(f"{job} failed:\n{traceback.format_exc()}") from None


class InProcess:
    """One job after another in the caller's process: for a debugger."""

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result], None, None]:
        yield from enumerate(map(work, jobs))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool:
    """Worker processes, of which one may die and cost only its own job.

    Keep a Pool open to spare several campaigns the workers' start-up.
    """

    def __init__(self, workers: int | None = None) -> None:
        self._size = workers or usable_cores()
        # Not forked: the parent may hold threads, and ns-3's state.
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPool(self._size, initializer=_prepare_worker, context=context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result], None, None]:
        waiting = deque(range(len(jobs)))
        running: dict[Future[Result], int] = {}
        deaths: Counter[int] = Counter()
        try:
            while waiting or running:
                while waiting and len(running) < _JOBS_PER_WORKER * self._size:
                    index = waiting.popleft()
                    running[self._pool.schedule(_on_worker, (work, jobs[index]))] = index
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index = running.pop(future)
                    if not isinstance(error := future.exception(), ProcessExpired):
                        yield index, future.result()
                        continue
                    death = f"the worker of {jobs[index]} died with status {error.exitcode}"
                    deaths[index] += 1
                    if deaths[index] == MAX_ATTEMPTS:
                        raise RunFailed(f"{death}, {MAX_ATTEMPTS} times")
                    log.warning("%s: running it again", death)
                    waiting.appendleft(index)
        except BrokenProcessPool:
            raise RunFailed(
                "the workers died as they started. They import the main script again, so its work "
                'must stand under `if __name__ == "__main__":`'
            ) from None
        finally:
            for future in running:
                future.cancel()


def _on_worker(work: Callable[[Job], Result], job: Job) -> Result:
    try:
        return attempt(work, job)
    except SystemExit:  # SIGTERM has unwound the job. Pebble would take that for a result.
        os._exit(128 + signal.SIGTERM)


def _prepare_worker() -> None:
    # The workers share the cores already. A BLAS that is loaded later reads the variables.
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    os.dup2(2, 1)  # What a policy prints must stay out of the command's JSON.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
