# %% [markdown]
# # The chain rule, by hand
#
# A network gives a wrong answer. It has nine numbers that you could change. **Which of them is to blame, and by how
# much?** You could nudge each in turn and run the network again, but a large network has billions. Backpropagation
# gets every one of those slopes from a single pass backwards, and it is nothing but the chain rule, kept tidy.
#
# Here you do it once by hand, on a network small enough to see whole. You write the algebra, and SymPy holds the pen.
#
# ## Afterwards you will be able to
#
# - split a network into links, and differentiate each link alone;
# - multiply the links along a path to get the slope of the error for any weight or bias;
# - turn those slopes into one step of gradient descent;
# - add up the paths when a unit reaches the output in more than one way.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

from chainrule import check, demo
from chainrule.teaching import diagrams, plots

# %% [markdown]
# ## The network
#
# Two inputs, two hidden units, one output. Each unit forms a weighted sum, then squashes it with the sigmoid
# $\sigma(t) = 1/(1 + e^{-t})$. The error $E$ compares the output with the target $y$.
#
# $$\begin{aligned}
# z_1 &= W_1 X_1 + W_2 X_2 + b_1 & h_1 &= \sigma(z_1) \\
# z_2 &= W_3 X_1 + W_4 X_2 + b_2 & h_2 &= \sigma(z_2) \\
# z &= W_5 h_1 + W_6 h_2 + b_3 & \mathrm{out} &= \sigma(z) \\
# E &= \tfrac12 (y - \mathrm{out})^2
# \end{aligned}$$

# %%
with demo():
    nodes = [["$X_1$", "$X_2$"], ["$h_1$", "$h_2$"], ["out"]]
    edges = [(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)]
    weights = {edge: f"$W_{number}$" for number, edge in enumerate(edges, 1)}
    ax = diagrams.network([2, 2, 1], nodes, weights, highlight=[(0, 0, 0), (1, 0, 0)])
    ax.set_title("The only way from $W_1$ to the output")
    plt.show()

# %% [markdown]
# ## The links
#
# Each equation above is one **link**: a quantity, written in terms of those just before it. Differentiate a link on
# its own, and hold everything else on its right-hand side fixed. For example, $\partial z_2 / \partial W_4 = X_2$.
#
# Your answers are SymPy expressions in the symbols below, and `dA_dB` stands for $\partial A/\partial B$. That example
# would be `dz2_dW4 = X2`. Use `**` for a power and `sp.exp` for the exponential. **Any equivalent form is right**: you
# may use `h1` or write out what it stands for, factored or expanded.
#
# Do the differentiating yourself: an answer that comes from `sp.diff`, `.diff`, `Derivative` or `.jacobian` earns
# nothing. You are welcome to use them in a cell of your own, to test an answer.

# %%
X1, X2, y = sp.symbols("X1 X2 y")
W1, W2, W3, W4, W5, W6, W7 = sp.symbols("W1:8")  # W7 is for the last section
b1, b2, b3 = sp.symbols("b1:4")
z1, z2, z, h1, h2, out = sp.symbols("z1 z2 z h1 h2 out")

# %% [markdown]
# Start at the far end, with the error.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dE_dout = -(y - out)
### END SOLUTION

# %% [markdown]
# Next comes the sigmoid. Differentiate $\sigma(t)$ on paper, then try to write the result with $\sigma(t)$ alone, and
# no exponential. It is worth the trouble: the forward pass has already computed $\sigma$, so the slope comes almost
# free. All three units have a link of this kind.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dout_dz = out * (1 - out)
dh1_dz1 = h1 * (1 - h1)
dh2_dz2 = h2 * (1 - h2)
### END SOLUTION

# %% [markdown]
# The weighted sums are the easy links. A product such as $W_5 h_1$ has two slopes, and you need both: one to blame the
# weight, and one to pass the blame on to the unit behind it.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dz_dW5 = h1
dz_dh1 = W5
dz_dh2 = W6
dz1_dW1 = X1
### END SOLUTION

# %% [markdown]
# ## The output layer
#
# Nudge $W_5$. That moves $z$, which moves out, which moves $E$. Each link scales the nudge by its own slope, like a
# train of gears, so the slopes multiply:
#
# $$\frac{\partial E}{\partial W_5} = \frac{\partial E}{\partial\,\mathrm{out}}\,
# \frac{\partial\,\mathrm{out}}{\partial z}\,\frac{\partial z}{\partial W_5}$$
#
# Write this one, and find the chains for $W_6$ and $b_3$. You can use the names of your links.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dE_dW5 = dE_dout * dout_dz * dz_dW5
dE_dW6 = dE_dout * dout_dz * h2
dE_db3 = dE_dout * dout_dz
### END SOLUTION

# %% [markdown]
# ## The hidden layer
#
# $W_1$ is further from the error, so its chain is longer. Follow the marked path in the picture:
#
# $$W_1 \to z_1 \to h_1 \to z \to \mathrm{out} \to E$$
#
# Every arrow is one factor. First do the three parameters of $h_1$.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dE_dW1 = dE_dout * dout_dz * dz_dh1 * dh1_dz1 * dz1_dW1
dE_dW2 = dE_dout * dout_dz * dz_dh1 * dh1_dz1 * X2
dE_db1 = dE_dout * dout_dz * dz_dh1 * dh1_dz1
### END SOLUTION

# %% [markdown]
# Now the three of $h_2$. Trace each path in the picture before you write it.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
dE_dW3 = dE_dout * dout_dz * dz_dh2 * dh2_dz2 * X1
dE_dW4 = dE_dout * dout_dz * dz_dh2 * dh2_dz2 * X2
dE_db2 = dE_dout * dout_dz * dz_dh2 * dh2_dz2
### END SOLUTION

# %% [markdown]
# Look at how much the nine chains share. Work from the error backwards, keep the product so far, and each new slope
# costs one more multiplication. That bookkeeping is **backpropagation**.
#
# Is your chain right? Ask the network itself: nudge $W_1$ a little each way, and see how much $E$ moves. That takes
# two more runs for every parameter, which is the cost that backpropagation saves.

# %%
with demo():
    parameters = [W1, W2, W3, W4, W5, W6, b1, b2, b3]

    def run(numbers, inputs):
        """The number that each symbol stands for."""
        at = dict(zip([*parameters, X1, X2], [*numbers, *inputs]))
        units = [(z1, h1, W1, X1, W2, X2, b1), (z2, h2, W3, X1, W4, X2, b2), (z, out, W5, h1, W6, h2, b3)]
        for total, unit, *parts in units:
            first_weight, first, second_weight, second, bias = (at[part] for part in parts)
            at[total] = first_weight * first + second_weight * second + bias
            at[unit] = 1 / (1 + np.exp(-at[total]))
        return at

    point, sample, nudge = np.linspace(-0.4, 1.2, 9), (-1.0, 0.8), 1e-5 * np.eye(9)[0]
    above, below = ((1 - run(point + step, sample)[out]) ** 2 / 2 for step in (nudge, -nudge))
    yours = float(dE_dW1.subs(run(point, sample) | {y: 1}))
    print(f"Your chain:\n  {dE_dW1}\n")
    print(f"At one point it gives {yours:.8f}, and nudging gives {(above - below) / 2e-5:.8f}")

# %% [markdown]
# **Question.** Each sigmoid on a path contributes one factor to its chain. How large can that factor be? What does
# that mean for the first layer of a network with 20 sigmoid layers and weights of about ±1? Answer for one unit in each
# layer. Then, once you have read the last section, say whether it must hold for wide layers too.

# %% [markdown] question="vanishing-gradient" points=2
# ### BEGIN SOLUTION
# The factor is σ(1 − σ), which is largest at σ = ½, where it is ¼. It is far smaller once the unit saturates. A path
# from the first of 20 layers crosses 20 sigmoids, so with weights of about 1 its product is at most 4⁻²⁰, about 10⁻¹².
# With one unit in each layer that is the only path, so the early layers get almost no gradient, and hardly learn at a
# rate that suits the late ones.
#
# It need not hold for wide layers, because the gradient is the sum over all paths, and each layer of n units multiplies
# their number by n. With random signs they partly cancel, but the sum can still outgrow the small factors. In the run,
# the gradient shrinks with 16 units in a layer and grows with 512. So the size of the weights must suit the width.
# ### END SOLUTION

# %% [markdown]
# ## One step downhill
#
# Backpropagation only finds the slopes. **Gradient descent** uses them: it moves every parameter $p$ a little way
# against its slope, with a learning rate $\eta$.
#
# $$p \leftarrow p - \eta\,\frac{\partial E}{\partial p}$$
#
# Now use numbers in place of symbols. Run the network forwards, evaluate your nine slopes, and take the step. All nine
# belong to the same point, the one *before* the step. The names `h1`, `W5` and so on are still symbols out here, so
# your function needs numbers of its own for them.

# %%
def training_step(W: np.ndarray, b: np.ndarray, X: np.ndarray, y: float, lr: float) -> tuple[np.ndarray, np.ndarray]:
    """One step of gradient descent on E = ½(y − out)², for one sample.

    W: (6,), holding W1 to W6, so W[0] is W1. b: (3,), holding b1 to b3. X: (2,), holding X1 and X2.
    y is the target, and lr the learning rate. Returns the new (W, b), and changes no argument.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    h = 1 / (1 + np.exp(-(W[:4].reshape(2, 2) @ X + b[:2])))
    out = 1 / (1 + np.exp(-(W[4:] @ h + b[2])))
    blame_out = (out - y) * out * (1 - out)
    blame_hidden = blame_out * W[4:] * h * (1 - h)
    dW = np.append(np.outer(blame_hidden, X), blame_out * h)
    db = np.append(blame_hidden, blame_out)
    return W - lr * dW, b - lr * db
    ### END SOLUTION


# %% [markdown]
# Two spins, each $+1$ or $-1$. Are they opposed? No single neuron can tell, since no straight line separates the two
# opposed pairs from the two aligned ones. Your nine derivatives can. Show the network the four pairs, over and over.

# %%
with demo():
    spins, opposed = np.array([[-1.0, -1, 1, 1], [-1, 1, -1, 1]]), np.array([0.0, 1, 1, 0])

    def output(W, b, X):
        return run([*W, *b], X)[out]

    start = np.random.default_rng(0).normal(size=9)
    W_now, b_now, errors = start[:6], start[6:], []
    for _ in range(400):
        errors.append(np.mean((opposed - output(W_now, b_now, spins)) ** 2 / 2))
        for pair, target in zip(spins.T, opposed):
            W_now, b_now = map(np.asarray, training_step(W_now, b_now, pair, target, 2.0))
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    plots.loss_curves({"mean over the four pairs": errors}, left, xlabel="passes through the data", ylabel="E")
    plots.decision_boundary(lambda X: output(W_now, b_now, X), spins, opposed, right, class_names=["aligned", "opposed"])
    plt.show()
    right_pairs = np.sum((output(W_now, b_now, spins) > 0.5) == opposed)
    print(f"Spin pairs told apart: {right_pairs} of 4. The error fell from {errors[0]:.3f} to {errors[-1]:.4f}.")

# %% [markdown]
# ## When two paths meet
#
# Add one wire, with the weight $W_7$, so that $h_1$ also feeds $h_2$. Only one equation changes:
#
# $$z_2 = W_3 X_1 + W_4 X_2 + W_7 h_1 + b_2$$

# %%
with demo():
    ax = diagrams.network([2, 2, 1], nodes, weights, highlight=[(1, 0, 0), (1, 0, 1)])
    wire = {"arrowstyle": "-|>", "color": plots.RED, "linewidth": 2.2, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (diagrams.SPACING, -0.5 + diagrams.RADIUS), (diagrams.SPACING, 0.5 - diagrams.RADIUS), arrowprops=wire)
    ax.text(diagrams.SPACING + 0.15, 0, "$W_7$", va="center", size=11)
    ax.set_title("Two ways from $h_1$ to the output")
    plt.show()

# %% [markdown]
# A nudge to $h_1$ now reaches $z$ twice: directly, and by way of $h_2$. Small effects add, as they do in any total
# differential. If a quantity $u$ feeds $v_1, v_2, \dots$, then
#
# $$\frac{\partial E}{\partial u} = \sum_k \frac{\partial E}{\partial v_k}\,\frac{\partial v_k}{\partial u}$$
#
# **Multiply along a path, and add across paths.** That sum is where the matrix products of the next lesson come from.
#
# Write three slopes for the new network. Here `z2`, `h2`, `z` and `out` stand for its values, so an earlier link is
# still good if you wrote it with those symbols, and not if you expanded it with the old $z_2$. `skip_dE_dh1` is the
# whole effect of $h_1$ on $E$.

# %%
# By hand, without sympy.diff in any form.
### BEGIN SOLUTION
skip_dE_dW7 = dE_dout * dout_dz * dz_dh2 * dh2_dz2 * h1
skip_dE_dh1 = dE_dout * dout_dz * (W5 + dz_dh2 * dh2_dz2 * W7)
skip_dE_dW1 = skip_dE_dh1 * dh1_dz1 * dz1_dW1
### END SOLUTION

# %% [markdown]
# In a wide network there are a great many paths. Here are 20 sigmoid layers, with weights of +1 or −1 at random. Every
# unit of the last layer is handed a slope of 1, and we follow the slopes back. Each path's product is tiny. Is their sum?

# %%
with demo():
    rng, sizes = np.random.default_rng(1), {}
    for width in (1, 16, 512):
        units, links = rng.normal(size=width), []
        for _ in range(20):
            wires = rng.choice([-1.0, 1.0], (width, width))
            units = 1 / (1 + np.exp(-wires @ units))
            links.append((units * (1 - units))[:, None] * wires)  # [k, u] is the slope of unit k by unit u before it
        slopes = [np.ones(width)]
        for link in reversed(links):
            slopes.append(slopes[-1] @ link)
        sizes[f"width {width}"] = np.abs(slopes[::-1]).mean(axis=1)
        print(f"Width {width:3}: the slopes that reach the inputs are about {sizes[f'width {width}'][0]:.0e}")
    ax = plots.log_curves(sizes, xlabel="layer (the slopes travel from right to left)", ylabel="mean size of a slope")
    ax.set_xticks(range(0, 21, 5))
    plt.show()

# %% [markdown]
# **Question.** Go back to the first network, and start it with $W_1 = W_3$, $W_2 = W_4$, $b_1 = b_2$ and $W_5 = W_6$.
# Use your expressions to say what training does to the two hidden units. Can it learn the spin pairs?

# %% [markdown] question="equal-start" points=1
# ### BEGIN SOLUTION
# Then h₁ = h₂ for every input, so the slopes for W₁ and W₃ are equal, and so are those of the other pairs. Every step
# keeps the symmetry, and the two units stay copies of each other. The network acts as if it had one hidden unit, whose
# boundary is a straight line, so it cannot learn the pairs. A random start breaks the symmetry.
# ### END SOLUTION

# %% [markdown]
# For more to do by hand, with worked solutions, run `chainrule practice` in a terminal, or
# `from chainrule import practice` and `drill = practice()` in a cell.
