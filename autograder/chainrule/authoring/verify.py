"""The proofs that an assignment must pass before it is released."""

import pkgutil
import re
from collections.abc import Callable, Iterator
from typing import Any

from chainrule.authoring.mistakes import Mistake
from chainrule.authoring.oracle import consult
from chainrule.authoring.workings import write_out
from chainrule.errors import UserError
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import score_work
from chainrule.judge.without import WAYS
from chainrule.sandbox.local import Local
from chainrule.sandbox.observe import observe
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work
from chainrule.suite.calls import arguments_of
from chainrule.suite.compare import Wrong
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.fingerprint import alike, leaves
from chainrule.suite.key import ExerciseKey, KnownMistake, WorkedElement, size_of
from chainrule.suite.load import Suite, place_of
from chainrule.trials import Trial, assess, judge_outcomes, share_earned

ORACLE_CASES = 6
ORACLE_NUMBERS = 160
ORACLE_EFFORT = 500
_FORMULA_ADVICE = (
    "A formula's floats are SymPy symbols. In place of np.sqrt(X) write each(sp.sqrt, X), and so for exp and log. "
    "In place of a comparison or np.maximum use sp.Max or sp.Piecewise."
)


def _oracle_cases(exercise: Exercise, cases: list[Case]) -> list[Case]:
    """The smallest ordinary case, and other small ones. At a kink, the exercise's judge is the rule."""

    def kinds(case: Case) -> list[Any]:
        return [getattr(value, "dtype", None) for value in case.args.values()]

    first, *others = sorted(cases, key=lambda case: (bool(case.label), size_of(case)))
    small = [case for case in others if size_of(case) <= ORACLE_NUMBERS and kinds(case) == kinds(first)]
    return [first, *(case for case in small if not (case.layout or (case.label and exercise.judge)))][:ORACLE_CASES]


def verify_formula(
    exercise: Exercise, entry: ExerciseKey, formula: Callable[..., Any]
) -> tuple[set[str], list[WorkedElement]]:
    """Returns the methods that agree with the reference, and some elements written out term by term."""
    methods: set[str] = set()
    workings: list[WorkedElement] = []
    effort = 0
    for number, case in enumerate(_oracle_cases(exercise, entry.cases)):
        if number >= 2 and effort > ORACLE_EFFORT:
            break
        try:
            opinion = consult(formula, case)
        except Exception as error:
            fault = f"{exercise.name}: its formula fails{place_of(error, formula)}. {type(error).__name__}: {error}"
            raise UserError(f"{fault}\n{_FORMULA_ADVICE}") from None
        effort += opinion.effort
        workings += write_out(opinion, exercise.returns, entry.cases.index(case), brief=bool(workings))
        for method, result in opinion.results.items():
            try:
                assess(exercise, result, case)
            except Wrong as wrong:
                disagreement = f"{exercise.name}: {method} and the reference disagree."
                raise UserError(f"{disagreement} Judged as an answer, {method} is told: {wrong.message}") from None
            methods.add(method)
    return methods, workings


def try_answer(exercise: Exercise, entry: ExerciseKey, answer: Any) -> list[Trial]:
    """Judge an author's own code in this process, as a worker would have run it."""

    def function(*args: Any) -> Any:
        return exercise.probe(answer, *args) if exercise.probe else answer(*args)

    outcomes = observe(function, entry.calls, lambda frame: False)
    return judge_outcomes(exercise, entry.cases, outcomes)


def fingerprint_mistakes(exercise: Exercise, entry: ExerciseKey, mistakes: list[Mistake]) -> list[KnownMistake]:
    """Each must be caught, and be told apart from the others."""
    known: list[KnownMistake] = []
    for mistake in mistakes:
        trials = try_answer(exercise, entry, mistake.answer)
        title = f"{exercise.name}: the known mistake {mistake.id}"
        if share_earned(trials) == 1:
            raise UserError(f"{title} passes every case. Add a case that exposes it.")
        if any(case.random for case in entry.cases):
            # Random results have no fingerprint, so the judge has to do the naming.
            if mistake.id not in {trial.wrong.mistake for trial in trials if trial.wrong}:
                raise UserError(f"{title} is caught, but the judge never gives that id.")
            continue
        if not mistake.message:
            raise UserError(f"{title} has no docstring to explain it.")
        prints = [trial.fingerprint for trial in trials]
        for other in known:
            if all(map(alike, other.fingerprints, prints)):
                raise UserError(f"{title} behaves as {other.id} does on every case.")
        known.append(KnownMistake(mistake.id, mistake.message, prints))
    return known


def _design_faults(exercise: Exercise, entry: ExerciseKey) -> Iterator[str]:
    if not exercise.hints or isinstance(exercise.hints, str) or not all(hint.strip() for hint in exercise.hints):
        yield "needs a list of hints"
    if all(case.label for case in entry.cases):
        yield "needs an ordinary case"
    if exercise.calls and any(list(case.args) != arguments_of(exercise.calls) for case in entry.cases):
        yield f"needs cases with the arguments of its calls, in this order: {', '.join(arguments_of(exercise.calls))}"
    if not exercise.judge and (exercise.file or any(case.random for case in entry.cases)):
        yield "needs a judge, since its result cannot be compared with the reference's"
    results = tuple(case.expected for case in entry.cases)
    if not exercise.judge and any(not (abs(array) < float("inf")).all() for array in leaves(results)):
        yield "has a case for which the reference is not finite"


def verify_design(exercise: Exercise, entry: ExerciseKey) -> None:
    for fault in _design_faults(exercise, entry):
        raise UserError(f"{exercise.name} {fault}.")


def verify_stated(suite: Suite, stubs: Program) -> None:
    """Whatever an exercise is to be written without exists, and is named in the cell that the student fills in."""
    for name, exercise in suite.exercises.items():
        if isinstance(exercise.without, str):
            raise UserError(f"{name}: `without` needs a list.")
        numbers = {statement.cell for statement in stubs.statements if global_of(name) in statement.binds}
        text = " ".join(word for cell in stubs.cells if cell.number in numbers for word in cell.source.split())
        for entry in exercise.without:
            if entry not in WAYS and entry not in suite.exercises.keys() - {name} and not _is_in_a_library(entry):
                choices = f"another exercise, a function such as numpy.convolve, or one of: {', '.join(WAYS)}"
                raise UserError(f"{name}: `without` has {entry!r}, but each entry must be {choices}.")
            if not re.search(rf"\b{re.escape(entry)}\b", text):
                raise UserError(f"{name} is to be written without {entry}. Say so in its docstring, or in its cell.")


def _is_in_a_library(entry: str) -> bool:
    try:
        return "." in entry and callable(pkgutil.resolve_name(entry))
    except (ImportError, AttributeError, ValueError):
        return False


def verify_marks(criteria: Criteria, solved: Work, stubs: Work) -> None:
    """Through real workers, the lesson earns every point and its stubs earn none."""
    launcher = Local(criteria.suite.path, criteria.limits)
    for result in score_work(criteria, solved, launcher).exercises:
        if result.status != "passed" or result.graded_with:
            raise UserError(f"{result.name}: the solution fails. {result.message}")
    for result in score_work(criteria, stubs, launcher).exercises:
        if result.score > 0:
            raise UserError(f"{result.name}: the stub passes. Is its answer between the SOLUTION markers?")
