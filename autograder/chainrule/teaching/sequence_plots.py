"""Figures for the lessons on text and recurrence. They draw what they are given, and compute no layer themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from chainrule.teaching.diagrams import Point
from chainrule.teaching.plots import BLUE, GREEN, INK, ORANGE, RED, canvas
from chainrule.teaching.text import ALPHABET

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SYMBOLS = ALPHABET.replace(" ", "_").replace("\n", "¶")
"""The alphabet with its blanks made visible."""


def bigram_table(P: ArrayLike, title: str, ax: Axes | None = None) -> Axes:
    """P[a, b], the chance that the character b follows a."""
    from matplotlib.colors import PowerNorm

    chances = np.asarray(P, dtype=float)
    ax = canvas(ax, 6.2, 5.4)
    image = ax.imshow(chances, "Blues", PowerNorm(0.5, 0, 1))
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="probability")
    ax.set_xticks(range(len(SYMBOLS)), SYMBOLS, size=8)
    ax.set_yticks(range(len(SYMBOLS)), SYMBOLS, size=8)
    ax.tick_params(length=0)
    ax.set(title=title, xlabel="next character", ylabel="this character")
    return ax


def embedding_map(E: ArrayLike, ax: Axes | None = None) -> Axes:
    """Each character at its row of E, (V, d), scaled to length 1 and seen along the two axes that vary most."""
    rows = np.asarray(E, dtype=float)
    # Unscaled, the long row of one rare letter can take a whole axis for itself.
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    centred = rows - rows.mean(axis=0)
    places = centred @ np.linalg.svd(centred)[2][:2].T
    ax = canvas(ax, 6, 4.5)
    ax.scatter(places[:, 0], places[:, 1], s=0)
    for symbol, (x, y) in zip(SYMBOLS, places):
        colour = RED if symbol in "aeiou" else BLUE if symbol.isalpha() else INK
        ax.text(x, y, symbol, color=colour, size=13, weight="bold", ha="center", va="center")
    ax.set(xlabel="first principal direction", ylabel="second principal direction")
    return ax


def unrolled(steps: int = 4) -> Axes:
    """A recurrent network, drawn once for each step. The path from the first input to the last loss stands out."""
    nodes = {(0.0, 1.0): ("h0", BLUE)}
    arrows = []
    for t in range(steps):
        x = 1.6 * (t + 1)
        nodes |= {(x, 0): (f"$X_{t}$", BLUE), (x, 1): (f"$H_{t}$", GREEN), (x, 2): ("loss", ORANGE)}
        arrows += [
            ((x, 0.0), (x, 1.0), "$W^x$", t == 0),
            ((1.6 * t, 1.0), (x, 1.0), "$W^h$", t > 0),
            ((x, 1.0), (x, 2.0), "", t == steps - 1),
        ]
    return _flow(nodes, arrows)


def lstm_cell() -> Axes:
    """One step of an LSTM. The cell's own path stands out."""
    nodes: dict[Point, tuple[str, str]] = {
        (0, 3): ("$c$", BLUE),
        (1.5, 3): ("×", INK),
        (3.5, 3): ("+", INK),
        (7.5, 3): ("$c'$", ORANGE),
        (3.5, 2): ("×", INK),
        (5, 2): ("tanh", INK),
        (6.2, 2): ("×", INK),
        (7.5, 2): ("$h'$", ORANGE),
        (3.5, -0.2): ("$x$, $h$", BLUE),
    }
    gates = {(1.5, 1): ("forget $f$", (1.5, 3)), (2.9, 1): ("input $i$", (3.5, 2))}
    gates |= {(4.4, 1): ("candidate $g$", (3.5, 2)), (6.2, 1): ("output $o$", (6.2, 2))}
    nodes |= {place: (name, GREEN) for place, (name, _) in gates.items()}
    paths: list[list[Point]] = [[(3.5, 2), (3.5, 3), (5, 2), (6.2, 2), (7.5, 2)]]
    paths += [[(3.5, -0.2), place, target] for place, (_, target) in gates.items()]
    memory: list[Point] = [(0, 3), (1.5, 3), (3.5, 3), (7.5, 3)]
    return _flow(nodes, [(*ends, "", path is memory) for path in (memory, *paths) for ends in pairwise(path)])


def _flow(nodes: Mapping[Point, tuple[str, str]], arrows: Iterable[tuple[Point, Point, str, bool]]) -> Axes:
    """Boxes with a label and a colour, and arrows between them with a label and whether they stand out."""
    low, high = np.min(list(nodes), axis=0) - 0.4, np.max(list(nodes), axis=0) + 0.4
    ax = canvas(None, *(high - low))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    boxes = {}
    for place, (label, colour) in nodes.items():
        frame = {"boxstyle": "round,pad=0.45", "fc": (colour, 0.12), "ec": colour}
        boxes[place] = ax.text(*place, label, ha="center", va="center", size=12, color=INK, bbox=frame)
    for start, end, label, strong in arrows:
        style = {"arrowstyle": "-|>", "color": RED if strong else "0.55", "lw": 2.2 if strong else 1}
        ends = {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()}
        ax.annotate("", end, start, arrowprops=style | ends, zorder=4)
        ax.annotate(label, tuple(np.add(start, end) / 2), (3, 3), textcoords="offset points", color=INK)
    return ax
