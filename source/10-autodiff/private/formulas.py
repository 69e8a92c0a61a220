"""Forward formulas, from which SymPy derives what each answer must be."""

import operator

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each

FORWARD = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "matmul": operator.matmul,
    "negative": operator.neg,
    "exp": lambda a: each(sp.exp, a),
    "log": lambda a: each(sp.log, a),
    "tanh": lambda a: each(sp.tanh, a),
    "sum": np.sum,
    "sum_axis0": lambda a: a.sum(axis=0),
    "sum_axis1": lambda a: a.sum(axis=1),
}


def array(value):
    return np.asarray(value, dtype=object)


def pulled_back(s, dout, op, *operands):
    loss = np.sum(array(dout) * array(FORWARD[op](*map(array, operands))))
    return tuple(s.gradient(loss, operand) for operand in operands)


def unbroadcast(s, grad, shape):
    a = s.unknown("a", *shape)
    return s.gradient(np.sum(array(grad) * array(a)), a)


def add_backward(s, dout, a, b):
    return pulled_back(s, dout, "add", a, b)


def multiply_backward(s, dout, a, b):
    return pulled_back(s, dout, "multiply", a, b)


def divide_backward(s, dout, a, b):
    return pulled_back(s, dout, "divide", a, b)


def matmul_backward(s, dout, a, b):
    return pulled_back(s, dout, "matmul", a, b)


def sum_backward(s, dout, a, axis):
    return pulled_back(s, dout, "sum" if axis is None else f"sum_axis{axis}", a)[0]


def elementwise_backward(s, dout, a, op):
    return pulled_back(s, dout, op, a)[0]


def backpropagate(s, tape, values):
    """The whole graph as one expression. An inner node's gradient is that of a nudge added to it, at zero."""
    nodes, handles = [], []
    for k, ((op, parents), value) in enumerate(zip(tape, values)):
        handles.append(value if op == "input" else s.symbols(f"node{k}", np.zeros(np.shape(value))))
        computed = 0 if op == "input" else FORWARD[op](*(nodes[parent] for parent in parents))
        nodes.append(array(array(computed) + array(handles[k])))
    return [s.gradient(nodes[-1][()], handle) for handle in handles]
