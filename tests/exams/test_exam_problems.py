"""The families, the marking of hand calculations, and practice."""

import random
import re
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from chainrule import practice
from chainrule.errors import UserError
from chainrule.exams.copying import Classmates
from chainrule.exams.drills import TOPICS
from chainrule.exams.family import Ask, Calculation, Case, Derivation, Slip
from chainrule.exams.following import mark_numbers
from chainrule.exams.formula import BadFormula, evaluate, inline
from chainrule.exams.issuing import load_exam, new_papers, repeats
from chainrule.exams.markup import as_html, as_markdown, as_text
from chainrule.exams.notebook import function_code
from chainrule.exams.paper import Function
from chainrule.exams.practice import Attempt, fresh_problem, typed
from chainrule.exams.setting import set_problem
from chainrule.lms.people import Person
from support import ROOT, chainrule

MIDTERM = load_exam(ROOT / "source" / "midterm")
FAMILIES = {family.__name__: family for family in MIDTERM.families}


def people(count):
    return [Person(f"s{number:03}") for number in range(count)]


@pytest.fixture(scope="module")
def papers():
    """A class of 300, with the hand calculations only."""
    families = [FAMILIES[name] for name in ("network", "convolution", "shapes")]
    return new_papers(replace(MIDTERM, families=families), people(300), "tests", [])


def by_hand(problem, formulas=None, slips=(), rng=random, decimals=3):
    """A simulated student, who rounds every step and goes on from their own numbers."""
    values = dict(problem.given)
    for step, forms in problem.steps.items():
        value = float(evaluate((formulas or {}).get(step, rng.choice(forms)), values))
        if step in slips:
            value = rng.choice([-value, 2 * value, value + rng.choice([-1, 1])]) or 7
        values[step] = round(value, decimals)
    return {part.name: np.reshape([values[step] for step in part.steps], part.shape) for part in problem.parts}


def lost(problem, written):
    return {name: mark for name, mark in mark_numbers(problem, written).items() if mark.share < 1}


def test_a_network_agrees_with_plain_numpy(papers):
    for problem in (paper.problems[0] for paper in papers[:20]):
        g = SimpleNamespace(**problem.given)
        W, x, v = np.array([[g.W11, g.W12], [g.W21, g.W22]]), np.array([g.x1, g.x2]), np.array([g.v1, g.v2])
        h = np.tanh(z := W @ x + [g.b1, g.b2])
        e = v @ h + g.c - g.t
        dz = e * v * (1 - h**2)
        expected = [z, h, e + g.t, e**2 / 2, e, e * h, e * v, dz, np.outer(dz, x), W.T @ dz]
        assert problem.flat() == pytest.approx(np.concatenate([np.ravel(each) for each in expected]))


def test_convolutions_and_shapes_agree_with_sliding_windows(papers):
    windows = np.lib.stride_tricks.sliding_window_view
    for _, convolution, shapes in (paper.problems for paper in papers[:20]):
        X, K, T = (
            np.reshape([value for name, value in convolution.given.items() if name[0] == letter], (rows, -1))
            for letter, rows in (("X", 3), ("K", 2), ("T", 2))
        )
        dY = (windows(X, K.shape) * K).sum((2, 3)) + convolution.given["b"] - T
        assert (convolution.answer(convolution.parts[3]) == np.tensordot(dY, windows(X, K.shape))).all()
        g = SimpleNamespace(**{name: int(value) for name, value in shapes.given.items()})
        out = windows(np.pad(np.zeros((g.H0, g.W0)), g.p), (g.k, g.k))[:: g.s, :: g.s].shape[:2]
        flat = g.f * (out[0] // 2) * (out[1] // 2)
        assert list(shapes.flat()[[0, 1, 2, 3, -1]]) == [g.f, *out, g.f * g.C0 * g.k**2 + g.f, g.n * flat + g.n]


@pytest.mark.parametrize("name", ["activation", "loss", "layer"])
def test_a_worked_function_is_the_gradient_of_the_formula_on_the_paper(name):
    names = vars(np) | {"atan": np.arctan, "sigmoid": lambda u: 1 / (1 + np.exp(-u)), "np": np}
    for seed in range(8):
        problem = set_problem(FAMILIES[name], str(seed), "cases")
        printed = re.search(r"\$(?:f\(z\)|ell\(p, y\)|Y) = (.*?)\$", problem.text)[1]
        exec(function_code(problem, solved=True), names)
        args = {key: np.array(value) for key, value in problem.inputs[1].items()}
        weight = args.get("dY", 1 / args["p"].shape[1] if "p" in args else 1)
        results = names[problem.name](*args.values())
        for step, gradient in zip(problem.returns.values(), results if name == "layer" else [results]):
            by = step.rpartition("_d")[2]
            direction = np.random.default_rng(seed).normal(size=args[by].shape)
            up, down = (eval(printed, names, args | {by: args[by] + h * direction}) for h in (1e-6, -1e-6))
            assert np.sum(weight * (up - down)) / 2e-6 == pytest.approx(np.sum(gradient * direction), abs=1e-6)


def test_stated_rounding_passes_and_one_slip_costs_once(papers):
    rng = random.Random(0)
    for problem in (problem for paper in papers[:60] for problem in paper.problems):
        assert not lost(problem, by_hand(problem, rng=rng))
        part = rng.choice(problem.parts)
        assert list(lost(problem, by_hand(problem, slips=[rng.choice(part.steps)], rng=rng))) == [part.name]


def test_a_number_that_was_only_copied_down_wrongly_costs_once(papers):
    problem = papers[0].problems[0]
    written = by_hand(problem)
    written["q1_h"] = written["q1_h"] + 0.1
    assert list(lost(problem, written)) == ["q1_h"]


def test_too_few_decimals_cost_once(papers):
    for problem in (paper.problems[0] for paper in papers[:30]):
        (mark,) = lost(problem, by_hand(problem, decimals=2)).values()
        assert (mark.share, mark.cause.id) == (0.5, "too-few-decimals")


def test_every_known_slip_fails_and_an_authors_is_named(papers):
    for problem in (problem for paper in papers[:5] for problem in paper.problems):
        for part, slip in ((each, slip) for each in problem.parts for slip in each.slips):
            cause = mark_numbers(problem, by_hand(problem, slip.formulas))[part.name].cause
            assert cause.id == slip.id or slip.id in (
                "missing-path",
                "missing-chain-factor",
                "wrong-sign",
                "transposed",
            )


@pytest.mark.parametrize("constant", [0, 1])
def test_a_constant_earns_nothing(papers, constant):
    for problem in (problem for paper in papers[:60] for problem in paper.problems):
        written = {part.name: np.full(part.shape, constant) for part in problem.parts}
        assert not any(mark.share for mark in mark_numbers(problem, written).values())


def test_a_wrong_zero_does_not_earn_all_that_follows(papers):
    problem = papers[0].problems[0]
    assert len(lost(problem, by_hand(problem, {"dL_dy": "0"}))) == 6


def test_in_a_class_of_300_copying_is_flagged_and_honest_slips_are_not(papers):
    classmates, rng, copies = Classmates(papers), random.Random(1), []

    def fits(paper, work):
        return classmates.fits(SimpleNamespace(paper=paper, written=work))

    for paper in papers:
        assert not fits(paper, lambda own: by_hand(own, slips=rng.sample(list(own.steps), rng.randint(2, 5)), rng=rng))
    for paper, neighbour in zip(papers[:40], papers[1:]):
        theirs = {each.family: by_hand(each) for each in neighbour.problems}
        copies += [neighbour.student in fit.students for fit in fits(paper, lambda own: theirs[own.family])]  # noqa: B023
    assert all(copies) and len(copies) >= 117


def calculation(**changes):
    def family(dice):
        fields = {"title": "T", "text": "$y = w*x$", "given": {"w": dice.pick([2, 3]), "x": 5}, "forward": {"y": "w*x"}}
        return Calculation(**fields | {"asks": [Ask("dx", "dy_dx", 1)]} | changes)

    return family


def wrong_rule(dice):
    fields = {"forward": {"f": "z**2"}, "returns": {"dz": "z"}, "cases": lambda draw: [Case(z=draw.normal(3))]}
    return Derivation(title="", text="", name="f", points=1, rule=lambda formula, by, upstream: "z", **fields)


@pytest.mark.parametrize(
    "family, message",
    [
        (calculation(asks=[Ask("dq", "dy_dq", 1)]), "asks for dy_dq"),
        (calculation(forward={"y": "w*x + q"}), "There is no 'q'"),
        (calculation(slips=[Slip("same", "", {"dy_dx": "w + 0"})]), "the slip same gives the right q1_dx"),
        (calculation(text="$2x$"), "not a formula"),
        (calculation(asks=[Ask("d x", "dy_dx", 1)]), "cannot be the name"),
        (calculation(asks=[Ask("a", "y", 1), Ask("a", "dy_dx", 1)]), "same name"),
        (wrong_rule, "disagrees with central differences"),
    ],
)
def test_an_authors_error_is_explained(family, message):
    with pytest.raises(UserError, match=message):
        new_papers(replace(MIDTERM, families=[family]), people(1), "tests", [])


def test_a_family_that_runs_out_is_reported():
    papers = new_papers(replace(MIDTERM, families=[calculation()]), people(3), "tests", [])
    assert repeats(papers) == {"family": 2} and len({paper.code for paper in papers}) == 3


def test_an_exam_may_not_use_a_practice_family(tmp_path):
    (tmp_path / "exam.py").write_text("from chainrule.exams.drills import loss\nFAMILIES = [loss]")
    with pytest.raises(UserError, match="every student has the code of loss"):
        load_exam(tmp_path)


@pytest.mark.parametrize(
    "formula, text, tex",
    [
        ("a - (b - c)", "a - (b - c)", r"a - \left(b - c\right)"),
        ("(-2)**2*-3", "(-2)^2·(-3)", r"{\left(-2\right)}^{2} \cdot \left(-3\right)"),
        ("a/(b*c) + -1", "a/(b·c) - 1", r"\dfrac{a}{b\,c} - 1"),
        ("dL_dw1", "∂L/∂w1", r"\dfrac{\partial L}{\partial {w}_{1}}"),
        ("G*(W @ X.T)", "G ⊙ (W @ X^T)", r"G \odot \left(W\,{X}^{\operatorname{T}}\right)"),
    ],
)
def test_typesetting(formula, text, tex):
    assert as_text(f"So ${formula}$") == f"So {text}" and as_markdown(f"So ${formula}$") == f"So ${tex}$"
    assert ElementTree.fromstring(as_html(f"<So> ${formula}$")).text == "<So> "


@given(
    st.recursive(
        st.sampled_from(["a", "b", "2", "-3"]),
        lambda inner: (
            st.builds("({}){}({})".format, inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner)
            | st.builds("-({})".format, inner)
        ),
        max_leaves=6,
    )
)
def test_a_formula_as_text_means_the_same_when_typed_back(formula):
    values = {"a": 1.3, "b": 0.7}
    np.testing.assert_allclose(typed(as_text(f"${formula}$"), values), evaluate(formula, values), 1e-9, 1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "z.__class__",
        "[z for z in z]",
        "lambda: 1",
        "'a'*9",
        "2z",
        "z" + "+z" * 999,
        "(" * 250,
    ]
    + ["exp(z, z)", "z[0]", "z @ 2", "y", "\0", "1j", "-" * 299 + "q", "row_sums(z)"],
)
def test_typed_text_can_only_be_arithmetic(text):
    with pytest.raises(BadFormula):
        typed(text, {"z": np.ones(3)})


@pytest.mark.parametrize("topic", TOPICS)
def test_every_practice_solution_is_accepted(topic):
    for seed in range(15):
        attempt = Attempt(problem := fresh_problem(topic, seed))
        if isinstance(problem, Function):
            right = inline(problem.steps, *problem.returns.values())
            assert attempt.formula(as_text(f"${right}$")).share == 1
            assert attempt.formula(f"-({right})").cause and attempt.formula("9**9**9").share == 0
        else:
            for part in problem.parts:
                assert attempt.numbers(part, str(problem.answer(part).round(3))).share == 1


def test_practice_in_a_pipe_outside_any_course(tmp_path):
    y = fresh_problem("convolution", 5).flat()[:3]
    done = chainrule("practice", "conv", "--seed", 5, cwd=tmp_path, input=f"nonsense!\n{y[0]}, {y[1]}, {y[2]}\n0 0 0\n")
    assert done.returncode == 0 and not done.stderr
    assert re.search(r"not a formula.*✓ Right.*✗ Your ∂L/∂k1 is 0.*Worked solution.*1 of 2 right", done.stdout, re.S)


def test_practice_as_a_notebook_uses_it(capsys):
    problem, drill = fresh_problem("loss", 2), practice("loss", seed=2)
    assert "Find ∂L/∂p" in capsys.readouterr().out
    drill.answer(sp.sympify(re.search(r"\$L = (.*?)\$", problem.text)[1]).diff("p"))
    drill.answer(problem.solve)
    drill.answer("p - y")
    drill.answer(z=1)
    assert [line[0] for line in capsys.readouterr().out.splitlines()] == ["✓", "✓", "✗", "A"]
    drill.solution()
    assert "∂L/∂p =" in capsys.readouterr().out


def test_practice_takes_a_function_as_it_is_written(capsys):
    problem, drill = fresh_problem("loss", 2), practice("loss", seed=2)
    assert problem.arguments == ["p", "y"]
    capsys.readouterr()
    drill.answer(lambda y, p: problem.solve(p, y))
    drill.answer(lambda a, b: problem.solve(float(a), float(b)))
    drill.answer(lambda p, y: p.no_such_method())
    right, one_at_a_time, broken = capsys.readouterr().out.splitlines()
    assert right == one_at_a_time == "✓ Right." and broken.startswith("Your function raised AttributeError")
