# %% [markdown]
# # Training: finding gamma rays
#
# When a gamma ray from a distant galaxy hits the atmosphere, it sets off a shower of particles that glows blue for a
# few nanoseconds. The MAGIC telescopes on La Palma photograph that glow. The trouble is that ordinary cosmic rays,
# which are hadrons, make showers too, and far more of them. Can the network that you have built tell the two apart?
#
# You have every piece of a single step. This lesson turns steps into training, and training into a result that you
# could defend.
#
# **Afterwards you will be able to**
#
# - split data so that the accuracy you quote is honest, and put the features on one scale;
# - write the training loop, with minibatches;
# - read a loss curve, and choose a learning rate, a width and an activation;
# - take steps with momentum and with Adam.
#
# The demos run on your own functions from `02-forward`, `03-loss` and `05-backprop`, so finish and save those first.
# The checks need only this notebook.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.
# A function that is given `rng` draws all its random numbers from it.

# %%
from collections.abc import Callable, Iterator

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots
from chainrule.teaching.tabular import load_magic, load_table

# %% [markdown]
# ## The data
#
# In the camera, a shower looks roughly like an ellipse. Ten numbers describe it: its `length` and `width`, how much
# light it holds (`size`), how concentrated that light is, and so on. `alpha` is the angle between its long axis and
# the line to the centre of the camera, where the source is.
#
# Nobody can label a real shower, so these were simulated (R. Bock 2004, UCI Machine Learning Repository, CC BY 4.0).
# That is common in physics: train on **labelled** simulations, then apply the network to **unlabelled** observations.
#
# Which feature would you cut on, if you could have only one? Look at the ranges of the axes too.

# %%
with demo():
    data, sealed = load_magic()
    print(f"{data.X.shape[1]} samples to work with, and {sealed.X.shape[1]} sealed for the test")
    figure, axes = plt.subplots(2, 5, figsize=(11, 4), layout="constrained")
    for ax, name, values in zip(axes.flat, data.feature_names, data.X):
        edges = np.linspace(*np.percentile(values, [0.5, 99.5]), 40)
        for label, (kind, colour) in enumerate(zip(data.class_names, plots.COLOURS)):
            style = {"color": colour, "linestyle": plots.DASHES[label % 4], "linewidth": 1.6, "label": kind}
            ax.hist(values[data.labels == label], edges, density=True, histtype="step", **style)
        plots.canvas(ax).set(xlabel=name, yticks=[])
    for ax in axes.flat[len(data.X) :]:
        ax.set_axis_off()
    axes[0, 0].legend(frameon=False)
    plt.show()

# %% [markdown]
# ## Three sets of samples
#
# A network can learn its training samples by heart. What matters is how it does on showers that it has never seen,
# so we **hold out** some labelled ones, for two different jobs.
#
# | Set | Used to | How often |
# |---|---|---|
# | training | compute gradients | at every step |
# | validation | choose the learning rate, the width, when to stop | as often as you like |
# | test | measure the result | once, at the very end |
#
# This is a blind analysis, as in particle physics. The test set is `sealed`, and it stays shut until the last
# cell. You will cut the validation set from the rest.
#
# Tables often come sorted, by class or by date, so the cut has to be random. And a sample is a column of `X`
# **together with** the same column of `Y`.

# %%
def train_test_split(
    X: np.ndarray, Y: np.ndarray, test_fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Deal the samples at random into two parts. Each sample lands in exactly one, with its own label.

    X: (n, m) and Y: (k, m), one sample per column.
    The test part gets test_fraction · m samples, rounded either way, which may be none. Draw only from `rng`.
    Returns (X_train, Y_train, X_test, Y_test).
    """
    ### BEGIN SOLUTION
    order = rng.permutation(X.shape[1])
    test, train = np.split(order, [round(test_fraction * len(order))])
    return X[:, train], Y[:, train], X[:, test], Y[:, test]
    ### END SOLUTION


# %% [markdown]
# ## One scale for all features
#
# `dist` runs into the hundreds, while `conc` stays below 1. A weight's gradient is proportional to its input, so a
# learning rate that suits one of them is hopeless for the other. The cure is the physicist's usual one: go over to
# dimensionless variables.
#
# $$\mu_i = \frac1m \sum_s X_{is} \qquad \sigma_i^2 = \frac1m \sum_s (X_{is} - \mu_i)^2 \qquad
# X'_{is} = \frac{X_{is} - \mu_i}{\sigma_i}$$
#
# The sums run over the **training** samples only. $\mu$ and $\sigma$ are part of the model, like a detector's
# calibration: every later sample is converted with the same numbers, even if it arrives alone.

# %%
def standardize(X_train: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shift and scale each feature of both parts, by its mean and deviation in X_train.

    X_train: (n, m) and X_test: (n, m_test), one sample per column.
    The deviation is the population one, which divides by m.
    A feature that is constant in X_train must stay finite in both parts, and be 0 in X_train if its computed
    deviation is exactly 0. Any guard will do that moves the other deviations by no more than 1e-5.
    Returns the new (X_train, X_test).
    """
    ### BEGIN SOLUTION
    mean, deviation = X_train.mean(axis=1, keepdims=True), X_train.std(axis=1, keepdims=True)
    # Rounding can leave a constant feature with a deviation of 1e-17, so compare the values themselves.
    deviation = np.where(np.ptp(X_train, axis=1, keepdims=True) == 0, 1, deviation)
    return (X_train - mean) / deviation, (X_test - mean) / deviation
    ### END SOLUTION


# %% [markdown]
# ## Minibatches
#
# The loss is a mean over samples, and so is its gradient:
#
# $$\frac{\partial L}{\partial W_{ij}} = \frac1m \sum_{s=1}^{m} \frac{\partial \ell_s}{\partial W_{ij}}
# \;\approx\; \frac1B \sum_{s \in \text{batch}} \frac{\partial \ell_s}{\partial W_{ij}}$$
#
# You know how to estimate a mean: take a random sample of size $B$, and the error falls as $1/\sqrt{B}$. A hundred
# times the work buys only ten times the precision, so many rough steps beat one exact step.
#
# Why not $B = 1$, then? Such steps are very noisy, and they waste the computer: a **minibatch** is an `(n, B)` matrix,
# and one matrix product handles its $B$ columns in little more time than one. A few tens to a few hundreds is usual.
#
# One pass through all the samples is an **epoch**.

# %%
def minibatches(
    X: np.ndarray, Y: np.ndarray, batch_size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shuffle the samples, and cut them into batches. Each sample is in exactly one, with its own label.

    X: (n, m) and Y: (k, m), one sample per column. Draw only from `rng`.
    Every batch has batch_size columns, except that the last is shorter if that is all that is left.
    Yield the pairs (X_b, Y_b), or return a list of them.
    """
    ### BEGIN SOLUTION
    order = rng.permutation(X.shape[1])
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        yield X[:, batch], Y[:, batch]
    ### END SOLUTION


# %% [markdown]
# ## The loop
#
# Forward, measure the error, backward, update, repeat. Backpropagation computes the gradients, and gradient descent
# then moves every weight and bias, with the learning rate $\eta$:
#
# $$W_{ij} \leftarrow W_{ij} - \eta\,\frac{\partial L}{\partial W_{ij}} \qquad
# b_i \leftarrow b_i - \eta\,\frac{\partial L}{\partial b_i}$$
#
# With minibatches this is **stochastic gradient descent**. The loop need not know what is inside the network. It is
# handed a function, `loss_and_grads`, that does the forward and backward passes. So the same loop will serve when the
# next lesson changes the loss.

# %%
def train_epoch(
    layers: list[tuple[np.ndarray, np.ndarray]],
    X: np.ndarray,
    Y: np.ndarray,
    loss_and_grads: Callable,
    lr: float,
    batch_size: int,
    rng: np.random.Generator,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], float]:
    """One pass through the samples in shuffled minibatches, with one step of gradient descent for each.

    layers: a list of (W, b). X: (n, m) and Y: (k, m).
    loss_and_grads(layers, X_b, Y_b) returns (loss, grads), where grads has a (dW, db) for each layer.
    Call it once for each minibatch, and for nothing else. Draw only from `rng`.
    Returns (layers, loss): the new layers, and the mean of the minibatches' losses (weighted by their sizes or not).
    """
    ### BEGIN SOLUTION
    losses = []
    for X_b, Y_b in minibatches(X, Y, batch_size, rng):
        loss, grads = loss_and_grads(layers, X_b, Y_b)
        layers = [(W - lr * dW, b - lr * db) for (W, b), (dW, db) in zip(layers, grads)]
        losses.append(loss)
    return layers, float(np.mean(losses))
    ### END SOLUTION


# %% [markdown]
# One epoch is rarely enough. Keep a record as you go: the loss curve is the first thing to look at when training
# goes wrong.

# %%
def fit(
    layers: list[tuple[np.ndarray, np.ndarray]],
    X: np.ndarray,
    Y: np.ndarray,
    loss_and_grads: Callable,
    lr: float,
    batch_size: int,
    epochs: int,
    rng: np.random.Generator,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[float]]:
    """Train for `epochs` epochs, each with a fresh shuffle. The other arguments are those of train_epoch.

    Draw only from `rng`.
    Returns (layers, losses): the final layers, and a list with the loss of each epoch.
    """
    ### BEGIN SOLUTION
    losses = []
    for _ in range(epochs):
        layers, loss = train_epoch(layers, X, Y, loss_and_grads, lr, batch_size, rng)
        losses.append(loss)
    return layers, losses
    ### END SOLUTION


# %% [markdown]
# ## Your network meets the telescope
#
# This cell puts together what you wrote in the earlier lessons. It starts with two baselines, since an accuracy
# means little until you know what is easy: always guessing the commonest class, and a network with no hidden layer.

# %%
with demo():
    net, measure, back = earlier("02-forward"), earlier("03-loss"), earlier("05-backprop")
    init_layers, forward, predict, backward = net.init_layers, net.forward, net.predict, back.backward
    loss_of, slope_of, accuracy = measure.softmax_cross_entropy, measure.softmax_cross_entropy_grad, measure.accuracy
    activations = {"relu": (net.relu, back.relu_prime), "sigmoid": (net.sigmoid, back.sigmoid_prime)}

    classes = len(data.class_names)
    Y = measure.one_hot(data.labels, classes)
    X_raw, Y_train, X_held, Y_val = train_test_split(data.X, Y, 0.2, np.random.default_rng(0))
    X_train, X_val = standardize(X_raw, X_held)

    def passes(activation):
        """The `loss_and_grads` of a network with this activation."""
        f, f_prime = activations[activation]

        def loss_and_grads(layers, X_b, Y_b):
            Zs, As = forward(layers, X_b, f)
            return loss_of(Zs[-1], Y_b), backward(layers, Zs, As, slope_of(Zs[-1], Y_b), f_prime)

        return loss_and_grads

    def trained(hidden, activation="relu", lr=0.1, epochs=15):
        """A classifier with these hidden layers, its loss curve, its accuracy on the validation set, and its layers."""
        rng = np.random.default_rng(1)
        start = init_layers([len(X_train), *hidden, classes], rng)
        layers, losses = fit(start, X_train, Y_train, passes(activation), lr, 100, epochs, rng)

        def classify(X):
            return predict(forward(layers, X, activations[activation][0])[0][-1])

        return classify, losses, accuracy(classify(X_val), predict(Y_val)), layers

    print(f"Always the commonest class: {Y_val.mean(axis=1).max():.1%}")
    print(f"No hidden layer:            {trained([])[2]:.1%}")

# %% [markdown]
# ## The learning rate
#
# Take the simplest loss there is, a spring: $L = \tfrac12 k w^2$. One step turns $w$ into $(1 - \eta k)\,w$. For
# $\eta \ll 1/k$ it creeps. For $\eta > 1/k$ it overshoots the minimum, and for $\eta > 2/k$ each overshoot is larger
# than the last. Near a minimum every loss is a set of springs, and the stiffest one sets the limit.
#
# Nobody tells you $k$, so try rates that are factors apart, and look.

# %%
with demo():
    with np.errstate(all="ignore"):
        runs = {lr: trained([32], lr=lr) for lr in (0.001, 0.01, 0.2, 5.0)}
    curves = {f"lr = {lr}: validation {score:.1%}": losses for lr, (_, losses, score, _) in runs.items()}
    ax = plots.loss_curves(curves, xlabel="epoch", ylabel="training loss", log=False)
    ax.set_ylim(0, 1.5 * runs[0.001][1][0])
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.figure.set_figwidth(8.5)
    plt.show()
    best_lr = max(runs, key=lambda lr: runs[lr][2])

# %% [markdown]
# ### Dead units
#
# A huge step can do lasting harm. Suppose that it throws a ReLU's weights and bias so far that $Z_{is} < 0$ for **every**
# sample $s$. The unit's output is then always 0, and so is its slope, so
#
# $$\frac{\partial L}{\partial W_{ij}} = \sum_s \frac{\partial L}{\partial A_{is}}\, f'(Z_{is})\, X_{js} = 0$$
#
# and likewise for its bias. No gradient will ever move it back, at any learning rate: the unit is **dead**. The network
# has become narrower, and no error tells you so. Count them.

# %%
with demo():
    for lr, (_, losses, _, layers) in runs.items():
        with np.errstate(all="ignore"):
            firing = np.mean(np.asarray(forward(layers, X_train, net.relu)[0][0]) > 0, axis=1)
        print(f"lr = {lr:<5}  loss {losses[0]:8.2g} in the first epoch, {losses[-1]:.2f} in the last.", end="  ")
        print(f"Of 32 ReLUs, {np.sum(firing == 0)} are dead, and {np.sum(firing > 0.01)} fire for over 1% of the samples.")

# %% [markdown]
# **Question.** Explain the shape of the curves for the smallest and the largest learning rate. You are allowed ten
# times as many epochs: which of those two runs does that rescue, and why not the other?

# %% [markdown] question="learning-rates" points=2
# ### BEGIN SOLUTION
# With the smallest rate every step goes downhill, but it is tiny, so the loss falls smoothly and is still falling at
# the end. Progress depends roughly on the rate times the number of steps, so ten times the epochs brings it to about
# where lr = 0.01 is now.
#
# With the largest rate the first steps overshoot, each further than the last, and the loss of the first epoch is
# enormous. Those steps kill most of the ReLUs: about 22 of the 32 end up dead, and most others hardly ever fire. With
# so little of the network left, the loss falls, but only to a ragged plateau near 0.6, little better than always
# guessing the commonest class. More epochs do not help: a dead unit gets no gradient, and steps of that size go on
# killing the rest. The cure is to start again with a smaller rate.
# ### END SOLUTION

# %% [markdown]
# ## Width and activation
#
# These are **hyperparameters** too: gradient descent does not choose them, so you do, on the validation set. An
# accuracy $p$ measured on $m$ samples has a binomial error of $\sqrt{p(1-p)/m}$. Which of these differences are real?

# %%
with demo():
    designs = [((2,), "relu"), ((8,), "relu"), ((64,), "relu"), ((64,), "sigmoid"), ((32, 32), "relu")]
    candidates = {design: trained(*design, lr=best_lr, epochs=30) for design in designs}
    for (hidden, activation), (_, _, score, _) in candidates.items():
        error = np.sqrt(score * (1 - score) / X_val.shape[1])
        print(f"hidden {str(list(hidden)):9} {activation:8} validation {score:.1%} ± {error:.1%}")
    chosen = max(candidates, key=lambda design: candidates[design][2])

# %% [markdown]
# ## Momentum
#
# When one direction is stiff and another is soft, the loss is a narrow valley. The stiff direction keeps $\eta$ small,
# and progress along the floor is slow. Plain gradient descent moves like a bead in honey, with its velocity set by
# the force. Give the bead some mass:
#
# $$v_i \leftarrow \beta\,v_i + g_i \qquad\text{and then}\qquad w_i \leftarrow w_i - \eta\,v_i$$
#
# Here $g_i = \partial L / \partial w_i$, and $1 - \beta$ is the friction. Pushes across the valley alternate and cancel.
# Pushes along it add up, to a terminal velocity of $g/(1-\beta)$.

# %%
def momentum_update(
    w: np.ndarray, g: np.ndarray, v: np.ndarray, lr: float, beta: float
) -> tuple[np.ndarray, np.ndarray]:
    """One step with momentum, as above: the velocity adds up plain gradients, and the new one moves w.

    w, its gradient g and its velocity v have the same shape. Returns the new (w, v).
    """
    ### BEGIN SOLUTION
    v = beta * v + g
    return w - lr * v, v
    ### END SOLUTION


# %% [markdown]
# ## Adam
#
# Adam gives each weight a step size of its own. It keeps running averages of the gradient and of its square:
#
# $$m_i \leftarrow \beta_1 m_i + (1 - \beta_1)\,g_i \qquad v_i \leftarrow \beta_2 v_i + (1 - \beta_2)\,g_i^2$$
#
# Both start at zero, so at first they are too small. For a steady gradient, summing the geometric series gives
# $m_i = (1 - \beta_1^t)\,g_i$ after $t$ steps. That tells us the correction:
#
# $$\hat m_i = \frac{m_i}{1 - \beta_1^t} \qquad \hat v_i = \frac{v_i}{1 - \beta_2^t}$$
#
# The step is the mean gradient divided by its root mean square:
#
# $$w_i \leftarrow w_i - \eta\,\frac{\hat m_i}{\sqrt{\hat v_i} + \epsilon}$$
#
# That ratio has no units. A weight with a steady gradient moves by about $\eta$ per step, whether its slope is steep
# or gentle. The usual values are $\beta_1 = 0.9$, $\beta_2 = 0.999$ and $\epsilon = 10^{-8}$.

# %%
def adam_update(
    w: np.ndarray, g: np.ndarray, m: np.ndarray, v: np.ndarray,
    t: int, lr: float, beta1: float, beta2: float, eps: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Step number t of Adam, where the first step has t = 1. eps is added outside the square root.

    w, its gradient g and the running averages m and v have the same shape.
    Returns the new (w, m, v), with m and v uncorrected.
    """
    ### BEGIN SOLUTION
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
    return w - lr * m_hat / (np.sqrt(v_hat) + eps), m, v
    ### END SOLUTION


# %% [markdown]
# Here is a race of 40 steps down a valley whose walls are 50 times stiffer than its floor. With $\beta = 0$, momentum
# is plain gradient descent, and its rate is already close to the limit $2/k$.

# %%
with demo():
    stiffness, rest = np.array([1.0, 50.0]), np.zeros(2)
    start = np.array([-4.0, 1.0])
    plain, heavy, adam = [(start, rest)], [(start, rest)], [(start, rest, rest)]
    for t in range(1, 41):
        plain.append(momentum_update(plain[-1][0], stiffness * plain[-1][0], plain[-1][1], 0.036, 0.0))
        heavy.append(momentum_update(heavy[-1][0], stiffness * heavy[-1][0], heavy[-1][1], 0.036, 0.7))
        adam.append(adam_update(adam[-1][0], stiffness * adam[-1][0], *adam[-1][1:], t, 0.2, 0.7, 0.999, 1e-8))

    figure, axes = plt.subplots(1, 3, figsize=(11, 3), sharey=True, layout="constrained")
    w1, w2 = np.meshgrid(np.linspace(-4.5, 1, 100), np.linspace(-1.2, 1.2, 100))
    for ax, colour, name, states in zip(axes, plots.COLOURS, ("plain", "momentum", "Adam"), (plain, heavy, adam)):
        path = np.array([state[0] for state in states])
        plots.canvas(ax).contour(w1, w2, np.sqrt(stiffness[0] * w1**2 + stiffness[1] * w2**2), 9, colors="0.85")
        ax.plot(*path.T, ".-", color=colour, linewidth=1)
        ax.plot(0, 0, "k+", markersize=12)
        ax.set(xlabel="$w_1$", title=f"{name}: final loss {stiffness @ path[-1] ** 2 / 2:.1g}")
    axes[0].set(ylabel="$w_2$")
    plt.show()

# %% [markdown]
# ### On the telescope's data
#
# A valley is a toy. Now your two rules train a real network, and every `W` and every `b` keeps a state of its own from
# step to step. For a fair race, all start from the same weights and see the same minibatches. A rate that suits one
# rule does not suit another, so each tries three, and is shown at its best.

# %%
with demo():
    rules = {  # each takes (w, g, state, t, lr), and returns w followed by its new state
        "plain": (lambda w, g, state, t, lr: momentum_update(w, g, state[0], lr, 0.0), (0.3, 1.0, 3.0)),
        "momentum": (lambda w, g, state, t, lr: momentum_update(w, g, state[0], lr, 0.9), (0.03, 0.1, 0.3)),
        "Adam": (lambda w, g, state, t, lr: adam_update(w, g, *state, t, lr, 0.9, 0.999, 1e-8), (0.003, 0.01, 0.03)),
    }

    def raced(rule, lr):
        """The loss of each epoch, and the accuracy on the validation set."""
        rng, loss_and_grads = np.random.default_rng(1), passes("relu")
        layers = [list(layer) for layer in init_layers([len(X_train), 32, 32, classes], rng)]
        states = [[(np.zeros(np.shape(w)), np.zeros(np.shape(w))) for w in layer] for layer in layers]
        t, curve = 0, []
        for _ in range(6):
            losses = []
            for X_b, Y_b in minibatches(X_train, Y_train, 200, rng):
                loss, grads = loss_and_grads([tuple(layer) for layer in layers], X_b, Y_b)
                losses.append(loss)
                t += 1
                for k, part in np.ndindex(len(layers), 2):
                    w, g = np.asarray(layers[k][part]), np.asarray(grads[k][part])
                    layers[k][part], *states[k][part] = map(np.asarray, rule(w, g, states[k][part], t, lr))
            curve.append(np.mean(losses))
        return curve, accuracy(predict(forward(layers, X_val, net.relu)[0][-1]), predict(Y_val))

    curves = {}
    for name, (rule, rates) in rules.items():
        with np.errstate(all="ignore"):
            tries = {lr: raced(rule, lr) for lr in rates}
        lr = min(tries, key=lambda lr: np.nan_to_num(tries[lr][0][-1], nan=np.inf))
        curves[f"{name}, lr = {lr}"], score = tries[lr]
        print(f"{name:>8} validation accuracy: {score:.1%}, with a training loss of {tries[lr][0][-1]:.3f} at lr = {lr}")
    plots.loss_curves(curves, xlabel="epoch", ylabel="training loss", log=False)
    plt.show()

# %% [markdown]
# Once each rule has its best rate, the gain on so small a network is modest: a slightly lower loss, and accuracies that
# differ by about their error. Momentum's best rate is a tenth of the plain one, as its terminal velocity suggests. Adam
# earns its keep where the layers' gradients differ greatly in size, as they do in a transformer.
#
# ## Open the box
#
# Every choice is made, so now, and only now, look at the test set. It is converted with the training part's means
# and deviations. On the telescope's data you should reach at least 85%.

# %%
with demo():
    classify = candidates[chosen][0]
    predicted = classify(standardize(X_raw, sealed.X)[1])
    print(f"Chosen: hidden {list(chosen[0])}, {chosen[1]}, lr = {best_lr}")
    print(f"Test accuracy: {accuracy(predicted, sealed.labels):.1%}")
    plots.confusion_matrix(measure.confusion_matrix(predicted, sealed.labels, classes), data.class_names)
    plt.show()

# %% [markdown]
# **Question.** A friend trains 200 networks, scores each on the test set, and reports the best score. What is wrong
# with that number, and roughly how large could the effect be here? Then use your confusion matrix: if the sky sends
# 1,000 hadrons for every gamma ray, what share of the showers that your network calls gamma really are?

# %% [markdown] question="honest-numbers" points=2
# ### BEGIN SOLUTION
# Each score has a statistical error, about 0.55% on 3,781 samples, and taking the best of 200 selects an upward
# fluctuation. The test set has been used for tuning, so the number is biased high, by up to two or three standard
# errors: a point or so, and less if the networks make much the same errors. The choice belongs on a validation set.
#
# The network keeps about 94% of gammas, but also passes about 26% of hadrons. For each gamma that it keeps it passes
# some 280 hadrons, so only about 0.4% of its "gammas" are real. Accuracy depends on the mix of classes, and an
# observer would demand a much higher probability before calling a shower a gamma.
# ### END SOLUTION

# %% [markdown]
# ## Try your own table
#
# Nothing in your code knows about telescopes. For a CSV file with one sample per row and a column of classes, put
# this in place of the `load_magic` line near the top, and run the notebook again:
#
# ```python
# data, sealed = load_table("stars.csv", label="class").hold_out()
# ```
