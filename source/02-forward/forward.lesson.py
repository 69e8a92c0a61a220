# %% [markdown]
# # The forward pass
#
# One neuron can only draw a straight line between two classes. How can a stack of them trace the spectrum of a
# star, or tell two tangled spirals apart? Here you build the stack, and find the one ingredient that it cannot do
# without.
#
# ## Afterwards you will be able to
#
# - push a whole batch of samples through a network, and name the shape of every array on the way;
# - write the usual activations so that they survive very large inputs;
# - prove that layers without an activation are no better than one layer;
# - choose starting weights that keep a signal alive through many layers.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.
# A function that is given `rng` draws all its random numbers from it.

# %%
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo
from chainrule.teaching import diagrams, plots

# %% [markdown]
# ## Layers
#
# Neurons are arranged in columns. The **input layer** only holds the measurements. The **output layer** holds the
# answer. Those in between are **hidden layers**: the data never say what their values should be.
#
# Each arrow carries a **weight**, and $W_{ij}$ is the one that goes *from input $j$ to neuron $i$*. So row $i$ of
# $W$ holds all that arrives at neuron $i$. Each neuron also has a **bias** $b_i$, which sets how easily it responds.

# %%
with demo():
    diagrams.network(
        [3, 4, 2],
        [[f"${letter}_{i}$" for i in range(size)] for letter, size in zip("xaz", (3, 4, 2))],
        {(0, 1, j): f"$W_{{1{j}}}$" for j in range(3)},
        highlight=[(0, 1, j) for j in range(3)],
    )
    plt.show()

# %% [markdown]
# For sample $s$, neuron $i$ weighs what the previous layer offers, and adds its bias:
#
# $$Z_{is} = \sum_j W_{ij}\,A^\text{prev}_{js} + b_i$$
#
# **Samples are columns**, so $s$ is always the second index. A sum over one repeated index is a matrix product,
# and one product does all $m$ samples at once. The bias has no index $s$: every sample gets the same column.

# %%
def dense_forward(W: np.ndarray, b: np.ndarray, A_prev: np.ndarray) -> np.ndarray:
    """The pre-activations Z of one fully connected layer. No activation is applied.

    W: (n_out, n_in), where W[i, j] goes from input j to neuron i. b: (n_out, 1).
    A_prev: (n_in, m), one sample per column. Returns (n_out, m).
    """
    ### BEGIN SOLUTION
    return W @ A_prev + b
    ### END SOLUTION


# %% [markdown]
# ## Two layers for the price of one
#
# Feed one such layer straight into another. With $H$ for the hidden values,
#
# $$H_{js} = \sum_k W^{(1)}_{jk} X_{ks} + b^{(1)}_j, \qquad Z_{is} = \sum_j W^{(2)}_{ij} H_{js} + b^{(2)}_i$$
#
# Substitute the first into the second, on paper. Collect the terms that hold $X$, and those that do not. What you
# get has a familiar form, much as a row of thin lenses has a single ray matrix.

# %%
def collapse(W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single layer (W, b) that does what layer 1, followed directly by layer 2, does.

    W1: (n_hidden, n_in). b1: (n_hidden, 1). W2: (n_out, n_hidden). b2: (n_out, 1).
    Returns W, (n_out, n_in), and b, (n_out, 1).
    """
    ### BEGIN SOLUTION
    return W2 @ W1, dense_forward(W2, b2, b1)
    ### END SOLUTION


# %%
with demo():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(500, 2)), rng.normal(size=(500, 1))
    second = rng.normal(size=(1, 500)), rng.normal(size=(1, 1))
    points = rng.normal(size=(2, 4))
    single = collapse(*first, *second)
    print("two layers, 2001 parameters:", np.round(dense_forward(*second, dense_forward(*first, points)), 4))
    print("one layer,     3 parameters:", np.round(dense_forward(*single, points), 4))

# %% [markdown]
# ## Activations
#
# Five hundred hidden neurons bought nothing. To escape, each neuron passes its **pre-activation** $z$ through a
# curve, and hands on the **activation** $a = f(z)$. Three curves are common:
#
# $$\sigma(z) = \frac{1}{1 + e^{-z}}, \qquad \tanh z = \frac{e^z - e^{-z}}{e^z + e^{-z}}, \qquad
# \operatorname{ReLU}(z) = \max(0, z)$$
#
# The **sigmoid** $\sigma$ is the Fermi–Dirac distribution seen in a mirror: a smooth switch from 0 to 1. **tanh** is
# the same shape, centred on 0. The **rectified linear unit** is a diode.
#
# Mind the size of your numbers. Above $z \approx 710$, $e^z$ overflows to `inf`. NumPy warns and carries on:
# `1 / inf` is a harmless 0, but `inf / inf` is `nan`, which spoils everything that it touches.

# %%
def sigmoid(Z: np.ndarray) -> np.ndarray:
    """The sigmoid of each element. Z: (n, m), with values as far out as ±1000. Returns (n, m)."""
    ### BEGIN SOLUTION
    # 1 / (1 + exp(-Z)), arranged so that nothing overflows.
    return np.exp(-np.logaddexp(0, -Z))
    ### END SOLUTION


# %%
def tanh(Z: np.ndarray) -> np.ndarray:
    """The hyperbolic tangent of each element. You may use any NumPy function.

    Z: (n, m), with values as far out as ±1000. Returns (n, m).
    """
    ### BEGIN SOLUTION
    return np.tanh(Z)
    ### END SOLUTION


# %%
def relu(Z: np.ndarray) -> np.ndarray:
    """Each element, or 0 where it is negative. Z: (n, m). Returns (n, m)."""
    ### BEGIN SOLUTION
    return np.maximum(Z, 0)
    ### END SOLUTION


# %%
with demo():
    plots.activations({"sigmoid": sigmoid, "tanh": tanh, "ReLU": relu}).set(ylim=(-1.2, 2.2), ylabel="f(z)")
    plt.show()

# %% [markdown]
# ## The whole network
#
# A network is a list of layers, `[(W, b), ...]`. Counting layers from 0, and starting at $A^{(0)} = X$,
#
# $$Z^{(k)}_{is} = \sum_j W^{(k)}_{ij} A^{(k)}_{js} + b^{(k)}_i, \qquad A^{(k+1)}_{is} = f\big(Z^{(k)}_{is}\big)$$
#
# The last layer stays linear, so that its output can be any number. We keep each layer's input and pre-activation,
# because backpropagation will need them. For two layers:
#
# | layer | its input | its pre-activation |
# |---|---|---|
# | 0 | `As[0]`, which is `X` | `Zs[0]` |
# | 1 | `As[1]`, which is $f$ of `Zs[0]` | `Zs[1]`, the network's output |

# %%
def forward(
    layers: list[tuple[np.ndarray, np.ndarray]], X: np.ndarray, activation: Callable[[np.ndarray], np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Run the samples X, (n, m), through one or more layers (W, b), with `activation` between them.

    Returns (Zs, As), two lists with one entry per layer. As[k] is the input of layer k, so As[0] is X.
    Zs[k] is its pre-activation. The last layer stays linear, so the network's output is Zs[-1].
    """
    ### BEGIN SOLUTION
    Zs: list[np.ndarray] = []
    As: list[np.ndarray] = []
    for W, b in layers:
        As.append(activation(Zs[-1]) if Zs else X)
        Zs.append(dense_forward(W, b, As[-1]))
    return Zs, As
    ### END SOLUTION


# %% [markdown]
# Now see what the curve buys. Each hidden ReLU is a hinge: its bias says where it bends, and its outgoing weight
# says how much. Below, the hinges are placed by hand along Planck's black-body spectrum. With enough of them, one
# hidden layer can follow any continuous curve over a finite range.

# %%
with demo():
    def planck(x):
        return x**3 / np.expm1(np.maximum(x, 1e-9))

    x = np.linspace(0, 12, 400)
    curves = {}
    for width in (4, 16):
        knots = 12 * np.linspace(0, 1, width + 1) ** 1.5
        bends = np.diff(np.diff(planck(knots)) / np.diff(knots), prepend=0)
        hinges = [(np.ones((width, 1)), -knots[:-1, None]), (bends[None], np.zeros((1, 1)))]
        curves[f"{width} hidden ReLUs"] = np.ravel(forward(hinges, x[None], relu)[0][-1])
    ax = plots.canvas()
    ax.plot(x, planck(x), color="0.8", linewidth=6, label="Planck's law")
    for (label, curve), colour, dashes in zip(curves.items(), plots.COLOURS, ("--", "-")):
        ax.plot(x, curve, dashes, color=colour, label=label)
    ax.set(xlabel=r"$h\nu / k_B T$", ylabel="spectral radiance (scaled)")
    ax.legend(frameon=False)
    plt.show()

# %% [markdown]
# **Question.** Someone proposes the activation $f(z) = 3z + 1$, since it is cheap and never overflows. What can a
# network of ten such layers compute? ReLU is also made of straight lines, so why does it not share that fate?

# %% [markdown] question="why-non-linearity" points=2
# ### BEGIN SOLUTION
# Only what one layer can. The activation is itself a linear layer (weights 3 times the identity, biases 1), so the
# network is a chain of linear layers, and `collapse` merges them pair by pair into one. ReLU is linear only piece by
# piece. Which neurons are switched off depends on the input, so different regions of the input get different
# matrices, and no single (W, b) serves them all.
# ### END SOLUTION

# %% [markdown]
# ## Where to start the weights
#
# Usually nobody places the weights by hand: they start at random, and are then trained. They cannot start equal,
# since the neurons of a layer would compute the same thing, get the same correction, and stay copies for ever.
#
# How large should they be? The sum $z_i = \sum_j W_{ij} a_j$ is a random walk of $n_\text{in}$ steps. For independent
# weights with mean 0 and variance $v$,
#
# $$\langle z^2 \rangle = n_\text{in}\, v\, \langle a^2 \rangle$$
#
# A ReLU then silences half of the values, which halves the mean square. So each layer multiplies it by
# $n_\text{in} v / 2$, and the signal keeps its size only if $v = 2 / n_\text{in}$. This is **He initialisation**.

# %%
def init_layers(sizes: list[int], rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Starting values for a network. `sizes` counts the neurons, inputs first: [3, 4, 2] gives two layers.

    Returns a list of (W, b), with W: (n_out, n_in) and b: (n_out, 1). The biases are 0. The weights are
    independent, with mean 0 and variance 2 / n_in of their own layer, and all are drawn from `rng`.
    """
    ### BEGIN SOLUTION
    return [
        (rng.normal(0, np.sqrt(2 / n_in), (n_out, n_in)), np.zeros((n_out, 1)))
        for n_in, n_out in zip(sizes[:-1], sizes[1:])
    ]
    ### END SOLUTION


# %% [markdown]
# Like a chain reaction, a deep network is subcritical, critical or supercritical. Here is the size of the signal
# through 30 layers, with your weights, and with the same weights scaled a little.

# %%
with demo():
    rng = np.random.default_rng(1)
    deep, noise = init_layers([128] * 31, rng), rng.normal(size=(128, 10))
    spreads = {}
    for label, factor in {"He": 1, "He × 1.5": 1.5, "He × 0.7": 0.7}.items():
        signals = forward([(factor * np.asarray(W), b) for W, b in deep], noise, relu)[0]
        spreads[label] = [np.std(signal) for signal in signals]
    plots.log_curves(spreads, xlabel="layer", ylabel="spread of Z")
    plt.show()

# %% [markdown]
# ## From scores to a decision
#
# To sort samples into $k$ classes, give the network $k$ outputs. These scores are called **logits**. **Softmax**
# turns each sample's logits into probabilities:
#
# $$P_{is} = \frac{e^{Z_{is}}}{\sum_j e^{Z_{js}}}$$
#
# You know it as the Boltzmann distribution, with $z = -E / k_B T$ and the partition function below the line. Unlike
# the other activations it couples the neurons: raise one logit, and every other probability falls.
#
# As it stands, the formula gives `nan` for logits near 1000, and also near −1000. But the zero of energy is yours
# to choose, and you may choose it anew for each sample.

# %%
def softmax(Z: np.ndarray) -> np.ndarray:
    """Probabilities from logits, for each column on its own, so that every column sums to 1.

    Z: (k, m). Any logit may be as far out as ±1000. Returns (k, m).
    """
    ### BEGIN SOLUTION
    weights = np.exp(Z - Z.max(axis=0, keepdims=True))
    return weights / weights.sum(axis=0, keepdims=True)
    ### END SOLUTION


# %% [markdown]
# The network's **prediction** is the most probable class. Do you need the probabilities to find it?

# %%
def predict(Z: np.ndarray) -> np.ndarray:
    """The class, from 0 to k - 1, that has the largest logit in each sample.

    Z: (k, m), with k of 2 or more, and no ties within a column. Returns the labels: (m,) integers.
    """
    ### BEGIN SOLUTION
    return Z.argmax(axis=0)
    ### END SOLUTION


# %% [markdown]
# ## Two spirals
#
# We cannot train hidden layers yet. But we can leave them random, and fit the last layer alone by linear least
# squares, as you would fit a line to laboratory data. Both networks below have the same two hidden layers, and get
# the same treatment. Only one of them has an activation.

# %%
with demo():
    rng = np.random.default_rng(2)
    labels = np.arange(400) % 2
    radius = rng.uniform(0.3, 3, 400)
    angle = 2.2 * radius + np.pi * labels
    spirals = radius * np.array([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.08, (2, 400))
    *hidden, (_, no_bias) = init_layers([2, 60, 60, 2], rng)
    # With biases of 0, every neuron's line would pass through the origin.
    hidden = [(W, rng.normal(size=np.shape(b))) for W, b in hidden]

    def fitted(activation):
        features = activation(forward(hidden, spirals, activation)[0][-1])
        w = np.linalg.lstsq(np.transpose(features), 8.0 * labels - 4, rcond=1e-3)[0]
        return lambda points: forward([*hidden, (np.array([-w, w]) / 2, no_bias)], points, activation)[0][-1]

    networks = {"no activation": fitted(np.positive), "tanh": fitted(tanh)}
    for name, network in networks.items():
        print(f"{name}: {np.count_nonzero(predict(network(spirals)) != labels)} of 400 points wrong")
    print("tanh, class probabilities of the first point:", np.asarray(softmax(networks["tanh"](spirals)))[:, 0].round(3))
    _, axes = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    for ax, (name, network) in zip(axes, networks.items()):
        plots.decision_boundary(lambda points, f=network: softmax(f(points))[1], spirals, labels, ax).set_title(name)
    plt.show()

# %% [markdown]
# Random curves, suitably added, already follow the spirals. To do better with fewer neurons we must adjust *all* the
# weights, and for that we first need one number that says how wrong the network is. That is the next assignment.
