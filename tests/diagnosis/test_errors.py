"""Every pattern over an error's text, provoked in the real NumPy and Python, so that a reworded error is noticed."""

import linecache
import math
import re
import warnings
from fractions import Fraction

import numpy as np
import pytest

from chainrule.diagnosis.errors import _TABLE, explain_error
from chainrule.sandbox.observe import fault_of

ERRORS = [
    ("A @ A", "product-shapes", "left side has 3 columns, and its right side 2 rows"),
    ("np.dot(A, A)", "product-shapes", "of (2, 3) and (2, 3)"),
    ("A @ 2", "product-shapes", "not an array"),
    ("2.0 @ 3.0", "product-shapes", "not an array"),
    ("np.tensordot(A, A, 1)", "product-shapes", "Each index"),
    ("np.einsum('ij,jk', A, A)", "product-shapes", "Each index"),
    ("np.einsum('ijk', A)", "product-shapes", "Each index"),
    ("np.einsum('ij,jk', A, A, optimize=True)", "product-shapes", "Each index"),
    ("v += A", "in-place-shapes", "of shape (2, 3) into an array of shape (3,)"),
    ("A[:, 0] = v", "assignment-shapes", "shape (3,) in a place of shape (2,)"),
    ("np.array([v, A[:, 0]])", "ragged-array", "different shapes"),
    ("A[0, 0] = v", "assignment-shapes", "in one element"),
    ("A.reshape(4, -1)", "reshape-size", "6 numbers to (4, "),
    ("if A > 0: pass", "array-as-condition", "one yes or no"),
    ("math.exp(v)", "array-as-number", "takes one number"),
    ("np.max(A, v)", "array-as-index", "is an axis"),
    ("A[0, 3]", "index-out-of-range", "index 3 along axis 1, which has only 3"),
    ("v.shape[1]", "index-out-of-range", "fewer axes"),
    ("[][0] = 1", "index-out-of-range", "end of a list"),
    ("[].pop()", "index-out-of-range", "end of a list"),
    ("v[0, 0]", "too-many-indices", "2 indices to an array that has 1"),
    ("v[0][0]", "number-as-array", "single number"),
    ("for k in len(v): pass", "number-as-array", "`range`"),
    ("v.sum(axis=1)", "no-such-axis", "axis 1 of an array that has 1"),
    ("A[v > 0]", "index-shapes", "index with"),
    ("A[[0, 1], [0, 1, 2]]", "index-shapes", "index with"),
    ("rows, columns = v.shape", "unpacking", "into 2 names, but there are not enough"),
    ("range(4 / 2)", "float-as-index", "always gives a float"),
    ("v[: 4 / 2]", "float-as-index", "always gives a float"),
    ("[1][0.0]", "float-as-index", "always gives a float"),
    ("np.pad(v, 2 / 2)", "float-as-index", "always gives a float"),
    ("v[1.0]", "float-as-index", "np.floor"),
    ("v[np.zeros(2)]", "float-as-index", "np.floor"),
    ("range(A.shape)", "tuple-as-size", "whole tuple"),
    ("np.zeros(2, 3)", "shape-not-a-tuple", "data type"),
    ("np.zeros(2, [3, 4])", "shape-not-a-tuple", "data type"),
    ("n = np.arange(3); n -= 0.5", "integer-in-place", "array of integers"),
    ("A ^ 2", "caret-as-power", "`**`"),
    ("0.5 ^ 2", "caret-as-power", "`**`"),
    ("A > 0 & A < 1", "bitwise-precedence", "brackets"),
    ("0.5 > 0 | 0.5", "bitwise-precedence", "brackets"),
    ("-(A > 0)", "boolean-arithmetic", "True and False"),
    ("np.arange(1, 3) ** -1", "integer-power", "negative power"),
    ("np.exp(Fraction(1))", "not-a-number", "not a number"),
    ("import sympy; math.exp(sympy.Symbol('x'))", "not-a-number", "SymPy"),
    ("2 * ...", "blank-answer", "still `...`"),
    ("[].append(1)[0]", "uses-none", "in place"),
    ("[].sort().copy()", "uses-none", "in place"),
    ("A(0)", "not-callable", "type numpy.ndarray"),
    ("A.sum / 2", "not-called", "Call it"),
    ("np.exp * 2", "not-called", "Call it"),
    ("np.sum + 1", "not-called", "Call it"),
    ("A.shape[0] = 1", "tuple-assignment", "cannot be changed"),
    ("np.random.default_rng().randn(2)", "generator-method", "no `randn`"),
    ("np.relu(A)", "no-such-function", "`numpy` has no `relu`"),
    ("[1].shape", "not-an-array", "list for `shape`"),
    ("A.exp()", "no-such-function", "no `exp`"),
    ("[1] * 0.5", "not-an-array", "as if it were an array"),
    ("[1] + 1", "not-an-array", "as if it were an array"),
    ("[[1]][0, 0]", "not-an-array", "as if it were an array"),
    ("-[1]", "not-an-array", "as if it were an array"),
    ("np.sum(A, keepdim=True)", "no-such-option", "`keepdim`"),
    ("abs(A, axis=0)", "no-such-option", "takes no options"),
    ("np.reshape()", "wrong-call", "`reshape`"),
    ("def f(): total += 1\nf()", "unset-variable", "`total`"),
    ("v[3:].max()", "empty-slice", "of nothing"),
    ("v[3:].argmax()", "empty-slice", "of nothing"),
    ("max([])", "empty-slice", "of nothing"),
    ("np.zeros(-1)", "negative-size", "size that you compute"),
    ("np.concatenate([A, A.T])", "joining-shapes", "do not line up"),
    ("np.stack([A, v])", "joining-shapes", "do not line up"),
    ("np.pad(v, -1)", "negative-size", "pad by"),
    ("np.pad(A, [(1, 1)] * 3)", "pad-widths", "each axis"),
    ("A.transpose(0, 2, 1)", "no-such-axis", "exactly once"),
    ("A.transpose(0, 0)", "no-such-axis", "exactly once"),
    ("math.exp(1000)", "overflow", "709"),
    ("math.e ** 1000", "overflow", "709"),
    ("math.log(0)", "log-of-zero", "logarithm of 0"),
    ("1 / len([])", "division-by-zero", "denominator"),
    ("class Layer: pass\nLayer().W", "missing-attribute", "`Layer` is asked for `W`"),
    ("class Layer: pass\nLayer()(A)", "not-callable", "`Layer`"),
    ("assert len(A) == 3", "own-assertion", "your own assertions"),
    ("A + A[:, 0]", "broadcast-shapes", "lacks an axis of length 1"),
    ("A + A.T", "broadcast-shapes", "turned round"),
    ("A * np.ones((3, 4))", "broadcast-shapes", "that is a matrix product"),
    ("A + np.ones((1, 2))", "broadcast-shapes", "along the wrong axis"),
    ("v + v[1:]", "broadcast-shapes", "comes out too short"),
]


def provoked(code):
    names = {"np": np, "math": math, "Fraction": Fraction, "A": np.ones((2, 3)), "v": np.ones(3)}
    linecache.cache["provoked"] = (0, None, code.split("\n"), "provoked")
    with pytest.raises(Exception) as caught, warnings.catch_warnings(action="ignore"):  # noqa: PT011
        exec(compile(code, "provoked", "exec"), names)
    return fault_of(caught.value, lambda frame: frame.f_globals is names)


@pytest.mark.parametrize(("code", "id", "words"), ERRORS, ids=[code for code, *_ in ERRORS])
def test_an_error_is_put_into_plain_words(code, id, words):
    cause = explain_error(fault := provoked(code))
    assert cause and cause.id == id, fault
    assert words in cause.message


def alternatives(pattern):
    """The pattern, cut at each | that is in no brackets."""
    found, depth = [""], 0
    for token in re.findall(r"\\.|\[[^]]*]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            found.append("")
        else:
            found[-1] += token
    return found


def test_every_pattern_is_the_first_to_match_some_real_error():
    unused = {alternative for pattern, *_ in _TABLE for alternative in alternatives(pattern)}
    for fault in (provoked(code) for code, *_ in ERRORS):
        text = f"{fault.kind}: {fault.text}"
        first = next((pattern for pattern, *_ in _TABLE if re.search(pattern, text, re.S)), "")
        unused -= {alternative for alternative in alternatives(first) if re.search(alternative, text, re.S)}
    # Python 3.14 rewords this error, and only a worker's own `input` raises the other: test_causes.py provokes it.
    assert unused <= {"math domain error", "expected a (?:positive|nonnegative) input", "EOFError: input"}
