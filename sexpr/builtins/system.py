"""The process, the file system and the clock."""

from __future__ import annotations

import os
import time
from pathlib import Path

from sexpr.builtins.ports import io_builtin
from sexpr.values.context import current
from sexpr.values.data import FALSE, TRUE, VOID, String, Value, boolean, cons, make_list
from sexpr.values.errors import Exit

io_builtin("current-second")(lambda: time.time())
io_builtin("current-jiffy")(lambda: time.perf_counter_ns() // 1000)
io_builtin("jiffies-per-second")(lambda: 1_000_000)
io_builtin("command-line")(lambda: make_list(map(String, current().command_line)))
io_builtin("file-exists?")(lambda name: boolean(os.path.exists(name.text)))


@io_builtin("delete-file")
def _delete_file(name: Value) -> Value:
    Path(name.text).unlink()
    return VOID


@io_builtin("get-environment-variable")
def _variable(name: Value) -> Value:
    return String(os.environ[name.text]) if name.text in os.environ else FALSE


@io_builtin("get-environment-variables")
def _variables() -> Value:
    return make_list([cons(String(name), String(value)) for name, value in os.environ.items()])


def _status(value: Value) -> int:
    return value & 0xFF if type(value) is int else int(value is FALSE)


@io_builtin("exit")
def _exit(value: Value = TRUE) -> Value:
    raise Exit(_status(value))


@io_builtin("emergency-exit")
def _emergency_exit(value: Value = TRUE) -> Value:
    raise Exit(_status(value), unwind=False)
