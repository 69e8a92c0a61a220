# %% [markdown]
# # Backpropagation
#
# A network has a million weights, and one number, the loss $L$, says how badly it does. Which way should each weight
# move? You could nudge them one at a time and run the network again, a million times over. **Backpropagation** gets
# all million derivatives for the price of about two more runs. It is the chain rule, with good bookkeeping.
#
# ## Afterwards you will be able to
#
# - derive each step of the backward pass with indices, and turn it into a matrix product;
# - compute the gradient of a network of any depth, and test it numerically;
# - recognise a learning rate that is too small or too large;
# - train a network, made only of your own functions, to do what no single neuron can.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import diagrams, plots

# %% [markdown]
# ## The plan
#
# Every layer does the same two things. As always, samples $s$ are columns, and $W_{ij}$ goes from input $j$ to
# neuron $i$:
#
# $$Z_{is} = \sum_j W_{ij}\,A^\text{prev}_{js} + b_i, \qquad A_{is} = f(Z_{is})$$
#
# In code, `dQ` means $\partial L / \partial Q$, and it **always has the shape of `Q`**. Suppose that someone hands a
# layer its `dA`. From that we will find `dZ`, then `dW` and `db`, and finally `dA_prev`, which is just what the layer
# before needs to be handed. The loss starts the relay at the output.
#
# One rule does all the work. To differentiate $L$ by $q$, find everything that $q$ feeds directly, and add up
# the paths:
#
# $$\frac{\partial L}{\partial q} = \sum_{r \text{ fed by } q} \frac{\partial L}{\partial r}\,\frac{\partial r}{\partial q}$$
#
# The loss is a mean over the $m$ samples, and its gradient brings that $1/m$ with it. **Every later step only sums.**

# %%
with demo():
    diagrams.network(
        [2, 3, 2],
        [[f"${letter}_{i}$" for i in range(size)] for letter, size in zip("xha", (2, 3, 2))],
        {(0, 0, 0): "$W_{00}$"},
        highlight=[(0, 0, 0), (1, 0, 0), (1, 1, 0)],
    ).set_title("One weight reaches the loss along every path from its neuron")
    plt.show()

# %% [markdown]
# ## Slopes of the activations
#
# Differentiate these on paper:
#
# $$\sigma(z) = \frac{1}{1 + e^{-z}}, \qquad \tanh z, \qquad \operatorname{ReLU}(z) = \max(0, z)$$
#
# The first two slopes can be written neatly in terms of the function's own value. Even so, each `_prime` function
# takes the **pre-activation** `Z`. ReLU has no slope at exactly 0, and anything from 0 to 1 will serve there.
#
# Your answers are checked from this notebook alone. Where you need the sigmoid itself, write it again, or paste your
# own into the cell.

# %%
def sigmoid_prime(Z: np.ndarray) -> np.ndarray:
    """The slope of the sigmoid at each pre-activation. Z: (n, m), with values up to ±30. Returns (n, m).

    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    A = np.exp(-np.logaddexp(0, -Z))  # the sigmoid, without overflow
    return A * (1 - A)
    ### END SOLUTION


# %%
def tanh_prime(Z: np.ndarray) -> np.ndarray:
    """The slope of tanh at each pre-activation. Z: (n, m), with values up to ±30. Returns (n, m).

    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return 1 - np.tanh(Z) ** 2
    ### END SOLUTION


# %%
def relu_prime(Z: np.ndarray) -> np.ndarray:
    """The slope of ReLU at each pre-activation. At exactly 0, any value in [0, 1] is right.

    Z: (n, m). Returns (n, m).
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return np.where(Z > 0, 1.0, 0.0)
    ### END SOLUTION


# %%
with demo():
    plots.activations({"sigmoid′": sigmoid_prime, "tanh′": tanh_prime, "ReLU′": relu_prime}).set(ylabel="f′(z)")
    plt.show()

# %% [markdown]
# Far from 0 the first two are flat. A neuron out there is **saturated**: nudging its weights changes nothing, so it
# hardly learns. A hard threshold is flat *everywhere* but at its jump, which is why perceptrons cannot be trained
# this way.
#
# ## Step 1: back through the activation
#
# $Z_{is}$ feeds just one thing, $A_{is}$. One path means one term, and no sum:
#
# $$\frac{\partial L}{\partial Z_{is}} = \frac{\partial L}{\partial A_{is}}\, f'(Z_{is})$$

# %%
def grad_z(dA: np.ndarray, Z: np.ndarray, activation_prime: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """dZ, for A = f(Z) applied element by element. `activation_prime` is the function f′.

    dA: (n, m). Z: (n, m). Returns (n, m).
    """
    ### BEGIN SOLUTION
    return dA * activation_prime(Z)
    ### END SOLUTION


# %% [markdown]
# ## Step 2: the weights and biases
#
# $W_{ij}$ feeds neuron $i$ alone, but it does so once in *every sample*. That makes $m$ paths, and along each,
# $\partial Z_{is} / \partial W_{ij} = A^\text{prev}_{js}$:
#
# $$\frac{\partial L}{\partial W_{ij}} = \sum_s \frac{\partial L}{\partial Z_{is}}\, A^\text{prev}_{js}$$
#
# A weight matters when its input is active *and* its neuron's value matters.
#
# To turn indices into matrices, remember that $(PQ)_{ij} = \sum_s P_{is} Q_{sj}$: the summed index comes last in the
# left factor, and first in the right. If an array has its indices the wrong way round, transpose it.

# %%
def grad_weights(dZ: np.ndarray, A_prev: np.ndarray) -> np.ndarray:
    """dW, for one dense layer. Sum over the samples: dZ already carries the 1/m of the loss.

    dZ: (n_out, m). A_prev: (n_in, m). Returns (n_out, n_in), the shape of W.
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return dZ @ A_prev.T
    ### END SOLUTION


# %% [markdown]
# The bias $b_i$ has the same $m$ paths, and $\partial Z_{is} / \partial b_i = 1$ on each:
#
# $$\frac{\partial L}{\partial b_i} = \sum_s \frac{\partial L}{\partial Z_{is}}$$
#
# What was broadcast on the way forward is summed on the way back.

# %%
def grad_bias(dZ: np.ndarray) -> np.ndarray:
    """db, for one dense layer. Sum over the samples: dZ already carries the 1/m of the loss.

    dZ: (n_out, m). Returns a column, (n_out, 1), the shape of b.
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return dZ.sum(axis=1, keepdims=True)
    ### END SOLUTION


# %% [markdown]
# ## Step 3: on to the layer before
#
# $A^\text{prev}_{js}$ stays within its own sample, but feeds *every neuron* $i$, each through its weight:
#
# $$\frac{\partial L}{\partial A^\text{prev}_{js}} = \sum_i \frac{\partial L}{\partial Z_{is}}\, W_{ij}$$
#
# The gradient runs back along the very wires that carried the signal forward.

# %%
def grad_input(W: np.ndarray, dZ: np.ndarray) -> np.ndarray:
    """dA_prev, the gradient for the input of one dense layer.

    W: (n_out, n_in), where W[i, j] goes from input j to neuron i. dZ: (n_out, m). Returns (n_in, m).
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return W.T @ dZ
    ### END SOLUTION


# %% [markdown]
# ## Softmax is different
#
# Step 1 relied on each $z$ feeding one $a$. In softmax, $p_i = e^{z_i} / \sum_l e^{z_l}$, every logit sits in every
# denominator. For one sample, the quotient rule gives
#
# $$\frac{\partial p_i}{\partial z_j} = p_i\,(\delta_{ij} - p_j), \qquad \text{so} \qquad
# \frac{\partial L}{\partial z_j} = \sum_i \frac{\partial L}{\partial p_i}\; p_i\,(\delta_{ij} - p_j)$$
#
# Split the sum in two. The Kronecker delta collapses one part. The other holds a sum that is the same for every $j$,
# so you never need to build a $k \times k$ matrix.

# %%
def softmax_backward(dP: np.ndarray, P: np.ndarray) -> np.ndarray:
    """dZ, for P = softmax(Z) in each column. Note that you are given the probabilities, not the logits.

    dP: (k, m). P: (k, m), whose columns sum to 1. Returns (k, m).
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return P * (dP - (dP * P).sum(axis=0, keepdims=True))
    ### END SOLUTION


# %% [markdown]
# It is tempting to use step 1 anyway, with the slope $p\,(1 - p)$. Try both at $z = (1, 2, 3)$, with the target
# $y = (1, 0, 0)$ and the squared loss. Raising all the logits together changes nothing, so a true gradient must sum
# to 0. The shortcut does not even get every sign right.

# %%
with demo():
    p = np.array([[0.09003057], [0.24472847], [0.66524096]])  # the softmax of (1, 2, 3)
    dp = p - [[1], [0], [0]]
    print("all paths:         ", np.ravel(softmax_backward(dp, p)).round(3))
    print("element by element:", np.ravel(dp * p * (1 - p)).round(3))

# %% [markdown]
# ## Two layers, start to finish
#
# Now chain your steps. The network has a tanh hidden layer, a sigmoid output, and the squared loss:
#
# $$X \xrightarrow{\;W_1,\ b_1\;} Z_1 \xrightarrow{\;\tanh\;} A_1 \xrightarrow{\;W_2,\ b_2\;} Z_2
# \xrightarrow{\;\sigma\;} A_2, \qquad L = \frac{1}{m} \sum_s \frac12 \sum_i \big((A_2)_{is} - Y_{is}\big)^2$$
#
# Go from left to right, and keep everything. Differentiate $L$ by $A_2$. Then go from right to left.

# %%
def two_layer_grads(
    W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray, X: np.ndarray, Y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The gradients (dW1, db1, dW2, db2) of a network with a tanh hidden layer and a sigmoid output.

    The loss is half of each sample's summed squared error, averaged over the m samples.
    W1: (n_hidden, n_in). b1: (n_hidden, 1). W2: (n_out, n_hidden). b2: (n_out, 1). X: (n_in, m). Y: (n_out, m).
    Each gradient has the shape of its parameter.
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    Z1 = W1 @ X + b1
    A1 = np.tanh(Z1)
    Z2 = W2 @ A1 + b2
    A2 = np.exp(-np.logaddexp(0, -Z2))  # the sigmoid

    dZ2 = grad_z((A2 - Y) / X.shape[1], Z2, sigmoid_prime)
    dZ1 = grad_z(grad_input(W2, dZ2), Z1, tanh_prime)
    return grad_weights(dZ1, X), grad_bias(dZ1), grad_weights(dZ2, A1), grad_bias(dZ2)
    ### END SOLUTION


# %% [markdown]
# ## Any number of layers
#
# Your `forward` kept two lists: `As[k]`, the input of layer `k`, and `Zs[k]`, its pre-activation. The last layer is
# linear, so the loss hands you its `dZ` directly. Then, from the last layer down to the first:
#
# $$\frac{\partial L}{\partial Z^{(k)}} \;\longrightarrow\; \frac{\partial L}{\partial W^{(k)}},\
# \frac{\partial L}{\partial b^{(k)}} \qquad \text{and} \qquad \frac{\partial L}{\partial Z^{(k)}} \;\longrightarrow\;
# \frac{\partial L}{\partial A^{(k)}} \;\longrightarrow\; \frac{\partial L}{\partial Z^{(k-1)}}$$
#
# Look at the indices in the last arrow: the input of layer $k$ was made from the $Z$ of layer $k - 1$.

# %%
def backward(
    layers: list[tuple[np.ndarray, np.ndarray]],
    Zs: list[np.ndarray],
    As: list[np.ndarray],
    dZ: np.ndarray,
    activation_prime: Callable[[np.ndarray], np.ndarray],
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The gradients [(dW, db), ...] of one or more layers (W, b), in the order of `layers`.

    As[k] is the input of layer k, so As[0] is X, and Zs[k] is its pre-activation. Samples are columns.
    dZ: (n_out, m), the gradient for Zs[-1], which already carries the 1/m of the loss.
    `activation_prime` is the slope of the activation between the layers.
    Derive it by hand, without `numerical_gradient`, other finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    grads = []
    for k in reversed(range(len(layers))):
        grads.append((grad_weights(dZ, As[k]), grad_bias(dZ)))
        if k > 0:
            dZ = grad_z(grad_input(layers[k][0], dZ), Zs[k - 1], activation_prime)
    return grads[::-1]
    ### END SOLUTION


# %% [markdown]
# Each layer multiplies the gradient by a slope, and the sigmoid's is never above ¼. Watch what is left of the gradient
# after twelve layers. This **vanishing gradient** is one reason why deep networks were long so hard to train.

# %%
with demo():
    mine = earlier("02-forward")
    rng = np.random.default_rng(0)
    deep = mine.init_layers([32] * 13, rng)
    noise, push = rng.normal(size=(2, 32, 20))
    sizes = {}
    for name, f, f_prime in [("sigmoid", mine.sigmoid, sigmoid_prime), ("ReLU", mine.relu, relu_prime)]:
        sizes[name] = [np.std(dW) for dW, _ in backward(deep, *mine.forward(deep, noise, f), push, f_prime)]
    plots.log_curves(sizes, xlabel="layer (the gradient travels from right to left)", ylabel="size of dW")
    plt.show()

# %% [markdown]
# ## Trust, but measure
#
# A wrong gradient raises no error. The network just learns badly. So test it by the slow method that we set out to
# avoid: move one element $x_i$ by a step $h$ each way, keep the others fixed, and take the **central difference**
#
# $$\frac{\partial f}{\partial x_i} \approx \frac{f(\dots, x_i + h, \dots) - f(\dots, x_i - h, \dots)}{2h}$$
#
# Expand both terms in a Taylor series: the even powers cancel, which leaves an error of order $h^2$.

# %%
def numerical_gradient(f: Callable[[np.ndarray], float], x: np.ndarray, h: float) -> np.ndarray:
    """The gradient of f at x, by central differences with the step h.

    f takes an array with the shape of x, and returns one number. x may have any shape, may hold integers, and
    must be as you found it afterwards. Returns floats with the shape of x.
    """
    ### BEGIN SOLUTION
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        step = np.zeros(x.shape)
        step[index] = h
        gradient[index] = (f(x + step) - f(x - step)) / (2 * h)
    return gradient
    ### END SOLUTION


# %% [markdown]
# Here your two methods meet, on the first layer of a small network. Smaller steps help only up to a point: then the
# two values of $f$ agree in nearly all of their 16 digits, and their difference is mostly rounding.

# %%
with demo():
    rng = np.random.default_rng(1)
    W1, b1, W2, b2, X, Y = (rng.normal(size=shape) for shape in [(3, 2), (3, 1), (1, 3), (1, 1), (2, 5), (1, 5)])
    exact = two_layer_grads(W1, b1, W2, b2, X, Y)[0]
    forward, sigmoid_of = earlier("02-forward").forward, earlier("02-forward").sigmoid
    loss_of = earlier("03-loss").squared_loss

    def loss_at(W):
        return loss_of(sigmoid_of(forward([(W, b1), (W2, b2)], X, np.tanh)[0][-1]), Y)

    steps = np.logspace(-13, 0, 40)
    gaps = [np.abs(np.subtract(numerical_gradient(loss_at, W1, step), exact)).max() for step in steps]
    print(f"At best, backpropagation and central differences differ by {min(gaps):.0e}")
    ax = plots.canvas()
    ax.loglog(steps, gaps, "o-", color=plots.BLUE, markersize=4)
    ax.set(xlabel="step h", ylabel="largest difference in dW1")
    plt.show()

# %% [markdown]
# **Question.** Central differences take a few lines, and work for any function. For a network with $N$ parameters,
# about how many passes through it does one full gradient cost by each method? What does backpropagation reuse, and
# what does it need in return?

# %% [markdown] question="cost-of-a-gradient" points=2
# ### BEGIN SOLUTION
# Central differences need two forward passes for each parameter, 2N in all. Backpropagation needs one forward pass
# and one backward pass, whatever N is; the backward pass costs about two forward ones, as each layer does two matrix
# products. It works out each layer's dZ once, and reuses it for all the weights of that layer and for every earlier
# layer. In return it needs memory, for every Z and A of the forward pass, and the derivative of every step.
# ### END SOLUTION

# %% [markdown]
# ## Downhill
#
# Backpropagation only *computes* the gradient. **Gradient descent** uses it. The gradient points uphill, so step the
# other way, by an amount that the **learning rate** $\eta$ sets:
#
# $$W_{ij} \leftarrow W_{ij} - \eta\,\frac{\partial L}{\partial W_{ij}}, \qquad
# b_i \leftarrow b_i - \eta\,\frac{\partial L}{\partial b_i}$$
#
# This is a ball in honey, integrated by Euler's method with the time step $\eta$. Finish the whole backward pass before
# you move anything: every derivative must be taken at the same point. (The *s* in `sgd` is for *stochastic*. In the
# next assignment each step will see a random part of the data.)

# %%
def sgd_update(
    layers: list[tuple[np.ndarray, np.ndarray]], grads: list[tuple[np.ndarray, np.ndarray]], lr: float
) -> list[tuple[np.ndarray, np.ndarray]]:
    """One step of gradient descent, with the learning rate lr.

    layers: [(W, b), ...]. grads: [(dW, db), ...], in the same order and with the same shapes.
    Returns a new list of (W, b).
    """
    ### BEGIN SOLUTION
    return [(W - lr * dW, b - lr * db) for (W, b), (dW, db) in zip(layers, grads)]
    ### END SOLUTION


# %% [markdown]
# ## Learning XOR
#
# XOR is 1 when exactly one of its two inputs is. No single neuron can compute it, and in the first assignment you
# wired a network for it by hand. Now let one find its own wiring, from random weights, at three learning rates.

# %%
with demo():
    corners, xor = np.array([[0.0, 0, 1, 1], [0, 1, 0, 1]]), np.array([[0.0, 1, 1, 0]])
    rng = np.random.default_rng(3)
    start = [(rng.normal(size=(4, 2)), rng.normal(size=(4, 1))), (rng.normal(size=(1, 4)), rng.normal(size=(1, 1)))]
    histories = {}
    for rate in (0.1, 5, 100):
        history = [start]
        for _ in range(1000):
            (W1, b1), (W2, b2) = history[-1]
            dW1, db1, dW2, db2 = two_layer_grads(W1, b1, W2, b2, corners, xor)
            history.append(sgd_update(history[-1], [(dW1, db1), (dW2, db2)], rate))
        histories[rate] = history

    forward, sigmoid_of = earlier("02-forward").forward, earlier("02-forward").sigmoid
    loss_of = earlier("03-loss").squared_loss

    def output(network, points):
        return np.asarray(sigmoid_of(forward(network, points, np.tanh)[0][-1]))

    answers = output(histories[5][-1], corners)
    print("outputs:", answers.round(3).ravel(), "  targets:", xor.ravel())
    print(f"XOR: {np.count_nonzero(answers.round() == xor)} of 4 right")
    losses = {f"η = {rate}": [loss_of(output(each, corners), xor) for each in run] for rate, run in histories.items()}
    _, (left, right) = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
    plots.loss_curves(losses, left)
    plots.decision_boundary(lambda points: output(histories[5][-1], points), corners, xor, right)
    right.set_title("What η = 5 learned")
    plt.show()

# %% [markdown]
# **Question.** The runs with the smallest and the largest learning rate both end with a high loss. What has gone
# wrong in each? Which of them would more steps cure?

# %% [markdown] question="learning-rates" points=2
# ### BEGIN SOLUTION
# With the smallest rate each step goes the right way but is tiny. The loss falls steadily, and more steps would cure
# it. With the largest, a step goes far beyond the region in which the gradient describes the loss. It overshoots to
# large weights, where tanh and the sigmoid saturate. Their slopes are then nearly 0, so the gradient vanishes although
# the answers are wrong, and more steps hardly help.
# ### END SOLUTION
