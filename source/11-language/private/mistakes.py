"""Known wrong answers. Each docstring is what the student reads."""

from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.language import (
    bigram_probabilities,
    dense_backward,
    embedding_backward,
    merge_pair,
    sample_token,
    sequence_loss,
    sequence_loss_grad,
    windows,
)


def scanned(tokens, pair, new, *, matches=tuple.__eq__, step=2, spare=0, limit=None):
    """`merge_pair`, with another test, another step after a merge, an early end or a limit on the merges."""
    tokens, merged, i = tokens.tolist(), [], 0
    while i < len(tokens) - spare:
        found = matches(tuple(tokens[i : i + 2]), tuple(pair)) and merged.count(new) != limit
        merged.append(new if found else tokens[i])
        i += step if found else 1
    return np.array(merged, int)


merge_slips = [
    Mistake("merge_pair", id, message, partial(scanned, **options))
    for id, options, message in [
        (
            "second-token-kept",
            {"step": 1},
            "After a merge you move on by one token, so the pair's second half is read again. Both halves are used "
            "up. (Changing the variable of a `for` loop does not change its next pass.)",
        ),
        ("one-too-many-skipped", {"step": 3}, "You lose the token after each pair. A merge uses up two tokens."),
        (
            "last-token-lost",
            {"spare": 1},
            "You lose the last token, unless it is merged. It cannot begin a pair, but it is still part of the text.",
        ),
        ("first-pair-only", {"limit": 1}, "You merge only the first occurrence. Carry on to the end of the sequence."),
        (
            "order-ignored",
            {"matches": lambda two, pair: sorted(two) == sorted(pair)},
            "You also merge the two tokens when they come the other way round. `th` is not `ht`.",
        ),
        (
            "either-half-enough",
            {"matches": lambda two, pair: len(two) == 2 and (two[0] == pair[0] or two[1] == pair[1])},
            "You merge as soon as one of the two tokens fits. Both have to.",
        ),
        (
            "second-half-not-tested",
            {"matches": lambda two, pair: len(two) == 2 and two[0] == pair[0]},
            "You merge wherever the pair's first token occurs, whatever follows it.",
        ),
        (
            "reads-past-the-end",
            {"matches": lambda two, pair: two[0] == pair[0] and two[1] == pair[1]},
            "When the last token could begin the pair, you look for a token after it, and there is none.",
        ),
    ]
]


@mistake("merge_pair")
def from_the_right(tokens, pair, new):
    """In a run of three equal tokens you merge the last two. Read from the left, so that the first two go together."""
    return merge_pair(tokens[::-1], pair[::-1], new)[::-1]


@mistake("merge_pair")
def overlapping_pairs(tokens, pair, new):
    """In a run of equal tokens, you find pairs that overlap. A token that one merge has used is not free for the next,
    so the matches cannot all be taken at once."""
    starts = np.flatnonzero((tokens[:-1] == pair[0]) & (tokens[1:] == pair[1]))
    return np.delete(np.where(np.isin(np.arange(len(tokens)), starts), new, tokens), starts + 1)


@mistake("merge_pair", "overlapping-pairs")
def every_match_written(tokens, pair, new):
    """Three equal tokens give you two merges, which share the middle one. A token can be used only once."""
    starts = np.flatnonzero((tokens[:-1] == pair[0]) & (tokens[1:] == pair[1]))
    marked = np.where(np.isin(np.arange(len(tokens)), starts), new, tokens)
    return np.delete(marked, np.setdiff1d(starts + 1, starts))


@mistake("merge_pair")
def even_positions_only(tokens, pair, new):
    """You read two tokens at a time, and so miss a pair that begins at an odd position. Move on by two only after a
    merge."""
    return np.concatenate([merge_pair(tokens[i : i + 2], pair, new) for i in range(0, len(tokens), 2)])


@mistake("merge_pair")
def pair_reversed(tokens, pair, new):
    """You look for pair[1] followed by pair[0]. The pair is given in the order of the text."""
    return merge_pair(tokens, pair[::-1], new)


@mistake("windows")
def targets_not_shifted(tokens, starts, T):
    """Your targets are the inputs themselves, so a model would only learn to copy. A target is the token after."""
    return windows(tokens, starts, T)[:1] * 2


@mistake("windows")
def one_added_to_the_token(tokens, starts, T):
    """You add 1 to each token. The target is the token at the next position, and not the next in the vocabulary."""
    inputs, _ = windows(tokens, starts, T)
    return inputs, inputs + 1


@mistake("windows")
def last_target_only(tokens, starts, T):
    """You give one target for each window. Each of its T positions has one: the token that follows it."""
    return windows(tokens, starts, T)[0], tokens[starts + T]


@mistake("windows")
def targets_wrap_round(tokens, starts, T):
    """Your last target is the window's own first token. It should be the token after the window, in the text."""
    inputs, _ = windows(tokens, starts, T)
    return inputs, np.roll(inputs, -1, axis=1)


@mistake("windows")
def targets_one_short(tokens, starts, T):
    """Your targets start one later than the inputs, but end where they do. The last input needs a target too."""
    inputs, _ = windows(tokens, starts, T)
    return inputs, inputs[:, 1:]


@mistake("windows")
def both_one_short(tokens, starts, T):
    """Your rows have T − 1 tokens. T inputs and their targets span T + 1 tokens of the text."""
    return windows(tokens, starts, T - 1)


@mistake("windows")
def positions_for_tokens(tokens, starts, T):
    """You return the right positions in the text. What is wanted is the tokens that stand there."""
    return windows(np.arange(len(tokens)), starts, T)


@mistake("windows")
def starts_ignored(tokens, starts, T):
    """Your windows begin at 0, 1, 2 and so on. Those count the windows; `starts` says where each begins."""
    return windows(tokens, np.arange(len(starts)), T)


@mistake("windows")
def windows_as_columns(tokens, starts, T):
    """Your windows are columns. From this assignment on, the samples come first: each window is a row."""
    return tuple(part.T for part in windows(tokens, starts, T))


def counts_of(tokens, V):
    return np.bincount(tokens[:-1] * V + tokens[1:], minlength=V * V).reshape(V, V)


def shares(table, axis=1):
    return table / table.sum(axis=axis, keepdims=True)


def from_counts(rule, tokens, V, alpha):
    return rule(counts_of(tokens, V), alpha)


bigram_slips = [
    Mistake("bigram_probabilities", id, message, partial(from_counts, rule))
    for id, rule, message in [
        (
            "repeats-counted-once",
            lambda N, alpha: shares((N > 0) + alpha),
            "A pair counts once, however often it occurs. Either you assign where you should add, or you use += with "
            "index arrays, which adds only once to a place that they name twice.",
        ),
        (
            "pair-reversed",
            lambda N, alpha: shares(N.T + alpha),
            "Your row a says what comes before a. The row is the earlier token, and the column the later one.",
        ),
        (
            "columns-normalised",
            lambda N, alpha: shares(N + alpha, 0),
            "Your columns sum to 1. It is a row that lists all that can follow one token.",
        ),
        (
            "whole-table-normalised",
            lambda N, alpha: shares(N + alpha, None),
            "Your whole table sums to 1, which gives the chance of each pair. Here the first token is known, so each "
            "row is a distribution of its own.",
        ),
        (
            "row-sums-broadcast-across",
            lambda N, alpha: (N + alpha) / (N + alpha).sum(axis=1),
            "You divide column b by the sum of row b. A flat array of sums lines up with the last axis.",
        ),
        (
            "alpha-missing-below",
            lambda N, alpha: (N + alpha) / N.sum(axis=1, keepdims=True),
            "You add alpha to the counts, but divide by their totals from before, so your rows sum to more than 1.",
        ),
        (
            "alpha-once-below",
            lambda N, alpha: (N + alpha) / (N.sum(axis=1, keepdims=True) + alpha),
            "You add alpha only once to each row's total. It has gone into every one of the row's V counts.",
        ),
        (
            "not-smoothed",
            lambda N, alpha: shares(N),
            "You leave out alpha, so a pair that was never seen gets no chance at all, and an infinite loss.",
        ),
        (
            "not-normalised",
            lambda N, alpha: N + alpha,
            "These are the smoothed counts. Turn each row into shares of its total.",
        ),
    ]
]


@mistake("bigram_probabilities")
def last_pair_missed(tokens, V, alpha):
    """You miss the last pair. A text of n tokens has n − 1 of them."""
    return bigram_probabilities(tokens[:-1], V, alpha)


@mistake("bigram_probabilities")
def text_wraps_round(tokens, V, alpha):
    """You also count the first token as following the last. (An index of −1 means the end.) The text is not a ring."""
    return bigram_probabilities(np.append(tokens, tokens[0]), V, alpha)


@mistake("bigram_probabilities")
def divided_by_occurrences(tokens, V, alpha):
    """You divide by how often a occurs, but the text's last token has nothing after it. Its row sums to less than 1."""
    return (counts_of(tokens, V) + alpha) / (np.bincount(tokens, minlength=V)[:, None] + V * alpha)


def softmax(Z, axis=-1):
    return shares(np.exp(Z - Z.max(axis=axis, keepdims=True)), axis)


def one_hot(Z, targets):
    return np.eye(Z.shape[-1])[targets]


def chosen(P, targets):
    return np.take_along_axis(P, targets[..., None], -1)[..., 0]


def rescaled(function, factor, Z, targets):
    return function(Z, targets) * factor(*Z.shape)


wrong_means = [
    Mistake(function.__name__, id, message, partial(rescaled, function, factor))
    for function in (sequence_loss, sequence_loss_grad)
    for id, factor, message in [
        (
            "divided-by-samples-only",
            lambda m, T, V: T,
            "You divide by m alone. Every position makes a prediction, so the mean is over m·T of them.",
        ),
        (
            "divided-by-length-only",
            lambda m, T, V: m,
            "You divide by T alone. The mean is over the positions of all the samples, m·T of them.",
        ),
        ("mean-missing", lambda m, T, V: m * T, "Your result is m·T times too large. The loss is a mean, not a sum."),
        (
            "mean-over-all-entries",
            lambda m, T, V: 1 / V,
            "You divide by V as well. A position has V logits, but it adds only one term to the mean.",
        ),
        (
            "times-length",
            lambda m, T, V: T * T,
            "You divide by m and then multiply by T. Both belong below the line, in brackets.",
        ),
    ]
]


def through(probabilities, exercise, Z, targets):
    P = probabilities(Z)
    if exercise == "sequence_loss":
        return -np.log(chosen(P, targets)).mean()
    return (P - one_hot(Z, targets)) / targets.size


ONE_SHIFT = (
    "You shift by the largest logit of the whole array. At a position far below that, every exponential becomes 0. "
    "Each position needs a shift of its own."
)

wrong_softmaxes = [
    Mistake(exercise, id, message, partial(through, probabilities, exercise))
    for exercise in ("sequence_loss", "sequence_loss_grad")
    for id, probabilities, message in [
        (
            "softmax-over-samples",
            partial(softmax, axis=0),
            "Your softmax runs along the first axis, as it did when samples were columns. The vocabulary is now last.",
        ),
        (
            "softmax-over-positions",
            partial(softmax, axis=1),
            "Your softmax runs along axis 1, over the positions. The tokens that compete lie along the last axis.",
        ),
        (
            "softmax-over-everything",
            partial(softmax, axis=None),
            "Your softmax runs over the whole array. Each position has a distribution of its own.",
        ),
        (
            "softmax-missing",
            lambda Z: Z,
            "You use Z as if it held probabilities. It holds logits, which have not been through softmax.",
        ),
        (
            "overflow",
            lambda Z: shares(np.exp(Z), -1),
            "The exponential of a large logit overflows. Shifting a position's logits together changes no probability.",
        ),
        ("one-shift-for-all", lambda Z: shares(np.exp(Z - Z.max()), -1), ONE_SHIFT),
    ]
]


def log_sum_with_one_shift(Z, targets):
    """The lesson's last form, which gives -inf where the form with probabilities gives nan."""
    shifted = Z - Z.max()
    return (np.log(np.exp(shifted).sum(axis=-1)) - chosen(shifted, targets)).mean()


one_shift_in_log_sum = Mistake("sequence_loss", "one-shift-for-all", ONE_SHIFT, log_sum_with_one_shift)


@mistake("sequence_loss")
def log_of_zero(Z, targets):
    """A very small probability is rounded to 0 before you take its logarithm. Work with the logarithm throughout, as
    in the lesson's last form."""
    return -np.log(chosen(softmax(Z), targets)).mean()


@mistake("sequence_loss")
def in_bits(Z, targets):
    """Your loss is in bits. Here it is in nats, with the natural logarithm."""
    return sequence_loss(Z, targets) / np.log(2)


@mistake("sequence_loss")
def log_of_the_mean(Z, targets):
    """You average the targets' probabilities, and then take the logarithm. It is the surprises that are averaged."""
    return -np.log(chosen(softmax(Z), targets).mean())


@mistake("sequence_loss")
def last_position_only(Z, targets):
    """Only the last position of each sample counts in your loss. All T of them make a prediction."""
    return sequence_loss(Z[:, -1:], targets[:, -1:])


@mistake("sequence_loss")
def shifted_again(Z, targets):
    """You compare each position's logits with the target one further on. The targets have been shifted already."""
    return sequence_loss(Z[:, :-1], targets[:, 1:])


@mistake("sequence_loss")
def every_target_at_every_position(Z, targets):
    """You score every position against the targets of all the positions. A slice beside an index array gives all the
    combinations; each position needs just its own target."""
    return -np.log(softmax(Z)[:, :, targets]).mean()


@mistake("sequence_loss")
def shift_not_undone(Z, targets):
    """You shift the logits inside the sum, but not the target's logit. Both terms need the same shift."""
    return sequence_loss(Z, targets) - Z.max(axis=-1).mean()


@mistake("sequence_loss_grad")
def target_term_missing(Z, targets):
    """You have the probabilities alone. The target's logit appears in the loss a second time, with a minus sign."""
    return softmax(Z) / targets.size


@mistake("sequence_loss_grad")
def token_for_one_hot(Z, targets):
    """You subtract the target's number from all V probabilities. A token only says which element changes."""
    return (softmax(Z) - targets[..., None]) / targets.size


@mistake("sequence_loss_grad")
def every_target_marked_everywhere(Z, targets):
    """You subtract 1, at every position, from each token that is a target anywhere. A slice beside an index array
    gives all the combinations; each position has just its own target."""
    P = softmax(Z)
    P[:, :, targets] -= 1
    return P / targets.size


@mistake("sequence_loss_grad")
def only_one_term_divided(Z, targets):
    """Only your target's term is divided by m·T. The mean applies to the probabilities too."""
    return softmax(Z) - one_hot(Z, targets) / targets.size


@mistake("sequence_loss_grad")
def targets_only(Z, targets):
    """You are right at the targets, but give 0 elsewhere. Every logit is in the denominator, and so matters."""
    return sequence_loss_grad(Z, targets) * one_hot(Z, targets)


@mistake("embedding_forward")
def columns_looked_up(E, tokens):
    """You use the tokens to pick columns of E. Each token has a row."""
    return E[:, tokens]


@mistake("embedding_forward")
def positions_flattened(E, tokens):
    """You have the right rows, but in one long list. Keep the samples and the positions as two axes."""
    return E[tokens.ravel()]


@mistake("embedding_forward")
def counted_from_one(E, tokens):
    """You take the row before each token's own. Tokens count from 0, as rows do."""
    return E[tokens - 1]


@mistake("embedding_forward")
def tokens_multiplied(E, tokens):
    """You multiply by the tokens, as if they were amounts. A token only says which row to take."""
    return tokens @ E


@mistake("embedding_backward")
def repeats_overwritten(dout, tokens, V):
    """A token that occurs several times keeps only its last gradient, but they should all add up. Either you assign
    where you should add, or you use += with an index array, which adds only once to a row that it names twice."""
    dE = np.zeros((V, dout.shape[-1]))
    dE[tokens] += dout
    return dE


@mistake("embedding_backward", "repeats-overwritten")
def repeats_within_a_sample(dout, tokens, V):
    """You add up the samples, but a token that occurs twice within one keeps only its last gradient. With an index
    array, += adds only once to a row that it names twice."""
    dE = np.zeros((V, dout.shape[-1]))
    for row, gradients in zip(tokens, dout):
        dE[row] += gradients
    return dE


@mistake("embedding_backward", "repeats-overwritten")
def repeats_within_a_position(dout, tokens, V):
    """You add up the positions, but a token that two samples have at the same position keeps only its last gradient.
    With an index array, += adds only once to a row that it names twice."""
    dE = np.zeros((V, dout.shape[-1]))
    for t in range(tokens.shape[1]):
        dE[tokens[:, t]] += dout[:, t]
    return dE


@mistake("embedding_backward")
def repeats_averaged(dout, tokens, V):
    """You average over the uses of each token. Paths add up: a row that is used twice matters twice."""
    return embedding_backward(dout, tokens, V) / np.maximum(np.bincount(tokens.ravel(), minlength=V), 1)[:, None]


@mistake("embedding_backward")
def divided_again(dout, tokens, V):
    """Your dE is the right one divided by m·T. dout already carries that factor, so this step only sums."""
    return embedding_backward(dout, tokens, V) / tokens.size


@mistake("embedding_backward")
def vocabulary_from_the_tokens(dout, tokens, V):
    """Your dE ends at the largest token of this batch. It has the shape of E, with zeros for unused tokens."""
    return embedding_backward(dout, tokens, tokens.max() + 1)


@mistake("embedding_backward")
def integer_table(dout, tokens, V):
    """Your table holds integers, so each gradient loses its fraction on the way in."""
    dE = np.zeros((V, dout.shape[-1]), int)
    for at in np.ndindex(tokens.shape):
        dE[tokens[at]] = dE[tokens[at]] + dout[at]
    return dE


def with_parts(rule, dZ, X, W):
    parts = dict(zip(("dX", "dW", "db"), dense_backward(dZ, X, W)))
    return tuple((parts | rule(**parts, dZ=dZ, X=X, W=W)).values())


dense_slips = [
    Mistake("dense_backward", id, message, partial(with_parts, rule))
    for id, rule, message in [
        (
            "bias-summed-over-samples-only",
            lambda dZ, **_: {"db": dZ.sum(axis=0)},
            "Your db has a row for each position. One bias serves all the positions, as it does all the samples.",
        ),
        (
            "bias-as-a-column",
            lambda db, **_: {"db": db[:, None]},
            "Your db is a column, as it was in 05-backprop. With features last, a bias is flat.",
        ),
        (
            "weights-for-each-sample",
            lambda dZ, X, **_: {"dW": dZ.swapaxes(1, 2) @ X},
            "You have a dW for each sample: `@` repeats itself over the first axis, and does not sum it. The samples "
            "share one W.",
        ),
        (
            "transposed",
            lambda dW, **_: {"dW": dW.T},
            "Your dW is the right one transposed. Like W, it has a row for each output.",
        ),
        (
            "transposed-as-in-forward",
            lambda dZ, W, **_: {"dX": dZ @ W.T},
            "For dX you transpose W, as in the forward pass, which sums over the inputs. Going back, the sum runs over "
            "the outputs.",
        ),
        (
            "all-axes-reversed",
            lambda dZ, X, **_: {"dW": dZ.T @ X},
            "On an array with three axes, `.T` reverses all three, so your dW pairs samples with positions.",
        ),
        (
            "summed-before-multiplying",
            lambda dZ, X, **_: {"dW": dZ.sum(axis=1).T @ X.sum(axis=1)},
            "For dW you sum over the positions, and then multiply. That pairs one position's gradient with another's "
            "input.",
        ),
        (
            "divided-again",
            lambda dW, db, dZ, **_: {"dW": dW / dZ[..., 0].size, "db": db / dZ[..., 0].size},
            "Your dW and db are the right ones divided by m·T. dZ already carries that factor, so this step only sums.",
        ),
    ]
]


def cut(z, top_k, filler=-np.inf):
    return np.where(z >= np.sort(z)[-(top_k or len(z))], z, filler)


def leftover_to_the_last(z, temperature, top_k, rng):
    kept = np.argsort(-z)[:top_k]
    return kept[min(np.searchsorted(softmax(z / temperature)[kept].cumsum(), rng.random()), len(kept) - 1)]


# The judge names these from their counts, and holds their messages.
sampling_slips = [
    Mistake("sample_token", id, "", answer)
    for id, answer in [
        ("temperature-ignored", lambda z, t, k, rng: sample_token(z, 1, k, rng)),
        ("temperature-multiplied", lambda z, t, k, rng: sample_token(z, 1 / t, k, rng)),
        ("always-the-same", lambda z, t, k, rng: z.argmax()),
        ("always-the-same", lambda z, t, k, rng: sample_token(z, t, k, np.random.default_rng(0))),
        ("sign-reversed", lambda z, t, k, rng: sample_token(-z, t, k, rng)),
        ("place-for-token", lambda z, t, k, rng: sample_token(np.sort(z)[::-1], t, k, rng)),
        ("top-k-ignored", lambda z, t, k, rng: sample_token(z, t, None, rng)),
        ("top-k-off-by-one", lambda z, t, k, rng: sample_token(z, t, k and k + 1, rng)),
        ("top-k-off-by-one", lambda z, t, k, rng: sample_token(z, t, k and k - 1, rng)),
        ("smallest-kept", lambda z, t, k, rng: sample_token(np.where(cut(-z, k) > -np.inf, z, -np.inf), t, None, rng)),
        ("first-kept", lambda z, t, k, rng: sample_token(z[:k], t, None, rng)),
        ("logits-zeroed", lambda z, t, k, rng: sample_token(cut(z, k, 0), t, None, rng)),
        ("too-even", lambda z, t, k, rng: rng.choice(np.argsort(-z)[:k])),
        ("too-even", lambda z, t, k, rng: sample_token(softmax(cut(z, k) / t), 1, k, rng)),
        ("not-one-token", lambda z, t, k, rng: softmax(cut(z, k) / t)),
        ("not-an-index", lambda z, t, k, rng: z[sample_token(z, t, k, rng)]),
        ("wrong-chances", lambda z, t, k, rng: (cut(z, k) / t + rng.normal(size=len(z))).argmax()),
        ("wrong-chances", lambda z, t, k, rng: (softmax(cut(z, k) / t) * rng.random(len(z))).argmax()),
        ("wrong-chances", leftover_to_the_last),
    ]
]
