"""One exercise's verdict as a notebook shows it. Colours are inherited, so it suits any theme."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from chainrule.report.picture import picture
from chainrule.report.terminal import MARKS, exercise_text, points
from chainrule.result import ExerciseResult

_ACCENTS = {"passed": "#2da44e", "failed": "#e5534b"}
_MONO = "white-space:pre-wrap;font:12px/1.5 ui-monospace,monospace"


def prose(text: str) -> str:
    """Escaped HTML, with `names` set as code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


@dataclass(frozen=True)
class Verdict:
    result: ExerciseResult
    hints: Sequence[str] = ()
    notes: Sequence[str] = ()
    """About the notebook, rather than the answer."""

    def __repr__(self) -> str:
        return "\n".join([exercise_text(self.result), *(f"  {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        result = self.result
        cause, _, evidence = result.message.partition("\n")
        parts = [f"<b>{MARKS[result.status]} {escape(result.name)}</b>&ensp;{points(result)}<div>{prose(cause)}</div>"]
        parts += [picture(result.comparison)] if result.comparison else []
        parts += [f'<div style="{_MONO}">{escape(text)}</div>' for text in (evidence, *result.advice) if text]
        parts += [f"<div><i>{prose(note)}</i></div>" for note in self.notes]
        # Each hint opens onto the next, so a student takes only as many as they need.
        hints = self.hints if result.status in ("failed", "not_started") else ()
        for number, hint in enumerate(hints, 1):
            summary = f'<summary style="cursor:pointer;opacity:.75;display:list-item">Hint {number}</summary>'
            parts.append(f"<details>{summary}{prose(hint)}")
        style = f"border-left:4px solid {_ACCENTS.get(result.status, '#999')};padding:2px 10px"
        return f'<div class="tex2jax_ignore" style="{style}">{"".join(parts)}{"</details>" * len(hints)}</div>'
