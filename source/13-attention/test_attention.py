"""The public suite of 13-attention. Run it with pytest, or with `chainrule check`."""

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, exercise

QKV = {"Q": "... Tq d", "K": "... Tk d", "V": "... Tk dv"}

# The leading axes, Tq, Tk, d, dv, whether it is causal, and what is unusual.
LOOK_UPS = [
    ((), 2, 3, 5, 1, False, ""),
    ((), 3, 3, 2, 1, True, ""),
    ((2,), 4, 3, 6, 5, False, ""),
    ((2,), 4, 4, 3, 5, True, ""),
    ((3,), 3, 3, 3, 3, False, ""),
    ((3, 2), 4, 4, 5, 2, True, ""),
    ((2, 1, 3), 2, 4, 3, 2, False, "three leading axes"),
    ((1,), 3, 3, 2, 4, True, "a single sample"),
    ((2,), 1, 4, 3, 2, False, "a single query"),
    ((2,), 3, 1, 2, 4, False, "a single key"),
    ((2,), 1, 1, 3, 2, True, "a sequence of one token"),
    ((), 3, 2, 1, 4, False, "a single feature"),
    ((MANY,), 2, 2, 3, 1, True, f"a batch of {MANY} samples"),
    ((), 2, MANY, 3, 2, False, f"{MANY} keys"),
    ((), MANY, 3, 2, 2, False, f"{MANY} queries"),
    ((), 2, 3, MANY, MANY, False, f"{MANY} features"),
]


def look_ups(draw):
    """Q, K, V, causal and a label. The scores are modest, since a saturated softmax would hide most mistakes."""
    for lead, Tq, Tk, d, dv, causal, label in LOOK_UPS:
        Q, K = (np.sign(X) * (0.1 + np.abs(X) / 2).round(2) for X in (draw.blocks(*lead, T, d) for T in (Tq, Tk)))
        yield Q, (K / 10).round(3) if d == MANY else K, draw.blocks(*lead, Tk, dv), causal, label
    Q, K = draw.integers(1, 2, 2, 3, 2) * [1, -1], draw.random.permuted(np.tile([[-1], [0], [1]], (2, 1, 2)), axis=1)
    yield Q, K, draw.integers(-9, 9, 2, 3, 4), True, "integer input"


def loud_look_up(draw):
    """Three queries have scores beyond ±70,000. Three keys tie, and the last stands out."""
    Q, K = draw.logits(np.array([[70_000], [-70_000], [70_000], [0]]), 4, 1), np.array([[1.0], [1], [1], [1.25]])
    return Q, K, draw.normal(4, 2)


@exercise(
    points=1,
    returns="S",
    shapes={"Q": QKV["Q"], "K": QKV["K"]},
    hints=[
        "Start with no leading axes. The summed index c comes last in both arrays. Where does a product want it?",
        "Negative axis numbers count from the end, so they mean the same however many axes come first.",
    ],
)
def test_attention_scores(draw):
    for Q, K, _, _, label in look_ups(draw):
        yield Case(Q=Q, K=K).edge(label)


@exercise(
    points=3,
    returns="A",
    shapes={"S": "... Tq Tk"},
    hints=[
        "Get it right without the mask first. Which axis counts the keys, however many axes there are?",
        "Adding one number to a whole row leaves its softmax as it is. Which number makes the row safe?",
        "A score of 0 still gets weight, since e⁰ = 1. And a hidden score must play no part in making its row safe.",
    ],
)
def test_attention_weights(draw):
    for lead, Tq, Tk, _, _, causal, label in LOOK_UPS:
        if "feature" not in label:
            yield Case(S=draw.blocks(*lead, Tq, Tk), causal=causal).edge(label)
    yield Case(S=draw.integers(-3, 3, 2, 3, 3), causal=True).edge("integer input")
    yield Case(S=draw.integers(-3, 3, 2, 4), causal=False).edge("integer input")
    yield Case(S=draw.normal(3, 3) * (1 - np.eye(3)) + 0.0, causal=True).edge("scores of exactly 0")
    yield Case(S=draw.normal(3, 1).repeat(3, axis=1), causal=True).edge("equal scores")
    far_apart = np.array([[99_000], [-99_000], [0]])
    for causal in (False, True):
        yield Case(S=draw.logits(far_apart, 3, 3), causal=causal).edge("scores near ±100,000")
    yield Case(S=draw.logits(far_apart.T, 2, 3), causal=False).edge("scores near ±100,000 in one row")
    yield Case(S=draw.logits(99_000 * (1 - 2 * np.tri(3)), 3, 3), causal=True).edge("huge scores behind the mask")
    yield Case(S=draw.blocks(MANY, MANY), causal=True).edge(f"a sequence of {MANY} tokens")


@exercise(
    points=2,
    returns=("out", "A"),
    shapes=QKV,
    hints=[
        "Two of the three steps are functions that you have already written.",
        "In the average, the summed index j counts the keys. Where does it stand in A, and where in V?",
    ],
)
def test_attention_forward(draw):
    for Q, K, V, causal, label in look_ups(draw):
        yield Case(Q=Q, K=K, V=V, causal=causal).edge(label)
    for causal in (False, True):
        Q, K, V = loud_look_up(draw)
        yield Case(Q=Q, K=K, V=V, causal=causal).edge("huge scores")
    Q, K, V = (draw.blocks(70, width) for width in (2, 2, 1))
    yield Case(Q=Q, K=K, V=V, causal=True).edge("a sequence of 70 tokens")
    Q, K, V = draw.normal(3, 2) * [[1], [0], [1]] + 0.0, draw.normal(3, 2, scale=0.7), draw.normal(3, 2)
    yield Case(Q=Q, K=K, V=V, causal=True).edge("scores of exactly 0")


def shares(draw, lead, Tq, Tk, causal):
    """Rows that sum to 1, in numbers that can be retyped."""
    A = np.zeros((*lead, Tq, Tk))
    for row in np.ndindex(*lead, Tq):
        seen = row[-1] + 1 if causal else Tk
        A[row][:seen] = draw.probabilities(seen, 1).ravel()
    return A


@exercise(
    points=1,
    returns="dS",
    shapes={"dA": "... Tq Tk", "A": "... Tq Tk"},
    without=BY_HAND,
    hints=[
        "Work with one row. Split the sum in two: in the part with the Kronecker delta, only l = j survives.",
        "What is left of the other part is one number for each query. Test yourself: every row of dS sums to 0.",
    ],
)
def test_attention_weights_backward(draw):
    for lead, Tq, Tk, _, _, causal, label in LOOK_UPS:
        if MANY not in (*lead, Tq, Tk) and "feature" not in label:
            yield Case(dA=draw.normal(*lead, Tq, Tk), A=shares(draw, lead, Tq, Tk, causal)).edge(label)
    yield Case(dA=draw.integers(-5, 5, 2, 3), A=shares(draw, (), 2, 3, False)).edge("integer input")
    A = shares(draw, (), 2, 2, False)
    yield Case(dA=draw.blocks(2, MANY), A=A.repeat(MANY // 2, 1) / (MANY // 2)).edge(f"{MANY} keys")
    yield Case(dA=draw.blocks(MANY, 2), A=A.repeat(MANY // 2, 0)).edge(f"{MANY} queries")
    yield Case(dA=draw.blocks(MANY, 1, 2), A=A[:, None].repeat(MANY // 2, 0)).edge(f"a batch of {MANY} samples")


@exercise(
    points=4,
    returns=("dQ", "dK", "dV"),
    shapes={"dout": "... Tq dv", **QKV, "A": "... Tq Tk"},
    without=BY_HAND,
    hints=[
        "Go back one step at a time: from dout to dV and dA, from dA to dS, and from dS to dQ and dK.",
        "A key feeds a column of S, so its sum runs over the queries. Where does that index stand in dS?",
        "Which of the three inputs passed through the division on the way forward? And whose width is d?",
    ],
)
def test_attention_backward(draw):
    forward = draw.solution("13-attention").attention_forward
    for Q, K, V, causal, label in [*look_ups(draw), (*loud_look_up(draw), True, "huge scores")]:
        out, A = forward(Q, K, V, causal)
        yield Case(dout=draw.blocks(*out.shape), Q=Q, K=K, V=V, A=A).edge(label)
    Q, K, V, dout = (draw.integers(-2, 2, *shape) for shape in [(2, 3), (4, 3), (4, 2), (2, 2)])
    yield Case(dout=dout, Q=Q, K=K, V=V, A=forward(Q, K, V, False)[1]).edge("integer input")


# m, heads, T, the width of a head, and what is unusual.
HEADS = [
    (1, 2, 3, 2, ""),
    (2, 3, 4, 2, ""),
    (4, 2, 5, 3, ""),
    (3, 3, 3, 3, ""),
    (2, 1, 3, 4, "a single head"),
    (2, 4, 3, 1, "one feature in each head"),
    (3, 2, 1, 4, "a sequence of one token"),
    (MANY, 2, 3, 2, f"a batch of {MANY} samples"),
    (1, 2, MANY, 2, f"a sequence of {MANY} tokens"),
    (1, 34, 2, 3, "34 heads"),
]


@exercise(
    points=1,
    returns="H",
    shapes={"X": "m T d"},
    hints=[
        "Try it on np.arange(12).reshape(1, 3, 4) with two heads, and compare the result with the picture.",
        "Cutting one axis in two is one operation, and changing the order of the axes is another.",
    ],
)
def test_split_heads(draw):
    for m, heads, T, w, label in HEADS:
        yield Case(X=draw.blocks(m, T, heads * w), heads=heads).edge(label)
    yield Case(X=draw.integers(-9, 9, 2, 3, 4), heads=2).edge("integer input")


@exercise(
    points=1,
    returns="merged",
    shapes={"X": "m heads T w"},
    hints=[
        "Undo the steps of split_heads, last one first.",
        "reshape can join two axes only if they are neighbours. Which two have to be joined?",
    ],
)
def test_merge_heads(draw):
    for *shape, label in HEADS:
        yield Case(X=draw.blocks(*shape)).edge(label)
    yield Case(X=draw.integers(-9, 9, 2, 2, 3, 2)).edge("integer input")


@exercise(
    points=1,
    returns="out",
    shapes={"Q": "m Tq d", "K": "m Tk d", "V": "m Tk dv"},
    without=["loops"],
    hints=[
        "Your attention takes any leading axes. What if one of them counted the heads?",
        "All three inputs are cut up in the same way. Only one of attention's two results is put together again.",
    ],
)
def test_multihead_attention(draw):
    def case(m, Tq, Tk, d, dv, heads, causal):
        Q, K = draw.normal(m, Tq, d, scale=1), draw.normal(m, Tk, d, scale=1)
        return Case(Q=Q, K=K, V=draw.normal(m, Tk, dv), heads=heads, causal=causal)

    yield case(1, 2, 3, 4, 2, 2, False)
    yield case(1, 3, 3, 4, 4, 2, True)
    yield case(2, 4, 5, 6, 9, 3, False)
    yield case(3, 4, 4, 6, 4, 2, True)
    yield case(2, 3, 3, 4, 2, 1, True).edge("a single head")
    yield case(2, 1, 3, 4, 4, 4, False).edge("a single query")
    Q, K, V = (draw.integers(-2, 2, 2, 3, 4) for _ in range(3))
    yield Case(Q=Q, K=K, V=V, heads=2, causal=True).edge("integer input")
    Q, K, V = (np.tile(X, (1, 1, 2)) for X in loud_look_up(draw))
    yield Case(Q=Q, K=K, V=V, heads=2, causal=True).edge("huge scores")
    Q, K, V = (draw.blocks(1, 70, 2) for _ in range(3))
    yield Case(Q=Q, K=K, V=V, heads=2, causal=True).edge("a sequence of 70 tokens")


@exercise(
    points=1,
    returns="P",
    hints=[
        "Make the d/2 frequencies first. Every position meets every frequency: what shape do the angles have?",
        "Test yourself: row 0 is 0, 1, 0, 1, and so on, and the first clock turns by one radian at each step.",
    ],
)
def test_position_codes(draw):
    for T, d in [(3, 4), (5, 6), (4, 10), (8, 8)]:
        yield Case(T=T, d=d, base=draw.rate(5, 50))
    yield Case(T=1, d=4, base=draw.rate(5, 50)).edge("a sequence of one token")
    yield Case(T=3, d=2, base=draw.rate(5, 50)).edge("a single clock")
    yield Case(T=4, d=6, base=10_000).edge("an integer base")
    yield Case(T=MANY, d=4, base=draw.rate(500, 900)).edge(f"a sequence of {MANY} tokens")


def tokens(draw):
    """X, gamma, eps and a label. eps is large, so that it shows where an answer has put it."""

    def layer(X, label="", eps=None):
        gains = draw.blocks(X.shape[-1])
        return X, np.sign(gains) * (0.5 + np.abs(gains)).round(2), eps or draw.rate(), label

    for shape in [(2, 3), (1, 2, 4), (2, 4, 5), (3, 3, 3), (4, 2, 3)]:
        yield layer(draw.normal(*shape))
    yield layer(draw.normal(4), "no leading axes")
    yield layer(draw.normal(2, 3, 2, 4), "three leading axes")
    yield layer(draw.normal(3, 1, 4), "a sequence of one token")
    yield layer(draw.normal(2, 3, 1), "a single feature")
    yield layer(draw.integers(-9, 9, 2, 3, 4), "integer input")
    yield layer(draw.integers(-3, 3, 2, 1).repeat(4, axis=1) + 0.5, "a token whose features are all equal", 1e-5)
    yield layer((draw.distinct(2, 4) / 100).round(4), "features that hardly differ", 1e-5)
    yield layer(draw.logits(np.array([[40], [-40]]), 2, 4), "features far from 0")
    yield layer(draw.blocks(MANY, 2, 3), f"a batch of {MANY} samples")
    yield layer(draw.blocks(1, MANY, 3), f"a sequence of {MANY} tokens")
    yield layer(draw.blocks(2, MANY), f"{MANY} features")


@exercise(
    points=2,
    returns="out",
    shapes={"X": "... d"},
    hints=[
        "There is one mean and one σ for each token. Which axis do they use up, however many axes there are?",
        "A statistic has to line up with X again afterwards, so keep its axis. Test: gamma = 1, beta = 0 gives mean 0.",
    ],
)
def test_layernorm_forward(draw):
    for X, gamma, eps, label in tokens(draw):
        yield Case(X=X, gamma=gamma, beta=draw.blocks(len(gamma)), eps=eps).edge(label)


@exercise(
    points=3,
    returns=("dX", "dgamma", "dbeta"),
    shapes={"dout": "... d", "X": "... d"},
    without=BY_HAND,
    hints=[
        "Work out σ and X̂ again. Then start with dbeta and dgamma: every token of every sample uses them.",
        "Give a name to the gradient for X̂. The three terms in the bracket then make three terms of dX.",
        "The sums in dX run over the features, and those in dgamma do not. Test: each token's dX adds up to 0.",
    ],
)
def test_layernorm_backward(draw):
    for X, gamma, eps, label in tokens(draw):
        dout = draw.integers(-5, 5, *X.shape) if X.dtype.kind == "i" else draw.blocks(*X.shape)
        yield Case(dout=dout, X=X, gamma=gamma, eps=eps).edge(label)
