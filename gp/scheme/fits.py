"""Formulas from tables, in Scheme: `fit` and its result. NumPy loads on first use."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from gp.programs.protected import gp_builtin
from gp.runs.host import host
from gp.scheme.tables import checked_table, reading
from sexpr.builtins.checks import file_name
from sexpr.builtins.ports import output
from sexpr.values.data import FALSE, VOID, Opaque, String, Symbol, Value, boolean, cons, form
from sexpr.values.errors import ArgumentError, expected

if TYPE_CHECKING:
    from gp.formulas.studies.summary import Scored, Summary

LONGEST_SHOWN = 70  # characters of the equation, when a result is printed


class Fit(Opaque):
    def __init__(self, summary: Summary) -> None:
        self.summary = summary

    def describe(self) -> str:
        from gp.formulas.studies.summary import score_text

        summary, chosen = self.summary, self.summary.chosen
        equation = summary.equation(4)
        if len(equation) > LONGEST_SHOWN:
            equation = equation[: LONGEST_SHOWN - 3] + "..."
        part, score = ("training", chosen.train) if chosen.test is None else ("test", chosen.test)
        return f"fit: {equation}; {part} {summary.measure} {score_text(score)}"


def _summary(value: Value) -> Summary:
    if type(value) is not Fit:
        raise expected("fit's result", value)
    return value.summary


def _or_false(value: Any) -> Value:
    return FALSE if value is None else value


@gp_builtin("fit")
def _fit(value: Value, target: Value, *clauses: Value) -> Fit:
    from gp.formulas.studies.job import fit_table
    from gp.scheme.fit_options import Spelling, options_of

    table = checked_table(value)
    spelling = Spelling(table.names)
    options = options_of(target, clauses, spelling)
    if host().interrupted:
        raise KeyboardInterrupt
    with reading():
        summary = fit_table(table, options, host())
    summary.constants = [
        constant._replace(name=spelling.original(constant.name)) for constant in summary.constants
    ]
    return Fit(summary)


gp_builtin("fit?")(lambda value: boolean(type(value) is Fit))
gp_builtin("fitted-program")(lambda fit: _summary(fit).chosen.model.program)
gp_builtin("fitted-variables")(lambda fit: form(*_summary(fit).chosen.model.variables))
gp_builtin("fitted-procedure")(lambda fit: _summary(fit).chosen.model.procedure())


@gp_builtin("fitted-constants")
def _constants(fit: Value) -> Value:
    constants = _summary(fit).constants
    return form(*[form(Symbol(name), value, _or_false(error)) for name, value, error in constants])


def _scores(summary: Summary, entry: Scored) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for part, found in (("train", entry.train_scores), ("test", entry.test_scores)):
        scores[f"{part}-rows"] = found.rows
        if summary.study.classes:
            scores[f"{part}-accuracy"] = found.quality
            scores[f"{part}-balanced-accuracy"] = found.balanced_accuracy
            scores[f"{part}-confusion"] = found.confusion and form(
                *[
                    form(String(label), *counts)
                    for label, counts in zip(summary.study.classes, found.confusion, strict=True)
                ]
            )
        else:
            scores[f"{part}-r2"] = found.quality
            scores[f"{part}-rmse"] = found.rmse
            scores[f"{part}-relative-error"] = found.relative_error
    return scores


def _association_list(fields: dict[str, Any]) -> Value:
    return form(*[cons(Symbol(name), _or_false(value)) for name, value in fields.items()])


@gp_builtin("fitted-scores")
def _fitted_scores(fit: Value, name: Value = None) -> Value:
    summary = _summary(fit)
    scores = _scores(summary, summary.chosen) | {
        "reduced-chi-square": summary.reduced_chi_square,
        "loss": Symbol(summary.learned.loss),
        "split": Symbol(summary.study.split.rule),
        "seed": summary.seed,
    }
    if name is None:
        return _association_list(scores)
    if type(name) is not Symbol or name.name not in scores:
        raise expected(f"one of {', '.join(scores)}", name)
    return _or_false(scores[name.name])


@gp_builtin("fitted-front")
def _front(fit: Value) -> Value:
    summary = _summary(fit)

    def fields(entry: Scored) -> Value:
        model = entry.model
        own = {"program": model.program, "size": model.size, "line": boolean(entry.is_line)}
        return _association_list(own | _scores(summary, entry))

    return form(*map(fields, summary.front))


@gp_builtin("show-fit")
def _show_fit(fit: Value, port: Value = None) -> Value:
    from gp.formulas.studies.printout import as_text

    output(port).put(as_text(_summary(fit)) + "\n")
    return VOID


@gp_builtin("save-model")
def _save_model(fit: Value, name: Value) -> Value:
    from gp.formulas.models.model import is_model_file

    summary = _summary(fit)
    path = Path(file_name(name))
    # Models are .scm files, so a slip could otherwise replace the script itself.
    if path.is_file() and path.stat().st_size and not is_model_file(path):
        raise ArgumentError(
            "", f"{path} exists and is not a model; delete it, or give another name"
        )
    summary.chosen.model.save(path, summary.comments())
    return VOID
