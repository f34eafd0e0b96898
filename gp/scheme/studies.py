"""Many runs, of one experiment or several, from Scheme."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from gp.engine.experiments import Experiment
from gp.pictures.showing import show_or_save
from gp.programs.protected import gp_builtin
from gp.runs import studies
from gp.runs.comparisons import Comparison
from gp.runs.host import host
from gp.runs.trials import Trials
from gp.scheme.procedures import checked, or_false
from sexpr.builtins.checks import file_name, natural
from sexpr.builtins.ports import output
from sexpr.values.data import VOID, Pair, String, Symbol, Value, cons, form, make_list
from sexpr.values.errors import elements, expected
from sexpr.values.printer import display


def _count(value: Value) -> int:
    if natural(value) == 0:
        raise expected("at least one run", value)
    return int(value)


@gp_builtin("run-many")
def _run_many(experiment: Value, count: Value) -> Value:
    return studies.run_many(checked(experiment, Experiment).up_to_date(), _count(count), host())


gp_builtin("success-rate")(lambda many: checked(many, Trials).targeted().success_rate)
gp_builtin("success-interval")(lambda many: form(*checked(many, Trials).targeted().interval))


@gp_builtin("computational-effort")
def _effort(many: Value, confidence: Value = 0.99) -> Value:
    if not 0 < confidence < 1:
        raise expected("a probability between 0 and 1", confidence)
    return or_false(checked(many, Trials).targeted().effort(float(confidence)))


@gp_builtin("best-of-each")
def _best_of_each(many: Value) -> Value:
    champions = checked(many, Trials).champions
    return make_list(
        [cons(champion.program.datum, champion.score.fitness) for champion in champions]
    )


def _named(entry: Value) -> tuple[str, Experiment]:
    """(name . experiment), or (name experiment)."""
    if isinstance(entry, Pair) and type(entry.car) in (String, Symbol):
        held = elements(entry.cdr) if isinstance(entry.cdr, Pair) else [entry.cdr]
        if len(held) == 1 and isinstance(held[0], Experiment):
            return display(entry.car), held[0].up_to_date()
    raise expected('a name and an experiment, as from (cons "name" experiment)', entry)


@gp_builtin("compare-runs")
def _compare_runs(experiments: Value, count: Value) -> Value:
    named = [_named(entry) for entry in elements(experiments)]
    comparison = studies.compare_runs(named, _count(count), host())
    output().put(comparison.text() + "\n")
    return comparison


@gp_builtin("runs-of")
def _runs_of(comparison: Value, name: Value) -> Value:
    trials = checked(comparison, Comparison).trials
    if display(name) not in trials:
        raise expected(f"one of {', '.join(trials)}", name)
    return trials[display(name)]


def _as_alists(records: Iterable[NamedTuple]) -> Value:
    def value(field: Any) -> Value:
        if type(field) is str:
            return String(field)
        return form(*field) if type(field) is tuple else or_false(field)

    def alist(record: NamedTuple) -> Value:
        fields = record._asdict().items()
        return make_list([cons(Symbol(name.replace("_", "-")), value(x)) for name, x in fields])

    return make_list([alist(record) for record in records])


gp_builtin("comparison-summaries")(lambda value: _as_alists(checked(value, Comparison).summaries))
gp_builtin("comparison-tests")(lambda value: _as_alists(checked(value, Comparison).differences))


@gp_builtin("write-runs")
def _write_runs(comparison: Value, path: Value) -> Value:
    checked(comparison, Comparison).write_runs(file_name(path))
    return VOID


@gp_builtin("plot-runs")
def _plot_runs(comparison: Value, first: Value = None, second: Value = None) -> Value:
    """The file and the axis may come in either order."""
    axis, file = (first, second) if type(first) is Symbol else (second, first)
    against = "generations" if axis is None else display(axis)
    return show_or_save(checked(comparison, Comparison).plot(against=against), file)
