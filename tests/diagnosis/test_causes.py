"""Causes that nobody listed. The exercises here are made up, and have no known mistakes to lean on."""

import ast
import linecache
import re
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec.structs import replace

from chainrule.authoring.slips import derive_slips
from chainrule.course import ENGINE
from chainrule.diagnosis import arithmetic, code, precision
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.order import diagnose
from chainrule.judge.verdict import explained
from chainrule.sandbox.observe import observe
from chainrule.sandbox.protocol import Fault, Frame, Outcome
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.suite import Case, Draw
from chainrule.suite.declare import Exercise
from chainrule.suite.reference import draw_entry
from chainrule.trials import Trials, judge_outcomes
from chainrule.values import pack
from support import COURSE, criteria, marked


def layer_cases(draw):
    for k, n, m in draw.sizes(3):
        yield Case(W=draw.normal(k, n), X=draw.normal(n, m), b=draw.normal(k, 1))
    yield Case(W=draw.normal(3, 2), X=draw.normal(2, 1), b=draw.normal(3, 1)).edge("a single sample")


def table_cases(draw):
    for n, m in draw.sizes(2):
        yield Case(X=draw.normal(n, m), G=draw.normal(n, m), rate=draw.rate())
    yield Case(X=draw.integers(-9, 9, 3, 4), G=draw.normal(3, 4), rate=draw.rate()).edge("integer input")
    yield Case(X=draw.logits(1000, 2, 3), G=draw.normal(2, 3), rate=draw.rate()).edge("large values")


def window_cases(draw):
    for n, stride in [(5, 1), (7, 2), (6, 1), (10, 3)]:
        yield Case(x=draw.normal(n), stride=stride)


def list_cases(draw):
    for count in (2, 3, 4):
        yield Case(xs=[draw.normal(2, 2) for _ in range(count)])


TABLE = {"cases": table_cases, "shapes": {"X": "n m"}}
EXERCISES = {
    "layer(W, X, b)": ("W @ X + b", {"cases": layer_cases, "shapes": {"W": "k n", "X": "n m"}}),
    "step(X, G, rate)": ("X - rate * G", TABLE),
    "gain(X, G, rate)": ("np.tanh(X) * G / (1 - rate)", TABLE),
    "total(X, G, rate)": ("(X * G).sum(axis=1, keepdims=True)", TABLE),
    "lse(X, G, rate)": ("np.logaddexp(X, G)", TABLE),
    "pair(X, G, rate)": ("X * G, X + G", TABLE | {"returns": ("P", "S")}),
    "moving(x, stride)": ("(x[:-1] * x[1:])[::stride]", {"cases": window_cases}),
    "size(X, G, rate)": ("np.exp(X / 9000) + np.cos(G) ** 2", TABLE),
    "cube(X, G, rate)": ("np.stack([X, G, X * G, X - G, X + G])", TABLE),
    "pairs(xs)": ("[(x * 2, x + 1) for x in xs]", {"cases": list_cases}),
    "tiles(xs)": ("[np.tile(x, k + 1) for k, x in enumerate(xs)]", {"cases": list_cases}),
    "powers(xs)": ("[x * (k + 2) for k, x in enumerate(xs)]", {"cases": list_cases}),
}
SIGNATURES = {signature.partition("(")[0]: signature for signature in EXERCISES}


def source_of(name, body):
    lines = body.split("; ")
    lines[-1] = lines[-1] if "return" in lines[-1] else f"return {lines[-1]}"
    return f"import math\nimport numpy as np\ndef {SIGNATURES[name]}:\n" + "".join(f"    {line}\n" for line in lines)


def module_of(source):
    module = ModuleType("made_up")
    linecache.cache["made up"] = (0, None, source.split("\n"), "made up")
    exec(compile(source, "made up", "exec"), vars(module))
    return module


@cache
def prepared(name, with_slips):
    body, options = EXERCISES[SIGNATURES[name]]
    exercise, source = Exercise(name, points=1, hints=[], **options), source_of(name, body)
    module = module_of(source)
    entry = draw_entry(COURSE, exercise, getattr(module, name), "public")
    slips = derive_slips(exercise, entry, {name: exercise}, module, source) if with_slips else []
    return exercise, replace(entry, slips=slips)


def cause_of(name, body, with_slips=False):
    exercise, entry = prepared(name, with_slips)
    source = source_of(name, body)
    outcomes = observe(
        getattr(module_of(source), name), entry.calls, lambda frame: frame.f_code.co_filename == "made up"
    )
    trials = judge_outcomes(exercise, entry.cases, outcomes)
    return diagnose(Evidence(exercise, entry, trials, Program([Cell("code", source, 1)]), {}))


Z, T, S = "(W @ X + b)", "(np.tanh(X) * G)", "(np.exp(X / 9000) + np.cos(G) ** 2)"
M, P, SUMS = "(x[:-1] * x[1:])[::stride]", "[x * (k + 2) for k, x in enumerate(xs)]", "(X * G).sum(1, keepdims=True)"
FROM_THE_VALUES = [
    ("layer", f"-{Z}", "wrong-sign", "opposite sign"),
    ("layer", f"{Z} / X.shape[1]", "constant-factor", "divided by m, the number of samples"),
    ("layer", f"{Z} * len(X)", "constant-factor", "multiplied by n."),
    ("layer", f"-2 * {Z} / len(W)", "constant-factor", "divided by k, and multiplied by 2, and with the opposite"),
    ("layer", f"{Z} / 2", "constant-factor", "divided by 2"),
    ("layer", f"({Z} / math.log(2)).astype(np.float32)", "constant-factor", "divided by ln 2"),
    ("gain", f"{T} + 0 * rate", "constant-factor", "multiplied by (1 − `rate`)"),
    ("layer", f"{Z} + 1", "constant-offset", "too large by 1"),
    ("layer", f"{Z} + b", "wrong-term", "plus `b`."),
    ("layer", f"{Z} - b", "wrong-term", "minus `b`."),
    ("gain", f"{T} * G / (1 - rate)", "extra-factor", "times `G`"),
    ("gain", "np.tanh(X) / (1 - rate) + 0 * G", "missing-factor", "multiplied by `G`"),
    ("step", "X + rate * G", "wrong-direction", "the wrong way"),
    ("step", "X - G", "wrong-step-size", "divided by `rate`"),
    ("step", "X", "argument-returned", "just `X`"),
    ("layer", f"1 - {Z}", "complement", "1 minus"),
    ("layer", f"0 * {Z}", "constant-result", "0 everywhere"),
    ("layer", f"{Z}.T", "transposed", "transpose"),
    ("layer", f"{Z}[:, ::-1]", "flipped", "axis 1"),
    ("layer", f"np.roll({Z}, 1, axis=1)", "shifted", "one column too late"),
    ("layer", f"{Z}.T.reshape(len(W), -1)", "reshaped-not-transposed", "mixed-up"),
    ("total", "(X * G).sum(axis=1)", "axis-lost", "(2,) where (2, 1)"),
    ("total", "X * G", "not-reduced", "never combined"),
    ("total", "(X * G).sum()", "over-reduced", "sum of the right one"),
    ("total", "(X * G).sum(axis=0, keepdims=True) + 0 * rate", "wrong-axis", "(1, m), but it should be (n, 1)"),
    ("layer", f"{Z}[:, -1]", "one-slice-only", "last column"),
    ("moving", "(x[:-1] * x[1:])[::stride][:-1]", "too-short", "lacks entries at the end"),
    ("layer", f"out = {Z}; out[:, 1:] = 0; out", "partly-right", "first column"),
    ("step", "out = X.copy(); out[:] = X - rate * G; out", "integer-truncation", "holds integers"),
    ("gain", f"np.round({T} / (1 - rate), 3)", "rounded", "3 decimal places"),
    ("layer", f"np.clip({Z}, -1, 1)", "clipped", "below −1 or above 1"),
    ("lse", "np.log(np.exp(X) + np.exp(G))", "overflow", "exponential overflows"),
    ("pair", "X + G, X * G", "results-reordered", "(S, P) rather than (P, S)"),
    ("pair", "X * G", "part-missing", "only P"),
    ("pair", "X * G, -X - G", "wrong-sign", "Your P is right"),
    ("pair", "X * G, np.cos(X) * G + rate", "some-parts-wrong", "Your S is wrong"),
    ("step", "X - rate * G, G", "extra-parts", "part 0 is right"),
    ("powers", "[x * (k + 2) for k, x in enumerate(xs)][::-1]", "list-reversed", "reverse order"),
    ("powers", "[x * (k + 2) for k, x in enumerate(xs[:-1])]", "entry-missing", "last entry"),
    ("powers", "[x * (k + 2) * (-1) ** (k > 0) for k, x in enumerate(xs)]", "wrong-sign", "but the first"),
    ("moving", "y = x[:-1] * x[1:]; y[: len(y[::stride])]", "some-inputs-wrong", "right when `stride` = 1"),
    ("step", "(X - rate * G).copy", "not-called", "brackets"),
    ("step", "print(X - rate * G)", "no-return", "return"),
    ("step", "X -= rate * G; X", "changed-argument", "`X`"),
    ("gain", "np.tanh(X) * np.cos(G)", "unused-argument", "`rate`"),
    ("total", "for x, g in zip(X, G):;     return np.array([[x @ g], [0.3], [0.1]])", "return-in-loop", "line 5"),
    ("layer", f"abs{Z}", "absolute-value", "signs matter"),
    ("layer", f"np.maximum({Z}, 0)", "negatives-lost", "set to 0"),
    ("layer", f"1 / {Z}", "reciprocal", "1 over"),
    ("layer", f"{Z} ** 2", "squared", "the square of"),
    ("size", f"np.sqrt{S}", "square-root", "the square root of"),
    ("layer", f"np.exp{Z}", "exponential", "extra exp"),
    ("size", f"np.log{S}", "logarithm", "the logarithm of"),
    ("layer", f"np.sign{Z}", "signs-only", "lost the sizes"),
    ("layer", f"{Z} * (3 + np.cos(X[0]))", "wrong-scale", "each column"),
    ("layer", f"{Z} + np.cos(W.sum())", "wrong-shift", "one number"),
    ("layer", f"{Z} + 1e-3 * np.cos({Z})", "slightly-off", "more than rounding error"),
    ("layer", f"np.floor{Z}", "integer-truncation", "rounded down"),
    ("layer", f"{Z}.astype(int)", "integer-truncation", "through int"),
    ("layer", f"np.sort({Z}, None).reshape({Z}.shape)", "wrong-order", "not in the right places"),
    ("size", f"out = {S}; out[:, -1] = 0; out + 0 * rate", "partly-right", "except that its last column"),
    ("step", "X - rate * G + np.minimum(G, 0) ** 2", "wrong-for-one-sign", "wherever `G` is positive"),
    ("step", "X -= rate * G; np.cos(X) + G", "overwritten-argument", "writes into its argument `X`"),
    ("cube", "np.stack([X, G, X * G, X - G, X + G], axis=2)", "axes-swapped", "(1, 2, 0)"),
    ("layer", f"{Z}[:-0]", "empty-result", "-0"),
    ("layer", f"{Z}.ravel()", "wrong-layout", "reshape to"),
    ("layer", f"{Z}[None]", "extra-axis", "length 1"),
    ("total", f"{SUMS} + 0 * X", "repeated", "broadcast"),
    ("total", "X @ G.T", "all-pairs", "diagonal"),
    ("moving", f"np.append({M}, 0)", "too-long", "extra entries at the end"),
    ("moving", f"np.cos({M})[1:]", "size-off-by-one", "off by one"),
    ("moving", f"np.tile(np.cos({M}), 3)", "wrong-shape", "Work out each size"),
    ("total", "np.cos(X * G) + rate", "wrong-shape", "should have been summed over"),
    ("layer", f"np.cos({Z}).sum(1, keepdims=True)", "wrong-shape", "An index is gone"),
    ("layer", f"np.cos({Z}).T", "wrong-shape", "not on the right axes"),
    ("layer", f"np.float64(1e300) * 1e300 * {Z}", "overflow", "largest float"),
    ("layer", f"np.log(0 * {Z})", "log-of-zero", "logarithm of 0"),
    ("layer", f"np.log(-abs{Z})", "log-of-negative", "negative number"),
    ("layer", f"np.sqrt(-abs{Z})", "root-of-negative", "negative number"),
    ("layer", f"{Z} / 0", "division-by-zero", "divide by zero"),
    ("layer", f"0 * {Z} / 0", "division-by-zero", "divide 0 by 0"),
    ("layer", f"{Z} + W[:0].mean()", "empty-slice", "mean of an empty slice"),
    ("layer", f"{Z} + np.nan", "not-finite", "first one that does"),
    ("pair", "-X * G, -X - G", "wrong-sign", "P and S"),
    ("pair", "-X * G, (X + G) / 2", "wrong-sign", "Your S is the right one divided by 2"),
    ("pair", "X * G, None", "holds-none", "never filled in"),
    ("layer", f"str({Z})", "holds-text", "numbers themselves"),
    ("pair", "X * G, X + G, X", "wrong-number-of-parts", "has 3 parts"),
    ("powers", f"{P}[1:]", "entry-missing", "first entry"),
    ("powers", f"{P} + xs[:1]", "entry-extra", "at the end"),
    ("powers", f"{P}[-1:]", "one-entry-only", "the last entry"),
    ("powers", f"{P}[-1]", "not-a-list", "last entry alone"),
    ("powers", "[np.cos(x) for x in xs + xs[:2]]", "wrong-length", "2 entries too many"),
    ("tiles", "[np.tile(np.cos(x), len(xs) - k) for k, x in enumerate(xs)]", "list-reversed", "By their shapes"),
    ("pairs", "[x * 2 for x in xs], [x + 1 for x in xs]", "regrouped", "one list for each kind"),
    ("pairs", "[(x + 1, x * 2) for x in xs]", "results-reordered", "parts of each entry"),
]
FROM_THE_ERROR = [
    ("layer", "X @ W + b", "product-shapes", "`X` is (n, m) = (3, 4), `W` is (k, n) = (2, 3)"),
    ("layer", "np.dot(X, W) + b", "product-shapes", "(3, 4) and (2, 3)"),
    ("layer", "W * X + b", "broadcast-shapes", "matrix product"),
    ("layer", "W @ X + b.ravel()", "broadcast-shapes", "line up from the right"),
    ("layer", "np.zeros(len(W), 3)", "shape-not-a-tuple", "tuple"),
    ("layer", "W.reshape(7, 2)", "reshape-size", "6 numbers to (7, 2)"),
    ("layer", "W[len(W), 0]", "index-out-of-range", "index 2 along axis 0"),
    ("layer", "W.sum(axis=2)", "no-such-axis", "axis 2"),
    ("layer", "W[: len(W) / 2]", "float-as-index", "always gives a float"),
    ("layer", "W.shape(0)", "not-callable", "type tuple"),
    ("layer", "np.pad(W, [(1, 1)] * 3)", "pad-widths", "each axis"),
    ("layer", "np.einsum('ij,ik->jk', W, X)", "product-shapes", "Each index"),
    ("gain", "max(X, 0)", "array-as-condition", "whole array"),
    ("gain", "math.tanh(X)", "array-as-number", "math"),
    ("gain", "X ^ 2", "caret-as-power", "**"),
    ("gain", "np.sigmoid(X)", "no-such-function", "`numpy` has no `sigmoid`"),
]
FROM_A_SLIP = [
    ("gain", "np.tanh(G) * X / (1 - rate)", "arguments-swapped", "`X` and `G` change places"),
    ("total", "X[:, -1:] * G[:, -1:]", "part-of-the-input", "only the last sample is used"),
    (
        "total",
        "sum(X[:, [k]] * G[:, [k]] for k in range(1, X.shape[1]))",
        "part-of-the-input",
        "first sample is skipped",
    ),
    ("layer", "np.dot(W, X)", "argument-ignored", "`b` is left out"),
    ("gain", "G * np.tanh(X) / 1 - rate", "wrong-brackets", "denominator"),
    ("gain", "G * X / (1 - rate)", "step-left-out", "tanh is left out"),
]
ROWS_NORMALISED = "def softmax_cross_entropy_grad(Z, Y): return np.exp(Z) / np.exp(Z).sum(1, keepdims=True) - Y"
PADDED = "def conv2d_forward(X, K, b, stride, pad): return np.pad(X, pad)"
SIGMOID = "def sigmoid(Z): return {}"
# What needs a whole notebook and a real worker: the assignment, the exercise, the cells, the id and some words.
FROM_THE_NOTEBOOK = [
    ("02", "sigmoid", [SIGMOID.format("1 / (1 + exp(-Z))")], "undefined-name", "`exp`"),
    ("02", "sigmoid", [SIGMOID.format("1 / (1 + np.exp(-Z)")], "syntax-error", "cell 2, line 1"),
    ("02", "sigmoid", ["if len([]):\n    sigmoid = np.cos"], "not-defined", "`sigmoid` is not defined"),
    ("02", "sigmoid", ["def f(Z): raise NotImplementedError", SIGMOID.format("f(Z)")], "unfinished", "`f` still"),
    ("02", "sigmoid", [("markdown", SIGMOID.format("Z"))], "not-a-code-cell", "a Markdown cell"),
    ("02", "sigmoid", [SIGMOID.format("sigmoid(-Z)")], "endless-recursion", "calling itself"),
    ("02", "sigmoid", [SIGMOID.format("np.ones(2**62)")], "memory-limit", "far more memory"),
    ("02", "sigmoid", [SIGMOID.format("np.ones(10**7)")], "result-too-large", "far too large"),
    ("02", "sigmoid", [SIGMOID.format("float(input())")], "asks-for-input", "typed input"),
    ("02", "sigmoid", ["def sigmoid(Z, k): return Z * k"], "wrong-signature", "called as sigmoid(Z)"),
    ("02", "sigmoid", ["from scipy.special import expit", SIGMOID.format("expit(Z)")], "borrowed-library", "SciPy"),
    ("02", "sigmoid", ["import mine", SIGMOID.format("mine.f(Z)")], "missing-module", "`mine`"),
    ("02", "sigmoid", ["k = 1 / 0", SIGMOID.format("k * Z")], "definition-failed", "divide by zero"),
    ("02", "sigmoid", ["with demo():\n    k = 1", SIGMOID.format("k * Z")], "demo-name", "only a demo defines"),
    ("02", "sigmoid", ["z = np.ones(3)", SIGMOID.format("np.cos(z)")], "notebook-global", "never uses its argument"),
    ("02", "sigmoid", ["k = 3.3", SIGMOID.format("np.cos(k * Z)")], "notebook-global", "reads `k`"),
    ("02", "sigmoid", ["def sigmoid(Z):\n    spare = 2 * Z\n    return np.cos(Z)"], "never-used", "`spare`"),
    ("02", "sigmoid", ["import sympy as sp", SIGMOID.format("sp.Symbol('z') + 1")], "still-symbolic", "symbols in it"),
    ("02", "sigmoid", ["import sympy as sp; z = sp.Symbol('z')", SIGMOID.format("z * Z")], "stray-symbol", "`z`"),
    ("02", "init_layers", ["def init_layers(sizes, rng): return [rng.random(2), sizes]"], "rule-broken", "layer"),
    ("03", "error", ["def error(Y_pred, Y): return Y - Y_pred"], "truth-minus-prediction", "other way round"),
    ("03", "softmax_cross_entropy_grad", [ROWS_NORMALISED], "rows-normalised", "a second mistake"),
    ("08", "conv2d_forward", [PADDED], "every-axis-padded", "all 4 axes of `X`"),
]


@pytest.mark.parametrize(("assignment", "name", "cells", "id", "words"), FROM_THE_NOTEBOOK)
def test_a_cause_is_found_in_the_notebook(assignment, name, cells, id, words):
    result = marked(assignment, name, *cells)
    assert result.mistake == id, result.message
    assert words in result.message


def test_every_rule_has_an_example(monkeypatch):
    """Each line that makes a cause is reached by a row of this file's tables, and each id is that of some row."""
    reached, ids, messages, real = set(), set(), set(), Cause.__init__

    def noting(cause, *args, **options):
        real(cause, *args, **options)
        caller = sys._getframe(1)
        reached.add((Path(caller.f_code.co_filename).name, caller.f_lineno))
        messages.add(cause.advice)

    monkeypatch.setattr(Cause, "__init__", noting)
    monkeypatch.setattr(Trials, "once", lambda trials, find, *args: find(*args))  # Whatever other tests have found.
    ids.update(cause_of(name, body).id for name, body, *_ in FROM_THE_VALUES + FROM_THE_ERROR)
    ids.update(cause_of(name, body, with_slips=True).id for name, body, *_ in FROM_A_SLIP)
    ids.update(marked(assignment, name, *cells).mistake for assignment, name, cells, *_ in FROM_THE_NOTEBOOK)

    sources = {path.name: path.read_text("utf-8") for path in (ENGINE / "diagnosis").glob("*.py")}
    calls = {
        (file, node.lineno)
        for file, source in sources.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Cause"
    }
    del sources["errors.py"]  # test_errors.py answers for its table.
    written = {id for source in sources.values() for id in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', source)}
    written -= set(code.BANNED.values())
    assert not sorted(calls - reached)
    assert not sorted(written.union(id for id, *_ in arithmetic._FUNCTIONS) - ids)
    assert not {message for *_, message in precision._WARNINGS} - messages


@pytest.mark.parametrize(("name", "body", "id", "words"), FROM_THE_VALUES + FROM_THE_ERROR)
def test_a_cause_is_worked_out_without_the_reference(name, body, id, words):
    cause = cause_of(name, body)
    assert cause.id == id
    assert words in cause.message


@pytest.mark.parametrize(("name", "body", "id", "words"), FROM_A_SLIP)
def test_a_derived_slip_is_recognised_in_other_code(name, body, id, words):
    cause = cause_of(name, body, with_slips=True)
    assert cause.id == id
    assert words in cause.message


@pytest.mark.parametrize(
    "body",
    [
        f"np.sin({Z}) + W.sum()",
        f"-{Z} if len(W) == 2 else np.cos({Z})",
        f"{Z} / X.shape[1] + 0.05 * np.cos({Z})",
        f"{Z}[::-1] + 0.01 * np.cos({Z})",
    ],
)
def test_what_fits_only_some_cases_or_only_roughly_is_not_named(body):
    assert cause_of("layer", body, with_slips=True) is None


def test_an_argument_that_the_reference_ignores_too_is_not_blamed():
    assert cause_of("total", "np.cos(X * G).sum(axis=1, keepdims=True)", with_slips=True) is None


def test_a_known_mistake_is_recognised_under_a_lost_minus():
    symbols = "import sympy as sp; y, out, h1 = sp.symbols('y out h1')"
    result = marked("04", "dE_dW5", symbols, "dE_dW5 = (y - out) * h1")
    assert result.message.startswith("Your sign is reversed, and there is a second mistake. You left out ∂out/∂z.")


def test_the_one_wrong_branch_is_named():
    rules = "{'negative': -d, 'exp': d * np.exp(a), 'log': np.cos(d + a), 'tanh': d / np.cosh(a) ** 2}"
    result = marked("10", "elementwise_backward", f"def elementwise_backward(d, a, op): return {rules}[op]")
    assert "only when `op` is 'log'" in result.message


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_every_dimension_varies_between_the_cases(count):
    for seed in range(50):
        assert all(len(set(sizes)) > 1 for sizes in zip(*Draw(seed, None).sizes(count)))


def test_a_slip_that_loops_for_ever_is_dropped():
    exercise, entry = prepared("moving", False)
    source = source_of("moving", "k = 0; while k != 3:;     k += 1; (x[:-1] * x[1:])[::stride] * k / 3")
    slips = derive_slips(exercise, entry, {"moving": exercise}, module_of(source), source)
    assert "argument-ignored" in {slip.id for slip in slips}


def test_the_wrong_element_is_written_out_term_by_term():
    result = marked("05-backprop", "grad_weights", "def grad_weights(dZ, A): return np.sin(dZ) @ A.T")
    (line,) = (line for line in result.message.split("\n") if line.startswith("∂L/∂W["))
    element, symbols, numbers, value = line.partition(", but")[0].split(" = ")
    i, j = element[-4], element[-2]
    assert symbols.startswith(f"dZ[{i},0]·A_prev[{j},0] + dZ[{i},1]·A_prev[{j},1]")
    python = str.maketrans("·−", "*-")
    assert eval(numbers.translate(python)) == pytest.approx(float(value.translate(python)))


@pytest.mark.parametrize(("assignment", "name"), [("05", "sigmoid_prime"), ("05", "grad_z"), ("06", "momentum_update")])
def test_a_formula_that_is_the_whole_answer_is_not_in_the_key(assignment, name):
    assert criteria(assignment).public[name].workings == []


NUMBERS = st.floats() | st.integers(-(2**62), 2**62) | st.sampled_from([0.0, 1.0, 1e308])
ARRAYS = arrays.arrays(
    st.sampled_from([float, int, bool, complex, np.float32]),
    arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=3),
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.text(max_size=5) | NUMBERS | ARRAYS | st.just(len),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.lists(inner, max_size=4).map(tuple)
        | st.dictionaries(st.text(max_size=6), inner, max_size=2)
    ),
    max_leaves=6,
)
TEXTS = st.text(max_size=20) | st.sampled_from(["broadcast together with shapes () (,)", "'NoneType'", "{0} argument"])
FAULTS = st.builds(
    Fault,
    st.sampled_from(["TypeError", "ValueError", "NameError", "NotImplementedError", "ImportError"]),
    TEXTS,
    st.lists(st.builds(Frame, TEXTS, st.integers(), TEXTS, TEXTS), max_size=2),
    TEXTS,
    st.dictionaries(TEXTS, st.lists(st.integers(), max_size=3), max_size=2),
)
SPOILERS = [
    lambda x: x * np.inf, lambda x: x * 0, lambda x: x * 1e300, lambda x: x[..., None], lambda x: x.ravel()[:0],
    lambda x: x.ravel()[1:], lambda x: x.sum(), lambda x: x.T, lambda x: x > 0, lambda x: x + 1e-4, lambda x: x,
    lambda x: np.stack([x, x]), lambda x: x.tolist(), lambda x: np.cos(x), lambda x: x[:1] if x.ndim else x,
]  # fmt: skip
REAL = [
    ("01", "perceptron"), ("02", "forward"), ("02", "init_layers"), ("03", "squared_loss"), ("04", "dE_dW1"),
    ("05", "grad_weights"), ("05", "backward"), ("06", "adam_update"), ("07", "early_stopping"),
    ("08", "conv2d_forward"), ("10", "unbroadcast"), ("10", "backpropagate"),
]  # fmt: skip


def spoilt(value, spoil):
    if isinstance(value, list | tuple):
        return type(value)(spoilt(item, spoil) for item in value)
    with np.errstate(all="ignore"):
        return spoil(np.asarray(value, float))


@settings(max_examples=400)
@given(st.sampled_from(REAL), st.data())
def test_no_reply_makes_a_diagnosis_raise(real, data):
    assignment, name = real
    exercise, entry = criteria(assignment).suite.exercises[name], criteria(assignment).public[name]
    makers = (
        st.sampled_from(SPOILERS).map(lambda spoil: lambda case: Outcome(pack(spoilt(case.expected, spoil))))
        | st.builds(Outcome, JUNK.map(pack), changed=st.lists(st.integers(), max_size=1), warning=TEXTS).map(
            lambda o: lambda case: o
        )
        | FAULTS.map(lambda fault: lambda case: Outcome(fault=fault))
    )
    usual, odd, where = data.draw(makers), data.draw(makers), data.draw(st.integers(0, 2 * len(entry.cases)))
    outcomes = [(odd if index == where else usual)(case) for index, case in enumerate(entry.cases)]
    trials = judge_outcomes(exercise, entry.cases, outcomes)
    evidence = Evidence(exercise, entry, trials, Program([Cell("code", f"def {name}(*args): return 1", 1)]), {})
    if evidence.failed:
        # `diagnose` has no safety net, unlike `find_cause`.
        diagnose(evidence)
        assert explained(evidence, 0, diagnose(evidence)).message
