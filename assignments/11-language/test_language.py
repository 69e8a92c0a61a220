"""The public suite of 11-language. Run it with pytest, or with `chainrule check`.

`sample_token` is judged by how often it gives each token, so any way of drawing passes. A right answer fails those
tests less than once in 10⁹ times.
"""

import math

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, Wrong, arrays, as_array, exercise, require, require_close


def require_integers(*parts):
    require(
        all(np.asarray(part).dtype.kind in "iu" for part in parts),
        "Your values are right, but they are floats. Tokens are used as indices, so they have to be integers. An "
        "array from np.zeros or np.empty holds floats unless you ask for another type.",
        "tokens-as-floats",
        minor=True,
    )


def judge_merged(result, case):
    require_close(result, case.expected, "merged")
    require_integers(result)


@exercise(
    points=3,
    returns="merged",
    judge=judge_merged,
    hints=[
        "Build a new sequence as you read the old one. How far do you move on after a merge, and how far otherwise?",
        "Try yours by hand on three equal tokens, and on a sequence whose last token is the pair's first.",
    ],
)
def test_merge_pair(draw):
    def case(letters, pair="ab", names=None):
        token_of = dict(zip("abcd*", names or (draw.random.permutation(9) + 1).tolist()))
        tokens = np.array([token_of[letter] for letter in letters])
        return Case(tokens=tokens, pair=(token_of[pair[0]], token_of[pair[1]]), new=int(draw.integers(20, 99)))

    yield case("cabdbac")
    yield case("abcaabbacbd")
    yield case("cababdab")
    yield case("caaadaacad", "aa")
    yield case("daaaacaaaaad", "aa")
    yield case("cbabdca").edge("a last token that could begin the pair")
    yield case("bcabda").edge("a sequence that ends and begins with the halves of the pair")
    yield case("acbda").edge("a pair that does not occur")
    yield case("ab").edge("nothing but the pair")
    yield case("a").edge("a single token")
    yield case("cabadb", names=[0, 3, 5, 1]).edge("the token 0")
    yield case("cabcd", names=[4, 3, 0, 1]).edge("the token 0")
    yield case("cbabadab", names=[1, 2, 11, 22]).edge("tokens of several digits")
    yield case("cdabcbadd", names=[1, 2, 311, 222]).edge("tokens of several digits")
    yield case("a" * (MANY + 1), "aa").edge("a long run of one token")


def judge_windows(result, case):
    require_close(result, case.expected, ("inputs", "targets"))
    require_integers(*result)


@exercise(
    points=2,
    returns=("inputs", "targets"),
    shapes={"tokens": "n", "starts": "m"},
    judge=judge_windows,
    hints=[
        "Work with one start first. At which positions of the text do its inputs lie, and at which its targets?",
        "Every position of a window has a target, and the last of them lies outside the window.",
    ],
)
def test_windows(draw):
    def case(n, starts, T):
        return Case(tokens=draw.random.permutation(n + 20)[:n], starts=np.array(starts), T=T)

    yield case(9, [4, 1], 3)
    yield case(12, [2, 7, 0, 5], 2)
    yield case(14, draw.random.permutation(7)[:3], 5)
    yield case(11, [5, 1, 2], 3)
    yield case(8, [4, 0], 3).edge("a window that reaches the end of the text")
    yield case(9, [3, 1, 3], 4).edge("a repeated start")
    yield case(8, [2], 4).edge("a single window")
    yield case(6, [3, 0, 2], 1).edge("T = 1")
    yield case(MANY + 4, [2, 0], MANY).edge("a long window")


@exercise(
    points=2,
    returns="P",
    shapes={"tokens": "n"},
    hints=[
        "Count first, and check that your counts add up to n − 1. Which index of the table is the earlier token?",
        "`a[index] += 1` adds only once to a place that the index names twice.",
        "Each row is a distribution of its own, also after alpha has gone in.",
    ],
)
def test_bigram_probabilities(draw):
    def case(pattern, V, alpha=None):
        names = draw.random.permutation(max(pattern) + 1)
        return Case(tokens=names[pattern], V=V, alpha=alpha or draw.rate())

    yield case([0, 1, 0, 1, 1, 2], 3)
    yield case([0, 1, 2, 0, 1, 2, 0, 3, 3, 1, 2], 4)
    yield case([1, 0, 0, 0, 0, 1, 0], 2, draw.rate(1.2, 1.9))
    yield case([4, 0, 1, 0, 1, 3, 0, 2, 1], 5)
    yield case([0, 1, 0, 1, 1], 4).edge("tokens that never occur")
    yield Case(tokens=np.array([3, 1, 3, 1, 1]), V=4, alpha=draw.rate()).edge("tokens that never occur")
    yield case([0, 1, 0, 1, 1, 2], 3, 2).edge("a whole number as alpha")
    yield case([0], 2).edge("a single token")
    yield case([0] * MANY + [1] * MANY, 2).edge("a long text")


def predictions(draw):
    def case(Z):
        m, T, V = Z.shape
        # Neighbours differ, so that targets that are shifted or transposed show.
        targets = (draw.integers(0, V - 1) + np.arange(T) + np.arange(m)[:, None] ** 2 * (V - 1)) % V
        return Case(Z=Z, targets=targets)

    for m, T, V in draw.sizes(3):
        yield case(draw.normal(m, T, V))
    yield Case(Z=draw.normal(2, 4, 5), targets=draw.integers(1, 2, 2, 4)).edge("tokens that are never a target")
    yield case(draw.normal(1, 3, 4)).edge("a single sample")
    yield case(draw.normal(3, 1, 4)).edge("T = 1")
    yield case(draw.integers(-4, 4, 2, 3, 4)).edge("integer input")
    yield case(draw.logits(990, 2, 2, 3)).edge("logits near 1000")
    yield case(draw.logits(np.array([[[990], [-990]], [[-990], [0]]]), 2, 2, 3)).edge("logits of very different sizes")
    sure = draw.logits(np.array([900, -900, 0]), 1, 2, 3)
    yield Case(Z=sure, targets=np.array([[1, 2]])).edge("targets that the model all but rules out")


@exercise(
    points=2,
    returns="loss",
    shapes={"Z": "m T V", "targets": "m T"},
    hints=[
        "Each position is a classification of its own. Along which axis do its classes lie?",
        "From each position you need one logit, the target's. How many numbers should that leave you with?",
        "Test yourself: if all the logits are equal, the loss is ln V, whatever m and T are.",
    ],
)
def test_sequence_loss(draw):
    yield from predictions(draw)


@exercise(
    points=2,
    returns="dZ",
    shapes={"Z": "m T V", "targets": "m T"},
    without=BY_HAND,
    hints=[
        "The derivative of ln u is u′/u. What is left of the sum in the numerator?",
        "The Kronecker delta changes one element at each position. Afterwards, that position's V values sum to 0.",
    ],
)
def test_sequence_loss_grad(draw):
    yield from predictions(draw)


def repeating(draw, m, T, V):
    """Tokens that repeat both within a sample and between samples, and include the last of the vocabulary."""
    tokens = draw.integers(0, V - 2, m, T)
    tokens[0, :2] = tokens[-1, -1] = V - 1
    return tokens


@exercise(
    points=1,
    returns="out",
    shapes={"E": "V d", "tokens": "m T"},
    hints=["No arithmetic is needed. What does NumPy do when an index is itself an array of integers?"],
)
def test_embedding_forward(draw):
    for m, T, d, V in draw.sizes(4):
        yield Case(E=draw.normal(V, d), tokens=repeating(draw, m, T, V))
    yield Case(E=draw.normal(4, 2), tokens=np.array([[3, 0, 1]])).edge("a single sample")
    yield Case(E=draw.normal(4, 2), tokens=np.array([[3], [0], [1]])).edge("T = 1")
    yield Case(E=draw.normal(4, 1), tokens=repeating(draw, 2, 3, 4)).edge("d = 1")
    yield Case(E=draw.blocks(MANY, 2), tokens=np.array([[MANY - 1, 0, 256]])).edge("a large vocabulary")


@exercise(
    points=3,
    returns="dE",
    shapes={"dout": "m T d", "tokens": "m T"},
    without=BY_HAND,
    hints=[
        "Each position read one row of E. Which row should get that position's gradient?",
        "Work the picture's example with your code. What happens to the token that occurs twice?",
        "`a[index] += b` adds only once to a place that the index names twice. Loops have no such trouble, and NumPy "
        "has a tool for it too.",
    ],
)
def test_embedding_backward(draw):
    for m, T, d, V in [(2, 3, 2, 4), *draw.sizes(4)]:
        yield Case(dout=draw.normal(m, T, d), tokens=repeating(draw, m, T, V), V=V)
    yield Case(dout=draw.normal(2, 2, 3), tokens=np.array([[2, 0], [3, 1]]), V=4)
    yield Case(dout=draw.normal(2, 3, 2), tokens=repeating(draw, 2, 3, 3), V=5).edge("last tokens that never occur")
    yield Case(dout=draw.normal(1, 3, 2), tokens=np.array([[3, 0, 3]]), V=4).edge("a single sample")
    yield Case(dout=draw.normal(3, 1, 2), tokens=np.array([[3], [0], [3]]), V=4).edge("T = 1")
    yield Case(dout=draw.normal(2, 3, 1), tokens=repeating(draw, 2, 3, 4), V=4).edge("d = 1")
    yield Case(dout=draw.integers(-9, 9, 2, 3, 2), tokens=repeating(draw, 2, 3, 4), V=4).edge("integer input")
    yield Case(dout=draw.normal(1, 3, 2), tokens=np.array([[MANY - 1, 0, 256]]), V=MANY).edge("a large vocabulary")


@exercise(
    points=2,
    returns=("dX", "dW", "db"),
    shapes={"dZ": "m T n_out", "X": "m T n_in", "W": "n_out n_in"},
    without=(*BY_HAND, "nested loops"),
    hints=[
        "The layer cannot tell a position from a sample. What if the two axes were one?",
        "For each gradient, list the indices that it keeps. Every other index is summed.",
    ],
)
def test_dense_backward(draw):
    yield from arrays(draw)


def drawn(answer, z, temperature, top_k, rng):
    """Many calls. Only the last gets z itself, so that an answer that changes z is still judged on its draws."""
    count = {3: 20, 39: 400}.get(len(z), 250)  # The edge cases have three logits, and need few draws.
    tokens = [answer(z.copy(), temperature, top_k, rng) for _ in range(count - 1)]
    return None if tokens[0] is None else [*tokens, answer(z, temperature, top_k, rng)]


def boltzmann(z, temperature, kept):
    odds = [math.exp((z[v] - max(z[kept])) / temperature) if v in kept else 0 for v in range(len(z))]
    return np.divide(odds, sum(odds))


def surprise(counts, chances):
    """By Chernoff's bound, a count as far off as the worst of these turns up less than exp(-surprise) of the time."""
    total = counts.sum()
    return max(
        sum(
            seen * math.log(seen / max(total * due, 1e-300))
            for seen, due in ((count, p), (total - count, 1 - p))
            if seen
        )
        for count, p in zip(counts.tolist(), chances.tolist())
    )


def suspects(z, temperature, top_k):
    """The chances that each known mistake would give, with its id and what to say."""
    V, ranked = len(z), np.argsort(-z)
    k = top_k or V
    kept = ranked[:k]
    due = boltzmann(z, temperature, kept)
    place = "the token's place in a sorted or shortened list. Return its index in z."
    yield (
        boltzmann(-z, temperature, ranked[-k:]),
        "sign-reversed",
        "a reversed sign. A larger logit is a likelier token.",
    )
    for order in (kept, kept[::-1], np.sort(kept)):
        yield np.pad(due[order], (0, V - k)), "place-for-token", place
    flat = "chances that are too even. The usual causes are softmax taken twice, and a draw that ignores its result."
    for logits in (0 * z, due):
        yield boltzmann(logits, 1, kept), "too-even", flat
    if k == V:
        # Among a few kept tokens, too many other faults look like these.
        yield boltzmann(z, 1, kept), "temperature-ignored", "a temperature of 1. It has to act on the logits."
        yield (
            boltzmann(z, 1 / temperature, kept),
            "temperature-multiplied",
            "logits that are multiplied by the temperature. A high temperature should make the chances more equal.",
        )
        return
    cut = f"Exactly top_k = {k} should stay."
    yield boltzmann(z, temperature, ranked), "top-k-ignored", f"keeping all the tokens. {cut}"
    for count in {max(k - 1, 1), k + 1} - {k}:
        yield boltzmann(z, temperature, ranked[:count]), "top-k-off-by-one", f"keeping {count} tokens. {cut}"
    yield (
        boltzmann(z, temperature, ranked[-k:]),
        "smallest-kept",
        "keeping the smallest logits. A sort puts those first.",
    )
    yield (
        boltzmann(z, temperature, np.arange(k)),
        "first-kept",
        "keeping the first top_k tokens, and not the likeliest.",
    )
    yield (
        boltzmann(np.where(z >= z[kept[-1]], z, 0), temperature, ranked),
        "logits-zeroed",
        "setting the other logits to 0. That does not rule a token out, since e⁰ is 1.",
    )


def judge_draws(result, case):
    z, temperature, top_k = case["z"].astype(float), case["temperature"], case["top_k"]
    tokens = as_array(result, "token")
    require(tokens.ndim and tokens.size == len(tokens) > 0, "Return a single token, and not an array.", "not-one-token")
    tokens = tokens.ravel()
    for token in tokens[(tokens[..., None] != np.arange(len(z))).all(axis=-1)][:1]:
        raise Wrong(f"You return {token:g}, but a token is an index into z, from 0 to {len(z) - 1}.", "not-an-index")
    counts = np.bincount(tokens.astype(int), minlength=len(z))
    due = boltzmann(z, temperature, np.argsort(-z)[:top_k])
    if surprise(counts, due) < 27:
        require_integers(result)
        return
    ruled_out = counts * (due == 0)
    worst = (ruled_out if ruled_out.any() else np.abs(counts - due * len(tokens))).argmax()
    found = f"In {len(tokens)} calls, you give token {worst} {counts[worst]} times."
    found += f" Its chance should be {due[worst]:.0%}."
    if counts.max() == len(tokens):
        reason = "The usual causes are taking the largest, making a new generator in each call, and overflow."
        raise Wrong(f"{found} You only ever give token {counts.argmax()}. {reason}", "always-the-same")
    # A mistake is named only if it fits, and makes these counts far likelier than any other does.
    fits = [
        (counts @ np.log(chances + 1e-300), id, reason)
        for chances, id, reason in suspects(z, temperature, top_k)
        if surprise(counts, chances) < 7
    ]
    if fits:
        best, id, reason = max(fits)
        if all(other == id or likelihood < best - 3 for likelihood, other, _ in fits):
            raise Wrong(f"{found} Your counts fit {reason}", id)
    reason = "Check that the chances of the kept tokens sum to 1, and that your draw follows them."
    raise Wrong(f"{found} {reason}", "wrong-chances")


@exercise(
    points=3,
    returns="token",
    probe=drawn,
    judge=judge_draws,
    hints=[
        "Work in three stages: which tokens stay, what chance each has, and the draw. Print the chances as you go.",
        "A logit of 0 is still a chance. And if you sort or shorten z, keep track of which token is which.",
        "A generator can draw with given probabilities. So can you, from one uniform number and a running total.",
    ],
)
def test_sample_token(draw):
    def case(z, temperature, top_k):
        return Case(z=np.round(z, 3), temperature=temperature, top_k=top_k, rng=draw.rng())

    # These logits and temperatures put the usual mistakes far enough apart to be named from 250 draws.
    yield case(np.array([1.0, 3, 0, 2]) * 1.1 + draw.uniform(-2, 2), draw.rate(3.6, 4.2), None)
    yield case(np.array([0.1, -1.5, 0.6, 0.3, 2.2, 0.4, 0.2]) / 10 - draw.uniform(1, 2), draw.rate(0.09, 0.11), 3)
    # One favourite in a crowd shows noise of the wrong shape, and chances that no longer sum to 1 after the cut.
    yield case(draw.random.permutation([*np.arange(38) / 100, 25]) + draw.uniform(1, 2), draw.rate(11.8, 12.2), 16)
    yield case(draw.uniform(0.1, 0.3, 3) + [0, 0.3, 0], draw.rate(1.2, 1.9), 1).edge("top_k = 1")
    yield case(draw.normal(3), draw.rate(1.2, 1.9), 3).edge("top_k = V")
    yield case(draw.logits(np.array([0, 990, 990]), 3), draw.rate(), None).edge("logits near 1000")
    yield case(draw.logits(np.array([-995, -970, -985]), 3), draw.rate(), 2).edge("logits near -1000")
    yield case(draw.uniform(0, 0.5, 3) + [7, 9, 8], 0.01, None).edge("a very low temperature")
    yield case(draw.integers(1, 4) + np.array([0, 2, 1]), draw.rate(1.2, 1.9), 2).edge("integer input")
    yield case(draw.uniform(1, 2) * np.array([-1, 1, 1]), draw.rate(1.2, 1.9), 2).edge("a tie for the largest logit")
