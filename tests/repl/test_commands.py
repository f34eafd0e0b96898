import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gp
from gp.scheme import gp_names
from repl.cli import execute
from repl.interactive import manual
from tests.helpers import command, scheme

ROOT = Path(__file__).parents[2]
X = np.random.default_rng(0).uniform(1, 3, (80, 2)).round(3)
Y = (X[:, 0] ** 2 / X[:, 1] + np.random.default_rng(1).normal(0, 0.05, 80)).round(4)
ROWS = [f"{a},{b},{y}" for (a, b), y in zip(X, Y, strict=True)]
QUICK = ["--generations", "3", "--seed", "1", "--workers", "1"]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        assert execute(arguments) == status, capsys.readouterr().err
        return capsys.readouterr()

    return call


def table(header="a,b,y", rows=ROWS, name="data.csv"):
    Path(name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return name


def test_predict_reproduces_the_reported_scores(cli):
    result = json.loads(
        cli("fit", table(), "--target", "y", "--json", "--output", "m.scm", *QUICK).out
    )
    assert {
        "program",
        "size",
        "train_r2",
        "test_r2",
        "front",
        "evaluations",
        "seconds",
        "seed",
    } <= set(result)
    swapped = table("B,note,a", [f"{b},text,{a}" for a, b in X], "new.csv")
    predicted = np.array(
        [
            float(row["prediction"])
            for row in csv.DictReader(cli("predict", "m.scm", swapped).out.splitlines())
        ]
    )
    test = np.isin(np.arange(80), result["test_rows"])
    for rows, name in ((test, "test_r2"), (~test, "train_r2")):
        assert 1 - np.mean((predicted - Y)[rows] ** 2) / Y[rows].var() == pytest.approx(
            result[name], abs=1e-12
        )
    procedure = gp.Interpreter().eval(f"(lambda (a b) {result['program']})")
    assert [procedure(*row) for row in X.tolist()] == pytest.approx(predicted, rel=1e-12)
    assert result["test_r2"] > 0.99 > result["line"]["test_r2"]
    assert (
        "needs the column b;"
        in cli("predict", "m.scm", table("a,c", ["1,2"], "new.csv"), status=1).err
    )


def test_a_messy_file_gives_the_clean_files_formula(cli):
    messy = ["Run 7", "", "a;b;Y", *[row.replace(",", ";").replace(".", ",") for row in ROWS], ";;"]
    Path("messy.csv").write_text("\r\n".join(messy), encoding="utf-16")
    clean, other = (
        json.loads(cli("fit", name, "--target", "y", "--json", *QUICK).out)
        for name in (table(), "messy.csv")
    )
    assert (clean["program"], clean["test_r2"]) == (other["program"], other["test_r2"])


def test_awkward_names_and_text_stay_text(cli):
    labels = np.where(X[:, 0] > 2, "=cmd()", "<i>")
    rows = [
        f"{a},{b},{'rg'[k % 2]},id{k},{label}"
        for k, ((a, b), label) in enumerate(zip(X, labels, strict=True))
    ]
    name = table("<script>,if,colour,id,kind", [*rows, "1,,r,id,<i>"])
    done = cli("fit", name, "--target", "kind", "--output", "m.scm", "--report", "r.html", *QUICK)
    for said in (
        "left out the text column id",
        "colour becomes a 0-or-1",
        "1 row with an empty cell (line 82)",
    ):
        assert said in done.err
    # Sixty rows place the boundary only so well, and a test row may fall in the gap.
    assert float(done.out.split("Test accuracy ")[1][:6]) >= 0.95
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<i>|http", page.replace("http-equiv", ""))
    assert set(cli("predict", "m.scm", name).out.split()) == {"prediction", "'=cmd()", "<i>"}
    for form in ("python", "c", "latex", "infix", "dot"):
        assert "cmd" in cli("export", "m.scm", "--to", form).out


def test_the_user_can_pick_from_the_front(cli):
    line, small = (
        json.loads(
            cli(
                "fit",
                table(),
                "--target",
                "y",
                "--json",
                "--pick",
                pick,
                "--test-share",
                "0",
                *QUICK,
            ).out
        )
        for pick in ("line", "1")
    )
    assert (line["is_line"], small["size"], line["test_r2"], line["train_rows"]) == (
        True,
        1,
        None,
        80,
    )


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (ROWS, ["--target", "z"], "the columns are 'a', 'b', 'y'"),
        ([f"{a},{b},7" for a, b in X], [], "is constant, 7 on lines 2 to 81"),
        ([*ROWS[:9], "1,oops,3", *ROWS[9:]], [], "line 11"),
        (ROWS[:2], [], "at least 3 complete rows"),
        (ROWS, ["--functions", "+ sine"], "there is no function sine"),
        (ROWS, ["--output", "data.csv"], "also uses it"),
        (ROWS, ["--report", "no/r.html"], "no such folder"),
        (ROWS, ["--ignore", "a,b"], "no column is left"),
    ],
)
def test_bad_input_gets_its_cause(cli, rows, flags, message):
    target = [] if "--target" in flags else ["--target", "y"]
    assert message in cli("fit", table(rows=rows), *target, *flags, status=1).err


def test_run_reports_errors_exit_codes_and_drawn_seeds(cli):
    assert "cannot read none.scm" in cli("run", "none.scm", status=1).err
    Path("a.scm").write_text("(DISPLAY (CDR (COMMAND-LINE))) (EXIT 3)")
    assert cli("run", "a.scm", "word", "--fold-case", status=3).out == "(word)"
    first = cli("examples", "quadratic")
    seed = re.search(r"seed (\d+)", first.err)[1]
    assert cli("examples", "quadratic", "--seed", seed).out == first.out


def test_piped_input_is_plain_and_goes_on_after_an_error():
    done = command(
        stdin='(define x 2)\n(* x\n   3) "s"\n(car x)\nit\n,expand (when x 1)\n', status=1
    )
    assert done.stdout == '6\n"s"\n"s"\n(if x 1 (void))\n'
    assert done.stderr.startswith("<stdin>:4:1: error: car")


def test_small_jobs_load_no_heavy_library():
    script = """import sys, repl.cli, gp.native.portable
gp.native.portable.has_entry = lambda *_: False  # as in a new installation
repl.cli.execute(sys.argv[1:])
print({'numba', 'loky', 'numpy'} & set(sys.modules))"""
    last = [
        subprocess.check_output([sys.executable, "-c", script, *a], input="1", text=True).split(
            "\n"
        )[-2]
        for a in ([], ["examples", "quadratic", "--seed", "1"])
    ]
    assert last == ["set()", "{'numpy'}"]


def test_every_gp_name_has_help_whose_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(gp_names()) <= set(manual.entries())
    interpreter = scheme(workers=1)
    for example in dict.fromkeys(entry.example for entry in manual.entries().values()):
        interpreter.eval(example)
    assert all(
        name in entry.example
        for name, entry in manual.entries().items()
        if len(entry.signatures) == 1
    )
    assert (tmp_path / "history.svg").read_text().count("generation") == 1


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    """A line that ends in `; => value` must give that value."""
    monkeypatch.chdir(tmp_path)
    text, interpreter, namespace = (ROOT / page).read_text(encoding="utf-8"), scheme(workers=1), {}
    for language, block in re.findall(r"```(scheme|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, namespace)
        else:
            interpreter.eval(
                re.sub(r"(?m)^(\(.*\)) +; => (.*)$", r"(assert (equal? \1 '\2))", block)
            )
    for target in re.findall(r"\]\(([\w/.-]+\.md)", text):
        assert ((ROOT / page).parent / target).exists()
