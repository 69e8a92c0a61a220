"""Drawings of one neuron and of a network. Labels may hold Matplotlib's $maths$."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from chainrule.teaching.plots import BLUE, GREEN, INK, ORANGE, RED, canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]
# (k, i, j) is W[i, j] of layer k, counted from 0: from node j of column k to node i of column k + 1.
Edge = tuple[int, int, int]

RADIUS = 0.33
SPACING = 2.6


def neuron(
    inputs: Sequence[str] = ("$x_1$", "$x_2$", "$x_3$"),
    weights: Sequence[str] = ("$w_1$", "$w_2$", "$w_3$"),
    bias: str | None = "$b$",
    activation: str = "$f$",
    output: str = "$a$",
    ax: Axes | None = None,
) -> Axes:
    """Inputs, weighted and summed with a bias (None leaves it out), then passed through an activation."""
    top = max((len(inputs) - 1) / 2, 1.1)
    ax = _sheet(ax, (-0.6, 6.5), (-top - 0.5, top + 0.5))
    total, squash, end = (2.6, 0.0), (4.3, 0.0), (6.0, 0.0)
    for place, name, weight in zip(_column(0, len(inputs)), inputs, weights, strict=True):
        _node(ax, place, name, BLUE)
        _arrow(ax, place, total, weight, along=0.45)
    if bias is not None:
        ax.text(total[0], 1.25, bias, ha="center", va="center", size=12, color=INK)
        _arrow(ax, (total[0], 1.35), total)
    _arrow(ax, total, squash)
    _arrow(ax, squash, end)
    for place, name, colour, caption in (
        (total, r"$\Sigma$", GREEN, "sum"),
        (squash, activation, GREEN, "activation"),
        (end, output, ORANGE, "output"),
    ):
        _node(ax, place, name, colour)
        ax.text(place[0], -0.55, caption, ha="center", va="top", color=INK)
    return ax


def network(
    sizes: Sequence[int],
    node_labels: Sequence[Sequence[str]] | None = None,
    edge_labels: Mapping[Edge, str] | None = None,
    ax: Axes | None = None,
    *,
    titles: Sequence[str] | None = None,
    highlight: Collection[Edge] = (),
    edges: Collection[Edge] | None = None,
) -> Axes:
    """Columns of nodes, inputs first. `node_labels` has a list for each column, from the top down.

    The edge (k, i, j) goes from node j of column k to node i of column k + 1, as W[i, j] of layer k does.
    All of them are drawn, unless `edges` lists some. Those in `highlight` stand out.
    """
    columns = [_column(SPACING * k, size) for k, size in enumerate(sizes)]
    top = (max(sizes) - 1) / 2
    ax = _sheet(ax, (-0.9, columns[-1][0][0] + 0.9), (-top - 1, top + 0.5))
    for k, (before, after) in enumerate(pairwise(columns)):
        for (i, end), (j, start) in product(enumerate(after), enumerate(before)):
            if edges is None or (k, i, j) in edges:
                # Edges cross at their middles, so labels sit nearer the end that has more room.
                along = 0.5 if 1 in (len(before), len(after)) else 0.3 if len(before) >= len(after) else 0.7
                _arrow(ax, start, end, (edge_labels or {}).get((k, i, j), ""), along, (k, i, j) in highlight)
    if titles is None:
        titles = ["input", *["hidden"] * (len(sizes) - 2), "output"]
    for k, column in enumerate(columns):
        for i, place in enumerate(column):
            colour = BLUE if k == 0 else ORANGE if k == len(sizes) - 1 else GREEN
            _node(ax, place, node_labels[k][i] if node_labels and node_labels[k] else "", colour)
    for column, title in zip(columns, titles):
        ax.text(column[0][0], -top - 0.55, title, ha="center", va="top", color=INK)
    return ax


def _sheet(ax: Axes | None, xlim: Point, ylim: Point) -> Axes:
    width, height = xlim[1] - xlim[0], ylim[1] - ylim[0]
    inches = min(0.8, 9 / width, 5 / height)
    ax = canvas(ax, inches * width, inches * height)
    ax.set(xlim=xlim, ylim=ylim, aspect="equal")
    ax.set_axis_off()
    return ax


def _column(x: float, size: int) -> list[Point]:
    return [(x, (size - 1) / 2 - i) for i in range(size)]


def _node(ax: Axes, place: Point, label: str, colour: str) -> None:
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Circle

    tint = tuple(0.82 + 0.18 * np.array(to_rgb(colour)))
    ax.add_patch(Circle(place, RADIUS, facecolor=tint, edgecolor=colour, linewidth=1.6, zorder=3))
    ax.text(*place, label, ha="center", va="center", size=12, color=INK, zorder=4)


def _arrow(ax: Axes, start: Point, end: Point, label: str = "", along: float = 0.5, strong: bool = False) -> None:
    from matplotlib.patches import FancyArrowPatch

    a, b = np.array(start), np.array(end)
    rim = RADIUS * (b - a) / np.linalg.norm(b - a)
    arrow = FancyArrowPatch(tuple(a + rim), tuple(b - rim), arrowstyle="-|>", mutation_scale=10, shrinkA=0, shrinkB=1)
    arrow.set(color=RED if strong else "0.6", linewidth=2.2 if strong else 1, zorder=2 if strong else 1)
    ax.add_patch(arrow)
    if label:
        x, y = a + along * (b - a)
        ax.text(x, y, label, ha="center", va="center", size=11, color=INK, bbox={"fc": "white", "ec": "none", "pad": 1})
