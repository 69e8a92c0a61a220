import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count

from chainrule.commands.options import positive
from chainrule.exams.drills import TOPICS
from chainrule.exams.following import Mark
from chainrule.exams.formula import BadFormula
from chainrule.exams.markup import as_text, equation_text
from chainrule.exams.paper import Function, Problem
from chainrule.exams.practice import Attempt, fresh_problem, problem_text, verdict_text
from chainrule.report.terminal import emit, inert


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("topic", nargs="?", help=f"{', '.join(TOPICS)}; default: a mixture")
    parser.add_argument("--count", type=positive, metavar="N", help="stop after N problems")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same problems")


def _ask(label: str, judge: Callable[[str], Mark]) -> bool:
    """Whether the answer is right. Raises EOFError when the student has had enough."""
    while True:
        emit(f"{label} = ?", sys.stdout)
        text = input("> " if sys.stdin.isatty() else "").strip()
        if text.lower() in ("q", "quit", "exit"):
            raise EOFError
        if not text:
            return False
        try:
            mark = judge(text)
        except BadFormula as error:
            emit(inert(str(error)), sys.stdout)
        else:
            emit(verdict_text(mark), sys.stdout)
            return mark.share == 1


def _questions(problem: Problem) -> list[tuple[str, Callable[[str], Mark]]]:
    attempt = Attempt(problem)
    if isinstance(problem, Function):
        return [(equation_text(problem.name), attempt.formula)]
    return [(as_text(part.about).strip(), partial(attempt.numbers, part)) for part in problem.parts]


def run(args: Namespace) -> int:
    if sys.stdin.isatty():
        with suppress(ImportError):  # Makes the arrow keys work. Windows has its own.
            import_module("readline")
    outcomes: list[bool] = []
    finished = False
    for number in count(1):
        problem = fresh_problem(args.topic, None if args.seed is None else args.seed + number - 1)
        if number == 1:
            print("Type numbers or formulas, such as 2*z^2. An empty line skips a question, and q ends.")
        emit(f"\n{number}. {problem_text(problem)}\n", sys.stdout)
        try:
            for label, judge in _questions(problem):
                outcomes.append(_ask(label, judge))
        except EOFError:
            finished = True
        emit(f"\nWorked solution\n{as_text(problem.solution)}", sys.stdout)
        if finished or number == args.count:
            break
    print(f"\n{sum(outcomes)} of {len(outcomes)} right.")
    return 0
