"""Putting one exercise's verdict into words."""

import ast

from msgspec.structs import replace

from chainrule.diagnosis.code import BANNED, borrowed, why_undefined
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.localise import ORDINARY_PASS
from chainrule.diagnosis.show import call_of, calls_of, point_of, trace
from chainrule.result import ExerciseResult, Status
from chainrule.sandbox.session import Stopped
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.suite.compare import Mismatch, close
from chainrule.suite.declare import Exercise
from chainrule.suite.load import PytestFunction
from chainrule.trials import Trial

NEEDS_A_HUMAN = ("not-a-code-cell", "misspelt-name", "missing-module", "missing-file", "unreadable-score")


def verdict(test: Exercise | PytestFunction, share: float, cause: Cause | None = None, *lines: str) -> ExerciseResult:
    status: Status = "passed" if share == 1 else "failed"
    return ExerciseResult(
        name=test.name,
        status=status,
        score=share * test.points,
        max_score=test.points,
        mistake=cause.id if cause else None,
        message="\n".join([cause.message, *lines] if cause else lines),
    )


def not_started(test: Exercise | PytestFunction, message: str = "") -> ExerciseResult:
    return replace(verdict(test, 0, None, message or "Not started."), status="not_started", blank=not message)


def not_graded(test: Exercise | PytestFunction, because: str) -> ExerciseResult:
    return replace(verdict(test, 0, None, f"Not graded, because {because}"), status="not_graded")


def _letters(name: str) -> str:
    return name.rpartition(".")[2].lower().replace("_", "")


def from_the_code_alone(exercise: Exercise, program: Program, others: set[str]) -> ExerciseResult | None:
    """The verdict on an answer that is absent, or that borrows what it was meant to build."""
    name = exercise.name
    if program.started(name) and program.syntax_error(name) is None:
        packages = {package for statement in program.parts(name) for package in statement.imports}
        return next((verdict(exercise, 0, borrowed(package)) for package in BANNED if package in packages), None)
    return None if program.may_come_from_elsewhere(name) else absent(exercise, program, others)


def absent(exercise: Exercise, program: Program, others: set[str]) -> ExerciseResult:
    import difflib

    name = exercise.name
    if cause := why_undefined(name, program, {}):
        return verdict(exercise, 0, cause)
    # Rough work has many variables with names like an answer's, so these may differ only in case and underscores.
    is_written, likeness = (program.started, 1) if exercise.value else (program.has_function, 0.8)
    nearby = (stray for stray in program.binders if "." not in stray or global_of(stray) == global_of(name))
    strays = {_letters(stray): stray for stray in nearby if stray not in others and is_written(stray)}
    if similar := difflib.get_close_matches(_letters(name), strays, 1, likeness):
        message = f"There is no finished `{name}`, but there is a `{strays[similar[0]]}`. Is its name misspelt?"
        return verdict(exercise, 0, Cause("misspelt-name", message))
    stub = program.definition(name)
    if stub and stub.has_work_in_it:
        return not_started(exercise, "Not finished: it still raises NotImplementedError. Delete that line.")
    return not_started(exercise, "" if stub else f"Not started: there is no `{name}`.")


def stopped(test: Exercise | PytestFunction, stop: Stopped, seconds: float) -> ExerciseResult:
    if stop.reason == "crash":
        message = "Your code ended the Python process, by a crash or by a call such as os._exit."
        return verdict(test, 0, Cause("crash", message))
    message = f"Your code timed out: it was still running after {seconds:g} s. Look for a loop that never ends."
    if stop.for_ever:
        message = "Your code timed out: it is in a loop that never ends. See what should make that loop stop."
    return verdict(test, 0, Cause("time-limit", message), *(trace(stop.where) if stop.where else []))


def _written_out(evidence: Evidence) -> str | None:
    """The worst of the example's wrong elements that the key has term by term."""
    wrong, cases = evidence.example.wrong, evidence.entry.cases
    if not isinstance(wrong, Mismatch) or wrong.got.shape != wrong.expected.shape or not evidence.entry.workings:
        return None
    agree = close(wrong.got, wrong.expected)
    fitting = [
        working
        for working in evidence.entry.workings
        if cases[working.case] is evidence.example.case and working.part == wrong.part and not agree[working.element]
    ]
    if not fitting:
        return None
    worst = max(fitting, key=lambda working: abs(wrong.got[working.element] - wrong.expected[working.element]))
    return f"{worst.text}, but you returned {f'{wrong.got[worst.element]:.6g}'.replace('-', '−')}."


def _takes_the_case(evidence: Evidence) -> bool:
    """Whether the answer can be called on a probe's case as it stands."""
    definition = evidence.program.definition(evidence.exercise.name)
    if not definition or not isinstance(definition.node, ast.FunctionDef):
        return False
    return [argument.arg for argument in definition.node.args.args] == list(evidence.example.case.args)


def explained(evidence: Evidence, share: float, cause: Cause | None) -> ExerciseResult:
    """The cause if one is found, then a small counterexample or a traceback."""
    exercise, example = evidence.exercise, evidence.example
    fault = example.outcome.fault
    if fault and fault.kind == "NotImplementedError" and not evidence.program.started(exercise.name):
        return not_started(exercise)
    lines = []
    # After a definition that failed, the NameError that follows from it would only distract.
    knock_on = cause and cause.id in ("definition-failed", "syntax-error") and exercise.value
    if example.wrong and not knock_on and not (cause and cause.message == example.wrong.message):
        lines.append(_written_out(evidence) or example.wrong.message)
    if fault:
        lines += trace(fault)
    if example.case.label:
        # An ordinary case can fail in a minor way, by changing an argument.
        said = (cause and cause.says_ordinary_cases_pass) or any(trial.wrong for trial in evidence.ordinary)
        lines.append(f"{'' if said else ORDINARY_PASS + ' '}This one tests {example.case.label}.")
    if exercise.calls:
        lines.append(calls_of(exercise.calls, example.case))
    elif not exercise.probe or _takes_the_case(evidence):
        lines.append(evidence.trials.once(call_of, exercise.name, example.case))
    elif exercise.value and isinstance(example.wrong, Mismatch):
        lines.append(point_of(example.case))
    return verdict(exercise, share, cause, *lines)


def failed_in_private(exercise: Exercise, trials: list[Trial], share: float) -> ExerciseResult:
    """Says nothing of the hidden inputs, nor anything that the student's code could have copied from them."""
    worst = min((trial for trial in trials if trial.wrong), key=lambda trial: trial.minor)
    kind = f" that test {worst.case.label}" if worst.case.label else ""
    return verdict(
        exercise,
        share,
        None,
        f"The public cases pass, but fresh inputs of the same kind{kind} do not.",
        "Your code has to work for every input that the docstring allows.",
    )


def blocked(result: ExerciseResult, by: list[str]) -> ExerciseResult:
    names = " and ".join(f"`{name}`" for name in by)
    message = f"Blocked by {names}, which this uses. Fix that first; when graded, one mistake costs only once."
    return replace(result, status="blocked", mistake=None, message=message, comparison=None)
