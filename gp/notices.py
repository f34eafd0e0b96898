"""Telling the user something, from code that has no run at hand."""

from __future__ import annotations

import logging

from sexpr.values.context import current


def log(text: str) -> None:
    """A warning to the logger `gp`, which Python shows unless it is told not to."""
    logging.getLogger("gp").warning("%s", text)


def notify(text: str) -> None:
    """Through the interpreter's host, if it has one."""
    context = current(None)
    host = context.extensions.get("host") if context else None
    (log if host is None else host.notice)(text)
