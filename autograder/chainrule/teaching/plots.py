"""Plots that the lessons share. Each draws the values or functions it is given, on `ax` or a new figure.

Matplotlib is imported on the first drawing, which keeps a notebook's import cell quick.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, for colour-blind readers. Dashes and markers repeat what the colours say.
COLOURS = BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv"
INK = "#333333"


def canvas(ax: Axes | None = None, width: float = 6, height: float = 3.5) -> Axes:
    """The given axes, or those of a new figure with this size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def activations(
    functions: Mapping[str, Callable[[np.ndarray], ArrayLike]], ax: Axes | None = None, *, limit: float = 4
) -> Axes:
    """One curve per function, for z from -limit to limit. Each is called with a row, shape (1, m)."""
    z = np.linspace(-limit, limit, 400)
    # Values come first, so that an unfinished function leaves no empty figure behind.
    curves = {name: (z, np.ravel(function(z[None].copy()))) for name, function in functions.items()}
    ax = canvas(ax)
    ax.axhline(0, color="0.8", linewidth=0.8)
    ax.axvline(0, color="0.8", linewidth=0.8)
    _lines(ax, curves)
    ax.set(xlabel="z", xlim=(-limit, limit))
    return ax


def loss_curves(
    curves: Mapping[str, ArrayLike],
    ax: Axes | None = None,
    *,
    xlabel: str = "step",
    ylabel: str = "loss",
    log: bool = True,
) -> Axes:
    """One curve per run. A run that blows up leaves through the top, and does not flatten the others."""
    runs = {label: np.asarray(losses, dtype=float).ravel() for label, losses in curves.items()}
    starts = [run[0] for run in runs.values() if run.size and np.isfinite(run[0]) and run[0] > 0]
    ceiling = (100 if log else 3) * max(starts, default=np.inf)
    ax = canvas(ax)
    _lines(ax, {label: (np.arange(run.size), np.minimum(run, 10 * ceiling)) for label, run in runs.items()})
    ax.set(xlabel=xlabel, ylabel=ylabel, yscale="log" if log and starts else "linear")
    if any((run > ceiling).any() for run in runs.values()):
        ax.set_ylim(ax.get_ylim()[0] if log else 0, ceiling)
    ax.locator_params(axis="x", integer=True)
    ax.grid(color="0.92")
    return ax


def log_curves(curves: Mapping[str, ArrayLike], ax: Axes | None = None, *, xlabel: str, ylabel: str) -> Axes:
    """Positive values against their index, over however many orders of magnitude they span."""
    runs = {label: np.asarray(values, dtype=float).ravel() for label, values in curves.items()}
    ax = canvas(ax)
    _lines(ax, {label: (np.arange(run.size), run) for label, run in runs.items()})
    ax.set(xlabel=xlabel, ylabel=ylabel, yscale="log")
    ax.grid(color="0.92")
    return ax


def decision_boundary(
    predict: Callable[[np.ndarray], ArrayLike],
    X: ArrayLike,
    labels: ArrayLike,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
) -> Axes:
    """The samples X, (2, m), on the regions that `predict` gives to each class.

    `predict` takes points as columns, (2, k), and returns k labels or, with two classes, k probabilities of class 1.
    """
    from matplotlib.colors import LinearSegmentedColormap

    X, labels = np.asarray(X, dtype=float), np.ravel(labels).astype(int)
    if X.shape != (2, labels.size):
        raise ValueError(f"X must be (2, {labels.size}), two features with one column per label, but it is {X.shape}")
    margins = 0.2 * np.where(np.ptp(X, axis=1) > 0, np.ptp(X, axis=1), 1)
    x, y = np.meshgrid(*(np.linspace(row.min() - gap, row.max() + gap, 150) for row, gap in zip(X, margins)))
    values = np.asarray(predict(np.stack([x.ravel(), y.ravel()])), dtype=float).reshape(x.shape)
    classes = range(max(labels.max(), np.nan_to_num(values, posinf=0).max().round().astype(int), 1) + 1)
    colours = [COLOURS[k % len(COLOURS)] for k in classes]
    shades = LinearSegmentedColormap.from_list("classes", [BLUE, "white", ORANGE] if len(colours) == 2 else colours)

    ax = canvas(ax, 4.8, 4)
    extent = (x.min(), x.max(), y.min(), y.max())
    ax.imshow(values, shades, vmin=0, vmax=classes[-1], alpha=0.3, origin="lower", extent=extent, aspect="auto")
    for k, marker in zip(classes, cycle(MARKERS)):
        region = values if len(colours) == 2 else (values == k).astype(float)
        if k and region.min() < 0.5 < region.max():
            ax.contour(x, y, region, [0.5], colors=INK, linewidths=1)
        if (labels == k).any():
            name = f"class {k}" if class_names is None else class_names[k]
            size = 110 if labels.size <= 20 else 20
            x1, x2 = X[:, labels == k]
            ax.scatter(x1, x2, size, colours[k], marker=marker, ec="white", lw=0.5, label=name, zorder=3)
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
    ax.legend(loc="upper center", ncols=min(len(colours), 3), fontsize="small", handletextpad=0.2, columnspacing=1)
    return ax


def confusion_matrix(matrix: ArrayLike, class_names: Sequence[object] | None = None, ax: Axes | None = None) -> Axes:
    """Counts, with a row for each true class and a column for each predicted one."""
    from matplotlib.colors import PowerNorm

    counts = np.asarray(matrix, dtype=float)
    names = [str(name) for name in (range(len(counts)) if class_names is None else class_names)]
    side = min(2.6 + 0.28 * len(names), 9)
    ax = canvas(ax, side + 0.4, side)
    # On a linear scale the diagonal would hide the rare confusions, which are the interesting ones.
    scale = PowerNorm(0.5, 0, max(counts.max(), 1))
    ax.imshow(counts, "Blues", scale)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if scale(count) > 0.6 else INK if count else "0.6"
        ax.text(column, row, f"{count:g}", ha="center", va="center", color=colour, size=10 if len(names) < 7 else 8)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if max(map(len, names)) * len(names) > 30 else {}
    # A class's name comes from a user's table, and may hold a $.
    ax.set_xticks(range(len(names)), names, parse_math=False, **slant)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def _lines(ax: Axes, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    for (label, (x, y)), colour, dashes in zip(curves.items(), cycle(COLOURS), cycle(DASHES)):
        ax.plot(x, y, color=colour, linestyle=dashes, linewidth=2, label=label)
    ax.legend(frameon=False)
