"""The suites of 01, 02, 03 and 05: their property judges, their edges, and what one mistake costs."""

import numpy as np
import pytest

from chainrule.diagnosis.show import literal
from support import criteria, definitions, marked

ASSIGNMENTS = ["01-perceptron", "02-forward", "03-loss", "05-backprop"]


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_each_is_worth_20_points(assignment):
    assert criteria(assignment).suite.points == 20


JUDGED = [
    ("01-perceptron", "gate"),
    ("01-perceptron", "xor_network"),
    ("01-perceptron", "perceptron_update"),
    ("01-perceptron", "train_perceptron"),
    ("02-forward", "init_layers"),
    ("03-loss", "cross_entropy"),
    ("05-backprop", "relu_prime"),
]
CONSTANTS = [
    "1",
    "'text'",
    "[]",
    "[None, None]",
    "np.ones(2), 1.5",
    "np.full(2, np.nan), np.nan",
    "np.ones((2, 2)), np.ones(2), np.ones(2), 0",
]


@pytest.mark.parametrize(("assignment", "exercise"), JUDGED)
def test_a_judge_gives_nothing_for_a_constant(assignment, exercise):
    for constant in CONSTANTS:
        result = marked(assignment, exercise, f"def {exercise}(*args): return {constant}")
        assert (result.status, result.score) == ("failed", 0), constant


WRONG = [
    ("01-perceptron", "def gate(name): return [1, 1], {'and': 2, 'or': 1, 'nand': 0}[name]", 0, "sum-equals-threshold"),
    (
        "01-perceptron",
        "def xor_network(): return [[1, 1], [1, 1]], [-0.5, -1.5], [1, -2], -0.5",
        0,
        "bias-for-threshold",
    ),
    ("01-perceptron", "def perceptron(w, x, t): return int(w @ x >= t)", 1, "fires-at-the-threshold"),
    (
        "01-perceptron",
        "def perceptron_update(w, b, x, y, lr):\n"
        "    step = lr * (2 * y - 1) * ((2 * y - 1) * (w @ x + b) < 0)\n"
        "    return w + step * x, b + step",
        2,
        "never-starts",
    ),
    (
        "02-forward",
        "def init_layers(s, rng): return [(rng.normal(0, 2 / a, (b, a)), np.zeros((b, 1))) for a, b in zip(s, s[1:])]",
        0,
        "variance-as-deviation",
    ),
    ("02-forward", "def softmax(Z): return np.exp(Z) / np.exp(Z).sum(0)", 1.5, "overflow"),
    ("03-loss", "def cross_entropy(P, Y): return -np.sum(Y * np.log(P)) / Y.shape[1]", 1.5, "log-of-zero"),
    # This guard is not the catalogue's, so the two answers differ at the edges.
    ("03-loss", "def cross_entropy(P, Y): return -np.sum(Y * np.log(P + 3e-9))", 1.5, "mean-missing"),
    ("05-backprop", "def grad_weights(dZ, A): return dZ @ A.T / A.shape[1]", 1, "divided-by-batch-size"),
]


@pytest.mark.parametrize(("assignment", "source", "score", "mistake"), WRONG, ids=[each[-1] for each in WRONG])
def test_a_wrong_answer_is_scored_and_named(assignment, source, score, mistake):
    result = marked(assignment, source[4 : source.index("(")], source)
    assert (result.score, result.mistake) == (score, mistake)


@pytest.mark.parametrize("slope", ["Z > 0.001", "np.maximum(Z, 0) / Z", "np.heaviside(Z, 2)"])
def test_relu_prime_is_free_only_at_zero_and_only_from_0_to_1(slope):
    assert marked("05-backprop", "relu_prime", f"def relu_prime(Z): return {slope}").score == 0.5


@pytest.mark.parametrize("exercise", ["two_layer_grads", "backward"])
def test_a_broken_step_that_takes_a_function_costs_once(exercise):
    cells = definitions("05-backprop") | {"grad_z": "def grad_z(dA, Z, slope): return slope(Z)"}
    result = marked("05-backprop", exercise, *cells.values())
    assert result.status == "passed"
    assert "grad_z" in result.advice[0]


@pytest.mark.parametrize("function", [np.cos, np.var, np.linalg.norm, np.linalg.det])
def test_a_numpy_function_in_a_counterexample_can_be_pasted(function):
    assert eval(literal(function)) is function
