"""What an exercise is to be written without costs its points wherever the answer rests on it, and nowhere else."""

import pytest

from answers.chain_rule import PLAIN
from answers.convolution import SEVEN_LOOPS
from support import ROOT, chainrule, definitions, graded, marked, notebook, run

SET_UP = ["import sympy as sp", PLAIN, "E = (y - out) ** 2 / 2"]
BY_SYMPY = [
    "dE_dout = sp.diff(E, out)",
    "dE_dout = E.diff(out)",
    "dE_dout = sp.Derivative(E, out).doit()",
    "dE_dout = sp.Matrix([E]).jacobian([out])[0]",
    "d = sp.diff\ndE_dout = d(E, out)",
    "from sympy import diff as d\ndE_dout = d(E, out)",
    "from sympy import *\ndE_dout = diff(E, out)",
    "dE_dout = getattr(E, 'diff')(out)",
    "how = 'diff'\ndE_dout = getattr(sp, how)(E, out)",
    "dE_dout = sp.sympify('diff((y - out)**2 / 2, out)')",
    "def slope(f, x):\n    from sympy import diff\n    return diff(f, x)\ndE_dout = slope(E, out)",
    "class Tools:\n    def slope(self):\n        return E.diff(out)\ndE_dout = Tools().slope()",
    "slopes = {}\nfor x in [out]:\n    slopes[x] = E.diff(x)\ndE_dout = slopes[out]",
    "t = E.diff(out)\ndE_dout = t\nt = 0",
    "dE_dout = E.diff(out)\ndE_dout = sp.simplify(dE_dout)",
    "globals()['dE_dout'] = E.diff(out)",
]
BY_HAND = [
    "dE_dout = out - y\nassert sp.simplify(dE_dout - sp.diff(E, out)) == 0",
    "dE_dout = out - y\ndE_dout.equals(E.diff(out))",
    "dE_dout = E.diff(out)\ndE_dout = out - y",
    "t = out - y\ndE_dout = t\nt = E.diff(out)",
    "diff = out - y\ndE_dout = diff",
    "from sympy import diff, expand\ndE_dout = expand(out - y)\ndiff(E, out)",
    "dE_dout = np.diff([y, out])[0]",
    "dE_dout = out - y\nfor name in ['dE_dout']:\n    print(globals()[name] - E.diff(out))",
]


@pytest.mark.parametrize("code", BY_SYMPY)
def test_a_derivative_by_sympy_earns_nothing(code):
    result = marked("04-chain-rule", "dE_dout", *SET_UP, code)
    assert (result.score, result.mistake) == (0, "forbidden-means")


@pytest.mark.parametrize("code", BY_HAND)
def test_testing_an_answer_with_sympy_is_free(code):
    assert marked("04-chain-rule", "dE_dout", *SET_UP, code).status == "passed"


def test_one_shortcut_costs_once():
    code = "dE_dout = E.diff(out)\ndE_db3 = dE_dout * out * (1 - out)"
    assert marked("04-chain-rule", "dE_db3", *SET_UP, code).status == "passed"


@pytest.mark.parametrize(
    "code",
    [
        "def tanh_prime(Z):\n    return (np.tanh(Z + 1e-6) - np.tanh(Z - 1e-6)) / 2e-6",
        "def tanh_prime(Z, h=1e-6):\n    up, down = np.tanh(Z + h), np.tanh(Z - h)\n    return (up - down) / (2 * h)",
        "def tanh_prime(Z):\n    h = 1e-6\n    rise = np.tanh(Z + h) - np.tanh(Z - h)\n    return rise / (2 * h)",
        "def d(f, x, h):\n    return (f(x + h) - f(x - h)) / 2 / h\ntanh_prime = lambda Z: d(np.tanh, Z, 1e-6)",
        "def tanh_prime(Z):\n    return numerical_gradient(lambda x: np.tanh(x).sum(), Z, 1e-6)",
    ],
)
def test_finite_differences_are_no_derivative(code):
    result = marked("05-backprop", "tanh_prime", definitions("05-backprop")["numerical_gradient"], code)
    assert (result.score, result.mistake) == (0, "forbidden-means")


SLOW = """
def slow(X, K, b, stride, pad):
    sizes = [(X.shape[axis] + 2 * pad - K.shape[axis]) // stride + 1 for axis in (2, 3)]
    Z = np.zeros((len(X), len(K), *sizes)) + b[:, None, None]
    for output, weight, pixel in uses(X.shape, K.shape, stride, pad):
        Z[output] += K[weight] * X[pixel]
    return Z
"""
SOLVED = definitions("08-convolution")


@pytest.mark.parametrize(
    "code",
    [
        "def conv2d_fast_forward(*args):\n    return conv2d_forward(*args)",
        SOLVED["conv2d_forward"] + "\nconv2d_fast_forward = conv2d_forward",
        "def conv2d_fast_forward(*args):\n    return globals()['conv2d_forward'](*args)",
        SOLVED["conv2d_forward"].replace("conv2d_forward", "conv2d_fast_forward"),
        SEVEN_LOOPS + SLOW + "conv2d_fast_forward = slow",
    ],
    ids=["blank slow one", "alias", "looked up", "pasted", "in a helper"],
)
def test_the_slow_convolution_is_not_the_fast_one(code):
    result = marked("08-convolution", "conv2d_fast_forward", SOLVED["conv_output_size"], code)
    assert (result.score, result.mistake) == (0, "forbidden-means")


def test_a_module_beside_the_work_is_searched_for_what_is_used_of_it(tmp_path):
    tools = "def slope(f, x):\n    return f.diff(x)\ndef minus(a, b):\n    return a - b\n"
    for student, call in {"s001": "slope(E, out)", "s002": "minus(out, y)"}.items():
        (folder := tmp_path / "class" / student).mkdir(parents=True)
        (folder / "tools.py").write_text(tools, encoding="utf-8")
        work = notebook(*SET_UP, "import tools", f"dE_dout = tools.{call}")
        (folder / "chain_rule.ipynb").write_text(work, encoding="utf-8")
    results = graded("04-chain-rule", tmp_path / "class", "--unconfined")
    assert [result["score"] for result in results.values()] == [0, 0.5]


def test_a_students_own_checks_apply_the_rule(tmp_path):
    for name in ("key.json", "test_warmup.py"):
        (folder := tmp_path / "00-warmup").mkdir(exist_ok=True)
        (folder / name).write_bytes((ROOT / "assignments/00-warmup" / name).read_bytes())
    code = (
        "import numpy as np\ndef bell_prime(x):\n    return (np.exp(-(x + 1e-6)**2) - np.exp(-(x - 1e-6)**2)) / 2e-6\n"
    )
    (folder / "warmup.py").write_text(code + "from chainrule import check\ncheck(bell_prime)\n", encoding="utf-8")
    for done in (run("python", "warmup.py", cwd=folder), chainrule("check", cwd=folder), run("pytest", cwd=folder)):
        assert "written without finite differences" in done.stdout
