"""A Scheme (R7RS-small) that compiles to Python bytecode. It knows nothing of genetic programming."""

from sexpr.interpreter import Interpreter
from sexpr.syntax.reader import read
from sexpr.values.data import Symbol
from sexpr.values.errors import Exit, SchemeError, report
from sexpr.values.printer import write

__all__ = ["Exit", "Interpreter", "SchemeError", "Symbol", "read", "report", "write"]
