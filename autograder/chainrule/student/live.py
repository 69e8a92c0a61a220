"""Judging the answers that a running notebook or script holds, without the help of its demos."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chainrule.diagnosis.code import only_in_a_demo
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import Scorer
from chainrule.judge.verdict import from_the_code_alone, verdict
from chainrule.result import ExerciseResult
from chainrule.sandbox.local import Local
from chainrule.student.kernel import Saved, out_of_step, refused_edit
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work

_lent: dict[str, Any] = {}
_judged: dict[tuple[Path, str], tuple[list[Any], ExerciseResult]] = {}


def lend(values: dict[str, Any]) -> dict[str, Any]:
    """Show these values to scratch cells, in place of those lent before, which are returned.

    They go among the built-ins, where Python looks last, so that a student's own name always wins.
    """
    before = dict(_lent)
    for name in before:
        vars(builtins).pop(name, None)
    _lent.clear()
    _lent.update({name: value for name, value in values.items() if name[0] != "_" and name not in vars(builtins)})
    vars(builtins).update(_lent)
    return before


@contextmanager
def _nothing_lent() -> Iterator[dict[str, Any]]:
    lent = lend({})
    try:
        yield lent
    finally:
        lend(lent)


def _ingredients(name: str, namespace: dict[str, Any], ran: Program) -> list[Any]:
    return [namespace.get(global_of(used)) for used in (name, *sorted(ran.uses(name)))]


def _judge(names: list[str], criteria: Criteria, namespace: dict[str, Any], ran: Program) -> list[ExerciseResult]:
    work = Work("", ran, Path.cwd())
    with _nothing_lent() as lent:
        results = Scorer(criteria, work, Local(limits=criteria.limits, live=namespace), live=True).results(names)
        for index, result in enumerate(results):
            # A value may have been worked out from a demo's, and only a run without the demos can tell.
            if result.score and (borrowed := sorted(ran.uses(result.name) & lent.keys() - namespace.keys())):
                (afresh,) = Scorer(criteria, work, Local(criteria.suite.path, criteria.limits)).results([result.name])
                if afresh.score < result.score:
                    results[index] = verdict(criteria.suite.tests[result.name], 0, only_in_a_demo(borrowed[0]))
    for result in results:
        _judged[criteria.suite.path, result.name] = _ingredients(result.name, namespace, ran), result
    return results


def judge_answer(
    name: str, criteria: Criteria, namespace: dict[str, Any], ran: Program, saved: Saved | None
) -> ExerciseResult:
    """A fresh verdict, which gives no points for code that the notebook no longer has."""
    test = criteria.suite.tests[name]
    for used in map(global_of, [name, *sorted(ran.uses(name) - {name})]) if name in criteria.names else ():
        if cause := refused_edit(used, namespace) or (out_of_step(used, ran, saved) if used in namespace else None):
            return verdict(test, 0, cause)
    is_absent = name in criteria.names and global_of(name) not in namespace
    if is_absent and (result := from_the_code_alone(criteria.suite.exercises[name], ran, set(criteria.names))):
        return result
    return _judge([name], criteria, namespace, ran)[0]


def judge_lesson(criteria: Criteria, namespace: dict[str, Any], ran: Program) -> dict[str, ExerciseResult]:
    """The verdict on each answer that is defined. One is judged again only if it, or what it uses, has changed."""

    def is_current(name: str) -> bool:
        before, _ = _judged.get((criteria.suite.path, name), ([], None))
        return list(map(id, before)) == list(map(id, _ingredients(name, namespace, ran)))

    names = [name for name in criteria.names if global_of(name) in namespace]
    if changed := [name for name in names if not is_current(name)]:
        _judge(changed, criteria, namespace, ran)
    return {name: _judged[criteria.suite.path, name][1] for name in names}
