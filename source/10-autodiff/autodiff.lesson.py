# %% [markdown]
# # Automatic differentiation: what PyTorch and JAX do
#
# So far, every new layer has cost you a derivation. Yet people who use PyTorch or JAX write only the forward pass, and
# the gradients appear. They are not finite differences, and no formula for them is ever written down. How is it done?
#
# It takes about fifty lines, and you are about to write them.
#
# **Afterwards you will be able to**
#
# - see any NumPy calculation as a graph of simple operations;
# - write the backward rule of each, broadcasting included;
# - get every gradient of any such graph in one sweep;
# - differentiate things that are not networks at all, such as a simulation.
#
# One demo compares your engine with your `05-backprop`. The checks need only this notebook.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots
from chainrule.teaching.graphs import draw_tape

# %% [markdown]
# ## A calculation is a graph
#
# However long a formula is, the computer works it out one operation at a time. Write each one down as it happens, and
# you have a **tape**: a list of nodes `(op, parents)`, where `parents` holds the positions of the operands. A second
# list, `values`, keeps what each node came to.
#
# Here is every operation that our engine knows. Each has a forward function, and beside it a backward rule, which you
# are about to write. To teach the engine a new operation, you add one line.

# %%
def summing(axis: int | None) -> tuple[Callable, Callable]:
    return lambda a: np.add.reduce(a, axis), lambda dout, a: [sum_backward(dout, a, axis)]


def operation(op: str) -> tuple[Callable, Callable]:
    """(forward, backward). Forward takes the operands. Backward takes dout too, and returns a gradient for each."""
    operations: dict[str, tuple[Callable, Callable]] = {
        "add": (np.add, lambda dout, a, b: add_backward(dout, a, b)),
        "multiply": (np.multiply, lambda dout, a, b: multiply_backward(dout, a, b)),
        "divide": (np.divide, lambda dout, a, b: divide_backward(dout, a, b)),
        "matmul": (np.matmul, lambda dout, a, b: matmul_backward(dout, a, b)),
        "negative": (np.negative, lambda dout, a: [elementwise_backward(dout, a, "negative")]),
        "exp": (np.exp, lambda dout, a: [elementwise_backward(dout, a, "exp")]),
        "log": (np.log, lambda dout, a: [elementwise_backward(dout, a, "log")]),
        "tanh": (np.tanh, lambda dout, a: [elementwise_backward(dout, a, "tanh")]),
        "sum": summing(None),
        "sum_axis0": summing(0),
        "sum_axis1": summing(1),
    }
    return operations[op]


# %% [markdown]
# The class below does the recording. A `Node` behaves like an array, but each operator also adds a line to the tape.
# Read it: there is no calculus in it.

# %%
with demo():
    class Node:
        __array_ufunc__ = None  # so that `array * node` comes here, rather than to NumPy

        def __init__(self, tape, values, value, op="input", parents=()):
            self.tape, self.values, self.index, self.value = tape, values, len(tape), np.asarray(value, float)
            tape.append((op, parents))
            values.append(self.value)

        def record(self, op, *operands):
            nodes = [operand if isinstance(operand, Node) else Node(self.tape, self.values, operand) for operand in operands]
            forward, _ = operation(op)
            value = forward(*(node.value for node in nodes))
            return Node(self.tape, self.values, value, op, tuple(node.index for node in nodes))

        def __add__(self, other): return self.record("add", self, other)
        def __mul__(self, other): return self.record("multiply", self, other)
        def __truediv__(self, other): return self.record("divide", self, other)
        def __rtruediv__(self, other): return self.record("divide", other, self)
        def __matmul__(self, other): return self.record("matmul", self, other)
        def __rmatmul__(self, other): return self.record("matmul", other, self)
        def __neg__(self): return self.record("negative", self)
        def __sub__(self, other): return self + -other
        def __rsub__(self, other): return -self + other
        def exp(self): return self.record("exp", self)
        def log(self): return self.record("log", self)
        def tanh(self): return self.record("tanh", self)
        __radd__, __rmul__ = __add__, __mul__

        def sum(self, axis=None):
            op = "sum" if axis is None else f"sum_axis{range(self.value.ndim)[axis]}"  # -1 is the last axis
            return self.record(op, self)

    tape, values = [], []
    x, y = Node(tape, values, 0.5), Node(tape, values, 2.0)
    L = ((x * y).tanh() + x) * y
    print("L = (tanh(x·y) + x)·y is recorded as", *tape, sep="\n  ")
    draw_tape(tape, {0: "x", 1: "y"}, [f"value {value:.3g}" for value in values])
    plt.show()

# %% [markdown]
# ## One rule for each operation
#
# We want the gradient of the last node, a single number $L$, with respect to every other. Take one operation,
# $\text{out} = f(a, b)$, and suppose that we know `dout`, which is $\partial L / \partial\,\text{out}$. Then this
# operation's contribution to the gradient of $a$ is
#
# $$\texttt{da}_{\,j} = \sum_i \texttt{dout}_{\,i}\; \frac{\partial\,\text{out}_i}{\partial a_j}$$
#
# where $i$ and $j$ run over all the elements. That is the operation's **backward rule**. It needs no knowledge of the
# rest of the graph, and it never builds the matrix $\partial\,\text{out}_i / \partial a_j$, which is mostly zeros.
# Remember one thing throughout: **a gradient has the shape of its value**.
#
# Start with functions that act on each element separately, where the sum has a single term.

# %%
def elementwise_backward(dout: np.ndarray, a: np.ndarray, op: str) -> np.ndarray:
    """∂L/∂a for out = op(a), where op is "negative", "exp", "log" (natural) or "tanh".

    a is the input of the operation. dout, a and the result have the same shape, which may be ().
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    slopes = {
        "negative": lambda a: -1,
        "exp": lambda a: np.exp(a),
        "log": lambda a: 1 / a,
        "tanh": lambda a: 1 - np.tanh(a) ** 2,
    }
    return dout * slopes[op](a)
    ### END SOLUTION


# %% [markdown]
# ## Broadcasting is copying
#
# When you add a column to a matrix, $\text{out}_{is} = a_{is} + b_i$, NumPy silently copies $b_i$ to every $s$. Each
# copy is a path to $L$, so
#
# $$\frac{\partial L}{\partial b_i} = \sum_s \texttt{dout}_{is}$$
#
# You met this as the gradient of a bias. In general, NumPy lines two shapes up from the right, puts new axes in
# front of the shorter one, and stretches every axis of length 1.
#
# | Operand | Broadcast to | What happened |
# |---|---|---|
# | `(3, 1)` | `(3, 5)` | axis 1 was stretched |
# | `(5,)` | `(3, 5)` | a new axis went in front |
# | `(3, 1)` | `(2, 3, 5)` | both |
# | `()` | `(3, 5)` | two new axes |

# %%
def unbroadcast(grad: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The gradient of an array of this shape, given the gradient `grad` of its broadcast version.

    `shape` is any shape that broadcasts to grad.shape, including () and grad.shape itself.
    Returns an array with exactly this shape.
    """
    ### BEGIN SOLUTION
    grad = np.sum(grad, axis=tuple(range(np.ndim(grad) - len(shape))))
    return np.sum(grad, axis=tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
    ### END SOLUTION


# %% [markdown]
# Now arithmetic. Think of each operation as two steps: both operands are broadcast to the shape of the output, and
# then they are combined element by element. Going backwards, those steps come in the opposite order.

# %%
def add_backward(dout: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(da, db) for out = a + b, in the shapes of a and b. Either may have been broadcast.

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return unbroadcast(dout, a.shape), unbroadcast(dout, b.shape)
    ### END SOLUTION


# %%
def multiply_backward(dout: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(da, db) for out = a * b, in the shapes of a and b. Either may have been broadcast.

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return unbroadcast(dout * b, a.shape), unbroadcast(dout * a, b.shape)
    ### END SOLUTION


# %%
def divide_backward(dout: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(da, db) for out = a / b, in the shapes of a and b. Either may have been broadcast. b has no zeros.

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return unbroadcast(dout / b, a.shape), unbroadcast(-dout * a / b**2, b.shape)
    ### END SOLUTION


# %% [markdown]
# ## Sums and matrix products
#
# Going backwards, copying turned into summing. It works the other way round too. For $\text{out}_i = \sum_s a_{is}$, put
# $\partial\,\text{out}_k / \partial a_{is} = \delta_{ki}$ into the general rule, and see what is left.

# %%
def sum_backward(dout: np.ndarray, a: np.ndarray, axis: int | None) -> np.ndarray:
    """∂L/∂a for out = np.sum(a, axis), in the shape of a.

    axis is 0 or more, and dout has the shape of a without that axis. With axis=None all of a was summed, and
    dout has the shape ().
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return (dout if axis is None else np.expand_dims(dout, axis)) * np.ones(a.shape)
    ### END SOLUTION


# %% [markdown]
# The last rule is for $\text{out}_{is} = \sum_j a_{ij}\,b_{js}$. The element $a_{ij}$ affects a whole row of the output,
# and $b_{js}$ a whole column. You have derived both gradients before, under other names.

# %%
def matmul_backward(dout: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(da, db) for out = a @ b, where a is (n, k), b is (k, m) and dout is (n, m).

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return dout @ b.T, a.T @ dout
    ### END SOLUTION


# %% [markdown]
# ## The sweep
#
# In the picture above, $x$ and $y$ are each used twice. A node influences $L$ through every node $c$ that uses it, and
# those paths add:
#
# $$\frac{\partial L}{\partial v_k} = \sum_{c \text{ uses } k} \frac{\partial L}{\partial v_c}\,
# \frac{\partial v_c}{\partial v_k}$$
#
# Each term is what one of your rules returns. So a node's gradient is complete once all of its users have been dealt
# with, and the tape has a useful property: a node's users always come after it.
#
# `pull_back` is written for you, and only looks up the operation's rule. The sweep is yours.

# %%
def pull_back(op: str, dout: np.ndarray, operands: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """One operation's contribution to the gradient of each operand, given the values of those operands."""
    _, backward = operation(op)
    return tuple(map(np.asarray, backward(np.asarray(dout), *operands)))


def backpropagate(tape: list[tuple[str, tuple[int, ...]]], values: list[np.ndarray]) -> list[np.ndarray]:
    """The gradient of the last node, L, with respect to every node.

    tape[k] is (op, parents), where parents holds the positions of node k's operands, all below k. An input is
    ("input", ()). values[k] is node k's array, and L has the shape ().
    A node may be used many times, even twice in one operation, or not at all.
    Returns a list whose entry k is ∂L/∂values[k], in the shape of values[k]: zeros if L does not depend on it.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    grads = [np.zeros(value.shape) for value in values]
    grads[-1] = np.ones(())
    for k in reversed(range(len(tape))):
        op, parents = tape[k]
        if op != "input":
            shares = pull_back(op, grads[k], [values[parent] for parent in parents])
            for parent, share in zip(parents, shares):
                grads[parent] = grads[parent] + share
    return grads
    ### END SOLUTION


# %% [markdown]
# Here is the first graph again, with your gradients. Follow them from right to left, and check the one for $x$ by hand.
#
# `value_and_grad` wraps the whole thing up, much as the JAX function of that name does.

# %%
with demo():
    def value_and_grad(function, *arrays):
        """function(*arrays), which must be a single number, and its gradient with respect to each array."""
        tape, values = [], []
        result = function(*[Node(tape, values, array) for array in arrays])
        end = result.index + 1
        return float(result.value), backpropagate(tape[:end], values[:end])[: len(arrays)]

    notes = [f"value {value:.3g}\ngradient {float(grad):.3g}" for value, grad in zip(values, backpropagate(tape, values))]
    draw_tape(tape, {0: "x", 1: "y"}, notes)
    plt.show()

# %% [markdown]
# ## The gradients of 05, for free
#
# Remember the work that went into `two_layer_grads`? Here only the forward pass is written. The engine has no sigmoid,
# so we make one from $\tanh$.

# %%
with demo():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(3, 7)), rng.uniform(size=(2, 7))
    parameters = [rng.normal(size=shape) for shape in ((4, 3), (4, 1), (2, 4), (2, 1))]

    def network_loss(W1, b1, W2, b2):
        hidden = (b1 + W1 @ X).tanh()
        miss = 0.5 + 0.5 * (0.5 * (b2 + W2 @ hidden)).tanh() - Y
        return (miss * miss).sum() / 14

    _, automatic = value_and_grad(network_loss, *parameters)
    by_hand = earlier("05-backprop").two_layer_grads(*parameters, X, Y)
    gap = max(np.abs(np.subtract(one, other)).max() for one, other in zip(automatic, by_hand))
    print(f"Largest difference from your two_layer_grads: {gap:.1e}")

# %% [markdown]
# Softmax was the trap of that lesson, because every output depends on every input. For $z = (1, 2, 3)$ and
# $y = (1, 0, 0)$ with the squared loss, the gradient is $(-0.120, -0.043, 0.163)$. To the engine, that is just a node
# which is used twice.

# %%
with demo():
    def softmax_loss(z):
        weights = z.exp()
        miss = weights / weights.sum(-1) - np.array([1, 0, 0])
        return (miss * miss).sum() / 2

    print("Gradient through softmax:", np.round(value_and_grad(softmax_loss, [1, 2, 3])[1][0], 3))

# %% [markdown]
# ## Differentiating a simulation
#
# Nothing in your engine knows about networks. Throw a ball with air resistance,
# $\dot{\mathbf v} = \mathbf g - c\,|\mathbf v|\,\mathbf v$, and ask: which launch velocity puts it through a hoop 18 m
# away and 3 m up, exactly 2.4 s later? There is no formula for the path. But an integrator is only a long chain of
# sums and products, so we can record it, and run gradient descent on the squared miss.

# %%
with demo():
    hoop, paths = np.array([18.0, 3.0]), []

    def squared_miss(velocity, drag=0.04, dt=0.04):
        position, path = np.zeros(2), [np.zeros(2)]
        for _ in range(60):
            speed = (0.5 * (velocity * velocity).sum().log()).exp()
            velocity = velocity + dt * (np.array([0, -9.81]) - drag * speed * velocity)
            position = position + dt * velocity
            path.append(position.value)
        paths.append(np.array(path))
        return ((position - hoop) * (position - hoop)).sum()

    launch = np.array([4.0, 13.0])
    for _ in range(40):
        miss, (slope,) = value_and_grad(squared_miss, launch)
        launch = launch - 0.12 * slope

    ax = plots.canvas(None, 7, 3.8)
    for path in paths[1:12]:
        ax.plot(*path.T, color="0.8", linewidth=1)
    ax.plot(*paths[0].T, "--", color=plots.ORANGE, label="first guess")
    ax.plot(*paths[-1].T, color=plots.BLUE, linewidth=2, label="after 40 steps")
    ax.plot(*hoop, "o", color=plots.RED, markersize=12, fillstyle="none", label="hoop")
    ax.set(xlabel="distance (m)", ylabel="height (m)", aspect="equal")
    ax.legend(frameon=False)
    plt.show()
    print(f"Launch at ({launch[0]:.2f}, {launch[1]:.2f}) m/s. The ball misses by {1000 * miss**0.5:.2f} mm.")

# %% [markdown]
# **Question.** A network has a million weights and one loss. Roughly how many forward passes' worth of work does its
# gradient cost by central differences, and how many by your sweep? What does the sweep pay instead? Name a kind of
# problem for which going backwards is the wrong choice.

# %% [markdown] question="why-backwards" points=3
# ### BEGIN SOLUTION
# Central differences need two passes for each weight, so two million, and they are only approximate. The sweep visits
# each node once, and a rule costs about as much as its operation, or twice that. So all the gradients together cost
# about three passes, however many weights there are.
#
# It pays in memory: the values of the nodes must be kept until the sweep reaches them, so a deep network or a long
# simulation needs a long tape.
#
# One sweep serves one output. With few inputs and many outputs, such as how a whole trajectory depends on the drag
# coefficient, it is cheaper to carry the derivatives forwards along with the values: one pass for each input.
# ### END SOLUTION

# %% [markdown]
# ## What the real ones add
#
# In PyTorch, `loss.backward()` is your `backpropagate`, and a tensor with `requires_grad=True` is a `Node`. The
# libraries have rules for many more operations, free the values that they no longer need, and run on graphics cards.
# They can also record the backward sweep itself, which gives second derivatives. The idea is the one that you have just
# written: the chain rule, applied with care, from the end to the beginning.
