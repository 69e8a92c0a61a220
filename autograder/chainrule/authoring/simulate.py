"""Simulated students, made from a lesson's solutions and its known mistakes."""

import ast
import inspect
import json
import random
import re
import textwrap
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from chainrule.authoring.mistakes import Mistake, load_mistakes
from chainrule.course import Course, Source
from chainrule.notebooks import notebook_json
from chainrule.submission.parse import names_defined_in, parse_cell
from chainrule.suite.key import exercise_names
from chainrule.suite.reference import load_solution

ACCIDENTS = {
    "crash": "import os\n    os._exit(1)",
    "exception": "return args[0][99]",
    "syntax": "return (args[0]",
    "unfinished": "raise NotImplementedError()",
}


def wrong_source(mistake: Mistake, defined: set[str]) -> str | None:
    """A known mistake as a student would have typed it, if it needs only what the lesson defines."""
    function = mistake.answer
    if not isinstance(function, FunctionType) or function.__closure__ or function.__name__ == "<lambda>":
        return None
    node: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    node.name, node.decorator_list, node.body = (
        mistake.exercise,
        [],
        node.body[bool(ast.get_docstring(node)) :],
    )
    text = ast.unparse(node)
    borrowed = parse_cell(text, 0).statements[0].reads.intersection(function.__globals__)
    return text if borrowed <= defined - {mistake.exercise} else None


class Simulator:
    def __init__(self, course: Course, source: Source) -> None:
        self._solved = source.notebook.read_text(encoding="utf-8")
        defined = set(vars(load_solution(course, source)))
        self.exercises = [name for name in exercise_names(source.key) if name in defined]
        self.wrong = [
            (known.exercise, text) for known in load_mistakes(source) if (text := wrong_source(known, defined))
        ]

    def notebook(self, answers: dict[str, str]) -> dict[str, Any]:
        """The solved lesson, with these definitions in place of the references."""
        notebook = json.loads(self._solved)
        for cell in notebook["cells"]:
            text = "".join(cell["source"])
            for name in names_defined_in(text).intersection(answers) if cell["cell_type"] == "code" else ():
                old = next(statement.source for statement in parse_cell(text, 0).statements if name in statement.binds)
                text = text.replace(old, answers[name])
            cell["source"] = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", text)
        return notebook

    def students(self, count: int) -> Iterator[tuple[str, str]]:
        """File names and contents. Some mistakes are commoner than others, as in a real class."""
        rng = random.Random(count)
        wrong = rng.sample(self.wrong, len(self.wrong))
        accidents = dict(zip(range(3, count, 4), ACCIDENTS.values()))
        for number in range(1, count + 1):
            slips = rng.choices(
                wrong, [1 / rank for rank in range(1, len(wrong) + 1)], k=rng.choice([0, 0, 1, 1, 2, 4])
            )
            answers = dict(slips if number > 1 else [])
            if number % 6 == 0:
                unreached = self.exercises[rng.randrange(len(self.exercises) // 2, len(self.exercises)) :]
                answers |= {name: f"def {name}(*args):\n    {ACCIDENTS['unfinished']}" for name in unreached}
            if number in accidents:
                name = rng.choice(self.exercises)
                answers[name] = f"def {name}(*args):\n    {accidents[number]}"
            text = notebook_json(self.notebook(answers)["cells"]).decode()
            yield f"s{number:03}.ipynb", text[: len(text) // 2] if number == count else text
