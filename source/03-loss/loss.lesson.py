# %% [markdown]
# # Loss: one number for how wrong
#
# A network makes a thousand predictions, each a little off in its own way. Is it better or worse than yesterday's?
# To improve it automatically we need a single number to push down, and that number should respond to even the
# smallest change in a weight. Here you build two such numbers, and use them to measure $g$ and to calibrate a
# particle detector.
#
# ## Afterwards you will be able to
#
# - tell an error from a loss, and a loss from a score;
# - compute the squared loss and the cross-entropy, with their gradients, and say which suits which task;
# - keep a logarithm from wrecking a calculation;
# - read a confusion matrix, and know when accuracy flatters.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import plots

# %% [markdown]
# ## Error is measured
#
# A ball falls, and you record its distance at a few times. Your model says $d = \frac12 g t^2$, and guesses $g = 7$.
# The **error** is how far each prediction $\hat Y$ lies from the truth $Y$, with its sign:
#
# $$e_{is} = \hat Y_{is} - Y_{is}$$
#
# As always, samples $s$ are columns. The index $i$ counts the outputs, of which this model has only one.

# %%
with demo():
    times = np.linspace(0.1, 1.2, 12)[None]
    distances = 9.81 * times**2 / 2 + np.random.default_rng(4).normal(0, 0.15, times.shape)
    ax = plots.canvas()
    ax.vlines(times[0], distances[0], 7 * times[0] ** 2 / 2, color=plots.RED, label="errors")
    ax.plot(times[0], 7 * times[0] ** 2 / 2, color=plots.BLUE, label="model with g = 7")
    ax.plot(times[0], distances[0], "o", color=plots.INK, label="simulated measurements")
    ax.set(xlabel="time (s)", ylabel="distance (m)")
    ax.legend(frameon=False)
    plt.show()

# %%
def error(Y_pred: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Prediction minus truth, for every output of every sample. Y_pred, Y: (k, m). Returns (k, m)."""
    ### BEGIN SOLUTION
    return Y_pred - Y
    ### END SOLUTION


# %% [markdown]
# ## Loss is optimised
#
# The error is a whole array. A **loss** boils it down to one number, and how to do that is our choice. The usual
# choice for a measured quantity is half the squared length of each sample's error, $\frac12 e^\top e$, averaged over
# the $m$ samples:
#
# $$L = \frac{1}{m} \sum_s \frac12 \sum_i e_{is}^2$$
#
# There are three reasons for the square.
#
# 1. **Errors cannot cancel.** Too high here does not make up for too low there.
# 2. **Large errors count for more.** One miss by 10 is worse than ten misses by 1.
# 3. **It is smooth.** Like a spring, it pulls in proportion to the error, and lets go at the bottom. The absolute value
#    has a kink there.
#
# You have met it as $\chi^2$: if the noise is Gaussian, the least squares are the most likely fit. The ½ is there only
# to tidy the derivative, and the mean lets us compare batches of different sizes.

# %%
def squared_loss(Y_pred: np.ndarray, Y: np.ndarray) -> float:
    """Half the sum of each sample's squared errors, averaged over the m samples.

    Y_pred, Y: (k, m), one sample per column. Returns one number.
    """
    ### BEGIN SOLUTION
    return float(np.sum(error(Y_pred, Y) ** 2) / (2 * Y.shape[1]))
    ### END SOLUTION


# %% [markdown]
# How does $L$ change when a single prediction $\hat Y_{is}$ does? Only one term of the double sum holds it. Work out
# $\partial L / \partial \hat Y_{is}$ on paper, and keep every constant. The $1/m$ that you find is the only one in all
# of backpropagation: it enters here, and every later step just passes it on.

# %%
def squared_loss_grad(Y_pred: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The derivative of `squared_loss` by each element of Y_pred, including the 1/m of the mean.

    Y_pred, Y: (k, m), one sample per column. Returns (k, m).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return error(Y_pred, Y) / Y.shape[1]
    ### END SOLUTION


# %% [markdown]
# That is enough to measure $g$. By the chain rule, $dL/dg = \sum_s (\partial L / \partial \hat Y_s)\, t_s^2 / 2$.
# Start from a poor guess, and keep stepping against the slope.

# %%
with demo():
    per_g = times**2 / 2
    guesses = [2.0]
    for _ in range(25):
        guesses.append(guesses[-1] - 3 * np.sum(squared_loss_grad(guesses[-1] * per_g, distances) * per_g))
    grid = np.linspace(1, 15, 100)
    bowl, path = ([np.squeeze(squared_loss(g * per_g, distances)) for g in each] for each in (grid, guesses))
    print(f"g = {guesses[-1]:.2f} m/s²")
    ax = plots.canvas()
    ax.plot(grid, bowl, color=plots.BLUE, label="your loss")
    ax.plot(guesses, path, "o--", color=plots.ORANGE, label="steps down your gradient")
    ax.set(xlabel="g (m/s²)", ylabel="loss")
    ax.legend(frameon=False)
    plt.show()

# %% [markdown]
# ## When the answer is a class
#
# Was that particle a pion, a kaon or a proton? We may label them 0, 1 and 2, but a kaon is not the average of the other
# two. So the network has one output for each class, and the target is a **one-hot** column: the probabilities that
# someone who knew the answer would give.
#
# $$Y_{is} = \begin{cases} 1 & \text{if sample } s \text{ has the label } i \\ 0 & \text{otherwise} \end{cases}$$

# %%
def one_hot(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Targets with a single 1 in each column, in the row of that sample's label, and 0 elsewhere.

    labels: (m,) integers from 0 to n_classes - 1; a class may be absent. Returns (n_classes, m).
    """
    ### BEGIN SOLUTION
    return (np.arange(n_classes)[:, None] == labels).astype(float)
    ### END SOLUTION


# %% [markdown]
# The network answers with probabilities $P$. A good one gives a high probability to what really happened, so we
# measure its *surprise*, $-\ln p$, at the true class. The mean surprise is the **cross-entropy**:
#
# $$L = -\frac{1}{m} \sum_s \sum_i Y_{is} \ln P_{is}$$
#
# The one-hot $Y$ picks out one term for each sample. This is maximum likelihood again: the logarithm turns the
# product of the samples' probabilities into a sum.
#
# In floating point a probability can round to exactly 0. Then $\ln 0$ is `-inf`, and even `0 * -inf` is `nan`. A
# certain but wrong answer should cost a lot, and still leave a number.

# %%
def cross_entropy(P: np.ndarray, Y: np.ndarray) -> float:
    """The mean over the m samples of -ln(the probability of the true class). Returns one number.

    P: (k, m), whose columns sum to 1. Y: (k, m), one-hot. P may hold exact zeros, and the loss must then be finite,
    and a sample whose true class has one must cost at least -ln(1e-6). You may move any probability by up to 1e-6.
    """
    ### BEGIN SOLUTION
    return float(-np.sum(Y * np.log(np.maximum(P, 1e-12))) / Y.shape[1])
    ### END SOLUTION


# %% [markdown]
# ## Straight from the logits
#
# That guard has a price: past it, the loss no longer grows. We can do better, since $P$ comes from softmax. Take the
# logarithm on paper, before anything can round to 0:
#
# $$\ln P_{is} = Z_{is} - \ln \sum_j e^{Z_{js}}$$
#
# The last term is the logarithm of a partition function. Its sum can still overflow, and the cure is the one that
# you used for softmax.

# %%
def softmax_cross_entropy(Z: np.ndarray, Y: np.ndarray) -> float:
    """The cross-entropy (natural log, mean over the m samples) of the softmax of each column of Z.

    Z: (k, m) logits. Y: (k, m), one-hot. Returns one number, which must be exact for logits as far out as ±1000,
    even when the true class is far below the others.
    """
    ### BEGIN SOLUTION
    shifted = Z - Z.max(axis=0, keepdims=True)
    log_P = shifted - np.log(np.exp(shifted).sum(axis=0, keepdims=True))
    return float(-np.sum(Y * log_P) / Y.shape[1])
    ### END SOLUTION


# %% [markdown]
# Now its gradient. Since a one-hot column sums to 1, the loss of one sample is
#
# $$\ell = \ln \sum_j e^{z_j} - \sum_j y_j z_j$$
#
# Differentiate each term by $z_i$. The first gives something that you know well, just as the derivative of a free
# energy gives an occupation. Then remember that $L$ is the mean of $\ell$.
#
# Your answers are checked from this notebook alone. If you need your softmax, write it again, or paste it into the
# cell.

# %%
def softmax_cross_entropy_grad(Z: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The derivative of `softmax_cross_entropy` by each element of Z, including the 1/m of the mean.

    Z: (k, m) logits, as far out as ±1000. Y: (k, m), one-hot. Returns (k, m).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    weights = np.exp(Z - Z.max(axis=0, keepdims=True))
    return (weights / weights.sum(axis=0, keepdims=True) - Y) / Y.shape[1]
    ### END SOLUTION


# %% [markdown]
# Why not use the squared loss on the probabilities? Take two classes, and plot both losses against the lead of the
# true class's logit. On the left, the network is confident and wrong.

# %%
with demo():
    leads, truth = np.linspace(-8, 8, 161), np.array([[1.0], [0.0]])
    pairs = [np.array([[lead], [0.0]]) for lead in leads]
    entropies = np.ravel([softmax_cross_entropy(pair, truth) for pair in pairs])
    softmax = earlier("02-forward").softmax
    squares = np.ravel([squared_loss(np.asarray(softmax(pair)), truth) for pair in pairs])
    _, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    for name, values, style in [("cross-entropy", entropies, "-"), ("squared loss", squares, "--")]:
        colour = plots.BLUE if style == "-" else plots.ORANGE
        axes[0].plot(leads, values, style, color=colour, linewidth=2, label=name)
        axes[1].plot(leads, -np.gradient(values, leads), style, color=colour, linewidth=2)
    for ax, name in zip(axes, ["loss", "pull on the true logit"]):
        plots.canvas(ax).set(xlabel="lead of the true class", ylabel=name)
    axes[0].legend(frameon=False)
    plt.show()

# %% [markdown]
# **Question.** A network gives the true class a probability of 0.001. Use the right-hand plot to say how fast each
# loss would correct it. Why does the squared loss behave like that, just where its own value is largest?

# %% [markdown] question="why-cross-entropy" points=2
# ### BEGIN SOLUTION
# A probability of 0.001 is a lead of about −7. There the cross-entropy pulls with almost its full strength, 0.999,
# and the squared loss with only about 0.002, so it would take hundreds of times as many steps to get moving. The
# squared loss feels the logit only through p, and softmax is saturated there: its slope p(1 − p) is nearly 0. The
# logarithm in the cross-entropy has the slope 1/p, which cancels that small factor.
# ### END SOLUTION

# %% [markdown]
# ## Scores for people
#
# A cross-entropy of 0.31 means little to a colleague, who wants to know how often you are right. That share is the
# **accuracy**. It is a fine thing to report, and useless to train on: a tiny change of a weight changes no prediction,
# so its gradient is 0 almost everywhere.

# %%
def accuracy(predicted: np.ndarray, labels: np.ndarray) -> float:
    """The share of samples, from 0 to 1, whose predicted class is their label. Both are (m,) integers."""
    ### BEGIN SOLUTION
    return float(np.mean(predicted == labels))
    ### END SOLUTION


# %% [markdown]
# Accuracy does not say *which* mistakes you make. The **confusion matrix** does: $C_{ij}$ counts the samples of true
# class $i$ that were taken for class $j$. A perfect classifier fills only the diagonal.

# %%
def confusion_matrix(predicted: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted class.

    predicted, labels: (m,) integers from 0 to n_classes - 1; a class may be absent. Returns (n_classes, n_classes).
    """
    ### BEGIN SOLUTION
    counts = np.zeros((n_classes, n_classes), dtype=int)
    np.add.at(counts, (labels, predicted), 1)
    return counts
    ### END SOLUTION


# %% [markdown]
# ## Calibrating a detector
#
# A time-of-flight detector measures a particle's squared mass $x$, blurred by Gaussian noise of unknown width
# $\sigma$. Our simulated beam is 80% pions, 12% kaons and 8% protons. By Bayes' rule, a class with the mass $M_i$ and
# the share $f_i$ deserves the logit
#
# $$z_i = \ln f_i - \beta\,\frac{(x - M_i^2)^2}{2}, \qquad \beta = 1/\sigma^2$$
#
# This is a model with one weight, $\beta$. If it is too small the model is timid, and if it is too large the model is
# cocksure. Cross-entropy punishes both, so its minimum should reveal the detector's resolution, to within
# the scatter of 2000 particles.

# %%
with demo():
    rng = np.random.default_rng(5)
    species, shares, masses = ["pion", "kaon", "proton"], np.array([0.8, 0.12, 0.08]), np.array([0.140, 0.494, 0.938])
    labels = rng.choice(3, 2000, p=shares)
    measured = rng.normal(masses[labels] ** 2, 0.12)
    targets = np.asarray(one_hot(labels, 3))
    prior, per_beta = np.log(shares)[:, None], -((measured - masses[:, None] ** 2) ** 2) / 2

    beta = 10.0
    before = float(np.squeeze(softmax_cross_entropy(prior + beta * per_beta, targets)))
    for _ in range(150):
        beta -= 4000 * np.sum(softmax_cross_entropy_grad(prior + beta * per_beta, targets) * per_beta)
    logits = prior + beta * per_beta
    print(f"cross-entropy: from {before:.3f} to {np.squeeze(softmax_cross_entropy(logits, targets)):.3f}")
    print(f"resolution: {beta**-0.5:.3f} GeV², simulated with 0.120")

    predicted = np.asarray(earlier("02-forward").predict(logits), dtype=int)
    print(f"accuracy: {np.squeeze(accuracy(predicted, labels)):.3f}")
    counts = confusion_matrix(predicted, labels, 3)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained", width_ratios=[3, 2])
    for k, (name, colour, dashes) in enumerate(zip(species, plots.COLOURS, plots.DASHES)):
        bins = np.linspace(-0.4, 1.3, 50)
        left.hist(measured[labels == k], bins, histtype="step", color=colour, linestyle=dashes, linewidth=2, label=name)
    plots.canvas(left).set(xlabel="measured mass² (GeV²)", ylabel="particles")
    left.legend(frameon=False)
    plots.confusion_matrix(counts, species, right)
    plt.show()

# %% [markdown]
# **Question.** Your experiment is about kaons. What accuracy would you get by calling every particle a pion? From the
# confusion matrix, work out two numbers that tell you more than the accuracy does, and say what each means.

# %% [markdown] question="accuracy-flatters" points=2
# ### BEGIN SOLUTION
# About 0.8, with no detector at all, so the accuracy flatters. The kaon entry of the diagonal, divided by the sum of
# its row, is the share of true kaons that we find (the efficiency, or recall): only about four in ten. The same entry
# divided by the sum of its column is the share of our "kaons" that really are kaons (the purity, or precision): about
# three in four.
# ### END SOLUTION
