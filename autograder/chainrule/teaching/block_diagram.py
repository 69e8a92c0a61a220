"""A drawing of a pre-norm transformer: the residual stream, and the two branches of a block."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from chainrule.teaching.plots import BLUE, GREEN, INK, ORANGE, canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_block(ax: Axes | None = None) -> Axes:
    ax = canvas(ax, 10, 2.8)
    ax.set(xlim=(-1, 14.6), ylim=(-1, 2.2))
    ax.axis("off")

    def box(x: float, y: float, text: str, colour: str, shape: str = "round,pad=0.45") -> None:
        ax.text(x, y, text, ha="center", va="center", bbox={"boxstyle": shape, "fc": "white", "ec": colour, "lw": 2})

    def arrow(start: tuple[float, float], end: tuple[float, float], width: float = 1.2) -> None:
        ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": INK, "lw": width, "shrinkA": 0}, zorder=1)

    box(0, 0, "embedding\n+ position", BLUE)
    for fork, norm, layer in (2.0, "norm$_1$", "attention"), (6.9, "norm$_2$", "MLP"):
        join = fork + 3.9
        ax.plot([fork, fork], [0, 1.2], [fork + 2.6, join], [1.2, 1.2], color=INK, lw=1.2)
        arrow((fork, 1.2), (fork + 0.55, 1.2))
        arrow((fork + 1, 1.2), (fork + 2.25 - 0.035 * (len(layer) - 3), 1.2))
        arrow((join, 1.2), (join, 0.2))
        box(fork + 1, 1.2, norm, GREEN)
        box(fork + 2.65, 1.2, layer, ORANGE)
        box(join, 0, "+", INK, "circle,pad=0.25")
    for start, end in pairwise([0.2, 5.7, 10.6, 11.9, 13.35]):
        arrow((start, 0), (end, 0), 2.5)
    box(12.3, 0, "norm", GREEN)
    box(13.9, 0, "linear:\nlogits", BLUE)
    for x, name in (2.0, "$X$"), (6.9, "$U$"), (11.2, "$Y$"):
        ax.text(x, -0.15, name, ha="center", va="top", size=13)
    ax.text(3.9, -0.18, "the residual stream", ha="center", va="top", color="0.4")
    ax.plot([1.5, 11.5, 11.5, 1.5, 1.5], [-0.7, -0.7, 1.8, 1.8, -0.7], "--", color="0.6", lw=1)
    ax.text(6.5, 1.88, "one block, repeated", ha="center", color="0.4")
    return ax
