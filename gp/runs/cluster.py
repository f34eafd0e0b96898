"""Tasks on a Dask cluster. Dask schedules them and replaces workers that die.

The parcel goes to each worker once, as a plugin, so workers that join later get it too. Tasks are
pure, so one that is overdue, perhaps on a worker that hangs, is simply also given to another.
"""

from __future__ import annotations

import importlib.metadata
import logging
import pickle
import platform
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from gp.runs.epochs import Job
from gp.runs.workers import Function, Receiver, Workers
from sexpr.values.errors import SchemeError

CONNECT_TIMEOUT = 5.0
FIRST_WORKER_TIMEOUT = 10.0
LAST_WORKER_TIMEOUT = 600.0  # how long a run waits for a cluster that has lost all its workers
LEAST_PATIENCE = 4.0
PACKAGES = ("evoscheme", "numpy", "numba")


def versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in PACKAGES}
    return {"python": ".".join(platform.python_version_tuple()[:2]), **found}


def _refuse(message: str) -> SchemeError:
    return SchemeError("cluster", message)


def _travelling() -> tuple[Any, Any]:
    """The plugin's class and the task's function. Being local, they are sent whole, so that the
    scheduler needs no evoscheme and a worker without it can say so."""
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):
        def __init__(self, parcel: bytes) -> None:
            self.parcel = parcel
            self.state: dict[str, Any] = {}

    def perform(name: str, wanted: dict[str, str], message: bytes) -> tuple[str, str, Any]:
        import importlib.metadata
        import platform

        from distributed import get_worker

        worker = get_worker()
        for package, version in wanted.items():
            found = ".".join(platform.python_version_tuple()[:2])
            if package != "python":
                found = next(
                    (d.version for d in importlib.metadata.distributions(name=package)), "none"
                )
            if found != version:
                return (
                    worker.address,
                    "mismatch",
                    f"{package} {found}, but this machine has {version}",
                )
        if name not in worker.plugins:
            return worker.address, "early", None
        from gp.runs.cluster import serve

        return worker.address, "done", serve(worker.plugins[name], message)

    return Delivery, perform


def serve(delivery: Any, message: bytes) -> bytes:
    """On a worker: run one task. Each of the worker's threads has a job of its own."""
    import scipy.linalg  # noqa: F401  # loaded now, so that its threads are limited too
    from threadpoolctl import threadpool_limits

    function, task, sent = pickle.loads(message)
    key = str(threading.get_ident())
    if key not in delivery.state:
        delivery.state[key] = Job(pickle.loads(delivery.parcel))
        delivery.state[key].clock_error = time.time() - sent
    job = delivery.state[key]
    job.clock_error = min(job.clock_error, time.time() - sent)  # the rest was time spent waiting
    try:
        with threadpool_limits(1):  # more threads would change the rounding
            return pickle.dumps(function(job, task))
    except SchemeError as error:
        return pickle.dumps(error)


def _without_waiting(action: Callable[[], object], seconds: float) -> None:
    """For calls that wait on every worker, one of which may hang."""

    def attempt() -> None:
        with suppress(Exception):
            action()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)


class ClusterWorkers(Workers):
    wanted = True

    def __init__(self, job: Job, cluster: Any, notice: Callable[[str], None]) -> None:
        self.job = job
        self.delivered = False
        try:
            import distributed
        except ImportError:
            raise _refuse('this needs Dask: install evoscheme with its "cluster" extra') from None
        self.notice = notice
        self.name = f"evoscheme-{uuid.uuid4().hex}"
        self.owned = isinstance(cluster, str)
        self.client: Any = cluster
        self.suspects: set[str] = set()
        self.longest = 0.0
        self.versions = versions()
        if self.owned:
            logging.getLogger("distributed").setLevel(logging.CRITICAL)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
                    self.client = distributed.Client(
                        cluster, timeout=CONNECT_TIMEOUT, set_as_default=False
                    )
            except Exception as error:
                cause = error.__cause__ or error
                raise _refuse(f"cannot reach a scheduler at {cluster}: {cause}") from None
        try:
            self._wait_for_a_worker(FIRST_WORKER_TIMEOUT)
            self._check_dask()
        except BaseException:
            self.close()
            raise

    def _deliver(self) -> None:
        delivery, self.perform = _travelling()
        plugin = delivery(pickle.dumps(self.job.parcel))
        self.delivered = True
        _without_waiting(lambda: self.client.register_plugin(plugin, name=self.name), 5.0)

    def _check_dask(self) -> None:
        found: dict[str, Any] = {}
        _without_waiting(lambda: found.update(self.client.get_versions()), 3.0)
        others = {"the scheduler": found.get("scheduler"), **found.get("workers", {})}
        for where, report in others.items():
            for package in ("python", "distributed") if report else ():
                theirs, ours = (
                    r["packages"][package].split(".")[:2] for r in (report, found["client"])
                )
                if theirs != ours:
                    difference = (
                        f"{package} {'.'.join(theirs)}, but this machine has {'.'.join(ours)}"
                    )
                    raise _refuse(f"version mismatch: {where} has {difference}")

    def _addresses(self) -> list[str]:
        try:
            return list(self.client.nthreads())
        except Exception:
            raise _refuse("the connection to the scheduler was lost") from None

    def _wait_for_a_worker(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._addresses():
            if time.monotonic() > deadline:
                address = self.client.scheduler.address
                raise _refuse(
                    f"the scheduler has no workers; start some with: dask worker {address}"
                )
            time.sleep(0.2)

    def _submit(
        self, function: Function, task: Any, workers: list[str] | None, strict: bool
    ) -> Any:
        message = pickle.dumps((function, task, time.time()))
        where = {"workers": workers, "allow_other_workers": not strict} if workers else {}
        return self.client.submit(
            self.perform, self.name, self.versions, message, pure=False, **where
        )

    def map(
        self, function: Function, tasks: Sequence[Any], receive: Receiver, pure: bool = False
    ) -> None:
        from distributed import KilledWorker

        if not self.delivered:
            self._deliver()

        def start(position: int, workers: list[str] | None = None) -> None:
            trusted = (
                [a for a in self._addresses() if a not in self.suspects] if self.suspects else None
            )
            future = self._submit(function, tasks[position], workers or trusted, bool(workers))
            running[future] = position
            future.add_done_callback(lambda _: news.set())

        running: dict[Any, int] = {}
        waiting, news = set(range(len(tasks))), threading.Event()
        setbacks, heard = 0, time.monotonic()
        for position in range(len(tasks)):
            start(position)
        try:
            while waiting:
                news.wait(0.5)
                news.clear()
                for future in [future for future in running if future.done()]:
                    position = running.pop(future)
                    try:
                        address, status, answer = future.result(timeout=4 * LEAST_PATIENCE)
                    except (KilledWorker, TimeoutError, OSError) as error:
                        address, status, answer = "", "lost", error
                    except Exception as error:
                        self._addresses()
                        raise _refuse(f"a task failed: {error}") from None
                    if status == "mismatch":
                        raise _refuse(f"version mismatch: the worker {address} has {answer}")
                    if status == "done":
                        self.suspects.discard(address)
                        result = pickle.loads(answer)
                        if isinstance(result, SchemeError):
                            raise result
                        if position in waiting:
                            waiting.remove(position)
                            receive(position, result)
                        self.longest = max(0.9 * self.longest, time.monotonic() - heard)
                        heard = time.monotonic()
                    elif position in waiting:
                        setbacks += 1 if status == "early" else 100
                        if setbacks > 600 * len(tasks):
                            raise _refuse(
                                f"workers keep losing a task: {answer or 'it has no data'}"
                            )
                        time.sleep(0.1)
                        start(position)
                if time.monotonic() - heard > max(LEAST_PATIENCE, 3 * self.longest):
                    for position, address in zip(
                        sorted(waiting), self._idle(running), strict=False
                    ):
                        start(position, [address])
                    heard = time.monotonic()
        finally:
            for future in running:
                future.release()

    def _idle(self, running: dict[Any, int]) -> list[str]:
        """The workers with nothing to do. If there are any, the others are suspected of hanging."""
        if not self._addresses():
            self.notice("the cluster has lost all its workers; waiting for one to join")
            self._wait_for_a_worker(LAST_WORKER_TIMEOUT)
        processing = self.client.processing()
        idle = [address for address, keys in processing.items() if not keys]
        if idle:
            ours = {future.key for future in running}
            self.suspects |= {address for address, keys in processing.items() if ours & set(keys)}
        return sorted(idle, key=lambda address: address in self.suspects)

    def close(self) -> None:
        if self.delivered:
            self.delivered = False
            _without_waiting(lambda: self.client.unregister_worker_plugin(self.name), 1.0)
        if self.owned:
            _without_waiting(self.client.close, 2.0)
