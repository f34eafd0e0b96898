"""Closed, full and shared standard streams."""

import os
import shlex
import subprocess

import pexpect
import pytest

from tests.helpers import COMMAND

RUN = """(run (experiment (terminals x) (functions (+ _ _)) (fitness judge) (parameters (population 10))
  (termination (generations 2))))"""


@pytest.mark.parametrize(
    ("ending", "status", "output"),
    [
        ("<&-", 0, ""),
        ("run job.scm <&-", 0, "done"),
        ("run job.scm 2>&-", 0, "done"),
        ("run job.scm 2>/dev/full", 0, "done"),
        ("run job.scm >&-", 1, ""),
        ("run job.scm >/dev/full", 1, ""),
        ("run job.scm --checkpoint state <&- >&- 2>&-", 1, ""),
    ],
)
def test_a_missing_stream_is_an_error_only_if_a_result_is_lost(tmp_path, ending, status, output):
    (tmp_path / "job.scm").write_text(f'(define judge tree-size) {RUN} (display "done")')
    line = f"{shlex.join(COMMAND)} {ending}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, output)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr


def test_output_above_the_progress_panel_stays_text(tmp_path):
    judge = """(define (judge p) (display "[/ a] [red]:smile:") (flush-output-port) (newline)
      (display "[/b]" (current-error-port)) (flush-output-port (current-error-port)) 1)"""
    (tmp_path / "job.scm").write_text(judge + RUN)
    line = shlex.join([*COMMAND, "run", str(tmp_path / "job.scm")])
    screen, status = pexpect.run(
        line, withexitstatus=True, env=os.environ | {"TERM": "xterm"}, timeout=90
    )
    assert status == 0 and screen.count(b"[/ a] [red]:smile:\r\n") >= 30
    assert screen.endswith(b"[/b]" * 30)
