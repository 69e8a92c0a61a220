"""A set of cases reaches an answer as it was drawn, and any change to an argument is laid at the right call's door."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from chainrule.sandbox.observe import observe
from chainrule.sandbox.peer import Peer
from chainrule.suite import Case
from chainrule.suite.arguments import Arguments, encode_arguments
from chainrule.values import Seeded, pack, unpack

DTYPES = st.sampled_from([bool, np.uint8, np.int64, np.float32, np.float64, np.complex128])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
ATOMS = st.none() | st.booleans() | st.integers(-99, 99) | st.floats() | st.floats().map(np.float64) | st.text("ab")
VALUES = st.recursive(
    ATOMS | ARRAYS,
    lambda parts: st.lists(parts) | st.lists(parts).map(tuple) | st.dictionaries(st.text("ab"), parts),
    max_leaves=6,
)


def outcomes(function, *cases, **options):
    return observe(function, encode_arguments(cases), lambda frame: False, **options)


@given(st.lists(VALUES, max_size=3), st.sampled_from(["", "transposed", "strided"]))
def test_every_value_arrives_as_it_went(values, layout):
    cases = [Case(value=value) for value in values]
    for case in cases:
        case.layout = layout
    arguments = Arguments(encode_arguments(cases))
    np.testing.assert_equal([args[0] for args, _ in arguments.calls], values)
    assert arguments.is_untouched()


def test_arrays_are_writable_aligned_and_apart_even_if_one_is_given_twice():
    X = np.arange(3.0)
    calls = Arguments(encode_arguments([Case(flags=np.ones(3, bool), A=X, B=X), Case(A=X)])).calls
    sent = [array for args, _ in calls for array in args]
    assert all(array.flags.writeable and array.flags.aligned for array in sent)
    assert not any(np.shares_memory(one, other) for one in sent for other in sent if one is not other)


def test_functions_arrive_by_name():
    (outcome,) = outcomes(lambda f, g: f(0) + g(2), Case(f=np.cos, g=partial(np.multiply, 3)))
    assert unpack(outcome.value) == 7


@pytest.mark.parametrize(
    ("change", "position"),
    [
        ("X[1, 0] += 1e-9", 0),
        ("X.resize(4)", 0),
        ("layers[0][0] *= 2", 1),
        ("layers[0][1].fill(np.nan)", 1),
        ("layers[0][0] = layers[0][0] + 1", 1),
        ("layers[0][0] = layers[0][0].astype(object)", 1),
        ("layers.append(layers[0].pop())", 1),
        ("layers[0].reverse()", 1),
        ("layers.clear()", 1),
        ("state['t'] += 1", 2),
        ("state['m'][0] = 5", 2),
        ("state['new'] = 0", 2),
        ("X += 0.1; X -= 0.1", None),
        ("layers[0][0] = layers[0][0].copy()", None),
        ("X = X * 2; layers = layers[::-1]", None),
    ],
)
def test_a_change_is_noticed_in_that_call_alone(change, position):
    def answer(X, layers, state, changes):
        exec(change if changes else "", {"np": np, "X": X, "layers": layers, "state": state})
        return 0

    args = {"X": np.eye(2) / 3, "layers": [[np.ones((2, 2)), np.ones((2, 1))]], "state": {"t": 1, "m": np.zeros(2)}}
    seen = outcomes(answer, *(Case(**args, changes=changes) for changes in (False, True, False)))
    assert not any(outcome.fault for outcome in seen)
    assert [outcome.changed for outcome in seen] == [[], [] if position is None else [position], []]


@pytest.mark.parametrize(
    ("answer", "repeatable", "varies"),
    [
        (lambda X, rng: X + rng.random(), True, True),
        (lambda X, rng: X.__iadd__(rng.random()), True, True),
        (lambda X, rng: X + np.random.default_rng().random(), False, True),
        (lambda X, rng: X + np.random.default_rng(0).random(), True, False),
    ],
)
def test_a_random_call_is_repeated_on_fresh_arguments(answer, repeatable, varies):
    seen = outcomes(answer, *(Case(X=np.zeros(2), rng=Seeded(seed)) for seed in (1, 5)))
    assert [(outcome.repeatable, outcome.varies) for outcome in seen] == [(repeatable, varies)] * 2


def test_without_repeats_each_case_is_called_once():
    draws = []
    outcomes(lambda rng: draws.append(rng.random()), Case(rng=Seeded(1)), Case(rng=Seeded(2)), repeats=False)
    assert draws == [np.random.default_rng(seed).random() for seed in (1, 2)]


@given(st.lists(st.floats() | st.floats().map(np.float64)) | st.lists(st.integers(0, 2**64)))
def test_a_row_of_numbers_comes_back_the_same_each_time(row):
    assert pack(row, exact=False) == pack([number * 1 for number in row], exact=False)
    np.testing.assert_equal(np.array(unpack(pack(row, exact=False)), float), np.array(row, float))


def test_only_numpys_own_ufuncs_cross_by_name():
    peer = Peer(ask=None)
    assert peer.unpack(peer.pack(np.cos)) is np.cos
    assert peer.pack(np.frompyfunc(abs, 1, 1)) == {"handle": 0}
    with pytest.raises(ValueError):
        peer.unpack({"ufunc": "load"})
