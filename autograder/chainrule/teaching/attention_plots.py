"""Figures for the lessons on attention. They draw what they are given, and compute no layer themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from chainrule.teaching.plots import BLUE, INK, RED, canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def weights(A: ArrayLike, queries: Sequence[str], keys: Sequence[str], title: str = "", ax: Axes | None = None) -> Axes:
    """Weights from 0 to 1, with a row for each query and a column for each key. An exact 0 has no number."""
    shares = np.asarray(A, dtype=float)
    ax = canvas(ax, 0.5 * len(keys) + 1.2, 0.5 * len(queries) + 1)
    ax.imshow(shares, "Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(shares):
        share = shares[row, column]
        ax.text(column, row, f"{share:.2f}", ha="center", va="center", size=8, color="white" if share > 0.6 else INK)
    ax.set_xticks(range(len(keys)), keys, size=9, parse_math=False)
    ax.set_yticks(range(len(queries)), queries, size=9, parse_math=False)
    ax.set(title=title, xlabel="key", ylabel="query")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def residual(steps: Sequence[str], ax: Axes | None = None) -> Axes:
    """A straight path from X to Y, and a branch that leaves it, goes through these steps and is added back."""
    end = len(steps) + 1
    ax = canvas(ax, 1.6 * (end + 1), 1.7)
    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": 12, "color": INK}
    ax.plot([-0.3, end + 0.3], [1, 1], color=RED, linewidth=2.5, marker=">", markevery=[1])
    ax.plot([0.2, 0.2, end - 0.2, end - 0.2], [1, 0, 0, 0.72], color="0.5", marker="^", markevery=[3], zorder=1)
    for place, step in enumerate(steps, 1):
        ax.text(place, 0, step, bbox={"boxstyle": "round,pad=0.5", "fc": "white", "ec": BLUE}, **centred)
    ax.text(end - 0.2, 1, "+", bbox={"boxstyle": "circle", "fc": "white", "ec": INK}, **centred)
    ax.text(-0.45, 1, "$X$", **centred)
    ax.text(end + 0.5, 1, "$Y$", **centred)
    ax.set(xlim=(-0.6, end + 0.65), ylim=(-0.4, 1.4))
    ax.set_axis_off()
    return ax
