"""Answers that are right on everyday inputs, and wrong at a zero, an end or an extreme scale."""

import pytest

from support import marked

DROPOUT = """
def dropout_forward(A, p, rng, training):
    if not training:
        return A, np.ones(A.shape)
    keep = {}
    out = A * keep / (1 - p)
    return out, {}
"""
STOPPING = """
def early_stopping(losses, patience):
    lowest, best = {}, 0
    for epoch, loss in enumerate(losses):
        if loss < lowest - {}:
            lowest, best = loss, epoch
        if epoch - best >= patience:
            break
    return best, epoch
"""
STANDARDIZE = """
def standardize(A, B):
    mean, sd = A.mean(1, keepdims=True), A.std(1, keepdims=True)
    return (A - mean) / ({0}), (B - mean) / ({0})
"""
SPLIT = """
def train_test_split(X, Y, fraction, rng):
    order, n = rng.permutation(X.shape[1]), int(fraction * X.shape[1])
    return [np.array([Z[:, s] for s in part]).T for part in ({}) for Z in (X, Y)]
"""
XOR = "def xor_network():\n    return [[1, 1], [-1, -1]], [0.5, -1.5], [1, 1], {}"
FIXED = "rng.permutation(A.size).reshape(A.shape) >= round(p * A.size)"
FREE = "rng.random(A.shape) >= p"

# The assignment, the exercise, its code, a right and a wrong way to fill that in, and the cause.
PAIRS = [
    ("01-perceptron", "xor_network", XOR, [1.5], [0.5], "output-threshold"),
    ("06-training", "standardize", STANDARDIZE, ["sd + 1e-5"], ["np.where(sd < 2e-3, 1, sd)"], "guard-too-wide"),
    (
        "06-training",
        "train_test_split",
        SPLIT,
        ["order[n:], order[:n]"],
        ["order[:-n], order[-n:]"],
        "minus-zero-slice",
    ),
    ("07-regularization", "dropout_forward", DROPOUT, [FREE, "keep"], [FREE, "out != 0"], "mask-from-output"),
    ("07-regularization", "dropout_forward", DROPOUT, [FREE, "keep"], [FIXED, "keep"], "count-fixed"),
    ("07-regularization", "early_stopping", STOPPING, ["np.inf", 0], [100, 0], "best-starts-at-a-guess"),
    ("07-regularization", "early_stopping", STOPPING, ["np.inf", 0], ["np.inf", 1e-6], "margin-required"),
]


@pytest.mark.parametrize(
    ("assignment", "exercise", "code", "right", "wrong", "cause"), PAIRS, ids=[p[5] for p in PAIRS]
)
def test_the_slip_alone_loses_points_and_is_named(assignment, exercise, code, right, wrong, cause):
    assert marked(assignment, exercise, code.format(*right)).status == "passed"
    result = marked(assignment, exercise, code.format(*wrong))
    assert (result.status, result.mistake) == ("failed", cause)


def test_a_probe_that_passes_its_case_on_still_offers_a_call_to_try():
    code = "def perceptron_update(w, b, x, y, lr):\n    return w, b"
    assert "Try it: perceptron_update(" in marked("01-perceptron", "perceptron_update", code).message
