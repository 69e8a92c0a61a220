"""Known wrong answers. Each docstring is what the student reads."""

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions import autodiff
from solutions.autodiff import pull_back, unbroadcast


def without_new_axes(grad, shape):
    return grad.sum(axis=tuple(range(grad.ndim - len(shape))))


def ones_of(shape):
    return tuple(axis for axis, size in enumerate(shape) if size == 1)


@mistake("unbroadcast")
def copies_averaged(grad, shape):
    """You average over the copies. Each copy is a separate path to the loss, and paths add."""
    return unbroadcast(grad, shape) * np.prod(shape) / grad.size


@mistake("unbroadcast")
def stretched_axes_left(grad, shape):
    """You remove the axes that broadcasting put in front, but it also stretches the axes of length 1."""
    return without_new_axes(grad, shape)


@mistake("unbroadcast")
def new_axes_left(grad, shape):
    """You handle axes of length 1, but broadcasting also puts new axes in front. Those have to go, and first."""
    return grad.sum(axis=ones_of(shape), keepdims=True)


@mistake("unbroadcast")
def stretched_axes_dropped(grad, shape):
    """Your sums are right, but an axis that had length 1 has vanished. It has to come back with length 1."""
    return without_new_axes(grad, shape).sum(axis=ones_of(shape))


@mistake("unbroadcast")
def one_new_axis_only(grad, shape):
    """You remove one new axis at most. Broadcasting can put several in front."""
    grad = grad.sum(axis=0) if grad.ndim > len(shape) else grad
    return grad.sum(axis=ones_of(shape), keepdims=True)


@mistake("unbroadcast")
def lined_up_from_the_left(grad, shape):
    """You take the new axes to be the last ones. NumPy lines shapes up from the right, so they are the first."""
    return grad.sum(axis=tuple(range(len(shape), grad.ndim))).sum(axis=ones_of(shape), keepdims=True)


def rule(exercise, id, message, slopes, back=unbroadcast):
    def answer(dout, a, b):
        return tuple(back(each, operand.shape) for each, operand in zip(slopes(dout, a, b), (a, b)))

    return Mistake(exercise, id, message, answer)


STRETCHED = "Your gradients keep the shape of the output. An operand that was broadcast needs its copies added up."
NO_DOUT = "You return the slopes of this operation alone. The chain rule multiplies them by dout."
SLOPES = {
    "add_backward": lambda dout, a, b: (dout, dout),
    "multiply_backward": lambda dout, a, b: (dout * b, dout * a),
    "divide_backward": lambda dout, a, b: (dout / b, -dout * a / b**2),
}
RULES = [
    *(rule(name, "not-unbroadcast", STRETCHED, slopes, lambda grad, shape: grad) for name, slopes in SLOPES.items()),
    *(
        rule(name, "dout-left-out", NO_DOUT, lambda dout, a, b, slopes=slopes: slopes(np.ones(dout.shape), a, b))
        for name, slopes in SLOPES.items()
    ),
    rule(
        "multiply_backward",
        "own-factor",
        "You multiply each gradient by its own operand. The slope of a product is the other factor.",
        lambda dout, a, b: (dout * a, dout * b),
    ),
    rule(
        "divide_backward",
        "minus-missing",
        "Your db has the wrong sign. A positive quotient falls as its denominator grows.",
        lambda dout, a, b: (dout / b, dout * a / b**2),
    ),
    rule(
        "divide_backward",
        "square-missing",
        "Your db has one power of b too few. What is the derivative of 1/b?",
        lambda dout, a, b: (dout / b, -dout * a / b),
    ),
    rule(
        "divide_backward",
        "numerator-missing",
        "Your db is that of 1/b. The numerator is a constant factor, and stays in the derivative.",
        lambda dout, a, b: (dout / b, -dout / b**2),
    ),
]


@mistake("multiply_backward")
def summed_too_early(dout, a, b):
    """You add up the copies before multiplying. Each copy met a different partner, so the slope comes first."""
    return unbroadcast(dout, a.shape) * b, unbroadcast(dout, b.shape) * a


@mistake("matmul_backward")
def transposes_missing(dout, a, b):
    """Your products have no transposes, so they sum over the wrong index. Write out which outputs a[i, j] affects."""
    return dout @ b, a @ dout


@mistake("matmul_backward")
def factors_in_the_wrong_order(dout, a, b):
    """Your db has dout on the left. Matrices do not commute: the index that a shares with dout is its row."""
    return dout @ b.T, dout @ a.T


@mistake("matmul_backward")
def divided_by_batch_size(dout, a, b):
    """Your da is divided by m. This rule knows nothing of samples: any 1/m is another node of the graph."""
    return dout @ b.T / b.shape[1], a.T @ dout


@mistake("matmul_backward")
def results_swapped(dout, a, b):
    """Both gradients are right, but they come in the wrong order. The left operand's is first."""
    return a.T @ dout, dout @ b.T


@mistake("sum_backward")
def axis_ignored(dout, a, axis):
    """You let NumPy line dout up with the last axes of a. That is right only when the first axis was summed."""
    return dout * np.ones(a.shape)


@mistake("sum_backward")
def shared_out(dout, a, axis):
    """You share dout out among the terms, which is the rule for a mean. In a sum, each term has slope 1."""
    return autodiff.sum_backward(dout, a, axis) * dout.size / a.size


@mistake("sum_backward")
def not_stretched(dout, a, axis):
    """The summed axis is back, but with length 1. Every element of a needs a gradient of its own."""
    return dout if axis is None else np.expand_dims(dout, axis)


@mistake("sum_backward")
def multiplied_by_input(dout, a, axis):
    """You multiply by a. The slope of a sum does not depend on its terms: a is there only for its shape."""
    return autodiff.sum_backward(dout, a, axis) * a


def elementwise(id, message, wrong, slope):
    def answer(dout, a, op):
        return dout * slope(a) if op == wrong else autodiff.elementwise_backward(dout, a, op)

    return Mistake("elementwise_backward", id, message, answer)


ELEMENTWISE = [
    elementwise(
        "tanh-of-output", "For tanh you use a as if it were the output. It is the input.", "tanh", lambda a: 1 - a**2
    ),
    elementwise("exp-of-output", "For exp you use a as if it were the output. It is the input.", "exp", lambda a: a),
    elementwise(
        "negative-times-input", "For negative you use the value −a. What is its slope?", "negative", np.negative
    ),
    elementwise("log-not-differentiated", "For log you use the function itself, not its slope.", "log", np.log),
]


@mistake("elementwise_backward")
def dout_left_out(dout, a, op):
    """You return the slope of this operation alone. The chain rule multiplies it by dout."""
    return autodiff.elementwise_backward(np.ones(a.shape), a, op)


def sweep(
    id,
    message,
    *,
    empty=lambda value: np.zeros(value.shape),
    seed=np.ones_like,
    order=reversed,
    gather=lambda old, new: old + new,
    shares=zip,
):
    def answer(tape, values):
        grads = [*map(empty, values[:-1]), seed(values[-1])]
        for k in order(range(len(tape))):
            op, parents = tape[k]
            if parents and grads[k] is not None:
                for parent, share in shares(parents, pull_back(op, grads[k], [values[each] for each in parents])):
                    grads[parent] = share if grads[parent] is None else gather(grads[parent], share)
        return grads

    return Mistake("backpropagate", id, message, answer)


SWEEPS = [
    sweep(
        "gradient-overwritten",
        "A node that is used twice keeps only one contribution. Each use is a path to the result, and paths add.",
        gather=lambda old, new: new,
    ),
    sweep(
        "walked-forwards",
        "You go through the tape from its start, so nodes hand on their gradients before they have received any.",
        order=iter,
    ),
    sweep(
        "never-seeded",
        "Your gradients are all zero. The sweep has to start somewhere: at the result's slope with respect to itself.",
        seed=np.zeros_like,
    ),
    sweep(
        "seeded-with-the-value",
        "Every gradient is multiplied by the value of the result. What is the slope of L with respect to L?",
        seed=np.copy,
    ),
    sweep(
        "repeated-parent-once",
        "When both operands are the same node, as in x·x, you count only one of them. Those are two paths.",
        shares=lambda parents, shares: dict(zip(parents, shares)).items(),
    ),
    sweep(
        "unused-nodes-none",
        "A node that the result does not depend on is left as None. Its gradient is zero, in the shape of its value.",
        empty=lambda value: None,
    ),
    sweep(
        "integer-gradients",
        "Your gradient takes its type from the value, so for integers the decimals have nowhere to go.",
        empty=np.zeros_like,
        gather=lambda old, new: np.add(old, new, out=old),
    ),
]


@mistake("backpropagate")
def gradients_share_memory(tape, values):
    """Two of your gradients are one array in memory, since the rule for a sum hands the same one to both operands.
    Adding to one in place then changes the other."""
    grads = {len(tape) - 1: np.ones(())}
    for k, (op, parents) in reversed(list(enumerate(tape))):
        if parents and k in grads:
            operands = [values[each] for each in parents]
            same_shapes = op == "add" and operands[0].shape == operands[1].shape
            shares = (grads[k],) * 2 if same_shapes else map(np.array, pull_back(op, grads[k], operands))
            for parent, share in zip(parents, shares):
                if parent in grads:
                    grads[parent] += share
                else:
                    grads[parent] = share
    return [grads.get(k, np.zeros(value.shape)) for k, value in enumerate(values)]


@mistake("elementwise_backward")
def input_taken_for_output(dout, a, op):
    """For exp and tanh you use a as if it were the output. It is the input."""
    return (
        dout * {"exp": a, "tanh": 1 - a**2}[op] if op in ("exp", "tanh") else autodiff.elementwise_backward(dout, a, op)
    )


@mistake("unbroadcast")
def axes_shift_while_summing(grad, shape):
    """Each sum over a stretched axis removes that axis, so the later ones move down, and their numbers no longer fit.
    An axis of length 1 has to stay."""
    grad = without_new_axes(grad, shape)
    for axis in ones_of(shape):
        grad = grad.sum(axis=axis)
    return grad.reshape(shape)


@mistake("divide_backward")
def quotient_treated_as_product(dout, a, b):
    """Your da is right, but your db has the wrong sign, and one power of b too few. What is the derivative of 1/b?"""
    return unbroadcast(dout / b, a.shape), unbroadcast(dout * a / b, b.shape)


@mistake("sum_backward")
def axis_zero_taken_for_none(dout, a, axis):
    """You treat axis=0 as if it were None. Python counts both as false, but 0 is an axis like any other."""
    return autodiff.sum_backward(dout, a, axis) if axis else np.full(a.shape, np.sum(dout))


@mistake("multiply_backward")
def product_divided_by_factor(dout, a, b):
    """You get one factor by dividing the product by the other, which is 0/0 where that is 0. You have both already."""
    return unbroadcast(dout * a * b / a, a.shape), unbroadcast(dout * a * b / b, b.shape)


def guarded(eps):
    def log(dout, a, op):
        return autodiff.elementwise_backward(dout, a + eps if op == "log" else a, op)

    def divide(dout, a, b):
        return autodiff.divide_backward(dout, a, b + eps)

    message = (
        "You add a small constant to a divisor, which spoils the slope where the divisor is small too. The forward "
        "operation has no such guard, so its derivative has none."
    )
    answers = {"elementwise_backward": log, "divide_backward": divide}
    return [Mistake(exercise, "guard-in-the-slope", message, answer) for exercise, answer in answers.items()]


guards = [each for eps in (1e-7, 1e-8, 1e-9, 1e-10, 1e-12) for each in guarded(eps)]
