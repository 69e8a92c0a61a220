"""The public suite of 10-autodiff. Run it with pytest, or with `chainrule check`."""

from contextlib import suppress
from functools import partial

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, exercise


def stretches(draw):
    """Pairs of shapes: a small one, and one that it broadcasts to."""
    for n, m in draw.sizes(2):
        yield (n, 1), (n, m)
        yield (m,), (n, m)
    n, m, k = draw.random.permutation([2, 3, 4]).tolist()
    for shape in (n, m), (1, m), (1, 1), (1,), ():
        yield shape, (n, m)
    yield (n, 1), (k, n, m)
    yield (1, n, 1), (k, n, m)
    yield (m,), (k, n, m)
    yield (m,), (1, m)
    yield (), ()


def away_from_zero(draw, *shape):
    return np.asarray(draw.uniform(0.4, 2.5, *shape) * np.sign(draw.normal(*shape)))


@exercise(
    points=3,
    hints=[
        "Broadcasting does two things: it puts new axes in front, and stretches axes of length 1. Undo each in turn.",
        "One of those kinds of axis has to disappear, and the other has to stay, with length 1.",
    ],
)
def test_unbroadcast(draw):
    for shape, full in stretches(draw):
        yield Case(grad=draw.normal(*full), shape=shape)
    yield Case(grad=draw.blocks(2, MANY), shape=(2, 1)).edge("a long axis")
    yield Case(grad=draw.blocks(MANY, 2), shape=(2,)).edge("a long axis")


def operands(draw):
    """Either operand may be the one that is stretched, or both."""
    n, m, k = draw.random.permutation([2, 3, 4]).tolist()
    pairs = [((2, 3), (2, 3)), ((2, 3), (2, 1)), ((m,), (n, m)), ((n, 1), (1, m)), ((3, 3), (3,))]
    for one, other in [*pairs, ((), (n, m)), ((n, m), ()), ((k, 1, m), (n, 1))]:
        dout = draw.normal(*np.broadcast_shapes(one, other))
        yield Case(dout=dout, a=away_from_zero(draw, *one), b=away_from_zero(draw, *other))
    a, b = draw.integers(2, 7, 2, 3), draw.integers(2, 7, 3)
    yield Case(dout=draw.normal(2, 3), a=a, b=b).edge("integer input")
    yield Case(dout=draw.blocks(2, MANY), a=draw.blocks(2, MANY), b=away_from_zero(draw, 2, 1)).edge("a long axis")


@exercise(
    points=1, returns=("da", "db"), without=BY_HAND, hints=["The slopes could not be simpler. What about the shapes?"]
)
def test_add_backward(draw):
    yield from operands(draw)


@exercise(
    points=2,
    returns=("da", "db"),
    without=BY_HAND,
    hints=[
        "What is the slope of a product with respect to one of its factors?",
        "Each copy of a stretched element met a different partner. So which comes first: the slope, or the sum?",
    ],
)
def test_multiply_backward(draw):
    yield from operands(draw)
    a, b = draw.uniform(0.5, 2, 2, 3) * [[0, 1, 1], [1, 0, 1]]
    yield Case(dout=draw.normal(3), a=a, b=b).edge("values of exactly 0")


@exercise(
    points=2,
    returns=("da", "db"),
    without=BY_HAND,
    hints=["Hold one operand fixed, and differentiate by the other.", "Does the quotient rise or fall as b grows?"],
)
def test_divide_backward(draw):
    yield from operands(draw)
    dout, a = draw.normal(2, 3)
    yield Case(dout=dout, a=np.where([1, 0, 1], a, 0), b=away_from_zero(draw, 3)).edge("a numerator of exactly 0")
    yield Case(dout=dout, a=a, b=draw.integers(2, 9, 3) / 1e9).edge("a very small divisor")


@exercise(
    points=2,
    returns=("da", "db"),
    shapes={"a": "n k", "b": "k m"},
    without=BY_HAND,
    hints=[
        "Which outputs does a[i, j] affect, and with what coefficient in each?",
        "When n, k and m all differ, there is only one product with the right shape.",
    ],
)
def test_matmul_backward(draw):
    for n, k, m in draw.sizes(3):
        yield Case(dout=draw.normal(n, m), a=draw.normal(n, k), b=draw.normal(k, m))
    yield Case(dout=draw.normal(1, 1), a=draw.normal(1, 3), b=draw.normal(3, 1)).edge("a row times a column")
    yield Case(dout=draw.normal(2, 3), a=draw.normal(2, 1), b=draw.normal(1, 3)).edge("a column times a row")


@exercise(
    points=2,
    returns="da",
    shapes={"a": "n m"},
    without=BY_HAND,
    hints=[
        "Each element of a went into exactly one element of the output, with slope 1.",
        "NumPy lines shapes up from the right. Put the missing axis back in its place before you stretch it.",
    ],
)
def test_sum_backward(draw):
    for n, m in draw.sizes(2):
        yield Case(dout=draw.normal(m), a=draw.normal(n, m), axis=0)
        yield Case(dout=draw.normal(n), a=draw.normal(n, m), axis=1)
    for shape in (2, 3), (4,), ():
        yield Case(dout=draw.normal(), a=draw.normal(*shape), axis=None)
    yield Case(dout=draw.normal(), a=draw.normal(5), axis=0)
    yield Case(dout=draw.normal(2, 4), a=draw.normal(2, 3, 4), axis=1).edge("three axes")
    yield Case(dout=draw.normal(3), a=draw.integers(1, 9, 2, 3), axis=0).edge("integer input")
    yield Case(dout=draw.blocks(MANY), a=draw.blocks(2, MANY), axis=0).edge("a long axis")
    yield Case(dout=draw.normal(2), a=draw.blocks(2, MANY), axis=1).edge("a long axis")


@exercise(
    points=2,
    returns="da",
    without=BY_HAND,
    hints=["Each output depends on one input, so there is no sum.", "You are given the input a, not the output."],
)
def test_elementwise_backward(draw):
    for op in "negative", "exp", "log", "tanh":
        for shape in (2, 3), (3, 3), ():
            a = away_from_zero(draw, *shape)
            yield Case(dout=draw.normal(*shape), a=np.asarray(abs(a)) if op == "log" else a, op=op)
        yield Case(dout=draw.normal(4), a=draw.integers(2, 3, 4), op=op).edge("integer input")
    yield Case(dout=draw.normal(3), a=draw.integers(2, 9, 3) / 1e9, op="log").edge("the log of a very small number")
    yield Case(dout=draw.blocks(2, MANY), a=draw.blocks(2, MANY), op="tanh").edge("a long axis")


BINARY = ("add", "multiply", "divide", "matmul")
OPERATIONS = {name: getattr(np, name) for name in (*BINARY, "negative", "exp", "log", "tanh", "sum")}
OPERATIONS |= {f"sum_axis{axis}": partial(np.sum, axis=axis) for axis in (0, 1)}


class Graph:
    """An expression under construction, with the value of each node."""

    def __init__(self, *inputs):
        self.tape, self.values = [("input", ())] * len(inputs), list(inputs)

    def put(self, op, *parents):
        self.values.append(np.asarray(OPERATIONS[op](*(self.values[k] for k in parents))))
        self.tape.append((op, parents))
        return len(self.tape) - 1

    def tame(self, op, parents):
        """Whether this operation is defined here, and neither huge nor near a pole."""
        args = [self.values[k] for k in parents]
        if op in ("matmul", "sum_axis0", "sum_axis1") and any(arg.ndim != 2 for arg in args):
            return False
        if (op == "log" and args[0].min() < 0.3) or (op == "divide" and np.abs(args[1]).min() < 0.3):
            return False
        with suppress(ValueError):
            return np.abs(OPERATIONS[op](*args)).max() < 8
        return False

    def unused(self):
        used = {k for _, parents in self.tape for k in parents}
        return [k for k in range(len(self.tape)) if k not in used]

    def case(self):
        return Case(tape=self.tape, values=self.values)


def random_graph(draw, ops):
    """These operations, on parents picked at random, with the loose ends added up to one number."""
    n, m = draw.random.permutation([2, 3]).tolist()
    shapes = (n, m), (m, n), (n, 1), (m,), ()
    graph = Graph(*(away_from_zero(draw, *shape) for shape in shapes[1:]), draw.uniform(0.5, 1.5, *shapes[0]))
    for op in ops:
        for _ in range(200):
            # Favouring the latest nodes makes the graph deep.
            weights = np.arange(1.0, len(graph.tape) + 1)
            parents = draw.random.choice(len(weights), 1 + (op in BINARY), p=weights / weights.sum()).tolist()
            if graph.tame(op, parents):
                graph.put(op, *parents)
                break
    total, *others = [graph.put("sum", k) for k in graph.unused()]
    for k in others:
        total = graph.put("add", total, k)
    return graph


@exercise(
    points=6,
    returns="grads",
    without=BY_HAND,
    hints=[
        "One gradient is known before you start: that of the result with respect to itself.",
        "A node may hand its gradient on only when all its users have handed theirs to it. Which order ensures that?",
        "A node that is used twice gets two contributions. And a rule may return the very array that it was given, "
        "so changing one gradient in place can change another.",
    ],
)
def test_backpropagate(draw):
    chain = Graph(away_from_zero(draw, 2))
    chain.put("sum", chain.put("tanh", 0))
    yield chain.case()

    square = Graph(away_from_zero(draw, 3))
    square.put("sum", square.put("multiply", 0, 0))
    yield square.case()

    # Both inputs get a gradient through the sum first, and then one of them gets more.
    diamond = Graph(away_from_zero(draw, 2), away_from_zero(draw, 2))
    diamond.put("sum", diamond.put("multiply", diamond.put("tanh", 0), diamond.put("add", 0, 1)))
    yield diamond.case()

    # An inner node with two users, at different depths.
    skip = Graph(draw.normal(2, 3, scale=0.5), draw.normal(3, 2, scale=0.5), draw.normal(2, 1))
    shared = skip.put("add", skip.put("matmul", 0, 1), 2)
    skip.put("sum", skip.put("divide", shared, skip.put("exp", skip.put("tanh", shared))))
    yield skip.case()

    for _ in range(2):
        ops = draw.random.permutation([*OPERATIONS, *BINARY, "multiply"]).tolist()
        yield random_graph(draw, ops[:6]).case()
        yield random_graph(draw, ops[6:]).case()

    idle = Graph(away_from_zero(draw, 2), away_from_zero(draw, 2, 3))
    idle.put("exp", 0)
    idle.put("sum", idle.put("tanh", 0))
    yield idle.case().edge("nodes that the result does not depend on")

    whole = Graph(draw.integers(1, 3, 3), away_from_zero(draw, 3))
    whole.put("sum", whole.put("divide", 0, 1))
    yield whole.case().edge("integer input")

    long = Graph(away_from_zero(draw))
    for k in range(70):
        long.put("negative", k)
    yield long.case().edge("a long tape")
