"""Known wrong answers. Each docstring is what the student reads."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.recurrence import lstm_gates, lstm_step, rnn_backward, rnn_forward, rnn_step, rnn_step_backward

WH_NOT_TRANSPOSED = (
    "You use Wh the wrong way round, and because it is square no error says so. Wh[i, k] goes from the old unit k to "
    "the new unit i."
)


def sigmoid(Z):
    return (1 + np.tanh(Z / 2)) / 2


step_slips = [
    Mistake("rnn_step", id, message, answer)
    for id, answer, message in [
        ("state-weights-transposed", lambda x, h, Wx, Wh, b: rnn_step(x, h, Wx, Wh.T, b), WH_NOT_TRANSPOSED),
        (
            "transposes-missing",
            lambda x, h, Wx, Wh, b: np.tanh(x @ Wx + h @ Wh + b),
            "Your products sum over the first index of the weights. Here weights are (n_out, n_in), so the inputs meet "
            "their second index.",
        ),
        (
            "samples-as-columns",
            lambda x, h, Wx, Wh, b: np.tanh(Wx @ x + Wh @ h + b),
            "You have the weights on the left, as when samples were columns. They are rows now, with features last.",
        ),
        (
            "tanh-missing",
            lambda x, h, Wx, Wh, b: x @ Wx.T + h @ Wh.T + b,
            "You return the pre-activation. The state is its tanh, which keeps it between −1 and 1.",
        ),
        (
            "bias-outside",
            lambda x, h, Wx, Wh, b: rnn_step(x, h, Wx, Wh, 0) + b,
            "You add the bias after the tanh. It is part of the pre-activation.",
        ),
        (
            "two-tanhs",
            lambda x, h, Wx, Wh, b: np.tanh(x @ Wx.T + b) + np.tanh(h @ Wh.T),
            "You squash the input's part and the state's part separately. They are added first, and share one tanh.",
        ),
        (
            "sigmoid-for-tanh",
            lambda x, h, Wx, Wh, b: sigmoid(x @ Wx.T + h @ Wh.T + b),
            "You use the sigmoid. This layer's activation is tanh.",
        ),
    ]
]


@mistake("rnn_forward")
def state_never_updated(X, h0, Wx, Wh, b):
    """Every step starts from h0, so nothing is remembered. Each step starts from the state that the last one made."""
    return np.stack([rnn_step(x, h0, Wx, Wh, b) for x in X.swapaxes(0, 1)], axis=1)


@mistake("rnn_forward")
def initial_state_ignored(X, h0, Wx, Wh, b):
    """Your first step starts from zeros, and not from h0. (At t = 0, an index of t − 1 means the last step.)"""
    return rnn_forward(X, 0 * h0, Wx, Wh, b)


@mistake("rnn_forward")
def initial_state_included(X, h0, Wx, Wh, b):
    """You return T + 1 states, with h0 as the first. H holds only those that follow an input."""
    return np.concatenate([h0[:, None], rnn_forward(X, h0, Wx, Wh, b)], axis=1)


@mistake("rnn_forward")
def stored_before_the_step(X, h0, Wx, Wh, b):
    """Your states are one step late: you begin with h0, and lose the last. H[:, t] is the state after X[:, t]."""
    return initial_state_included.answer(X, h0, Wx, Wh, b)[:, :-1]


@mistake("rnn_forward")
def time_first(X, h0, Wx, Wh, b):
    """Your states are right, but time is your first axis. As in X, the samples come first."""
    return rnn_forward(X, h0, Wx, Wh, b).swapaxes(0, 1)


@mistake("rnn_forward")
def reshaped_for_transposed(X, h0, Wx, Wh, b):
    """You stack the states by time, and then reshape. That keeps the numbers in their old order, and so mixes up
    samples and steps. The two axes have to be exchanged."""
    H = rnn_forward(X, h0, Wx, Wh, b)
    return H.swapaxes(0, 1).reshape(H.shape)


@mistake("rnn_forward")
def last_state_only(X, h0, Wx, Wh, b):
    """You return only the last state. The backward pass will need all T of them."""
    return rnn_forward(X, h0, Wx, Wh, b)[:, -1]


@mistake("rnn_forward")
def last_state_everywhere(X, h0, Wx, Wh, b):
    """Every step holds the last state. If you update one array in place, your whole list changes with it."""
    return rnn_forward(X, h0, Wx, Wh, b)[:, -1:].repeat(X.shape[1], axis=1)


@mistake("rnn_forward")
def integer_states(X, h0, Wx, Wh, b):
    """When X or h0 holds integers, so does an array made like it, and the states stored there are cut off to 0."""
    return rnn_forward(X, h0, Wx, Wh, b).astype(X.dtype)


@mistake("rnn_forward", "state-weights-transposed")
def sequence_with_wh_transposed(X, h0, Wx, Wh, b):
    """You use Wh the wrong way round. Wh[i, k] goes from the old unit k to the new unit i."""
    return rnn_forward(X, h0, Wx, Wh.T, b)


def through_the_layer(da, x, h, Wx, Wh):
    return {"dx": da @ Wx, "dh": da @ Wh, "dWx": da.T @ x, "dWh": da.T @ h, "db": da.sum(axis=0)}


def step_back(rule, dh_next, x, h, h_next, Wx, Wh):
    """`rnn_step_backward`, with other values for da or for some of the results."""
    v = SimpleNamespace(dh_next=dh_next, x=x, h=h, h_next=h_next, Wx=Wx, Wh=Wh, da=dh_next * (1 - h_next**2))
    changed = rule(v)
    return tuple((through_the_layer(changed.pop("da", v.da), x, h, Wx, Wh) | changed).values())


LAYER_SLIPS = [
    (
        "transposed",
        lambda v: {"dWx": v.x.T @ v.da, "dWh": v.h.T @ v.da},
        "Your dWx and dWh are the right ones transposed. Like the weights, they have a row for each output.",
    ),
    (
        "bias-not-summed",
        lambda v: {"db": v.da},
        "Your db has a row for each sample. The samples share one bias, so their parts add up.",
    ),
    (
        "bias-summed-over-units",
        lambda v: {"db": v.da.sum(axis=1)},
        "Your db sums along axis 1, as when samples were columns. They are rows now.",
    ),
    (
        "divided-by-batch-size",
        lambda v: {"dWx": v.da.T @ v.x / len(v.x), "dWh": v.da.T @ v.h / len(v.x), "db": v.da.mean(axis=0)},
        "Your dWx, dWh and db are the right ones divided by m. Any mean is already in the gradient that you are given.",
    ),
    (
        "new-state-for-old",
        lambda v: {"dWh": v.da.T @ v.h_next},
        "Your dWh uses the new state. In the forward pass, Wh multiplied the old one.",
    ),
]

step_back_slips = [
    Mistake("rnn_step_backward", id, message, partial(step_back, rule))
    for id, rule, message in [
        *LAYER_SLIPS,
        (
            "slope-missing",
            lambda v: {"da": v.dh_next},
            "You treat dh_next as the gradient of the pre-activation. The tanh lies between the two.",
        ),
        (
            "activation-applied-twice",
            lambda v: {"da": v.dh_next * (1 - np.tanh(v.h_next) ** 2)},
            "You take the tanh of h_next, which is a tanh already. `tanh_prime` wanted a pre-activation; here you have "
            "the value.",
        ),
        (
            "slope-at-old-state",
            lambda v: {"da": v.dh_next * (1 - v.h**2)},
            "You take the slope from the old state, h. This step's tanh made h_next.",
        ),
        (
            "square-missing",
            lambda v: {"da": v.dh_next * (1 - v.h_next)},
            "Your slope is 1 − h_next. The slope of tanh is the same at a and at −a: a square has gone missing.",
        ),
        (
            "rule-for-sigmoid",
            lambda v: {"da": v.dh_next * v.h_next * (1 - v.h_next)},
            "Your slope has the pattern of the sigmoid's. This layer's activation is tanh.",
        ),
        (
            "recomputed-without-bias",
            lambda v: {"da": v.dh_next * (1 - rnn_step(v.x, v.h, v.Wx, v.Wh, 0) ** 2)},
            "You compute the pre-activation again, but without b, which you are not given. h_next tells you the slope.",
        ),
        (
            "transposed-as-in-forward",
            lambda v: {"dh": v.da @ v.Wh.T},
            "For dh you transpose Wh, as in the forward pass. Going back, the sum runs over the new units, its first "
            "index.",
        ),
        (
            "state-weight-gradient-transposed",
            lambda v: {"dWh": v.h.T @ v.da},
            "Your dWh is the right one transposed. Its row is the new unit, and its column the old one.",
        ),
        (
            "bias-skips-the-tanh",
            lambda v: {"db": v.dh_next.sum(axis=0)},
            "Your db sums dh_next itself. The bias is inside the tanh, so its gradient has the slope too.",
        ),
    ]
]


def through_time(dH, X, h0, H, Wx, Wh, *, meet=np.add, before=None, order=reversed, total=sum, first=0, limit=np.inf):
    """`rnn_backward`, with other rules for what reaches a state, what it came from, and which steps count."""
    dX, dh, terms = np.zeros(X.shape), np.zeros(h0.shape), [(0 * Wx, 0 * Wh, np.zeros(len(Wh)))]
    for t in order(range(first, X.shape[1])):
        h = before(t, h0, H) if before else H[:, t - 1] if t else h0
        dX[:, t], dh, *parts = rnn_step_backward(meet(dH[:, t], dh), X[:, t], h, H[:, t], Wx, Wh)
        terms.append(parts)
    return dX, dh, *(np.clip(total(parts), -limit, limit) for parts in zip(*terms))


time_slips = [
    Mistake("rnn_backward", id, message, partial(through_time, **options))
    for id, options, message in [
        (
            "nothing-carried-back",
            {"meet": lambda outside, later: outside},
            "Each step gets only its own part of dH, as if the steps were independent. A state also feeds the next "
            "one, so a gradient comes back from there too.",
        ),
        (
            "forwards-in-time",
            {"order": iter},
            "Your loop runs from the first step to the last. A state's gradient needs that of the step after it.",
        ),
        (
            "first-step-skipped",
            {"first": 1},
            "Your loop stops before step 0, which used the weights too, and leads to dh0. A range leaves out its end.",
        ),
        (
            "last-state-for-h0",
            {"before": lambda t, h0, H: H[:, t - 1]},
            "Only dWh is off: at t = 0 you use H[:, −1], which is the last state. The first step started from h0.",
        ),
        (
            "zeros-for-h0",
            {"before": lambda t, h0, H: H[:, t - 1] if t else 0 * h0},
            "Your dWh lacks the term of step 0. That step started from h0, which need not be zero.",
        ),
        (
            "new-state-for-old",
            {"before": lambda t, h0, H: H[:, t]},
            "Your dWh pairs each step with the state that it made. Wh multiplied the state before.",
        ),
        (
            "h0-at-every-step",
            {"before": lambda t, h0, H: h0},
            "Your dWh uses h0 at every step. Only step 0 started from there.",
        ),
        (
            "weight-gradients-overwritten",
            {"total": lambda parts: parts[-1]},
            "Your dWx, dWh and db hold only the term of step 0. The weights act at every step, so the terms add up.",
        ),
        (
            "averaged-over-time",
            {"total": lambda parts: np.mean(parts[1:], axis=0)},
            "Your dWx, dWh and db are the right ones divided by T. Any mean is already in dH, so the steps only add.",
        ),
        (
            "clipped",
            {"limit": 5},
            "You cut the weights' gradients off at ±5. Return the true gradient: clipping comes later.",
        ),
    ]
]


@mistake("rnn_backward")
def last_loss_only(dH, X, h0, H, Wx, Wh):
    """You use dH at the last step alone. The loss may read every state, so each step adds its own part of dH."""
    return rnn_backward(dH * (np.arange(X.shape[1]) == X.shape[1] - 1)[:, None], X, h0, H, Wx, Wh)


@mistake("rnn_backward")
def last_loss_twice(dH, X, h0, H, Wx, Wh):
    """The last step's part of dH counts twice. Nothing comes back from beyond the end, so you start by carrying 0."""
    return rnn_backward(dH * (1 + (np.arange(X.shape[1]) == X.shape[1] - 1))[:, None], X, h0, H, Wx, Wh)


@mistake("rnn_backward")
def carried_gradient_piles_up(dH, X, h0, H, Wx, Wh):
    """You add each step's dh to what you were carrying. That has already gone through the step, and is replaced: only
    the shared weights collect a sum."""
    carried = np.zeros(h0.shape)

    def meet(outside, later):
        return outside + np.add(carried, later, out=carried)

    dX, dh, *others = through_time(dH, X, h0, H, Wx, Wh, meet=meet)
    return dX, carried + dh, *others


@mistake("rnn_backward", "transposed-as-in-forward")
def carried_through_wh_transposed(dH, X, h0, H, Wx, Wh):
    """You carry the gradient back through Wh the wrong way round. Going back, the sum runs over its first index."""
    return rnn_backward(dH, X, h0, H, Wx, Wh.T)


@mistake("rnn_backward")
def inputs_in_reverse(dH, X, h0, H, Wx, Wh):
    """Your dX is in the order in which you found it, last step first. It has to line up with X."""
    dX, *others = rnn_backward(dH, X, h0, H, Wx, Wh)
    return dX[:, ::-1], *others


@mistake("rnn_backward", "time-first")
def dx_with_time_first(dH, X, h0, H, Wx, Wh):
    """Your dX has time as its first axis. As in X, the samples come first."""
    dX, *others = rnn_backward(dH, X, h0, H, Wx, Wh)
    return dX.swapaxes(0, 1), *others


@mistake("rnn_backward")
def integer_gradients(dH, X, h0, H, Wx, Wh):
    """When X holds integers, so does an array made like it, and the fractions of dX are cut off. Work in floats."""
    dX, *others = rnn_backward(dH, X, h0, H, Wx, Wh)
    return dX.astype(X.dtype), *others


def joint_norm(grads):
    return np.linalg.norm(np.concatenate(grads, axis=None))


def scaled(factor, grads, max_norm):
    return [g * factor(grads, max_norm) for g in grads]


def limited(norm, max_norm):
    return max_norm / max(norm, max_norm)


wrong_factors = [
    Mistake("clip_by_norm", id, message, partial(scaled, factor))
    for id, factor, message in [
        (
            "always-rescaled",
            lambda grads, limit: limit / joint_norm(grads),
            "You also stretch a short gradient up to max_norm. That is a limit: below it, nothing changes.",
        ),
        (
            "only-short-ones-rescaled",
            lambda grads, limit: max(1, limit / joint_norm(grads)),
            "You stretch short gradients, and leave long ones alone. It is the long ones that must change.",
        ),
        (
            "norms-added",
            lambda grads, limit: limited(sum(map(np.linalg.norm, grads)), limit),
            "You add up the arrays' norms. As with the sides of a right triangle, it is their squares that add.",
        ),
        (
            "root-missing",
            lambda grads, limit: limited(joint_norm(grads) ** 2, limit),
            "You use the sum of the squares as the norm. The norm is its square root.",
        ),
        (
            "largest-norm",
            lambda grads, limit: limited(max(map(np.linalg.norm, grads)), limit),
            "You go by the longest array alone. Every element of every array counts in the joint norm.",
        ),
        (
            "last-norm-only",
            lambda grads, limit: limited(joint_norm(grads[-1:]), limit),
            "Only the last array counts in your norm. The squares of all of them add up.",
        ),
        (
            "summed-before-squaring",
            lambda grads, limit: limited(np.linalg.norm([g.sum() for g in grads]), limit),
            "You sum each array and then square it, so elements of opposite signs cancel. Square each element first.",
        ),
        (
            "scaled-to-one",
            lambda grads, limit: 1 / joint_norm(grads) if joint_norm(grads) > limit else 1,
            "You shorten a long gradient to a norm of 1. It should end at max_norm.",
        ),
        (
            "factor-upside-down",
            lambda grads, limit: 1 / limited(joint_norm(grads), limit),
            "Your factor is upside down, so a long gradient grows longer still.",
        ),
        (
            "nothing-scaled",
            lambda grads, limit: 1,
            "You return the gradients as they came, however long. A scaled loop variable is in no list.",
        ),
    ]
]


@mistake("clip_by_norm")
def each_array_by_itself(grads, max_norm):
    """You clip each array by its own norm. That changes their proportions, and so turns the gradient. One norm and one
    factor serve the whole list."""
    return [g * limited(np.linalg.norm(g), max_norm) for g in grads]


@mistake("clip_by_norm")
def each_element_by_itself(grads, max_norm):
    """You cut each element off at ±max_norm, which turns the gradient. Scale them all by one factor."""
    return [np.clip(g, -max_norm, max_norm) for g in grads]


def gates_by(rule, x, h, Wx, Wh, b):
    return tuple(rule(x @ Wx.T + h @ Wh.T + b))


def activated(blocks, functions=(sigmoid, sigmoid, np.tanh, sigmoid)):
    return [function(block) for function, block in zip(functions, blocks)]


gate_slips = [
    Mistake("lstm_gates", id, message, partial(gates_by, rule))
    for id, rule, message in [
        (
            "sigmoid-for-candidate",
            lambda a: map(sigmoid, np.hsplit(a, 4)),
            "Your candidate g goes through the sigmoid, so the cell could only ever be pushed up. It takes tanh.",
        ),
        (
            "tanh-for-gates",
            lambda a: map(np.tanh, np.hsplit(a, 4)),
            "Your gates go through tanh. A gate is a share between 0 and 1, so it takes the sigmoid.",
        ),
        (
            "tanh-of-sigmoid",
            lambda a: activated(np.hsplit(sigmoid(a), 4), (np.array, np.array, np.tanh, np.array)),
            "Your candidate goes through the sigmoid and then tanh. It takes tanh alone.",
        ),
        (
            "activations-missing",
            lambda a: np.hsplit(a, 4),
            "These are the four blocks of pre-activations. Each still needs its activation.",
        ),
        (
            "candidate-last",
            lambda a: activated(np.array(np.hsplit(a, 4))[[0, 1, 3, 2]]),
            "You take the blocks in the order i, f, o, g, as some books do. Here the candidate is the third block.",
        ),
        (
            "forget-first",
            lambda a: activated(np.array(np.hsplit(a, 4))[[1, 0, 2, 3]]),
            "Your i and f are exchanged. The input gate is the first block, and the forget gate the second.",
        ),
        (
            "blocks-interleaved",
            lambda a: activated(a[:, k::4] for k in range(4)),
            "You give each gate every fourth column. Each has a block of n neighbouring columns.",
        ),
        (
            "split-along-samples",
            lambda a: activated(np.split(a, 4)),
            "You split along the first axis, which counts the samples. The four blocks lie along the last.",
        ),
        (
            "sigmoid-mirrored",
            lambda a: activated(np.hsplit(a, 4) * np.reshape([-1, -1, 1, -1], (4, 1, 1))),
            "Your gates close as their pre-activations rise. Check the sign in your sigmoid's exponent.",
        ),
        (
            "overflow",
            lambda a: activated(np.hsplit(a, 4), [naive_sigmoid, naive_sigmoid, np.tanh, naive_sigmoid]),
            "For a large pre-activation your sigmoid divides infinity by infinity. Use a form that stays finite.",
        ),
    ]
]


def naive_sigmoid(Z):
    return np.exp(Z) / (1 + np.exp(Z))


def cell_by(rule, x, h, c, Wx, Wh, b):
    i, f, g, o = lstm_gates(x, h, Wx, Wh, b)
    return rule(SimpleNamespace(i=i, f=f, g=g, o=o, h=h, c=c, new=f * c + i * g))


def shown(v, cell):
    return v.o * np.tanh(cell), cell


cell_slips = [
    Mistake("lstm_step", id, message, partial(cell_by, rule))
    for id, rule, message in [
        (
            "old-cell-shown",
            lambda v: (v.o * np.tanh(v.c), v.new),
            "Your h_next shows the old cell. It shows the new one, after this step's forgetting and writing.",
        ),
        (
            "tanh-missing",
            lambda v: (v.o * v.new, v.new),
            "Your h_next lacks the tanh. The cell can grow without limit, and is squashed before it is shown.",
        ),
        (
            "cell-squashed",
            lambda v: (v.o * np.tanh(v.new), np.tanh(v.new)),
            "The cell that you pass on has been through tanh, whose slope would shrink the gradient at every step. "
            "Only the copy for h_next is squashed.",
        ),
        (
            "gate-inside-tanh",
            lambda v: (np.tanh(v.o * v.new), v.new),
            "Your output gate is inside the tanh. The cell is squashed first, and the gate takes a share of that.",
        ),
        (
            "forget-gate-inverted",
            lambda v: shown(v, (1 - v.f) * v.c + v.i * v.g),
            "You keep 1 − f of the cell. The name is misleading: f is the share that is kept.",
        ),
        (
            "gates-exchanged",
            lambda v: shown(v, v.i * v.c + v.f * v.g),
            "Your i acts on the old cell, and your f on the candidate. Check their roles, and the order i, f, g, o.",
        ),
        (
            "gates-tied",
            lambda v: shown(v, v.f * v.c + (1 - v.f) * v.g),
            "You write 1 − f of the candidate, as some relatives of the LSTM do. Here writing has a gate of its own.",
        ),
        (
            "state-for-cell",
            lambda v: shown(v, v.f * v.h + v.i * v.g),
            "Your forget gate acts on h. The memory that it keeps is the cell, c.",
        ),
    ]
]


def cell_back(rule, dh_next, dc_next, x, h, c, Wx, Wh, b):
    """`lstm_step_backward`, in which `rule` gives other values for some of the named steps."""
    i, f, g, o = lstm_gates(x, h, Wx, Wh, b)
    h_next, c_next = lstm_step(x, h, c, Wx, Wh, b)
    v = SimpleNamespace(**locals(), shown=np.tanh(c_next))

    def derive(changed):
        v.dcell = changed.get("dcell", dc_next + dh_next * o * (1 - v.shown**2))
        v.di, v.df, v.dg, v.do = v.dcell * g, v.dcell * c, v.dcell * i, dh_next * v.shown
        v.slopes = [i * (1 - i), f * (1 - f), 1 - g**2, o * (1 - o)]
        blocks = [changed.get(name, getattr(v, name)) for name in ("di", "df", "dg", "do")]
        v.blocks = np.multiply(blocks, changed.get("slopes", v.slopes))
        v.da = np.hstack(changed.get("blocks", v.blocks))
        results = through_the_layer(v.da, x, h, Wx, Wh) | {"dc": v.dcell * f} | changed
        return tuple(results[name] for name in ("dx", "dh", "dc", "dWx", "dWh", "db"))

    derive({})
    return derive(rule(v))


cell_back_slips = [
    Mistake("lstm_step_backward", id, message, partial(cell_back, rule))
    for id, rule, message in [
        *LAYER_SLIPS,
        (
            "path-through-state-missing",
            lambda v: {"dcell": v.dc_next},
            "You take dc_next as the new cell's whole gradient. The cell also feeds h_next, and the two paths add.",
        ),
        (
            "path-through-time-missing",
            lambda v: {"dcell": v.dcell - v.dc_next},
            "You leave out dc_next, the very path that lets an LSTM remember. It adds to the one through h_next.",
        ),
        (
            "output-gate-missing",
            lambda v: {"dcell": v.dc_next + v.dh_next * (1 - v.shown**2)},
            "On the way from h_next back to the cell, you miss the output gate, which multiplied the tanh.",
        ),
        (
            "cell-slope-missing",
            lambda v: {"dcell": v.dc_next + v.dh_next * v.o},
            "On the way from h_next back to the cell, you miss the slope of the tanh.",
        ),
        (
            "cell-taken-for-its-tanh",
            lambda v: {"dcell": v.dc_next + v.dh_next * v.o * (1 - v.c_next**2)},
            "Your slope is 1 − c_next². That shortcut needs the value of the tanh, and the cell is what went into it.",
        ),
        (
            "state-taken-for-the-tanh",
            lambda v: {"dcell": v.dc_next + v.dh_next * v.o * (1 - v.h_next**2)},
            "Your slope is 1 − h_next², as in the plain network. Here h_next is the tanh times a gate.",
        ),
        (
            "tanh-of-old-cell",
            lambda v: {"dcell": v.dc_next + v.dh_next * v.o * (1 - np.tanh(v.c) ** 2), "do": v.dh_next * np.tanh(v.c)},
            "You take the tanh of the old cell, c. h_next shows the new one, which you have to compute again.",
        ),
        (
            "new-cell-for-old",
            lambda v: {"df": v.dcell * v.c_next},
            "Your forget gate's gradient uses the new cell. That gate multiplied the old one.",
        ),
        (
            "partners-exchanged",
            lambda v: {"di": v.dg, "dg": v.di},
            "For the product i·g, you multiply each factor's gradient by that factor itself. It gets the other one.",
        ),
        (
            "output-gate-through-cell",
            lambda v: {"do": v.dcell * v.shown},
            "Your output gate's gradient starts from the cell's. That gate feeds h_next alone.",
        ),
        (
            "output-gate-without-tanh",
            lambda v: {"do": v.dh_next * v.c_next},
            "Your output gate's gradient uses the cell itself. That gate multiplied the cell's tanh.",
        ),
        (
            "slopes-missing",
            lambda v: {"slopes": 1},
            "You treat the gates' gradients as those of their pre-activations. A sigmoid or a tanh lies between.",
        ),
        (
            "sigmoid-slope-for-candidate",
            lambda v: {"slopes": [gate * (1 - gate) for gate in (v.i, v.f, v.g, v.o)]},
            "You use the sigmoid's slope for all four blocks. The candidate came from tanh.",
        ),
        (
            "activation-applied-twice",
            lambda v: {"slopes": slopes_at(v.i, v.f, v.g, v.o)},
            "You apply each activation again to find its slope. i, f, g and o are its values, not pre-activations.",
        ),
        (
            "candidate-last",
            lambda v: {"blocks": v.blocks[[0, 1, 3, 2]]},
            "You join the blocks in the order i, f, o, g. They have to match the rows of the weights: i, f, g, o.",
        ),
        (
            "forget-first",
            lambda v: {"blocks": v.blocks[[1, 0, 2, 3]]},
            "You join the blocks with f before i. They have to match the rows of the weights: i, f, g, o.",
        ),
        (
            "forget-gate-missing",
            lambda v: {"dc": v.dcell},
            "Your dc is the new cell's gradient. On its way there, the old cell was multiplied by a gate.",
        ),
        (
            "old-cell-misses-a-path",
            lambda v: {"dc": v.dc_next * v.f},
            "Your dc comes from dc_next alone. The old cell reaches h_next too, through the new cell.",
        ),
    ]
]


def slopes_at(*blocks):
    i, f, g, o = activated(blocks)
    return [i * (1 - i), f * (1 - f), 1 - g**2, o * (1 - o)]
