"""Answers that are SymPy expressions rather than functions."""

import pytest

from answers.chain_rule import PLAIN
from chainrule.student.demos import demo
from support import marked


def verdict(name, *lines):
    return marked("04-chain-rule", name, "import sympy as sp", PLAIN, *lines)


def test_the_missing_link_is_named():
    result = verdict("dE_dW1", "dE_dW1 = -(y - out) * out * (1 - out) * h1 * (1 - h1) * X1")
    assert result.score == 0
    assert result.message.startswith("You left out ∂z/∂h1.")


def test_a_doubled_link_is_named_in_an_expanded_form():
    result = verdict("dE_db3", "dE_db3 = sp.expand((sigma(z) - y) * (sigma(z) * sigma(-z)) ** 2)")
    assert result.message.startswith("You have ∂out/∂z twice.")


@pytest.mark.parametrize(
    ("answer", "mistake"),
    [
        ("'out - y'", "not-an-expression"),
        ("sp.Eq(out, y)", "not-an-expression"),
        ("sp.Symbol('o') - y", "unknown-symbol"),
        ("sp.Function('sigma')(z) - y", "unknown-function"),
    ],
)
def test_what_has_no_value_is_explained(answer, mistake):
    assert verdict("dE_dout", f"dE_dout = {answer}").mistake == mistake


@pytest.mark.parametrize("answer", ["abs(out - y)", "sp.nan", "sp.sqrt(y - 2)", "0"])
def test_near_misses_earn_nothing(answer):
    result = verdict("dE_dout", f"dE_dout = {answer}")
    assert (result.status, result.score) == ("failed", 0)


def test_a_wrong_link_costs_once():
    assert verdict("dE_db3", "dE_dout = y - out", "dE_db3 = dE_dout * out * (1 - out)").status == "passed"


@pytest.mark.parametrize("trick", ["sp.Symbol(str(dout_dz))", "int(str(dout_dz))"])
def test_feedback_never_quotes_a_served_expression(trick):
    result = verdict("dE_db3", "dout_dz = z", f"dE_db3 = {trick}")
    assert result.status == "failed"
    assert "1 - out" not in result.message


def test_a_demo_asks_for_a_blank_expression(capsys):
    exec("with demo():\n    dE_dW1.subs({})", {"demo": demo, "dE_dW1": ...})
    assert capsys.readouterr().out.startswith("Finish `dE_dW1` first")
