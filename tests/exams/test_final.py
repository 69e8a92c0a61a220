"""The final's families, against the lessons' own ways of working."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from chainrule.exams.following import mark_numbers
from chainrule.exams.formula import evaluate
from chainrule.exams.issuing import load_exam, repeats
from chainrule.exams.notebook import function_code
from chainrule.exams.paper import load_papers
from chainrule.exams.setting import set_problem
from support import ROOT, chainrule, copy_course, criteria, graded

FAMILIES = {family.__name__: family for family in load_exam(ROOT / "source" / "final").families}


def variants(name, count):
    return [set_problem(FAMILIES[name], str(seed), "cases") for seed in range(count)]


def given(problem, letter):
    return np.array([value for name, value in problem.given.items() if name[0] == letter])


def lost(problem, values):
    written = {part.name: np.reshape(value, part.shape) for part, value in zip(problem.parts, values, strict=True)}
    return {name: mark for name, mark in mark_numbers(problem, written).items() if mark.share < 1}


def rounded(value):
    return np.round(value, 3)


def test_a_look_up_agrees_with_the_lessons_references():
    answers = criteria("13-attention").reference.answers
    for problem in variants("look_up", 10):
        Q, K, V = given(problem, "q")[None], given(problem, "K").reshape(2, 4), given(problem, "v")[:, None]
        out, A = answers["attention_forward"](Q, K, V, False)
        dQ, dK, dV = answers["attention_backward"](out - problem.given["y"], Q, K, V, A)
        right = {part.name: problem.answer(part) for part in problem.parts}
        for name, value in {"a": A, "o": out, "dq": dQ, "dk": dK[0], "dv": dV}.items():
            assert np.ravel(right[name]) == pytest.approx(value.ravel())


@pytest.mark.parametrize(("divisor", "slips"), [(2, {}), (1, {"s": "not-scaled"})])
def test_the_lessons_softmax_formulas_earn_the_marks_though_the_key_uses_sigmoids(divisor, slips):
    for problem in variants("look_up", 60):
        q, K, v = given(problem, "q"), given(problem, "K").reshape(2, 4), given(problem, "v")
        powers = rounded(np.exp(s := K @ q / divisor))
        a = rounded(powers / powers.sum())
        o = rounded(a @ v)
        do = o - problem.given["y"]
        ds = rounded(a * (do * v - rounded(a @ (do * v))))
        marks = lost(problem, map(rounded, [s, a, o, do, do * a, do * v, ds, ds @ K / 2, ds[0] * q / 2]))
        assert {name: mark.cause.id for name, mark in marks.items()} == slips


def test_backpropagation_through_time_as_a_student_rounds_it():
    for problem in variants("through_time", 60):
        g, x = SimpleNamespace(**problem.given), given(problem, "x")
        h, dz = [g.h0], np.zeros(3)
        for value in x:
            h.append(rounded(np.tanh(rounded(g.u * value + g.w * h[-1]))))
        dh = h[3] - g.y
        for t in (2, 1, 0):
            dz[t] = rounded(dh * rounded(1 - h[t + 1] ** 2))
            dh = rounded(dz[t] * g.w)
        assert not lost(
            problem, map(rounded, [*h[1:], (h[3] - g.y) ** 2 / 2, *dz[::-1], dz @ x, dz @ h[:3], dz * g.u, dh])
        )


def test_sizes_agree_with_counting():
    for problem in variants("sizes", 10):
        t, d, h, n = map(int, problem.given.values())
        attention, lstm = [(d, d), (d,)] * 4, [(n, d), (n, n), (n,)] * 4
        assert list(problem.flat()) == [d // h, h * np.tri(t).sum(), *(sum(map(np.prod, s)) for s in (attention, lstm))]


@pytest.mark.parametrize("name", ["through_time", "look_up", "sizes"])
def test_the_first_known_slip_of_each_answer_is_named(name):
    for problem in variants(name, 3):
        for slip in (slip for part in problem.parts for slip in part.slips[:1]):
            values = dict(problem.given)
            for step, forms in problem.steps.items():
                values[step] = round(float(evaluate(slip.formulas.get(step, forms[0]), values)), 3)
            marks = lost(problem, ([values[step] for step in part.steps] for part in problem.parts))
            assert next(iter(marks.values())).cause.id == slip.id


@pytest.mark.parametrize("name", ["gated_cell", "new_attention"])
def test_a_worked_function_is_the_gradient_of_the_formulas_on_the_paper(name):
    names = vars(np) | {"atan": np.arctan, "sigmoid": lambda u: 1 / (1 + np.exp(-u)), "np": np}
    for problem in variants(name, 6):
        exec(function_code(problem, solved=True), names)
        args = {key: np.array(value) for key, value in problem.inputs[1].items()}
        for step, gradient in zip(problem.returns.values(), names[problem.name](*args.values())):
            by = step.rpartition("_d")[2]
            direction = np.random.default_rng(0).normal(size=args[by].shape)
            up, down = (args | {by: args[by] + h * direction} for h in (1e-6, -1e-6))
            for values in (up, down):
                exec("\n".join(re.findall(r"\$([A-Z] = .*?)\$", problem.text)), names, values)
            slope = np.sum(args["dY"] * (up["Y"] - down["Y"])) / 2e-6
            assert slope == pytest.approx(np.sum(gradient * direction), abs=1e-6)


@pytest.mark.parametrize("count", [3, pytest.param(300, marks=pytest.mark.slow)])
def test_every_paper_differs_and_its_worked_solution_earns_full_marks(tmp_path, count):
    root = copy_course(tmp_path)
    (root / "roster.csv").write_text("id\n" + "".join(f"s{number:03}\n" for number in range(count)), "utf-8")
    done = chainrule("exam", "final", "--roster", "roster.csv", "--out", "papers", cwd=root)
    assert done.returncode == 0, done.stderr
    assert not repeats(load_papers(root / ".chainrule/exams/final/issued.json"))
    (root / "returned").mkdir()
    for solution in (root / ".chainrule/exams/final/staff/solutions").glob("*.ipynb"):
        solution.rename(root / "returned" / solution.name)
    results = graded("final", root / "returned", cwd=root)
    assert [(result["score"], result["flags"]) for result in results.values()] == [(30, [])] * count
