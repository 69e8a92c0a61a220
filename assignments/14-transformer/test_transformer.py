"""The public suite of 14-transformer. Run it with pytest, or with `chainrule check`."""

from functools import cache, partial

import numpy as np

from chainrule.suite import BY_HAND, Case, exercise, require
from chainrule.suite.archives import read_arrays, require_arrays, require_finite
from chainrule.teaching.language_model import measure
from chainrule.teaching.text import ALPHABET, load_chapters

SEQUENCES = {"X": "m T d", "dout": "m T d"}

# The functions of 13-attention, which earned their points there. They are here so that a right one can stand in.

PASTE = ["Paste your own from 13-attention, with the functions that it calls. Its hints are in that lesson."]


def lookups(draw):
    for shape in (1, 2, 3), (1, 1, 3, 2), (2, 3, 4, 5):
        yield {name: draw.normal(*shape, scale=1) for name in "QKV"}


@exercise(points=0, returns=("out", "A"), hints=PASTE)
def test_attention_forward(draw):
    for arrays in lookups(draw):
        yield Case(**arrays, causal=True)
        yield Case(**arrays, causal=False)
    yield Case(**arrays | {"Q": (arrays["Q"] * 3000).round()}, causal=True).edge("very large scores")


@exercise(points=0, returns=("dQ", "dK", "dV"), hints=PASTE)
def test_attention_backward(draw):
    for arrays in lookups(draw):
        _, A = draw.solution("14-transformer").attention_forward(*arrays.values(), True)
        yield Case(dout=draw.normal(*arrays["V"].shape), **arrays, A=A)


@exercise(points=0, hints=PASTE)
def test_split_heads(draw):
    for m, T, heads, width in draw.sizes(4):
        yield Case(X=draw.distinct(m, T, heads * width), heads=heads)


@exercise(points=0, hints=PASTE)
def test_merge_heads(draw):
    for shape in draw.sizes(4):
        yield Case(X=draw.distinct(*shape))


@exercise(points=0, hints=PASTE)
def test_layernorm_forward(draw):
    for m, T, d in (1, 2, 3), (2, 1, 4), (2, 3, 5):
        yield Case(X=draw.distinct(m, T, d), gamma=draw.normal(d), beta=draw.normal(d), eps=draw.rate())


@exercise(points=0, returns=("dX", "dgamma", "dbeta"), hints=PASTE)
def test_layernorm_backward(draw):
    for m, T, d in (1, 2, 3), (2, 1, 4), (2, 3, 5):
        yield Case(dout=draw.normal(m, T, d), X=draw.distinct(m, T, d), gamma=draw.normal(d), eps=draw.rate())


# Layers.


def linear(draw, n_out, n_in, scale=1.0):
    return draw.normal(n_out, n_in, scale=scale), draw.normal(n_out, scale=scale)


def linear_inputs(draw):
    """W, b, X, and what is unusual about them."""
    yield *linear(draw, 2, 3), draw.normal(1, 2, 3), ""
    for m, T, n_in, n_out in draw.sizes(4):
        yield *linear(draw, n_out, n_in), draw.normal(m, T, n_in), ""
    yield *linear(draw, 2, 3), draw.normal(4, 3), "one leading axis"
    yield *linear(draw, 2, 3), draw.normal(2, 1, 4, 3), "three leading axes"
    yield *linear(draw, 2, 3), draw.normal(2, 1, 3), "a single position"
    yield *linear(draw, 1, 3), draw.normal(2, 2, 3), "a single output"
    yield *linear(draw, 3, 1), draw.normal(2, 2, 1), "a single feature"
    yield *linear(draw, 2, 3), draw.integers(-5, 5, 2, 2, 3), "integer input"


@exercise(
    points=1,
    calls=["Linear(W, b)", "forward(X)"],
    returns="Y",
    shapes={"W": "n_out n_in", "X": "m T n_in"},
    hints=[
        "The index j is summed over. Where does it stand in X, and where in W?",
        "`@` multiplies over the last axis of its left operand, however many axes come before it.",
    ],
)
def test_linear_forward(draw):
    for W, b, X, edge in linear_inputs(draw):
        yield Case(W=W, b=b, X=X).edge(edge)


@exercise(
    points=2,
    calls=["Linear(W, b)", "forward(X_before)", "forward(X)", "backward(dout)"],
    returns=("dX", "dW", "db"),
    shapes={"W": "n_out n_in", "X": "m T n_in", "dout": "m T n_out"},
    without=BY_HAND,
    hints=[
        "One of the three formulas needs something that backward is not given. Who had it, and where can it be kept?",
        "A matrix product sums over one index, and dW needs a sum over all the leading ones. Can you make those one?",
    ],
)
def test_linear_backward(draw):
    for W, b, X, edge in linear_inputs(draw):
        yield Case(W=W, b=b, X_before=draw.normal(*X.shape), X=X, dout=draw.normal(*X.shape[:-1], len(b))).edge(edge)


def backward_cases(draw, cases):
    for case in cases:
        yield Case(**case.args, dout=draw.normal(*case["X"].shape)).edge(case.label)


def mlp_case(draw, m, T, d, n_hidden, whole=False):
    """Some hidden neurons are on and some off, and none is at its kink."""
    while True:
        (W1, b1), (W2, b2) = linear(draw, n_hidden, d), linear(draw, d, n_hidden)
        X = draw.integers(-3, 3, m, T, d) if whole else draw.normal(m, T, d)
        Z = X @ W1.T + b1
        if Z.min() < 0 < Z.max() and np.abs(Z).min() > 1e-3:
            return Case(W1=W1, b1=b1, W2=W2, b2=b2, X=X)


def mlp_cases(draw):
    for sizes in (1, 2, 2, 3), *draw.sizes(4):
        yield mlp_case(draw, *sizes)
    yield mlp_case(draw, 2, 1, 3, 4).edge("a single position")
    yield mlp_case(draw, 2, 2, 3, 4, whole=True).edge("integer input")


NEW_MLP = "MLP(W1, b1, W2, b2)"


@exercise(
    points=1,
    calls=[NEW_MLP, "forward(X)"],
    returns="Y",
    shapes=SEQUENCES,
    hints=["The constructor has made three layers. What goes into each?"],
)
def test_mlp_forward(draw):
    yield from mlp_cases(draw)


@exercise(
    points=1,
    calls=[NEW_MLP, "forward(X)", "backward(dout)"],
    returns=("dX", "dW1", "db1", "dW2", "db2"),
    shapes=SEQUENCES,
    without=BY_HAND,
    hints=[
        "Which layer made the output? That one is handed dout.",
        "A Linear hands back three things. One travels on, and two are part of your result.",
    ],
)
def test_mlp_backward(draw):
    yield from backward_cases(draw, mlp_cases(draw))


def attention_sizes(draw):
    """(m, T, d, heads), and what is unusual about them."""
    yield (1, 2, 2, 1), ""
    yield (1, 2, 2, 2), ""
    yield (2, 3, 4, 2), ""
    yield (int(draw.integers(4, 5)), 7, 6, 3), ""
    yield (3, 5, 8, 2), ""
    yield (4, 4, 4, 4), ""
    yield (2, 1, 4, 2), "a single position"


def attention_weights(draw, d):
    return *linear(draw, 3 * d, d, 0.6), *linear(draw, d, d)


def attention_cases(draw):
    for (m, T, d, heads), edge in attention_sizes(draw):
        W_qkv, b_qkv, W_out, b_out = attention_weights(draw, d)
        X = draw.normal(m, T, d, scale=1)
        yield Case(W_qkv=W_qkv, b_qkv=b_qkv, W_out=W_out, b_out=b_out, heads=heads, X=X).edge(edge)


NEW_ATTENTION = "SelfAttention(W_qkv, b_qkv, W_out, b_out, heads)"


@exercise(
    points=1,
    calls=[NEW_ATTENTION, "forward(X)"],
    returns="Y",
    shapes=SEQUENCES,
    hints=[
        "Write down the shape after each step: project, cut, split, look up, merge, mix.",
        "Which comes first, cutting into thirds or splitting into heads? The other order pairs up other features.",
    ],
)
def test_self_attention_forward(draw):
    yield from attention_cases(draw)


@exercise(
    points=2,
    calls=[NEW_ATTENTION, "forward(X)", "backward(dout)"],
    returns=("dX", "dW_qkv", "db_qkv", "dW_out", "db_out"),
    shapes=SEQUENCES,
    without=BY_HAND,
    hints=[
        "Read your forward from its end, and answer each step. Every gradient has the shape of its value.",
        "What undoes merge_heads? And what undoes cutting an array into thirds?",
    ],
)
def test_self_attention_backward(draw):
    yield from backward_cases(draw, attention_cases(draw))


def block_cases(draw):
    # With two features, a norm's output hardly depends on its input.
    sizes = [((1, 2, 3, 1), ""), *(pair for pair in attention_sizes(draw) if pair[0][2] > 2)]
    for (m, T, d, heads), edge in sizes:
        norm1, norm2 = ((draw.uniform(0.5, 1.5, d), draw.normal(d, scale=0.5)) for _ in range(2))
        mlp = *linear(draw, d + 1, d), *linear(draw, d, d + 1)
        layers = {"norm1": norm1, "attention": attention_weights(draw, d), "norm2": norm2, "mlp": mlp}
        yield Case(**layers, heads=heads, X=draw.normal(m, T, d)).edge(edge)


NEW_BLOCK = "Block(norm1, attention, norm2, mlp, heads)"


@exercise(
    points=1,
    calls=[NEW_BLOCK, "forward(X)"],
    returns="Y",
    shapes=SEQUENCES,
    hints=["Follow the picture. At each +, which two things meet?", "Does the stream itself ever go through a norm?"],
)
def test_block_forward(draw):
    yield from block_cases(draw)


@exercise(
    points=2,
    calls=[NEW_BLOCK, "forward(X)", "backward(dout)"],
    returns=("dX", "dnorm1", "dattention", "dnorm2", "dmlp"),
    shapes=SEQUENCES,
    without=BY_HAND,
    hints=[
        "Walk through the picture from right to left. A + hands its gradient to both sides, and at a fork they add.",
        "Finish the gradient for U before you go on. Both the attention branch and the stream need all of it.",
        "`first, *others = ...` takes a layer's result apart.",
    ],
)
def test_block_backward(draw):
    yield from backward_cases(draw, block_cases(draw))


# Training and generating.


@exercise(
    points=2,
    returns=("w", "m", "v"),
    hints=[
        "The step uses the corrected means. Which ones does the next call need?",
        "With g = m = v = 0, only the decay is left. What should w become then, and what should m and v?",
    ],
)
def test_adamw_update(draw):
    def case(shape, t, **chosen):
        arrays = {name: draw.normal(*shape) for name in "wgm"} | {"v": draw.uniform(0.2, 3, *shape)}
        rates = {"lr": draw.rate(), "beta1": draw.rate(0.55, 0.7), "beta2": draw.rate(0.75, 0.95)}
        return Case(**arrays | {"t": t} | rates | {"eps": draw.rate(), "decay": draw.rate()} | chosen)

    for shape, t in ((2,), 2), ((2, 3), 3), ((3, 3), int(draw.integers(4, 7))), ((2, 3, 4), 1):
        yield case(shape, t)
    zeros = np.zeros(3)
    yield case((3,), 1, m=zeros, v=zeros, eps=1e-8).edge("the first step")
    yield case((3,), 1, g=zeros, m=zeros, v=zeros, eps=1e-8).edge("a gradient of exactly 0")
    yield case((3,), 1, g=draw.integers(2, 9, 3) / 1e8, m=zeros, v=zeros, eps=1e-8).edge("a tiny gradient")
    yield case((3,), 1, g=draw.integers(2, 9, 3) * 1e3).edge("a large gradient")
    yield case((3,), 2, decay=0.0).edge("no decay")
    yield case((3,), 1500, beta2=0.999).edge("a late step")
    yield case((3,), 2, w=draw.integers(1, 9, 3), g=draw.integers(1, 9, 3)).edge("integer input")


@exercise(
    points=1,
    returns="lr",
    hints=[
        "Try t = warmup and t = total. You should get the peak, and 0.",
        "The cosine starts when the warm-up ends. And what does a cosine do after half a wave?",
    ],
)
def test_warmup_cosine(draw):
    for warmup, total in (4, 11), (int(draw.integers(20, 40)), int(draw.integers(90, 300))):
        peak = draw.rate(1.1, 3)
        for t in 1, warmup - 1, warmup, warmup + 1, warmup + 2, total - 2, total:
            yield Case(t=t, peak=peak, warmup=warmup, total=total)
        for t in total + 1, 2 * total:
            yield Case(t=t, peak=peak, warmup=warmup, total=total).edge("a step after the last")
    yield Case(t=2, peak=peak, warmup=0, total=5).edge("no warm-up")
    yield Case(t=7, peak=peak, warmup=9, total=10).edge("a warm-up that takes nearly all the steps")


@exercise(
    points=2,
    returns=("out", "K", "V"),
    shapes={"Q": "m heads n d", "K_old": "m heads c d"},
    hints=[
        "Which axis counts the tokens? That is the one along which the cache grows.",
        "Your attention_forward can only make a square mask. Row i of this one ends at key c + i.",
        "Either make the mask yourself, or take the queries one at a time, each with just the keys that it may see.",
    ],
)
def test_cached_attention(draw):
    def case(m, heads, n, c, d):
        new = {name: draw.normal(m, heads, n, d, scale=1) for name in ("Q", "K_new", "V_new")}
        return Case(**new, K_old=draw.normal(m, heads, c, d, scale=1), V_old=draw.normal(m, heads, c, d))

    for sizes in (1, 1, 1, 2, 2), (1, 1, 2, 1, 3), (2, 3, 1, 4, 5), (3, 2, 4, int(draw.integers(6, 7)), 5), (3,) * 5:
        yield case(*sizes)
    yield case(1, 2, 3, 0, 2).edge("an empty cache")
    yield case(1, 1, 2, 70, 2).edge("a long cache")
    extreme = case(1, 2, 3, 2, 1)
    keys = 100.0 + np.arange(5)[:, None] * [[[[1]], [[-1]]]]
    arrays = {
        "Q": draw.integers(500, 900, 1, 2, 3, 1) * [[1.0], [-1], [1]],
        "K_old": keys[:, :, :2],
        "K_new": keys[:, :, 2:],
    }
    yield Case(**extreme.args | arrays).edge("very large scores")


# The capstone. The grader runs the model on chapters that are not here.

OF_BLOCKS = {
    **dict.fromkeys(["gamma1", "beta1", "b_out", "gamma2", "beta2", "b2"], "d"),
    **{"W_qkv": "3d d", "b_qkv": "3d", "W_out": "d d", "W1": "n_hidden d", "b1": "n_hidden", "W2": "d n_hidden"},
}
SHAPES = {"E": "V d", "P": "T d", "gamma": "d", "beta": "d", "W": "V d", "b": "V"}
SHAPES |= {name: f"blocks {shape}" for name, shape in OF_BLOCKS.items()}
NAMES = [*SHAPES, "heads"]
LIMITS = {"T": (8, 64), "d": (1, 128), "blocks": (1, 4), "n_hidden": (1, 512)}


def well_formed(result, case):
    arrays = require_arrays(result, NAMES)
    require_finite(arrays)

    def require_shape(name, fits, numbers=""):
        wanted = f"({', '.join(SHAPES[name].split())}){numbers}"
        require(fits, f"Your {name} has shape {arrays[name].shape}, but it should be {wanted}.", "weights-shape")

    sizes = {"V": len(ALPHABET)}
    for name in "P", "b1":
        require_shape(name, arrays[name].ndim == 2)
        sizes |= zip(SHAPES[name].split(), arrays[name].shape)
    for name, (least, most) in LIMITS.items():
        message = f"Your model has {name} = {sizes[name]}, and {least} to {most} are allowed."
        require(least <= sizes[name] <= most, message, "weights-shape")
    sizes["3d"] = 3 * sizes["d"]
    for name, dimensions in SHAPES.items():
        shape = tuple(sizes[dimension] for dimension in dimensions.split())
        require_shape(name, arrays[name].shape == shape, f" = {shape}")
    heads = arrays["heads"]
    fits = heads.size == 1 and heads.item() in range(1, 17) and sizes["d"] % heads.item() == 0
    require(fits, f"Your `heads` should be one whole number, up to 16, that divides d = {sizes['d']}.", "weights-shape")


validation_text = cache(partial(load_chapters, "validation"))


def by_validation(result, case):
    loss, report = measure(result, validation_text(), "validation", **case.args)
    report += " That is only an estimate: the grade comes from test chapters that you do not have."
    require(loss <= case["full"], report, "loss-too-high", minor=loss <= case["half"])
    return report


@exercise(
    points=4,
    file="model.npz",
    probe=partial(read_arrays, NAMES, 8),
    judge=well_formed,
    estimate=by_validation,
    hints=[
        "Once every check above passes, run all the cells from the top. The lesson's own settings are enough.",
        "If the loss is still falling at the end, train for more steps. If it jumps about, lower the peak.",
    ],
)
def test_model(draw):
    yield Case(full=1.8, half=2.0)
