"""A green tick holds, and a slip gets advice."""

import pytest

from support import definitions

RELU = "def relu(Z):\n    return np.maximum(Z, 0)"
HELPER, USER = "def positive(Z):\n    return np.maximum(Z, 0)", "def relu(Z):\n    return positive(Z)"


@pytest.mark.parametrize(
    ("in_demo", "answer"),
    [
        ("ZERO = 0.0", "def relu(Z): return np.maximum(Z, ZERO)"),
        ("ZERO = 0.0", "def relu(Z, floor=ZERO): return np.maximum(Z, floor)"),
        ("ZERO = 0.0", "floor = 2 * ZERO\ndef relu(Z): return np.maximum(Z, floor)"),
        ("positive = lambda Z: np.maximum(Z, 0)", USER),
        ("def positive(Z): return np.maximum(Z, 0)", USER),
    ],
)
def test_what_only_a_demo_binds_earns_nothing(lab, in_demo, answer):
    lab.run(f"with demo():\n    {in_demo}")
    lab.run(answer)
    shown = lab.run("check(relu)")
    assert shown.startswith("✗ relu") and "only a demo defines" in shown


def test_a_helper_must_be_in_the_notebook_once_that_is_saved(lab):
    lab.run(HELPER)
    lab.run(USER)
    assert lab.run("check(relu)") == "✓ relu   1/11.0"
    lab.save(USER)
    assert "`positive` is no longer in the notebook" in lab.run("check(relu)")
    lab.run(HELPER)
    assert lab.run("check(relu)").startswith("✓ relu   1/1\n  This needs `positive`")
    lab.save(HELPER, USER)
    assert lab.run("check(relu)") == "✓ relu   1/11.0"


def test_another_notebook_or_none_raises_no_alarm(lab):
    lab.run(HELPER)
    lab.run(USER)
    lab.save(HELPER, USER, path=lab.path.with_name("copy.ipynb"))
    lab.save(RELU)
    assert lab.run("check(relu)").startswith("✓")
    lab.path.with_name("copy.ipynb").unlink()
    lab.path.write_text("{")
    assert lab.run("check(relu)").startswith("✓")


def test_a_deletion_or_a_renaming_is_noticed_before_any_save(lab):
    lab.run(HELPER, cellId="a")
    lab.run(USER, cellId="b")
    lab.run("import numpy as np", cellId="c")
    assert lab.run("check(relu)", deletedCells=["c"]).startswith("✓")
    assert "no longer in the notebook" in lab.run("check(relu)", deletedCells=["a"])
    lab.save(HELPER, USER)
    assert lab.run("check(relu)").startswith("✓")
    lab.run(HELPER, cellId="d")
    lab.run(HELPER.replace("positive", "clipped"), cellId="d")
    assert "no longer in the notebook" in lab.run("check(relu)")


def test_a_syntax_error_is_reported_until_it_is_fixed(lab):
    lab.run(RELU)
    lab.run(RELU.replace(":", ""))
    assert "syntax error" in lab.run("check(relu)")
    lab.run("def relu(Z):\n    return Z")
    assert "syntax" not in lab.run("check(relu)")
    lab.run("def relu(Z):\n    import chainrule\n    return np.maximum(Z, 0)")
    assert "the kit's own code" in lab.run("check(relu)")
    lab.run(RELU)
    lab.run("def relu(", cellId="scratch")
    assert lab.run("check(relu)", deletedCells=["scratch"]).startswith("✓")


def test_a_cell_that_was_typed_but_not_run(lab):
    assert "If you have written it, run its cell" in lab.run("check(relu)")
    lab.save(RELU)
    assert "the kernel has not seen it" in lab.run("check(relu)")
    lab.run(RELU)
    lab.save(RELU.replace("0", "1"))
    assert "Run its cell again" in lab.run("check(relu)")


def test_slips_get_advice_and_no_traceback(lab):
    lab.run(RELU)
    for slip, advice in [
        ("check(relu(x))", "write check(relu).\n✓ relu"),
        ("y = relu(np.ones(2))\ncheck(y)", "takes the function itself"),
        ("check(rleu)", "Did you mean `relu`?"),
        ("check('Relu')", "Did you mean `relu`?"),
        ("def tanh(Z): return earlier('01').perceptron(Z)\ncheck(tanh)", "`earlier` is for demos"),
    ]:
        assert advice in lab.run(slip)
        assert "error" not in lab.outputs


def test_the_points_reach_nbgrader_and_programs_but_not_the_page(lab):
    lab.run(f"{RELU}\ncheck(relu)")
    assert lab.outputs["execute_result"]["data"] == {"text/plain": "1.0", "text/html": "<span></span>"}
    lab.run("points = check(relu)")
    assert lab.run("points") == "1.0"
    assert "text/html" not in lab.outputs["execute_result"]["data"]


def test_the_last_check_counts_the_blank_questions(lab):
    answers = definitions("02-forward").values()
    lab.run("\n".join(answers))
    lab.save(*answers, ("markdown", "YOUR ANSWER HERE"), ("markdown", "Because it is linear."))
    assert "1 written question is still blank" in lab.run("check(predict)")
