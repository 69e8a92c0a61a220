"""Properties of reading work, and of loading only what it needs."""

import marshal
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chainrule.errors import Unreadable
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from support import notebook

NUMBER, FUNCTION = st.sampled_from("abc"), st.sampled_from("fgh")
START = "a = b = c = 1\nT = {'k': 1}\nL = [1]\nclass K: v = 1\n" + "\n".join(f"def {f}(): return 1" for f in "fgh")
TERM = NUMBER | st.sampled_from(["T['k']", "sum(L)", "K.v", "K().v", "2", "7"])


def filled(template, *parts):
    return st.tuples(*parts).map(lambda values: template.format(*values))


STATEMENTS = st.one_of(
    filled("{} = {} + {}", NUMBER, TERM, TERM),
    filled("{} += {}", NUMBER, TERM),
    filled("{} = {}()", NUMBER, FUNCTION),
    filled("{}, {} = {}, 3", NUMBER, NUMBER, TERM),
    filled("T['k'] = {}", TERM),
    filled("T.update(k={})", TERM),
    filled("L.append({})", TERM),
    filled("done = L.append({})", TERM),
    filled("U = T\nU['k'] = {}", TERM),
    filled("K.v = {}", TERM),
    filled("setattr(K, 'v', {})", TERM),
    filled("def {}(): return {} * 2", FUNCTION, TERM),
    filled("def {}(x={}): return x + {}", FUNCTION, TERM, TERM),
    filled("{} = lambda: {}", FUNCTION, TERM),
    filled("{} = {}", FUNCTION, FUNCTION),
    filled("{0} = (lambda inner: lambda: inner() + {1})({0})", FUNCTION, TERM),
    filled("def bump():\n    global {0}\n    {0} = {1}\nbump()", NUMBER, TERM),
    filled("def fill(t): t['k'] = {}\nfill(T)", TERM),
    filled("for {} in range(3): L.append({})", NUMBER, TERM),
    filled("if {} > 2: {} = 5", TERM, NUMBER),
    filled("[({} := x) for x in (1, {})]", NUMBER, TERM),
    filled("try:\n    import absent\nexcept ImportError:\n    def {}(): return {}", FUNCTION, TERM),
)


def program_of(sources):
    return Program([Cell("code", source, number) for number, source in enumerate(sources, 1)])


@settings(max_examples=300)
@given(st.lists(STATEMENTS, max_size=8))
def test_what_is_loaded_computes_what_the_whole_notebook_does(sources):
    whole, part = {}, {}
    exec("\n".join([START, *sources]), whole)
    program = program_of([START, *sources])
    for name in "fgh":
        part.clear()
        for statement in program.needed([name]):
            exec(marshal.loads(statement.code), part)
        assert part[name]() == whole[name]()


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
        with suppress(ImportError):
            exec(marshal.loads(statement.code), loaded)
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
    assert [each.source for each in program_of([scratch, "def f(): pass"]).needed(["f"])] == ["def f(): pass"]
