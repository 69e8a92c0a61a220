# %% [markdown]
# # Capstone: a transformer that writes
#
# A large language model is one small block, repeated, and trained to guess the next token. You have written nearly all
# that is in that block. What happens if you put the pieces together, and give them a novel and a minute of your
# laptop's time?
#
# ## What you will be able to do
#
# - Write a layer as a class that remembers what its backward pass needs, and build larger layers out of smaller ones.
# - Backpropagate through a whole transformer block.
# - Train as large models are trained, with AdamW and a warm-up.
# - Beat counted 4-grams on *Moby-Dick*, and generate text with a cache of keys and values.
#
# The capstone uses your saved work in 11. **Hand in `model.npz` together with this notebook.**
#
# **No function or method may change its arguments**, nor the weights that its layer was given.

# %%
import time
from importlib.util import find_spec
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots
from chainrule.teaching.block_diagram import draw_block
from chainrule.teaching.text import ALPHABET, decode, encode, load_moby_dick

# %% [markdown]
# ## The plan
#
# Each token becomes a vector of $d$ numbers, which travels from left to right along the **residual stream**. A block
# adds two corrections to it. *Attention* lets the token read from those before it. The *MLP* then works on what it has
# gathered, at each position by itself. At the end, a linear layer turns the vector into logits for the next token.

# %%
with demo():
    draw_block()
    plt.show()

# %% [markdown]
# ## Bring your parts
#
# Answers are checked from this notebook alone. So **paste your six functions from 13-attention over these stubs**,
# along with any others that they call. They carry no points here. If one is wrong, the grader uses a right one in its
# place, but you need your own to train the model.

# %%
def attention_forward(Q: np.ndarray, K: np.ndarray, V: np.ndarray, causal: bool) -> tuple[np.ndarray, np.ndarray]:
    """(out, A), as in 13-attention."""
    ### BEGIN SOLUTION
    S = Q @ K.swapaxes(-1, -2) / Q.shape[-1] ** 0.5
    if causal:
        S = np.where(np.tri(S.shape[-1], dtype=bool), S, -np.inf)
    powers = np.exp(S - S.max(axis=-1, keepdims=True))
    A = powers / powers.sum(axis=-1, keepdims=True)
    return A @ V, A
    ### END SOLUTION


def attention_backward(
    dout: np.ndarray, Q: np.ndarray, K: np.ndarray, V: np.ndarray, A: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(dQ, dK, dV), as in 13-attention."""
    ### BEGIN SOLUTION
    dA = dout @ V.swapaxes(-1, -2)
    dS = A * (dA - (dA * A).sum(axis=-1, keepdims=True)) / Q.shape[-1] ** 0.5
    return dS @ K, dS.swapaxes(-1, -2) @ Q, A.swapaxes(-1, -2) @ dout
    ### END SOLUTION


def split_heads(X: np.ndarray, heads: int) -> np.ndarray:
    """From (m, T, d) to (m, heads, T, d/heads), as in 13-attention."""
    ### BEGIN SOLUTION
    m, T, d = X.shape
    return X.reshape(m, T, heads, d // heads).swapaxes(1, 2)
    ### END SOLUTION


def merge_heads(X: np.ndarray) -> np.ndarray:
    """From (m, heads, T, w) to (m, T, heads·w), as in 13-attention."""
    ### BEGIN SOLUTION
    m, heads, T, w = X.shape
    return X.swapaxes(1, 2).reshape(m, T, heads * w)
    ### END SOLUTION


def layernorm_forward(X: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float) -> np.ndarray:
    """Each token normalised over its features, then scaled and shifted, as in 13-attention."""
    ### BEGIN SOLUTION
    centred = X - X.mean(axis=-1, keepdims=True)
    return gamma * centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps) + beta
    ### END SOLUTION


def layernorm_backward(
    dout: np.ndarray, X: np.ndarray, gamma: np.ndarray, eps: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(dX, dgamma, dbeta), as in 13-attention."""
    ### BEGIN SOLUTION
    centred = X - X.mean(axis=-1, keepdims=True)
    sigma = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps)
    X_hat, dX_hat = centred / sigma, dout * gamma
    dX = dX_hat - dX_hat.mean(axis=-1, keepdims=True) - X_hat * (dX_hat * X_hat).mean(axis=-1, keepdims=True)
    tokens = tuple(range(X.ndim - 1))
    return dX / sigma, (dout * X_hat).sum(axis=tokens), dout.sum(axis=tokens)
    ### END SOLUTION


# %% [markdown]
# ## Layers that remember
#
# In 09 you carried the lists `Zs` and `As` from the forward pass to the backward one, and had to know which entry
# belonged to which step. That does not scale. From now on a layer is an **object**, and keeps its own notes:
#
# - the constructor stores the weights;
# - `forward(X)` returns the output, and stores on `self` whatever `backward` will need;
# - `backward(dout)` returns the gradient for the input, followed by those for the weights, in the constructor's order.
#
# Here are three such layers, two of them made from your functions. Read them: they are the pattern for yours.

# %%
class ReLU:
    def forward(self, Z: np.ndarray) -> np.ndarray:
        self.active = Z > 0
        return Z * self.active

    def backward(self, dout: np.ndarray) -> np.ndarray:
        """dZ."""
        return dout * self.active


class LayerNorm:
    def __init__(self, gamma: np.ndarray, beta: np.ndarray) -> None:
        self.gamma, self.beta, self.eps = gamma, beta, 1e-5

    def forward(self, X: np.ndarray) -> np.ndarray:
        self.X = X
        return layernorm_forward(X, self.gamma, self.beta, self.eps)

    def backward(self, dout: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(dX, dgamma, dbeta)."""
        return layernorm_backward(dout, self.X, self.gamma, self.eps)


class CausalLookup:
    def forward(self, Q: np.ndarray, K: np.ndarray, V: np.ndarray) -> np.ndarray:
        out, self.A = attention_forward(Q, K, V, True)
        self.Q, self.K, self.V = Q, K, V
        return out

    def backward(self, dout: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(dQ, dK, dV)."""
        return attention_backward(dout, self.Q, self.K, self.V, self.A)


# %% [markdown]
# ## A linear layer
#
# The same weights act on every sample $s$ and at every position $t$:
#
# $$Y_{sti} = \sum_j X_{stj}\,W_{ij} + b_i$$
#
# So $W_{ij}$ has a path to the loss through each of the $m \cdot T$ tokens, while $X_{stj}$ stays in its own token and
# feeds every output $i$. With $\delta = \partial L/\partial Y$,
#
# $$\frac{\partial L}{\partial W_{ij}} = \sum_{s,\,t} \delta_{sti}\,X_{stj}, \qquad
# \frac{\partial L}{\partial b_i} = \sum_{s,\,t} \delta_{sti}, \qquad
# \frac{\partial L}{\partial X_{stj}} = \sum_i \delta_{sti}\,W_{ij}$$
#
# To this layer, a position is just one more sample. Training spends much of its time here, so aim for matrix products:
# they are many times faster than loops, or than a plain `np.einsum`.
#
# Each method has its own check and its own points. `check(Linear)` runs both. Leave the constructors as they are, and
# store what else you like on `self`, under any names.

# %%
class Linear:
    def __init__(self, W: np.ndarray, b: np.ndarray) -> None:
        """W: (n_out, n_in). b: (n_out,)."""
        self.W, self.b = W, b

    def forward(self, X: np.ndarray) -> np.ndarray:
        """X: (..., n_in), with one or more leading axes, such as (m, T). Returns (..., n_out)."""
        ### BEGIN SOLUTION
        self.rows = X.reshape(-1, X.shape[-1])
        return (self.rows @ self.W.T + self.b).reshape(*X.shape[:-1], -1)
        ### END SOLUTION

    def backward(self, dout: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(dX, dW, db), in the shapes of X, W and b, for the latest call of forward.

        dout: (..., n_out). It already carries the loss's 1/(m·T), here and in every layer below.
        Derive it by hand, without finite differences or `sympy.diff`.
        """
        ### BEGIN SOLUTION
        drows = dout.reshape(-1, dout.shape[-1])
        return (drows @ self.W).reshape(*dout.shape[:-1], -1), drows.T @ self.rows, drows.sum(axis=0)
        ### END SOLUTION


# %% [markdown]
# ## The MLP
#
# Attention mostly moves information about. The MLP computes with it: it widens each token's vector, usually fourfold,
# applies ReLU, and narrows it again.
#
# $$Z_{stk} = \sum_j X_{stj}\,(W_1)_{kj} + (b_1)_k, \qquad Y_{sti} = \sum_k \max(0, Z_{stk})\,(W_2)_{ik} + (b_2)_i$$
#
# There is nothing new to derive. The constructor makes three layers, and each keeps its own notes. Use them, here and
# in the classes below, and you need no notes of your own. In which order must you ask them on the way back?

# %%
class MLP:
    def __init__(self, W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray) -> None:
        """W1: (n_hidden, d). b1: (n_hidden,). W2: (d, n_hidden). b2: (d,)."""
        self.widen, self.relu, self.narrow = Linear(W1, b1), ReLU(), Linear(W2, b2)

    def forward(self, X: np.ndarray) -> np.ndarray:
        """Two linear layers with a ReLU between them, and none after. X and the result: (m, T, d)."""
        ### BEGIN SOLUTION
        return self.narrow.forward(self.relu.forward(self.widen.forward(X)))
        ### END SOLUTION

    def backward(self, dout: np.ndarray) -> tuple[np.ndarray, ...]:
        """(dX, dW1, db1, dW2, db2), for the latest call of forward. dout: (m, T, d).

        Derive it by hand, without finite differences or `sympy.diff`.
        """
        ### BEGIN SOLUTION
        dA, dW2, db2 = self.narrow.backward(dout)
        dX, dW1, db1 = self.widen.backward(self.relu.backward(dA))
        return dX, dW1, db1, dW2, db2
        ### END SOLUTION


# %% [markdown]
# ## Self-attention
#
# In *self*-attention the queries, keys and values all come from the same tokens. One linear layer with $3d$ outputs
# makes all three at once, and its result $R$ is cut into thirds:
#
# $$Q_{stj} = R_{s,t,j}, \qquad K_{stj} = R_{s,t,\,d+j}, \qquad V_{stj} = R_{s,t,\,2d+j}, \qquad 0 \le j < d$$
#
# Each third is split into heads, and each head looks back by itself. The heads' results are merged, and a second
# linear layer mixes them.
#
# Cutting, splitting and merging only move numbers. Each number has one path, with slope 1, so its gradient moves back
# the way that it came:
#
# $$\frac{\partial L}{\partial R_{s,t,\,d+j}} = \frac{\partial L}{\partial K_{stj}}, \quad \text{and likewise for } Q \text{ and } V$$
#
# $X$ reaches the loss through all three. You need not add those paths up: the sum over outputs in your
# `Linear.backward` does it.

# %%
class SelfAttention:
    def __init__(self, W_qkv: np.ndarray, b_qkv: np.ndarray, W_out: np.ndarray, b_out: np.ndarray, heads: int) -> None:
        """W_qkv: (3·d, d). b_qkv: (3·d,). W_out: (d, d). b_out: (d,). `heads` divides d."""
        self.project, self.lookup, self.mix = Linear(W_qkv, b_qkv), CausalLookup(), Linear(W_out, b_out)
        self.heads = heads

    def forward(self, X: np.ndarray) -> np.ndarray:
        """Causal attention of the tokens to themselves, in several heads. X and the result: (m, T, d).

        Of the 3·d projected features, the first d are the queries, the next d the keys, and the last d the values.
        Each of the three is then split into heads, as split_heads does it.
        """
        ### BEGIN SOLUTION
        Q, K, V = (split_heads(third, self.heads) for third in np.split(self.project.forward(X), 3, axis=-1))
        return self.mix.forward(merge_heads(self.lookup.forward(Q, K, V)))
        ### END SOLUTION

    def backward(self, dout: np.ndarray) -> tuple[np.ndarray, ...]:
        """(dX, dW_qkv, db_qkv, dW_out, db_out), for the latest call of forward. dout: (m, T, d).

        Derive it by hand, without finite differences or `sympy.diff`.
        """
        ### BEGIN SOLUTION
        dmerged, dW_out, db_out = self.mix.backward(dout)
        thirds = [merge_heads(grad) for grad in self.lookup.backward(split_heads(dmerged, self.heads))]
        dX, dW_qkv, db_qkv = self.project.backward(np.concatenate(thirds, axis=-1))
        return dX, dW_qkv, db_qkv, dW_out, db_out
        ### END SOLUTION


# %% [markdown]
# ## The block
#
# Look at the picture again. The norms stand on the branches, *before* each layer, and never on the stream itself. That
# is called **pre-norm**:
#
# $$U = X + \underbrace{\operatorname{attention}(\operatorname{norm}_1(X))}_{f(X)}, \qquad
# Y = U + \underbrace{\operatorname{MLP}(\operatorname{norm}_2(U))}_{g(U)}$$
#
# $U$ feeds $Y$ in two ways, directly and through $g$, and paths add. With $p$ and $q$ running over all elements,
#
# $$\frac{\partial L}{\partial U_p} = \frac{\partial L}{\partial Y_p}
# + \sum_q \frac{\partial L}{\partial Y_q}\,\frac{\partial g_q}{\partial U_p}$$
#
# The sum is what the layers of $g$ hand back. The first term passes through no layer at all, so however many blocks
# you stack, the first one still hears directly from the loss. Work out the step from $U$ to $X$ yourself.

# %%
class Block:
    def __init__(self, norm1: tuple, attention: tuple, norm2: tuple, mlp: tuple, heads: int) -> None:
        """Each tuple holds one layer's weights, in the order of that layer's constructor."""
        W_qkv, b_qkv, W_out, b_out = attention
        self.norm1, self.attention = LayerNorm(*norm1), SelfAttention(W_qkv, b_qkv, W_out, b_out, heads)
        self.norm2, self.mlp = LayerNorm(*norm2), MLP(*mlp)

    def forward(self, X: np.ndarray) -> np.ndarray:
        """A pre-norm block: attention and then the MLP, each added to the stream. X and the result: (m, T, d)."""
        ### BEGIN SOLUTION
        U = X + self.attention.forward(self.norm1.forward(X))
        return U + self.mlp.forward(self.norm2.forward(U))
        ### END SOLUTION

    def backward(self, dout: np.ndarray) -> tuple:
        """(dX, dnorm1, dattention, dnorm2, dmlp), for the latest call of forward. dout and dX: (m, T, d).

        Each of the last four is a tuple or list with the gradients of that layer's weights: dnorm1 is (dgamma, dbeta).
        Derive it by hand, without finite differences or `sympy.diff`.
        """
        ### BEGIN SOLUTION
        dnormed, *dmlp = self.mlp.backward(dout)
        dbranch, *dnorm2 = self.norm2.backward(dnormed)
        dU = dout + dbranch
        dnormed, *dattention = self.attention.backward(dU)
        dbranch, *dnorm1 = self.norm1.backward(dnormed)
        return dU + dbranch, dnorm1, dattention, dnorm2, dmlp
        ### END SOLUTION


# %% [markdown]
# ## AdamW
#
# Adam keeps running means of the gradient and of its square. Both start at 0, so at step $t = 1, 2, \ldots$ they are
# corrected for that:
#
# $$m \leftarrow \beta_1 m + (1 - \beta_1)\,g, \qquad v \leftarrow \beta_2 v + (1 - \beta_2)\,g^2, \qquad
# \hat m = \frac{m}{1 - \beta_1^t}, \qquad \hat v = \frac{v}{1 - \beta_2^t}$$
#
# In 07 you kept weights small with an L2 penalty, which adds $\lambda w$ to the gradient. **AdamW** keeps the decay out
# of the gradient, and shrinks the old weight directly:
#
# $$w \leftarrow (1 - \eta\lambda)\,w - \eta\,\frac{\hat m}{\sqrt{\hat v} + \epsilon}$$

# %%
def adamw_update(
    w: np.ndarray,
    g: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    t: int,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    decay: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One step of AdamW, by PyTorch's rule. Returns the new (w, m, v), with m and v not corrected for their start.

    w, its gradient g, m and v have one shape, which may be any. t counts this step, from 1.
    The decay takes lr·decay times the old w off it, and never enters m or v. eps is added outside the square root.
    """
    ### BEGIN SOLUTION
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
    return (1 - lr * decay) * w - lr * m_hat / (np.sqrt(v_hat) + eps), m, v
    ### END SOLUTION


# %% [markdown]
# Does it matter where the decay goes? Here are weights that start at 1, and whose gradients are pure noise: quiet for
# some, and loud for others. Only the decay has any reason to move them.

# %%
with demo():
    rng, loudness = np.random.default_rng(0), np.array([[0.01], [10.0]])
    _, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
    for ax, (title, penalty, decay) in zip(axes, [("Adam with an L2 penalty", 0.5, 0.0), ("AdamW", 0.0, 0.5)]):
        w, m, v, means = np.ones((2, 500)), np.zeros((2, 500)), np.zeros((2, 500)), []
        for t in range(1, 401):
            g = loudness * rng.normal(size=w.shape) + penalty * w
            w, m, v = map(np.asarray, adamw_update(w, g, m, v, t, 0.01, 0.9, 0.99, 1e-8, decay))
            means.append(w.mean(axis=1))
        quiet, loud = np.transpose(means)
        plots.loss_curves({"quiet gradients": quiet, "loud gradients": loud}, ax, ylabel="mean weight", log=False)
        ax.set_title(title)
    plt.show()

# %% [markdown]
# ## Warm up, then cool down
#
# A large learning rate is risky at first, while $v$ rests on a handful of gradients and the network changes fast. At
# the end it keeps the weights from settling. So the rate climbs in a straight line for $t_w$ steps, and then follows
# half a cosine wave down to 0 at step $t_e$:
#
# $$\eta_t = \eta_\text{peak} \cdot \begin{cases} t / t_w & t \le t_w \\[4pt]
# \dfrac12 \left(1 + \cos \dfrac{\pi\,(t - t_w)}{t_e - t_w}\right) & t_w < t \le t_e \end{cases}$$

# %%
def warmup_cosine(t: int, peak: float, warmup: int, total: int) -> float:
    """The learning rate for step t, which counts from 1.

    It is peak·t/warmup up to step `warmup`, falls along half a cosine wave to 0 at step `total`, and then stays 0.
    0 ≤ warmup < total, so there may be no warm-up at all.
    """
    ### BEGIN SOLUTION
    if t <= warmup:
        return peak * t / warmup
    progress = min((t - warmup) / (total - warmup), 1)
    return peak * (1 + float(np.cos(np.pi * progress))) / 2
    ### END SOLUTION


# %%
with demo():
    rates = [warmup_cosine(t, 0.01, 100, 3500) for t in range(1, 3701)]
    ax = plots.canvas(None, 6, 2.6)
    ax.plot(range(1, 3701), rates, color=plots.BLUE, linewidth=2)
    ax.set(xlabel="step", ylabel="learning rate", title="peak 0.01, warm-up 100, total 3,500")
    plt.show()

# %% [markdown]
# ### Question: what does Adam's division do?
#
# (a) Explain the two panels of the decay experiment. Why does the L2 penalty treat quiet and loud weights so
# differently, and AdamW not?
#
# (b) Leave out the decay and $\epsilon$. How far does the very first step move a weight whose gradient is $10^{-4}$,
# and one whose gradient is 10? What has that to do with warming up?

# %% [markdown] question="why-adamw" points=2
# ### BEGIN SOLUTION
# (a) The penalty is part of the gradient, so Adam divides it by √v̂ with the rest. For a loud weight √v̂ is about 10,
# and little of the pull is left. For a quiet one the penalty is nearly the whole gradient, so it falls by about lr in
# each step, and soon reaches 0. AdamW's decay is not divided: every weight shrinks by the factor 1 − lr·decay in each
# step, which after 400 steps leaves 0.995⁴⁰⁰ ≈ 0.13 of both.
#
# (b) At t = 1, m̂ = g and v̂ = g², so both move by exactly lr, against the sign of g. Every weight takes a full step at
# once, even where its gradient is only noise. A warm-up keeps those steps small until m and v average many gradients.
# ### END SOLUTION

# %% [markdown]
# ## The whole model
#
# This part is written for you, and is only wiring. A token's vector is its embedding from `E`, plus a learned vector
# from `P` for its position. Then come your blocks, one last norm, and a linear layer that gives the logits.
#
# The weights live in one dictionary. Those of the blocks are stacked, so `weights["W1"][k]` belongs to block `k`. They
# are `float32`, which is precise enough for training, and faster.

# %%
with demo():
    wanted = "windows embedding_forward embedding_backward sequence_loss sequence_loss_grad sample_token"
    own = SimpleNamespace(**{name: getattr(earlier("11-language"), name) for name in wanted.split()})
    V = len(ALPHABET)
    LAYERS = ("gamma1", "beta1"), ("W_qkv", "b_qkv", "W_out", "b_out"), ("gamma2", "beta2"), ("W1", "b1", "W2", "b2")

    def new_weights(rng, d=64, blocks=2, T=32):
        weights = {"E": rng.normal(0, 0.3, (V, d)), "P": rng.normal(0, 0.3, (T, d))}
        for name, n_out, n_in in ("_qkv", 3 * d, d), ("_out", d, d), ("1", 4 * d, d), ("2", d, 4 * d):
            weights["W" + name] = rng.normal(0, 0.5 / n_in**0.5, (blocks, n_out, n_in))
            weights["b" + name] = np.zeros((blocks, n_out))
        for name, shape in ("1", (blocks, d)), ("2", (blocks, d)), ("", d):
            weights["gamma" + name], weights["beta" + name] = np.ones(shape), np.zeros(shape)
        weights["W"], weights["b"] = rng.normal(0, 0.02, (V, d)), np.zeros(V)
        return {name: array.astype(np.float32) for name, array in weights.items()}

    class Transformer:
        def __init__(self, weights, heads):
            self.E, self.P = weights["E"], weights["P"]
            self.blocks = [
                Block(*(tuple(weights[name][k] for name in names) for names in LAYERS), heads)
                for k in range(len(weights["W1"]))
            ]
            self.norm, self.head = LayerNorm(weights["gamma"], weights["beta"]), Linear(weights["W"], weights["b"])

        def forward(self, tokens, start=0):
            """The logits, (m, T, V), for tokens (m, T) whose first has the position `start`."""
            self.tokens = tokens
            X = np.asarray(own.embedding_forward(self.E, tokens), self.E.dtype) + self.P[start : start + tokens.shape[1]]
            for block in self.blocks:
                X = block.forward(X)
            return self.head.forward(self.norm.forward(X))

        def backward(self, dZ):
            """The gradient of each weight, by name, after a forward pass over windows of full length."""
            grads, of_blocks = {}, []
            dX, grads["W"], grads["b"] = self.head.backward(np.asarray(dZ, self.E.dtype))
            dX, grads["gamma"], grads["beta"] = self.norm.backward(dX)
            for block in reversed(self.blocks):
                dX, *of_layers = block.backward(dX)
                of_blocks.insert(0, [grad for layer in of_layers for grad in layer])
            grads |= dict(zip(sum(LAYERS, ()), zip(*of_blocks)))
            grads["E"], grads["P"] = own.embedding_backward(dX, self.tokens, V), dX.sum(axis=0)
            return {name: np.asarray(grad, self.E.dtype) for name, grad in grads.items()}

    def batch(text, starts, T):
        return map(np.asarray, own.windows(text, starts, T))

    training, validation = load_moby_dick()
    fresh, heads = new_weights(np.random.default_rng(0)), 4
    T = len(fresh["P"])
    inputs, targets = batch(validation, np.arange(0, len(validation) - T, T), T)
    print(f"{sum(array.size for array in fresh.values()):,} weights, and {len(training):,} characters to learn from.")
    untrained = own.sequence_loss(Transformer(fresh, heads).forward(inputs[:32]), targets[:32])
    print(f"Untrained, the loss is {untrained:.2f} nats a character. Blind guessing gives ln {V} = {np.log(V):.2f}.")

# %% [markdown]
# ## Train
#
# The five steps are still the same. Each batch is 32 windows from random places in the book. Thanks to the causal mask,
# one window is 32 exercises at once: every position guesses its own next character. Only the matrices of the linear
# layers decay.

# %%
with demo():
    def train(weights, steps, rng, peak=0.01, warmup=100, batch_size=32):
        """Returns the trained weights, and the loss of each step."""
        weights, losses = dict(weights), []
        moments = {name: (np.zeros_like(w), np.zeros_like(w)) for name, w in weights.items()}
        for t in range(1, steps + 1):
            tokens, following = batch(training, rng.integers(len(training) - T, size=batch_size), T)
            model = Transformer(weights, heads)
            Z = model.forward(tokens)
            losses.append(own.sequence_loss(Z, following))
            lr = float(warmup_cosine(t, peak, min(warmup, steps - 1), steps))
            for name, g in model.backward(own.sequence_loss_grad(Z, following)).items():
                decay = 0.1 if name.startswith("W") else 0.0
                updated = adamw_update(weights[name], g, *moments[name], t, lr, 0.9, 0.99, 1e-8, decay)
                weights[name], *moments[name] = (np.asarray(array, np.float32) for array in updated)
        return weights, losses

    steps, start = 3500, time.perf_counter()
    train(fresh, 10, np.random.default_rng(0))
    needed = (time.perf_counter() - start) / 10 * steps
    print(f"At this speed, training takes about {needed:.0f} s.")
    if needed > 300:
        print("That is slow. Look for Python loops or np.einsum in your Linear, attention, embedding and loss.")

# %%
with demo():
    weights, losses = train(fresh, steps, np.random.default_rng(1))
    model = Transformer(weights, heads)
    logits = np.concatenate([model.forward(inputs[i : i + 64]) for i in range(0, len(inputs), 64)])
    print(f"Transformer validation loss: {own.sequence_loss(logits, targets):.3f} nats a character")

# %% [markdown]
# Is that good? The rivals are the counted models of 11: an *n*-gram looks up how often each character followed the
# $n - 1$ before it. On the right, the transformer's loss is split by how many characters it had seen when it guessed.

# %%
with demo():
    def counted_loss(n):
        seen, new = (np.lib.stride_tricks.sliding_window_view(text, n) @ V ** np.arange(n)[::-1] for text in (training, validation))
        counts = np.bincount(seen, minlength=V**n).reshape(-1, V) + 0.02
        return -np.log((counts / counts.sum(axis=1, keepdims=True)).ravel()[new]).mean()

    rivals = {n: counted_loss(n) for n in (2, 3, 4)}
    by_position = [own.sequence_loss(logits[:, t : t + 1], targets[:, t : t + 1]) for t in range(T)]
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
    plots.canvas(left).plot(np.arange(25, len(losses) + 1), np.convolve(losses, np.ones(25) / 25, "valid"), color=plots.BLUE)
    left.set(xlabel="step", ylabel="nats a character", title="training batches (mean of 25)", ylim=(1.4, 2.7))
    plots.canvas(right).plot(np.arange(1, T + 1), by_position, "o-", color=plots.BLUE, markersize=4)
    right.set(xlabel="characters seen", title="validation text")
    for n, loss in rivals.items():
        print(f"Counted {n}-grams: {loss:.3f}")
        right.axhline(loss, color=plots.ORANGE, linestyle="--", linewidth=1)
        right.text(T, loss + 0.02, f"counted {n}-grams", ha="right")
    plt.show()

# %% [markdown]
# Nobody told the heads where to look. Here is what those of the first block do with a famous sentence. Can you find one
# that fetches the character just before?

# %%
with demo():
    sentence = "call me ishmael."
    model.forward(encode(sentence)[None])
    letters = list(sentence.replace(" ", "␣"))
    _, axes = plt.subplots(1, heads, figsize=(3 * heads, 3.3), layout="constrained", squeeze=False)
    for head, (ax, A) in enumerate(zip(axes[0], getattr(model.blocks[0].attention.lookup, "A", [[]])[0])):
        ax.imshow(A, "Blues", vmin=0, vmax=1)
        ax.set_xticks(range(len(letters)), letters)
        ax.set_yticks(range(len(letters)), letters)
        ax.set(title=f"head {head}", xlabel="looks at")
    plt.show()

# %% [markdown]
# ### Question: what has it learned?
#
# (a) With one character seen, the transformer is no better than counted 2-grams. Why could no amount of training change
# that? Roughly where does more context stop helping this model?
#
# (b) The counted 5-grams of 11, at 1.50, are still ahead. Compare the training loss at the end with the validation loss.
# To catch up, would you add dropout, or more weights and steps? Why?

# %% [markdown] question="what-it-learned" points=2
# ### BEGIN SOLUTION
# (a) At the first position its guess depends on one character alone, so it *is* a 2-gram model, and a million
# characters are enough for counting to find nearly the best one. The loss falls steeply over the first four characters,
# and is flat within its noise from about five, the length of a word. This small model has learned mostly spelling.
#
# (b) Both are about 1.6, so the model does not overfit: it does no better on text that it has trained on. Dropout cures
# a gap that is not there. The model underfits, and needs more steps and more weights. Counting has no such way forward,
# since longer contexts have mostly never been seen.
# ### END SOLUTION

# %% [markdown]
# ## Hand in your model
#
# The next cell saves the weights as `model.npz`. The grader runs them, with its own code, on chapters that you do not
# have: **1.80 nats a character or less earns all the points, and 2.00 or less earns half**. Your own check uses the
# validation chapters, which is a fair estimate if you have not trained on them.
#
# You may change the training in any way, and also the sizes: up to 4 blocks, $d = 128$, 512 hidden neurons and 16
# heads, with $T$ from 8 to 64. The steps of the forward pass must stay as they are.

# %%
with demo():
    np.savez("model.npz", heads=heads, **weights)
    print("Saved model.npz. Hand it in with this notebook.")

# %%
check("model")

# %% [markdown]
# ## Generating with a cache
#
# To write, the model draws a character, appends it, and runs again. Done naively, each run repeats all the work for the
# earlier characters, only to get the same keys and values as before. So keep those in a **cache**, and push only the
# new tokens through the model.
#
# Let $c$ tokens be cached, and $n$ be new: one while writing, and many while reading a prompt. New token $i$ has the
# position $c + i$, so with the new keys and values appended to the old,
#
# $$\text{out}_{ik} = \sum_{j \le c + i} A_{ij}\,V_{jk}, \qquad
# A_{ij} = \frac{e^{S_{ij}}}{\sum_{l \le c + i} e^{S_{il}}}, \qquad S_{ij} = \frac{1}{\sqrt d} \sum_k Q_{ik}\,K_{jk}$$
#
# These are the last $n$ rows of ordinary causal attention. Their mask is no longer square.

# %%
with demo():
    ax = plots.canvas(None, 5.2, 3.8)
    ax.pcolormesh(np.tri(8) * np.where(np.arange(8) < 5, 0.2, 0.8)[:, None], cmap="Blues", vmin=0, vmax=1, edgecolors="0.8")
    ax.axhline(5, color=plots.INK)
    ax.axvline(5, color=plots.INK)
    ax.set_xticks([2.5, 6.5], ["c = 5 cached keys", "n = 3 new keys"])
    ax.set_yticks([2.5, 6.5], ["old queries:\nnot needed", "new queries"])
    ax.set(ylim=(8, 0), aspect="equal", title="Who may look at whom")
    plt.show()

# %%
def cached_attention(
    Q: np.ndarray, K_new: np.ndarray, V_new: np.ndarray, K_old: np.ndarray, V_old: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Causal attention for n new tokens that follow c cached ones. n ≥ 1, and c may be 0.

    Q, K_new, V_new: (m, heads, n, d). K_old, V_old: (m, heads, c, d). Scores are divided by √d, and may reach ±100,000.
    Each new token sees all the cached ones, the new ones before it, and itself.
    Returns (out, K, V): out is (m, heads, n, d), and K and V are the cache, (m, heads, c + n, d), oldest first.
    """
    ### BEGIN SOLUTION
    K, V = np.concatenate([K_old, K_new], axis=2), np.concatenate([V_old, V_new], axis=2)
    cached = K_old.shape[2]
    seen = [np.s_[:, :, : cached + i + 1] for i in range(Q.shape[2])]
    rows = [attention_forward(Q[:, :, [i]], K[past], V[past], False)[0] for i, past in enumerate(seen)]
    return np.concatenate(rows, axis=2), K, V
    ### END SOLUTION


# %% [markdown]
# Layers as objects pay off here: we swap each block's `lookup` for one that remembers, and change nothing else. (This
# needs your `SelfAttention.forward` to use `self.lookup`.) `P` has only $T$ positions, so when the cache is full, we
# start a new one from the last $T/2$ characters.

# %%
with demo():
    class CachedLookup:
        cache = None

        def forward(self, Q, K, V):
            out, *self.cache = map(np.asarray, cached_attention(Q, K, V, *(self.cache or (K[:, :, :0], V[:, :, :0]))))
            return out

    def with_empty_cache(weights):
        writer = Transformer(weights, heads)
        for block in writer.blocks:
            block.attention.lookup = CachedLookup()
        return writer

    def generate(weights, prompt, length, temperature, rng):
        tokens, position = list(encode(prompt)), T
        for _ in range(length):
            if position == T:
                writer, position, new = with_empty_cache(weights), 0, tokens[-T // 2 :]
            z = writer.forward(np.array([new]), position)[0, -1]
            position += len(new)
            new = [int(own.sample_token(z.astype(float), temperature, V, rng))]
            tokens += new
        return decode(tokens)

    writer = with_empty_cache(weights)
    one_by_one = np.concatenate([writer.forward(inputs[:1, t : t + 1], t) for t in range(T)], axis=1)
    print(f"With and without the cache, the logits differ by {np.abs(one_by_one - model.forward(inputs[:1])).max():.0e}.")
    print(f"\nBefore training:\n{generate(fresh, 'the whale ', 80, 1.0, np.random.default_rng(0))}")
    for temperature in 0.4, 0.8, 1.3:
        print(f"\nAt temperature {temperature}:\n{generate(weights, 'the whale ', 320, temperature, np.random.default_rng(0))}")

# %% [markdown]
# Words, some grammar, and no sense: that is what a hundred thousand weights buy. The models that you can talk to have
# about a million times as many, and read tokens of several characters. Their block is, in all essentials, yours.
#
# ### Question: why may we cache?
#
# (a) In the second block, a token's key depends on other tokens. Why is it still unchanged when a new token is
# appended? Would that hold without the causal mask?
#
# (b) You write $N$ tokens, all within one context. How many token vectors pass through each MLP with the cache, and how
# many without? What does the cache cost instead?

# %% [markdown] question="why-cache" points=2
# ### BEGIN SOLUTION
# (a) Only attention mixes positions, and under the mask it reads only backwards. So in every block a token's vector,
# and with it its key and value, depends on that token and the earlier ones alone. Without the mask, the first block's
# output at every old position would change with the new token, and the second block's cached keys would be stale.
#
# (b) N with the cache, and 1 + 2 + … + N = N(N + 1)/2 without. It costs memory: a key and a value for every token in
# every block, 2·N·d numbers a block. Each new query must also still be compared with all the cached keys.
# ### END SOLUTION

# %% [markdown]
# ## Optional: the same model in PyTorch
#
# PyTorch has your `Block`, as `TransformerEncoderLayer`. If it is installed (`pip install torch`), this cell loads your
# trained weights into its layers, lets its autograd find the gradients, and compares them with yours. There is no
# backward pass in it: that is the engine of 10-autodiff at work.

# %%
with demo():
    if find_spec("torch") is None:
        print("PyTorch is not installed, so there is nothing to compare.")
    else:
        import torch
        from torch.nn import functional

        precise = {name: array.astype(float) for name, array in weights.items()}
        theirs = {name: torch.tensor(array, requires_grad=True) for name, array in precise.items()}
        parts = "norm1. self_attn.in_proj_ self_attn.out_proj. norm2. linear1. linear2."
        their_names = [part + kind for part in parts.split() for kind in ("weight", "bias")]
        blocks, n_hidden, d = precise["W1"].shape
        layer = torch.nn.TransformerEncoderLayer(d, heads, n_hidden, dropout=0.0, batch_first=True, norm_first=True)

        stream = theirs["E"][torch.tensor(inputs[:8]).long()] + theirs["P"]
        for k in range(blocks):
            of_block = {their_name: theirs[name][k] for their_name, name in zip(their_names, sum(LAYERS, ()))}
            stream = torch.func.functional_call(layer, of_block, (stream, torch.ones(T, T, dtype=bool).triu(1)))
        Z = functional.linear(functional.layer_norm(stream, [d], theirs["gamma"], theirs["beta"]), theirs["W"], theirs["b"])
        functional.cross_entropy(Z.flatten(0, 1), torch.tensor(targets[:8]).long().flatten()).backward()

        mine = Transformer(precise, heads)
        grads = mine.backward(own.sequence_loss_grad(mine.forward(inputs[:8]), targets[:8]))
        gap = max(np.abs(grads[name] - tensor.grad.numpy()).max() for name, tensor in theirs.items())
        print(f"Over all {len(grads)} arrays of weights, your gradients and PyTorch's differ by at most {gap:.0e}.")
