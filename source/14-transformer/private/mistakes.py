"""Known wrong answers. Each docstring is what the student reads."""

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions import transformer as right
from solutions.transformer import MLP, Block, Linear, SelfAttention, merge_heads, split_heads


def rows(array):
    return array.reshape(-1, array.shape[-1])


@mistake("Linear.forward")
class bias_left_out(Linear):
    """Your output lacks the bias. Every token gets the same b added, after the product."""

    def forward(self, X):
        return X @ self.W.T


@mistake("Linear.forward")
class weights_not_transposed(Linear):
    """You sum over the first index of W. It is (n_out, n_in), so the features of X belong with its second."""

    def forward(self, X):
        return X @ self.W + self.b


@mistake("Linear.forward")
class leading_axes_merged(Linear):
    """Your numbers are right, but all the tokens are in one long list. The output keeps the leading axes of X."""

    def forward(self, X):
        return rows(X) @ self.W.T + self.b


@mistake("Linear.forward")
class activation_included(Linear):
    """You apply a ReLU. This layer is linear: the activation is a layer of its own."""

    def forward(self, X):
        return np.maximum(super().forward(X), 0)


def linear_slip(id, message, **parts):
    """Linear.backward with some of dX, dW and db replaced, each by a function of the layer and dout."""

    class Slip(Linear):
        def forward(self, X):
            self.inputs = [*getattr(self, "inputs", []), X]
            self.X, self.Y = X, super().forward(X)
            return self.Y

        def backward(self, dout):
            grads = dict(zip(("dX", "dW", "db"), super().backward(dout)))
            return tuple((grads | {name: part(self, dout) for name, part in parts.items()}).values())

    return Mistake("Linear.backward", id, message, Slip)


def weight_gradient(dout, X):
    return rows(dout).T @ rows(X)


SUM = "Every token is a path to the loss, and paths add: dout already carries the loss's 1/(m·T)."
linear_slips = [
    linear_slip(
        "averaged-over-tokens",
        f"Your dW and db are means over the tokens. {SUM}",
        dW=lambda layer, dout: weight_gradient(dout, layer.X) / len(rows(dout)),
        db=lambda layer, dout: rows(dout).mean(axis=0),
    ),
    linear_slip(
        "averaged-over-samples",
        f"Your dW and db are divided by the number of samples. {SUM}",
        dW=lambda layer, dout: weight_gradient(dout, layer.X) / len(dout),
        db=lambda layer, dout: rows(dout).sum(axis=0) / len(dout),
    ),
    linear_slip("bias-averaged", f"Your db is a mean. {SUM}", db=lambda layer, dout: rows(dout).mean(axis=0)),
    linear_slip(
        "bias-summed-over-samples-only",
        "Your db still has an axis for the positions. The same bias is added at all of them, so they are summed too.",
        db=lambda layer, dout: dout.sum(axis=0),
    ),
    linear_slip(
        "one-gradient-for-each-sample",
        "You return a dW for each sample. They all share one W, so their gradients have to be added up.",
        dW=lambda layer, dout: dout.swapaxes(-1, -2) @ layer.X,
    ),
    linear_slip(
        "weight-gradient-transposed",
        "Your dW has the inputs as rows. Like W, it has a row for each output.",
        dW=lambda layer, dout: weight_gradient(dout, layer.X).T,
    ),
    linear_slip(
        "input-gradient-flat",
        "Your dX has all the tokens in one long list. A gradient has the shape of its value, leading axes included.",
        dX=lambda layer, dout: rows(dout) @ layer.W,
    ),
    linear_slip(
        "output-remembered",
        "Your dW is made from the layer's output. What a weight is multiplied by is the input, so remember that.",
        dW=lambda layer, dout: weight_gradient(dout, layer.Y),
    ),
    linear_slip(
        "first-input-remembered",
        "Your dW is made from the input of an earlier call. Each call of forward has to replace what the last stored.",
        dW=lambda layer, dout: weight_gradient(dout, layer.inputs[0]),
    ),
    linear_slip(
        "last-position-only",
        "Your dW counts only the last position. The loss has a term for each, and all of them use the same W.",
        dW=lambda layer, dout: weight_gradient(dout[..., -1:, :], layer.X[..., -1:, :]),
    ),
]


@mistake("MLP.forward")
class relu_left_out(MLP):
    """There is no ReLU between your two linear layers. Without it they amount to a single one."""

    def forward(self, X):
        return self.narrow.forward(self.widen.forward(X))


@mistake("MLP.forward")
class relu_at_the_end_too(MLP):
    """Your output goes through a ReLU too. It is a correction to the stream, and must be free to be negative."""

    def forward(self, X):
        return np.maximum(super().forward(X), 0)


@mistake("MLP.forward")
class relu_comes_first(MLP):
    """Your ReLU acts on the input. It belongs between the two linear layers."""

    def forward(self, X):
        return self.narrow.forward(self.widen.forward(self.relu.forward(X)))


INPUT_ADDED = "You add the input to the result. That residual connection is the block's job, and not this layer's."


class MLPWithResidual(MLP):
    def forward(self, X):
        return X + super().forward(X)


class AttentionWithResidual(SelfAttention):
    def forward(self, X):
        return X + super().forward(X)


residuals = [
    Mistake("MLP.forward", "residual-included", INPUT_ADDED, MLPWithResidual),
    Mistake("SelfAttention.forward", "residual-included", INPUT_ADDED, AttentionWithResidual),
]


@mistake("MLP.backward")
class relu_skipped(MLP):
    """Your gradient goes straight from one linear layer to the other. A hidden neuron that was off passes none back."""

    def backward(self, dout):
        dA, *second = self.narrow.backward(dout)
        return *self.widen.backward(dA), *second


@mistake("MLP.backward")
class relu_applied_to_the_gradient(MLP):
    """You apply ReLU to the gradient itself. What decides is the sign that a neuron had on the way forward."""

    def backward(self, dout):
        dA, *second = self.narrow.backward(dout)
        return *self.widen.backward(np.maximum(dA, 0)), *second


@mistake("MLP.backward")
class layers_in_backward_order(MLP):
    """Your gradients are right, but those of the second layer come first. Return them in the constructor's order."""

    def backward(self, dout):
        dX, dW1, db1, dW2, db2 = super().backward(dout)
        return dX, dW2, db2, dW1, db1


def attention_slip(id, message, cut=None, attend=None, merge=merge_heads, mixed=True):
    class Slip(SelfAttention):
        def forward(self, X):
            R = self.project.forward(X)
            Q, K, V = cut(R, self.heads) if cut else (split_heads(part, self.heads) for part in np.split(R, 3, -1))
            merged = merge((attend or self.lookup.forward)(Q, K, V))
            return self.mix.forward(merged) if mixed else merged

    return Mistake("SelfAttention.forward", id, message, Slip)


def reshaped_to_tokens(X):
    return X.reshape(len(X), X.shape[2], -1)


def reshaped_to_heads(X, heads):
    return X.reshape(len(X), heads, X.shape[1], -1)


attention_slips = [
    attention_slip(
        "not-causal",
        "Your tokens can see later ones. A model that is to guess the next token must not be able to read it.",
        attend=lambda Q, K, V: right.attention_forward(Q, K, V, False)[0],
    ),
    attention_slip(
        "heads-ignored",
        "You attend with one wide head, whatever `heads` is. Each head needs scores and a softmax of its own.",
        cut=lambda R, heads: np.split(R[:, None], 3, -1),
    ),
    attention_slip(
        "heads-before-thirds",
        "You split into heads first, and cut each head in three. The queries of all heads are the first d features.",
        cut=lambda R, heads: np.split(split_heads(R, heads), 3, -1),
    ),
    attention_slip(
        "thirds-interleaved",
        "You take every third feature. The queries, keys and values are three runs of d neighbouring features.",
        cut=lambda R, heads: (split_heads(R[..., start::3], heads) for start in range(3)),
    ),
    attention_slip(
        "queries-and-keys-swapped",
        "You use the first third as keys and the second as queries. It is the other way round.",
        attend=lambda Q, K, V: right.attention_forward(K, Q, V, True)[0],
    ),
    attention_slip(
        "merged-by-reshape",
        "Your heads are joined by a reshape alone, which stirs positions together. merge_heads moves an axis first.",
        merge=reshaped_to_tokens,
    ),
    attention_slip(
        "scaled-by-the-full-width",
        "Your scores are divided by √d. A head's dot products have only d/heads terms, and that is the width to use.",
        attend=lambda Q, K, V: right.attention_forward(Q / Q.shape[1] ** 0.5, K, V, True)[0],
    ),
    attention_slip(
        "heads-not-mixed", "You return the merged heads as they are. The second linear layer is missing.", mixed=False
    ),
]


def attention_backward_slip(id, message, split=split_heads, join=None, unmixed=False):
    class Slip(SelfAttention):
        def backward(self, dout):
            dmerged, *of_mix = self.mix.backward(dout)
            grads = self.lookup.backward(split(dout if unmixed else dmerged, self.heads))
            return *self.project.backward((join or side_by_side)(*grads)), *of_mix

    return Mistake("SelfAttention.backward", id, message, Slip)


def side_by_side(*grads, merge=merge_heads):
    return np.concatenate([merge(grad) for grad in grads], -1)


attention_backward_slips = [
    attention_backward_slip(
        "joined-before-merging",
        "You join dQ, dK and dV in each head, then merge. Forward cut first and split second: undo the last first.",
        join=lambda *grads: merge_heads(np.concatenate(grads, -1)),
    ),
    attention_backward_slip(
        "thirds-out-of-order",
        "The gradients of the queries and of the keys have changed places. Each goes back to the third that it is for.",
        join=lambda dQ, dK, dV: side_by_side(dK, dQ, dV),
    ),
    attention_backward_slip(
        "values-only",
        "Only the values hand a gradient back. The queries and keys decide the weights, so they reach the loss too.",
        join=lambda dQ, dK, dV: side_by_side(0 * dQ, 0 * dK, dV),
    ),
    attention_backward_slip(
        "mix-skipped",
        "The heads get dout itself. Their output went through the second linear layer: they need what it hands back.",
        unmixed=True,
    ),
    attention_backward_slip(
        "split-by-reshape",
        "The gradient goes to the heads by a reshape alone, which stirs positions together. What undoes a merge?",
        split=reshaped_to_heads,
    ),
    attention_backward_slip(
        "merged-by-reshape",
        "The heads' gradients are joined by a reshape alone, which stirs positions together. What undoes a split?",
        join=lambda *grads: side_by_side(*grads, merge=reshaped_to_tokens),
    ),
]


def block_slip(id, message, forward):
    """`forward` gets X, and the four layers as functions."""

    class Slip(Block):
        def forward(self, X):
            return forward(X, self.norm1.forward, self.attention.forward, self.norm2.forward, self.mlp.forward)

    return Mistake("Block.forward", id, message, Slip)


block_slips = [
    block_slip(
        "post-norm",
        "You normalise the stream after each sum: post-norm. Here each norm is on its branch, before the layer.",
        lambda X, n1, f, n2, g: n2((U := n1(X + f(X))) + g(U)),
    ),
    block_slip(
        "no-residuals",
        "Each of your layers replaces the stream. It should add a correction to it.",
        lambda X, n1, f, n2, g: g(n2(f(n1(X)))),
    ),
    block_slip(
        "normalised-stream",
        "You add each branch to its normalised input. The stream itself goes round the norm, unchanged.",
        lambda X, n1, f, n2, g: (N := n2(n1(X) + f(n1(X)))) + g(N),
    ),
    block_slip(
        "second-residual-from-the-input",
        "You add the MLP's output to X, so the stream loses what attention added. The second sum starts from U.",
        lambda X, n1, f, n2, g: X + g(n2(X + f(n1(X)))),
    ),
    block_slip(
        "branches-side-by-side",
        "Your MLP reads X. It comes after attention, and should read the stream with that correction in it.",
        lambda X, n1, f, n2, g: X + f(n1(X)) + g(n2(X)),
    ),
    block_slip(
        "one-norm-twice",
        "You use the first norm on both branches. Each has its own, with its own weights and its own notes.",
        lambda X, n1, f, n2, g: (U := X + f(n1(X))) + g(n1(U)),
    ),
    block_slip(
        "norm-after-the-layer",
        "Your norms act on each layer's output. In a pre-norm block they act on its input.",
        lambda X, n1, f, n2, g: (U := X + n1(f(X))) + n2(g(U)),
    ),
    block_slip(
        "first-residual-missing",
        "Attention's output replaces the stream. Like the MLP's, it should be added to it.",
        lambda X, n1, f, n2, g: (U := f(n1(X))) + g(n2(U)),
    ),
    block_slip(
        "second-residual-missing",
        "The MLP's output replaces the stream. Like attention's, it should be added to it.",
        lambda X, n1, f, n2, g: g(n2(X + f(n1(X)))),
    ),
]


def block_backward_slip(id, message, into_attention, past_attention):
    """Each function gets dout and what the MLP's branch hands back."""

    class Slip(Block):
        def backward(self, dout):
            dnormed, *dmlp = self.mlp.backward(dout)
            dbranch, *dnorm2 = self.norm2.backward(dnormed)
            dnormed, *dattention = self.attention.backward(into_attention(dout, dbranch))
            dX, *dnorm1 = self.norm1.backward(dnormed)
            return dX + past_attention(dout, dbranch), dnorm1, dattention, dnorm2, dmlp

    return Mistake("Block.backward", id, message, Slip)


block_backward_slips = [
    block_backward_slip(
        "no-direct-paths",
        "Your gradient goes only through the layers. The stream also runs past each branch, and those paths add.",
        lambda dout, dbranch: dbranch,
        lambda dout, dbranch: 0,
    ),
    block_backward_slip(
        "path-past-attention-missing",
        "Your dX has only what comes through attention. X also reaches U directly, along the stream.",
        np.add,
        lambda dout, dbranch: 0,
    ),
    block_backward_slip(
        "path-past-the-mlp-missing",
        "Your gradient for U has only what comes through the MLP. U also reaches the output directly.",
        lambda dout, dbranch: dbranch,
        lambda dout, dbranch: dbranch,
    ),
    block_backward_slip(
        "stream-carries-dout",
        "Past attention, your stream carries dout. X feeds U there, so it needs the whole gradient for U.",
        np.add,
        lambda dout, dbranch: dout,
    ),
    block_backward_slip(
        "attention-gets-dout",
        "Attention is handed dout. Its output went into U, which also feeds the MLP, so it needs the gradient for U.",
        lambda dout, dbranch: dout,
        np.add,
    ),
    block_backward_slip(
        "attention-gets-the-branch-alone",
        "Attention is handed only what comes through the MLP. Its output also reaches the block's along the stream.",
        lambda dout, dbranch: dbranch,
        np.add,
    ),
]


@mistake("Block.backward")
class stream_through_the_norms(Block):
    """You add the stream's gradient before going back through each norm. The stream forks off ahead of the norm."""

    def backward(self, dout):
        dnormed, *dmlp = self.mlp.backward(dout)
        dU, *dnorm2 = self.norm2.backward(dout + dnormed)
        dnormed, *dattention = self.attention.backward(dU)
        dX, *dnorm1 = self.norm1.backward(dU + dnormed)
        return dX, dnorm1, dattention, dnorm2, dmlp


@mistake("Block.backward")
class gradients_in_backward_order(Block):
    """Your layers' gradients come last layer first. Return them in the constructor's order."""

    def backward(self, dout):
        dX, *grads = super().backward(dout)
        return dX, *grads[::-1]


@mistake("adamw_update")
def decay_in_the_gradient(w, g, m, v, t, lr, beta1, beta2, eps, decay):
    """You add the decay to the gradient, which is Adam with an L2 penalty. In AdamW it never enters m or v."""
    return right.adamw_update(w, g + decay * w, m, v, t, lr, beta1, beta2, eps, 0)


@mistake("adamw_update")
def decay_without_the_rate(w, g, m, v, t, lr, beta1, beta2, eps, decay):
    """Your decay is not scaled by the learning rate. By PyTorch's rule it follows the schedule, as the step does."""
    return right.adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, decay / lr)


@mistake("adamw_update")
def decay_after_the_step(w, g, m, v, t, lr, beta1, beta2, eps, decay):
    """You shrink the weight after Adam's step, so the step shrinks too. The decay acts on the old weight alone."""
    w, m, v = right.adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, 0)
    return w * (1 - lr * decay), m, v


@mistake("adamw_update")
def corrected_means_returned(w, g, m, v, t, lr, beta1, beta2, eps, decay):
    """You return the corrected means. The next call would correct them again: only the step uses those."""
    w, m, v = right.adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, decay)
    return w, m / (1 - beta1**t), v / (1 - beta2**t)


@mistake("adamw_update")
def old_means_returned(w, g, m, v, t, lr, beta1, beta2, eps, decay):
    """You return m and v as you were given them. The next call needs them with this gradient taken in."""
    return right.adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, decay)[0], m, v


def adamw_slip(id, message, direction):
    """`direction` gets the new m and v, the two corrections, and eps."""

    def answer(w, g, m, v, t, lr, beta1, beta2, eps, decay):
        _, m, v = right.adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, decay)
        return w * (1 - lr * decay) - lr * direction(m, v, 1 - beta1**t, 1 - beta2**t, eps), m, v

    return Mistake("adamw_update", id, message, answer)


adamw_slips = [
    adamw_slip(
        "no-bias-correction",
        "Your step uses m and v as they are. Both start at 0, so the early ones have to be corrected for that.",
        lambda m, v, first, second, eps: m / (np.sqrt(v) + eps),
    ),
    adamw_slip(
        "only-m-corrected",
        "You correct m for its start at 0, but not v.",
        lambda m, v, first, second, eps: m / first / (np.sqrt(v) + eps),
    ),
    adamw_slip(
        "eps-under-the-root",
        "Your eps is under the square root, as in layer norm. Adam adds it afterwards.",
        lambda m, v, first, second, eps: m / first / np.sqrt(v / second + eps),
    ),
    adamw_slip(
        "eps-before-the-correction",
        "You add eps to √v and correct afterwards, which scales eps too. It is added to the root of the corrected v.",
        lambda m, v, first, second, eps: m / first * second**0.5 / (np.sqrt(v) + eps),
    ),
]


def half_wave(progress):
    return (1 + np.cos(np.pi * progress)) / 2


def schedule_slip(id, message, fall):
    """`fall` gets t, warmup and total, and gives the share of the peak."""

    def answer(t, peak, warmup, total):
        return peak * (t / warmup if t <= warmup else fall(t, warmup, total))

    return Mistake("warmup_cosine", id, message, answer)


schedule_slips = [
    schedule_slip(
        "rises-again",
        "After the last step your rate rises again, as the cosine goes on. It should stay at 0.",
        lambda t, warmup, total: half_wave((t - warmup) / (total - warmup)),
    ),
    schedule_slip(
        "cosine-from-the-start",
        "Your cosine starts at step 0, so the rate drops when the warm-up ends. It should start there, from the peak.",
        lambda t, warmup, total: half_wave(min(t / total, 1)),
    ),
    schedule_slip(
        "cosine-too-long",
        "Your cosine lasts `total` steps, so it is not finished at the last one. The warm-up has used some of them.",
        lambda t, warmup, total: half_wave(min((t - warmup) / total, 1)),
    ),
    schedule_slip(
        "cosine-not-lifted",
        "Your rate goes negative. A cosine falls from 1 to −1, and the rate should fall from the peak to 0.",
        lambda t, warmup, total: np.cos(np.pi * min((t - warmup) / (total - warmup), 1)),
    ),
    schedule_slip(
        "quarter-wave",
        "Your rate follows a quarter of a wave, and hits 0 steeply. Half a wave is flat at both ends.",
        lambda t, warmup, total: np.cos(np.pi / 2 * min((t - warmup) / (total - warmup), 1)),
    ),
    schedule_slip(
        "straight-fall",
        "Your rate falls in a straight line. Only the warm-up is straight.",
        lambda t, warmup, total: max((total - t) / (total - warmup), 0),
    ),
]


def cache_slip(id, message, visible=None, scale=lambda d: d**0.5, shift=True):
    """`visible(i, j, c)` says whether new token i sees key j."""

    def answer(Q, K_new, V_new, K_old, V_old):
        _, K, V = right.cached_attention(Q, K_new, V_new, K_old, V_old)
        S = Q @ K.swapaxes(2, 3) / scale(Q.shape[3])
        S = np.where((visible or (lambda i, j, c: j <= c + i))(*np.indices(S.shape[2:]), K_old.shape[2]), S, -np.inf)
        powers = np.exp(S - S.max(axis=3, keepdims=True) if shift else S)
        return powers / powers.sum(axis=3, keepdims=True) @ V, K, V

    return Mistake("cached_attention", id, message, answer)


cache_slips = [
    cache_slip(
        "mask-from-the-corner",
        "Your mask treats the first new token as the first of all. It follows the c cached ones, and sees them all.",
        lambda i, j, c: j <= i,
    ),
    cache_slip(
        "no-mask",
        "You use no mask. That is right for one new token, but of several, each must not see those after it.",
        lambda i, j, c: j >= 0,
    ),
    cache_slip(
        "cache-not-read",
        "Your new tokens attend only to each other. They should see the cached keys and values too.",
        lambda i, j, c: (j >= c) & (j <= c + i),
    ),
    cache_slip(
        "new-keys-not-read",
        "Your new tokens attend only to the cache. Each also sees itself, and the new ones before it.",
        lambda i, j, c: j < c,
    ),
    cache_slip(
        "cannot-see-itself",
        "Your mask hides each token from itself. It ends one key too early.",
        lambda i, j, c: j < c + i,
    ),
    cache_slip(
        "sees-one-ahead",
        "Each new token can see the next one. Your mask ends one key too late.",
        lambda i, j, c: j <= c + i + 1,
    ),
    cache_slip("scores-not-scaled", "Your scores are not divided by √d, as they were in training.", scale=lambda d: 1),
    cache_slip(
        "softmax-overflows",
        "Your softmax overflows on large scores. Shifting a row changes nothing, so shift it to where exp is safe.",
        shift=False,
    ),
]


@mistake("cached_attention")
def newest_first(Q, K_new, V_new, K_old, V_old):
    """Your output is right, but the new keys and values stand in front of the old. The cache is oldest first."""
    out, _, _ = right.cached_attention(Q, K_new, V_new, K_old, V_old)
    return out, np.concatenate([K_new, K_old], axis=2), np.concatenate([V_new, V_old], axis=2)


@mistake("cached_attention")
def cache_not_extended(Q, K_new, V_new, K_old, V_old):
    """You return the cache as you were given it. The next call needs the new keys and values in it too."""
    return right.cached_attention(Q, K_new, V_new, K_old, V_old)[0], K_old, V_old


@mistake("cached_attention")
def cache_forgotten(Q, K_new, V_new, K_old, V_old):
    """You return only the new keys and values. The next call needs all of them."""
    return right.cached_attention(Q, K_new, V_new, K_old, V_old)[0], K_new, V_new
