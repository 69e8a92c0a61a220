"""A paper as a notebook, blank for its student or solved for staff."""

import re
from typing import Any

import numpy as np

from chainrule.exams.form import described
from chainrule.exams.formula import as_numpy, names_in, number
from chainrule.exams.markup import as_markdown
from chainrule.exams.paper import LETTERS, Function, Numbers, Paper, Part, Problem, Question
from chainrule.notebooks import notebook_json

HOW_TO_ANSWER = (
    "Replace each `...` by your answer, and complete each function with NumPy alone. Keep the names. You may add cells"
    " for rough work. A check cell only tells you whether your answers have the right form. Save the notebook, and"
    " hand it in under the name that it has now."
)
_HOW_TO_ANSWER_QUESTIONS = (
    "Replace each `...` by your answer. Save the notebook, and hand it in under its present name."
)
_FORMS = {
    "numbers": "a number, or a list of numbers",
    "shape": "a tuple of sizes",
    "choice": f"one of {', '.join(LETTERS)}",
}
_IMPORTS = "import numpy as np\n\nfrom chainrule.exams.form import check_function, check_numbers"
# nbgrader's Validate looks at test cells alone, and calls a notebook without any a success.
_TEST_WITHOUT_POINTS = {"grade": True, "points": 0, "locked": True, "solution": False, "schema_version": 3}
FOLLOW_THROUGH = "A slip in a calculation costs once: later steps are also judged from your own earlier numbers."


def points(value: float) -> str:
    return f"{value:g} point{'' if value == 1 else 's'}"


def rounding(problem: Numbers) -> str:
    if problem.decimals is None:
        return "Give exact values."
    return f"Give at least {problem.decimals} decimals. You may round to that at every step."


def literal(problem: Numbers, part: Part) -> str:
    def write(value: Any) -> str:
        return f"[{', '.join(map(write, value))}]" if isinstance(value, list) else number(value, problem.decimals)

    return write(problem.answer(part).tolist())


def function_code(problem: Function, solved: bool) -> str:
    lines = [] if solved else [f'"""Takes NumPy arrays. Returns: {", ".join(problem.returns)}."""']
    if solved:
        used = {name for formula in problem.steps.values() for name in names_in(formula)}
        sized = {name: sizes.split() for name, sizes in problem.shapes.items() if used & set(sizes.split())}
        lines += [f"{', '.join(sizes)}{',' if len(sizes) == 1 else ''} = {name}.shape" for name, sizes in sized.items()]
        lines += [f"{step} = {as_numpy(formula)}" for step, formula in problem.steps.items()]
    lines.append(f"return {', '.join(problem.returns.values())}" if solved else "raise NotImplementedError")
    return "\n    ".join([f"def {problem.name}({', '.join(problem.arguments)}):", *lines])


def answer_code(problem: Problem | Question, solved: bool) -> str:
    if isinstance(problem, Function):
        return function_code(problem, solved)
    if isinstance(problem, Question):
        return f"{problem.name} = {problem.key}" if solved else f"{problem.name} = ...  # {_FORMS[problem.form]}"
    return "\n".join(
        f"{part.name} = {literal(problem, part)}" if solved else f"{part.name} = ...  # {described(part.shape)}"
        for part in problem.parts
    )


def _check_code(problem: Problem) -> str:
    if isinstance(problem, Numbers):
        return f"check_numbers({', '.join(f'{part.name}={part.shape}' for part in problem.parts)})"
    arguments, results = (list(map(np.shape, arrays)) for arrays in (problem.inputs[0].values(), problem.expected[0]))
    return f'check_function("{problem.name}", arguments={arguments}, results={results})'


def _fenced(code: str) -> str:
    """No run of backticks in the code can end the block."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}python\n{code}\n{fence}"


def question(problem: Problem | Question) -> str:
    """In Markdown, with the answers that are asked for."""
    if isinstance(problem, Function):
        return as_markdown(problem.text)
    if isinstance(problem, Question):
        options = "\n".join(f"({letter})  {option}" for letter, option in zip(LETTERS, problem.options))
        blocks = [as_markdown(problem.text), *problem.equations, *map(_fenced, problem.listings)]
        blocks.append(as_markdown(problem.ask))
        return "\n\n".join([*blocks, _fenced(options)] if options else blocks)
    rows = (f"| `{part.name}` | {as_markdown(part.about)} | {part.points:g} |" for part in problem.parts)
    table = "\n".join(["| Answer | What | Points |", "|:--|:--|--:|", *rows]).replace("&emsp;", "")
    return f"{as_markdown(problem.text)} {rounding(problem)}\n\n{table}"


def paper_cells(paper: Paper, solved: bool = False) -> list[tuple[str, str]]:
    """Each cell's type and text."""
    # In a code span, a name from the roster is neither markup nor maths.
    who = " ".join(f"{paper.student} {paper.name}".replace("`", "'").split())
    heading = f"# {paper.title}{': solutions, for staff only' if solved else ''}\n\n`{who}` · paper {paper.code}"
    advice, start = f"{FOLLOW_THROUGH}\n\n{HOW_TO_ANSWER}", _IMPORTS
    if paper.is_quiz:
        advice, start = _HOW_TO_ANSWER_QUESTIONS, f'{", ".join(LETTERS)} = "{LETTERS}"'
    cells = [
        ("markdown", f"{heading} · {points(paper.points)}"),
        ("markdown", f"{as_markdown(paper.instructions)} {advice}".strip()),
        ("code", f"# paper {paper.code}\n{start}"),
    ]
    for position, problem in enumerate(paper.problems, 1):
        cells.append(("markdown", f"## {position}. {problem.title} ({points(problem.points)})\n\n{question(problem)}"))
        if solved and problem.solution:
            cells.append(("markdown", f"### Worked solution\n\n{as_markdown(problem.solution)}"))
        cells.append(("code", answer_code(problem, solved)))
        if not isinstance(problem, Question):
            cells.append(("code", _check_code(problem)))
    return cells


def paper_notebook(paper: Paper, solved: bool = False) -> bytes:
    checks = {_check_code(problem) for problem in paper.problems if not isinstance(problem, Question)}
    cells = []
    for index, (kind, text) in enumerate(paper_cells(paper, solved)):
        metadata = {"nbgrader": {"grade_id": f"form-{index}", **_TEST_WITHOUT_POINTS}} if text in checks else {}
        cells.append({"cell_type": kind, "id": f"cell-{index}", "metadata": metadata, "source": text})
    return notebook_json(cells)
