"""A drawing of an expression graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from chainrule.teaching.plots import BLUE, GREEN, INK, ORANGE, RED, canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_tape(
    tape: Sequence[tuple[str, Sequence[int]]],
    names: Mapping[int, str],
    notes: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Nodes (operation, parents) in a row, with an arc from each parent. `notes` are written under them."""
    ax = canvas(ax, 1.45 * len(tape), 2.6)
    boxes = []
    for k, (op, parents) in enumerate(tape):
        colour = ORANGE if k == len(tape) - 1 else GREEN if parents else BLUE
        frame = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": colour, "lw": 1.8}
        boxes.append(ax.text(k, 0, f"{k}: {names.get(k, op)}", ha="center", va="center", color=INK, bbox=frame))
        for parent in parents:
            arrow = {"arrowstyle": "-|>", "color": "0.45", "connectionstyle": f"arc3,rad={-0.4 * (k - parent > 1)}"}
            ends = {"patchA": boxes[parent].get_bbox_patch(), "patchB": boxes[k].get_bbox_patch()}
            ax.annotate("", (k, 0), (parent, 0), arrowprops=arrow | ends, zorder=4)
    for k, note in enumerate(notes):
        ax.text(k, -0.25, note, ha="center", va="top", color=RED)
    ax.set(xlim=(-0.5, len(tape) - 0.5), ylim=(-0.7, 1.1))
    ax.set_axis_off()
    return ax
