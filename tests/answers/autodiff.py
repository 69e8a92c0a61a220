"""Right answers to 10-autodiff, in styles other than the reference's."""

UNBROADCAST = """
def unbroadcast(grad, shape):
    while grad.ndim > len(shape):
        grad = grad.sum(axis=0)
    for axis, size in enumerate(shape):
        if size != grad.shape[axis]:
            grad = grad.sum(axis=axis, keepdims=True)
    return grad
"""
RULES = {
    "add_backward": """
def add_backward(dout, a, b):
    return [unbroadcast(dout, np.shape(each)) for each in (a, b)]
""",
    "multiply_backward": """
def multiply_backward(g, x, y):
    return add_backward(g * y, x, y)[0], add_backward(g * x, x, y)[1]
""",
    "divide_backward": """
def divide_backward(dout, a, b):
    da, dinverse = multiply_backward(dout, a, 1 / b)
    return da, -dinverse / (b * b)
""",
    "matmul_backward": """
def matmul_backward(dout, a, b):
    da, db = np.zeros(a.shape), np.zeros(b.shape)
    for i, j, s in np.ndindex(*a.shape, b.shape[1]):
        da[i, j] += dout[i, s] * b[j, s]
        db[j, s] += dout[i, s] * a[i, j]
    return da, db
""",
    "sum_backward": """
def sum_backward(dout, a, axis):
    return np.broadcast_to(dout.reshape(np.sum(a, axis, keepdims=True).shape), a.shape)
""",
    "elementwise_backward": """
def elementwise_backward(dout, a, op):
    slopes = {"negative": -1, "exp": np.e**a, "log": 1 / a, "tanh": np.cosh(a) ** -2}
    return slopes[op] * dout
""",
}
ENGINE = (
    UNBROADCAST
    + "".join(RULES.values())
    + """
def pull_back(op, dout, operands):
    rules = {"add": add_backward, "multiply": multiply_backward, "divide": divide_backward, "matmul": matmul_backward}
    if op in rules:
        return rules[op](np.asarray(dout), *operands)
    if op.startswith("sum"):
        return [sum_backward(np.asarray(dout), *operands, None if op == "sum" else int(op[-1]))]
    return [elementwise_backward(dout, *operands, op)]
"""
)

RIGHT = [
    ("unbroadcast", UNBROADCAST),
    (
        "unbroadcast",
        """
def unbroadcast(grad, shape):
    total = np.zeros(int(np.prod(shape)), np.float32)
    origins = np.broadcast_to(np.arange(total.size).reshape(shape), grad.shape)
    for index in np.ndindex(grad.shape):
        total[origins[index]] += grad[index]
    return total.reshape(shape)
""",
    ),
    *((name, ENGINE) for name in RULES),
    (
        "matmul_backward",
        "def matmul_backward(g, a, b):\n    return np.einsum('is,js->ij', g, b), np.einsum('is,ij->js', g, a)",
    ),
    (
        "sum_backward",
        """
def sum_backward(dout, a, axis):
    da = np.zeros(a.shape)
    for i in np.ndindex(a.shape):
        da[i] = dout[() if axis is None else i[:axis] + i[axis + 1 :]]
    return da.tolist()
""",
    ),
    (
        "backpropagate",
        ENGINE
        + """
def backpropagate(tape, values):
    grads = [np.zeros(np.shape(value), np.float32) for value in values]
    grads[-1] += 1
    for k in range(len(tape) - 1, -1, -1):
        op, parents = tape[k]
        for i, parent in enumerate(parents):
            grads[parent] += pull_back(op, grads[k], [values[p] for p in parents])[i]
    return tuple(grads)
""",
    ),
    (
        "backpropagate",
        ENGINE
        + """
def backpropagate(tape, values):
    grads = [0.0 * value for value in values]

    def send(k, grad):
        grads[k] = grads[k] + grad
        op, parents = tape[k]
        if parents:
            for parent, share in zip(parents, pull_back(op, grad, [values[p] for p in parents])):
                send(parent, share)

    send(len(tape) - 1, 1.0)
    return grads
""",
    ),
]
