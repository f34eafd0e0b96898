import warnings

import pytest

from repl.cli import execute


@pytest.mark.parametrize(
    "fitness", ["(* 1.7e308 (- (random 2.0) 1))", "(if (> (tree-size p) 20) 1e308 1e-308)"]
)
def test_any_finite_fitness_can_be_plotted(tmp_path, monkeypatch, fitness):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.scm").write_text(
        f"""(plot-history (run (experiment (terminals x) (functions (+ _ _))
                                 (fitness (lambda (p) {fitness})) (parameters (population 10) (seed 1))
                                 (termination (generations 3))))
                          "history.svg")"""
    )
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert execute(["run", "job.scm", "--quiet"]) == 0
    assert "fitness / 1e+308" in (tmp_path / "history.svg").read_text()
