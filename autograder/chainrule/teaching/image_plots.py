"""Figures for the lessons on images. They draw what they are given, and compute no layer themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from chainrule.teaching.plots import BLUE, GREEN, INK, ORANGE, canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Box = tuple[int, int, int, int]
"""Top row, left column, height and width."""


def gallery(
    images: Sequence[ArrayLike] | np.ndarray,
    titles: Sequence[object] = (),
    *,
    title: str = "",
    columns: int = 8,
    signed: bool = False,
) -> Figure:
    """Images, each (H, W), (1, H, W) or (3, H, W). With `signed`, red is positive and blue negative."""
    import matplotlib.pyplot as plt

    columns = max(1, min(columns, len(images)))
    rows, side = max(1, -(-len(images) // columns)), min(2.3, 9 / columns)
    height = rows * (side + 0.25 * bool(len(titles))) + 0.35 * bool(title)
    figure, axes = plt.subplots(rows, columns, figsize=(columns * side, height), layout="constrained", squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, image in zip(axes.flat, images):
        pixels = np.asarray(image, dtype=float)
        pixels = np.moveaxis(pixels, 0, -1) if pixels.ndim == 3 else pixels
        top = np.abs(pixels).max() or 1
        ax.imshow(pixels, "RdBu_r" if signed else "gray", vmin=-top if signed else 0, vmax=top)
    for ax, text in zip(axes.flat, titles):
        # A class's name comes from a folder, and may hold a $.
        ax.set_title(str(text), size=10, parse_math=False)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def grid(values: ArrayLike, title: str = "", boxes: Sequence[Box] = (), ax: Axes | None = None, pad: int = 0) -> Axes:
    """A small table of numbers or labels with some boxes marked, inside a grey border of `pad` zeros."""
    from matplotlib.patches import Rectangle

    cells = np.asarray(values)
    height, width = cells.shape
    ax = canvas(ax, 0.5 * (width + 2 * pad) + 0.3, 0.5 * (height + 2 * pad) + 0.6)
    for row in range(-pad, height + pad):
        for column in range(-pad, width + pad):
            inside = 0 <= row < height and 0 <= column < width
            value = cells[row, column] if inside else 0
            ax.add_patch(Rectangle((column, row), 1, 1, facecolor="white" if inside else "0.92", edgecolor="0.75"))
            text = value if isinstance(value, str) else f"{value + 0:.3g}"
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=INK if inside else "0.55")
    for (row, column, tall, wide), colour, dashes in zip(boxes, (BLUE, ORANGE, GREEN), ("-", "--", ":")):
        ax.add_patch(Rectangle((column, row), wide, tall, fc=(colour, 0.15), ec=colour, ls=dashes, lw=2.5))
    ax.set(xlim=(-pad - 0.1, width + pad + 0.1), ylim=(height + pad + 0.1, -pad - 0.1), aspect="equal", title=title)
    ax.set_axis_off()
    return ax
