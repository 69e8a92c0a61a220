"""Generated notebooks, each run by a real kernel and by the grader. Both must see the same answers."""

import os
import random
import re
from ast import literal_eval
from contextlib import suppress
from itertools import chain
from textwrap import indent

import pytest
from jupyter_client.manager import start_new_kernel

from chainrule.judge.answers import Answers
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from support import criteria

SEEDS = range(*map(int, os.environ.get("CHAINRULE_NOTEBOOKS", "0:60").split(":")))
ANSWERS = ("relu", "tanh")
START = [
    "import numpy as np",
    "a = 1",
    "b = 2",
    "T = {'k': 3}",
    "L = [4]",
    "A = np.ones(2)",
    "class K:\n    v = 5\n    def m(self): return self.v",
    "k = K()",
    "def f(): return 6",
    "def g(): return 7",
    "def scaled(inner): return lambda: 2 * inner()",
    "def relu(): return {term} + {call}",
    "def tanh(): return {term} * {digit}",
]
PIECES = {
    "digit": list("23456789"),
    "number": ["a", "b"],
    "helper": ["f", "g"],
    "function": ["f", "g", *ANSWERS],
    "answer": ANSWERS,
    "call": ["f()", "g()"],
    "term": ["a", "b", "a", "T['k']", "sum(L)", "int(A[0])", "K.v", "k.m()", "K().m()", "{digit}", "max(a, 2)"],
}
KINDS = {
    "rebinding": [
        "{number} = {digit}",
        "{number} = {term} + {call}",
        "{number} += {digit}",
        "a, b = b, a + {digit}",
        "a = {digit}; b = {digit}",
        "def {function}(): return {term} + {digit}",
        "def {answer}(): return {call} + {term}",
        "def relu(): return tanh() + {digit}",
        "{function} = lambda: {term}",
        "{answer} = {answer}()",
        "max = min",
        "from math import tanh",
        "from math import pi as {number}",
        "for {number} in range({digit}): pass",
        "[({number} := x) for x in (1, {digit})]",
        "if {term} > 3:\n    def {function}(): return {digit}",
        "try:\n    import absent\nexcept ImportError:\n    {number} = {digit}",
        "if __name__ == '__main__':\n    {number} = {digit}",
        "if __name__ != '__main__':\n    {number} = {digit}",
        "globals()['{number}'] = {digit}",
        "exec('{number} = {digit}')",
        "def {answer}(): return eval('{number}')",
    ],
    "decorators": [
        "@scaled\ndef {function}(): return {term}",
        "{answer} = scaled({answer})",
        "def register(new):\n    T['k'] = new()\n@register\ndef spare(): return {digit}",
        "def attach(new): setattr(K, 'm', new)\n@attach\ndef spare(self): return {digit}",
    ],
    "magics": [
        "%time {number} = {term} + 1",
        "{number} = %time {term} + 1",
        "%timeit -n1 -r1 {number} = {digit}",
        "%timeit -n2 -r1 L.append({digit})",
        "%xdel {number}",
        "%who",
        "{digit}{digit}\n{number} = _",
        "{digit}{digit}\n{digit}\n{number} = __",
        "{number} = len(Out) and {digit}",
    ],
    "classes": [
        "K.v = {term}",
        "k.v = {digit}",
        "K.m = lambda self: {digit}",
        "class K:\n    v = {number}\n    def m(self): return self.v + {number}",
        "class J(K):\n    def m(self): return super().m() + {digit}\nk = J()",
        "def change(thing): thing.v = {digit}\nchange(K)",
        "{answer} = k.m",
    ],
    "del": ["del {number}", "del {function}", "del L[0]", "del k.v"],
    "scratch": [
        "print({answer}())",
        "x = {answer}() + {term}",
        "for step in range(3): x = {call}",
        "1 / 0",
        "assert {term} > 4",
        "with demo():\n    {number} = 99\n    def {function}(): return 99",
    ],
    "aliases": [
        "U = T\nU['k'] = {digit}",
        "box = [L]\nbox[0].append({digit})",
        "V = A[:1]\nV += {digit}",
        "push = L.append\npush({digit})",
        "def table(): return T\ntable()['k'] = {digit}",
        "C = K\nC.v = {digit}",
        "{answer} = {helper}",
    ],
    "mutation": [
        "T['k'] = {term}",
        "T.update(k={digit})",
        "done = L.append({term})",
        "np.add(A, {digit}, out=A)",
        "def bump():\n    global {number}\n    {number} = {digit}\nbump()",
        "def fill(table): table['k'] = {digit}\ndef both(): fill(T)\nx = both()",
        "np.random.seed({digit})\n{number} = int(np.random.randint(99))",
    ],
    "defaults": [
        "def {function}(x={term}): return x",
        "def {function}(items=L): return sum(items)",
        "def grow(items=L): items.append({digit})\ngrow()",
        "{helper}.__defaults__ = ({digit},)",
    ],
    "closures": [
        "{function} = (lambda kept: lambda: kept + {term})({term})",
        "def pair():\n    n = 1\n    def up():\n        nonlocal n\n        n += 1\n    return up, lambda: n\n"
        "up, {function} = pair()\nup()",
    ],
}
HEADERS = [""] * 14 + ["%%time\n", "%%capture\n", "%%timeit -n1 -r1\n", "%%writefile notes.txt\n", ">>> "]
IN_THE_KERNEL = """
get_ipython().reset()
import builtins
builtins.seen = []
def check(name):
    try:
        seen.append((name, repr(get_ipython().user_ns[name]())))
    except Exception:
        pass
builtins.check = check
"""


def fill(template, rng):
    """A word that is used twice in a template is the same both times, unless it stands for a value."""
    chosen = {}

    def piece(found):
        if found[1] in ("digit", "term", "call") or found[1] not in chosen:
            chosen[found[1]] = fill(rng.choice(PIECES[found[1]]), rng)
        return chosen[found[1]]

    return re.sub(r"\{(\w+)\}", piece, template)


def generate(seed):
    """Cells, each as its statements. Few kinds are in one notebook, so that most can be run in part."""
    rng = random.Random(seed)
    templates = [template for kind in rng.sample(sorted(KINDS), 3) for template in KINDS[kind]]
    cells = []
    for _ in range(rng.randint(3, 8)):
        text = "\n".join(fill(template, rng) for template in rng.choices(templates, k=rng.choice([1, 1, 2, 3])))
        statements = re.findall(r"(?m)^(?:@.*\n)?.+(?:\n(?: |except).*)*", text)
        header = "" if "%" in text or "demo" in text else rng.choice(HEADERS)
        if " = _" in text:
            cells += [[statement] for statement in statements]
        elif header == ">>> ":
            cells += [[header + indent(statement, "... ")[4:]] for statement in statements]
        else:
            cells += [[header + statement] for statement in statements] if header else [statements]
    for name in (*ANSWERS, rng.choice(ANSWERS)):
        cells.insert(rng.randint(0, len(cells)), [f"check({name!r})"])
    return [[fill(template, rng) for template in START], *cells]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("kernel"))
    options = ["--HistoryManager.enabled=False", "--InteractiveShell.xmode=Minimal"]
    manager, client = start_new_kernel(cwd=home, env=os.environ | {"IPYTHONDIR": home}, extra_arguments=options)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def seen_in(kernel, cells, past_errors):
    """Each answer's values at its checks and at the end."""

    def execute(code, **options):
        reply = kernel.execute_interactive(code, output_hook=id, stop_on_error=False, timeout=120, **options)
        return reply["content"]

    execute(IN_THE_KERNEL, silent=True)
    for cell in cells:
        statements = ["pass" if statement.startswith("with demo") else statement for statement in cell]
        for statement in statements[:-1] if past_errors else ():
            execute(statement, silent=True)
        execute(statements[-1] if past_errors else "\n".join(statements))
    reply = execute(f"list(map(check, {ANSWERS}))", silent=True, user_expressions={"seen": "seen"})
    return set(literal_eval(reply["user_expressions"]["seen"]["data"]["text/plain"]))


def seen_by_the_grader(cells):
    program = Program([Cell("code", "\n".join(cell), number) for number, cell in enumerate(cells, 1)])
    answers, seen = Answers(criteria("02-forward"), Work("", program), Local()), set()
    for name in ANSWERS:
        for version in chain([answers], answers.other_versions(name, [name])):
            with version.session([name]) as session, suppress(Exception):
                session.begin()
                seen.add((name, repr(session.fetch(name)())))
    return seen


@pytest.mark.parametrize("seed", SEEDS)
def test_the_grader_sees_what_a_kernel_does(kernel, seed):
    cells = generate(seed)
    expected = seen_in(kernel, cells, past_errors=False) | seen_in(kernel, cells, past_errors=True)
    assert seen_by_the_grader(cells) == expected, "\n# %%\n".join(map("\n".join, cells))
