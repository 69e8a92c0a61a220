"""One exercise's verdict as a notebook shows it. Colours are inherited, so it suits any theme."""

from dataclasses import dataclass
from html import escape

from chainrule.report.terminal import MARKS, exercise_text, points
from chainrule.result import ExerciseResult

_ACCENTS = {"passed": "#2da44e", "failed": "#e5534b"}


@dataclass(frozen=True)
class Verdict:
    result: ExerciseResult

    def __repr__(self) -> str:
        return exercise_text(self.result)

    def _repr_html_(self) -> str:
        result = self.result
        body = escape("\n".join(filter(None, [result.message, *result.advice])))
        return (
            f'<div style="border-left:4px solid {_ACCENTS.get(result.status, "#999")};padding:2px 10px">'
            f"<b>{MARKS[result.status]} {escape(result.name)}</b>&ensp;{points(result)}"
            f'<div style="white-space:pre-wrap">{body}</div></div>'
        )
