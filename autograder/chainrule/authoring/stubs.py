"""The student's version of a lesson, made by nbgrader's own preprocessors."""

import copy
import re
from typing import Any

from nbgrader import preprocessors
from nbgrader.preprocessors import ClearSolutions

from chainrule.errors import UserError
from chainrule.submission.parse import names_defined_in

_TOP_LEVEL_SOLUTION = re.compile(r"^### BEGIN SOLUTION\n(.*?)^### END SOLUTION", re.M | re.S)


class ClearAnswers(ClearSolutions):
    """An answer that is a variable becomes `name = ...`, since a top-level `raise` would stop the notebook."""

    def _replace_solution_region(self, cell: Any, language: str) -> bool:
        def blanks(region: re.Match[str]) -> str:
            names = sorted(names_defined_in(region[1]), key=region[1].index)
            if re.search(r"^(def|class) ", region[1], re.M) or not names:
                return region[0]
            return "\n".join(f"{name} = ...  # YOUR EXPRESSION HERE" for name in names)

        before = cell.source
        if cell.cell_type == "code":
            cell.source = _TOP_LEVEL_SOLUTION.sub(blanks, before)
        return bool(super()._replace_solution_region(cell, language) or cell.source != before)


def student_version(notebook: Any) -> Any:
    """What `nbgrader generate_assignment` makes under our configuration."""
    notebook = copy.deepcopy(notebook)
    resources: dict[str, Any] = {}
    steps = (
        preprocessors.LockCells,
        ClearAnswers,
        preprocessors.ClearOutput,
        preprocessors.ClearHiddenTests,
        preprocessors.ClearMarkScheme,
        preprocessors.ComputeChecksums,
    )
    try:
        for step in steps:
            notebook, resources = step().preprocess(notebook, resources)
    except RuntimeError as error:
        raise UserError(f"the lesson's markers do not pair up: {error}") from None
    return notebook
