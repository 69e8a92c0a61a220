"""Fresh problems with an instant verdict. Typed text is read as arithmetic, and is never run."""

import inspect
import os
import random
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from chainrule.diagnosis.evidence import Evidence
from chainrule.diagnosis.order import find_cause
from chainrule.errors import UserError
from chainrule.exams.drills import TOPICS
from chainrule.exams.following import Mark, mark_numbers
from chainrule.exams.form import in_form
from chainrule.exams.formula import BadFormula, evaluate, number
from chainrule.exams.markup import as_markdown, as_text
from chainrule.exams.notebook import question, rounding
from chainrule.exams.paper import Function, Numbers, Part, Problem
from chainrule.exams.scoring import exercise_of
from chainrule.exams.setting import set_problem
from chainrule.judge.credit import credit
from chainrule.report.terminal import MARKS, emit, inert
from chainrule.sandbox.protocol import Outcome
from chainrule.submission.program import Program
from chainrule.suite.compare import Wrong, as_array, worst
from chainrule.suite.declare import Case
from chainrule.trials import judge_outcomes
from chainrule.values import pack

_MAX_TYPED = 300
_SPELLINGS = {
    r"\b(np|numpy|math|sp|sympy)\.": "",
    r"\^": "**",
    "²": "**2",
    "−": "-",
    "[·×]": "*",
    r"\bln\b": "log",
    r"\barctan\b": "atan",
    r"σ|\bsigma\b": "sigmoid",
}


def typed(text: str, values: dict[str, Any]) -> Any:
    """Raises `BadFormula`, with what to type instead."""
    if len(text) > _MAX_TYPED:
        raise BadFormula(f"An answer can have {_MAX_TYPED} characters at most.")
    for spelling, standard in _SPELLINGS.items():
        text = re.sub(spelling, standard, text)
    try:
        return evaluate(text, values)
    except (ValueError, TypeError, RecursionError):
        raise BadFormula("That cannot be worked out.") from None


def _typed_numbers(text: str) -> list[Any]:
    """Commas separate numbers, and so do spaces where there is nothing but numbers."""
    text = re.sub(r"[\[\]]", "", text).strip()
    if text.startswith("(") and text.endswith(")") and "," in text:
        text = text[1:-1]
    only_numbers = re.fullmatch(r"[-+]?[\d.]+(\s+[-+]?[\d.]+)+", text)
    return [typed(entry, {}) for entry in (text.split() if only_numbers else re.split("[,;]", text))]


def fresh_problem(topic: str | None, seed: object = None) -> Problem:
    seed = os.urandom(8).hex() if seed is None else str(seed)
    if topic is None:
        topic = random.Random(seed).choice(list(TOPICS))
    matches = [name for name in TOPICS if name.startswith(str(topic).lower())]
    if len(matches) != 1:
        raise UserError(f"There is no topic {topic!r}. Choose from: {', '.join(TOPICS)}.")
    return set_problem(TOPICS[matches[0]], seed, seed)


def verdict_text(mark: Mark) -> str:
    if mark.share == 1:
        return f"{MARKS['passed']} {mark.advice or 'Right.'}"
    lines = [mark.cause.message] if mark.cause else []
    return f"{MARKS['failed']} " + "\n  ".join([*lines, *mark.evidence.split("\n")])


def _call(function: Callable[..., Any], args: dict[str, np.ndarray]) -> Any:
    """By name, if its parameters have the problem's names. `math.cos` and `if` need one number at a time."""
    if inspect.isfunction(function) and inspect.signature(function).parameters.keys() == args.keys():
        args = {name: args[name] for name in inspect.signature(function).parameters}
    try:
        with np.errstate(all="ignore"):
            with suppress(TypeError, ValueError):
                return function(*map(np.copy, args.values()))
            return np.vectorize(function, otypes=[float])(*args.values())
    except Exception as error:
        raise BadFormula(f"Your function raised {type(error).__name__}: {error}") from None


def _formula_at(answer: Any, case: Case) -> np.ndarray:
    is_function, shape = callable(answer) and not hasattr(answer, "free_symbols"), case.expected.shape
    value = _call(answer, case.args) if is_function else typed(str(answer), case.args)
    try:
        return as_array(np.full(shape, value) if np.ndim(value) == 0 else value, "answer", shape)
    except Wrong as wrong:
        raise BadFormula(wrong.message) from None


class Attempt:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._written: dict[str, np.ndarray] = {}

    def numbers(self, part: Part, answer: Any) -> Mark:
        """Raises `BadFormula` for an answer that cannot be read."""
        assert isinstance(self.problem, Numbers)
        try:
            self._written[part.name] = in_form(
                _typed_numbers(answer) if isinstance(answer, str) else answer, part.shape
            )
        except Wrong as wrong:
            raise BadFormula(wrong.message) from None
        return mark_numbers(self.problem, self._written)[part.name]

    def formula(self, answer: Any) -> Mark:
        """The answer is text, a SymPy expression or a function. Raises `BadFormula` if it cannot be read."""
        assert isinstance(self.problem, Function)
        exercise, entry = exercise_of(self.problem)
        outcomes = [Outcome(pack(_formula_at(answer, case))) for case in entry.cases]
        trials = judge_outcomes(exercise, entry.cases, outcomes)
        if (share := credit(exercise, trials)) == 1:
            return Mark(1)
        evidence = Evidence(exercise, entry, trials, Program([]), {})
        got, case = evidence.example.got, evidence.example.case
        at = worst(got, case.expected)
        where = " and ".join(f"{name} = {number(values[at])}" for name, values in case.args.items())
        shown = f"At {where} yours is {got[at]:.6g}, but it should be {case.expected[at]:.6g}."
        return Mark(share, find_cause(evidence), shown)


class Drill:
    """One problem in a notebook."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._attempt = problem, Attempt(problem)
        if isinstance(problem, Function):
            self._usage = f'.answer("a formula in {" and ".join(problem.arguments)}")'
        else:
            self._usage = f".answer({', '.join(f'{name}=...' for name in problem.names)})"

    def __repr__(self) -> str:
        return f"Keep this as `drill = practice()`, then call drill{self._usage} and drill.solution()."

    def show(self) -> None:
        problem, usage = self._problem, f"Answer with `{self._usage}`, then see `.solution()`."
        asks = [f"  {part.name}: {as_text(part.about).strip()}" for part in getattr(problem, "parts", [])]
        _show(
            f"### {problem.title}\n\n{question(problem)}\n\n{usage}", "\n".join([problem_text(problem), *asks, usage])
        )

    def answer(self, formula: Any = None, /, **numbers: Any) -> None:
        """A formula for a derivative, or any of a calculation's answers by name."""
        problem = self._problem
        numbers = {name: value for name, value in numbers.items() if value is not ...}
        if isinstance(problem, Function) and formula is not None and not numbers:
            _judged("", lambda: self._attempt.formula(formula))
        elif isinstance(problem, Numbers) and formula is None and numbers and numbers.keys() <= set(problem.names):
            for part in (part for part in problem.parts if part.name in numbers):
                _judged(f"{part.name}: ", lambda: self._attempt.numbers(part, numbers[part.name]))  # noqa: B023
        else:
            emit(f"Answer this one with {self._usage}.", sys.stdout)

    def solution(self) -> None:
        _show(as_markdown(self._problem.solution), as_text(self._problem.solution))


def _judged(label: str, judge: Callable[[], Mark]) -> None:
    try:
        emit(label + verdict_text(judge()), sys.stdout)
    except BadFormula as error:
        emit(inert(f"{label}{error}"), sys.stdout)


def _show(markdown: str, text: str) -> None:
    if (ipython := sys.modules.get("IPython")) and ipython.get_ipython():
        ipython.display.display({"text/markdown": markdown, "text/plain": text}, raw=True)
    else:
        emit(text, sys.stdout)


def problem_text(problem: Problem) -> str:
    text = f"{problem.title}\n\n{as_text(problem.text)}"
    return f"{text} {rounding(problem)}" if isinstance(problem, Numbers) else text


def practice(topic: str | None = None, seed: int | None = None) -> Drill:
    """Show a fresh problem on a topic, such as "network" or "attention". The same seed gives the same problem."""
    drill = Drill(fresh_problem(topic, seed))
    drill.show()
    return drill
