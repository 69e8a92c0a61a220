"""Properties of reading work, and of loading only what it needs."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chainrule.errors import Unreadable
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from support import notebook


def program_of(sources):
    return Program([Cell("code", source, number) for number, source in enumerate(sources, 1)])


PIECES = [
    "def ",
    "class ",
    "x",
    "y",
    "(",
    ")",
    ":",
    "\n",
    "    ",
    "\t",
    "=",
    "'",
    '"""',
    "%",
    "!",
    "\\",
    "@",
    "\0",
    "é",
]
PIECES += ["import ", "from ", "*", "return ", "%%time", "lambda ", ";", "\f", "\u2028", "global ", "await ", "#", "1"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_scratch_cell_disturbs_an_answer(scratch):
    program = program_of([scratch, "def answer(): return 42", scratch])
    loaded = {}
    for statement in program.needed(["answer"]):
        with suppress(Exception):
            exec(statement.code, loaded)
    assert loaded["answer"]() == 42


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 250), st.integers(0, 20), st.binary(max_size=4))
def test_a_damaged_notebook_gives_cells_or_a_cause(tmp_path, start, length, inserted):
    data = notebook("def f(): pass", ("markdown", "text")).encode()
    (path := tmp_path / "work.ipynb").write_bytes(data[:start] + inserted + data[start + length :])
    try:
        assert all(isinstance(cell.source, str) for cell in Program(read_cells(path)).cells)
    except Unreadable as error:
        assert str(error).startswith("work.ipynb ")


@pytest.mark.parametrize(
    "scratch",
    [
        "(" * 5000,
        "x = " + "1 + " * 20000 + "1",
        "x" + ".y" * 20000,
        "-" * 50000 + "1",
        "if x:\n" * 3000,
        "'''\n" * 9001,
    ],
    ids=lambda text: text[:6],
)
def test_code_that_overwhelms_the_parser_costs_only_itself(scratch):
    assert [statement.source for statement in program_of([scratch, "def f(): pass"]).needed(["f"])] == ["def f(): pass"]
