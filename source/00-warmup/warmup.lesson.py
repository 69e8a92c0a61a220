# %% [markdown]
# # Warm-up: shapes, broadcasting and one derivative
#
# Ten minutes, and no grade: the answers to this one are public on purpose. It shows how every assignment works.
# Fill in a function, run its cell, then run the `check` cell below it. A failed check shows a small input on
# which your function is wrong, and says why when it can.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo

# %% [markdown]
# ## Samples are columns
#
# Suppose that you measure $n$ quantities for each of $m$ stars. Throughout this course, that table is an array `X`
# of shape `(n, m)`: `X[i, s]` is quantity $i$ of sample $s$, so each **column** is one sample.
#
# The mean of each quantity is an average along a row:
#
# $$\mu_i = \frac{1}{m} \sum_{s} X_{is}$$
#
# NumPy removes the axis that it averages over, which leaves the shape `(n,)`: neither a row nor a column. We want
# a column, `(n, 1)`. The next exercise shows why.

# %%
def feature_means(X: np.ndarray) -> np.ndarray:
    """The mean of each feature over the samples.

    X: (n, m), one sample per column. Returns a column, (n, 1).
    """
    ### BEGIN SOLUTION
    return X.mean(axis=1, keepdims=True)
    ### END SOLUTION


# %% [markdown]
# ## Broadcasting
#
# When two shapes differ, NumPy lines them up from the right, and stretches any axis of length 1. So `(n, m)`
# minus `(n, 1)` takes the same column from every sample. But `(n, m)` minus `(n,)` lines $n$ up with $m$. That is
# an error if they differ, and a silently wrong answer if they happen to be equal.

# %%
def center(X: np.ndarray) -> np.ndarray:
    """Shift each feature so that its mean over the samples is 0.

    X: (n, m), which must not be changed. Returns (n, m).
    """
    ### BEGIN SOLUTION
    return X - feature_means(X)
    ### END SOLUTION


# %% [markdown]
# ## One derivative
#
# The bell curve $f(x) = e^{-x^2}$ is one function inside another: first $u = -x^2$, then $e^u$. The chain rule
# multiplies their slopes:
#
# $$\frac{df}{dx} = \frac{df}{du}\,\frac{du}{dx}$$
#
# Training a neural network is this rule and little else, applied many times over.

# %%
def bell_prime(x: np.ndarray) -> np.ndarray:
    """The derivative of exp(-x²), element by element. The result has the shape of x.

    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    return -2 * x * np.exp(-(x**2))
    ### END SOLUTION


# %% [markdown]
# If your slopes are right, each short line just touches the curve.

# %%
with demo():
    points = np.array([-1.6, -0.7, 0.0, 0.5, 1.3])
    slopes = bell_prime(points)
    xs, step = np.linspace(-2.5, 2.5, 200), np.array([-0.35, 0.35])
    plt.figure(figsize=(6, 3))
    plt.plot(xs, np.exp(-(xs**2)), color="0.5")
    for point, slope in zip(points, slopes):
        plt.plot(point + step, np.exp(-(point**2)) + slope * step, color="C1")
    plt.plot(points, np.exp(-(points**2)), "o", color="C1")
    plt.gca().set(xlabel="x", ylabel="f(x)", title="Tangents from your derivative")
    plt.show()
