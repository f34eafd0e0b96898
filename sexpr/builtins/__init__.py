"""The procedures written in Python, by topic. Importing a module defines its procedures."""

from sexpr.builtins import (  # noqa: F401
    control,
    evaluation,
    integers,
    libraries,
    lists,
    numbers,
    ports,
    random,
    records,
    system,
    tables,
    text,
    vectors,
)
