"""Workers on this machine, and when they are worth starting."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from gp.engine.transport import Parcel
from gp.native.ledger import Ledger, clock
from gp.runs.epochs import Job
from gp.runs.workers import Function, Receiver, Workers
from sexpr.values.errors import SchemeError

WORTH_A_POOL = 2.5  # seconds of work ahead; starting workers takes about one
SECONDS_TO_JUDGE = 0.2  # of work here, before its pace is believed
PATIENCE = 1.0  # seconds that a worker gets to hand in what it has, after Ctrl-C
MOST_DEATHS = 4
Future: TypeAlias = futures.Future[tuple[Any, float]]  # a result, and the seconds that it took


class _Orders:
    """Unpickling it makes a process a worker."""

    def __init__(self, parcel: Parcel, native: bool) -> None:
        self.parcel = parcel
        self.native = native

    def __reduce__(self) -> tuple[Any, ...]:
        return _start, (self.parcel, os.getpid(), self.native)


class _Processes:
    """With `native`, they load numba first, and are `starting` until one has."""

    def __init__(self, parcel: Parcel, count: int, native: bool = False) -> None:
        import loky

        threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        self.count = count
        # Each process is launched only once the last has read its orders. As plain bytes, they are
        # read before anything is imported, so that all import at the same time.
        orders = pickle.dumps(_Orders(parcel, native))
        self.pool = loky.ProcessPoolExecutor(
            count, initializer=pickle.loads, initargs=(orders,), env=threads
        )
        self.processes: list[Any] = []
        self.starting = [self.submit(_nothing, None)] if native else []

    def submit(self, function: Function, task: Any) -> Future:
        if self.processes:
            return self.pool.submit(_work, function, task)  # type: ignore[no-any-return]
        before = set(multiprocessing.active_children())
        _mask_interrupts(True)  # workers inherit this, and so can't be interrupted while they start
        try:
            return self.pool.submit(_work, function, task)  # type: ignore[no-any-return]
        finally:
            self.processes = [p for p in multiprocessing.active_children() if p not in before]
            _mask_interrupts(False)

    def interrupt(self) -> None:
        for process in self.processes:
            with suppress(OSError):
                os.kill(process.pid, signal.SIGINT)

    def close(self) -> None:
        self.pool.shutdown(kill_workers=True)


class _Thread:
    """A worker in this process, which has nothing to import or load and so starts at once."""

    count = 1
    starting: Sequence[Future] = ()

    def __init__(self, parcel: Parcel) -> None:
        self.stop, self.job = threading.Event(), Job(parcel)
        self.job.interrupted = self.stop.is_set
        self.pool = futures.ThreadPoolExecutor(1)

    def submit(self, function: Function, task: Any) -> Future:
        return self.pool.submit(_timed, function, self.job, task)

    def interrupt(self) -> None:
        self.stop.set()

    def close(self) -> None:
        self.stop.set()
        self.pool.shutdown(wait=False, cancel_futures=True)


class _Running(NamedTuple):
    position: int
    task: Any
    crew: _Processes | _Thread


class LocalWorkers(Workers):
    """With no `count`, there is one for each core, started once the work is seen to repay that."""

    def __init__(self, job: Job, count: int | None, tasks: int) -> None:
        import loky

        self.job = job
        self.count = min(count or loky.cpu_count(), tasks)
        self.wanted = count is not None
        self.crews: list[_Processes | _Thread] = []
        self.spent, self.done = 0.0, 0.0
        self.costs: dict[int, float] = {}  # seconds that each task took last time, in all its legs

    def note(self, seconds: float, done: float, ahead: float) -> None:
        # The first task may have had to load the kernel, so it counts only if it was long.
        self.spent += seconds if self.done else max(0.0, seconds - 1.0)
        self.done += done
        if self.count > 1 and self.spent > SECONDS_TO_JUDGE:
            self.wanted |= self.spent / self.done * ahead > WORTH_A_POOL

    def takes_legs(self, tasks: int) -> bool:
        return tasks > self.count

    def map(
        self, function: Function, tasks: Sequence[Any], receive: Receiver, pure: bool = False
    ) -> None:
        waiting, running = dict(enumerate(tasks)), dict[Future, _Running]()
        expected, self.costs = self.costs, dict.fromkeys(waiting, 0.0)

        def hand_out(crew: _Processes | _Thread, room: int, spared: int) -> None:
            """The most work left goes first, so that none is left when the other workers are done."""
            if not all(future.done() for future in crew.starting):
                return
            room -= sum(other.crew is crew for other in running.values())
            order = sorted(waiting, key=lambda at: self.costs[at] - expected.get(at, 0.0))
            for at in order[: max(0, min(room, len(order) - spared))]:
                running[crew.submit(function, waiting[at])] = _Running(at, waiting[at], crew)
                del waiting[at]

        def hand_in(future: Future) -> None:
            result, seconds = future.result()
            position = running.pop(future).position
            self.costs[position] += seconds
            if (leg := receive(position, result)) is not None:
                waiting[position] = leg

        for _ in range(MOST_DEATHS):
            try:
                self.crews = self.crews or self._hire(pure)
                while waiting or running:
                    starting = [f for crew in self.crews for f in crew.starting if not f.done()]
                    for crew in self.crews:
                        hand_out(crew, crew.count, 0)
                    # While there is plenty, each process has its next task sent ahead.
                    hand_out(self.crews[-1], 2 * self.crews[-1].count, self.count)
                    done = futures.wait([*running, *starting], None, futures.FIRST_COMPLETED).done
                    for future in done.intersection(running):
                        hand_in(future)
                return
            except futures.BrokenExecutor:  # it stays broken once a worker has died
                self.close()
                waiting.update({lost.position: lost.task for lost in running.values()})
                running.clear()
            except KeyboardInterrupt:
                for future in self._stop(list(running)):
                    hand_in(future)
                raise
        raise SchemeError("run", "worker processes keep dying; is the machine out of memory?")

    def _hire(self, pure: bool) -> list[_Processes | _Thread]:
        parcel = self.job.parcel
        if pure and self.count > 1:
            # If numba is loaded here, the thread would otherwise soon be waiting for the others.
            return [_Thread(parcel), _Processes(parcel, self.count - 1, Ledger.loaded)]
        return [_Processes(parcel, self.count)]

    def _stop(self, pending: list[Future]) -> list[Future]:
        """Interrupt the workers, and give the tasks that they hand in soon enough."""
        for crew in self.crews:
            crew.interrupt()
        done = futures.wait(pending, PATIENCE).done
        return [future for future in done if not future.cancelled() and future.exception() is None]

    def close(self) -> None:
        crews, self.crews = self.crews, []
        for crew in crews:
            crew.close()


def _mask_interrupts(blocked: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK, {signal.SIGINT})


_JOBS: list[Job] = []  # in a worker, the one that it serves


def _start(parcel: Parcel, parent: int, native: bool) -> None:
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
    if native:
        from gp.native.jit import load_compiler

        load_compiler()


def _nothing(job: Job, task: None) -> None:
    pass


def _timed(function: Function, job: Job, task: Any) -> tuple[Any, float]:
    start = clock()
    return function(job, task), clock() - start


def _work(function: Function, task: Any) -> tuple[Any, float]:
    return _timed(function, _JOBS[0], task)


def start_workers(
    job: Job, tasks: int, count: int | None, cluster: Any, notice: Callable[[str], None]
) -> Workers:
    if cluster is not None:
        from gp.runs.cluster import ClusterWorkers

        return ClusterWorkers(job, cluster, notice)
    # A worker of someone else's pool may not have children, and the cores are taken anyway.
    alone = count == 1 or tasks == 1 or multiprocessing.current_process().daemon
    return Workers() if alone else LocalWorkers(job, count, tasks)
