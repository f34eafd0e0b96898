import io
import os
import subprocess
import sys
from contextlib import closing
from random import Random

import pytest

import gp
from gp.breeding.breeder import ListOperators
from gp.breeding.grammar import Limits
from gp.native.portable import Runner
from gp.programs.pool import Pool
from sexpr import SchemeError, report

COMMAND = [sys.executable, "-m", "repl"]
POINTS = "(define points (table '(x y) '((-15 862) (1 14) (10 437) (42 7189) (100 40307))))"


def scheme(text="", seed=1, **host):
    interpreter = gp.Interpreter(
        output=io.StringIO(), seed=seed, host=gp.python.runs.make_host(**host)
    )
    with closing(interpreter.host):
        interpreter.eval(text, "test.scm")
    return interpreter


class Notices(gp.Observer, list):
    def notice(self, text):
        self.append(text)

    def about(self, words):
        return [text for text in self if words in text]


def operators(experiment, seed, max_size=30, max_depth=8):
    return ListOperators(experiment.primitives, Limits(max_size, max_depth), Random(seed))


def pooled(primitives, programs, compiled=False):
    """A pool, and the programs' rows in it."""
    pool = Pool(primitives, runner(compiled))
    return pool, pool.intern(programs)


def runner(compiled):
    run = Runner(allowed=compiled)
    run.insist()
    return run


def printed(interpreter):
    return interpreter.context.ports[1].stream.getvalue()


def failure(text, **host):
    with pytest.raises(SchemeError) as caught:
        scheme(text, **host)
    return report(caught.value)


def command(*arguments, status=0, stdin="", **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=200,
        env=os.environ | environment,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done
