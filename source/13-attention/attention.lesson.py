# %% [markdown]
# # Attention: a look-up that can learn
#
# *Ada is in room 4, Bo in room 9 and Cy in room 2. Which room is Bo in?* You did not learn that list by heart. You
# read the question, and looked back. A recurrent network cannot look back: it must squeeze all that it has read into
# one vector, before it knows what will be asked.
#
# A Python dictionary can look things up, but it has no gradient: nudge a key, and either nothing changes or
# everything does. Can a look-up be made smooth enough to learn? The answer is **attention**, the layer at the heart of
# large language models.
#
# ## Afterwards you will be able to
#
# - write attention, with a causal mask and several heads, and say why it divides by $\sqrt d$;
# - derive its three gradients, and those of layer norm;
# - say what positions, layer norm and residual connections each put right;
# - train a head, made of your own functions, to look things up in lists that it has never seen.
#
# Features come **last**: a batch of sequences is `(m, T, d)`. A shape such as `(..., T, d)` means that any number of
# axes may come first, or none, and that each slice along them is a separate problem.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo
from chainrule.teaching import attention_plots, image_plots, plots

# %% [markdown]
# ## A soft look-up
#
# Each entry $j$ of a dictionary has a **key**, by which it is found, and a **value**, which it hands over. You come
# with a **query**. Make all three vectors, and the look-up has three steps:
#
# 1. *Score* every key by how well it matches the query.
# 2. Turn the scores into *weights*, which are positive and sum to 1.
# 3. Return the weighted *average* of the values.
#
# If one weight is 1, this is a dictionary. But weights can also shift a little, and so they have a gradient. We ask
# $T_q$ queries at once, of $T_k$ entries. Queries and keys have $d$ features, and values have $d_v$.

# %%
with demo():
    _, axes = plt.subplots(1, 5, figsize=(11, 3), width_ratios=[3, 3, 4, 2, 2], layout="constrained")
    tables = [
        ("Q", "queries", (2, 3), (1, 0, 1, 3)),
        ("K", "keys", (4, 3), (2, 0, 1, 3)),
        ("S", "scores", (2, 4), (1, 2, 1, 1)),
        ("V", "values", (4, 2), (2, 0, 1, 2)),
        ("O", "output", (2, 2), (1, 0, 1, 2)),
    ]
    for ax, (letter, title, (height, width), box) in zip(axes, tables):
        image_plots.grid([[f"${letter}_{{{i}{j}}}$" for j in range(width)] for i in range(height)], title, [box], ax)
    plt.suptitle("Query 1 and key 2 make one score, which decides how much of value 2 goes into output 1")
    plt.show()

# %% [markdown]
# ## Step 1: scores
#
# Two vectors match if they point the same way, so the score of key $j$ for query $i$ is a dot product. We shall see
# shortly why it is divided by $\sqrt d$.
#
# $$S_{ij} = \frac{1}{\sqrt d} \sum_{c=0}^{d-1} Q_{ic}\, K_{jc}$$
#
# `@` multiplies the last two axes of its arrays, and treats any before them as a stack of separate products. `.T` is
# less obliging: it reverses *all* the axes. Look up `np.swapaxes`.
#
# A tip for the next assignment, which trains in `float32` for speed: dividing by `np.sqrt(d)` can turn such an array
# into `float64`, and dividing by a plain Python number does not. Both earn full marks.

# %%
def attention_scores(Q: np.ndarray, K: np.ndarray) -> np.ndarray:
    """The dot product of every query with every key, divided by √d.

    Q: (..., Tq, d). K: (..., Tk, d), with the same leading axes, of which there may be any number or none.
    Returns (..., Tq, Tk), with a row for each query.
    """
    ### BEGIN SOLUTION
    return Q @ K.swapaxes(-1, -2) / Q.shape[-1] ** 0.5
    ### END SOLUTION


# %% [markdown]
# ## Step 2: weights, and no peeking
#
# Each query shares out one unit of weight among the keys, by a softmax along its **row**:
#
# $$A_{ij} = \frac{e^{S_{ij}}}{\sum_l e^{S_{il}}}$$
#
# In a language model every position of a text supplies a query, a key and a value. That is **self-attention**.
# Position $i$ has to predict token $i + 1$, and would soon learn to copy it if it could see it. So a **causal mask**
# lets it see only $j \le i$:
#
# $$A_{ij} = \frac{e^{S_{ij}}}{\sum_{l \le i} e^{S_{il}}} \quad \text{for } j \le i, \qquad A_{ij} = 0 \quad \text{for } j > i$$
#
# With the mask, one pass over $T$ tokens makes $T$ honest predictions at once. You need no second softmax for it: ask
# which score would get a weight of exactly 0. And remember that $e^{1000}$ overflows, while $e^{-1000}$ rounds to 0.

# %%
def attention_weights(S: np.ndarray, causal: bool) -> np.ndarray:
    """The softmax of each row of scores. S: (..., Tq, Tk), with any leading axes or none. Returns the same shape.

    If `causal`, then Tq = Tk, and query i shares its weight among the keys j ≤ i alone: the later ones get 0,
    whatever their scores. Any score may be as large as ±100,000.
    """
    ### BEGIN SOLUTION
    if causal:
        S = np.where(np.tri(S.shape[-1], dtype=bool), S, -np.inf)
    powers = np.exp(S - S.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
    ### END SOLUTION


# %%
with demo():
    words = ["call", "me", "when", "you", "land"]
    scores = np.random.default_rng(0).normal(size=(5, 5))
    shares = {"every key": attention_weights(scores, False), "causal": attention_weights(scores, True)}
    _, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
    for ax, (title, A) in zip(axes, shares.items()):
        attention_plots.weights(A, words, words, title, ax)
    plt.suptitle("The same random scores. Every row sums to 1")
    plt.show()

# %% [markdown]
# ### Why $\sqrt d$?
#
# Early in training, the features of a query and a key are much like independent random numbers, with mean 0 and
# variance 1. Here such queries choose among 16 such keys, with the division and without it. On the right is the
# softmax's own slope, $\partial A_{ij} / \partial S_{ij} = A_{ij}\,(1 - A_{ij})$, at each query's favourite key.

# %%
with demo():
    rng = np.random.default_rng(1)
    widths, favourite = [4, 16, 64, 256, 1024], {"divided by √d": [], "not divided": []}
    for d in widths:
        scores = np.asarray(attention_scores(rng.normal(size=(10, 40, d)), rng.normal(size=(10, 16, d))))
        for name, factor in zip(favourite, (1, d**0.5)):
            favourite[name].append(np.max(attention_weights(factor * scores, False), axis=-1).ravel())
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for (name, largest), colour, style in zip(favourite.items(), plots.COLOURS, ("o-", "s--")):
        largest = np.array(largest)
        left.semilogx(widths, np.median(largest, axis=1), style, color=colour, label=name)
        right.loglog(widths, np.median(largest * (1 - largest), axis=1), style, color=colour)
        print(f"d = 1024, {name}: the largest weight is typically {np.median(largest[-1]):.4f}")
    plots.canvas(left).set(xlabel="d", ylabel="largest weight (median)", ylim=(0, 1.05))
    plots.canvas(right).set(xlabel="d", ylabel="its slope (median)")
    left.legend(frameon=False)
    plt.show()

# %% [markdown]
# **Question.** Under those assumptions, work out the standard deviation of $\sum_c Q_{ic} K_{jc}$. Without the
# division, why would a wide layer be slow to learn *where* to look? And what would its first weights be like if you
# divided by $d$?

# %% [markdown] question="why-root-d" points=2
# ### BEGIN SOLUTION
# Each product has mean 0 and variance 1, and the d products are independent, so their variances add up to d. The
# standard deviation is √d, and the division brings it back to 1 at any width.
#
# Without it, at d = 1024 the scores have a spread of 32. One key, chosen by chance, usually takes nearly all the
# weight. The softmax is saturated: for most queries its slopes are close to 0, so hardly any gradient reaches Q and K
# to change that choice. Dividing by d would leave a spread of 1/√d. The weights would be nearly equal, and every query
# would get about the same plain average of the values.
# ### END SOLUTION

# %% [markdown]
# ## Step 3: the average
#
# $$O_{ie} = \sum_j A_{ij}\, V_{je}$$
#
# Put the three steps together. Return the weights too: the backward pass needs them, and they are worth a look.

# %%
def attention_forward(Q: np.ndarray, K: np.ndarray, V: np.ndarray, causal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Attention: scores divided by √d, their softmax over the keys, and the weighted average of the values.

    Q: (..., Tq, d). K: (..., Tk, d). V: (..., Tk, dv). All have the same leading axes: any number, or none.
    If `causal`, then Tq = Tk, and query i sees only the keys j ≤ i. Any score may be as large as ±100,000.
    Returns (out, A), of shapes (..., Tq, dv) and (..., Tq, Tk).
    """
    ### BEGIN SOLUTION
    A = attention_weights(attention_scores(Q, K), causal)
    return A @ V, A
    ### END SOLUTION


# %% [markdown]
# Here three keys lie in a plane, with the values 4, 9 and 2, and a query turns through a full circle. A long query
# acts as a dictionary does, with flat stretches and sudden jumps. A short one blends the entries, and so has a slope to
# follow.

# %%
with demo():
    angles, bearings = np.linspace(0, 360, 361), np.array([60, 180, 300])
    compass, keys = (np.stack([np.cos(np.radians(a)), np.sin(np.radians(a))], axis=-1) for a in (angles, bearings))
    rooms = np.array([[4.0], [9.0], [2.0]])
    found = {length: attention_forward(length * compass, keys, rooms, False)[0] for length in (100, 4, 1)}
    ax = plots.canvas()
    for (length, out), colour, dashes in zip(found.items(), plots.COLOURS, plots.DASHES):
        ax.plot(angles, out, color=colour, linestyle=dashes, label=f"query of length {length}")
    ax.set_xticks(bearings, ["Ada's key", "Bo's key", "Cy's key"])
    ax.set(xlabel="direction of the query", ylabel="output")
    ax.legend(frameon=False, fontsize="small")
    plt.show()

# %% [markdown]
# ## Backwards
#
# We are handed `dout`, which holds $\partial L / \partial O_{ie}$ and already carries any factor from the loss's mean.
# Retrace the steps, last one first, by the usual rule: find all that a number feeds, and add up the paths.
#
# **Through the average.** $V_{je}$ feeds feature $e$ of *every query's* output. $A_{ij}$ feeds *every feature* of
# output $i$:
#
# $$\frac{\partial L}{\partial V_{je}} = \sum_i \frac{\partial L}{\partial O_{ie}}\, A_{ij}, \qquad
# \frac{\partial L}{\partial A_{ij}} = \sum_e \frac{\partial L}{\partial O_{ie}}\, V_{je}$$
#
# **Through the softmax.** $S_{ij}$ feeds every weight in its own row, and no other:
#
# $$\frac{\partial L}{\partial S_{ij}} = \sum_l \frac{\partial L}{\partial A_{il}}\; A_{il}\,(\delta_{lj} - A_{ij})$$
#
# You did this sum in 05-backprop, for columns. Do it again on paper, and see what it gives where $A_{ij} = 0$. That is
# why the backward pass need not be told about the mask.

# %%
def attention_weights_backward(dA: np.ndarray, A: np.ndarray) -> np.ndarray:
    """dS, for A = attention_weights(S, causal), with or without the mask. You are given the weights, not the scores.

    dA, A and the result: (..., Tq, Tk), with any leading axes or none. Each row of A sums to 1, and may hold zeros.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return A * (dA - (dA * A).sum(axis=-1, keepdims=True))
    ### END SOLUTION


# %% [markdown]
# In words: a score should rise if its value would serve better than the present average does.
#
# **Through the scores.** $Q_{ic}$ feeds the whole of row $i$ of $S$, once for each key:
#
# $$\frac{\partial L}{\partial Q_{ic}} = \sum_j \frac{\partial L}{\partial S_{ij}}\, \frac{K_{jc}}{\sqrt d}$$
#
# The gradient for $K_{jc}$ is yours to derive. Which scores does it feed? Then turn each sum into a matrix product.
# Let $T_q$, $T_k$, $d$ and $d_v$ all differ in your mind, and the shapes will catch most slips.

# %%
def attention_backward(
    dout: np.ndarray, Q: np.ndarray, K: np.ndarray, V: np.ndarray, A: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients through out, A = attention_forward(Q, K, V, causal), with or without the mask.

    dout: (..., Tq, dv), which already carries any factor from the loss's mean.
    Q: (..., Tq, d). K: (..., Tk, d). V: (..., Tk, dv). A: (..., Tq, Tk), as the forward pass returned it.
    All have the same leading axes: any number, or none. Returns (dQ, dK, dV), with the shapes of Q, K and V.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    dS = attention_weights_backward(dout @ V.swapaxes(-1, -2), A)
    dproducts = dS / Q.shape[-1] ** 0.5
    return dproducts @ K, dproducts.swapaxes(-1, -2) @ Q, A.swapaxes(-1, -2) @ dout
    ### END SOLUTION


# %% [markdown]
# ## Several heads
#
# A query has one unit of weight to spend. If it wants two things, such as the last word and the sentence's subject, it
# gets a blend of both. So cut the $d$ features into groups, called **heads**, and let each do a look-up of its own. With
# $w = d / \text{heads}$ features in each, head $h$ of sample $n$ is
#
# $$H_{nhtc} = X_{n,\,t,\,hw + c}$$
#
# The heads now lie along a leading axis, which your attention already handles. Take care: `reshape` never changes the
# order in which the elements are read, so the right shape is not yet the right answer.

# %%
with demo():
    _, axes = plt.subplots(1, 3, figsize=(9, 2.4), width_ratios=[4, 2, 2], layout="constrained")
    letters = np.array([list("abcd"), list("efgh"), list("ijkl")])
    image_plots.grid(letters, "one sample: 3 positions, 4 features", [(0, 0, 3, 2), (0, 2, 3, 2)], axes[0])
    image_plots.grid(letters[:, :2], "head 0", ax=axes[1])
    image_plots.grid(letters[:, 2:], "head 1", ax=axes[2])
    plt.show()


# %%
def split_heads(X: np.ndarray, heads: int) -> np.ndarray:
    """Give each head a run of neighbouring features: head 0 gets the first d/heads, at every position, and so on.

    X: (m, T, d), where `heads` divides d. Returns (m, heads, T, d/heads).
    """
    ### BEGIN SOLUTION
    m, T, d = X.shape
    return X.reshape(m, T, heads, d // heads).swapaxes(1, 2)
    ### END SOLUTION


# %%
def merge_heads(X: np.ndarray) -> np.ndarray:
    """Undo split_heads: at each position, lay the heads' features side by side, with head 0 first.

    X: (m, heads, T, w). Returns (m, T, heads·w).
    """
    ### BEGIN SOLUTION
    m, heads, T, w = X.shape
    return X.swapaxes(1, 2).reshape(m, T, heads * w)
    ### END SOLUTION


# %% [markdown]
# These two only move numbers about, so each is the other's backward pass. You will use that in the next assignment.

# %%
def multihead_attention(Q: np.ndarray, K: np.ndarray, V: np.ndarray, heads: int, causal: bool) -> np.ndarray:
    """Attention in each head by itself, with the heads' outputs side by side. The weights are not returned.

    Q: (m, Tq, d). K: (m, Tk, d). V: (m, Tk, dv). `heads` divides d and dv, and the heads are those of split_heads.
    Each head divides its scores by the root of its own width, d/heads. `causal` is as in attention_forward.
    Returns (m, Tq, dv). Do all the heads at once, without loops (those inside your earlier answers do not count).
    """
    ### BEGIN SOLUTION
    out, _ = attention_forward(split_heads(Q, heads), split_heads(K, heads), split_heads(V, heads), causal)
    return merge_heads(out)
    ### END SOLUTION


# %% [markdown]
# Here the keys and values are one-hot codes for the positions, written twice. The first half of each query asks for
# the position before its own, and the second half asks for position 0. Two heads fetch both. One head fetches half of
# each, and from position 2 on its output no longer says which answer belongs to which question.

# %%
with demo():
    codes = np.eye(6)
    offers = np.hstack([codes, codes])[None]
    asks = 40 * np.hstack([codes[[0, 0, 1, 2, 3, 4]], codes[[0] * 6]])[None]
    fetched = {"one head": multihead_attention(asks, offers, offers, 1, True)}
    fetched["two heads"] = multihead_attention(asks, offers, offers, 2, True)
    _, axes = plt.subplots(1, 2, figsize=(10, 2.8), layout="constrained")
    for ax, (title, out) in zip(axes, fetched.items()):
        picture = ax.imshow(np.asarray(out, float)[0], "Blues", vmin=0, vmax=1)
        ax.axvline(5.5, color=plots.INK)
        ax.set_xticks([2.5, 8.5], ["“the one before me?”", "“the first one?”"])
        ax.set(title=f"the output of {title}", ylabel="position")
    plt.colorbar(picture, shrink=0.8)
    plt.show()

# %% [markdown]
# ## Positions
#
# That demo had to write the positions into the vectors, because nothing in $\sum_j A_{ij} V_{je}$ depends on the
# order of the entries. Without a mask, shuffling the tokens only shuffles the outputs: *dog bites man* and *man bites
# dog* look alike. So we add to each token's vector a code for its position $t$.
#
# The codes can be learned, as a second embedding. Or they can be read off a row of clocks, each slower than the last.
# Clock $k = 0, 1, \dots, d/2 - 1$ fills two neighbouring features:
#
# $$P_{t,\,2k} = \sin \omega_k t, \qquad P_{t,\,2k+1} = \cos \omega_k t, \qquad \omega_k = \text{base}^{-2k/d}$$
#
# Since $\sin a \sin b + \cos a \cos b = \cos(a - b)$, the dot product of two codes depends only on how far apart they are.

# %%
def position_codes(T: int, d: int, base: float) -> np.ndarray:
    """The codes for the positions t = 0, ..., T - 1. d is even, and base > 1. Returns (T, d).

    Column 2k holds sin(ω·t) and column 2k + 1 holds cos(ω·t), in radians, where ω = base^(-2k/d) and k counts from 0.
    """
    ### BEGIN SOLUTION
    angles = np.outer(np.arange(T), base ** (-np.arange(0, d, 2) / d))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(T, d)
    ### END SOLUTION


# %%
with demo():
    P = np.asarray(position_codes(48, 32, 100.0))
    dog, bites, man = np.random.default_rng(2).normal(size=(3, 32))
    for name, added in ("without positions", 0), ("with positions", P[:3]):
        news = np.array([[dog, bites, man], [man, bites, dog]]) + added
        first, second = np.asarray(attention_forward(news / 4, news, news, False)[0])[:, 1]
        print(f"{name}, the outputs at “bites” in the two sentences differ by {np.abs(first - second).max():.3f}")
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    plt.colorbar(left.imshow(P, "RdBu_r", aspect="auto"))
    left.set(title="the codes", xlabel="feature", ylabel="position")
    plt.colorbar(right.imshow(P @ P.T, "Blues"))
    right.set(title="their dot products", xlabel="position", ylabel="position")
    plt.show()

# %% [markdown]
# ## Layer norm
#
# The argument for $\sqrt d$ assumed features of about unit size, and in a deep network something has to keep them so.
# Batch norm standardises each *feature*, over all the tokens of the batch. **Layer norm** turns that round, and
# standardises each *token*, over its own $d$ features. With $t$ for any token of any sample,
#
# $$\mu_t = \frac1d \sum_c X_{tc} \qquad \sigma_t = \sqrt{\frac1d \sum_c (X_{tc} - \mu_t)^2 + \epsilon} \qquad
# \hat X_{tc} = \frac{X_{tc} - \mu_t}{\sigma_t} \qquad \text{out}_{tc} = \gamma_c \hat X_{tc} + \beta_c$$
#
# Look at the indices: the statistics belong to a token, but $\gamma$ and $\beta$ still belong to a feature.

# %%
with demo():
    _, axes = plt.subplots(1, 2, figsize=(7, 2.8), layout="constrained")
    cells = [[f"$X_{{{t}{c}}}$" for c in range(5)] for t in range(4)]
    image_plots.grid(cells, "batch norm: one feature of every token", [(0, 1, 4, 1)], axes[0])
    image_plots.grid(cells, "layer norm: every feature of one token", [(1, 0, 1, 5)], axes[1])
    plt.show()


# %%
def layernorm_forward(X: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float) -> np.ndarray:
    """Normalise each token over its own d features, then scale by gamma and shift by beta.

    X: (..., d), with any leading axes or none. gamma, beta: (d,). Returns the shape of X.
    The variance is the population one, which divides by d. eps is added to it, under the square root.
    """
    ### BEGIN SOLUTION
    centred = X - X.mean(axis=-1, keepdims=True)
    sigma = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps)
    return gamma * (centred / sigma) + beta
    ### END SOLUTION


# %% [markdown]
# Change only the *last* token of a sequence, and see which outputs notice. (Layer norm of the transpose is batch norm.)

# %%
with demo():
    rng = np.random.default_rng(3)
    before = rng.normal(size=(5, 8))
    after = np.vstack([before[:-1], rng.normal(size=8)])
    layers = {
        "causal attention": lambda X: attention_forward(X, X, X, True)[0],
        "layer norm": lambda X: layernorm_forward(X, np.ones(8), np.zeros(8), 1e-5),
        "batch norm": lambda X: np.transpose(layernorm_forward(X.T, np.ones(5), np.zeros(5), 1e-5)),
    }
    changes = {name: np.abs(np.subtract(layer(after), layer(before))).max(axis=1) for name, layer in layers.items()}
    for name, change in changes.items():
        print(f"{name:17} change at positions 0 to 4: {change.round(2)}")

# %% [markdown]
# **Question.** A language model has a causal mask, but uses batch norm over all the $m \cdot T$ tokens of a batch. Why
# can its training loss not be trusted? What must change when it writes new text, a token at a time, and why does layer
# norm need no such change?

# %% [markdown] question="layer-or-batch-norm" points=2
# ### BEGIN SOLUTION
# The mean and variance of each feature include the later tokens, so the output at position t depends on them: in the
# run, changing the last token moves every earlier output. That is a way round the mask. The model can use a trace of
# the very token that it is to predict, most of all in small batches, so the training loss may be too good.
#
# When it writes, the later tokens do not exist yet. Batch norm has to switch to stored averages, so the model is no
# longer the function that was trained. Layer norm uses one token's own features alone: it leaks nothing, and is the
# same in training and in use, for any batch and any length.
# ### END SOLUTION

# %% [markdown]
# ### Backwards
#
# $X_{tc}$ moves $\mu_t$ and $\sigma_t$, and so feeds every feature $e$ of its own token. As in batch norm, there is a
# direct path, one through the mean and one through the spread:
#
# $$\frac{\partial L}{\partial X_{tc}} = \sum_e \frac{\partial L}{\partial\,\text{out}_{te}}\; \gamma_e\;
# \frac{\partial \hat X_{te}}{\partial X_{tc}}, \qquad
# \frac{\partial \hat X_{te}}{\partial X_{tc}} = \frac{1}{\sigma_t} \left( \delta_{ec} - \frac1d - \frac{\hat X_{te} \hat X_{tc}}{d} \right)$$
#
# Do the sum over $e$ on paper, and do not copy your batch norm: there, $\gamma$ could be taken out of the sum. The
# gradients for $\gamma_c$ and $\beta_c$ are yours to derive. Which outputs does each of them feed?

# %%
def layernorm_backward(
    dout: np.ndarray, X: np.ndarray, gamma: np.ndarray, eps: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients through layernorm_forward, given dout, which already carries any factor from the loss's mean.

    dout, X: (..., d), with any leading axes or none. gamma: (d,).
    Returns (dX, dgamma, dbeta), with the shape of X, (d,) and (d,).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    centred = X - X.mean(axis=-1, keepdims=True)
    sigma = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps)
    X_hat, dX_hat = centred / sigma, dout * gamma
    through_mean = dX_hat.mean(axis=-1, keepdims=True)
    through_spread = X_hat * (dX_hat * X_hat).mean(axis=-1, keepdims=True)
    tokens = tuple(range(X.ndim - 1))
    return (dX_hat - through_mean - through_spread) / sigma, (dout * X_hat).sum(axis=tokens), dout.sum(axis=tokens)
    ### END SOLUTION


# %% [markdown]
# ## Residual connections
#
# Attention averages, and an average of averages soon makes every position the same. So a layer does not *replace* its
# input. It *adds* to it, which is called a **residual connection**:
#
# $$Y_{tc} = X_{tc} + f(X)_{tc}, \qquad \frac{\partial L}{\partial X_{tc}} = \frac{\partial L}{\partial Y_{tc}} +
# \sum_{s,\,e} \frac{\partial L}{\partial Y_{se}}\, \frac{\partial f(X)_{se}}{\partial X_{tc}}$$
#
# The first term is the straight path: it hands the gradient on untouched, whatever $f$ does.

# %%
with demo():
    attention_plots.residual(["layer norm", "attention"])
    plt.show()

# %% [markdown]
# Here are five such layers with random weights, forwards and backwards through your functions. Without the straight
# path, the positions become one and the same. Then it makes no difference where a query looks, and the queries get no
# gradient.

# %%
with demo():
    rng = np.random.default_rng(4)
    tokens, push = rng.normal(size=(2, 16, 32))
    stack, ones = rng.normal(size=(5, 3, 32, 32)) / 32**0.5, np.ones(32)
    spreads, slopes = {}, {}
    for name, straight in ("residual", 1), ("plain", 0):
        X, dX, kept, sizes = tokens, push, [], []
        for matrices in stack:
            normed = np.asarray(layernorm_forward(X, ones, 0 * ones, 1e-5))
            Q, K, V = (normed @ W.T for W in matrices)
            out, A = map(np.asarray, attention_forward(Q, K, V, False))
            kept.append((X, matrices, Q, K, V, A))
            X = straight * X + out
        for X, matrices, Q, K, V, A in reversed(kept):
            grads = attention_backward(dX, Q, K, V, A)
            sizes.append(np.std(grads[0]))
            dX = straight * dX + layernorm_backward(sum(grad @ W for grad, W in zip(grads, matrices)), X, ones, 1e-5)[0]
        spreads[name], slopes[name] = [X.std(axis=0).mean() for X, *_ in kept], sizes[::-1]
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    plots.log_curves(spreads, left, xlabel="layer", ylabel="spread between the positions").set_xticks(range(5))
    plots.log_curves(slopes, right, xlabel="layer", ylabel="size of dQ").set_xticks(range(5))
    plt.show()

# %% [markdown]
# ## A head that learns to look things up
#
# So far we chose the queries, keys and values. In a network, three matrices *learn* to make them from the tokens:
#
# $$Q = X^\text{asked}\, W_Q^\top, \qquad K = X^\text{list}\, W_K^\top, \qquad V = X^\text{list}\, W_V^\top$$
#
# Back to the rooms. A token of the list is a one-hot name beside a one-hot room, and a question is a name alone. The
# head's ten outputs are the logits for the room. **Every list is drawn afresh**, so there is nothing to learn by heart.
# Nobody tells the head which features are names, nor that it should compare them. It is trained on lists of 4 people.

# %%
with demo():
    people = np.array(["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy", "Jo", "Kit", "Lu"])

    def lists(m, length, rng):
        """m lists, a question about each entry in a shuffled order, and the one-hot answers."""
        who = rng.permuted(np.tile(np.arange(12), (m, 1)), axis=1)[:, :length]
        entries = np.concatenate([np.eye(12)[who], np.eye(10)[rng.integers(0, 10, (m, length))]], axis=-1)
        wanted = entries[:, rng.permutation(length)]
        return entries, wanted * (np.arange(22) < 12), wanted[..., 12:]

    def look_up(head, entries, asked):
        Q, K, V = (X @ W.T for X, W in zip((asked, entries, entries), head))
        return Q, K, V, *map(np.asarray, attention_forward(Q, K, V, False))

    def train(head, rates):
        rng, losses = np.random.default_rng(6), []
        for _ in range(400):
            entries, asked, answers = lists(32, 4, rng)
            Q, K, V, logits, A = look_up(head, entries, asked)
            chances = np.asarray(attention_weights(logits, False))  # a softmax along the last axis
            losses.append(-np.log((chances * answers).sum(axis=-1)).mean())
            grads = attention_backward((chances - answers) / (32 * 4), Q, K, V, A)
            steps = (np.einsum("ntc,nte->ce", grad, X) for grad, X in zip(grads, (asked, entries, entries)))
            head = [W - rate * dW for W, rate, dW in zip(head, rates, steps)]
        return head, losses

    rng = np.random.default_rng(5)
    start = [0.3 * rng.normal(size=(width, 22)) for width in (16, 16, 10)]
    runs = {"all three learn": train(start, (3, 3, 3)), "only the values learn": train(start, (0, 0, 3))}
    for name, (head, _) in runs.items():
        for length in (4, 12):
            entries, asked, answers = lists(500, length, rng)
            right = look_up(head, entries, asked)[3].argmax(axis=-1) == answers.argmax(axis=-1)
            print(f"{name}, new lists of {length}, accuracy: {right.mean():.1%}")
    plots.loss_curves({name: losses for name, (_, losses) in runs.items()})

    entries, asked, _ = lists(1, 6, rng)
    keys = [f"{people[entry[:12].argmax()]}\n{entry[12:].argmax()}" for entry in entries[0]]
    _, axes = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    for ax, title, head in zip(axes, ("before training", "after"), (start, runs["all three learn"][0])):
        *_, logits, A = look_up(head, entries, asked)
        said = [f"{people[name.argmax()]}? says {room.argmax()}" for name, room in zip(asked[0], logits[0])]
        attention_plots.weights(A[0], said, keys, title, ax)
    plt.show()

# %% [markdown]
# **Question.** The head never saw a list of 12 in training. Why can it take one at all, and why does it get it right?
# The head whose $W_Q$ and $W_K$ stayed random does better than the 10% of a blind guess, but worse as the list grows.
# What has *it* learned?

# %% [markdown] question="what-the-head-learned" points=2
# ### BEGIN SOLUTION
# The same three matrices are applied to every token, and the softmax and the average run over however many there are,
# so no parameter depends on the length. What it learned is a rule, and not a list: W_Q and W_K give a high score when
# the names agree, and W_V copies the room. The matching key scores so far above the others that it still takes most of
# the weight among 12.
#
# With random W_Q and W_K the weights are nearly equal, so the output is about the average of all the values, whoever
# is asked about. W_V learns to name a room that occurs in the list, the commonest if there is one. That is right for
# about 4 questions in 10 with four entries, and for about 1 in 4 with twelve.
# ### END SOLUTION
