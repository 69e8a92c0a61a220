# %% [markdown]
# # Recurrence: a network with a memory
#
# I show you one symbol, then ninety-nine others that do not matter. Which was the first? A child can do this. The network
# of the last assignment cannot, because it sees a fixed window, and a wider window needs more weights.
#
# A **recurrent** network reads one step at a time, and carries a summary of everything so far. In principle it can
# remember for ever. Can it *learn* to? You will derive the gradient that decides this, measure it, and then repair it.
#
# ## Afterwards you will be able to
#
# - run one layer through time, and backpropagate through all its steps;
# - say why gradients vanish or explode along the way, and measure both;
# - clip a gradient without turning it;
# - derive an LSTM's backward pass, and say which path lets it learn what a plain network does not.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them. As in 11-language,
# features come last, and weights are `(n_out, n_in)`.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots, sequence_plots

# %% [markdown]
# ## The same law at every step
#
# The **state** $h$ holds $n$ numbers for each sample $s$. One step mixes it with $d$ new inputs $x$, and gives the next
# state, $h'$:
#
# $$a_{si} = \sum_j W^x_{ij}\, x_{sj} + \sum_k W^h_{ik}\, h_{sk} + b_i, \qquad h'_{si} = \tanh a_{si}$$
#
# This is a driven dynamical system, whose law of motion we are going to learn. A convolution shares its weights across
# space, and this layer shares them across time. Drawn once for each step, it is a deep network whose layers are all alike.

# %%
with demo():
    sequence_plots.unrolled().set_title("The first input reaches the last loss only through every state between them")
    plt.show()

# %%
def rnn_step(x: np.ndarray, h: np.ndarray, Wx: np.ndarray, Wh: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The next state of a tanh recurrent layer.

    x: (m, d). h: (m, n). Wx: (n, d). Wh: (n, n), where Wh[i, k] goes from the old unit k to the new unit i.
    b: (n,). Pre-activations may reach ±1000. Returns (m, n).
    """
    ### BEGIN SOLUTION
    return np.tanh(x @ Wx.T + h @ Wh.T + b)
    ### END SOLUTION


# %% [markdown]
# Now read a whole sequence. Write $H_t$ for the state after the input $X_t$. The state before the first input is given
# separately, as `h0`. The samples can all move together, but the steps cannot: each needs the one before.

# %%
def rnn_forward(X: np.ndarray, h0: np.ndarray, Wx: np.ndarray, Wh: np.ndarray, b: np.ndarray) -> np.ndarray:
    """H, the states of rnn_step along a sequence: H[:, t] is the state after reading X[:, t]. h0 is not among them.

    X: (m, T, d). h0: (m, n), the state before the first step. Wx: (n, d). Wh: (n, n). b: (n,). Returns (m, T, n).
    """
    ### BEGIN SOLUTION
    m, T, _ = X.shape
    h, H = h0, np.zeros((m, T, len(b)))
    for t in range(T):
        h = rnn_step(X[:, t], h, Wx, Wh, b)
        H[:, t] = h
    return H
    ### END SOLUTION


# %% [markdown]
# Kick a random network once, and listen to its echo. The entries of $W^h$ have the standard deviation
# $\text{gain} / \sqrt{n}$, so on average $W^h$ stretches a vector by about the **gain**.

# %%
with demo():
    rng = np.random.default_rng(0)
    units = 64
    feed, mixing = rng.normal(size=(units, 1)), rng.normal(size=(units, units)) / np.sqrt(units)
    kick = np.zeros((1, 60, 1))
    kick[0, 5] = 0.5
    _, axes = plt.subplots(1, 3, figsize=(10, 2.8), sharey=True, layout="constrained")
    for ax, gain in zip(axes, (0.5, 1, 3)):
        ax.plot(np.asarray(rnn_forward(kick, np.zeros((1, units)), feed, gain * mixing, np.zeros(units)))[0, :, :3])
        ax.set(title=f"gain {gain}", xlabel="step t")
    axes[0].set_ylabel("three units of the state")
    plt.show()

# %% [markdown]
# ## One step back
#
# Suppose that we know $\partial L / \partial h'$. Each $a_{si}$ feeds only $h'_{si}$, and the slope of tanh can be
# written in terms of its value, which the forward pass has kept:
#
# $$\frac{\partial L}{\partial a_{si}} = \frac{\partial L}{\partial h'_{si}}\, \big(1 - h'^{\,2}_{si}\big)$$
#
# What is left is a dense layer with two inputs. The old state $h_{sk}$ feeds every unit $i$ of its own sample, and the
# weight $W^h_{ik}$ feeds unit $i$ in every sample:
#
# $$\frac{\partial L}{\partial h_{sk}} = \sum_i \frac{\partial L}{\partial a_{si}}\, W^h_{ik}, \qquad
# \frac{\partial L}{\partial W^h_{ik}} = \sum_s \frac{\partial L}{\partial a_{si}}\, h_{sk}$$
#
# Derive those for $x$, $W^x$ and $b$ yourself. Take care: $W^h$ is square, so no error will tell you of a wrong transpose.

# %%
def rnn_step_backward(
    dh_next: np.ndarray, x: np.ndarray, h: np.ndarray, h_next: np.ndarray, Wx: np.ndarray, Wh: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(dx, dh, dWx, dWh, db), for h_next = rnn_step(x, h, Wx, Wh, b). dh_next already carries any mean of the loss.

    dh_next, h and h_next: (m, n). x: (m, d). Wx: (n, d). Wh: (n, n).
    Each gradient has the shape of its variable, so db is (n,).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    da = dh_next * (1 - h_next**2)
    return da @ Wx, da @ Wh, da.T @ x, da.T @ h, da.sum(axis=0)
    ### END SOLUTION


# %% [markdown]
# ## Backpropagation through time
#
# Look at the first picture again. Each state feeds two things: the loss at its own step, and the next state. We are handed
# the first part, as `dH`. The second comes back from the future, so start at the last step, which has none:
#
# $$\frac{\partial L}{\partial H_{stk}} = \texttt{dH}_{stk} + \sum_i \frac{\partial L}{\partial a_{s,\,t+1,\,i}}\, W^h_{ik}$$
#
# The weights were used at every step, so they collect a term from each. With $H_{-1}$ standing for `h0`,
#
# $$\frac{\partial L}{\partial W^h_{ik}} = \sum_t \sum_s \frac{\partial L}{\partial a_{sti}}\, H_{s,\,t-1,\,k}$$

# %%
def rnn_backward(
    dH: np.ndarray, X: np.ndarray, h0: np.ndarray, H: np.ndarray, Wx: np.ndarray, Wh: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(dX, dh0, dWx, dWh, db), for H = rnn_forward(X, h0, Wx, Wh, b), back through all T steps and with no clipping.

    dH: (m, T, n), the gradient that reaches each state from outside the layer, and not through later states. It already
    carries any mean of the loss. X: (m, T, d). h0: (m, n). H: (m, T, n). Wx: (n, d). Wh: (n, n).
    Each gradient has the shape of its variable, so db is (n,).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    dX, dh = np.zeros(X.shape), np.zeros(h0.shape)
    dWx, dWh, db = np.zeros(Wx.shape), np.zeros(Wh.shape), np.zeros(len(Wh))
    for t in reversed(range(X.shape[1])):
        before = H[:, t - 1] if t > 0 else h0
        dX[:, t], dh, step_dWx, step_dWh, step_db = rnn_step_backward(dH[:, t] + dh, X[:, t], before, H[:, t], Wx, Wh)
        dWx += step_dWx
        dWh += step_dWh
        db += step_db
    return dX, dh, dWx, dWh, db
    ### END SOLUTION


# %% [markdown]
# ## How far back does the gradient reach?
#
# Each step back multiplies the gradient by the slopes of tanh, and then by the *same* matrix $W^h$. Many such factors
# make an exponential. Put a gradient on the last state alone, and see how much of it reaches each earlier input.

# %%
with demo():
    rng = np.random.default_rng(1)
    noise, rest = rng.normal(0, 0.3, (16, 60, 1)), np.zeros((16, units))
    at_the_end = np.zeros((16, 60, units))
    at_the_end[:, -1] = rng.normal(size=(16, units))
    reach = {}
    for gain in (0.5, 1, 3):
        states = np.asarray(rnn_forward(noise, rest, feed, gain * mixing, np.zeros(units)))
        size = np.linalg.norm(rnn_backward(at_the_end, noise, rest, states, feed, gain * mixing)[0], axis=(0, 2))
        reach[f"gain {gain}"] = size[::-1] / size[-1]
        factor, slope = (size[0] / size[-1]) ** (1 / 59), np.sqrt(np.mean((1 - states**2) ** 2))
        print(f"gain {gain}: × {factor:.2f} for each step back. The root mean square slope of tanh is {slope:.2f}.")
    plots.log_curves(reach, xlabel="steps before the loss", ylabel="relative size of dX")
    plt.show()

# %% [markdown]
# ## Clipping
#
# One exploding gradient can throw away hours of training in a single step. The remedy is a speed limit. Think of all the
# parameters' gradients as one long vector $g$. If it is longer than a limit $\ell$, shorten it, and keep its direction:
#
# $$\lVert g \rVert = \sqrt{\sum_{\text{arrays}}\ \sum_{\text{elements}} g_e^2}, \qquad
# g \leftarrow \frac{\ell}{\lVert g \rVert}\, g \quad \text{if } \lVert g \rVert > \ell$$

# %%
def clip_by_norm(grads: list[np.ndarray], max_norm: float) -> list[np.ndarray]:
    """Scale all the gradients by one factor, so that their joint norm is max_norm. If it is no more than that
    already, keep their values.

    grads: one or more arrays of any shapes, which may be all zeros. Their joint norm is the square root of the sum of
    the squares of all their elements. max_norm > 0. Returns a new list, with the same order and shapes.
    """
    ### BEGIN SOLUTION
    norm = np.sqrt(sum(np.sum(g**2) for g in grads))
    return [g * (max_norm / max(norm, max_norm)) for g in grads]
    ### END SOLUTION


# %% [markdown]
# **Question.** Account for the three factors that you measured, from the gain and the slope of tanh. Why does the gradient
# vanish even at a gain of 1? Clipping tames the gain of 3. Why would scaling a small gradient *up* not teach the network
# with a gain of 0.5 to use inputs from long ago?

# %% [markdown] question="vanish-and-explode" points=3
# ### BEGIN SOLUTION
# Each step back multiplies the gradient by about the gain times the typical slope: 0.5 × 0.94 = 0.47, 1 × 0.86 = 0.86
# and 3 × 0.49 = 1.5, close to the measured 0.46, 0.85 and 1.40. The slope of tanh is below 1 wherever the state is not 0,
# so a gain of 1 still shrinks the gradient. With a gain of 3 saturation halves the slope, but that does not make up for it.
#
# The weights' gradient is a sum over the steps. The terms of the steps just before the loss are not small: it is only
# the distant terms that vanish. One factor scales them all alike, so the distant ones stay drowned by the recent ones.
# ### END SOLUTION

# %% [markdown]
# ## Gates
#
# The plain network rewrites its whole memory at every step. The **long short-term memory**, or LSTM, adds a **cell** $c$
# that is left alone unless there is a reason to change it. Three **gates**, each between 0 and 1, decide how much of the
# cell to keep ($f$, called the *forget* gate), how much of a candidate $g$ to write ($i$), and how much to show ($o$).

# %%
with demo():
    sequence_plots.lstm_cell().set_title("Along the top, the cell meets no matrix and no tanh")
    plt.show()

# %% [markdown]
# All four come from one layer like that of `rnn_step`, but with $4n$ outputs. As in PyTorch, these are four blocks of $n$
# in the order $i, f, g, o$. For the unit $k$,
#
# $$a_{sr} = \sum_j W^x_{rj}\, x_{sj} + \sum_l W^h_{rl}\, h_{sl} + b_r$$
#
# $$i_{sk} = \sigma(a_{s,\,k}), \qquad f_{sk} = \sigma(a_{s,\,n+k}), \qquad g_{sk} = \tanh(a_{s,\,2n+k}), \qquad
# o_{sk} = \sigma(a_{s,\,3n+k})$$
#
# Your answers are checked from this notebook alone, so write the sigmoid again, or paste your own into the cell.

# %%
def lstm_gates(
    x: np.ndarray, h: np.ndarray, Wx: np.ndarray, Wh: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(i, f, g, o), each (m, n): the input gate, the forget gate, the candidate and the output gate.

    x: (m, d). h: (m, n). Wx: (4n, d). Wh: (4n, n). b: (4n,). Their rows are four blocks of n, in the order i, f, g, o.
    The candidate g takes tanh, and the gates take the sigmoid. Pre-activations may reach ±1000.
    """
    ### BEGIN SOLUTION
    a_i, a_f, a_g, a_o = np.split(x @ Wx.T + h @ Wh.T + b, 4, axis=1)
    i, f, o = (1 + np.tanh(np.array([a_i, a_f, a_o]) / 2)) / 2  # the sigmoid, without overflow
    return i, f, np.tanh(a_g), o
    ### END SOLUTION


# %% [markdown]
# From here on, each unit keeps to itself:
#
# $$c'_{sk} = f_{sk}\, c_{sk} + i_{sk}\, g_{sk}, \qquad h'_{sk} = o_{sk} \tanh c'_{sk}$$

# %%
def lstm_step(
    x: np.ndarray, h: np.ndarray, c: np.ndarray, Wx: np.ndarray, Wh: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(h_next, c_next), each (m, n): one step of an LSTM, with the gates of lstm_gates.

    x: (m, d). h and c: (m, n). Wx: (4n, d). Wh: (4n, n). b: (4n,), in blocks of n in the order i, f, g, o.
    Pre-activations may reach ±1000.
    """
    ### BEGIN SOLUTION
    i, f, g, o = lstm_gates(x, h, Wx, Wh, b)
    c_next = f * c + i * g
    return o * np.tanh(c_next), c_next
    ### END SOLUTION


# %% [markdown]
# ## Back through the gates
#
# Two gradients arrive, one for each output. Follow the picture backwards. The new cell feeds two things: the next step,
# whose part is `dc_next`, and $h'$. So its whole gradient is
#
# $$\frac{\partial L}{\partial c'_{sk}} = \texttt{dc\_next}_{sk} + \frac{\partial L}{\partial h'_{sk}}\, o_{sk}\,
# \big(1 - \tanh^2 c'_{sk}\big)$$
#
# Each of $i$, $f$, $g$, $o$ and $c$ is one factor of one product, and has a single path. For example,
#
# $$\frac{\partial L}{\partial f_{sk}} = \frac{\partial L}{\partial c'_{sk}}\, c_{sk}, \qquad
# \frac{\partial L}{\partial a_{s,\,n+k}} = \frac{\partial L}{\partial f_{sk}}\, f_{sk}\,(1 - f_{sk})$$
#
# Find the other three blocks of $\partial L / \partial a$, and the gradient of the old cell. From $a$ on, you have done
# it before.

# %%
def lstm_step_backward(
    dh_next: np.ndarray, dc_next: np.ndarray,
    x: np.ndarray, h: np.ndarray, c: np.ndarray, Wx: np.ndarray, Wh: np.ndarray, b: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(dx, dh, dc, dWx, dWh, db), for h_next, c_next = lstm_step(x, h, c, Wx, Wh, b). Recompute what you need of that.

    dh_next and dc_next: (m, n), which already carry any mean of the loss. dc_next is what reaches c_next from later
    steps, and leaves out the path through h_next. x: (m, d). h and c: (m, n). Wx: (4n, d). Wh: (4n, n). b: (4n,), in
    blocks of n in the order i, f, g, o. Pre-activations may reach ±1000. Each gradient has the shape of its variable.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    i, f, g, o = lstm_gates(x, h, Wx, Wh, b)
    shown = np.tanh(f * c + i * g)
    dcell = dc_next + dh_next * o * (1 - shown**2)
    da_i = dcell * g * i * (1 - i)
    da_f = dcell * c * f * (1 - f)
    da_g = dcell * i * (1 - g**2)
    da_o = dh_next * shown * o * (1 - o)
    da = np.concatenate([da_i, da_f, da_g, da_o], axis=1)
    return da @ Wx, da @ Wh, dcell * f, da.T @ x, da.T @ h, da.sum(axis=0)
    ### END SOLUTION


# %% [markdown]
# ## The memory test
#
# Back to the opening question. A sequence begins with one of four symbols, and goes on with random others, from a different
# four. A dense layer reads the last state, and has to name the first symbol. Guessing scores 25%.
#
# The cell below chains your steps into networks of 24 units. Each returns its last state, and a function for the way
# back. The biases set where an LSTM's gates start, and we try two settings. **Half open**: all are 0, so $f \approx i \approx 0.5$.
# **Holding**: the forget gate's is 5 and the input gate's is −5, so $f \approx 0.993$ and $i \approx 0.007$. That cell keeps
# nearly all that it has, and lets little in. First we measure the networks untrained, as before.

# %%
with demo():
    n = 24

    def puzzles(m, T, rng):
        symbols = rng.integers(4, 8, (m, T))
        symbols[:, 0] = rng.integers(4, size=m)
        return np.eye(8)[symbols], symbols[:, :1]

    def plain(X, Wx, Wh, b):
        h0 = np.zeros((len(X), n))
        H = np.asarray(rnn_forward(X, h0, Wx, Wh, b))

        def back(dh):
            dH = np.zeros(H.shape)
            dH[:, -1] = dh
            dX, _, *grads = map(np.asarray, rnn_backward(dH, X, h0, H, Wx, Wh))
            return dX, grads

        return H[:, -1], back

    def gated(X, *weights):
        states = [np.zeros((2, len(X), n))]
        for t in range(X.shape[1]):
            states.append(np.asarray(lstm_step(X[:, t], *states[-1], *weights)))

        def back(dh):
            dX, dc, grads = np.zeros(X.shape), np.zeros(dh.shape), [0, 0, 0]
            for t in reversed(range(X.shape[1])):
                dX[:, t], dh, dc, *terms = map(np.asarray, lstm_step_backward(dh, dc, X[:, t], *states[t], *weights))
                grads = [total + term for total, term in zip(grads, terms)]
            return dX, grads

        return states[-1][0], back

    def untrained(biases, rng):
        """Wx, Wh and b, with one bias for each block of n. The weights are drawn as PyTorch draws them."""
        rows = n * len(biases)
        return [*(rng.uniform(-1, 1, (rows, size)) / np.sqrt(n) for size in (8, n)), np.repeat(biases, n)]

    networks = {
        "plain": (plain, [0.0]),
        "LSTM, half open": (gated, [0.0, 0, 0, 0]),
        "LSTM, holding": (gated, [-5.0, 5, 0, 0]),
    }
    rng, reach = np.random.default_rng(2), {}
    for name, (forward, biases) in networks.items():
        last, back = forward(puzzles(32, 100, rng)[0], *untrained(biases, rng))
        size = np.linalg.norm(back(rng.normal(size=last.shape))[0], axis=(0, 2))
        reach[name] = size[::-1] / size[-1]
        print(f"{name}: the first input gets {size[0] / size[-1]:.0e} times the gradient of the last")
    plots.log_curves(reach, xlabel="steps before the loss", ylabel="relative size of dX")
    plt.show()

# %% [markdown]
# Now train them, with your loss from 11-language, your Adam from 06-training, and your clipping. As a control, the plain
# network also gets a short version of the puzzle. This takes some seconds.

# %%
with demo():
    language, adam_update = earlier("11-language"), earlier("06-training").adam_update

    def learn(forward, biases, T, rng):
        """The loss at each step of training, and then the accuracy on new puzzles."""
        parameters = [*untrained(biases, rng), rng.normal(0, 0.1, (4, n))]
        moments, losses = [np.zeros((2, *w.shape)) for w in parameters], []
        for step in range(1, 201):
            (X, answers), (*weights, readout) = puzzles(32, T, rng), parameters
            last, back = forward(X, *weights)
            Z = (last @ readout.T)[:, None]
            losses.append(np.asarray(language.sequence_loss(Z, answers)).item())
            dZ = np.asarray(language.sequence_loss_grad(Z, answers))[:, 0]
            for k, g in enumerate(clip_by_norm([*back(dZ @ readout)[1], dZ.T @ last], 1.0)):
                parameters[k], *moments[k] = adam_update(parameters[k], np.asarray(g), *moments[k], step, 0.01, 0.9, 0.999, 1e-8)
        (X, answers), (*weights, readout) = puzzles(1000, T, rng), parameters
        return losses, np.mean((forward(X, *weights)[0] @ readout.T).argmax(axis=1) == answers[:, 0])

    curves = {}
    for name, T in [*((name, 100) for name in networks), ("plain", 5)]:
        curves[f"{name}, T = {T}"], accuracy = learn(*networks[name], T, np.random.default_rng(3))
        print(f"{name}, T = {T}, accuracy: {accuracy:.1%}")
    plots.loss_curves(curves, ylabel="loss (guessing gives ln 4 = 1.39)", log=False)
    plt.show()

# %% [markdown]
# **Question.** Along the top of the LSTM's picture, what multiplies the gradient at each step back from $c'$ to $c$? Use
# that to estimate what is left after 99 steps with each setting, and to explain the three results for $T = 100$. Is
# having gates enough?

# %% [markdown] question="why-gates-help" points=3
# ### BEGIN SOLUTION
# On that path the gradient is multiplied only by the forget gate f, with no weight matrix and no slope of tanh. Half open,
# 0.5⁹⁹ is about 10⁻³⁰. (The paths through h add to that, but the measured total is still only 10⁻¹⁹.) Holding, 0.993⁹⁹ is
# about 0.5. So in the plain network and the half-open LSTM next to no gradient reaches the first symbol, and both stay at
# chance, while the holding LSTM learns. Gates alone are not enough: they offer a path whose factor can be close to 1, but
# here it has to start there. The control shows that the plain network can learn the puzzle when the distance is short.
# ### END SOLUTION

# %% [markdown]
# Other random starts can take longer, so try some. A plain network is not hopeless either: at $T = 40$ it sometimes finds
# the answer.
#
# Even an LSTM has to squeeze all that it has read into one state, and has to read it step by step. In the next assignment,
# every position will look straight back at every other.
