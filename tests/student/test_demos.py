"""Demos keep to their own names, and say which exercise to fix."""

import json
import sys

from support import COURSE, chainrule, definitions, run


def run_all(lab):
    """Every code cell of the open lesson. Returns what the demos print."""
    shown = ""
    for cell in json.loads(lab.path.read_bytes())["cells"]:
        if cell["cell_type"] == "code" and not (source := "".join(cell["source"])).startswith("check("):
            shown += lab.run(source)
            assert "error" not in lab.outputs, source
    return shown


def test_a_demo_and_the_student_each_keep_their_names(lab):
    lab.run("def output(Z): return np.maximum(Z, 0)\ndef relu(Z): return output(Z)\nn = 1")
    first = "with demo():\n    n, m = 2, 3\n    def output(): return n\n    print(relu(-1.0))"
    assert lab.run(first) == "0.0\n"
    assert lab.run("n, m, float(output(5))") == "(1, 3, 5.0)"
    lab.run("m = 4\nwith demo():\n    def relu(Z): return 7")
    assert lab.run("with demo():\n    print(output(), m, relu(-1.0))") == "2 3 0.0\n"
    assert lab.run("check(relu)").startswith("✓")


def test_a_wrong_answer_stops_its_demo_and_a_half_right_one_warns(lab):
    lab.run("def relu(Z):\n    while np.size(Z) == 77: pass\n    return Z")
    assert lab.run("with demo():\n    own = relu(np.ones(77))").startswith("Fix `relu` first")
    later = lab.run("with demo():\n    print(own)")
    assert "Fix `relu`" in later and "own" not in later
    lab.run("def relu(Z):\n    Z[Z < 0] = 0\n    return Z")
    assert lab.run("with demo():\n    own = relu(np.ones(2))").startswith("Your `relu` does not pass its check")
    assert lab.run("with demo():\n    print(own)") == "[1. 1.]\n"
    assert lab.run("with demo():\n    print(onw)") == "NameError"


def test_a_wrong_answer_in_an_earlier_lesson_is_named(lab):
    lab.save(*(definitions("02-forward") | {"sigmoid": "def sigmoid(Z): return 1 / (1 + np.exp(Z))"}).values())
    (source,) = (source for source in COURSE.sources() if source.id == "05-backprop")
    (lab.workspace / source.id / source.notebook.name).write_bytes(source.notebook.read_bytes())
    lab.open(source.id)
    shown = run_all(lab)
    assert shown.count("Fix `sigmoid` in 02-forward first") == 3
    assert "XOR" not in shown


def test_a_plain_module_follows_the_same_rules(tmp_path):
    assert chainrule("start", tmp_path, "--py").returncode == 0
    module = tmp_path / "00-warmup/warmup.py"
    with module.open("a", encoding="utf-8") as file:
        file.write("\nwith demo():\n    TWO = 2\ndef bell_prime(x): return -TWO * x * np.exp(-x**2)\ncheck(bell_prime)")
    done = run(sys.executable, module.name, cwd=module.parent, env={"MPLBACKEND": "agg"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "`bell_prime` first" in done.stdout
    assert "`TWO`, which only a demo defines" in done.stdout
    assert "2 written questions are still blank" in chainrule("check", tmp_path / "05-backprop").stdout
