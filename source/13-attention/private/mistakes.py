"""Known wrong answers. Each docstring, or each message in a table, is what the student reads."""

from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.attention import (
    attention_backward,
    attention_forward,
    attention_scores,
    attention_weights,
    attention_weights_backward,
    layernorm_backward,
    layernorm_forward,
    merge_heads,
    position_codes,
    split_heads,
)


def turned(X):
    return X.swapaxes(-1, -2)


def softmax(S, axis=-1):
    powers = np.exp(S - S.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def past(S, k=0):
    return np.tri(*S.shape[-2:], k, dtype=bool)


def rescaled(A):
    return A / A.sum(-1, keepdims=True)


ALL_AXES_TURNED = (
    "This works for one sequence, but not with leading axes. `.T`, and a transpose without arguments, reverse all "
    "the axes, and only the last two should change places."
)
DOT = (
    "This works for one sequence, but not with leading axes. There, np.dot pairs every slice of one array with every "
    "slice of the other, and each slice should meet only its own partner."
)
ONE_LEADING_AXIS = (
    "Your code works only when there is exactly one leading axis, and there may be none or several. Count the axes "
    "from the end."
)

# Each is a mistake in attention_scores, and in an attention_forward that works the scores out again.
SCORES = {
    "not-scaled": (
        "Your scores are the bare dot products. They still have to be divided by √d, or they grow with the width.",
        lambda Q, K: Q @ turned(K),
    ),
    "divided-by-d": (
        "You divide the scores by d. A sum of d random terms grows only as the root of d.",
        lambda Q, K: Q @ turned(K) / Q.shape[-1],
    ),
    "multiplied-by-root": (
        "You multiply the scores by √d. The aim is to make a wide layer's scores smaller.",
        lambda Q, K: Q @ turned(K) * Q.shape[-1] ** 0.5,
    ),
    "root-of-key-count": (
        "You divide by the root of the number of keys. What counts is the number of terms in one dot product.",
        lambda Q, K: Q @ turned(K) / K.shape[-2] ** 0.5,
    ),
    "root-of-query-count": (
        "You divide by the root of the number of queries. What counts is the number of terms in one dot product.",
        lambda Q, K: Q @ turned(K) / Q.shape[-2] ** 0.5,
    ),
    "width-from-axis-0": (
        "You take d from the first axis of Q. Features come last now.",
        lambda Q, K: Q @ turned(K) / len(Q) ** 0.5,
    ),
    "width-from-axis-1": (
        "You take d from axis 1, which holds the features only when there are no leading axes. Count from the end.",
        lambda Q, K: Q @ turned(K) / Q.shape[1] ** 0.5,
    ),
    "halved-for-root": (
        "You divide by half of d, and not by its root. In Python, a power is worked out before a division.",
        lambda Q, K: Q @ turned(K) / (Q.shape[-1] / 2),
    ),
    "keys-as-rows": (
        "Your scores have a row for each key. They should have a row for each query, and a column for each key.",
        lambda Q, K: turned(attention_scores(Q, K)),
    ),
    "all-axes-transposed": (ALL_AXES_TURNED, lambda Q, K: Q @ K.T / Q.shape[-1] ** 0.5),
    "dot-on-stacks": (DOT, lambda Q, K: np.dot(Q, turned(K)) / Q.shape[-1] ** 0.5),
    "reshaped-keys": (
        "You reshape K where it has to be transposed. That gives the right shape, but mixes up the keys' features.",
        lambda Q, K: Q @ K.reshape(turned(K).shape) / Q.shape[-1] ** 0.5,
    ),
    "cosine-scores": (
        "You divide each dot product by the lengths of its two vectors. The divisor is √d, the same for every pair.",
        lambda Q, K: (
            (Q / np.linalg.norm(Q, axis=-1, keepdims=True)) @ turned(K / np.linalg.norm(K, axis=-1, keepdims=True))
        ),
    ),
}


def masked_with(fill, S, causal):
    return softmax(np.where(past(S), S, fill) if causal else S)


def unshifted(S, causal, shift):
    powers = np.exp(S - shift)
    return rescaled(powers * past(S) if causal else powers)


def masked(S, causal):
    return np.where(past(S), S, -np.inf) if causal else S


def sums_without_their_axis(S, causal):
    powers = np.exp(masked(S, causal) - masked(S, causal).max(-1, keepdims=True))
    return powers / powers.sum(-1)


# Likewise for attention_weights.
WEIGHTS = {
    "mask-ignored": (
        "Your weights are right without the mask, but `causal` changes nothing: a query still sees the later keys.",
        lambda S, causal: softmax(S),
    ),
    "always-masked": (
        "You hide the later keys even when `causal` is False. Then every query should see every key.",
        lambda S, causal: softmax(masked(S, True)),
    ),
    "hidden-scores-zero": (
        "You set the hidden scores to 0, but e⁰ is 1, so those keys still get weight. It is the weight that must be 0.",
        partial(masked_with, 0),
    ),
    "masked-after-softmax": (
        "You set the hidden weights to 0 after the softmax, so the rows no longer sum to 1. The later keys are still "
        "in each denominator, and through it the future leaks in.",
        lambda S, causal: softmax(S) * (past(S) if causal else 1),
    ),
    "past-hidden": (
        "Your mask is the wrong way round: each query sees itself and the later keys. Rows are queries, so the "
        "weights belong on and below the diagonal.",
        lambda S, causal: softmax(np.where(past(S).T, S, -np.inf) if causal else S),
    ),
    "mask-inverted": (
        "You hide exactly the keys that should be seen, so the last query has none left. Check which of the two your "
        "mask marks as True.",
        lambda S, causal: softmax(np.where(past(S), -np.inf, S) if causal else S),
    ),
    "mask-inverted-finite": (
        "You hide exactly the keys that should be seen: the weight goes to the later ones. Check which of the two "
        "your mask marks as True.",
        lambda S, causal: softmax(np.where(past(S), -1e9, S) if causal else S),
    ),
    "diagonal-hidden": (
        "Your mask also hides each query's own position, so the first query has no key left. A token may see itself.",
        lambda S, causal: softmax(np.where(past(S, -1), S, -np.inf) if causal else S),
    ),
    "diagonal-hidden-finite": (
        "Your mask also hides each query's own position. A token may see itself: only the later keys are hidden.",
        lambda S, causal: softmax(np.where(past(S, -1), S, -1e9) if causal else S),
    ),
    "one-step-ahead": (
        "Your mask lets each query see the next key too, and that is the very token that it has to predict.",
        lambda S, causal: softmax(np.where(past(S, 1), S, -np.inf) if causal else S),
    ),
    "zero-times-infinity": (
        "With the mask, your weights are NaN. The usual cause is a mask of 0s and 1s multiplied by infinity: "
        "0·∞ is NaN. Choose between two values, and do not multiply.",
        lambda S, causal: softmax(S + (1.0 - past(S)) * -np.inf if causal else S),
    ),
    "mask-too-weak": (
        "Your mask works for ordinary scores, but not for huge ones. The number that you use for hiding is not "
        "far enough below every real score. Which value is below them all?",
        partial(masked_with, -1e4),
    ),
    "penalty-too-small": (
        "Your mask works for ordinary scores, but a huge hidden score still gets weight. Taking a fixed amount off "
        "it may not be enough. Which value is below every real score?",
        lambda S, causal: softmax(S - 1e3 * ~past(S) if causal else S),
    ),
    "scores-clipped": (
        "You clip the scores, so large ones that differ get equal weights. Shift each row by a constant instead, "
        "which leaves its softmax as it is.",
        lambda S, causal: unshifted(np.clip(S, -50, 50), causal, 0),
    ),
    "mask-sized-by-first-axis": (
        "Your mask takes its size from the first axis, which counts the queries only when there are no leading axes. "
        "Count from the end.",
        lambda S, causal: softmax(np.where(np.tri(len(S), dtype=bool), S, -np.inf) if causal else S),
    ),
    "zero-taken-for-hidden": (
        "A real score of exactly 0 gets no weight from you, as if it were hidden. Decide what to hide by position, "
        "and not by value.",
        lambda S, causal: softmax(np.where(np.tril(S) == 0, -np.inf, S) if causal else S),
    ),
    "softmax-over-queries": (
        "Your columns sum to 1, as they did when samples were columns. Here each query shares its weight among the "
        "keys, which lie along a row.",
        lambda S, causal: softmax(masked(S, causal), -2),
    ),
    "softmax-over-axis-0": (
        "Your softmax runs along the first axis, as it did when samples were columns. The keys lie along the last.",
        lambda S, causal: softmax(masked(S, causal), 0),
    ),
    "softmax-over-axis-1": (
        "Your softmax runs along axis 1, which counts the keys only when there are no leading axes. Count from the "
        "end.",
        lambda S, causal: softmax(masked(S, causal), 1),
    ),
    "softmax-over-everything": (
        "All your weights together sum to 1. Each query has a unit of weight of its own.",
        lambda S, causal: softmax(masked(S, causal), None),
    ),
    "sums-lose-their-axis": (
        "Your row sums have lost their axis, so they no longer line up with the rows that they belong to. A sum drops "
        "the axis that it runs along, unless you ask it not to.",
        sums_without_their_axis,
    ),
    "not-normalised": (
        "Your rows do not sum to 1. The powers still have to be divided by their sum.",
        lambda S, causal: np.exp(masked(S, causal) - masked(S, causal).max(-1, keepdims=True)),
    ),
    "overflow": (
        "Your weights are right for ordinary scores, but the exponential overflows or vanishes for huge ones. "
        "Shifting a row by a constant leaves its softmax as it is.",
        lambda S, causal: rescaled(np.exp(masked(S, causal))),
    ),
    "one-shift-for-all-rows": (
        "You shift all the scores by one number. A row that lies far below it then rounds to 0 everywhere, and "
        "gives 0/0. Each row needs a shift of its own.",
        lambda S, causal: unshifted(S, causal, S.max()),
    ),
    "hidden-score-sets-the-shift": (
        "A huge score behind the mask still affects your result: beside it, the powers of the visible scores round "
        "to 0. Hide the later keys before anything else looks at the row.",
        lambda S, causal: unshifted(S, causal, S.max(-1, keepdims=True)),
    ),
}


def forward_with(scores, weights, Q, K, V, causal):
    A = weights(scores(Q, K), causal)
    return A @ V, A


STEPS = [
    *(Mistake("attention_scores", id, message, scores) for id, (message, scores) in SCORES.items()),
    *(Mistake("attention_weights", id, message, weights) for id, (message, weights) in WEIGHTS.items()),
    *(
        Mistake("attention_forward", id, message, partial(forward_with, scores, attention_weights))
        for id, (message, scores) in SCORES.items()
    ),
    *(
        Mistake("attention_forward", id, message, partial(forward_with, attention_scores, weights))
        for id, (message, weights) in WEIGHTS.items()
    ),
]


@mistake("attention_weights", "scaled-again")
def weights_scaled_again(S, causal):
    """You divide the scores by the root of their last axis. They arrive already scaled, and that axis counts keys."""
    return attention_weights(S / S.shape[-1] ** 0.5, causal)


@mistake("attention_weights")
def mask_written_into_scores(S, causal):
    """You write the mask into S itself. That changes the caller's array, and an array of integers cannot even hold
    an infinity. Make a new one."""
    if causal:
        S[..., ~past(S)] = -np.inf
    return softmax(S)


@mistake("attention_forward")
def root_of_value_width(Q, K, V, causal):
    """You divide by the root of the values' width, dv. The dot products run over the features of Q and K."""
    A = attention_weights(Q @ turned(K) / V.shape[-1] ** 0.5, causal)
    return A @ V, A


@mistake("attention_forward")
def scaled_after_softmax(Q, K, V, causal):
    """You divide by √d after the softmax, so the weights no longer sum to 1. It is the scores that are divided."""
    A = attention_weights(Q @ turned(K), causal) / Q.shape[-1] ** 0.5
    return A @ V, A


@mistake("attention_forward")
def scores_returned(Q, K, V, causal):
    """Your output is right, but beside it you return the scores. A is the weights, which come after the softmax."""
    return attention_forward(Q, K, V, causal)[0], attention_scores(Q, K)


@mistake("attention_forward")
def scores_weigh_the_values(Q, K, V, causal):
    """Your A is right, but you weigh the values by the scores. An average needs weights that sum to 1."""
    return attention_scores(Q, K) @ V, attention_forward(Q, K, V, causal)[1]


@mistake("attention_forward")
def keys_averaged(Q, K, V, causal):
    """You average the keys. A key is only what an entry is found by: what it hands over is its value."""
    return attention_forward(Q, K, K, causal)


@mistake("attention_forward")
def averaged_twice(Q, K, V, causal):
    """You divide the output by the number of keys. The weights sum to 1, so the weighted sum is already an average."""
    out, A = attention_forward(Q, K, V, causal)
    return out / K.shape[-2], A


@mistake("attention_forward")
def weights_transposed(Q, K, V, causal):
    """Your average runs down a column of A, over the queries. Output i uses row i."""
    A = attention_forward(Q, K, V, causal)[1]
    return turned(A) @ V, A


# Each is a mistake in attention_weights_backward, and in an attention_backward that does that step itself.
THROUGH_SOFTMAX = {
    "softmax-element-by-element": (
        "You use the slope A·(1 − A), element by element. That is one path only: a score is also in the denominator "
        "of every other weight in its row.",
        lambda dA, A: dA * A * (1 - A),
    ),
    "denominator-forgotten": (
        "Going back through the softmax, you keep only the term with the Kronecker delta. The other term comes from "
        "the denominator, and makes each row of dS sum to 0.",
        lambda dA, A: dA * A,
    ),
    "softmax-sum-over-queries": (
        "Going back through the softmax, you sum down the columns, over the queries. Each softmax is one row.",
        lambda dA, A: A * (dA - (dA * A).sum(-2, keepdims=True)),
    ),
    "softmax-sum-over-axis-0": (
        "Going back through the softmax, you sum along the first axis, as in 05-backprop. Here each softmax lies "
        "along the last.",
        lambda dA, A: A * (dA - (dA * A).sum(0, keepdims=True)),
    ),
    "softmax-sum-over-axis-1": (
        "Going back through the softmax, you sum along axis 1, which counts the keys only when there are no leading "
        "axes. Count from the end.",
        lambda dA, A: A * (dA - (dA * A).sum(1, keepdims=True)),
    ),
    "softmax-sum-over-everything": (
        "Going back through the softmax, you take one sum over the whole array. Each query has a softmax of its own.",
        lambda dA, A: A * (dA - (dA * A).sum()),
    ),
    "softmax-sum-loses-its-axis": (
        "Going back through the softmax, your row sums have lost their axis, so they no longer line up with their "
        "rows.",
        lambda dA, A: A * (dA - (dA * A).sum(-1)),
    ),
    "softmax-sum-not-weighted": (
        "Going back through the softmax, you subtract the plain sum of a row of dA. In the formula, each of its terms "
        "carries a weight.",
        lambda dA, A: A * (dA - dA.sum(-1, keepdims=True)),
    ),
    "softmax-plain-mean": (
        "Going back through the softmax, you subtract the plain mean of a row of dA. The keys do not count equally.",
        lambda dA, A: A * (dA - dA.mean(-1, keepdims=True)),
    ),
    "softmax-mean-for-sum": (
        "Going back through the softmax, you take a mean of the weighted terms. The weights already sum to 1, so "
        "their sum is the average.",
        lambda dA, A: A * (dA - (dA * A).mean(-1, keepdims=True)),
    ),
    "softmax-outer-factor-missing": (
        "Going back through the softmax, you leave out the factor that both terms share. A key whose weight is 0 "
        "should get no gradient.",
        lambda dA, A: dA - (dA * A).sum(-1, keepdims=True),
    ),
    "softmax-bracket-missing": (
        "Going back through the softmax, your second term lacks its factor A[i, j]. Both terms have it.",
        lambda dA, A: A * dA - (dA * A).sum(-1, keepdims=True),
    ),
    "softmax-terms-added": (
        "Going back through the softmax, you add the two terms. Raising one score lowers the other weights in its row.",
        lambda dA, A: A * (dA + (dA * A).sum(-1, keepdims=True)),
    ),
    "softmax-applied-again": (
        "You take the softmax of A, which holds the weights already.",
        lambda dA, A: attention_weights_backward(dA, softmax(A)),
    ),
    "gradient-always-masked": (
        "You set dS to 0 above the diagonal, even when there was no mask. If there was one, the zeros in A see to it.",
        lambda dA, A: np.tril(attention_weights_backward(dA, A)),
    ),
}


def backward_with(dout, Q, K, V, A, *, softmax_step=attention_weights_backward, scale=None, turn=turned):
    dS = softmax_step(dout @ turn(V), A) / (scale or Q.shape[-1] ** 0.5)
    return dS @ K, turn(dS) @ Q, turn(A) @ dout


BACKWARD_STEPS = [
    *(Mistake("attention_weights_backward", id, message, step) for id, (message, step) in THROUGH_SOFTMAX.items()),
    *(
        Mistake("attention_backward", id, message, partial(backward_with, softmax_step=step))
        for id, (message, step) in THROUGH_SOFTMAX.items()
    ),
    Mistake(
        "attention_backward",
        "softmax-skipped",
        "You use dA as if it were dS. Between the scores and the weights lies the softmax, and the gradient has to go "
        "back through it.",
        partial(backward_with, softmax_step=lambda dA, A: dA),
    ),
    Mistake(
        "attention_backward",
        "softmax-arguments-swapped",
        "Going back through the softmax, you have dA and A in each other's places.",
        partial(backward_with, softmax_step=lambda dA, A: attention_weights_backward(A, dA)),
    ),
    Mistake(
        "attention_backward",
        "not-scaled",
        "Your dQ and dK are √d times too large. The forward pass divided the scores, and a constant factor comes "
        "back with the gradient.",
        partial(backward_with, scale=1),
    ),
    Mistake("attention_backward", "all-axes-transposed", ALL_AXES_TURNED, partial(backward_with, turn=np.transpose)),
]


@mistake("attention_backward", "multiplied-by-root")
def backward_multiplied(dout, Q, K, V, A):
    """You multiply by √d, as if to undo the division. The backward pass does not invert a step: it multiplies by its
    slope."""
    return backward_with(dout, Q, K, V, A, scale=Q.shape[-1] ** -0.5)


@mistake("attention_backward", "divided-by-d")
def backward_divided_by_d(dout, Q, K, V, A):
    """Your dQ and dK are divided by d, or by √d twice. The forward pass divided by √d once."""
    return backward_with(dout, Q, K, V, A, scale=Q.shape[-1])


@mistake("attention_backward", "root-of-value-width")
def backward_value_width(dout, Q, K, V, A):
    """You divide by the root of dv, the width of V and dout. The scores were divided by the root of the width of Q."""
    return backward_with(dout, Q, K, V, A, scale=V.shape[-1] ** 0.5)


@mistake("attention_backward", "root-of-key-count")
def backward_key_count(dout, Q, K, V, A):
    """You divide by the root of the number of keys, the last axis of A. The scores were divided by the root of the
    width of Q."""
    return backward_with(dout, Q, K, V, A, scale=K.shape[-2] ** 0.5)


@mistake("attention_backward", "width-from-axis-1")
def backward_axis_1(dout, Q, K, V, A):
    """You take d from axis 1, which holds the features only when there are no leading axes. Count from the end."""
    return backward_with(dout, Q, K, V, A, scale=Q.shape[1] ** 0.5)


@mistake("attention_backward")
def keys_not_scaled(dout, Q, K, V, A):
    """Your dK is √d times too large, though dQ is right. Keys reach the loss through the same division as queries."""
    dQ, dK, dV = attention_backward(dout, Q, K, V, A)
    return dQ, dK * Q.shape[-1] ** 0.5, dV


@mistake("attention_backward")
def queries_not_scaled(dout, Q, K, V, A):
    """Your dQ is √d times too large, though dK is right. Queries reach the loss through the same division as keys."""
    dQ, dK, dV = attention_backward(dout, Q, K, V, A)
    return dQ * Q.shape[-1] ** 0.5, dK, dV


@mistake("attention_backward")
def values_scaled(dout, Q, K, V, A):
    """You divide dV by √d too. The values join in after the softmax, and never pass through that division."""
    dQ, dK, dV = attention_backward(dout, Q, K, V, A)
    return dQ, dK, dV / Q.shape[-1] ** 0.5


def scaled_dS(dout, Q, V, A):
    return attention_weights_backward(dout @ turned(V), A) / Q.shape[-1] ** 0.5


@mistake("attention_backward")
def key_gradient_along_rows(dout, Q, K, V, A):
    """For dK you sum along a row of dS, as for dQ. A key feeds a column of the scores: one for every query."""
    dS = scaled_dS(dout, Q, V, A)
    return dS @ K, dS @ Q, turned(A) @ dout


@mistake("attention_backward")
def value_gradient_along_rows(dout, Q, K, V, A):
    """For dV you sum along a row of A, as the forward pass does. Value j is used by every query, with the weights in
    column j."""
    return *attention_backward(dout, Q, K, V, A)[:2], A @ dout


@mistake("attention_backward")
def key_gradient_transposed(dout, Q, K, V, A):
    """Your dK is the gradient for the transpose of K. It should have the shape of K, with a row for each key."""
    dQ, dK, dV = attention_backward(dout, Q, K, V, A)
    return dQ, turned(dK), dV


@mistake("attention_backward")
def own_factor_used(dout, Q, K, V, A):
    """You build dQ from Q, and dK from K. The slope of a product with respect to one factor is the other factor."""
    dS = scaled_dS(dout, Q, V, A)
    return dS @ Q, turned(dS) @ K, turned(A) @ dout


@mistake("attention_backward")
def value_gradient_from_scores(dout, Q, K, V, A):
    """Your dV is weighted by the scores. The forward pass weighed the values by A."""
    return *attention_backward(dout, Q, K, V, A)[:2], turned(attention_scores(Q, K)) @ dout


@mistake("attention_backward")
def weights_made_again(dout, Q, K, V, A):
    """You work the weights out again from Q and K, without the mask. Use the A that you are given: it is all that
    tells you whether there was one."""
    return attention_backward(dout, Q, K, V, attention_forward(Q, K, V, False)[1])


@mistake("split_heads", "reshape-alone")
def split_by_reshape(X, heads):
    """The shape is right, but one reshape alone deals out runs of the flattened sequence, so positions are mixed up.
    Each head should get some features of every position."""
    return X.reshape(len(X), heads, X.shape[1], -1)


@mistake("split_heads")
def heads_after_positions(X, heads):
    """You have cut the features correctly, but the heads' axis still comes after the positions. Attention works on the
    last two axes, so those must be positions and features."""
    return X.reshape(*X.shape[:2], heads, -1)


@mistake("split_heads", "features-dealt-in-turn")
def split_in_turn(X, heads):
    """You deal the features out in turn, like cards. Each head should get a run of neighbours. When reshape cuts an
    axis in two, the second changes faster."""
    return X.reshape(*X.shape[:2], -1, heads).transpose(0, 3, 1, 2)


@mistake("split_heads")
def heads_first(X, heads):
    """Your heads are right, but their axis comes before the samples. The samples stay first."""
    return split_heads(X, heads).swapaxes(0, 1)


@mistake("split_heads")
def features_before_positions(X, heads):
    """Within each head, your features come before the positions. Features stay last."""
    return turned(split_heads(X, heads))


@mistake("split_heads", "reshaped-in-the-wrong-order")
def split_wrong_order(X, heads):
    """You reshape straight to the final shape, and then swap two axes. First cut the features in two, and leave the
    positions where they are."""
    return X.reshape(len(X), heads, X.shape[1], -1).swapaxes(1, 2)


@mistake("merge_heads", "reshape-alone")
def merge_by_reshape(X):
    """The shape is right, but one reshape alone joins several positions of one head. A row should hold one position of
    every head, so the axes have to change places first."""
    return X.reshape(len(X), X.shape[2], -1)


@mistake("merge_heads", "features-dealt-in-turn")
def merge_in_turn(X):
    """You interleave the heads' features. All of head 0 comes first, then all of head 1. When reshape joins two axes,
    the second changes faster."""
    return X.transpose(0, 2, 3, 1).reshape(len(X), X.shape[2], -1)


@mistake("merge_heads")
def heads_not_joined(X):
    """The axes are in the right order, but the heads and their features are still two axes. They have to become one."""
    return X.swapaxes(1, 2)


@mistake("merge_heads")
def heads_added(X):
    """You add the heads up. They go side by side, so that nothing is lost."""
    return X.sum(axis=1)


@mistake("merge_heads")
def heads_averaged(X):
    """You average the heads. They go side by side, so that nothing is lost."""
    return X.mean(axis=1)


@mistake("merge_heads")
def joined_along_positions(X):
    """You join the heads along the positions, which makes a longer sequence. It is the features that are joined."""
    return X.reshape(len(X), -1, X.shape[-1])


def in_heads(Q, K, V, heads, causal, split=split_heads):
    return attention_forward(split(Q, heads), split(K, heads), split(V, heads), causal)


@mistake("multihead_attention")
def heads_ignored(Q, K, V, heads, causal):
    """This is attention with a single head. Each head needs scores and weights of its own."""
    return attention_forward(Q, K, V, causal)[0]


@mistake("multihead_attention")
def root_of_full_width(Q, K, V, heads, causal):
    """You divide the scores by the root of the full width d. A head's dot products have only d/heads terms."""
    return merge_heads(in_heads(Q / heads**0.5, K, V, heads, causal)[0])


@mistake("multihead_attention")
def scaled_twice(Q, K, V, heads, causal):
    """Your scores are divided by the root of the head's width twice. attention_forward does it for you."""
    return merge_heads(in_heads(Q / (Q.shape[-1] / heads) ** 0.5, K, V, heads, causal)[0])


@mistake("multihead_attention", "mask-ignored")
def heads_never_masked(Q, K, V, heads, causal):
    """Your result is right without the mask, but `causal` never reaches the heads."""
    return merge_heads(in_heads(Q, K, V, heads, False)[0])


@mistake("multihead_attention")
def heads_not_merged(Q, K, V, heads, causal):
    """Each head's output is right, but they still lie along an axis of their own. Put them side by side."""
    return in_heads(Q, K, V, heads, causal)[0]


@mistake("multihead_attention")
def weights_returned_too(Q, K, V, heads, causal):
    """Your output is right, but you return the weights with it. This function returns the output alone."""
    out, A = in_heads(Q, K, V, heads, causal)
    return merge_heads(out), A


@mistake("multihead_attention", "merged-by-reshape")
def heads_merged_by_reshape(Q, K, V, heads, causal):
    """Each head's output is right, but a reshape alone mixes up their positions. You have a function for this step."""
    return in_heads(Q, K, V, heads, causal)[0].reshape(*Q.shape[:2], -1)


def clocks(times, d, frequencies):
    angles = np.outer(times, frequencies)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, d)


@mistake("position_codes")
def sines_then_cosines(T, d, base):
    """You put all the sines first, and then all the cosines. Some models do, but here they alternate."""
    P = position_codes(T, d, base)
    return np.hstack([P[:, ::2], P[:, 1::2]])


@mistake("position_codes")
def cosine_first(T, d, base):
    """Your sines and cosines have changed places. Columns count from 0, and the even ones hold the sines."""
    return position_codes(T, d, base).reshape(T, -1, 2)[..., ::-1].reshape(T, d)


@mistake("position_codes")
def positions_from_one(T, d, base):
    """Your positions start at 1. The first row is for t = 0."""
    return position_codes(T + 1, d, base)[1:]


@mistake("position_codes")
def clocks_speed_up(T, d, base):
    """Each of your clocks is faster than the last, and it should be slower. Check the exponent's sign, and whether you
    multiply or divide."""
    return position_codes(T, d, 1 / base)


@mistake("position_codes")
def exponent_halved(T, d, base):
    """Your exponent is -k/d, half of what it should be. k counts the clocks, and 2k the columns."""
    return position_codes(T, d, base**0.5)


@mistake("position_codes")
def exponent_doubled(T, d, base):
    """Your exponent is twice what it should be. If your index already steps through the even columns, it is 2k."""
    return position_codes(T, d, base**2.0)


@mistake("position_codes")
def clocks_from_one(T, d, base):
    """You count the clocks from 1. The first has k = 0, and so ω = 1."""
    return clocks(np.arange(T), d, base ** (-np.arange(2, d + 2, 2) / d))


@mistake("position_codes")
def frequency_for_each_column(T, d, base):
    """Each of your columns has a frequency of its own. A sine and the cosine beside it are one clock, and share one."""
    angles = np.outer(np.arange(T), base ** (-np.arange(d) / d))
    return np.where(np.arange(d) % 2, np.cos(angles), np.sin(angles))


@mistake("position_codes")
def column_taken_for_clock(T, d, base):
    """You use the column's number as k. Columns 2k and 2k + 1 are one clock, and share its frequency."""
    angles = np.outer(np.arange(T), base ** (-2 * np.arange(d) / d))
    return np.where(np.arange(d) % 2, np.cos(angles), np.sin(angles))


@mistake("position_codes")
def base_fixed(T, d, base):
    """You use a base of 10,000, whatever the argument says."""
    return position_codes(T, d, 10_000)


def spread(X, eps, axis=-1, ddof=0):
    return np.sqrt(X.var(axis, ddof=ddof, keepdims=True) + eps)


def leading(X):
    return tuple(range(X.ndim - 1))


# Wrong values of σ, for both passes.
SIGMAS = {
    "eps-outside-the-root": (
        "You add eps to the standard deviation. It belongs under the root, with the variance.",
        lambda X, eps: spread(X, 0) + eps,
    ),
    "eps-missing": (
        "You leave out eps. Without it, a token whose features are all equal gives 0/0.",
        lambda X, eps: spread(X, 0),
    ),
    "eps-fixed": ("You use a tiny fixed eps, whatever the argument says.", lambda X, eps: spread(X, 1e-5)),
    "sample-variance": (
        "Your variance divides by d − 1. Layer norm uses the population variance, which divides by d.",
        lambda X, eps: spread(X, eps, ddof=1),
    ),
    "root-missing": (
        "You use the variance plus eps as σ. Its root is what has the units of X.",
        lambda X, eps: spread(X, eps) ** 2,
    ),
    "root-taken-twice": (
        "You put the standard deviation under the root, where the variance belongs.",
        lambda X, eps: np.sqrt(spread(X, 0) + eps),
    ),
    "squares-not-averaged": (
        "Your variance is the sum of the squared deviations. It should be their mean.",
        lambda X, eps: np.sqrt(X.var(-1, keepdims=True) * X.shape[-1] + eps),
    ),
}
# Wrong axes for the statistics.
AXES = {
    "batch-norm": (
        "You take the statistics of each feature over all the tokens, which is batch norm. Layer norm takes those of "
        "each token over its features.",
        leading,
    ),
    "statistics-over-axis-0": (
        "You take the statistics along the first axis. A token's features lie along the last.",
        lambda X: 0,
    ),
    "statistics-over-axis-1": (
        "You take the statistics along axis 1, which holds the features only when X has two axes. Count from the end.",
        lambda X: 1,
    ),
    "statistics-over-everything": (
        "You take one mean and one variance for the whole array. Each token has its own.",
        lambda X: None,
    ),
    "statistics-over-the-sequence": (
        "You take the statistics over all the positions of a sample together. Each token has its own.",
        lambda X: tuple(range(1, X.ndim)),
    ),
}


def norm_with_sigma(sigma, X, gamma, beta, eps):
    return gamma * (X - X.mean(-1, keepdims=True)) / sigma(X, eps) + beta


def norm_along(axes, X, gamma, beta, eps):
    return gamma * (X - X.mean(axes(X), keepdims=True)) / spread(X, eps, axes(X)) + beta


def mean(X):
    return X.mean(-1, keepdims=True)


def three_paths(g, X_hat):
    return g - mean(g) - X_hat * mean(g * X_hat)


def norm_backward(dout, X, gamma, eps, *, sigma=spread, dX=None):
    s = sigma(X, eps)
    X_hat = (X - mean(X)) / s
    gradient = dX(dout, gamma, X_hat, s) if dX else three_paths(dout * gamma, X_hat) / s
    return gradient, (dout * X_hat).sum(leading(X)), dout.sum(leading(X))


INPUT_GRADIENTS = {
    "gamma-outside-the-sums": (
        "You multiply by gamma after the sums, as in batch norm. Here the sums run over the features, and each "
        "feature has its own gamma, so it cannot be taken out.",
        lambda dout, gamma, X_hat, s: gamma * three_paths(dout, X_hat) / s,
    ),
    "gamma-missing": (
        "Your dX leaves out gamma. The gradient passes through that factor before it reaches X̂.",
        lambda dout, gamma, X_hat, s: three_paths(dout, X_hat) / s,
    ),
    "gamma-on-the-direct-path-only": (
        "In dX, only your direct path has gamma. All three paths pass through it.",
        lambda dout, gamma, X_hat, s: (dout * gamma - mean(dout) - X_hat * mean(dout * X_hat)) / s,
    ),
    "direct-path-only": (
        "Your dX treats the mean and σ as constants. Both move when a feature moves, and each adds a path.",
        lambda dout, gamma, X_hat, s: dout * gamma / s,
    ),
    "path-through-spread-missing": (
        "Your dX lacks the path through σ. Moving one feature also changes its token's spread.",
        lambda dout, gamma, X_hat, s: (dout * gamma - mean(dout * gamma)) / s,
    ),
    "path-through-mean-missing": (
        "Your dX lacks the path through the mean. With it, each token's dX adds up to 0.",
        lambda dout, gamma, X_hat, s: (three_paths(dout * gamma, X_hat) + mean(dout * gamma)) / s,
    ),
    "path-through-spread-added": (
        "In dX, your path through σ has the wrong sign. σ is below the line, so a larger one makes X̂ smaller.",
        lambda dout, gamma, X_hat, s: (dout * gamma - mean(dout * gamma) + X_hat * mean(dout * gamma * X_hat)) / s,
    ),
    "spread-path-lacks-a-factor": (
        "In dX, your path through σ has X̂ only inside the sum. The formula has it twice, with different indices.",
        lambda dout, gamma, X_hat, s: (dout * gamma - mean(dout * gamma) - mean(dout * gamma * X_hat)) / s,
    ),
    "sigma-missing": (
        "Your dX lacks the division by σ, which all three paths share.",
        lambda dout, gamma, X_hat, s: three_paths(dout * gamma, X_hat),
    ),
    "divided-by-variance": (
        "Your dX is divided by σ², and it should be divided by σ once.",
        lambda dout, gamma, X_hat, s: three_paths(dout * gamma, X_hat) / s**2,
    ),
    "sums-not-divided": (
        "In dX, your paths through the mean and through σ lack their 1/d. One feature is only one of d in each.",
        lambda dout, gamma, X_hat, s: (
            (dout * gamma + X_hat.shape[-1] * (three_paths(dout * gamma, X_hat) - dout * gamma)) / s
        ),
    ),
    "divided-by-first-axis": (
        "In dX, you divide the sums by the length of the first axis. They run over the d features, which come last.",
        lambda dout, gamma, X_hat, s: (
            (dout * gamma + X_hat.shape[-1] / len(X_hat) * (three_paths(dout * gamma, X_hat) - dout * gamma)) / s
        ),
    ),
    "parameter-gradients-reused": (
        "You build dX from dbeta and dgamma, as in batch norm. Those sum over the tokens, and here the sums in dX run "
        "over one token's features.",
        lambda dout, gamma, X_hat, s: (
            gamma / s * (dout - (dout.sum(leading(dout)) + X_hat * (dout * X_hat).sum(leading(dout))) / len(gamma))
        ),
    ),
    "only-the-diagonal": (
        "Your dX keeps only the term e = c of the sum. A feature also moves all the other outputs of its token.",
        lambda dout, gamma, X_hat, s: dout * gamma * (1 - (1 + X_hat**2) / len(gamma)) / s,
    ),
}

NORMS = [
    *(Mistake("layernorm_forward", id, text, partial(norm_with_sigma, sigma)) for id, (text, sigma) in SIGMAS.items()),
    *(Mistake("layernorm_forward", id, text, partial(norm_along, axes)) for id, (text, axes) in AXES.items()),
    *(
        Mistake("layernorm_backward", id, text, partial(norm_backward, sigma=sigma))
        for id, (text, sigma) in SIGMAS.items()
    ),
    *(
        Mistake("layernorm_backward", id, text, partial(norm_backward, dX=dX))
        for id, (text, dX) in INPUT_GRADIENTS.items()
    ),
]


@mistake("layernorm_forward")
def mean_not_subtracted(X, gamma, beta, eps):
    """You divide by σ, but never subtract the token's mean."""
    return gamma * X / spread(X, eps) + beta


@mistake("layernorm_forward")
def rms_norm(X, gamma, beta, eps):
    """You divide by the root of the mean square, and subtract no mean. That is RMS norm, a cousin of layer norm."""
    return gamma * X / np.sqrt(mean(X**2) + eps) + beta


@mistake("layernorm_forward")
def shifted_before_scaling(X, gamma, beta, eps):
    """You add beta and then multiply by gamma. The shift comes last."""
    return layernorm_forward(X, gamma, gamma * beta, eps)


@mistake("layernorm_forward")
def statistics_lose_their_axis(X, gamma, beta, eps):
    """Your means and variances have lost their axis, so they no longer line up with their tokens. A mean drops the
    axis that it runs along, unless you ask it not to."""
    return gamma * (X - X.mean(-1)) / np.sqrt(X.var(-1) + eps) + beta


def summed_by(reduce, dout, X, gamma, eps):
    X_hat = layernorm_forward(X, 1, 0, eps)
    return layernorm_backward(dout, X, gamma, eps)[0], reduce(dout * X_hat), reduce(dout)


PARAMETER_GRADIENTS = [
    Mistake("layernorm_backward", id, message, partial(summed_by, reduce))
    for id, message, reduce in [
        (
            "only-first-axis-summed",
            "For dgamma and dbeta you sum along the first axis alone. Every token uses them, so all the leading axes "
            "have to go, however many there are.",
            lambda terms: terms.sum(0),
        ),
        (
            "two-axes-summed",
            "For dgamma and dbeta you sum along axes 0 and 1, which is right only when X has three axes. It may have "
            "any number before the features.",
            lambda terms: terms.sum((0, 1)),
        ),
        (
            "summed-over-features",
            "For dgamma and dbeta you sum over the features. Each feature has its own gamma and beta, which all the "
            "tokens share.",
            lambda terms: terms.sum(-1),
        ),
        (
            "summed-over-features",
            "For dgamma and dbeta you sum over the features, as for dX. Each feature has its own gamma and beta, "
            "which all the tokens share.",
            lambda terms: terms.sum(-1, keepdims=True),
        ),
        (
            "averaged-over-tokens",
            "For dgamma and dbeta you average over the tokens. dout already carries the loss's mean, so only sum.",
            lambda terms: terms.mean(leading(terms)),
        ),
        (
            "summed-axes-kept",
            "Your dgamma and dbeta hold the right numbers, but keep the axes that you summed. Their shape is (d,).",
            lambda terms: terms.sum(leading(terms), keepdims=True),
        ),
        (
            "not-summed",
            "Your dgamma and dbeta have a term for each token. All the tokens share gamma and beta, so add them up.",
            lambda terms: terms,
        ),
    ]
]


@mistake("layernorm_backward")
def dgamma_from_raw_input(dout, X, gamma, eps):
    """Your dgamma uses X. What gamma multiplied in the forward pass was the normalised X̂."""
    dX, _, dbeta = layernorm_backward(dout, X, gamma, eps)
    return dX, (dout * X).sum(leading(X)), dbeta


@mistake("layernorm_backward")
def spread_path_from_raw_input(dout, X, gamma, eps):
    """In dX, your path through σ uses X. The formula has the normalised X̂ there, both times."""
    return three_paths(dout * gamma, X) / spread(X, eps), *layernorm_backward(dout, X, gamma, eps)[1:]


@mistake("layernorm_backward")
def dgamma_includes_gamma(dout, X, gamma, eps):
    """Your dgamma has a factor of gamma. The slope of a product with respect to one factor is the other factor."""
    dX, dgamma, dbeta = layernorm_backward(dout, X, gamma, eps)
    return dX, dgamma * gamma, dbeta


ONE_AXIS_ONLY = [
    Mistake(
        "attention_scores",
        "one-leading-axis",
        ONE_LEADING_AXIS,
        lambda Q, K: Q @ K.transpose(0, 2, 1) / Q.shape[-1] ** 0.5,
    ),
    Mistake(
        "attention_backward",
        "one-leading-axis",
        ONE_LEADING_AXIS,
        partial(backward_with, turn=lambda X: X.transpose(0, 2, 1)),
    ),
]
