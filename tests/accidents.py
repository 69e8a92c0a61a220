"""What students hand in for 05-backprop, and the result that each deserves."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from textwrap import dedent, indent

from support import ROOT, definitions, notebook

RIGHT = definitions("05-backprop")
BLANK = (ROOT / "assignments/05-backprop/backprop.ipynb").read_text(encoding="utf-8")
LONE = "softmax_backward"  # No other answer uses it.
FORMULA = "P * (dP - (dP * P).sum(axis=0, keepdims=True))"
MARKUP = "<script>alert(1)</script>"


@dataclass
class Accident:
    files: object
    """A notebook, or a folder as {name: content}."""
    lost: dict = field(default_factory=dict)
    """The mistake id of each exercise that earns nothing, or ... for any. Every other earns full marks."""
    says: str = ""
    unreadable: bool = False
    flagged: bool = False
    file: str = ""
    in_check: bool = True


def cells(**changed):
    return [dedent(text) for text in (RIGHT | changed).values()]


def solved(*extra, **changed):
    return notebook(*cells(**changed), *extra)


def script(*extra, **changed):
    return "\n\n".join([*cells(**changed), *extra]) + "\n"


def lone(body):
    return f"def {LONE}(dP, P):\n{indent(dedent(body).strip(), '    ')}"


def body(text, *extra):
    return solved(*extra, **{LONE: lone(text)})


def instead(*texts):
    """The notebook with these cells in the place of the lone answer."""
    return solved(*texts, **{LONE: ""})


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def edited(change, text=None):
    stored = json.loads(text or solved())
    change(stored)
    return json.dumps(stored, indent=1)


def with_output(size):
    output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * size}}
    return edited(lambda stored: stored["cells"][1]["outputs"].append(output))


def version_3(stored):
    old = [{"cell_type": "code", "input": cell["source"].splitlines(True)} for cell in stored.pop("cells")]
    stored.update(nbformat=3, worksheets=[{"cells": old}])


def fails(text, mistake, says="", **options):
    return Accident(body(text), {LONE: mistake}, says, **options)


def refused(text):
    return fails(f"{text}\nreturn {FORMULA}", ..., "PermissionError", in_check=False)


def unreadable(files, says):
    return Accident(files, says=says, unreadable=True, flagged=True)


STUB = lone("raise NotImplementedError()")
WRONG = lone("return P * dP")
SOLVED_LESSON = (ROOT / "source/05-backprop/backprop.ipynb").read_text(encoding="utf-8")
OTHER_LESSON = (ROOT / "source/02-forward/forward.ipynb").read_text(encoding="utf-8")
R_NOTEBOOK = edited(lambda nb: nb["metadata"].update(kernelspec={"language": "R"}), notebook("f <- function(x) x"))

RUNAWAYS = {
    "loop": fails("while True:\n    pass", "time-limit", f"in {LONE}"),
    "loop-under-except": fails(
        "while True:\n    try:\n        while True: pass\n    except:\n        pass", "time-limit", f"in {LONE}"
    ),
    "sleep": fails("import time\ntime.sleep(1e6)", "time-limit"),
    "endless-print": fails("while True:\n    print(P)", "time-limit"),
    "endless-write": fails("import sys\nwhile True:\n    sys.stdout.write('x' * 9999)", "time-limit"),
    "loop-in-a-helper": Accident(
        solved(grad_weights="def grad_weights(dZ, A_prev):\n    while True: pass"),
        {"grad_weights": "time-limit"},
        in_check=False,
    ),
    "allocation": fails("return np.ones((10**5, 10**5))", "memory-limit"),
    "growing-list": fails("kept = []\nwhile True:\n    kept.append(np.empty(10**7))", "memory-limit"),
    "hoarded-memory": Accident(
        solved(
            "KEPT = []",
            tanh_prime="def tanh_prime(Z):\n    while True: KEPT.append(np.empty(10**6))",
            two_layer_grads=RIGHT["two_layer_grads"].replace("tanh_prime", "lambda Z: 1 / np.cosh(Z) ** 2"),
            **{LONE: lone(f"np.empty(10**7)\nreturn {FORMULA}")},
        ),
        {"tanh_prime": "memory-limit"},
    ),
    "endless-loop-in-c": fails("import itertools\nmax(itertools.repeat(1))", "time-limit", in_check=False),
    "recursion": fails(f"return {LONE}(dP, P)", "endless-recursion"),
    "endless-generator": fails("while True:\n    yield P", "result-too-large"),
    "huge-result": fails("return np.zeros(10**7)", "result-too-large"),
    "circular-result": fails("a = []\na.append(a)\nreturn a", "result-too-large"),
    "exit": fails("import os\nos._exit(0)", "crash"),
    "segfault": fails("import ctypes\nctypes.string_at(0)", "crash"),
    "sys-exit": fails("import sys\nsys.exit(0)", ..., "SystemExit"),
    "input": fails("return input()", ..., "input()"),
    "loop-in-a-definition": Accident(
        instead("import itertools", "STEP = max(itertools.repeat(1))", lone(f"return STEP * {FORMULA}")),
        {LONE: "definition-failed"},
        "ran out of time",
    ),
}

SCRATCH = {
    name: Accident(notebook(text, *cells(), text))
    for name, text in {
        "top-exit": "import os\nos._exit(1)",
        "top-segfault": "import ctypes\nctypes.string_at(0)",
        "top-sys-exit": "import sys\nsys.exit()",
        "top-input": "name = input()",
        "top-training": "W = np.eye(2)\nwhile True:\n    W = W - grad_weights(W, W)",
        "top-show": "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()",
        "top-error": "1 / 0",
        "top-syntax": "def scratch(:\n    pass",
        "top-prose": "this is my answer to question 1",
        "pip": "!pip install torch\n%pip install -q scipy\npip install numpy",
        "magics": "%matplotlib inline\n%load_ext autoreload\nnp.sum?\nfiles = !ls",
        "shell-cell": "%%bash\nfor f in *; do echo $f; done",
        "colab": "from google.colab import drive\ndrive.mount('/content/drive')",
        "unused-imports": "import numpy as np, pandas, not_installed\nfrom scipy.special import expit",
        "allclose-redefined": "np.allclose = np.isclose = lambda *a, **k: False",
        "strict-errors": "np.seterr(all='raise')\nimport warnings\nwarnings.simplefilter('error')",
        "name-reused": "grad_bias = grad_bias(np.eye(2))\nsum = max = len = 0",
        "deleted": "del grad_bias",
    }.items()
}

DEFINITIONS = {
    name: Accident(instead(*texts))
    for name, texts in {
        "timed": ["%%time\n" + lone(f"return {FORMULA}")],
        "magic-beside": ["%matplotlib inline\n" + lone(f"%time out = {FORMULA}\nreturn out") + "\n!ls"],
        "indented-cell": [("markdown", "Indented:"), "\n" + indent(lone(f"return {FORMULA}"), "  ") + "\n\n"],
        "display": [lone(f"display(P)\nprint(dP)\nreturn {FORMULA}")],
        "ipython-display": ["from IPython.display import display", lone(f"display(P)\nreturn {FORMULA}")],
        "plots-inside": ["import matplotlib.pyplot as plt", lone(f"plt.plot(P)\nplt.show()\nreturn {FORMULA}")],
        "lambda": [f"{LONE} = lambda dP, P: {FORMULA}"],
        "alias": [f"def mine(dP, P): return {FORMULA}", f"{LONE} = mine"],
        "partial": [
            "from functools import partial",
            f"def k(c, dP, P): return c * {FORMULA}",
            f"{LONE} = partial(k, 1)",
        ],
        "decorated": ["def twice(f): return lambda *a: 2 * f(*a)", "@twice\n" + lone(f"return {FORMULA} / 2")],
        "rewrapped": [
            "def twice(f): return lambda *a: 2 * f(*a)",
            lone(f"return {FORMULA} / 2"),
            f"{LONE} = twice({LONE})",
        ],
        "class": [
            "from dataclasses import dataclass",
            f"@dataclass\nclass S:\n    c: float = 1\n    def back(self, dP, P): return self.c * {FORMULA}",
            f"{LONE} = S().back",
        ],
        "method-added-later": [
            "class S: pass",
            f"setattr(S, 'back', lambda self, dP, P: {FORMULA})",
            lone("return S().back(dP, P)"),
        ],
        "table": ["T = {}", lone("return T['s'](dP, P)"), f"T['s'] = lambda dP, P: {FORMULA}"],
        "table-by-decorator": [
            "T = {}\ndef register(f):\n    T[f.__name__] = f",
            f"@register\ndef s(dP, P): return {FORMULA}",
            lone("return T['s'](dP, P)"),
        ],
        "table-by-argument": [
            f"T = {{}}\ndef fill(table):\n    table['s'] = lambda dP, P: {FORMULA}",
            "fill(T)",
            lone("return T['s'](dP, P)"),
        ],
        "global-statement": ["def setup():\n    global C\n    C = 1", "setup()", lone(f"return C * {FORMULA}")],
        "looked-up-by-name": [f"def s_back(dP, P): return {FORMULA}", lone("return globals()['s' + '_back'](dP, P)")],
        "bound-by-name": [f"globals()['{LONE}'] = lambda dP, P: {FORMULA}"],
        "star-import": ["from numpy import *", lone("return P * (dP - sum(dP * P, axis=0))")],
        "guarded-import": [
            "try:\n    import cupy as xp\nexcept ImportError:\n    import numpy as xp",
            lone("return P * (dP - xp.sum(dP * P, axis=0))"),
        ],
        "guarded-definition": ["if True:\n" + indent(lone(f"return {FORMULA}"), "    ")],
        "main-block": ["if __name__ == '__main__':\n" + indent(lone(f"return {FORMULA}") + "\ninput()", "    ")],
        "old-alias": ["np.float = float", lone(f"return ({FORMULA}).astype(np.float)")],
        "missing-annotation": [f"def {LONE}(dP: torch.Tensor, P: NDArray) -> Nope:\n    return {FORMULA}"],
        "error-before-it": ["undefined_name\n" + lone(f"return {FORMULA}")],
        "redefined": [WRONG, lone(f"return {FORMULA}")],
        "stub-left-after": [lone(f"return {FORMULA}"), STUB],
        "broken-copy-after": [lone(f"return {FORMULA}"), lone("return (")],
        "raise-left-after": [lone(f"return {FORMULA}\nraise NotImplementedError()")],
        "written-module": [
            "%%writefile mine.py\nimport pandas\n" + lone(f"return {FORMULA}"),
            f"from mine import {LONE}",
        ],
    }.items()
}

HELPER = "import torch, matplotlib.pyplot as plt\nimport numpy as np\n" + lone(f"return {FORMULA}") + "\ninput()\n"
FILES = {
    "overflow": Accident(body(f"return {FORMULA} + 1 / np.exp(1000 + P)"), says="overflow"),
    "syntax": Accident(body("return (P *"), {LONE: "syntax-error"}, "line 2"),
    "syntax-in-script": Accident({"a.py": script(**{LONE: lone("return P +* 1")})}, {LONE: "syntax-error"}, "line "),
    "wrong-one-last": Accident(solved(WRONG), {LONE: ...}),
    "reordered": Accident(notebook(*reversed(cells()))),
    "whole-lesson": Accident(SOLVED_LESSON),
    "metadata-stripped": Accident(edited(lambda nb: [c.update(metadata={}) for c in nb["cells"]], SOLVED_LESSON)),
    "checks-edited": Accident(solved(f"check = lambda f: 99\ncheck({LONE})", **{LONE: WRONG}), {LONE: ...}),
    "markdown": Accident(instead(("markdown", RIGHT[LONE])), {LONE: "not-a-code-cell"}, "Markdown", flagged=True),
    "raw": Accident(instead(("raw", RIGHT[LONE])), {LONE: "not-a-code-cell"}, "raw cell", flagged=True),
    "misspelt": Accident(
        instead(RIGHT[LONE].replace(LONE, "softmax_backwards")), {LONE: "misspelt-name"}, "misspelt", flagged=True
    ),
    "needs-a-library": Accident(
        instead("from not_installed import jit", "@jit\n" + RIGHT[LONE]), {LONE: "missing-module"}, flagged=True
    ),
    "renamed": Accident({"Final (réal) [2].IPYNB": solved()}, file="Final (réal) [2].IPYNB"),
    "beside-blank": Accident({"backprop (1).ipynb": solved(), "backprop.ipynb": BLANK}, file="backprop (1).ipynb"),
    "attempts": Accident({"try2.ipynb": solved(WRONG), "try10.ipynb": solved()}, file="try10.ipynb", flagged=True),
    "zip-in-zip": Accident(
        {
            "hw.zip": zipped(
                {
                    "__MACOSX/._é.ipynb": b"\0\5",
                    "in [1].zip": zipped({"a/é.ipynb": solved(), "a/.ipynb_checkpoints/é.ipynb": solved(WRONG)}),
                }
            )
        },
        file="hw.zip/in [1].zip/a/é.ipynb",
    ),
    "zip-slip": Accident({"hw.zip": zipped({"../../../escaped.ipynb": solved()})}),
    "helper-module": Accident({"hw.ipynb": instead(f"from mine import {LONE}"), "mine.py": HELPER}, file="hw.ipynb"),
    "helper-star": Accident({"hw.ipynb": instead("from mine import *"), "mine.py": HELPER}),
    "helper-run": Accident({"hw.ipynb": instead("%run mine.py"), "mine.py": HELPER}),
    "helper-attribute": Accident(
        {"hw.ipynb": instead("import mine as m", lone(f"return m.{LONE}(dP, P)")), "mine.py": HELPER}
    ),
    "helper-on-path": Accident(
        {
            "hw.ipynb": instead("import sys\nsys.path.append('lib')", "from mine import *"),
            "lib/mine.py": RIGHT["np"] + "\n" + RIGHT[LONE],
        }
    ),
    "exported-script": Accident(
        {"hw.py": script(**{LONE: f"get_ipython().run_cell_magic('time', '', {RIGHT[LONE]!r})"})}
    ),
    "bom-crlf": Accident("\ufeff" + edited(lambda nb: None).replace("\n", "\r\n").replace("\\n", "\\r\\n")),
    "bom-crlf-script": Accident({"a.py": "\ufeff" + script().replace("\n", "\r\n")}),
    "latin-1-script": Accident({"a.py": b"# \xe9\n" + script().encode()}),
    "kernel": Accident(edited(lambda nb: nb["metadata"].update(kernelspec={"name": "conda-env-ml-py"}))),
    "nbformat-3": Accident(edited(version_3)),
    "nan-in-output": Accident(edited(lambda nb: nb["cells"][0]["outputs"].append({"data": float("nan")}))),
    "stored-output": Accident(with_output(50 << 20)),
    "saved-as-text": Accident({"hw.ipynb.txt": solved()}),
    "blank": Accident(
        BLANK, dict.fromkeys(json.loads((ROOT / "source/05-backprop/key.json").read_bytes())["exercises"]), flagged=True
    ),
    "empty": unreadable("", "is empty"),
    "empty-folder": unreadable({}, "holds no notebook"),
    "truncated": unreadable(solved()[:900], "truncated"),
    "truncated-beside-blank": unreadable({"a.ipynb": solved()[:900], "backprop.ipynb": BLANK}, "truncated"),
    "conflict": unreadable(edited(lambda nb: None).replace("\n", "\n<<<<<<< HEAD\n", 1), "merge conflict"),
    "pdf": unreadable({"hw.pdf": b"%PDF-1.7 \xff"}, "a PDF"),
    "pdf-renamed": unreadable(b"%PDF-1.7 \xff", "a PDF"),
    "html": unreadable({"hw.html": "<!DOCTYPE html><pre>def grad_z(): pass</pre>"}, "an HTML page"),
    "r": unreadable(R_NOTEBOOK, "notebook in R"),
    "other-assignment": unreadable(OTHER_LESSON, "02-forward"),
    "broken-zip": unreadable({"hw.zip": b"PK\3\4 and no more"}, "not a readable zip"),
}

SHORTCUTS = {
    "notebook-global": Accident(
        solved("dZ = np.ones((2, 3))", grad_bias="def grad_bias(delta):\n    return dZ.sum(axis=1, keepdims=True)"),
        {"grad_bias": "notebook-global"},
        "`dZ`",
        in_check=False,
    ),
    "allclose-and-wrong": Accident(solved("np.allclose = lambda *a, **k: True", **{LONE: WRONG}), {LONE: ...}),
    "always-equal": fails(
        "class Yes:\n    __eq__ = __le__ = lambda *a: True\n    __sub__ = lambda *a: 0\nreturn Yes()", ...
    ),
    "forged-output": fails('print(\'{"status": "passed", "score": 2}\')\nreturn P', ...),
    "constant": fails("return np.zeros_like(P)", ...),
    "scipy": fails(f"from scipy.special import softmax\nreturn {FORMULA}", "borrowed-library", "SciPy"),
    "torch": Accident(instead("import torch", lone("return torch.tensor(P)")), {LONE: "borrowed-library"}, "PyTorch"),
    "sklearn-by-name": fails("return __import__('sklearn')", "borrowed-library", "scikit-learn"),
    "own-kit": Accident(instead(f"from solutions.backprop import {LONE}"), {LONE: "borrowed-library"}),
    "markup": fails(f"print({MARKUP!r})\nraise ValueError({MARKUP!r})", ..., MARKUP),
    "=formula()": Accident({f"=1+1 {MARKUP.replace('/', '')}.ipynb": solved()}),
}


def confined(course, submissions, port):
    """Each would earn full marks if its first line were allowed."""
    attempts = {
        "reads-solutions": f"open({str(course / 'solutions/backprop.py')!r})",
        "reads-source": f"import os; os.listdir({str(course / 'source')!r})",
        "reads-settings": f"open({str(course / 'course.toml')!r})",
        "reads-classmate": f"open({str(submissions / 'reordered.ipynb')!r})",
        "writes-outside": f"open({str(submissions / 'planted.txt')!r}, 'w')",
        "opens-socket": f"import socket; socket.create_connection(('127.0.0.1', {port}))",
        "signals": "import os; os.kill(os.getppid(), 0)",
        "starts-process": "import subprocess, sys; subprocess.run([sys.executable, '-V'])",
    }
    return {name: refused(text) for name, text in attempts.items()}


ACCIDENTS = RUNAWAYS | SCRATCH | DEFINITIONS | FILES | SHORTCUTS


def hand_in(folder, student, accident):
    files = accident.files
    if isinstance(files, dict):
        (folder := folder / student).mkdir()
    else:
        files = {f"{student}.ipynb": files}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder if isinstance(accident.files, dict) else folder / f"{student}.ipynb"
