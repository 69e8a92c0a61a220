"""What is too much, or too little, to ask of someone who works by hand."""

from random import Random

import numpy as np
import pytest

from chainrule.quiz import questions, tracer
from chainrule.quiz.bench import Bench, Sample, in_this_process
from chainrule.quiz.excerpts import Listing
from chainrule.quiz.inputs import redrawn
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program


def ask(kind, code, variables, level=questions.ANY, seed=0):
    program, random = Program([Cell("code", code, 0)]), Random(seed)
    excerpt = Listing(program, "f", False).excerpts((), (), random)[0]
    return kind(Bench(program, {}, {}, (), in_this_process, random), Sample(excerpt, variables), level)


@pytest.mark.parametrize(("names", "is_asked"), [("abcdeghi", True), ("abcdeghij", False)])
def test_a_calculation_has_few_variables(names, is_asked):
    code = f"def f({', '.join(names)}):\n    return {' + '.join(names)}"
    assert bool(ask(questions.trace, code, dict.fromkeys(names, 2.0))) == is_asked


@pytest.mark.parametrize(("shape", "is_asked"), [((1, 2, 2), True), ((1, 1, 2, 2), False)])
def test_no_fault_is_sought_through_four_axes(shape, is_asked):
    variables = dict.fromkeys("AB", np.full(shape, -2.0))
    assert bool(ask(questions.line_at_fault, "def f(A, B):\n    return A * B + 2 * A - B", variables)) == is_asked


def test_no_option_has_a_negative_zero():
    code, variables = "def f(A):\n    return A.sum(-1) * 2", {"A": np.full((2, 2), -2.0)}
    asked = filter(None, (ask(questions.line_at_fault, code, variables, seed=seed) for seed in range(12)))
    options = [option for question in asked for option in question.options]
    assert options
    assert not any("-0" in option for option in options)


def test_a_bare_call_of_another_function_is_a_last_resort():
    code = "def g(W, A):\n    return W @ A\ndef f(W, A):\n    return g(W, A)"
    variables = {"W": np.full((2, 3), 2.0), "A": np.full((3, 4), 2.0)}
    assert not ask(questions.shape, code, variables, questions.EVEN)
    assert ask(questions.shape, code, variables)


@pytest.mark.parametrize(("first", "is_run"), [(5, True), (50, False)])
def test_the_terms_of_a_matrix_product_are_small_too(first, is_run):
    given = f"W = np.array([2, -3])\nA = np.array([{first}, 16])"
    assert bool(tracer.run("def f(W, A):\n    return W @ A", given, "f(W, A)", True)) == is_run


def test_a_positive_number_stays_positive():
    assert all(redrawn({"alpha": 2.5}, Random(seed))["alpha"] > 0 for seed in range(20))
