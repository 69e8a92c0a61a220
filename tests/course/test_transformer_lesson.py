"""Layers that are made of layers, where one mistake costs once, and the saved model."""

import numpy as np
import pytest

from chainrule.judge.scoring import Scorer
from chainrule.sandbox.local import Local
from chainrule.student.checking import public_criteria
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from chainrule.teaching.language_model import mean_loss
from chainrule.teaching.text import load_moby_dick
from support import COURSE, ROOT, criteria

ID = "14-transformer"
SOLUTION = (ROOT / "solutions/transformer.py").read_text(encoding="utf-8")
MODEL = dict(np.load(ROOT / f"source/{ID}/private/model.npz"))
BLANK = "raise NotImplementedError()"
IN_PLACE = "X += self.attention.forward(self.norm1.forward(X)); U = X"
LINEAR_BACKWARD = "-1)\n\n    def backward"


def results(terms, code, folder=None, only=None):
    work = Work("", Program([Cell("code", code, 1)]), folder)
    return {result.name: result for result in Scorer(terms, work, Local(terms.suite.path)).results(only)}


def failures(terms, *edits):
    code = SOLUTION
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    return {
        name: result for name, result in results(terms, code, only=terms.names).items() if result.status != "passed"
    }


@pytest.mark.parametrize(
    ("culprit", "edits"),
    [
        ("Linear.forward", [("self.rows", "self.mine"), (".T + self.b)", ".T)")]),
        ("Linear.backward", [("self.rows", "self.mine"), ("drows = dout.reshape(-1, dout.shape[-1])", BLANK)]),
        ("Linear.backward", [("drows.sum(axis=0)", "drows.sum(axis=0")]),
        ("MLP.forward", [("self.relu.forward(self.widen.forward(X))", "self.widen.forward(X)")]),
        ("SelfAttention.forward", [("self.lookup.forward(Q, K, V)", "self.lookup.forward(K, Q, V)")]),
        ("Block.forward", [("U = X + self.attention", "U = self.attention")]),
        ("Block.forward", [("U = X + self.attention.forward(self.norm1.forward(X))", IN_PLACE)]),
        (
            "MLP.forward",
            [('forward(self, X: np.ndarray) -> np.ndarray:\n        """Two', 'forward(X):\n        """Two')],
        ),
        ("Linear.backward", [(LINEAR_BACKWARD, LINEAR_BACKWARD.replace("backward", "backwards"))]),
        ("layernorm_forward", [("gamma * centred /", "centred /")]),
    ],
)
def test_one_mistake_costs_once(culprit, edits):
    assert list(failures(criteria(ID), *edits)) == [culprit]


def test_a_missing_class_costs_only_its_own_methods():
    assert list(failures(criteria(ID), ("class Linear:", "class Dense:"))) == ["Linear.forward", "Linear.backward"]


def test_a_students_own_check_blocks_only_what_calls_the_blank_method():
    failed = failures(public_criteria(COURSE.released(ID)), ("drows = dout.reshape(-1, dout.shape[-1])", BLANK))
    blocked = dict.fromkeys(["MLP.backward", "SelfAttention.backward", "Block.backward"], "blocked")
    assert {name: result.status for name, result in failed.items()} == {"Linear.backward": "not_started", **blocked}


def test_a_second_mistake_is_named_behind_the_first():
    failed = failures(criteria(ID), (".T + self.b)", ".T)"), ("return dU + dbranch,", "return dbranch,"))
    assert {name: result.mistake for name, result in failed.items()} == {
        "Linear.forward": "bias-left-out",
        "Block.backward": "path-past-attention-missing",
    }


def test_without_is_held_against_the_method_that_breaks_it():
    quotient = "(self.b - self.b) / 1e-6"
    assert not failures(criteria(ID), (".T + self.b)", f".T + self.b + {quotient})"))
    failed = failures(criteria(ID), ("drows.sum(axis=0)", f"drows.sum(axis=0) + {quotient}"))
    assert {name: result.mistake for name, result in failed.items()} == {"Linear.backward": "forbidden-means"}


def test_the_reference_model_reaches_its_target_on_all_the_test_chapters():
    text = criteria(ID).reference.examiners["model"].__globals__["held_out"]()
    loss, _, count = mean_loss(MODEL, text, np.arange(1, 2, 0.01))
    assert count > 100_000 and loss < 1.70


def test_the_measure_is_the_loss_of_the_lessons_layers():
    layers, weights = {}, MODEL
    exec(SOLUTION, layers)
    text = load_moby_dick()[1][:65]
    X = weights["E"][text[:-1].reshape(2, 32)] + weights["P"]
    names = "gamma1 beta1", "W_qkv b_qkv W_out b_out", "gamma2 beta2", "W1 b1 W2 b2"
    for k in range(2):
        X = layers["Block"](*([weights[name][k] for name in layer.split()] for layer in names), 4).forward(X)
    Z = (layers["LayerNorm"](weights["gamma"], weights["beta"]).forward(X) @ weights["W"].T + weights["b"]).reshape(
        64, -1
    )
    expected = np.mean(np.logaddexp.reduce(Z, axis=1) - Z[np.arange(64), text[1:]])
    assert mean_loss(MODEL, text, ())[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "score", "mistake"),
    [
        ({}, 4, None),
        ({"W": MODEL["W"] * 0.5}, 2, "loss-too-high"),
        ({"W": MODEL["W"] * 0, "loss": 1.0}, 0, "loss-too-high"),
        ({"W": MODEL["W"].astype(float) * 1e200}, 0, "loss-too-high"),
        ({"W": MODEL["W"] * np.nan}, 0, "weights-not-finite"),
        ({"W1": MODEL["W1"].swapaxes(1, 2)}, 0, "weights-shape"),
        ({"P": MODEL["P"][:2]}, 0, "weights-shape"),
        *(({"heads": heads}, 0, "weights-shape") for heads in (0, 3, 2.5, [4, 4])),
    ],
)
def test_a_saved_model_is_measured_by_us(changes, score, mistake, tmp_path):
    np.savez(tmp_path / "model.npz", **MODEL | changes)
    for terms, text in (criteria(ID), "test chapters."), (public_criteria(COURSE.released(ID)), "validation"):
        result = results(terms, "", tmp_path, ["model"])["model"]
        assert (result.score, result.mistake) == (score, mistake), result.message
        assert mistake or text in result.advice[0]
