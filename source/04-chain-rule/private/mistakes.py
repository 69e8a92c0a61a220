"""Known wrong answers. Those for the chains are made by breaking each link of each chain in turn."""

from itertools import combinations, pairwise

import numpy as np
import sympy as sp

from chainrule.authoring.mistakes import Mistake, mistake

X1, X2, y, z1, z2, z, h1, h2, out = sp.symbols("X1 X2 y z1 z2 z h1 h2 out")
W1, W2, W3, W4, W5, W6, W7, b1, b2, b3 = sp.symbols("W1:8 b1:4")
E = sp.Symbol("E")

SUMS = {z1: W1 * X1 + W2 * X2 + b1, z2: W3 * X1 + W4 * X2 + W7 * h1 + b2, z: W5 * h1 + W6 * h2 + b3}
TWINS = {X1: X2, X2: X1, h1: h2, h2: h1, W5: W6, W6: W5}
VIA_Z, VIA_Z1, VIA_Z2 = [E, out, z], [E, out, z, h1, z1], [E, out, z, h2, z2]
PATHS = {
    **{f"dE_d{p}": [*VIA_Z, p] for p in (W5, W6, b3)},
    **{f"dE_d{p}": [*VIA_Z1, p] for p in (W1, W2, b1)},
    **{f"dE_d{p}": [*VIA_Z2, p] for p in (W3, W4, b2)},
    "skip_dE_dW7": [*VIA_Z2, W7],
}
LINKS = [(E, out), (out, z), (h1, z1), (h2, z2), (z, W5), (z, h1), (z, h2), (z1, W1)]


def sigma(t):
    return 1 / (1 + sp.exp(-t))


def link(top, bottom):
    return out - y if top == E else SUMS[top].diff(bottom) if top in SUMS else top * (1 - top)


def chain(path):
    return sp.Mul(*(link(*step) for step in pairwise(path)))


def wrong_links(top, bottom):
    """(id, message, expression) for the ways in which one link goes wrong."""
    name, right = f"∂{top}/∂{bottom}", link(top, bottom)
    if top == E:
        yield "sign", f"The sign is wrong. In {name}, the bracket y − out has a slope of its own.", -right
        yield "half-dropped", f"This is twice too large. In {name}, the ½ of E meets the 2 of the square.", 2 * right
        yield "half-kept", f"This is half of what it should be. In {name}, the square brings down a 2.", right / 2
        yield "error-itself", f"You have E itself where its slope {name} belongs.", right**2 / 2
    elif top not in SUMS:
        shortcut = f"The short form of the sigmoid's slope is in terms of its output, {top}."
        yield "slope-of-input", f"Your {name} puts {bottom} in the short form. {shortcut}", bottom * (1 - bottom)
        again = sigma(top) * (1 - sigma(top))
        yield "sigmoid-twice", f"Your {name} applies σ to {top}, which has been through σ already.", again
        yield "sigmoid-itself", f"You have the sigmoid's value, {top}, where its slope {name} belongs.", top
        yield "half-a-slope", f"Your {name} is 1 − {top}, which lacks a factor. Check the denominator.", 1 - top
        yield "tanh-slope", f"Your {name} is the slope of tanh, but this unit is a sigmoid.", 1 - top**2
        yield "plus-in-slope", f"Your {name} has a wrong sign inside. It must vanish as {top} nears 1.", top * (1 + top)
        for other in sorted({out, h1, h2} - {top}, key=str):
            message = f"Your {name} is the slope of the unit {other}. Each sigmoid's slope depends on its own value."
            yield f"slope-of-{other}", message, other * (1 - other)
    elif right == 1:
        yield "bias-as-factor", f"You multiply by {bottom}. A bias is only added, so what is {name}?", bottom
        for signal in (h1, h2) if top == z else (X1, X2):
            yield f"bias-times-{signal}", f"You multiply by {signal}, as for a weight. What is {name}?", signal
    else:
        kept = f"For {name} you have {bottom} itself. The slope of a product by one factor is the other factor."
        yield "wrong-factor", kept, bottom
        yield "whole-term", f"For {name} you have the whole term {right * bottom}, not its slope.", right * bottom
        message = f"For {name} you have {TWINS[right]}, which belongs to another wire. Look at the equation for {top}."
        yield "wrong-wire", message, TWINS[right]
        if right in (h1, h2):
            before = z1 if right == h1 else z2
            message = f"For {name} you have {before}, but what travels along that wire has been through the sigmoid."
            yield "before-the-sigmoid", message, before
            for signal in (X1, X2):
                message = f"For {name} you have the input {signal}, but {bottom} multiplies a hidden unit."
                yield f"input-{signal}", message, signal


def broken_chains(path):
    steps, whole = list(pairwise(path)), chain(path)
    route = " → ".join(map(str, reversed(path)))
    real = [step for step in steps if link(*step) != 1]
    for top, bottom in real:
        name, id = f"∂{top}/∂{bottom}", f"d{top}-d{bottom}"
        rule = f"Each arrow of {route} gives exactly one factor."
        yield f"missing-{id}", f"You left out {name}. {rule}", whole / link(top, bottom)
        yield f"doubled-{id}", f"You have {name} twice. {rule}", whole * link(top, bottom)
        message = f"You divide by {name}. The links of a chain all multiply."
        yield f"divided-by-{id}", message, whole / link(top, bottom) ** 2
    for top, bottom in steps:
        for id, message, wrong in wrong_links(top, bottom):
            yield f"{id}-in-d{top}-d{bottom}", message, whole / link(top, bottom) * wrong
    for lost in (each for count in (2, 3) if count < len(real) for each in combinations(real, count)):
        *names, last = (f"∂{top}/∂{bottom}" for top, bottom in lost)
        id = "-and-".join(f"d{top}-d{bottom}" for top, bottom in lost)
        kept = sp.Mul(*(link(*step) for step in real if step not in lost))
        yield f"missing-{id}", f"You left out {', '.join(names)} and {last}. {rule}", kept
    added = sp.Add(*(link(*step) for step in steps))
    yield "links-added", "You add the links. Each one scales the nudge that it gets, so they multiply.", added
    if len(path) == 6:
        other = (VIA_Z2 if h1 in path else VIA_Z1), link(*steps[-1])
        message = f"Your chain runs through {other[0][3]}, but {path[-1]} feeds {path[3]}. Its path is {route}."
        yield "other-unit", message, chain(other[0]) * other[1]
        message = f"You add the paths through both hidden units, but {path[-1]} has only one: {route}."
        yield "both-units", message, whole + chain(other[0]) * other[1]


def broken_sums(tail):
    """For a quantity that reaches E through h1, by two paths."""
    paths = [*VIA_Z, h1, *tail], [*VIA_Z2, h1, *tail]
    direct, detour = map(chain, paths)
    yield "detour-missing", "You have only the direct path. Now h1 also reaches z by way of h2, and paths add.", direct
    yield "direct-path-missing", "You have only the path by way of h2. The wire from h1 to z is still there.", detour
    shared = chain(VIA_Z) * chain([h1, *tail])
    message = "You multiply the two paths. Links multiply along a path, but separate paths add."
    yield "paths-multiplied", message, direct * detour / shared
    yield "whole-paths-multiplied", message, direct * detour
    yield "paths-subtracted", "You subtract one path from the other. Their effects add.", direct - detour
    for top, bottom in dict.fromkeys([*pairwise(paths[0]), *pairwise(paths[1])]):
        name, id, factor = f"∂{top}/∂{bottom}", f"d{top}-d{bottom}", link(top, bottom)
        on = [(top, bottom) in pairwise(path) for path in paths]
        where = "" if all(on) else " on the direct path" if on[0] else " on the path by way of h2"
        rest = (0 if on[0] else direct) + (0 if on[1] else detour)
        part = ((direct if on[0] else 0) + (detour if on[1] else 0)) / factor
        yield f"missing-{id}", f"You left out {name}{where}. Each arrow gives one factor.", rest + part
        yield f"doubled-{id}", f"You have {name} twice{where}. Each arrow gives one factor.", rest + part * factor**2
        if all(on):
            message = f"The path by way of h2 lacks {name}. Both paths pass through that link."
            yield f"detour-lacks-{id}", message, direct + detour / factor
    message = "The path by way of h2 stops at z. Both paths go on to E, so the links from z onwards multiply both."
    yield "detour-stops-short", message, direct + detour / chain(VIA_Z)
    message = "The path by way of h2 has only W7. It also crosses the sigmoid of h2, and the wire from h2 to z."
    yield "detour-as-one-wire", message, direct + shared * W7
    if not tail:
        message = "You have gone one link too far, to z1. This slope is by h1 itself."
        yield "one-link-too-far", message, (direct + detour) * link(h1, z1)


def listed(exercise, mistakes):
    """Where two slips give the same expression, the first one speaks for both."""
    first = {}
    for id, message, answer in mistakes:
        first.setdefault(answer, Mistake(exercise, id.lower(), message, answer))
    return list(first.values())


EXPRESSIONS = [
    *(each for top, bottom in LINKS for each in listed(f"d{top}_d{bottom}", wrong_links(top, bottom))),
    *(each for name, path in PATHS.items() for each in listed(name, broken_chains(path))),
    *listed("skip_dE_dh1", broken_sums([])),
    *listed("skip_dE_dW1", broken_sums([z1, W1])),
]


def step(W, b, X, y, lr, slip):
    h = 1 / (1 + np.exp(-(W[:4].reshape(2, 2) @ X + b[:2] * (slip != "no-biases-forward"))))
    out = 1 / (1 + np.exp(-(W[4:] @ h + b[2] * (slip != "no-biases-forward"))))
    blame = (out - y) * (1 if slip == "output-slope-missing" else out * (1 - out))
    back = {"updated-too-early": W[4:] - lr * blame * h, "weights-missing": 1, "wires-crossed": W[:3:-1]}
    hidden = blame * back.get(slip, W[4:]) * (1 if slip == "hidden-slope-missing" else h * (1 - h))
    first = np.outer(X, hidden) if slip == "w2-and-w3-swapped" else np.outer(hidden, X)
    dW, db = np.append(first, blame * h), np.append(hidden, blame)
    if slip == "slopes-returned":
        return dW, db
    rate = {"uphill": -lr, "learning-rate-ignored": 1}.get(slip, lr)
    return W - rate * dW, b - rate * db * (slip != "biases-not-updated")


STEP_SLIPS = {
    "uphill": "Every parameter moves the right distance the wrong way. Check the sign of the step, and of ∂E/∂out.",
    "learning-rate-ignored": "You step by the whole slope. The learning rate sets how much of it to take.",
    "biases-not-updated": "The weights move, but the biases stay where they were. They learn by the same rule.",
    "slopes-returned": "You return the nine slopes. The step is still to be taken: return the new parameters.",
    "updated-too-early": "The hidden slopes use W5 and W6 after their step. All nine belong to the point before it.",
    "output-slope-missing": "You left out ∂out/∂z, the slope of the last sigmoid, from every chain.",
    "hidden-slope-missing": "The output layer is right. The hidden chains lack the slopes of their own sigmoids.",
    "weights-missing": "The output layer is right. In the hidden chains you left out ∂z/∂h1 and ∂z/∂h2.",
    "wires-crossed": "The hidden units have each other's way to the output. Which weight leaves h1, and which h2?",
    "w2-and-w3-swapped": "W2 and W3 get each other's slopes. W2 carries X2 to h1, and W3 carries X1 to h2.",
    "no-biases-forward": "Your forward pass leaves out the biases, so the slopes belong to another network.",
}
STEPS = [
    Mistake("training_step", slip, message, lambda *args, slip=slip: step(*args, slip))
    for slip, message in STEP_SLIPS.items()
]


@mistake("training_step")
def in_place(W, b, X, y, lr):
    """Your step is right, but it overwrites the caller's W and b. Return new arrays, and leave the old ones alone."""
    W[:], b[:] = step(W, b, X, y, lr, None)
    return W, b
