"""Every exercise meets large inputs and views, and a failure on one can be repeated from its message."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from chainrule.authoring.derived_cases import derive_cases
from chainrule.authoring.manifest import near
from chainrule.diagnosis.evidence import dimensions
from chainrule.diagnosis.show import literal
from chainrule.suite import MANY, Case, Draw, exercise
from chainrule.suite.arguments import Arguments, encode_arguments
from chainrule.suite.key import load_key
from chainrule.values import laid_out, pack, unpack, unpack_stored
from support import COURSE, criteria, definitions, marked

LAYOUTS = st.sampled_from(["", "transposed", "strided"])
ARRAYS = npst.arrays(np.int64, npst.array_shapes(min_dims=0, max_dims=3), elements=st.integers(-9, 9))


@given(ARRAYS, LAYOUTS)
def test_a_layout_survives_the_wire_and_the_message(array, layout):
    case = Case(array=array)
    case.layout = layout
    (((sent,), _),) = Arguments(encode_arguments([case])).calls
    for copy in (sent, eval(literal(array, layout))):
        assert np.array_equal(copy, array) and copy.strides == laid_out(array, layout).strides


def test_a_large_array_is_short_in_a_key_and_in_a_message_and_cannot_come_deflated_from_a_worker():
    array = Draw(0, None).blocks(2, MANY)
    text = json.dumps(pack(array, text=True))
    assert len(text) < 300 and np.array_equal(unpack_stored(json.loads(text)), array)
    assert len(literal(array)) < 100 and np.array_equal(eval(literal(array)), array)
    for error, same in [(1e-12, True), (1e-3, False)]:
        assert near(json.loads(text), json.loads(json.dumps(pack(array + error, text=True)))) == same
    with pytest.raises(ValueError):
        unpack(json.loads(text))


RAVELLED = """
def numerical_gradient(f, x, h):
    x = x.astype(float)
    flat, slopes = x.ravel(), []
    for i in range(x.size):
        flat[i] += h
        up = f(x)
        flat[i] -= 2 * h
        slopes.append((up - f(x)) / (2 * h))
        flat[i] += h
    return np.reshape(slopes, x.shape)
"""


@pytest.mark.parametrize(
    ("assignment", "name", "code"),
    [
        ("05-backprop", "numerical_gradient", RAVELLED),
        ("05-backprop", "grad_bias", "def grad_bias(dZ): return dZ[:, :256].sum(1, keepdims=True)"),
        ("05-backprop", "grad_input", "def grad_input(W, dZ): return W[:100].T @ dZ[:100]"),
        ("00-warmup", "feature_means", "def feature_means(X): return X[:, :256].mean(1, keepdims=True)"),
        ("03-loss", "accuracy", "def accuracy(p, y): return np.mean(p[:256] == y[:256])"),
        ("08-convolution", "conv2d_grad_bias", "def conv2d_grad_bias(d): return d[:32].sum((0, 2, 3))"),
        ("09-cnn", "flatten", "def flatten(X): return X.ravel('K').reshape(len(X), -1).T"),
    ],
)
def test_the_answer_fails_and_the_call_to_try_shows_it(assignment, name, code):
    result = marked(assignment, name, code)
    assert result.status == "failed" and "The ordinary cases pass" in result.message
    call = result.message.partition("Try it: ")[2]
    results = []
    for source in (code, definitions(assignment)[name]):
        exec(f"from __future__ import annotations\n{source}", namespace := {"np": np})
        results.append(eval(call, namespace))
    assert not np.allclose(*results)


@pytest.mark.parametrize("source", COURSE.sources(), ids=lambda source: source.id)
def test_every_exercise_with_a_batch_has_a_large_one_and_a_view(source):
    terms = criteria(source.id)
    for name, declared in terms.suite.exercises.items():
        cases = terms.public[name].cases
        if any("m" in names.split() for names in declared.shapes.values()):
            assert max(dimensions(declared, case).get("m", 0) for case in cases) >= MANY, name
            assert any(case.layout for case in cases), name


def derived_labels(answer, inputs, **options):
    cases = [Case(X=inputs(Draw(0, None), n, m)) for n, m in Draw(0, None).sizes(2)]
    declared = exercise(points=1, hints=["A hint."], **options)(answer)
    return [case.label for case in derive_cases(declared, answer, cases) if not case.layout]


def test_no_case_is_added_that_breaks_a_rule_of_the_inputs():
    batch = {"shapes": {"X": "k m"}}
    rows, columns = "a large size, k = 262", ["a single sample", "a batch of 264 samples"]
    assert derived_labels(lambda X: X.max(0), Draw.distinct, **batch) == [rows, *columns]
    assert derived_labels(lambda X: X.argmax(0), Draw.distinct, **batch) == columns
    assert derived_labels(lambda X: np.log(X).sum(0), Draw.probabilities, **batch) == columns
    assert derived_labels(lambda X: np.exp(X.sum(0)), Draw.normal, **batch) == columns


def test_a_key_of_version_4_is_read(tmp_path):
    case = {"args": {"X": {"array": ["<f8", [1, 2], [0.5, 1.5]]}}, "expected": 1.0, "edge": "a single feature"}
    entry = {"cases": [case], "mistakes": [], "slips": [], "workings": []}
    (tmp_path / "key.json").write_text(json.dumps({"version": 4, "exercises": {"mean": entry}}), encoding="utf-8")
    (read,) = load_key(tmp_path / "key.json")["mean"].cases
    assert (read["X"].tolist(), read.expected, read.label, read.layout) == ([[0.5, 1.5]], 1.0, "a single feature", "")
