"""Neural networks from scratch, with a grader that names the mistake."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that `chainrule --help` does not import NumPy.
_NOTEBOOK_API = {
    "check": "chainrule.student.notebook",
    "demo": "chainrule.student.demos",
    "earlier": "chainrule.student.earlier",
    "practice": "chainrule.exams.practice",
}


def __getattr__(name: str) -> Any:
    if name not in _NOTEBOOK_API:
        raise AttributeError(f"module 'chainrule' has no attribute {name!r}")
    return getattr(import_module(_NOTEBOOK_API[name]), name)
