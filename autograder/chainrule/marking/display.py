"""Students' work and the instructor's cells, as HTML in which all text stays text."""

from collections.abc import Iterable
from html import escape

from chainrule.grading.answers import OwnCell
from chainrule.report.markup import markdown_html, output_html
from chainrule.submission.cells import Cell


def code_html(code: str) -> str:
    return f'<pre class="code">{escape(code)}</pre>' if code else ""


def cells_html(cells: Iterable[OwnCell]) -> str:
    """A text cell also goes as it was typed, since Markdown can swallow a part of it."""
    parts = []
    for cell in cells:
        if cell.kind == "code":
            parts += [code_html(cell.source), *map(output_html, cell.outputs)]
        else:
            parts.append(f'<div class="typeset">{markdown_html(cell.source, cell.pictures)}</div>')
            parts.append(f'<pre class="typed">{escape(cell.source)}</pre>')
    return "".join(parts)


def source_html(cell: Cell) -> str:
    return code_html(cell.source) if cell.kind == "code" else markdown_html(cell.source, cell.attachments)
