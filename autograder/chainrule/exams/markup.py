"""A problem's text: paragraphs with `code` and $formulas$. One that is only formulas is set on a line of its own."""

import re
from collections.abc import Callable
from functools import lru_cache
from html import escape

from chainrule.exams.notation import MATHML, TEX, TEXT, Notation, typeset

_SPAN = re.compile(r"(\$[^$]+\$|`[^`]+`)")


def _sides(equation: str, notation: Notation) -> list[tuple[str, str]]:
    """Each side of a chain of equations, with the sign before it."""
    pieces = ["", *re.split("([=≈])", equation)]
    return [(sign, typeset(side.strip(), notation)) for sign, side in zip(pieces[::2], pieces[1::2])]


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip())]


def _is_display(paragraph: str) -> bool:
    return not re.sub(r"\$[^$]+\$", "", paragraph).strip()


def _spans(paragraph: str, maths: Callable[[str], str], code: str = "`%s`", words: Callable[[str], str] = str) -> str:
    return "".join(
        words(span) if index % 2 == 0 else maths(span[1:-1]) if span[0] == "$" else code % words(span[1:-1])
        for index, span in enumerate(_SPAN.split(paragraph))
    )


def equation_text(equation: str) -> str:
    return " ".join(f"{sign} {side}" for sign, side in _sides(equation, TEXT)).strip()


def as_text(text: str) -> str:
    lines = []
    for paragraph in _paragraphs(text):
        if _is_display(paragraph):
            lines.append("    " + ",   ".join(equation_text(span[1:-1]) for span in _SPAN.findall(paragraph)))
        else:
            lines.append(_spans(paragraph, equation_text))
    return "\n".join(lines)


def as_markdown(text: str) -> str:
    def maths(equation: str) -> str:
        joined = " ".join(f"{sign} {side}" for sign, side in _sides(equation, TEX))
        return "$" + joined.replace("≈", r"\approx").strip() + "$"

    return "\n\n".join(
        "&emsp;&emsp;" + _spans(paragraph, maths, words=lambda gap: gap and " &emsp;&emsp; ")
        if _is_display(paragraph)
        else _spans(paragraph, maths)
        for paragraph in _paragraphs(text)
    )


def _mathml(equation: str) -> str:
    """Browsers do not break MathML, so each side is an element of its own."""
    sides = (f"<mo>{sign}</mo>{side}" if sign else side for sign, side in _sides(equation, MATHML))
    return "<span>" + "<wbr>".join(f'<math displaystyle="true">{side}</math>' for side in sides) + "</span>"


@lru_cache(maxsize=8192)
def as_html(text: str) -> str:
    lines = []
    for paragraph in _paragraphs(text):
        tag = "<p class=display>" if _is_display(paragraph) else "<p>"
        lines.append(f"{tag}{_spans(paragraph, _mathml, '<code>%s</code>', escape)}</p>")
    return "\n".join(lines)
