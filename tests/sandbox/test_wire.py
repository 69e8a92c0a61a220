"""Properties of the values and messages that cross between a worker and the trusted side."""

import io
import struct
from contextlib import suppress
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from chainrule.sandbox import protocol
from chainrule.trials import judge_outcomes, read_outcomes
from chainrule.values import MAX_DEPTH, TooLarge, pack, unpack
from support import criteria

DTYPES = st.sampled_from([bool, np.uint8, np.int32, np.int64, np.float32, np.float64])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
SCALARS = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats() | st.text(max_size=5)
VALUES = st.recursive(
    SCALARS | ARRAYS,
    lambda parts: st.lists(parts) | st.lists(parts).map(tuple) | st.dictionaries(st.text(max_size=2), parts),
    max_leaves=8,
)
TAGS = st.sampled_from(["array", "scalar", "tuple", "dict", "rng", "opaque", "function", "partial", "handle"])
TREES = st.recursive(
    SCALARS | st.binary(max_size=16) | st.sampled_from(["<f8", "|b1", "|O", "os", "system", -1, 2**62]),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(TAGS, parts, max_size=2),
    max_leaves=10,
)


def inbox():
    return protocol.Inbox(msgspec.msgpack.Decoder(protocol.FromWorker))


def is_plain(value):
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return not callable(value) and not getattr(value, "dtype", np.dtype(float)).hasobject


@given(VALUES, st.booleans())
def test_a_value_comes_back_as_it_went(value, text):
    codec = msgspec.json if text else msgspec.msgpack
    back = unpack(codec.decode(codec.encode(pack(value, text=text))))
    np.testing.assert_equal(back, value)
    if isinstance(value, np.ndarray):
        assert (back.shape, back.dtype) == (value.shape, value.dtype)


@given(TREES)
def test_any_tree_gives_a_plain_value_or_a_value_error(tree):
    with suppress(ValueError):
        assert is_plain(unpack(tree))


@pytest.mark.parametrize(
    "tree",
    [
        {"function": ["os", "system"]},
        {"array": ["|O", [1], b"\0" * 8]},
        {"array": ["<f8", [10**9, 10**9], b""]},
        {"array": ["<f8", [0, 10**18], b""]},
        {"array": ["<f8", [], "1e5"]},
        {"scalar": "text"},
        {"rng": float("inf")},
        {"dict": [[[], 1]]},
    ],
)
def test_forged_trees_are_refused(tree):
    with pytest.raises(ValueError):
        unpack(tree)


@given(st.binary(max_size=60))
def test_any_bytes_give_a_message_or_a_known_error(data):
    stream = io.BytesIO(struct.pack("<I", len(data)) + data)
    with suppress(ValueError, EOFError):
        assert isinstance(inbox().receive(stream.read), msgspec.Struct)


def test_an_overlong_message_is_refused_before_it_is_read():
    stream = io.BytesIO(struct.pack("<I", protocol.MAX_MESSAGE + 1) + b"rest")
    with pytest.raises(ValueError, match="too long"):
        inbox().receive(lambda count: stream.read(4))
    assert stream.read() == b"rest"


@given(st.lists(st.binary(max_size=40), max_size=5), st.integers(1, 200))
def test_messages_come_out_whole_however_the_bytes_arrive(payloads, at_a_time):
    stream, messages = io.BytesIO(), list(map(protocol.Ran, payloads))
    for message in messages:
        protocol.send(SimpleNamespace(sendall=stream.write), message)
    stream.seek(0)
    incoming = inbox()
    assert [incoming.receive(lambda count: stream.read(at_a_time)) for _ in messages] == messages
    with pytest.raises(EOFError):
        incoming.receive(stream.read)


def test_nesting_is_limited_in_both_directions():
    deep = []
    for _ in range(MAX_DEPTH + 5):
        deep = [deep]
    for convert in (pack, unpack):
        with pytest.raises(TooLarge):
            convert(deep)


@given(VALUES)
def test_no_arbitrary_value_passes_an_exercise(value):
    exercise, cases = criteria("00-warmup").suite.exercises["center"], criteria("00-warmup").public["center"].cases
    reply = msgspec.msgpack.encode([protocol.Outcome(pack(value))] * len(cases))
    assert any(trial.wrong for trial in judge_outcomes(exercise, cases, read_outcomes(reply, len(cases))))
