"""Slips that are read from the syntax tree, and diagnoses that must not guess."""

import runpy
from textwrap import dedent

import numpy as np
import pytest

from chainrule.diagnosis.order import SYNTAX_RULES
from chainrule.diagnosis.syntax_rules import first_broken
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.suite.compare import Mismatch, require_close
from chainrule.suite.fingerprint import fingerprint
from support import COURSE, ROOT, definitions, marked


def broken_rule(body):
    source = "def f(x, y, out=None):\n" + "".join(f"    {line}\n" for line in body.split("; "))
    return first_broken(SYNTAX_RULES, "f", Program([Cell("code", source, 1)]))


ROWS = "for row in x:;     for v in row:;         {};     out.append(t); return out"
SLIPS = [
    ("aliased-rows", 2, "t = [[0] * 2] * 3; t[x][y] = 1; return t"),
    ("aliased-rows", 2, "t = 3 * [np.zeros(2)]; t[x] += y; return t"),
    ("shared-object", 2, "a = b = []; a.append(x); b.append(y); return a, b"),
    ("shared-object", 5, "c = np.zeros(3); for k in x:;     c[k] = 1;     out.append(c); return out"),
    ("result-dropped", 2, "x.reshape(2, 3); return x"),
    ("result-dropped", 2, "x[0] == 1; return x"),
    ("never-reset", 5, "t = 0; " + ROWS.format("t += v")),
    ("never-reset", 5, "t = -np.inf; " + ROWS.format("t = max(t, v)")),
    ("overwritten-total", 4, "t = 0; for v in x:;     t = +v; return t"),
    ("overwritten-total", 4, "t = np.zeros(3); for i, j in np.ndindex(3, 2):;     t[i] = x[i, j]; return t"),
    ("reset-in-loop", 3, "for v in x:;     t = 0;     t += v; return t"),
    ("left-out-of-loop", 5, "t = 0; for v in x:;     e = v * v; t += e; return t"),
    ("left-out-of-loop", 4, "for k in x:;     y += 1; out[k] = y; return out"),
    ("loop-variable-misused", 3, "for v in x:;     v = 0; return x"),
    ("loop-variable-misused", 3, "for i in x:;     for i in y:;         out[i] += 1; return out"),
    ("scaled-on-every-pass", 5, "t = 0; for v in x:;     t += v;     t /= len(x); return t"),
    ("record-not-updated", 4, "top = x[0]; for k, v in enumerate(x):;     if v > top:;         out = k; return out"),
    ("argument-replaced", 3, "x = x - x.mean(); y = y - x.mean(); return x, y"),
    ("wrong-name-updated", 4, "d = y; for v in x:;     y = v * d;     out.append(d); return out"),
    ("return-in-loop", 3, "for v in x:;     if v:;         return 1;     else:;         return 0"),
]
HARMLESS = [
    "d = y; for v in x:;     y = v * d;     out.append(y); return out",
    "d = y; for v in x:;     y = v * d;     d = y; return d",
    "t = [0] * 3; t[x] += 1; return t",
    "t = [np.zeros(2)] * 3; t[x] = t[x] + y; return t",
    "a = b = 0; a += x; b += y; return a, b",
    "np.add.at(x, y, 1); np.maximum(x, 0, out=x); rng.shuffle(x); return x",
    "t = 0; for row in x:;     t = 0;     for v in row:;         t += v;     out.append(t); return out",
    "t = 0; for row in x:;     for v in row:;         t += v; return t",
    "t = np.zeros(9); k = 0; for row in x:;     for v in row:;         t[k] = v;         k += 1; return t",
    "t = np.zeros(3); for k, v in enumerate(x):;     t[k] = v; return t",
    "t = np.zeros(9); for i in range(3):;     k = 3 * i;     t[k] = x[i]; return t",
    "for k, v in enumerate(x):;     if v > y:;         return k; return -1",
    "for v in x:;     v = 2 * v;     out.append(v); return out",
    "for v in x:;     y = y * v; out.append(y); return out",
    "mean = x.mean(); x = x - mean; y = y - mean; return x, y",
]


@pytest.mark.parametrize(("id", "line", "body"), SLIPS)
def test_a_slip_is_found_with_its_line(id, line, body):
    found = broken_rule(body)
    assert found.id == id
    assert found.message.startswith(f"In cell 1, line {line}, ")


def test_every_rule_has_an_example():
    assert {rule.__name__.replace("_", "-") for rule in SYNTAX_RULES} == {id for id, *_ in SLIPS}


@pytest.mark.parametrize("body", HARMLESS)
def test_its_harmless_neighbour_is_not_blamed(body):
    assert broken_rule(body) is None


@pytest.mark.parametrize("source", [each for each in COURSE.sources() if each.id != "00-warmup"], ids=lambda s: s.id)
def test_no_right_answer_has_one(source):
    answers = runpy.run_path(str(ROOT / "tests/answers" / f"{source.stem}.py"))["RIGHT"]
    for name, code in [*answers, *definitions(source.id).items()]:
        assert first_broken(SYNTAX_RULES, name, Program([Cell("code", dedent(code), 1)])) is None, code


def test_the_slip_in_the_code_replaces_the_usual_reasons():
    code = """
    def one_hot(labels, n):
        table = [[0] * len(labels)] * n
        for s, label in enumerate(labels):
            table[label][s] = 1
        return np.array(table)
    """
    cause = marked("03", "one_hot", code).message.split("\n")[0]
    assert cause.startswith("Whole rows of your result are ones. In cell 2, line 3, `[[0] * len(labels)] * n` repeats")


def test_a_value_that_goes_nowhere_is_mentioned_only_when_no_cause_is_found():
    code = "def grad_bias(dZ):\n    spare = 2 * dZ\n    return {}.sum(1, keepdims=True)"
    assert "`spare` is worked out, and then never used" in marked("05", "grad_bias", code.format("np.cos(dZ)")).message
    assert "spare" not in marked("05", "grad_bias", code.format("-dZ")).message


def test_a_stray_symbol_is_named():
    code = "def training_step(W, b, X, y, lr): return W - lr * np.exp(W[0] + b3), b"
    result = marked("04", "training_step", "import sympy as sp; b1, b2, b3 = sp.symbols('b1:4')", code)
    assert result.mistake == "stray-symbol"
    assert "reads `b3` from outside" in result.message


def test_a_known_mistake_is_recognised_under_a_missing_mean():
    code = "def softmax_cross_entropy_grad(Z, Y): return np.exp(Z) / np.exp(Z).sum(1, keepdims=True) - Y"
    result = marked("03", "softmax_cross_entropy_grad", code)
    assert result.mistake == "rows-normalised"
    assert result.message.startswith("Your result lacks a division by m")


def test_an_error_of_the_same_type_is_not_taken_for_a_known_mistake():
    assert marked("05", "sigmoid_prime", "def sigmoid_prime(Z): return (Z + 0.5) ^ 2").mistake == "caret-as-power"


def test_a_fingerprint_has_an_errors_type_and_sizes_but_not_its_words():
    def of(error):
        return fingerprint(None, error)

    assert of("TypeError only size-1 arrays convert") == of("TypeError only 0-dimensional arrays can be converted")
    assert of("ValueError shapes (2,3) and (4,5)") == of("ValueError cannot combine (2, 3) with (4, 5)")
    assert of("ValueError shapes (2,3) and (4,5)") != of("ValueError shapes (3,2) and (4,5)")
    assert of("ValueError no") != of("TypeError no")


def test_the_worst_element_is_quoted():
    with pytest.raises(Mismatch, match=r"Your dW\[0, 1\] of entry 0 is 5, but it should be 2\."):
        require_close([(np.array([[1.001, 5]]), 0)], [(np.array([[1, 2]]), 0)], ("dW", "db"))


STANDARDIZE = """
def standardize(A, B):
    mean, sd = A.mean(1, keepdims=True), A.std(1, keepdims=True)
    return (A - mean) / ({0}), (B - mean) / ({0})
"""


@pytest.mark.parametrize("guard", ["sd + 1e-5", "np.sqrt(sd**2 + 1e-5)", "np.where(sd == 0, 1, sd)", "sd.clip(1e-8)"])
def test_any_small_guard_standardizes(guard):
    assert marked("06", "standardize", STANDARDIZE.format(guard)).status == "passed"


def test_a_guard_that_changes_small_deviations_does_not():
    assert marked("06", "standardize", STANDARDIZE.format("np.maximum(sd, 1)")).mistake == "small-deviations-raised"


def test_a_changed_argument_is_not_put_down_to_an_edge():
    result = marked("03", "error", "def error(Y_pred, Y):\n    Y_pred -= Y\n    return Y_pred")
    assert result.mistake == "changed-argument"
    assert "ordinary cases pass" not in result.message
