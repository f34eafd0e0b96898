"""Worker processes on this machine, and when they are worth starting."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any

from gp.engine.transport import Parcel
from gp.runs.epochs import Job
from gp.runs.workers import Function, Receiver, Workers
from sexpr.values.errors import SchemeError

WORTH_A_POOL = 2.5  # seconds of work ahead; starting workers takes about one
SECONDS_TO_JUDGE = 0.2  # of work here, before its pace is believed
PATIENCE = 1.0  # seconds that a worker gets to hand in what it has, after Ctrl-C
MOST_DEATHS = 4


class LocalWorkers(Workers):
    """With no `count`, there is one for each core, started once the work is seen to repay that."""

    def __init__(self, job: Job, count: int | None, tasks: int) -> None:
        import loky

        self.job = job
        self.count = min(count or loky.cpu_count(), tasks)
        self.wanted = count is not None
        self.pool: Any = None
        self.processes: list[Any] = []
        self.spent, self.done = 0.0, 0.0
        self.costs: dict[int, float] = {}  # seconds that each task took last time

    def note(self, seconds: float, done: float, ahead: float) -> None:
        # The first task may have had to load the kernel, so it counts only if it was long.
        self.spent += seconds if self.done else max(0.0, seconds - 1.0)
        self.done += done
        if self.count > 1 and self.spent > SECONDS_TO_JUDGE:
            self.wanted |= self.spent / self.done * ahead > WORTH_A_POOL

    def map(self, function: Function, tasks: Sequence[Any], receive: Receiver) -> None:
        # The longest first, so that no worker is left idle while another finishes one.
        waiting = dict.fromkeys(sorted(range(len(tasks)), key=lambda at: -self.costs.get(at, 0.0)))
        pending: dict[futures.Future[Any], int] = {}

        def hand_in(future: futures.Future[Any]) -> None:
            position = pending.pop(future)
            result, self.costs[position] = future.result()
            del waiting[position]
            receive(position, result)

        for _ in range(MOST_DEATHS):
            try:
                pending = {self._submit(function, tasks[at]): at for at in waiting}
                for future in futures.as_completed(pending):
                    hand_in(future)
                return
            except futures.BrokenExecutor:  # it stays broken once a worker has died
                self.close()
            except KeyboardInterrupt:
                for future in self._stop(list(pending)):
                    hand_in(future)
                raise
        raise SchemeError("run", "worker processes keep dying; is the machine out of memory?")

    def _submit(self, function: Function, task: Any) -> futures.Future[Any]:
        if self.pool is not None:
            return self.pool.submit(_work, function, task)  # type: ignore[no-any-return]
        import loky

        threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        self.pool = loky.ProcessPoolExecutor(
            self.count, initializer=_start, initargs=(self.job.parcel, os.getpid()), env=threads
        )
        before = set(multiprocessing.active_children())
        _mask_interrupts(True)  # workers inherit this, and so can't be interrupted while they start
        try:
            return self._submit(function, task)
        finally:
            self.processes = [p for p in multiprocessing.active_children() if p not in before]
            _mask_interrupts(False)

    def _stop(self, pending: list[futures.Future[Any]]) -> list[futures.Future[Any]]:
        """Interrupt the workers, and give the tasks that they hand in soon enough."""
        for process in self.processes:
            with suppress(OSError):
                os.kill(process.pid, signal.SIGINT)
        done = futures.wait(pending, PATIENCE).done
        return [future for future in done if not future.cancelled() and future.exception() is None]

    def close(self) -> None:
        if self.pool is not None:
            pool, self.pool, self.processes = self.pool, None, []
            pool.shutdown(kill_workers=True)


def _mask_interrupts(blocked: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK, {signal.SIGINT})


_JOBS: list[Job] = []  # in a worker, the one that it serves


def _start(parcel: Parcel, parent: int) -> None:
    stop, job = threading.Event(), Job(parcel)
    job.interrupted = stop.is_set
    _JOBS.append(job)
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    _mask_interrupts(False)

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _work(function: Function, task: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(_JOBS[0], task), time.perf_counter() - start


def start_workers(
    job: Job, tasks: int, count: int | None, cluster: Any, notice: Callable[[str], None]
) -> Workers:
    if cluster is not None:
        from gp.runs.cluster import ClusterWorkers

        return ClusterWorkers(job, cluster, notice)
    # A worker of someone else's pool may not have children, and the cores are taken anyway.
    alone = count == 1 or tasks == 1 or multiprocessing.current_process().daemon
    return Workers() if alone else LocalWorkers(job, count, tasks)
