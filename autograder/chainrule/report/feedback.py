"""All that one student is told about one assignment. Nothing that is for staff has a place in it."""

import re
from collections.abc import Iterator
from textwrap import indent

from msgspec import Struct

from chainrule.report.terminal import MARKS, inert
from chainrule.result import ExerciseResult, Status


def out_of(score: float, max_score: float) -> str:
    """To two places, as grades are exported."""
    return f"{round(score, 2):g}/{round(max_score, 2):g}"


class FeedbackItem(Struct, frozen=True):
    name: str
    score: float | None
    """None while it waits for a person."""
    max_score: float
    test: ExerciseResult | None = None
    remark: str = ""
    comment: str = ""
    question: str = ""
    """This and a marker's comment are in Markdown."""

    @property
    def status(self) -> Status:
        if self.score is None:
            return "not_graded"
        if self.test and self.test.score == self.score and self.test.status != "not_graded":
            return self.test.status
        return "passed" if self.score >= self.max_score else "failed"

    @property
    def is_partly_right(self) -> bool:
        return 0 < (self.score or 0) < self.max_score

    @property
    def sign(self) -> str:
        return "◐" if self.is_partly_right else MARKS[self.status]

    @property
    def points(self) -> str:
        return "not marked yet" if self.score is None else out_of(self.score, self.max_score)


class FeedbackSection(Struct, frozen=True):
    title: str
    items: list[FeedbackItem]

    @property
    def points(self) -> str:
        if any(item.score is None for item in self.items):
            return "not marked yet"
        return out_of(sum(item.score or 0 for item in self.items), sum(item.max_score for item in self.items))


class Feedback(Struct, frozen=True, kw_only=True):
    assignment: str
    about: str
    """Whose work, and which file."""
    score: float | None
    """None unless it is final."""
    max_score: float
    notes: list[str]
    lateness: str = ""
    sections: list[FeedbackSection] = []
    comments: dict[str, str] = {}
    """A marker's, in Markdown, on cells that have no points of their own."""
    next_steps: list[str] = []

    @property
    def title(self) -> str:
        grade = "no final grade yet" if self.score is None else out_of(self.score, self.max_score)
        return f"{self.assignment}: {grade}"


def _as_text(line: str) -> str:
    """In Markdown, with `code` left as it is."""
    parts = re.split(r"(`[^`\n]+`)", line)
    parts[::2] = (re.sub(r"[\\`*$<\[]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", part) for part in parts[::2])
    return "".join(parts)


def feedback_parts(feedback: Feedback, markdown: bool = False) -> Iterator[str]:
    """The page as text, for where a page cannot go: its head, and then each section. It has no code."""
    text = _as_text if markdown else str

    def heading(level: int, words: str) -> str:
        return f"{'#' * level} {text(words)}" if markdown else words

    def joined(paragraphs: list[str]) -> str:
        return inert("\n\n".join(filter(None, paragraphs)))

    head = [heading(1, feedback.title), *map(text, [feedback.about, *feedback.notes, feedback.lateness])]
    if feedback.next_steps:
        head += [heading(2, "What to do next"), "\n".join(f"- {text(step)}" for step in feedback.next_steps)]
    for name, comment in feedback.comments.items():
        head += [heading(2, f"A marker's comment on {name}"), comment]
    yield joined(head)
    for section in feedback.sections:
        paragraphs = [heading(2, f"{section.title}: {section.points}")]
        for item in section.items:
            paragraphs += [heading(3, f"{item.sign} {item.name}: {item.points}"), text(item.remark)]
            paragraphs += [indent(item.question, "> ", lambda line: True), item.comment]
            if test := item.test:
                cause, _, evidence = test.message.partition("\n")
                paragraphs += [text(cause), indent(evidence, "    "), *map(text, test.advice)]
        yield joined(paragraphs)
