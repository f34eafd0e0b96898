"""The compiler, the walker and the sandbox agree with each other and with the plain built-ins."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sexpr import Interpreter, SchemeError, Symbol, read, write
from sexpr.builtins.purity import sandbox_environment
from sexpr.compile.evaluator import compiled, procedure_for
from sexpr.compile.inlining import INLINES
from sexpr.runtime.calls import invoke
from sexpr.values.budget import Budget
from tests.generated import ATOMS, CALLS, FLOATS, FORMS, programs

SCHEME = Interpreter()


def outcome(action):
    try:
        return write(SCHEME.do(action))
    except SchemeError:
        return "error"


def outcomes(body):
    """What `(lambda (x y) body)` gives for 3 and -2, compiled and walked, outside and inside."""
    whole, parameters = read(f"(lambda (x y) {body})"), [Symbol("x"), Symbol("y")]
    found = set()
    for home in (SCHEME.environment, SCHEME.do(lambda: sandbox_environment([], Budget()))):
        found.add(outcome(lambda home=home: invoke(invoke(compiled(whole, home)), 3, -2)))
        forms = {} if home.budget else None
        found.add(
            outcome(
                lambda home=home, forms=forms: invoke(
                    procedure_for(parameters, read(body), home, forms), 3, -2
                )
            )
        )
    return found


@settings(max_examples=300)
@given(programs([*CALLS, "(and _ _)", "(or _ _)"], ATOMS + FLOATS))
def test_all_paths_agree_on_trees(body):
    assert len(outcomes(body)) == 1


@settings(max_examples=300)
@given(programs(CALLS + FORMS * 2, ATOMS + FLOATS))
def test_all_paths_agree_on_programs(body):
    assert len(outcomes(body)) == 1


@settings(max_examples=600)
@given(st.sampled_from([key for key in INLINES if key[0][0] != "%"]), st.booleans(), st.data())
def test_an_inlined_call_is_the_built_in(key, literal, data):
    name, count = key
    choices = [*ATOMS[4:], *FLOATS]
    if name == "eq?":  # its result on other numbers is unspecified
        choices = [atom for atom in ATOMS[4:] if "/" not in atom]
    operands = [data.draw(st.sampled_from(choices)) for _ in range(count)]
    if not literal:
        operands = [f"(values {operand})" for operand in operands]

    def result(text):
        try:
            return write(SCHEME.do(lambda: invoke(compiled(read(text), SCHEME.environment))))
        except SchemeError as error:
            return str(error)

    arguments = " ".join(operands)
    assert result(f"({name} {arguments})") == result(f"(apply {name} (list {arguments}))")


def test_a_walked_procedure_gives_the_same_once_compiled():
    text = "(define f (eval (list 'lambda (list 'x) (list '* 'x 'x)))) (map f (iota 300))"
    assert Interpreter().eval(text) == [n * n for n in range(300)]
