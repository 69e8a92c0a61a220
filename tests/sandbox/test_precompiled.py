"""A cell that the grader has compiled does in a worker just what its text would have done."""

import pytest

from chainrule.course import Limits
from chainrule.sandbox.forkserver import ForkServer
from chainrule.sandbox.precompiled import precompile
from chainrule.sandbox.process import SHELL_MODULE
from chainrule.sandbox.protocol import Execute, Executed
from chainrule.sandbox.session import Code, Session

SHELL = "shell = get_ipython()\n"
DOUBLING = """import ast
class Doubling(ast.NodeTransformer):
    def visit_Constant(self, node): return ast.Constant(2 * node.value)
get_ipython().ast_transformers.append(Doubling())"""


@pytest.fixture(scope="module")
def server():
    with ForkServer(Limits(), confined=False, modules=[SHELL_MODULE]) as server:
        yield server


def executed(server, *cells):
    """Each cell is its text, and the text that comes compiled with it."""
    with Session(server, Code(), 30) as session:
        session.begin()
        return [
            session.ask(Execute(text, f"test {n}", True, False, True, precompile(other, f"test {n}")), Executed)
            for n, (text, other) in enumerate(cells)
        ]


def test_the_compiled_code_is_what_runs(server):
    assert executed(server, ("x = 1\nx", "x = 2\nx"))[0].value == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["x = 2\nprint(x)\nx / 4", "y = _\ny + Out[1]"],
        ["x = 2\nx;"],
        ["x = 1\n1\nif x:\n    2"],
        ['"""Only words."""\n# and a remark'],
        ["def f(x):\n    return x[3]\nprint('before')\nassert f([]), 'why'\nprint('after')"],
        ["import inspect\ndef f():\n    pass\ninspect.getsource(f)"],
        ["import sys\nprint('no', file=sys.stderr)"],
        ["x = 1\nassert (x, 'always true')"],
        ["x = 1\nreturn x"],
        ["import asyncio\nawait asyncio.sleep(0, 3)"],
        ["x = 1\n%env SOME=thing\nx"],
        ["from __future__ import annotations\nx = 1", "def f(x: Unknown): pass\nf.__annotations__"],
        [f"{SHELL}shell.ast_node_interactivity = 'all'", "1\n2"],
        [f"{SHELL}shell.input_transformers_post.append(lambda lines: lines[:1])", "1\n2"],
        [DOUBLING, "x = 1\nx + 2"],
    ],
)
def test_it_makes_no_difference(server, cells):
    assert executed(server, *zip(cells, cells)) == executed(server, *((cell, "") for cell in cells))
