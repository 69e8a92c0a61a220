"""What is found once for a whole class must say nothing about where one student has it."""

from chainrule.sandbox.session import Code
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program

ANSWER = "class Unit:\n    def forward(self, x):\n        return 1 / x"


def program(*sources):
    return Program([Cell("code", source, number) for number, source in enumerate(sources, 1)])


def test_the_same_code_keeps_its_own_place_in_each_notebook():
    works = [program(ANSWER), program("print(1)", ANSWER), program("print(1)", f"# Mine\n{ANSWER}")]
    methods = [work.definition("Unit.forward") for work in works]
    assert [(method.label, method.line) for method in methods] == [("cell 1", 2), ("cell 2", 2), ("cell 2", 3)]
    steps = [Code().request(work.needed(["Unit"]), {}).steps[0] for work in works]
    assert [(step.label, step.line) for step in steps] == [("cell 1", 1), ("cell 2", 1), ("cell 2", 2)]
    assert len({step.compiled for step in steps}) == 3


def test_a_cell_that_is_there_twice_runs_twice():
    needed = program("n = 0", "n += 1", "n += 1").needed(["n"])
    assert [statement.cell for statement in needed] == [1, 2, 3]


def test_a_replay_runs_only_the_imports_that_could_end_a_cell():
    work = program("import missing\nimport matplotlib.pyplot as plt\nimport numpy as np", "one = np.ones(1)")
    needed = work.version(work.as_written, errors_end_cells=True).needed(["one"])
    assert [statement.code for statement in needed] == ["import missing", "import numpy as np", "one = np.ones(1)"]
