"""One student's questions, set as their work is graded: a process for each core, and a confined worker for the code."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from msgspec.structs import replace

from chainrule.course import Course, Source
from chainrule.errors import Unreadable, UserError, fault_log
from chainrule.exams.paper import Question
from chainrule.grading.grader import Graded, Grader
from chainrule.grading.job import AssignmentJob
from chainrule.quiz import questions
from chainrule.quiz.bench import Bench, Sample, in_a_worker, in_this_process
from chainrule.quiz.excerpts import as_shown, functions_in
from chainrule.quiz.inputs import Inputs, inputs_for
from chainrule.quiz.questions import ANY, EVEN, Level
from chainrule.result import Result
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.find import Submission
from chainrule.submission.program import Program
from chainrule.submission.work import open_work
from chainrule.suite.declare import Exercise

Kind = Callable[[Bench, Sample, Level], Question | None]
KINDS: list[Kind] = [
    questions.trace,
    questions.shape,
    questions.changed_output,
    questions.line_at_fault,
    questions.convention,
]
_ABOUT_SHAPES = (questions.shape, questions.convention)
_MAX_USES = 3
"""Of one exercise of the student's, on one paper."""


def _equations_before(name: str, handout: Program) -> list[str]:
    """Those that define something. One with a derivative in it could be the answer."""
    end = stub.cell if (stub := handout.definition(name)) else 0
    prose = "\n".join(cell.source for cell in handout.cells if cell.kind == "markdown" and cell.number < end)
    return [tex for tex in re.findall(r"(?s)\$\$.+?\$\$", prose) if "=" in tex and r"\partial" not in tex]


@dataclass(frozen=True)
class Lesson:
    """What all the papers on one lesson are made from."""

    exercises: dict[str, Exercise]
    inputs: dict[str, Inputs]
    reference: Program
    given: set[str]
    specifications: dict[str, str]
    """For the exercises that have one right result: the heading and docstring that students got."""
    equations: dict[str, list[str]]
    """For those that are formulas: the lesson's definitions up to there, in TeX."""

    @classmethod
    def of(cls, course: Course, source: Source, job: AssignmentJob) -> "Lesson":
        criteria = job.criteria
        assert criteria.reference
        exercises = {name: exercise for name, exercise in criteria.suite.exercises.items() if not exercise.file}
        inputs = {
            name: inputs_for(exercise, criteria.reference.answers[name], criteria.public[name].cases)
            for name, exercise in exercises.items()
            if not exercise.value
        }
        handout = Program(read_cells(course.released(source.id).notebook))
        definitions = [statement.code for statement in handout.statements if statement.is_definition]
        given = {ast.dump(function) for code in definitions for _, function in functions_in(as_shown(code))}
        specifications = {name: "" for name, exercise in exercises.items() if exercise.value}
        for name, function in (found for code in definitions for found in functions_in(code)):
            # What a method keeps on `self` is the reference's own choice.
            is_fixed = name in exercises and not (exercises[name].judge or exercises[name].calls)
            if is_fixed and (text := ast.get_docstring(function)):
                heading = f"def {function.name}({', '.join(argument.arg for argument in function.args.args)}):"
                specifications[name] = "\n    ".join([heading, *filter(None, f'"""{text}"""'.split("\n"))])
        equations = {name: _equations_before(name, handout) for name in exercises if exercises[name].value}
        reference = Program([Cell("code", course.solution(source).read_text("utf-8"), 0)])
        return cls(exercises, inputs, reference, given, specifications, equations)


def _on_own_code(bench: Bench, names: list[str]) -> list[Question]:
    """One of each kind, as far as the code allows, and then more of those that it does."""
    uses: Counter[str] = Counter()
    asked: set[tuple[object, ...]] = set()

    def ask(kind: Kind) -> Question | None:
        fresh = sorted((name for name in names if uses[name] < _MAX_USES), key=uses.__getitem__)
        # These two draw on the same changes, so on the same lines one could give the other away.
        family = questions.changed_output if kind is questions.line_at_fault else kind
        for level in (EVEN, ANY):
            for name in fresh:
                for sample in bench.samples(name, kind in _ABOUT_SHAPES):
                    code = (family, *sample.excerpt.lines)
                    if code not in asked and (question := kind(bench, sample, level)):
                        uses[name] += 1
                        asked.add(code)
                        return question
        return None

    # The kinds that few functions allow choose first.
    found = {kind: question for kind in reversed(KINDS) if (question := ask(kind))}
    chosen = [found[kind] for kind in KINDS if kind in found]
    # Those kinds fill any places that are left, in two more rounds, each with calculations before shapes.
    again = sorted((kind for kind in KINDS if kind in found), key=lambda kind: kind in _ABOUT_SHAPES)
    more = filter(None, map(ask, again * 2))
    while len(chosen) < len(KINDS) and (question := next(more, None)):
        chosen.append(question)
    return chosen


def on_formulas(lesson: Lesson, count: int, random: Random) -> list[Question]:
    bench = Bench(lesson.reference, lesson.exercises, lesson.inputs, (), in_this_process, random)
    names = random.sample(list(lesson.specifications), len(lesson.specifications))
    chosen: dict[str, tuple[str, Question]] = {}
    # Two turns ask of each exercise once. Then comes each part of a result once, and at last any with new numbers.
    for turn, level in enumerate([EVEN, ANY, *[ANY] * 6 * count]):
        for name in names:
            if len(chosen) == count or (turn <= 1 and any(name == asked for asked, _ in chosen.values())):
                continue
            sample = next((sample for sample in bench.samples(name, False) if sample.excerpt.is_all_of(name)), None)
            if sample and (question := questions.formula(bench, sample, level, lesson.specifications[name])):
                must_differ = (name, question.ask) if turn < 4 * count else question.listings
                chosen[repr(must_differ)] = name, question
    if len(chosen) < count:
        raise UserError("None of this lesson's exercises can be worked out by hand, so it cannot have a quiz.")
    # In the lesson's order, an equation holds from the question at which it is shown.
    found, shown = [], 0
    for name, question in sorted(chosen.values(), key=lambda pair: list(lesson.exercises).index(pair[0])):
        equations = lesson.equations.get(name, [])
        found.append(replace(question, equations=equations[shown:]))
        shown = max(shown, len(equations))
    return found


def numbered(found: Iterable[Question]) -> list[Question]:
    return [replace(question, name=f"q{number}") for number, question in enumerate(found, 1)]


@dataclass(frozen=True)
class Set(Graded):
    """The questions that were set for one student."""

    questions: list[Question] = field(default_factory=list)


@dataclass(frozen=True)
class Setter(Grader):
    """A grader in all but what it makes of the work, so that it is confined and shared among cores in the same way."""

    seeds: Mapping[str, str] = field(default_factory=dict)
    results: Mapping[str, Result] = field(default_factory=dict)
    """Of those whose work has been graded."""

    @cached_property
    def lesson(self) -> Lesson:
        assert self.terms.course
        assert self.terms.source
        assert isinstance(self.job, AssignmentJob)
        return Lesson.of(self.terms.course, self.terms.source, self.job)

    def _program(self, submission: Submission, stack: ExitStack) -> Program:
        result = self.results.get(submission.student)
        if submission.path.exists():
            with suppress(Unreadable):
                work = stack.enter_context(open_work(submission, self.lesson.exercises))
                return next((copy for copy in work.others if result and copy.file == result.file), work).program
        # The files have gone or changed since they were graded, and the record has kept each answer.
        answers = dict.fromkeys(exercise.code for exercise in (result.exercises if result else ()))
        return Program([Cell("code", code, number) for number, code in enumerate(answers, 1)])

    def grade_one(self, submission: Submission) -> Graded:
        lesson, launcher, random = self.lesson, self.launcher, Random(self.seeds[submission.student])
        result = self.results.get(submission.student)
        passed = {exercise.name for exercise in (result.exercises if result else ()) if exercise.status == "passed"}
        found, fault = [], ""
        try:
            with ExitStack() as stack:
                program = self._program(submission, stack)
                names = list(filter(program.started, lesson.exercises))
                names = sorted(random.sample(names, len(names)), key=lambda name: name not in passed)
                trace = stack.enter_context(in_a_worker(launcher))
                found = _on_own_code(
                    Bench(program, lesson.exercises, lesson.inputs, lesson.given, trace, random), names
                )
        except Exception as error:
            fault_log().exception("No questions were set on the work of %s.", submission.student)
            fault = f"{type(error).__name__}: {error}"
        if len(found) < len(KINDS):
            found += on_formulas(lesson, len(KINDS) - len(found), random)
        return Set(self.without_score(submission, "not_graded", fault).result, questions=numbered(found))
