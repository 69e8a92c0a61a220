# %% [markdown]
# # The perceptron
#
# What is the simplest thing that can learn? Here is one answer, from 1958: a sum, a threshold, and a rule for what
# to do after a mistake. You will build it, wire it into logic gates, teach it to find white dwarfs, and meet the
# small problem that it can never solve.
#
# ## Afterwards you will be able to
#
# - say what an artificial neuron keeps of a real one, and what it leaves out;
# - read weights and a threshold as a line that cuts the plane in two;
# - wire neurons by hand for AND, OR, NAND and XOR;
# - train a perceptron from labelled examples, and say when that must work and when it cannot.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo
from chainrule.teaching import diagrams, plots

# %% [markdown]
# ## A cartoon of a nerve cell
#
# Your brain has about $10^{11}$ neurons, joined by about $10^{14}$ synapses, and it runs on some 20 watts. Each neuron
# collects pulses from others. An **excitatory** synapse pushes its voltage up, and an **inhibitory** one pushes it
# down. When the voltage passes a **threshold**, the cell fires a pulse of its own. The synapses grow stronger or
# weaker with experience, and this **plasticity** is thought to be how we learn.
#
# We keep just that much:
#
# | In the brain | Here |
# |---|---|
# | the activity of other neurons | inputs $x_j$ |
# | the strength of a synapse | a weight $w_j$: positive excites, negative inhibits |
# | firing | an output of 1 rather than 0 |
# | plasticity | changing the weights |
#
# A real neuron is far richer. The timing of its pulses matters, its branches do computing of their own, and chemicals
# change its behaviour from one minute to the next. Our unit is to a neuron as a point mass is to a planet.

# %%
with demo():
    diagrams.neuron(("$x_0$", "$x_1$", "$x_2$"), ("$w_0$", "$w_1$", "$w_2$"))
    plt.show()

# %% [markdown]
# First the neuron adds up its evidence. The **bias** $b$ is a push that is always there:
#
# $$z = \sum_j w_j x_j + b$$

# %%
def weighted_sum(w: np.ndarray, x: np.ndarray, b: float) -> float:
    """The inputs, each times its weight, summed, plus the bias. w, x: (n,). Returns one number."""
    ### BEGIN SOLUTION
    return float(w @ x + b)
    ### END SOLUTION


# %% [markdown]
# Then it decides. The **perceptron** is all or nothing, with a threshold $t$:
#
# $$a = \begin{cases} 1 & \text{if } \sum_j w_j x_j > t \\ 0 & \text{otherwise} \end{cases}$$
#
# Move $t$ to the other side, and you see that a threshold is a bias with the opposite sign. A neuron needs only one
# of the two.

# %%
def perceptron(w: np.ndarray, x: np.ndarray, threshold: float) -> int:
    """1 if the weighted inputs sum to more than the threshold, and otherwise 0. Equal is not enough. w, x: (n,)."""
    ### BEGIN SOLUTION
    return int(weighted_sum(w, x, 0) > threshold)
    ### END SOLUTION


# %% [markdown]
# ## Neurons as logic gates
#
# With two inputs, the border between firing and silence is a straight line, $w_0 x_0 + w_1 x_1 = t$. The vector $w$ is
# at right angles to it, and points to the side that fires.
#
# If each input is 0 or 1, there are only four cases: the corners of a square. Sketch them, and for each of the first
# three gates find a line with the ones on one side, and the zeros on the other.
#
# | $x_0$ | $x_1$ | AND | OR | NAND | XOR |
# |---|---|---|---|---|---|
# | 0 | 0 | 0 | 0 | 1 | 0 |
# | 0 | 1 | 0 | 1 | 1 | 1 |
# | 1 | 0 | 0 | 1 | 1 | 1 |
# | 1 | 1 | 1 | 1 | 0 | 0 |

# %%
def gate(name: str) -> tuple[np.ndarray, float]:
    """(w, threshold) that make `perceptron` the gate "and", "or" or "nand", for inputs of 0 and 1.

    w: (2,). Any values that give the right truth table will do.
    """
    ### BEGIN SOLUTION
    weight, threshold = {"and": (1.0, 1.5), "or": (1.0, 0.5), "nand": (-1.0, -1.5)}[name]
    return np.full(2, weight), threshold
    ### END SOLUTION


# %%
with demo():
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])

    def unit(w, threshold):
        """Your perceptron, for many points at once."""
        return lambda points: np.ravel([perceptron(np.asarray(w), point, threshold) for point in points.T])

    units = {name: unit(*gate(name)) for name in ("and", "or", "nand")}
    outputs = {name: each(corners) for name, each in units.items()}
    _, axes = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
    for ax, name in zip(axes, units):
        plots.decision_boundary(units[name], corners, outputs[name], ax, class_names=["silent", "fires"])
        ax.set(title=name.upper(), xlabel="$x_0$", ylabel="$x_1$")
    plt.show()

# %% [markdown]
# Any digital circuit can be built from NAND gates, so perceptrons can compute whatever a computer can. But try to
# draw one line for XOR.
#
# **Question.** Write down the four inequalities that $w_0$, $w_1$ and $t$ would have to satisfy for XOR, and show that
# they contradict each other.

# %% [markdown] question="no-line-for-xor" points=2
# ### BEGIN SOLUTION
# The four rows need $0 \le t$, $w_1 > t$, $w_0 > t$ and $w_0 + w_1 \le t$. Adding the middle two gives
# $w_0 + w_1 > 2t$, and $2t \ge t$ by the first. So $w_0 + w_1 > t$, which contradicts the last. In the picture, the two
# diagonals of the square cross, and their meeting point would have to lie on both sides of the line.
# ### END SOLUTION

# %% [markdown]
# ## Two layers
#
# One line cannot do it, but several can. Let some **hidden** perceptrons look at the inputs, and let one more look at
# *their* outputs. $W_{ij}$ is the weight from input $j$ to hidden neuron $i$, so each row of $W$ is one perceptron.

# %%
with demo():
    diagrams.network(
        [2, 2, 1],
        [["$x_0$", "$x_1$"], ["$h_0$", "$h_1$"], ["$a$"]],
        {(0, i, j): f"$W_{{{i}{j}}}$" for i in range(2) for j in range(2)} | {(1, 0, 0): "$w_0$", (1, 0, 1): "$w_1$"},
    )
    plt.show()

# %%
def xor_network() -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """(W1, t1, w2, t2) for two layers of perceptrons that compute XOR of two inputs, each 0 or 1.

    Hidden neuron i has the weights W1[i] and the threshold t1[i]. The output neuron sees only the hidden outputs,
    and has the weights w2 and the threshold t2. W1: (n_hidden, 2). t1, w2: (n_hidden,). t2: one number.
    Any values, and any n_hidden, that give the right truth table will do.
    """
    ### BEGIN SOLUTION
    (w_or, t_or), (w_nand, t_nand) = gate("or"), gate("nand")
    return np.array([w_or, w_nand]), np.array([t_or, t_nand]), *gate("and")
    ### END SOLUTION


# %%
with demo():
    W1, t1, w2, t2 = xor_network()

    def two_layers(points):
        return unit(np.ravel(w2), t2)(np.array([unit(w, t)(points) for w, t in zip(W1, np.ravel(t1))]))

    ax = plots.decision_boundary(two_layers, corners, two_layers(corners), class_names=["silent", "fires"])
    ax.set(title="Your XOR", xlabel="$x_0$", ylabel="$x_1$")
    plt.show()

# %% [markdown]
# ## A softer switch
#
# Nudge a perceptron's weight, and usually nothing happens; now and then, everything does. That gives no clue which way
# to adjust it. So warm the step up, as temperature smooths the edge of a Fermi sea:
#
# $$a = \frac{1}{1 + e^{-z}}, \qquad z = \sum_j w_j x_j + b$$
#
# This curve is the **sigmoid**. A small change in a weight now makes a small change in the output, and later
# assignments are built on that.

# %%
def soft_perceptron(w: np.ndarray, x: np.ndarray, b: float) -> float:
    """The sigmoid of the weighted sum with the bias b. w, x: (n,). Returns one number from 0 to 1.

    The sum may be as far out as ±40.
    """
    ### BEGIN SOLUTION
    return float(1 / (1 + np.exp(-weighted_sum(w, x, b))))
    ### END SOLUTION


# %%
with demo():
    def response(neuron, weight):
        return lambda row: [neuron(np.array([weight]), x, 0.0) for x in row.T]

    responses = {f"soft, w = {weight:g}": response(soft_perceptron, weight) for weight in (1.0, 4.0)}
    plots.activations({"hard": response(perceptron, 1.0)} | responses).set(xlabel="x", ylabel="output")
    plt.show()

# %% [markdown]
# ## Learning from mistakes
#
# So far *you* chose the weights. In **supervised learning**, a machine finds them from examples that come with the right
# answer, a **label** $y$. (In **unsupervised learning** there are no labels, and the task is to find structure, such as
# clusters, in the data alone. This course is about the supervised kind.)
#
# Frank Rosenblatt's rule trains the hard perceptron, written with a bias: its answer $\hat y$ is 1 if $z > 0$, and
# otherwise 0. Show it one example, and then
#
# $$w_j \leftarrow w_j + \eta\,(y - \hat y)\,x_j, \qquad b \leftarrow b + \eta\,(y - \hat y)$$
#
# If the answer was right, nothing moves. If the neuron should have fired, $z$ for this example rises by
# $\eta\,(|x|^2 + 1)$. If it should have kept quiet, $z$ falls by as much. The **learning rate** $\eta$ sets the size of
# the step.

# %%
def perceptron_update(w: np.ndarray, b: float, x: np.ndarray, y: int, lr: float) -> tuple[np.ndarray, float]:
    """One step of Rosenblatt's rule, for the example x with the label y (0 or 1), and the learning rate lr.

    The neuron answers 1 if its weighted sum, with the bias, is above 0. w, x: (n,).
    Returns the new (w, b).
    """
    ### BEGIN SOLUTION
    step = lr * (y - perceptron(w, x, -b))
    return w + step * x, b + step
    ### END SOLUTION


# %% [markdown]
# Fixing one example can break another, so go through them all, again and again. One pass is an **epoch**. It is not
# obvious that this ever settles, but it does: if some line separates the classes with room to spare, the rule finds
# such a line after a finite number of mistakes.
#
# From here on, a data set is an array in which **each column is one sample**.

# %%
def train_perceptron(X: np.ndarray, labels: np.ndarray, lr: float, epochs: int) -> tuple[np.ndarray, float]:
    """Start from zero weights and bias, and apply Rosenblatt's rule to every sample, for `epochs` passes.

    X: (n, m), one sample per column. labels: (m,), each 0 or 1. Returns (w, b), with w: (n,).
    The check uses data that can be separated in that many epochs, and accepts any (w, b) that separates it.
    """
    ### BEGIN SOLUTION
    w, b = np.zeros(len(X)), 0.0
    for _ in range(epochs):
        for x, y in zip(X.T, labels):
            w, b = perceptron_update(w, b, x, y, lr)
    return w, b
    ### END SOLUTION


# %% [markdown]
# ## Finding white dwarfs
#
# Plot stars by colour and brightness, and most lie along one band, the main sequence. White dwarfs are hot but tiny,
# so they lie far below it. Here are 120 simulated stars. Your perceptron knows no astronomy: it gets two numbers and a
# label for each. Then we try it on stars that it has never seen.

# %%
with demo():
    rng = np.random.default_rng(1)

    def stars(count):
        dwarf = rng.random(count) < 0.35
        colour = np.where(dwarf, rng.uniform(-0.3, 1.2, count), rng.uniform(0, 3, count))
        magnitude = np.where(dwarf, 11.5 + 3 * colour, 1.5 + 3.7 * colour) + rng.normal(0, 0.7, count)
        return np.array([colour, magnitude]), dwarf.astype(int)

    (seen, seen_labels), (unseen, unseen_labels) = stars(120), stars(1000)
    lines = [train_perceptron(seen[:, :10], seen_labels[:10], 0.1, 1), train_perceptron(seen, seen_labels, 0.1, 30)]
    early, trained = (unit(w, -b) for w, b in lines)
    print(f"Seen stars: {np.count_nonzero(trained(seen) != seen_labels)} of 120 wrong")
    print(f"New stars: {np.count_nonzero(trained(unseen) != unseen_labels)} of 1000 wrong")
    _, axes = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
    for ax, classify, title in zip(axes, (early, trained), ("After ten stars", "After 30 epochs")):
        plots.decision_boundary(classify, seen, seen_labels, ax, class_names=["main sequence", "white dwarf"])
        ax.set(title=title, xlabel="colour (blue to red)", ylabel="absolute magnitude")
        ax.invert_yaxis()
    plt.show()

# %% [markdown]
# The line is not where you would draw it. The rule stops learning as soon as it stops making mistakes, however narrow
# its escape, so a few new stars land on the wrong side.
#
# And XOR? No line exists, so the rule wanders for ever.

# %%
with demo():
    for name, table in {"AND": [0, 0, 0, 1], "XOR": [0, 1, 1, 0]}.items():
        w, b = train_perceptron(corners, np.array(table), 0.25, 1000)
        print(f"{name} after 1000 epochs: {np.count_nonzero(unit(w, -b)(corners) != table)} of 4 wrong")

# %% [markdown]
# ## Rise, fall and return
#
# McCulloch and Pitts described threshold neurons as logic in 1943. Rosenblatt made them learn in 1958, and the
# newspapers promised thinking machines. In 1969 Minsky and Papert proved how much a single layer cannot do. More layers
# would help, as you have seen, but Rosenblatt's rule needs a label for each neuron, and nobody has labels for the
# hidden ones. Interest and money drained away.
#
# The way out was the soft neuron and the chain rule: **backpropagation**, made widely known by Rumelhart, Hinton and
# Williams in 1986. After another lull, large data sets and graphics processors let deep networks overtake every other
# way of recognising pictures, from 2012 on. In 2024, Hopfield and Hinton shared the Nobel Prize in Physics for their
# work on neural networks.
#
# The next four assignments take that way out. At their end, a network of yours will learn XOR by itself.
