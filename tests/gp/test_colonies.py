"""One answer on any workers, through crashes, and on a cluster."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
import time
import zlib
from pathlib import Path

import psutil
import pytest

import gp
from gp.engine import transport
from gp.engine.migration import migrate
from gp.engine.populations import Travelling
from gp.programs.protected import GP
from gp.runs import cluster, processes
from gp.runs.host import Observer
from sexpr import Symbol
from sexpr.runtime.calls import invoke
from tests.helpers import COMMAND, POINTS, command, failure, scheme

TANGLE = """
(define-syntax either (syntax-rules () ((_ a b) (if (odd? (tick!)) a b))))
(define-values (tick! reset!) (let ((n 0)) (values (lambda () (set! n (+ n 1)) n) (lambda () (set! n 0)))))
(define (only-by-eval x) (* x x x))
(define-record-type goal (make-goal at) goal? (at goal-at))
(define goals (alist->hash-table (list (cons "main" (make-goal 3)))))
(define (judge program)
  (reset!)
  (let ((x (goal-at (hash-table-ref goals "main"))))
    (- (random-real) (abs (- ((program->procedure program) x)
                             (eval (list (string->symbol "only-by-eval") x)) (tick!))))))
(define (evolve-for generations topology)
  (run (experiment (terminals x random-int) (functions (+ _ _) (* _ _) (either _ _)) (fitness judge)
         (parameters (population 80) (islands 4) (migration-interval 3) (migrants 2) (max-size 30)
                     (seed 4) (topology topology))
         (termination (generations generations)))))
(define (outcome r)
  (with-output-to-string (lambda () (write (list (best-program r) (evaluations r) (history r) (final-population r))))))
"""


def answer(generations=9, topology="ring", **host):
    text = f"{TANGLE} (define said (outcome (evolve-for {generations} '{topology})))"
    return scheme(text, **host)["said"]


@pytest.mark.parametrize(("workers", "topology"), [(2, "ring"), (4, "random"), (3, "full")])
def test_any_number_of_workers_gives_one_answer(workers, topology):
    assert answer(topology=topology, workers=workers) == answer(topology=topology, workers=1)


def test_the_kernel_gives_one_answer_on_any_workers_even_if_they_start_late(monkeypatch):
    monkeypatch.setattr("gp.runs.processes.WORTH_A_POOL", 0)
    monkeypatch.setattr("gp.runs.processes.SECONDS_TO_JUDGE", 0)
    text = f"""{POINTS} (define r (run (experiment (terminals x random-real) (functions (+ _ _) (* _ _) (sin _))
        (fitness (regression points 'y)) (parameters (population 2400) (islands 3) (migration-interval 2) (seed 1)
        (constant-mutation 0.1) (start-with '(+ x x 1))) (termination (generations 5)))))"""
    one, two, late = (
        scheme(text, workers=n).eval("(list (best-program r) (history r 'size))")
        for n in (1, 2, None)
    )
    assert one == two == late


@pytest.mark.parametrize("loaded", [False, True])
def test_an_epoch_may_pass_in_legs_between_this_process_and_another(monkeypatch, loaded):
    def spy(crew):
        def submit(self, function, leg):
            if leg is None:  # it only tells when the process has started, so wait for that
                (future := original(self, function, leg)).result()
                return future
            legs.append((crew, leg.until))
            return original(self, function, leg)

        original = crew.submit
        monkeypatch.setattr(crew, "submit", submit)

    def outcome(workers):
        monkeypatch.setattr("gp.native.ledger.Ledger.loaded", loaded)
        result = gp.run(experiment, seed=1, workers=workers)
        return result.history, result.final_population

    data, legs = {"x": range(9), "y": [k**3 - k for k in range(9)]}, []
    settings = {"population": 90, "islands": 3, "migration_interval": 4, "generations": 8}
    experiment = gp.experiment(["x", 1], ["+", "*"], gp.regression(data, "y"), **settings)
    crews = processes._Thread, processes._Processes
    for crew in crews:
        spy(crew)
    assert outcome(2) == outcome(1)
    assert {crew for crew, _ in legs} == set(crews)
    assert {until for _, until in legs} > {4, 8}


def test_islands_leave_scratch_variables_alone_and_report_errors_with_their_place():
    run = scheme(TANGLE + "(evolve-for 2 'ring)", workers=1)
    assert run.eval("(tick!)") == 1
    assert failure(TANGLE + "(set! goals 5) (evolve-for 2 'ring)", workers=2).startswith(
        "test.scm:9:"
    )


def test_a_copy_keeps_sharing_cycles_and_depth():
    run = scheme("""(define long (iota 200000)) (define ring (circular-list 1 2)) (define p (make-parameter 1))
        (define later (delay 5))
        (define (check) (list (length long) (eq? ring (cddr ring)) (parameterize ((p 2)) (p)) (force later)))""")
    context, check = transport.wrap(
        (run.context, run.environment.find(Symbol("check")).value)
    ).unwrap()
    with context.entered():
        assert repr(invoke(check)) == "(200000 #t 2 5)"
    assert context.environment.parent is GP


def test_topologies():
    offers = [Travelling(None, None, [loss, loss + 0.5]) for loss in (3, 1, 2)]

    def sources(topology):
        return [arrival.sources for arrival in migrate(offers, topology, 1, 10)]

    assert sources("ring") == [[2, 2], [0, 0], [1, 1]]
    assert sources("full") == [[1, 1], [2, 2], [1, 1]]
    assert all(home not in group for home, group in enumerate(sources("random")))


def test_a_finished_run_can_be_extended_and_the_file_does_not_grow(tmp_path):
    path, sizes = tmp_path / "run", []
    for generations in (4, 110, 330):
        resumed = answer(generations, checkpoint=path, workers=1)
        sizes.append(path.stat().st_size)
    assert resumed == answer(330, workers=1)
    assert sizes[2] < 1.25 * sizes[1]


def test_format_1_still_opens(tmp_path):
    stored = Path(__file__).parent / "stored"
    (tmp_path / "run").write_bytes((stored / "checkpoint-1").read_bytes())
    run = scheme((stored / "checkpoint-1.scm").read_text(), checkpoint=tmp_path / "run")
    assert run.eval(
        "(list (length (history result)) (length (final-population result)) (best-hits result))"
    )[:2] == [4, 20]
    assert (tmp_path / "run").read_bytes() == (stored / "checkpoint-1").read_bytes()


@pytest.mark.parametrize(
    ("change", "spoil", "message"),
    [
        (("(make-goal 3)", "(make-goal 4)"), bytes, "would now score differently"),
        (("(odd? (tick!))", "(even? (tick!))"), bytes, "would now score differently"),
        (("(* _ _)", "(- _ _)"), bytes, "other primitives: only one has the call *"),
        (("(max-size 30)", "(max-size 31)"), bytes, "max-size was 30, not 31"),
        (("(seed 4)", "(seed 5)"), bytes, "with seed 4"),
        (("", ""), lambda content: content[:-9], "damaged"),
        (("", ""), lambda content: content.replace(b" 2 ", b" 3 ", 1), "newer evoscheme"),
        (("", ""), lambda content: b"my thesis", "not a checkpoint"),
    ],
)
def test_a_wrong_checkpoint_is_refused_and_left_alone(tmp_path, change, spoil, message):
    path = tmp_path / "run"
    answer(1, checkpoint=path)
    path.write_bytes(content := spoil(path.read_bytes()))
    assert message in failure(TANGLE.replace(*change) + "(evolve-for 5 'ring)", checkpoint=path)
    assert path.read_bytes() == content


def test_a_full_disk_spoils_neither_the_checkpoint_nor_the_run(tmp_path, monkeypatch):
    path = tmp_path / "run"
    answer(3, checkpoint=path)
    good = path.read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert answer(checkpoint=path) == answer()
    assert (
        [path.read_bytes()]
        == [file.read_bytes() for file in tmp_path.iterdir() if file.suffix != ".lock"]
        == [good]
    )


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def first_slot(path):
    """Read without taking the lock, which the run has."""
    if not path.exists():
        return {"totals": {"generation": -1}}
    return json.loads(zlib.decompress(path.read_bytes().partition(b"\n")[2]))["slots"]["0"]


def saved_generation(path):
    return first_slot(path)["totals"]["generation"]


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


@pytest.mark.parametrize("islands", [1, 4])
def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(tmp_path, islands):
    source, path = (
        TANGLE.replace("(islands 4)", f"(islands {islands})").replace("(seed 4)", ""),
        tmp_path / "run",
    )
    (tmp_path / "a.scm").write_text(source + "(display (outcome (evolve-for 150 'ring)))")
    eager = "import gp.runs.checkpoints.saving as s; s.SECONDS_BETWEEN_SAVES, s.SAVING_SHARE = 0, 1"
    eager += "; import repl.cli as c; c.main()"
    arguments = ["run", str(tmp_path / "a.scm"), "--checkpoint", str(path)]
    for stop, workers, further in [
        (signal.SIGKILL, 2, 1),
        (signal.SIGTERM, 2, 7),
        (signal.SIGKILL, 1, 20),
        (signal.SIGINT, 1, 3),
    ]:
        goal = saved_generation(path) + further
        process = subprocess.Popen(
            [sys.executable, "-c", eager, *arguments, "--workers", str(workers)],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )  # fmt: skip
        wait_until(lambda goal=goal: saved_generation(path) >= goal)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert process.wait(30) == (-9 if stop == signal.SIGKILL else 128 + stop)
        wait_until(lambda children=children: gone(children), 10)
    seed = first_slot(path)["seed"]
    assert (
        command(*arguments).stdout == command(*arguments[:2], "--seed", seed, "--workers", 1).stdout
    )


def test_a_local_worker_may_die(tmp_path):
    (tmp_path / "a.scm").write_text(TANGLE + "(display (outcome (evolve-for 100 'ring)))")
    process = subprocess.Popen(
        [*COMMAND, "run", tmp_path / "a.scm", "--workers", "2"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any("generation" in line for line in process.stderr)
    next(
        c for c in psutil.Process(process.pid).children() if "popen_loky" in " ".join(c.cmdline())
    ).kill()
    assert process.communicate(timeout=60)[0] == answer(100, workers=1)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def dask(tmp_path):
    """A scheduler's address, and a function that starts a worker."""
    address, started = f"tcp://127.0.0.1:{free_port()}", []

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        line = [sys.executable, "-m", "dask", *arguments, *local]
        started.append(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        while not any(
            sign in started[-1].stderr.readline()
            for sign in ["Registered to" if "worker" in line else "Scheduler at"]
        ):
            assert started[-1].poll() is None
        return started[-1]

    start("scheduler", "--port", address.rpartition(":")[2])
    yield address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny")
    for process in started:
        process.kill()
        process.communicate()


def test_a_cluster_gives_the_same_answer_though_workers_die_join_and_hang(dask, monkeypatch):
    address, add_worker = dask
    monkeypatch.setattr(cluster, "FIRST_WORKER_TIMEOUT", 0.3)
    monkeypatch.setattr(cluster, "LEAST_PATIENCE", 1.0)
    assert "has no workers" in failure(TANGLE + "(evolve-for 1 'ring)", cluster=address)
    workers = [add_worker(), add_worker()]

    class Saboteur(Observer):
        def progressed(self, progress):
            if progress.rows[-1].generation == 6:
                workers[0].kill()
            elif progress.rows[-1].generation == 12:
                workers.append(add_worker())
            elif progress.rows[-1].generation == 18:
                workers[1].send_signal(signal.SIGSTOP)

    assert answer(30, cluster=address, observer=Saboteur()) == answer(30, workers=1)
    workers[1].kill()
    monkeypatch.setattr(cluster, "versions", lambda: {"evoscheme": "99"})
    assert "version mismatch" in failure(TANGLE + "(evolve-for 1 'ring)", cluster=address)


def test_the_coordinator_sleeps_while_a_cluster_works(dask):
    address, add_worker = dask
    add_worker()
    plan = gp.experiment(
        ["x"], "+", lambda f: time.sleep(1) or 1, population=4, islands=2, generations=0
    )
    start = time.thread_time()
    gp.run(plan, cluster=address)
    assert time.thread_time() - start < 1  # of the four seconds


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", 0.3)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert f"cannot reach a scheduler at {address}" in failure(
        TANGLE + "(evolve-for 1 'ring)", cluster=address
    )
