# %% [markdown]
# # Regularization: when the fit is too good
#
# A polynomial with as many coefficients as you have data points goes through all of them, and predicts nothing. A
# network often has far *more* weights than it has samples. What stops it from learning the noise?
#
# **Afterwards you will be able to**
#
# - recognise overfitting from two loss curves;
# - treat it with an L2 penalty, with dropout, or by stopping early;
# - write batch normalisation, and derive a gradient in which every sample affects every other.
#
# The demos run on your own functions from `02-forward`, `03-loss`, `05-backprop` and `06-training`. The checks need
# only this notebook.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.
# A function that is given `rng` draws all its random numbers from it.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots
from chainrule.teaching.tabular import load_magic

# %% [markdown]
# ## Overfitting
#
# Back to the gamma rays, but suppose that simulation is expensive, and you have only 300 labelled showers. We give
# them to a network with over 3,000 weights, and after each epoch we measure its loss on showers that it has not seen.

# %%
with demo():
    net, measure, back, loop = map(earlier, ("02-forward", "03-loss", "05-backprop", "06-training"))
    init_layers, forward, predict, relu = net.init_layers, net.forward, net.predict, net.relu
    loss_of, slope_of, accuracy = measure.softmax_cross_entropy, measure.softmax_cross_entropy_grad, measure.accuracy
    backward, relu_prime, train_epoch = back.backward, back.relu_prime, loop.train_epoch

    data, _ = load_magic()
    Y = measure.one_hot(data.labels, 2)
    X_few, X_val = loop.standardize(data.X[:, :300], data.X[:, -1500:])
    Y_few, Y_val = Y[:, :300], Y[:, -1500:]

    def plain(layers, X_b, Y_b):
        Zs, As = forward(layers, X_b, relu)
        return loss_of(Zs[-1], Y_b), backward(layers, Zs, As, slope_of(Zs[-1], Y_b), relu_prime)

    def study(loss_and_grads):
        """Train on the few samples, and record how each epoch ends. No cure is applied while measuring."""
        rng = np.random.default_rng(0)
        layers = init_layers([10, 256, 2], rng)
        record = {"training": [], "validation": [], "accuracy": []}
        for _ in range(400):
            layers, _ = train_epoch(layers, X_few, Y_few, loss_and_grads, 0.04, 30, rng)
            seen, unseen = (forward(layers, X, relu)[0][-1] for X in (X_few, X_val))
            record["training"].append(loss_of(seen, Y_few))
            record["validation"].append(loss_of(unseen, Y_val))
            record["accuracy"].append(accuracy(predict(unseen), predict(Y_val)))
        return record

    runs = {"no cure": study(plain)}
    plots.loss_curves({name: runs["no cure"][name] for name in ("training", "validation")}, xlabel="epoch", log=False)
    plt.show()

# %% [markdown]
# The training loss keeps falling, but the validation loss turns round. From there on, the network is learning the
# accidents of these 300 showers, and growing ever more confident about them. That is **overfitting**. The best cure is
# more data. The others are called **regularization**.
#
# ## Cure 1: a price on large weights
#
# To bend its boundary sharply round one stray point, a network needs large weights. So tie every weight to zero with
# a spring, and add the springs' energy to the loss:
#
# $$R = \frac{\lambda}{2} \sum_{\text{layers}} \sum_{ij} W_{ij}^2$$
#
# A weight now grows only if the data pull harder than its spring. The biases go free: they move a boundary without
# making it sharper. In Bayesian terms, $R$ is minus the logarithm of a Gaussian prior on the weights.

# %%
def l2_penalty(layers: list[tuple[np.ndarray, np.ndarray]], lam: float) -> float:
    """lam/2 times the sum of the squares of all the weights. Biases do not count, and there is no 1/m.

    layers: a list of (W, b). Returns a single number.
    """
    ### BEGIN SOLUTION
    return lam / 2 * sum(float((W**2).sum()) for W, _ in layers)
    ### END SOLUTION


# %% [markdown]
# The gradient of a sum is the sum of the gradients, so $\partial R / \partial W_{ij}$ is simply added to what
# backpropagation gives. Once you have it, you will see why this cure is also called *weight decay*.

# %%
def l2_penalty_grad(layers: list[tuple[np.ndarray, np.ndarray]], lam: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """The gradient of l2_penalty: a list with one (dW, db) for each layer, in the shapes of its W and b.

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return [(lam * W, np.zeros(b.shape)) for W, b in layers]
    ### END SOLUTION


# %% [markdown]
# In two dimensions you can see it work. These points are simulated: the true boundary is a circle, and one label in
# eight is wrong.

# %%
with demo():
    def penalised(lam, unpenalised=plain):
        def loss_and_grads(layers, X_b, Y_b):
            loss, grads = unpenalised(layers, X_b, Y_b)
            springs = l2_penalty_grad(layers, lam)
            total = [(dW + pull_W, db + pull_b) for (dW, db), (pull_W, pull_b) in zip(grads, springs)]
            return loss + l2_penalty(layers, lam), total

        return loss_and_grads

    rng = np.random.default_rng(3)
    points = rng.uniform(-2, 2, (2, 96))
    inside = ((np.hypot(*points) < 1.5) ^ (np.arange(96) % 8 == 0)).astype(int)
    start, targets, fit = init_layers([2, 48, 48, 2], rng), measure.one_hot(inside, 2), loop.fit
    fits = {lam: fit(start, points, targets, penalised(lam), 0.15, 96, 4000, rng)[0] for lam in (0.0, 0.015)}

    figure, axes = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    for ax, (lam, layers) in zip(axes, fits.items()):
        plots.decision_boundary(lambda X, layers=layers: predict(forward(layers, X, relu)[0][-1]), points, inside, ax)
        ax.add_patch(plt.Circle((0, 0), 1.5, fill=False, linestyle=":", color=plots.INK))
        ax.set(title=f"λ = {lam:g}", aspect="equal")
    plt.show()

# %% [markdown]
# ## Cure 2: dropout
#
# To memorise one sample, several units have to cooperate closely. **Dropout** makes that unreliable. At every step,
# each hidden unit is switched off with probability $p$, independently for each sample:
#
# $$\text{out}_{is} = c\,M_{is}\,A_{is} \qquad
# M_{is} = \begin{cases} 0 & \text{with probability } p \\ 1 & \text{otherwise} \end{cases}$$
#
# After training, all the units work and nothing is random. The next layer should not notice the change, so the
# constant $c$ is chosen to make $\langle \text{out}_{is} \rangle = A_{is}$. Work it out. Scaling during training, and
# not after it, is known as *inverted* dropout.

# %%
def dropout_forward(
    A: np.ndarray, p_drop: float, rng: np.random.Generator, training: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Inverted dropout. Returns (out, mask), both with the shape of A, which is (n, m).

    In training, each element is dropped independently with probability p_drop (0 ≤ p_drop < 1), and the survivors
    are scaled so that the expected value of out is A. The mask is 1 for a survivor and 0 otherwise.
    When `training` is False, out equals A and the mask is all ones. Draw only from `rng`.
    """
    ### BEGIN SOLUTION
    if not training:
        return A, np.ones(A.shape)
    mask = (rng.random(A.shape) >= p_drop).astype(float)
    return A * mask / (1 - p_drop), mask
    ### END SOLUTION


# %% [markdown]
# Each column of the mask is a different thinned network. With $n$ units there are $2^n$ of them, and all share their
# weights, so you are training a huge committee for the price of one member.

# %%
with demo():
    rng = np.random.default_rng(1)
    A = rng.uniform(0.2, 1, (8, 14))
    out, mask = dropout_forward(A, 0.4, rng, True)
    average = np.mean([dropout_forward(A, 0.4, rng, True)[0] for _ in range(1000)], axis=0)
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.3), sharey=True, layout="constrained")
    for ax, title, values in zip(axes, ("A", "mask (white is 0)", "out", "mean of 1,000 outs"), (A, mask, out, average)):
        ax.imshow(np.asarray(values, float), "Greys" if values is mask else "Blues", vmin=0, vmax=1.7)
        ax.set(title=title, xlabel="sample", xticks=[], yticks=[])
    axes[0].set(ylabel="unit")
    plt.show()

# %% [markdown]
# Once it is drawn, the mask is just an array of constants, and each output depends on one input only:
#
# $$\frac{\partial L}{\partial A_{is}} = \frac{\partial L}{\partial\,\text{out}_{is}}\;
# \frac{\partial\,\text{out}_{is}}{\partial A_{is}}$$

# %%
def dropout_backward(dout: np.ndarray, mask: np.ndarray, p_drop: float) -> np.ndarray:
    """∂L/∂A for dropout_forward in training, given dout = ∂L/∂out and the 0/1 mask that it returned.

    dout, mask and the result are all (n, m).
    """
    ### BEGIN SOLUTION
    return dout * mask / (1 - p_drop)
    ### END SOLUTION


# %% [markdown]
# ## Cure 3: stop early
#
# The first plot suggests the cheapest cure of all: keep the weights from the epoch where the validation loss was
# lowest. The curve is noisy, so do not give up at its first rise. Give up when `patience` epochs in a row have failed
# to set a new record.

# %%
def early_stopping(losses: list[float], patience: int) -> tuple[int, int]:
    """Replay a run from its validation losses, and say where it should have ended. Epochs count from 0.

    An epoch sets a record if its loss is strictly below all earlier ones, so epoch 0 always does. Training stops at
    the epoch that makes `patience` (at least 1) in a row without a record, or else at the last epoch.
    Returns (best, stop): the epoch of the last record up to then, and the epoch at which training stops.
    For example, [5, 3, 4, 4, 1] with a patience of 2 gives (1, 3).
    """
    ### BEGIN SOLUTION
    best = 0
    for epoch, loss in enumerate(losses):
        if loss < losses[best]:
            best = epoch
        if epoch - best == patience:
            return best, epoch
    return best, len(losses) - 1
    ### END SOLUTION


# %% [markdown]
# Now compare all three on the 300 showers. Dropout slips into your own `forward` and `backward` as part of the
# activation.

# %%
with demo():
    noise = np.random.default_rng(2)

    def with_dropout(layers, X_b, Y_b, p_drop=0.7):
        masks = {}

        def thinned(Z):
            out, masks[len(Z)] = dropout_forward(relu(Z), p_drop, noise, True)
            return out

        def thinned_prime(Z):
            return dropout_backward(relu_prime(Z), masks[len(Z)], p_drop)

        Zs, As = forward(layers, X_b, thinned)
        return loss_of(Zs[-1], Y_b), backward(layers, Zs, As, slope_of(Zs[-1], Y_b), thinned_prime)

    best, stop = early_stopping(runs["no cure"]["validation"], 20)
    runs |= {"L2 penalty": study(penalised(0.01)), "dropout": study(with_dropout)}
    curves = {name: run["validation"] for name, run in runs.items()}
    ax = plots.loss_curves(curves, xlabel="epoch", ylabel="validation loss", log=False)
    ax.plot(best, curves["no cure"][best], "k*", markersize=13, label="early stopping")
    ax.legend(frameon=False)
    plt.show()
    for name, run, epoch in [*((name, run, -1) for name, run in runs.items()), ("early stopping", runs["no cure"], best)]:
        print(f"{name:15} validation loss {run['validation'][epoch]:.3f}, accuracy {run['accuracy'][epoch]:.1%}")

# %% [markdown]
# **Question.** Without a cure, the validation loss ends far above its minimum, yet the accuracy is only a few points
# lower. How can that be? And why must $\lambda$ be chosen by the validation loss, rather than by the
# training loss?

# %% [markdown] question="loss-and-accuracy" points=2
# ### BEGIN SOLUTION
# Accuracy counts only which side of the boundary a sample is on. Cross-entropy also measures confidence, and charges
# without limit for a confident error. An overfitted network still makes most of the same decisions, but its weights and
# logits have grown, so each error costs more: its probabilities can no longer be trusted.
#
# The penalty can only make the fit to the training samples worse, so the training loss would always choose λ = 0.
# Its benefit shows only on samples that played no part in the fit.
# ### END SOLUTION

# %% [markdown]
# ## Batch normalisation
#
# Standardising the inputs made training easier. But a hidden layer's inputs are the outputs of the layer before, and
# their scale drifts as it learns. **Batch norm** standardises them again at every step, unit by unit, over the $m$
# samples of the minibatch:
#
# $$\mu_i = \frac1m \sum_s Z_{is} \qquad \sigma_i = \sqrt{\frac1m \sum_s (Z_{is} - \mu_i)^2 + \epsilon} \qquad
# \hat Z_{is} = \frac{Z_{is} - \mu_i}{\sigma_i}$$
#
# Mean 0 and spread 1 may not be what a unit needs, so it gets two parameters to learn:
#
# $$\text{out}_{is} = \gamma_i \hat Z_{is} + \beta_i$$
#
# The main gain is faster, steadier training. The statistics fluctuate from batch to batch, which also regularizes a
# little.

# %%
def batchnorm_forward(Z: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float) -> np.ndarray:
    """Normalise each unit over the samples of this batch, then scale by gamma and shift by beta.

    Z: (n, m), one sample per column. gamma, beta: (n, 1). Returns (n, m).
    The variance is the population one, which divides by m. eps is added to it, under the square root.
    """
    ### BEGIN SOLUTION
    sigma = np.sqrt(Z.var(axis=1, keepdims=True) + eps)
    return gamma * (Z - Z.mean(axis=1, keepdims=True)) / sigma + beta
    ### END SOLUTION


# %% [markdown]
# ### Backwards
#
# Until now, samples went through the network side by side without meeting. Here they interact: nudge $Z_{is}$, and
# $\mu_i$ and $\sigma_i$ move, and with them the output for **every** sample $t$ in that row. So the chain rule has a sum:
#
# $$\frac{\partial L}{\partial Z_{is}} = \sum_t \frac{\partial L}{\partial\,\text{out}_{it}}\;
# \frac{\partial\,\text{out}_{it}}{\partial \hat Z_{it}}\; \frac{\partial \hat Z_{it}}{\partial Z_{is}}$$
#
# Check on paper that $\partial \mu_i / \partial Z_{is} = 1/m$ and $\partial \sigma_i / \partial Z_{is} = \hat Z_{is}/m$.
# The quotient rule then gives three paths, one direct, one through the mean and one through the spread:
#
# $$\frac{\partial \hat Z_{it}}{\partial Z_{is}} =
# \frac{1}{\sigma_i} \left( \delta_{ts} - \frac1m - \frac{\hat Z_{it} \hat Z_{is}}{m} \right)$$
#
# Do the sum over $t$ before you write any code. The gradients for $\gamma_i$ and $\beta_i$ are easier, and are yours to
# derive.

# %%
def batchnorm_backward(
    dout: np.ndarray, Z: np.ndarray, gamma: np.ndarray, eps: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients through batchnorm_forward, given dout = ∂L/∂out, which already carries the loss's 1/m.

    dout, Z: (n, m). gamma: (n, 1).
    Returns (dZ, dgamma, dbeta), of shapes (n, m), (n, 1) and (n, 1).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    sigma = np.sqrt(Z.var(axis=1, keepdims=True) + eps)
    Z_hat = (Z - Z.mean(axis=1, keepdims=True)) / sigma
    dgamma, dbeta = (dout * Z_hat).sum(axis=1, keepdims=True), dout.sum(axis=1, keepdims=True)
    dZ = gamma / sigma * (dout - (dbeta + Z_hat * dgamma) / Z.shape[1])
    return dZ, dgamma, dbeta
    ### END SOLUTION


# %% [markdown]
# ### After training
#
# In use, a shower may arrive alone, and its class should never depend on what else is in the batch. So during training
# we keep running averages of each unit's mean and variance, and afterwards we use those. An average $r$ takes in
# each new value $x$ like this, where the momentum $\alpha$ is about 0.9:
#
# $$r_i \leftarrow \alpha\,r_i + (1 - \alpha)\,x_i$$

# %%
def running_average(old: np.ndarray, new: np.ndarray, momentum: float) -> np.ndarray:
    """The average after one more batch. `momentum` is the weight of the old value.

    old, new and the result are (n, 1).
    """
    ### BEGIN SOLUTION
    return momentum * old + (1 - momentum) * new
    ### END SOLUTION


# %%
def batchnorm_inference(
    Z: np.ndarray, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, var: np.ndarray, eps: float
) -> np.ndarray:
    """Batch norm after training: as batchnorm_forward, but with this stored mean and variance.

    Z: (n, m). gamma, beta, mean, var: (n, 1). Returns (n, m).
    """
    ### BEGIN SOLUTION
    return gamma * (Z - mean) / np.sqrt(var + eps) + beta
    ### END SOLUTION


# %% [markdown]
# Here is a hard test: the telescope's features in their **raw** units, which differ by a factor of 700 in spread. Two
# networks start from the same weights, and one has batch norm in its hidden layer. To your training loop,
# $(\gamma, \beta)$ is just one more pair of parameters.

# %%
with demo():
    raw, Y_raw, raw_val = data.X[:, :-1500], Y[:, :-1500], data.X[:, -1500:]
    dense, grad_z, grad_input = net.dense_forward, back.grad_z, back.grad_input
    grad_weights, grad_bias = back.grad_weights, back.grad_bias
    stored = {"mean": np.zeros((64, 1)), "var": np.ones((64, 1))}

    def with_batchnorm(parameters, X_b, Y_b):
        first, (gamma, beta), last = parameters
        Z = dense(*first, X_b)
        N = batchnorm_forward(Z, gamma, beta, 1e-5)
        logits = dense(*last, relu(N))
        for name, statistic in ("mean", np.mean), ("var", np.var):
            stored[name] = running_average(stored[name], statistic(Z, 1)[:, None], 0.95)
        dlogits = slope_of(logits, Y_b)
        dZ, dgamma, dbeta = batchnorm_backward(grad_z(grad_input(last[0], dlogits), N, relu_prime), Z, gamma, 1e-5)
        dfirst, dlast = ((grad_weights(d, A), grad_bias(d)) for d, A in ((dZ, X_b), (dlogits, relu(N))))
        return loss_of(logits, Y_b), [dfirst, (dgamma, dbeta), dlast]

    rng = np.random.default_rng(0)
    first, last = init_layers([10, 64, 2], rng)
    norm = np.ones((64, 1)), np.zeros((64, 1))
    with np.errstate(all="ignore"):
        bare, bare_losses = loop.fit([first, last], raw, Y_raw, plain, 0.1, 104, 15, rng)
        bare_logits = forward(bare, raw_val, relu)[0][-1]
    (first, norm, last), losses = loop.fit([first, norm, last], raw, Y_raw, with_batchnorm, 0.1, 104, 15, rng)
    logits = dense(*last, relu(batchnorm_inference(dense(*first, raw_val), *norm, stored["mean"], stored["var"], 1e-5)))

    curves = {"without": bare_losses, "with batch norm": losses}
    plots.loss_curves(curves, xlabel="epoch", ylabel="training loss", log=False).set_ylim(0.3, 0.9)
    plt.show()
    print(f"Validation accuracy without batch norm: {accuracy(predict(bare_logits), predict(Y_val)):.1%}")
    print(f"Validation accuracy with batch norm: {accuracy(predict(logits), predict(Y_val)):.1%}")

# %% [markdown]
# Without batch norm, the first huge steps switch most of the ReLUs off for good, and the network is left guessing.
#
# **Question.** With batch norm, the gradient of the first layer's bias is zero at every step. Explain why, without
# calculating it. What would go wrong if you trained with a batch size of 1?

# %% [markdown] question="batch-norm-symmetry" points=2
# ### BEGIN SOLUTION
# The bias adds the same constant to every sample of a row, and subtracting the row's mean removes it again. The loss
# is invariant under that shift, so its derivative along it is zero: each row of dZ sums to zero. β does the bias's job.
#
# With one sample, the mean is the sample itself, so Ẑ = 0 and the output is β whatever the input. No information
# goes forward, and no gradient comes back to the layer before.
# ### END SOLUTION
