"""Ports, and reading and writing through them. Files are UTF-8."""

from __future__ import annotations

import contextlib
import io
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TextIO

from sexpr.builtins.checks import copy_into, natural, predicate, span
from sexpr.builtins.control import Parameter, parameter_procedure
from sexpr.builtins.text import part
from sexpr.builtins.vectors import byte, cut
from sexpr.syntax.lexer import Scanner
from sexpr.syntax.reader import read_datum, read_source
from sexpr.syntax.registry import builtin
from sexpr.values import printer
from sexpr.values.context import Context, current
from sexpr.values.data import EOF, VOID, Bytevector, Char, Opaque, String, Value, boolean
from sexpr.values.errors import ArgumentError, SchemeError, expected
from sexpr.values.places import Source
from sexpr.values.pretty import pretty

_LINE_END = re.compile(r"\r\n?|\n")


def _is_usable(stream: IO[Any] | None) -> bool:
    """A host may have closed a standard stream, or have been started without one."""
    return stream is not None and not getattr(stream, "closed", False)


class Port(Opaque):
    def __init__(self, textual: bool) -> None:
        self.textual = textual
        self.is_open = True

    def describe(self) -> str:
        direction = "input" if isinstance(self, InputPort) else "output"
        return f"{'textual' if self.textual else 'binary'}-{direction}-port"

    def close(self) -> None:
        self.is_open = False


class InputPort(Port):
    """All that there is to read, as text or bytes. The console's grows a line at a time."""

    def __init__(self, content: Any, label: str = "<string>", console: bool = False) -> None:
        super().__init__(isinstance(content, str))
        self.content = content
        self.offset = 0
        self.label = label
        self.console = console
        self.fold_case = False

    def refill(self) -> bool:
        if not self.console:
            return False
        if _is_usable(sys.stdout):
            sys.stdout.flush()  # a prompt
        line = sys.stdin.readline() if _is_usable(sys.stdin) else ""
        self.content, self.offset = self.content[self.offset :] + line, 0
        return bool(line)

    def take(self, count: int, peek: bool = False) -> Any:
        while len(self.content) - self.offset < count and self.refill():
            pass
        taken = self.content[self.offset : self.offset + count]
        self.offset += 0 if peek else len(taken)
        return taken


class OutputPort(Port):
    """Writes to a Python stream; a name stands for that stream of `sys`, whatever it is then."""

    def __init__(self, target: IO[Any] | str, textual: bool = True) -> None:
        super().__init__(textual)
        self.target = target
        self.mid_line = False

    @property
    def stream(self) -> IO[Any]:
        return getattr(sys, self.target) if isinstance(self.target, str) else self.target

    def put(self, content: Any) -> Value:
        try:
            self.stream.write(content)
        except (OSError, ValueError, AttributeError) as error:
            raise self.failure(error) from error
        if content:
            self.mid_line = content[-1] != "\n"
        return VOID

    def flush(self) -> None:
        try:
            self.stream.flush()
        except (OSError, ValueError, AttributeError) as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> SchemeError:
        if isinstance(self.target, str):
            name = {"stdout": "standard output", "stderr": "standard error"}[self.target]
        else:
            name = getattr(self.target, "name", "the port")
        reason = getattr(error, "strerror", error) if _is_usable(self.stream) else "it is closed"
        return SchemeError("", f"cannot write to {name}: {reason}", kind="file")

    def close(self) -> None:
        super().close()
        if self in current().open_files:
            current().open_files.remove(self)
            try:
                self.flush()
            finally:
                with contextlib.suppress(OSError):  # it tries the same flush again
                    self.stream.close()


def flush_files(context: Context) -> None:
    """Write out the files that are still open. One that fails is closed, so that it is told once."""
    failure = None
    for port in list(context.open_files):
        try:
            port.flush()
        except SchemeError as error:
            failure = error
            with contextlib.suppress(SchemeError):
                port.close()
    if failure is not None:
        raise failure


def console_ports(output: TextIO | None) -> list[Port]:
    return [InputPort("", "<input>", True), OutputPort(output or "stdout"), OutputPort("stderr")]


def _current_port(name: str, position: int) -> Callable[[], Value]:
    getter = parameter_procedure(Parameter(None, None), lambda: current().ports[position])
    return builtin(name, pure=False)(getter)  # type: ignore[no-any-return]


current_input = _current_port("current-input-port", 0)
current_output = _current_port("current-output-port", 1)
current_error = _current_port("current-error-port", 2)


def _checked(port: Value, kind: type[Port], textual: bool) -> Any:
    if not isinstance(port, kind) or port.textual != textual:
        direction = "input" if kind is InputPort else "output"
        raise expected(f"a {'textual' if textual else 'binary'} {direction} port", port)
    if not port.is_open:
        raise ArgumentError("", "the port is closed:", port)
    return port


def _input(port: Value, textual: bool = True) -> InputPort:
    checked: InputPort = _checked(current_input() if port is None else port, InputPort, textual)
    return checked


def output(port: Value = None, textual: bool = True) -> OutputPort:
    checked: OutputPort = _checked(current_output() if port is None else port, OutputPort, textual)
    return checked


def io_builtin(*names: str) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    return builtin(*names, pure=False)


def _port(value: Value, kind: type[Port]) -> Port:
    if not isinstance(value, kind):
        raise expected(
            {Port: "a port", InputPort: "an input port"}.get(kind, "an output port"), value
        )
    return value


def _direction(name: str, kind: type[Port]) -> None:
    predicate(f"{name}?", lambda x: isinstance(x, kind))
    io_builtin(f"close-{name}")(lambda port: _port(port, kind).close() or VOID)  # type: ignore[func-returns-value]
    io_builtin(f"{name}-open?")(lambda x: boolean(_port(x, Port).is_open and isinstance(x, kind)))


_direction("port", Port)
_direction("input-port", InputPort)
_direction("output-port", OutputPort)
predicate("textual-port?", lambda x: isinstance(x, Port) and x.textual)
predicate("binary-port?", lambda x: isinstance(x, Port) and not x.textual)
predicate("eof-object?", lambda x: x is EOF)
builtin("eof-object")(lambda: EOF)

io_builtin("open-input-string")(lambda string: InputPort(string.text))
io_builtin("open-input-bytevector")(lambda vector: InputPort(bytes(vector.octets)))
io_builtin("open-output-string")(lambda: OutputPort(io.StringIO(newline="")))
io_builtin("open-output-bytevector")(lambda: OutputPort(io.BytesIO(), textual=False))
io_builtin("open-binary-input-file")(lambda name: InputPort(Path(name.text).read_bytes()))
io_builtin("open-input-file")(
    lambda name: InputPort(read_source(Path(name.text), "").text, name.text)
)


def _file_port(stream: IO[Any], textual: bool) -> OutputPort:
    port = OutputPort(stream, textual)
    current().open_files.add(port)
    return port


@io_builtin("open-output-file")
def _open_output_file(name: Value) -> OutputPort:
    return _file_port(Path(name.text).open("w", encoding="utf-8", newline=""), True)


@io_builtin("open-binary-output-file")
def _open_binary_output_file(name: Value) -> OutputPort:
    return _file_port(Path(name.text).open("wb"), False)


def _gathered(port: Value, kind: type[io.StringIO | io.BytesIO]) -> Any:
    if not isinstance(port, OutputPort) or not isinstance(port.target, kind):
        raise expected("a port that gathers its output", port)
    return port.target.getvalue()


io_builtin("get-output-string")(lambda port: String(_gathered(port, io.StringIO)))
io_builtin("get-output-bytevector")(lambda port: Bytevector(bytearray(_gathered(port, io.BytesIO))))


def _next(name: str, textual: bool, peek: bool) -> None:
    @io_builtin(name)
    def read(port: Value = None) -> Value:
        taken = _input(port, textual).take(1, peek)
        return EOF if not taken else Char(taken) if textual else taken[0]


_next("read-char", True, False)
_next("peek-char", True, True)
_next("read-u8", False, False)
_next("peek-u8", False, True)
io_builtin("u8-ready?")(lambda port=None: boolean(_input(port, False)))


@io_builtin("char-ready?")
def _char_ready(port: Value = None) -> Value:
    source = _input(port)
    typed = source.console and _is_usable(sys.stdin) and sys.stdin.isatty()
    return boolean(not typed or source.offset < len(source.content))


@io_builtin("read-string")
def _read_string(count: Value, port: Value = None) -> Value:
    taken = _input(port).take(natural(count))
    return String(taken) if taken or not count else EOF


@io_builtin("read-bytevector")
def _read_bytevector(count: Value, port: Value = None) -> Value:
    taken = _input(port, False).take(natural(count))
    return Bytevector(bytearray(taken)) if taken or not count else EOF


@io_builtin("read-bytevector!")
def _read_into(target: Value, port: Value = None, start: Value = 0, end: Value = None) -> Value:
    count = span(len(target.octets), start, end).stop - start
    taken = _input(port, False).take(count)
    copy_into(target.octets, start, taken)
    return len(taken) if taken or not count else EOF


@io_builtin("read-line")
def _read_line(port: Value = None) -> Value:
    source = _input(port)
    while not (ending := _LINE_END.search(source.content, source.offset)) and source.refill():
        pass
    line = source.take((ending.start() if ending else len(source.content)) - source.offset)
    source.offset += len(ending[0]) if ending else 0
    return String(line) if line or ending else EOF


@io_builtin("read")
def _read(port: Value = None) -> Value:
    source = _input(port)
    while True:
        scanner = Scanner(Source(source.label, source.content), source.offset, source.fold_case)
        try:
            datum = read_datum(scanner)
        except SchemeError as error:
            if error.kind == "incomplete" and source.refill():
                continue
            source.offset = scanner.offset
            raise
        if datum is not EOF or not source.refill():
            source.offset, source.fold_case = (
                min(scanner.offset, len(source.content)),
                scanner.fold_case,
            )
            return datum


def _write_shared(value: Value) -> str:
    return "".join(printer.pieces(value, labelled=printer.labels(value, shared=True)))


def _writer(names: list[str], text_of: Callable[[Value], str]) -> None:
    io_builtin(*names)(lambda value, port=None: output(port).put(text_of(value)))


_writer(["write", "write-simple"], printer.write)
_writer(["write-shared"], _write_shared)
_writer(["display"], printer.display)
_writer(["pretty-print", "pp"], lambda value: pretty(value) + "\n")
_writer(["write-char"], lambda char: char.glyph)
io_builtin("newline")(lambda port=None: output(port).put("\n"))
io_builtin("write-u8")(lambda value, port=None: output(port, False).put(bytes([byte(value)])))


@io_builtin("write-string")
def _write_string(string: Value, port: Value = None, start: Value = 0, end: Value = None) -> Value:
    return output(port).put(part(string, start, end))


@io_builtin("write-bytevector")
def _write_bytes(vector: Value, port: Value = None, start: Value = 0, end: Value = None) -> Value:
    return output(port, False).put(cut(vector.octets, start, end))


@io_builtin("flush-output-port")
def _flush(port: Value = None) -> Value:
    output(port, getattr(port, "textual", True)).flush()
    return VOID
