"""Yours, expected and their difference as shaded grids. Shades are translucent, so that they suit any theme."""

import math
from html import escape

from chainrule.result import Comparison

_CELL = "padding:1px 7px;text-align:right;font:12px ui-monospace,monospace;color:inherit"


def _grid(caption: str, rows: list[list[float]], scale: float, wrong: list[list[bool]]) -> str:
    def cell(number: float, is_wrong: bool) -> str:
        depth = 0.45 * abs(number) / scale if math.isfinite(number) else 0.45
        shade = f"rgba({'60,130,230' if number < 0 else '235,140,40'},{depth:.2f})"
        mark = ";font-weight:bold;text-decoration:underline" if is_wrong else ""
        return f'<td style="{_CELL};background:{shade}{mark}">{number:.4g}</td>'

    marks = wrong or [[False] * len(row) for row in rows]
    body = "".join(f'<tr style="background:none">{"".join(map(cell, *pair))}</tr>' for pair in zip(rows, marks))
    table = f'<table style="border-collapse:collapse;margin:0;table-layout:auto">{body}</table>'
    return f'<div><div style="opacity:.75;font-size:12px">{escape(caption)}</div>{table}</div>'


def picture(comparison: Comparison) -> str:
    """HTML. Wrong elements are underlined as well as shaded."""

    def scale(*grids: list[list[float]]) -> float:
        return max([1e-300, *(abs(x) for grid in grids for row in grid for x in row if math.isfinite(x))])

    yours, expected = ([list(map(float, row)) for row in grid] for grid in (comparison.yours, comparison.expected))
    shared, wrong = scale(yours, expected), comparison.wrong
    grids = [_grid(f"your {comparison.title}", yours, shared, wrong), _grid("expected", expected, shared, [])]
    if wrong:
        difference = [[a - b if off else 0.0 for a, b, off in zip(*rows)] for rows in zip(yours, expected, wrong)]
        grids.append(_grid("difference", difference, scale(difference), []))
    return f'<div style="display:flex;flex-wrap:wrap;gap:4px 18px;margin:6px 0">{"".join(grids)}</div>'
