"""Partial credit, and one mistake costing once."""

import pytest
from msgspec.structs import replace

from chainrule.course import Limits
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program
from support import COURSE, criteria, definitions, marked, scored

BACKPROP = definitions("05-backprop")


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("return dZ @ A.T", 2),
        ("return np.squeeze(dZ @ A.T)", 1),
        ("return dZ @ A.T / dZ.shape[1]", 1),
        ("dW = dZ @ A.T; dZ *= 0; return dW", 1),
        ("return dZ @ A.T / 4", 0),
        ("return -dZ @ A.T", 0),
        ("return np.ones((len(dZ), len(A)))", 0),
    ],
)
def test_partial_credit(body, score):
    assert marked("05-backprop", "grad_weights", f"def grad_weights(dZ, A): {body}").score == score


def lost(id, cells):
    results = scored(criteria(id), *cells).values()
    return {result.name for result in results if result.status != "passed"}.intersection(criteria(id).names)


@pytest.mark.parametrize("source", COURSE.sources(), ids=lambda source: source.id)
def test_a_constant_earns_nothing_and_costs_only_its_own_exercise(source):
    lesson = Program([cell for cell in read_cells(source.notebook) if cell.kind == "code"])
    for name in criteria(source.id).names:
        exercise, constant = criteria(source.id).suite.exercises[name], f"def {name}(*args, **keywords): return 1.0"
        if exercise.value or exercise.calls:
            constant = f"{name} = {'sp.Rational(1, 3)' if exercise.value else 'lambda *args: 1.0'}"
        changed = [
            f"{cell.source}\n{constant * (cell.number == lesson.definition(name).cell)}" for cell in lesson.cells
        ]
        assert lost(source.id, changed) == {name}
        assert marked(source.id, name, *changed).score == 0


def test_a_mistake_of_its_own_is_not_excused():
    wrong = {"grad_bias": "def grad_bias(dZ): return dZ", "backward": BACKPROP["backward"].replace("[::-1]", "")}
    assert lost("05-backprop", (BACKPROP | wrong).values()) == {"grad_bias", "backward"}


def test_two_functions_that_only_call_each_other_earn_nothing():
    circle = ["def tanh(Z): return 2 * sigmoid(2 * Z) - 1", "def sigmoid(Z): return (1 + tanh(Z / 2)) / 2"]
    assert {"tanh", "sigmoid"} <= lost("02-forward", circle)


def test_a_right_helper_that_returns_lists_costs_its_caller_nothing():
    listed = "def grad_z(dA, Z, slope): return (dA * slope(Z)).tolist()"
    assert lost("05-backprop", (BACKPROP | {"grad_z": listed}).values()) == set()


def in_check(terms):
    return replace(terms, reference=None, hidden=None)


@pytest.mark.parametrize("body", ["raise NotImplementedError()", "return Z"])
def test_only_an_earlier_exercise_is_replaced_or_blocks(body):
    terms = criteria("02-forward")
    assert terms.names.index("sigmoid") < terms.names.index("tanh")
    forwards = [f"def sigmoid(Z): {body}", "def tanh(Z): return 2 * sigmoid(2 * Z) - 1"]
    assert scored(terms, *forwards)["tanh"].graded_with == ["sigmoid"]
    assert scored(terms, *forwards)["tanh"].status == "passed"
    assert scored(in_check(terms), *forwards)["tanh"].status == "blocked"
    backwards = ["def sigmoid(Z): return (1 + tanh(Z / 2)) / 2", f"def tanh(Z): {body}"]
    for result in (scored(terms, *backwards)["sigmoid"], scored(in_check(terms), *backwards)["sigmoid"]):
        assert (result.status, result.score, result.graded_with) == ("failed", 0, [])


@pytest.mark.parametrize("adapt", [replace, in_check])
@pytest.mark.parametrize("loop", ["while 0 < x: time.sleep(1)", "while abs(x) > 1e-9: x = -x"])
def test_a_helper_that_never_returns_is_waited_for_once(adapt, loop, monkeypatch):
    terms, waits = adapt(replace(criteria("05-backprop"), limits=Limits(seconds=0.7))), []
    examine = terms.examine

    def counted(exercise, *args, watched=(), **options):
        waits.extend([] if watched else [exercise.name])
        return examine(exercise, *args, watched=watched, **options)

    monkeypatch.setattr(terms, "examine", counted)
    helper = f"import time\ndef helper(x):\n    {loop}\n    time.sleep(0.02)"
    hanging = ["sigmoid_prime", "tanh_prime", "relu_prime"]
    slow = "def grad_bias(dZ):\n    helper(0)\n    return dZ.sum(axis=1, keepdims=True)"
    results = scored(terms, helper, *(f"def {name}(Z): return helper(1 + Z.size)" for name in hanging), slow)
    assert {results[name].mistake for name in hanging} == {"time-limit"}
    assert "it is in a loop that never ends" in results["relu_prime"].message
    assert len([name for name in waits if name in hanging]) == 1
    assert results["grad_bias"].status == "passed"


def test_a_loop_that_was_too_slow_for_one_answer_has_the_whole_limit_in_the_next():
    helper = "import time\nnaps = [0.01] * 40\ndef helper(naps):\n    while len(naps): time.sleep(naps.pop())"
    too_slow = "def sigmoid_prime(Z): helper([0.01] * 1000)"
    slow = "def grad_bias(dZ):\n    helper(naps)\n    return dZ.sum(axis=1, keepdims=True)"
    results = scored(replace(criteria("05-backprop"), limits=Limits(seconds=1.5)), helper, too_slow, slow)
    assert (results["sigmoid_prime"].mistake, results["grad_bias"].status) == ("time-limit", "passed")


@pytest.mark.parametrize(("stray", "mistake"), [("{}_", "misspelt-name"), ("{}2", None)])
def test_a_value_under_nearly_its_name_is_pointed_out(stray, mistake):
    name = next(name for name, exercise in criteria("04-chain-rule").suite.exercises.items() if exercise.value)
    assert marked("04-chain-rule", name, f"{stray.format(name.upper())} = 3").mistake == mistake
