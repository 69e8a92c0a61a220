"""`check(fn)`: the verdict on one answer, in a running notebook or script."""

import inspect
import sys
from pathlib import Path
from typing import Any

from chainrule.course import known_assignments, pick_assignment
from chainrule.errors import UserError
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import Scorer
from chainrule.report.notebook import Verdict
from chainrule.report.terminal import emit
from chainrule.sandbox.local import Local
from chainrule.student.checking import public_criteria
from chainrule.student.locate import own_assignment
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from chainrule.submission.work import Work


def criteria_for(name: str, assignment_name: str | None = None) -> Criteria:
    """The criteria that have this test, looking first in the current folder."""
    here = Path.cwd()
    if assignment_name:
        candidates = [pick_assignment(assignment_name, here)]
    elif (own := own_assignment(here)) and name in public_criteria(own).suite.tests:
        candidates = [own]
    else:
        candidates = [each for each in known_assignments(here) if name in each.suite.read_text(encoding="utf-8")]
    for criteria in map(public_criteria, candidates):
        if name in criteria.suite.tests:
            return criteria
    raise UserError(f"There is no exercise called {name!r}. Is the name misspelt?")


def _history(namespace: dict[str, Any]) -> list[Cell]:
    """The code that filled a namespace: the cells that a kernel has run, or a module's file."""
    if isinstance(cells := namespace.get("In"), list):
        return [Cell("code", source, number) for number, source in enumerate(cells)]
    file = Path(namespace.get("__file__") or "")
    return read_cells(file) if file.is_file() else []


def name_of(answer: Any, namespace: dict[str, Any]) -> str:
    """What the caller calls an answer, which for a lambda or an alias is not its `__name__`."""
    if isinstance(answer, str):
        return answer
    own = getattr(answer, "__name__", "")
    names = [name for name, value in namespace.items() if value is answer and not name.startswith("_")]
    if not callable(answer) and len(names) > 1:
        raise UserError('Several names have this value. Put the name in quotes, as in check("name").')
    for name in sorted(names, key=lambda name: name != own):
        try:
            criteria_for(name)
        except UserError:
            continue
        return name
    return own or "".join(names[:1])


def check(answer: Any, assignment: str | None = None) -> float:
    """Check a function, or the answer of that name, on the public cases. Returns the points earned.

    nbgrader reads the last value of a test cell as partial credit, so this is always a built-in float.
    """
    namespace = sys._getframe(1).f_globals
    name = name_of(answer, namespace)
    if not isinstance(answer, str):
        home = getattr(inspect.unwrap(answer), "__globals__", {})
        if namespace.get(name) is not answer or ("In" not in namespace and home.get(name) is answer):
            namespace = home if home.get(name) is answer else {**home, name: answer}
    criteria = criteria_for(name, assignment)
    work = Work("", Program(_history(namespace)), Path.cwd())
    (result,) = Scorer(criteria, work, Local(limits=criteria.limits, live=namespace), live=True).results([name])
    verdict = Verdict(result, getattr(criteria.suite.tests[name], "hints", ()))
    if (ipython := sys.modules.get("IPython")) and ipython.get_ipython():
        ipython.display.display(verdict)
    else:
        emit(repr(verdict), sys.stdout)
    return float(result.score)
