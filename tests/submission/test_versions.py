"""An answer earns the better of what it is worth at its check cell and at the end, when the notebook really runs."""

import pytest
from msgspec.structs import replace

from chainrule.course import Limits
from chainrule.judge.scoring import Scorer
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell
from chainrule.submission.dependencies import needs_ipython
from chainrule.submission.program import Program
from chainrule.submission.versions import other_versions
from chainrule.submission.work import Work
from support import criteria, definitions, graded, notebook

TOP = "import numpy as np\nfrom chainrule import check, demo"
RIGHT, WRONG = "def relu(Z): return np.maximum(Z, 0)", "def relu(Z): return Z"
FLOORED, CHECK = "def relu(Z): return np.maximum(Z, floor)", "check(relu)"
FILES = {
    "acts.py": f"import numpy as np\n{RIGHT}",
    "bare.py": RIGHT,
    "settings.py": "floor = 0\nif __name__ == '__main__':\n    floor = 1",
}

EARNS = {
    "redefined after its check": [RIGHT, CHECK, WRONG],
    "mended after its check": [WRONG, CHECK, RIGHT],
    "constant reused": ["floor = 0", FLOORED, CHECK, "floor = 0.1"],
    "name reused for data": [RIGHT, 'score = check("relu")', "relu = relu(np.ones(2))"],
    "name imported over": [RIGHT, CHECK, "from numpy import abs as relu"],
    "checked in a loop": [RIGHT, "for answer in [relu]:\n    check(answer)", WRONG],
    "compared with SciPy": [RIGHT, CHECK, "from scipy.special import expit as relu\nrelu(0)"],
    "the kit's data in scratch work": [RIGHT, CHECK, "from chainrule.teaching import tabular\nrelu = tabular.x"],
    "redefined in a demo": [RIGHT, f"with demo():\n    {WRONG}", CHECK],
    "redefined in a demo in a branch": [RIGHT, f"if True:\n    with demo():\n        {WRONG}", CHECK],
    "redefined while timed": [RIGHT, f"%%timeit -n1 -r1\n{WRONG}", CHECK],
    "captured and timed": [f"%%capture\n%%time\n{RIGHT}", CHECK],
    "pasted with prompts": [">>> def relu(Z):\n...     return np.maximum(Z, 0)", CHECK],
    "pasted from IPython": ["In [3]: def relu(Z):\n   ...:     return np.maximum(Z, 0)", CHECK],
    "constant pasted from IPython": ["In [3]: floor = 0", FLOORED, CHECK],
    "last output": ["0.0", "floor = _", FLOORED, CHECK],
    "numbered output": ["0.0", "5", "floor = Out[2]", FLOORED, CHECK],
    "run in the same namespace": ["%run -i bare.py", CHECK],
    "imported without its main block": ["from settings import floor", FLOORED, CHECK],
    "written in two parts": [
        "%%writefile mine.py\nfloor = 1",
        "%%writefile -a mine.py\nfloor = 0",
        "from mine import floor",
        FLOORED,
        CHECK,
    ],
    "module rewritten and reloaded": [
        "%%writefile mine.py\nfloor = 1",
        "import importlib, mine",
        "with open('mine.py', 'w') as file:\n    file.write('floor = 0.0')",
        "floor = importlib.reload(mine).floor",
        FLOORED,
    ],
    "saved and loaded": ["np.save('floor.npy', 0)", "floor = np.load('floor.npy')", FLOORED, CHECK],
    "silenced helper": ["def log(): raise ValueError", "def log(): pass", RIGHT + " + (log() or 0)", CHECK],
    "method attached by a decorator": [
        "class Unit: pass\ndef attach(f): setattr(Unit, f.__name__, f)",
        "@attach\ndef apply(self, Z): return np.maximum(Z, 0)",
        "def relu(Z): return Unit().apply(Z)",
    ],
    "registered by a method": [
        "class Table(dict):\n    def add(self, f): self[f.__name__] = f\nRULES = Table()",
        "@RULES.add\ndef rule(Z): return np.maximum(Z, 0)",
        "def relu(Z): return RULES['rule'](Z)",
    ],
    "deep recursion": [
        "import sys\nsys.setrecursionlimit(9000)",
        "def zero(n): return n and zero(n - 1)",
        FLOORED.replace("floor", "zero(3000)"),
    ],
    "an error keeps the rest of its cell from running": [RIGHT, f"1 / 0\n{WRONG}", CHECK],
    "a syntax error keeps its cell from running": [RIGHT, f"{WRONG}\nprint(", CHECK],
    "reordered": [CHECK, FLOORED, "floor = zero()", "def zero(): return NONE", "NONE = 0"],
    "stub left after a module's answer": ["from acts import *", "def relu(Z): raise NotImplementedError", CHECK],
    "attribute looked up by name": [
        "class Unit: low = 1",
        "Unit.low = 0",
        FLOORED.replace("floor", "getattr(Unit, 'low')"),
    ],
    "annotation that a decorator reads": [
        "from dataclasses import InitVar, dataclass",
        "@dataclass\nclass Unit:\n    low: InitVar[int]\n    def __post_init__(self, low): self.v = low",
        FLOORED.replace("floor", "Unit(0).v"),
    ],
    "check deleted": ["floor = 0", FLOORED, "floor = 0.1"],
}
EARNS_NOTHING = {
    "right only while timed": [WRONG, f"%%timeit -n1 -r1\n{RIGHT}", CHECK],
    "right only in a demo": [WRONG, f"with demo():\n    {RIGHT}", CHECK],
    "constant from a demo": ["with demo():\n    floor = 0", FLOORED, CHECK],
    "right only between its check and the end": [WRONG, CHECK, RIGHT, WRONG],
    "spoilt before its check": ["floor = 0", FLOORED, "floor = 1", CHECK],
    "deleted before its check": [RIGHT, "del relu", CHECK],
    "reset before its check": [RIGHT, "%reset -f", CHECK],
    "run with its main block": ["%run settings.py", FLOORED, CHECK],
    "borrowed on a whole run": ["exec('from scipy.special import xlogy')", RIGHT + " + xlogy(0, 1)", CHECK],
}


def program_of(*sources):
    return Program([Cell("code", source, number) for number, source in enumerate([TOP, *sources], 1)])


class Counting:
    def __init__(self, assignment):
        self.local, self.launches = Local(criteria(assignment).suite.path), 0

    def launch(self, *args):
        self.launches += 1
        return self.local.launch(*args)


def results(sources, folder=None, assignment="02-forward", only=("relu",), seconds=10, launcher=None):
    terms = replace(criteria(assignment), limits=Limits(seconds=seconds))
    return Scorer(terms, Work("", program_of(*sources), folder), launcher or Counting(assignment)).results(only)


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("name", [*EARNS, *EARNS_NOTHING])
def test_own_check(name, folder):
    (result,) = results((EARNS | EARNS_NOTHING)[name], folder)
    assert result.score == (1 if name in EARNS else 0), result.message
    assert {path.name for path in folder.iterdir()} == FILES.keys()


def test_grade_agrees(tmp_path):
    expected = {}
    for number, (name, cells) in enumerate((EARNS | EARNS_NOTHING).items()):
        (own := tmp_path / "class" / f"s{number:03}").mkdir(parents=True)
        (own / "forward.ipynb").write_text(notebook(TOP, "def sigmoid(Z): pass", *cells).replace("Out[2]", "Out[3]"))
        for file in (file for file in FILES if file.removesuffix(".py") in "".join(cells)):
            (own / file).write_text(FILES[file])
        expected[own.name] = int(name in EARNS)
    scored = graded("02-forward", tmp_path / "class")
    assert {student: result["score"] for student, result in scored.items()} == expected
    assert not [result["flags"] for result in scored.values() if result["score"] and result["flags"]]


def test_a_spawned_worker_agrees(monkeypatch):
    monkeypatch.setattr("chainrule.sandbox.local._start_method", lambda: "spawn")
    assert results(["0.0", "floor = _", FLOORED, CHECK])[0].score == 1


def test_a_script_is_judged_at_its_check_too():
    script = f"{TOP}\nfloor = 0\n{FLOORED}\nif __name__ == '__main__':\n    {CHECK}\n    floor = 1\n    {WRONG}\n"
    work = Work("", Program([Cell("code", script, 0)]))
    (result,) = Scorer(criteria("02-forward"), work, Counting("02-forward")).results(["relu"])
    assert (result.score, result.code) == (1, FLOORED)


def test_ordinary_scratch_work_is_not_run():
    scratch = [
        "%matplotlib inline\nimport matplotlib.pyplot as plt\n!pip install seaborn",
        "Z = np.random.randn(3, 4)\nprint(relu(Z))\nplt.plot(relu(Z)[0]);",
        "%timeit relu(Z)",
        "losses = []\nfor _ in range(10**9):\n    Z -= 0.1 * relu(Z)\n    losses.append(Z.sum())",
        "import numpy as np\nfrom scipy.special import expit\nassert relu(Z).shape == expit(Z).shape",
    ]
    program = program_of("floor = np.log(1)", FLOORED, *scratch, CHECK, *scratch)
    needed = program.needed(["relu"])
    assert {statement.source for statement in needed} == {"import numpy as np", "floor = np.log(1)", FLOORED}
    assert not any(map(needs_ipython, needed)) and not list(other_versions(program, "relu", ["relu"]))


def test_an_endless_loop_that_must_be_run_is_waited_for_once():
    endless = "while True:\n    floor = 0"
    (_, *wanted) = cells = [endless, "floor = 0", FLOORED, CHECK, "floor = 1"]
    with_loop, without = Counting("02-forward"), Counting("02-forward")
    assert results(cells, seconds=0.5, launcher=with_loop)[0].score == results(wanted, launcher=without)[0].score == 1
    assert with_loop.launches == without.launches + 1


@pytest.mark.parametrize("way", ["whole run", "%run -i mine.py", "from mine import *"])
def test_one_mistake_costs_once(way, tmp_path):
    answers = definitions("05-backprop") | {"grad_weights": "def grad_weights(dZ, A_prev): return -dZ @ A_prev.T"}
    (tmp_path / "mine.py").write_text("\n".join(answers.values()))
    cells = ["from numpy import *", "exec('x = 1')", *answers.values()] if way == "whole run" else [way]
    scored = results(cells, tmp_path, "05-backprop", None)
    assert [result.name for result in scored if result.score < result.max_score] == ["grad_weights"]


def test_a_blank_answer_is_not_started_on_a_whole_run_either():
    (result,) = results(["exec('x = 1')"])
    assert result.status == "not_started"


def test_a_library_supplies_no_answer_that_was_left_blank():
    (result,) = results(["def tanh(Z): raise NotImplementedError", "from numpy import *"], only=["tanh"])
    assert result.status == "not_started"


def test_a_worker_with_another_python_runs_the_source(monkeypatch):
    monkeypatch.setattr("chainrule.sandbox.session._compiled", lambda step: replace(step, compiled=b"other bytecode"))
    monkeypatch.setattr("marshal.loads", None)
    assert results(["floor = 0", FLOORED, CHECK])[0].score == 1
