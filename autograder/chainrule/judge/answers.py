"""Scoring the items that a suite declares, by calling the student's answers in a worker."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import takewhile
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from chainrule.diagnosis.code import BANNED
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.errors import fault_log
from chainrule.judge import verdict
from chainrule.judge.answer_file import score_file
from chainrule.judge.comparison import side_by_side
from chainrule.judge.credit import credit
from chainrule.judge.criteria import Criteria, Item
from chainrule.judge.pytest_functions import run_pytest_function
from chainrule.judge.retry import RetryWithReferences
from chainrule.judge.scoring import Scorer
from chainrule.judge.without import FORBIDDEN, forbidden_use
from chainrule.result import ExerciseResult
from chainrule.sandbox.methods import served_for
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.protocol import Fault
from chainrule.sandbox.session import Code, Session, Stopped
from chainrule.submission.helpers import helpers_of
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.versions import other_versions
from chainrule.submission.work import Work
from chainrule.suite.compare import Mismatch
from chainrule.suite.declare import Exercise
from chainrule.suite.load import PytestFunction, Suite
from chainrule.trials import Trials


class Answers(Struct, dict=True):
    criteria: Criteria
    work: Work
    launcher: Launcher
    live: bool = False
    """The worker already holds the definitions, and `work` is only what they were made from."""
    trials: dict[str, Trials] = field(default_factory=dict)
    """Each exercise's public trials, from the last time that it ran."""
    causes: dict[str, Cause | None] = field(default_factory=dict)
    _stopped_at: list[Fault] = field(default_factory=list)
    """Where answers have run out of time."""
    _read: dict[str, ExerciseResult | None] = field(default_factory=dict)
    _hung: set[str] = field(default_factory=set)
    _only_at_edges: set[str] = field(default_factory=set)
    """The answers that pass every ordinary case, but not every other."""

    @property
    def program(self) -> Program:
        return self.work.program

    def session(self, tests: Collection[str], served: Collection[str] = ()) -> Session:
        """A worker with the code that `tests` need. The `served` answers come from the reference."""
        criteria = self.criteria
        functions: dict[str, Any] = {}
        values: dict[str, Any] = {}
        for name in served:
            assert criteria.reference
            answer = criteria.reference.answers[name]
            if criteria.suite.exercises[name].calls:
                own_first = global_of(name) in map(global_of, tests) and name not in self._hung
                functions |= served_for(name, answer, served, own_first)
            else:
                (values if criteria.suite.exercises[name].value else functions)[name] = answer
        statements = [] if self.live else self.program.needed(criteria.wanted(self.program, tests))
        helpers = helpers_of(self.program, statements, self.work.folder, criteria.names)
        code = Code(
            statements,
            self.program.cells,
            self.work.folder,
            [name for name in criteria.names if not self.program.started(name)],
            BANNED,
            functions,
            values,
            helpers,
            self.program.origin,
            self.program.errors_end_cells,
            self.program.faults,
        )
        return Session(self.launcher, code, criteria.limits.seconds)

    def results(self, tests: list[str]) -> list[ExerciseResult]:
        """Each test's best, over the versions of the work."""
        return [self._best(result) for result in self.as_they_stand(tests)]

    def _best(self, best: ExerciseResult) -> ExerciseResult:
        name = best.name
        if best.status in ("passed", "not_graded") or self.live or self._is_file(name):
            return best
        for index, other in enumerate(self.other_versions(name, self.criteria.wanted(self.program, [name]))):
            (result,) = other.as_they_stand([name])
            # On a tie, the student is told what their last check told them, unless it found nothing to check.
            seen = index == 0 and result.status != "not_started" and not other.program.errors_end_cells
            if result.status in ("passed", "not_graded"):
                return result
            if result.score > best.score or (result.score == best.score and seen):
                best = result
        return best

    def best_version(self, test: str) -> "Answers":
        """For a caller that runs the code itself, and so only once: the first version in which a test passes."""
        if test not in self.criteria.suite.tests:
            return self
        versions = [self, *self.other_versions(test, self.criteria.wanted(self.program, [test]))]
        passing = (version for version in versions if version.as_they_stand([test])[0].status == "passed")
        return next(passing, self) if len(versions) > 1 else self

    def other_versions(self, test: str, names: Collection[str]) -> Iterator["Answers"]:
        for version in other_versions(self.program, test, names):
            work = replace(self.work, program=version)
            yield Answers(self.criteria, work, self.launcher, _stopped_at=self._stopped_at)

    def as_they_stand(self, tests: list[str]) -> list[ExerciseResult]:
        """In this version of the work alone."""
        needed = {*tests, *(used for name in tests for used in self._uses(name))}
        results = self._attempt([name for name in self.criteria.suite.tests if name in needed])
        failed = [name for name in tests if results[name].status == "failed" and results[name].mistake != FORBIDDEN]
        uses = {name: self._replaceable(name) for name in failed}
        if self.criteria.reference:
            results = RetryWithReferences(self.criteria, self._attempt).retry(results, uses)
        else:
            results |= {name: self._blocked(results[name], [results[used] for used in uses[name]]) for name in uses}
        for name in uses:
            later = (used for used in self._uses(name) if used not in self._earlier(name))
            broken = next((used for used in later if results[used].status == "failed"), None)
            if broken and results[name].status == "failed":
                results[name].advice += [f"It uses your `{broken}`, which fails too, and is not an earlier exercise."]
        return [self._with_code(results[name]) for name in tests]

    def _is_file(self, name: str) -> bool:
        """A variable in the notebook can have a file exercise's name, and has nothing to do with it."""
        return bool(getattr(self.criteria.suite.tests[name], "file", None))

    @cached_property
    def _modules(self) -> list[Program]:
        """The student's own, which can hold answers too."""
        active = [statement for statement in self.program.statements if statement in self.program.dependencies.active]
        return [helper.program for helper in helpers_of(self.program, active, self.work.folder, ()).values()]

    def _uses(self, name: str) -> list[str]:
        """The other exercises that an answer rests on."""
        called = [] if self._is_file(name) else getattr(self.criteria.suite.tests[name], "methods", None) or [name]
        parts = [part for answer in called for part in self.program.parts(answer)]
        for module in self._modules:
            wanted = set(called).union(*(part.reads for part in parts))
            parts += [part for answer in wanted for part in module.parts(answer)]
        reads = set(map(global_of, called)).union(*(part.reads for part in parts))

        def is_used(other: str) -> bool:
            owner, _, method = other.partition(".")
            return owner in reads and (not method or other in called or any(method in p.attributes for p in parts))

        return [other for other in self.criteria.names if other != name and is_used(other)]

    def _earlier(self, name: str) -> set[str]:
        return set(takewhile(lambda other: other != name, self.criteria.suite.tests))

    def _replaceable(self, name: str) -> list[str]:
        """Those for which a reference may stand in. That of a later exercise could do this one's work."""
        earlier = self._earlier(name).difference(getattr(self.criteria.suite.tests[name], "without", ()))
        # Of two functions that only call each other, neither is rescued.
        return [other for other in self._uses(name) if other in earlier and name not in self._uses(other)]

    def _blocked(self, result: ExerciseResult, used: list[ExerciseResult]) -> ExerciseResult:
        """A helper that fails only at an edge cannot explain a failure on ordinary inputs."""
        broken = [helper.name for helper in used if helper.status != "passed"]
        culprits = [name for name in broken if name not in self._only_at_edges or result.name in self._only_at_edges]
        return verdict.blocked(result, culprits) if culprits else result

    def _attempt(self, tests: list[str], served: Collection[str] = ()) -> dict[str, ExerciseResult]:
        results: dict[str, ExerciseResult] = {}
        with self.session(tests, served) as session:
            for index, name in enumerate(tests):
                with self._contained(name, results):
                    if not served and self._would_hang(name, results):
                        raise Stopped("time")
                    results[name] = self._public(self.criteria.suite.tests[name], session, tests[index + 1 :])
            # Hidden cases go last, so that no text which feedback shows can have been copied from them.
            hidden = self.criteria.hidden or {}
            earning = [name for name in tests if name in hidden and results[name].score > 0 and not self._is_file(name)]
            for index, name in enumerate(earning):
                with self._contained(name, results, hidden=True):
                    exercise = self.criteria.suite.exercises[name]
                    results[name] = self._hidden(exercise, session, results[name], earning[index + 1 :])
        return results

    def _would_hang(self, name: str, results: dict[str, ExerciseResult]) -> bool:
        """Whether an answer uses one that timed out. It is then judged with the reference, without a second wait."""
        hung = {result.name for result in results.values() if result.mistake == "time-limit"}
        return self.criteria.reference is not None and bool(hung and hung.intersection(self._replaceable(name)))

    def _next_to_run(self, later: list[str]) -> Iterator[Exercise]:
        """Those that the worker is sure to be asked for next. After a time-out, each is decided as it comes."""
        for test in map(self.criteria.suite.tests.__getitem__, later):
            if self._hung or self._stopped_at or isinstance(test, PytestFunction) or test.file:
                return
            try:
                if not self._without_a_run(test):
                    yield test
            except Exception:  # It is raised again in that exercise's turn, and costs that one alone.
                return

    def _examine(self, exercise: Exercise, session: Session, hidden: bool, later: list[str]) -> tuple[Trials, str]:
        """Once a loop has cost a time limit, a brief run may prove that this answer would never get out of it."""
        if self._stopped_at:
            from chainrule.judge.endless import loops_at

            in_modules = (statement for module in self._modules for statement in module.statements)
            if loops := loops_at(self._stopped_at, [*self.program.reach(exercise.name), *in_modules]):
                try:
                    return self.criteria.examine(exercise, session, hidden, watched=loops)
                except Stopped as stop:
                    if stop.for_ever:
                        raise
        try:
            return self.criteria.examine(exercise, session, hidden, following=self._next_to_run(later))
        except Stopped as stop:
            # When a later answer ends the process, Windows drops the replies that are still unread.
            if sys.platform == "win32" and stop.reason == "crash" and any(self._next_to_run(later)):
                return self._examine(exercise, session, hidden, [])
            self._stopped_at += [stop.where] if stop.where else []
            raise

    @contextmanager
    def _contained(self, name: str, results: dict[str, ExerciseResult], hidden: bool = False) -> Iterator[None]:
        """A lost worker fails this test alone. A fault of ours is never a zero."""
        test = self.criteria.suite.tests[name]
        try:
            yield
        except Stopped as stop:
            seconds = self.criteria.limits.seconds * getattr(test, "slack", 1)
            self._hung.add(name)
            results[name] = verdict.stopped(test, Stopped(stop.reason) if hidden else stop, seconds)
        except Exception as error:
            fault_log().exception("%s was not graded.", name)
            results[name] = verdict.not_graded(test, f"the grader failed: {type(error).__name__}: {error}")

    def _without_a_run(self, test: Exercise) -> ExerciseResult | None:
        """The verdict, if reading the code is enough for one."""
        if test.name not in self._read:
            result = None
            if not self.live or self.program.mentions(test.name):
                result = verdict.from_the_code_alone(test, self.program, set(self.criteria.names))
            if not result and (cause := forbidden_use(test, self.program, self.work.folder, self._earlier(test.name))):
                result = verdict.verdict(test, 0, cause)
            self._read[test.name] = result
        return self._read[test.name]

    def _public(self, test: Exercise | PytestFunction, session: Session, later: list[str]) -> ExerciseResult:
        if isinstance(test, PytestFunction):
            session.begin()
            return run_pytest_function(test, session)
        if test.file:
            return score_file(test, self.criteria, self.work, session)
        if result := self._without_a_run(test):
            return deepcopy(result)
        trials, printed = self._examine(test, session, False, later)
        self.trials[test.name] = trials
        if (share := trials.once(credit, test, trials)) == 1:
            result = verdict.verdict(test, 1)
            if warning := next((trial.outcome.warning for trial in trials if trial.outcome.warning), None):
                result.advice = [f"Right, but NumPy warns on some inputs: {warning}."]
            return result
        evidence = Evidence(test, self.criteria.public[test.name], trials, self.program, session.faults)
        fault = evidence.example.outcome.fault
        undefined = fault and fault.kind == "NameError" and fault.missing == global_of(test.name)
        if undefined and not (
            self.live or self.program.started(test.name) or any(failed.star for failed in session.faults)
        ):
            return verdict.absent(test, self.program, set(self.criteria.names))
        if all(trial.case.label for trial in evidence.failed):
            self._only_at_edges.add(test.name)
        from chainrule.diagnosis.order import find_cause  # Right answers do without the rules.

        self.causes[test.name] = cause = find_cause(evidence)
        result = verdict.explained(evidence, share, cause)
        if isinstance(wrong := evidence.example.wrong, Mismatch):
            result.comparison = trials.once(side_by_side, wrong)
        if printed.strip():
            result.advice = ["It printed:\n" + "\n".join(printed[:400].strip().split("\n")[:6])]
        return result

    def _hidden(self, exercise: Exercise, session: Session, public: ExerciseResult, later: list[str]) -> ExerciseResult:
        trials, _ = self._examine(exercise, session, True, later)
        share = trials.once(credit, exercise, trials)
        if share * exercise.points >= public.score:
            return public
        return verdict.failed_in_private(exercise, trials, share)

    def _with_code(self, result: ExerciseResult) -> ExerciseResult:
        if self._is_file(result.name):
            return result
        definition, broken = self.program.definition(result.name), self.program.syntax_error(result.name)
        if broken and result.mistake == "syntax-error":
            return replace(result, code=broken[1].source, cell=broken[0], line=broken[1].line)
        if definition:
            return replace(result, code=definition.source, cell=definition.cell, line=definition.line)
        return result


def _score_answers(scorer: Scorer, names: list[str]) -> list[ExerciseResult]:
    return scorer.once(answers_of).results(names)


def answers_of(scorer: Scorer) -> Answers:
    return Answers(scorer.criteria, scorer.work, scorer.launcher, scorer.live)


def suite_items(suite: Suite) -> list[Item]:
    return [Item(test.name, test.points, _score_answers) for test in suite.tests.values()]
