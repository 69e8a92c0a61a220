"""One piece of work against one paper. The engine runs the answers, and judges the functions."""

import ast
from collections.abc import Container
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from chainrule.course import Limits
from chainrule.exams.following import mark_numbers
from chainrule.exams.form import described, in_form
from chainrule.exams.paper import LETTERS, Function, Numbers, Paper, Part, Problem, Question, result_of
from chainrule.judge import verdict
from chainrule.judge.answers import Answers, suite_items
from chainrule.judge.criteria import Criteria
from chainrule.result import ExerciseResult
from chainrule.sandbox.process import Launcher
from chainrule.submission.work import Work
from chainrule.suite.compare import Wrong, as_array, as_parts, require, require_close
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.key import ExerciseKey
from chainrule.suite.load import Suite
from chainrule.suite.reference import Reference
from chainrule.trials import Trial, Trials

# It turns fractions and SymPy numbers into floats, and every worker has it.
_AS_FLOATS = partial(np.asarray, dtype="float")


def exercise_of(problem: Function) -> tuple[Exercise, ExerciseKey]:
    cases = [Case(**{name: np.asarray(value) for name, value in inputs.items()}) for inputs in problem.inputs]
    for case, expected in zip(cases, problem.expected):
        case.expected = result_of(expected)
    returns = tuple(problem.returns) if len(problem.returns) > 1 else next(iter(problem.returns))
    exercise = Exercise(problem.name, lambda draw: cases, problem.points, (), returns, problem.shapes)
    return exercise, ExerciseKey(cases, problem.mistakes)


def _form_of(part: Part) -> tuple[Exercise, ExerciseKey]:
    """This passes whatever can be read as the part's numbers. They are judged when all have been read."""

    def judge(got: Any, case: Case) -> None:
        in_form(got, part.shape)

    exercise = Exercise(part.name, lambda draw: [], part.points, (), judge=judge, probe=_AS_FLOATS, value=True)
    return exercise, ExerciseKey([Case()])


def _short_answer(question: Question) -> tuple[Exercise, ExerciseKey]:
    def judge(got: Any, case: Case) -> None:
        if question.form == "choice":
            is_right = str(got).strip("(). ").upper() == LETTERS[int(question.answer[0])]
        else:
            try:
                numbers = np.asarray(got, float).ravel()
            except (TypeError, ValueError, OverflowError):
                raise Wrong(f"This should be numbers. The answer is {question.key}.", "wrong-form") from None
            # An eighth may be written with two decimals.
            is_right = numbers.size == len(question.answer) and np.allclose(numbers, question.answer, 0, 0.006)
        require(is_right, f"The answer is {question.key}.", f"quiz-{question.family}")

    probe = partial(np.asarray, dtype="object")
    exercise = Exercise(question.name, lambda draw: [], question.points, (), judge=judge, probe=probe, value=True)
    return exercise, ExerciseKey([Case()])


def _criteria(paper: Paper, limits: Limits) -> Criteria:
    pairs: list[tuple[Exercise, ExerciseKey]] = []
    answers: dict[str, Any] = {}
    for problem in paper.problems:
        if isinstance(problem, Function):
            pairs.append(exercise_of(problem))
            answers[problem.name] = problem.solve
        elif isinstance(problem, Question):
            pairs.append(_short_answer(problem))
            answers[problem.name] = ast.literal_eval(problem.key)
        else:
            pairs += map(_form_of, problem.parts)
            answers |= {part.name: problem.answer(part)[()] for part in problem.parts}
    suite = Suite(Path(), {exercise.name: exercise for exercise, _ in pairs})
    key = {exercise.name: entry for exercise, entry in pairs}
    return Criteria(suite, key, limits, reference=Reference(answers), items=suite_items(suite))


class Script:
    """What a student's answers came to, when they were run."""

    def __init__(self, paper: Paper, work: Work, launcher: Launcher, limits: Limits) -> None:
        self.paper = paper
        self._criteria = _criteria(paper, limits)
        answers = Answers(self._criteria, work, launcher)
        self._results = {result.name: result for result in answers.as_they_stand(list(paper.names))}
        self._trials = answers.trials
        for problem in paper.problems:
            names = problem.names
            # A question has one version, or a student could tick every option, each in a cell of its own.
            versions = iter(()) if isinstance(problem, Question) else answers.other_versions(names[-1], names)
            # Each other version is tried whole, and then every part seen so far is tried by itself.
            parts = [([self._results[name]], answers.trials) for name in names]
            while not self._is_right(problem) and (other := next(versions, None)):
                results = other.as_they_stand(names)
                parts += [([result], other.trials) for result in results]
                for offered, trials in [(results, other.trials), *parts]:
                    self._take_if_better(problem, offered, trials)

    def _is_right(self, problem: Problem | Question) -> bool:
        return all(result.status == "passed" for result in self._marked(problem))

    def _take_if_better(
        self, problem: Problem | Question, offered: list[ExerciseResult], trials: dict[str, Trials]
    ) -> None:
        """A part's marks can rest on the other parts, so the problem's total decides."""
        kept, before = (self._results, self._trials), sum(result.score for result in self._marked(problem))
        self._results = self._results | {result.name: result for result in offered}
        self._trials = self._trials | {result.name: trials.get(result.name, Trials()) for result in offered}
        if sum(result.score for result in self._marked(problem)) <= before:
            self._results, self._trials = kept

    def _marked(self, problem: Problem | Question, follow: bool = True) -> list[ExerciseResult]:
        if isinstance(problem, Question):
            return [self._results[problem.name]]
        return [self._function(problem)] if isinstance(problem, Function) else self._numbers(problem, follow)

    def written(self, problem: Numbers) -> dict[str, np.ndarray]:
        readable = (part for part in problem.parts if self._results[part.name].status == "passed")
        return {part.name: in_form(self._trials[part.name][0].got, part.shape) for part in readable}

    def outputs(self, problem: Function) -> np.ndarray | None:
        """All that a wrong function returned, in the order of `Function.flat`."""
        trials = self._trials.get(problem.name)
        if not trials or self._results[problem.name].score > 0:
            return None
        try:
            return np.concatenate([as_array(part).ravel() for trial in trials for part in _parts(problem, trial)])
        except Wrong:
            return None

    def results(self, without_follow_through: Container[int] = ()) -> list[ExerciseResult]:
        problems = enumerate(self.paper.problems)
        return [
            result
            for index, problem in problems
            for result in self._marked(problem, index not in without_follow_through)
        ]

    def _function(self, problem: Function) -> ExerciseResult:
        """Of several results, each earns its share."""
        result, trials = self._results[problem.name], self._trials.get(problem.name)
        if result.status != "failed" or result.score > 0 or len(problem.returns) == 1 or not trials:
            return result

        def is_right(index: int) -> bool:
            try:
                for trial in trials:
                    require_close(_parts(problem, trial)[index], trial.case.expected[index])
            except Wrong:
                return False
            return True

        right = [name for index, name in enumerate(problem.returns) if is_right(index)]
        advice = [f"Your {' and '.join(right)} {'is' if len(right) == 1 else 'are'} right."] if right else []
        score = round(problem.points * len(right) / len(problem.returns), 6)
        return msgspec.structs.replace(result, score=score, advice=[*advice, *result.advice])

    def _numbers(self, problem: Numbers, follow: bool) -> list[ExerciseResult]:
        marks = mark_numbers(problem, self.written(problem), follow)
        results = []
        for part in problem.parts:
            read, trials = self._results[part.name], self._trials.get(part.name)
            if mark := marks.get(part.name):
                judged = verdict.verdict(self._criteria.suite.tests[part.name], mark.share, mark.cause, mark.evidence)
                advice = [*read.advice, *filter(None, [mark.advice])]
                read = msgspec.structs.replace(judged, advice=advice, code=read.code, cell=read.cell, line=read.line)
            elif trials and (fault := trials[0].outcome.fault) and fault.kind in ("TypeError", "ValueError"):
                read = msgspec.structs.replace(
                    read, mistake="wrong-form", message=f"This should be {described(part.shape)}."
                )
            results.append(read)
        return results


def _parts(problem: Function, trial: Trial) -> list[Any]:
    return [trial.got] if len(problem.returns) == 1 else as_parts(trial.got, count=len(problem.returns))
