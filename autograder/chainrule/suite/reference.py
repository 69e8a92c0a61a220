"""The private side of an assignment: its reference solutions, and cases drawn afresh with them."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from msgspec import Struct, field

from chainrule.course import Course, Source
from chainrule.files import digest
from chainrule.suite.arguments import Arguments, encode_arguments
from chainrule.suite.declare import Case, Examiner, Exercise
from chainrule.suite.draw import Draw
from chainrule.suite.key import ExerciseKey
from chainrule.suite.load import run_module
from chainrule.values import pack, unpack


class Reference(Struct, frozen=True):
    answers: dict[str, Any]
    examiners: dict[str, Examiner] = field(default_factory=dict)
    """For answers that are files: further judges, by exercise, that need something students do not get."""


def load_solution(course: Course, source: Source, text: str | None = None) -> ModuleType:
    """Import solutions/NAME.py, or `text` in its place, so that private code can import from it."""
    package = sys.modules["solutions"] = ModuleType("solutions")
    package.__path__ = [str(course.root / "solutions")]
    return run_module(f"solutions.{source.stem}", course.solution(source), text)


def load_private(source: Source, name: str) -> dict[str, Any]:
    """The names that private/NAME.py defines, if there is such a file."""
    path = source.private / f"{name}.py"
    return vars(run_module(f"chainrule_{name}_{source.stem}", path)) if path.exists() else {}


def load_reference(source: Source, exercises: dict[str, Exercise], solution: ModuleType) -> Reference:
    answers = {
        name: source.private / exercise.file if exercise.file else getattr(solution, name.partition(".")[0])
        for name, exercise in exercises.items()
    }
    examiners = {
        name: examiner
        for name, examiner in load_private(source, "examiners").items()
        if name in exercises and exercises[name].file
    }
    return Reference(answers, examiners)


def call(exercise: Exercise, answer: Any, case: Case) -> Any:
    """What a trusted answer returns for a case, in the form that it would come from a worker."""
    ((args, _),) = Arguments(encode_arguments([case])).calls
    with np.errstate(all="ignore"):
        return unpack(pack(exercise.probe(answer, *args) if exercise.probe else answer(*args)))


def draw_entry(course: Course, exercise: Exercise, answer: Any, seed: str) -> ExerciseKey:
    def solution(assignment_id: str) -> ModuleType:
        source = Source(assignment_id, Path())
        # During a build, an assignment's own file is still the old one, or is not there yet.
        is_own = getattr(answer, "__module__", "") == f"solutions.{source.stem}"
        return sys.modules[answer.__module__] if is_own else load_solution(course, source)

    cases = list(exercise.cases(Draw(int(digest([seed, exercise.name]), 16), solution, exercise.shapes)))
    for case in cases:
        if not case.random and not exercise.file:
            case.expected = call(exercise, answer, case)
    return ExerciseKey(cases)
