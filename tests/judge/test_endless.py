"""Only a loop that cannot end may cut another answer's wait short."""

import builtins
import textwrap
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule.judge.endless import loops_at
from chainrule.sandbox.protocol import Fault, Frame
from chainrule.sandbox.watch import Watch
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program

NOTEBOOK = """
import itertools, math, time
import numpy as np
queue = [1] * 9
def step(): return queue.pop() and not queue
def shorten(items): items.pop()
def residual(x): return x * x + 1
def countdown(left=[9]):
    left[0] -= 1
    return left[0]
def noise(): return np.random.rand()
class Base:
    def step(self): queue.pop()
class Child(Base): pass
def f(x, i=0, n=9, total=0.0, done=False):
    out, v, same, ticket, rng = [], np.array(x), queue, iter(range(9)), np.random.default_rng(0)
    view, small = v[:], np.uint8(250)
"""


class GaveUp(BaseException):
    pass


def run(loop, passes=200):
    """Whether the loop ended, and whether it was said at any `tick()` that it could not."""
    program = Program([Cell("code", NOTEBOOK + textwrap.indent(loop, "    "), 1)])
    lines = [Frame("cell 1", NOTEBOOK.count("\n") + 1 + index, "f", "") for index in range(loop.count("\n") + 1)]
    watch, claims = Watch(), []

    def tick():
        claims.append(watch.is_stuck_for_ever())
        if len(claims) > passes:
            raise GaveUp

    exec(compile(program.cells[0].source, "cell 1", "exec"), namespace := {"popper": lambda items: lambda: items.pop()})
    try:
        loops = loops_at([Fault("", "", lines)], program.statements)
        with patch.object(builtins, "tick", tick, create=True), watch.on(loops):
            namespace["f"]([1.0, 2.0, 3.0])
    except GaveUp:
        return "never proved" if not any(claims) else "proved endless"
    return "ended" if not any(claims) else "ended, though said to be endless"


@pytest.mark.parametrize(
    "loop",
    [
        "while True: tick()",
        "while i < n: tick(); total += x[i] * n",
        "while i < len(x) - 1: tick(); out.append(x[i])",
        "while i < len(x) - 1: tick(); v[i] = x[i]",
        "while i != n: tick(); total += i",
        "while i < v.shape[0]: tick(); out.append(residual(v[i])); print(v)",
        "while 0 <= i < v.size and abs(n) > 1e-9: tick(); total += x[i]",
        "while not done: tick(); total += x[i]",
        "while True:\n    tick()\n    if i >= n: break\n    total += x[i]",
        "while True:\n    tick()\n    total += x[i]\n    if i == len(x): return total",
        "while i < n:\n    tick()\n    if i == 3: continue\n    i += 1",
        "while abs(n) > 1e-9: tick(); n = -n",
        "while np.abs(v).max() > 1e-9: tick(); v = v - 2 * v; i += 1",
        "while not np.allclose(v, 0): tick(); v[:] = v[::-1]",
        "while not math.isclose(total, 1): tick(); total = total * math.inf",
        "while abs(residual(total)) > 1e-9: tick(); total = 1 - total",
        "while n - i > 0:\n    tick()\n    middle = (i + n) // 2\n    if middle < 20: i = middle\n    else: n = middle",
        "while any(part > 0 for part in x): tick(); x = x[::-1]",
        "while i < n: tick(); i -= 1",
        "while n > 0: tick(); n = n + len(x)",
        "while n > i: tick(); i -= 1",
        "with np.errstate(all='ignore'):\n    while i < n: tick()",
        "norm = np.linalg.norm\nwhile norm(v) > 1: tick(); v = -v",
        "while i != n: tick(); i += 2",
        "while total != 1: tick(); total += 0.1",
        "for k in itertools.count():\n    tick()\n    total += k\n    if i > n: break",
        "while i < n:\n    k = 0\n    while k < 3: tick(); k += 1",
    ],
)
def test_a_loop_that_cannot_end(loop):
    assert run(loop) == "proved endless"


@pytest.mark.parametrize(
    "loop",
    [
        "while i < n: tick(); i += 1",
        "while True: tick(); break",
        "while True: return tick()",
        "def items():\n    while True: tick(); yield 1\nlist(zip(range(9), items()))",
        "while i < n: tick(); n = n / 2 - 1",
        "while 0 < len(x): tick(); shorten(x)",
        "def grow(): x[0] += 1\nwhile x[0] < n: tick(); grow()",
        "def fill(): tick(); len(x) > 9 and out.append(1); x.append(1)\nwhile not out: fill()",
        "def count_down(): x.append(9 - len(x))\nwhile i not in x: tick(); count_down()",
        "x, n = [[0]], [[9]]\nwhile x != n: tick(); x[i][0] += 1",
        "n = time.time() + 0.02\nwhile time.time() < n: tick(); time.sleep(0.002)",
        "for i in x: tick()",
        "i = n\nwhile True:\n    tick()\n    if i >= n: break",
        "i = n\nwhile True:\n    if i >= n: return tick()",
        "while True:\n    tick()\n    if i >= n: break\n    i += 1",
        "while i <= 0: tick(); i += 1",
        "while i != n: tick(); i += 3",
        "while i < n: tick(); i -= 1; n -= 2",
        "while i < n: tick(); i = n + 1",
        "while small > 0: tick(); small += 1",
        "while abs(n) > 1e-9: tick(); n /= 2",
        "while 0 < len(x): tick(); x.pop()",
        "while 0 < len(x): tick(); del x[0]",
        "while 0 < len(queue): tick(); step()",
        "while same: tick(); step()",
        "while len(queue) > 0: tick(); same.pop()",
        "while v[2]: tick(); view[i // 5] = 0; i += 1",
        "while not done: tick(); done = step()",
        "while countdown(): tick()",
        "v = np.zeros(1)\nwhile v.size < n: tick(); v.resize(v.size + 1, refcheck=False)",
        "W = [v]\nwhile W[0][0] > 1e-3:\n    tick()\n    for part in W + W: part *= 0.5",
        "pop = popper(x)\nwhile x: tick(); pop()",
        "child = Child()\nwhile queue: tick(); child.step()",
        "while i < len(x): tick(); x[0] += 1; i += x[0] > 9",
        "while n > i: tick(); i += 1",
        "while (i := i + 1) < n: tick()",
        "while next(ticket) < 8: tick()",
        "while rng.random() < 0.9: tick()",
        "np.random.seed(0)\nwhile noise() < 0.9: tick()",
        "np.random.seed(0)\nwhile np.random.rand() < 0.9: tick()",
        "while not done: tick(); done = total > 5; total = i; i += 1",
        "while not done:\n    tick()\n    i += 1\n    if i < n: continue\n    done = True",
        "while True:\n    tick()\n    if step(): break",
        "while True:\n    for k in range(9): tick()\n    break",
        "while (\n    i < n\n    and n > 0\n): tick(); i += 1",
        "while i < len([tick() for part in x]): i += 1",
        "for k in range(9):\n    i = 0\n    while i < 2: tick(); i += 1",
        "for k in itertools.count():\n    tick()\n    if k > n: break",
        "try:\n    while True: tick(); next(ticket)\nexcept StopIteration: pass",
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_loop_that_ends(loop):
    assert run(loop) == "ended"


VARIABLES = st.sampled_from(["i", "n", "total", "x[0]", "v[1]", "view[1]", "queue[0]", "same[0]"])
TERMS = VARIABLES | st.sampled_from(["0", "1", "-2", "5", "len(out)", "len(queue)", "countdown()"])
TESTS = st.builds("{} {} {}".format, VARIABLES, st.sampled_from(["<", ">", "!=", "<="]), TERMS)
CHANGES = st.builds("{} {} {}".format, VARIABLES, st.sampled_from(["+=", "-=", "=", "= -"]), TERMS)
SIMPLE = CHANGES | st.sampled_from(["out.append(i)", "same.append(0)"])
STATEMENTS = SIMPLE | st.builds("if {}: {}".format, TESTS, SIMPLE | st.sampled_from(["break", "continue"]))


@given(TESTS, st.lists(STATEMENTS, max_size=4))
@pytest.mark.filterwarnings("ignore:overflow")
def test_no_loop_that_ends_is_said_to_be_endless(test, body):
    assert run("\n    ".join([f"while {test}:", "tick()", *body]), passes=60) != "ended, though said to be endless"
