"""`check --watch` in a terminal: one exercise at a time, with keys for hint, next and list."""

import sys
from dataclasses import dataclass
from pathlib import Path

from prompt_toolkit.shortcuts import clear

from chainrule.errors import Unreadable
from chainrule.report.terminal import MARKS, emit, exercise_text, has_colour, inert, points, result_text
from chainrule.result import ExerciseResult
from chainrule.student.checking import Checked, check_path, public_criteria
from chainrule.student.hints import hints_text, next_hints
from chainrule.student.locate import workspace_at
from chainrule.student.questions import reminder
from chainrule.student.watch import SAVED, events

_KEYS = "h hint   n next   l list   q quit      Checks again at each save."
_QUIT = ("q", "\x03", "\x04")


@dataclass
class Screen:
    path: Path
    assignment_name: str | None
    checked: Checked | None = None
    problem: str = ""
    """Why the work cannot be read."""
    current: str = ""
    listing: bool = False
    hints: str = ""

    @property
    def _left(self) -> list[ExerciseResult]:
        exercises = self.checked.result.exercises if self.checked else []
        return [exercise for exercise in exercises if exercise.status != "passed"]

    def check(self) -> None:
        try:
            self.checked = check_path(self.path, self.assignment_name)
        except Unreadable as error:
            self.checked, self.problem = None, str(error)
        left = [exercise.name for exercise in self._left]
        if self.checked and self.current not in left:
            self.current, self.hints = next(iter(left), ""), ""

    def hint(self) -> None:
        if self.checked and self.current:
            assignment = self.checked.assignment
            exercise = public_criteria(assignment).suite.exercises.get(self.current)
            if exercise and exercise.hints:
                self.hints = hints_text(exercise, next_hints(assignment, exercise), "Press h")
            else:
                self.hints = "This one has no hints."

    def advance(self) -> bool:
        """To the next exercise that does not pass or, after the last, to the next assignment. True for the latter."""
        self.listing, self.hints = False, ""
        if left := [exercise.name for exercise in self._left]:
            self.current = left[(left.index(self.current) + 1) % len(left)]
        elif self.checked:
            done = self.checked.assignment
            folder = (self.path if self.path.is_dir() else self.path.parent).resolve()
            around = workspace_at(folder) or workspace_at(folder.parent)
            if later := [assignment for assignment in around if assignment.id > done.id]:
                self.path, self.assignment_name = later[0].folder, None
                return True
            self.hints = "There is no later assignment here."
        return False

    def text(self, colour: bool) -> str:
        if not self.checked:
            return f"{inert(self.problem)}\n\n{_KEYS}"
        assignment, result, blank = self.checked
        if not result.exercises:
            return f"{result_text(assignment.id, result)}\n\n{_KEYS}"
        marks = "".join(MARKS[exercise.status] for exercise in result.exercises)
        parts = [inert(f"{assignment.id}: {result.file}   {points(result)}   {marks}")]
        if self.listing:
            width = max(len(exercise.name) for exercise in result.exercises)
            rows = [
                f"{'>' if exercise.name == self.current else ' '} "
                + exercise_text(exercise, width, colour).partition("\n")[0]
                for exercise in result.exercises
            ]
            parts.append("\n".join(rows))
        else:
            shown = [exercise_text(exercise, 0, colour) for exercise in self._left if exercise.name == self.current]
            parts += shown or ["Every exercise passes. Press n for the next assignment."]
        parts += [self.hints, *(inert(flag.text) for flag in result.flags), reminder(blank) if blank else "", _KEYS]
        return "\n\n".join(filter(None, parts))

    def run(self) -> None:
        while self._follow():
            pass

    def _follow(self) -> bool:
        """Until the student quits, or moves on to another assignment, which gives True."""
        for event in events(self.path, with_keys=True):
            if event in _QUIT:
                break
            if event == SAVED:
                self.check()
            elif event == "h":
                self.hint()
            elif event == "l":
                self.listing = not self.listing
            elif event == "n" and self.advance():
                return True
            clear()
            emit(self.text(has_colour(sys.stdout)), sys.stdout)
        return False
