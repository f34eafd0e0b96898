"""The `examples` command."""

from __future__ import annotations

import argparse
from importlib.resources import files

from repl.commands.run import run_script
from sexpr.values.errors import SchemeError
from sexpr.values.places import Source

EXAMPLES = files("gp") / "examples"


def example_sources() -> dict[str, str]:
    entries = sorted(EXAMPLES.iterdir(), key=lambda entry: entry.name)
    return {e.name[:-4]: e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".scm")}


def examples(options: argparse.Namespace) -> int:
    sources = example_sources()
    if options.name is None:
        for name, text in sources.items():
            print(f"{name:<12} {text.splitlines()[0].lstrip('; ')}")
        return 0
    name = options.name.removesuffix(".scm")
    if name not in sources:
        raise SchemeError("", f"there is no example {name}; there are {', '.join(sources)}")
    if options.show:
        print(sources[name], end="")
        return 0
    return run_script(Source(f"{name}.scm", sources[name]), options, [])
