"""Only a loop that cannot end may cut another answer's wait short."""

import pytest

from chainrule.judge.endless import endless_loop
from chainrule.sandbox.protocol import Fault, Frame
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program


def is_endless(loop, after=""):
    program = Program([Cell("code", f"def f(x, i, n):\n    {loop}\n    done = False\n    {after}", 1)])
    return endless_loop(Fault("", "", [Frame("cell 1", 2, "f", loop)]), program.statements) is not None


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while 1: sleep(1)",
        "while i < n: total += x[i] * n",
        "while i < len(x) - 1: out[i] = x[i]",
        "while i < x.shape[0]: out.append(x[i])",
        "while i != n: total += i",
        "while 0 <= i < x.size and abs(n) > 1e-9: total += x[i]",
        "while not done: total += x[i]",
        "while True:\n        if i >= n: break\n        total += x[i]",
        "while True:\n        total += x[i]\n        if i == len(x): return total",
    ],
)
def test_a_loop_that_cannot_end(loop):
    assert is_endless(loop)


@pytest.mark.parametrize(
    "loop",
    [
        "while True: break",
        "while True: return 1",
        "while True: yield 1",
        "while i < n: i += 1",
        "while i < n: n = n / 2",
        "while 0 < len(x): x.pop()",
        "while 0 < len(x): del x[0]",
        "while 0 < len(x): shorten(x)",
        "while 0 < len(queue): step()",
        "while x[0] < n: step()",
        "while time() < n: pass",
        "while x: step()",
        "for i in x: pass",
        "while not x: step()",
        "while x != n: x[i][0] += 1",
        "while i not in x: step()",
        "while not done: done = step()",
        "while abs(n) > 1e-9: n /= 2",
        "while True:\n        if i >= n: break\n        i += 1",
        "while True:\n        if step(): break",
        "while True:\n        slow()\n        if i >= n: break",
        "while True:\n        if i >= n: return slow()",
    ],
)
def test_a_loop_that_might_end(loop):
    assert not is_endless(loop)


def test_a_caught_exception_is_a_way_out():
    assert not is_endless("while True: next(x)", "try: pass\n    except StopIteration: pass")
