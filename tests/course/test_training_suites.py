"""What `build` does not prove about 06-training, 07-regularization, 10-autodiff and 11-language."""

import numpy as np
import pytest

from chainrule.authoring.mistakes import load_mistakes
from chainrule.authoring.verify import try_answer
from chainrule.course import Source
from chainrule.diagnosis.evidence import Evidence
from chainrule.student.demos import demo
from chainrule.submission.program import Program
from chainrule.suite import Wrong
from chainrule.suite.reference import call, load_solution
from chainrule.trials import assess
from support import COURSE, ROOT, criteria, marked

RANDOM = ["06-training", "07-regularization", "11-language"]


@pytest.mark.parametrize("assignment", RANDOM)
def test_the_failure_that_a_student_sees_names_the_random_mistake(assignment):
    source, judged = Source(assignment, ROOT / "source" / assignment), criteria(assignment)
    load_solution(COURSE, source)
    wanted, named = [], []
    for mistake in load_mistakes(source):
        exercise, entry = judged.suite.exercises[mistake.exercise], judged.public[mistake.exercise]
        if entry.cases[0].random:
            trials = try_answer(exercise, entry, mistake.answer)
            wanted.append((exercise.name, mistake.id))
            named.append((exercise.name, Evidence(exercise, entry, trials, Program([]), {}).example.wrong.mistake))
    assert wanted and named == wanted


def damaged(value):
    """The value with one part replaced by rubbish, for each of its first and last parts in turn."""
    yield from (None, "text", {}, [], [[], [1]], np.zeros((2, 0)), np.full(np.shape(getattr(value, "T", 0)), np.nan))
    if isinstance(value, list | tuple):
        for index in {0, len(value) - 1}:
            yield from ([*value[:index], part, *value[index + 1 :]] for part in damaged(value[index]))


@pytest.mark.parametrize("assignment", RANDOM)
def test_judges_reject_rubbish_without_crashing(assignment):
    judged = criteria(assignment)
    for name, exercise in judged.suite.exercises.items():
        case = judged.public[name].cases[0]
        for result in damaged(call(exercise, judged.reference.answers[name], case)) if exercise.judge else ():
            with pytest.raises(Wrong):
                assess(exercise, result, case)


@pytest.mark.parametrize(
    ("assignment", "stem", "broken", "users"),
    [
        ("06-training", "training", "def minibatches(X, Y, size, rng): return [(X, Y)]", ["train_epoch", "fit"]),
        ("06-training", "training", "def train_epoch(a, b, c, d, e, f, g): return a, 0.0", ["fit"]),
        ("10-autodiff", "autodiff", "def unbroadcast(grad, shape): return grad", ["divide_backward", "backpropagate"]),
        ("10-autodiff", "autodiff", "def sum_backward(dout, a, axis): return a", ["backpropagate"]),
    ],
)
def test_a_broken_helper_costs_once(assignment, stem, broken, users):
    cells = (ROOT / "solutions" / f"{stem}.py").read_text(encoding="utf-8"), broken
    helper = broken.removeprefix("def ").partition("(")[0]
    assert marked(assignment, helper, *cells).score == 0
    for name in users:
        result = marked(assignment, name, *cells)
        assert result.status == "passed" and helper in result.advice[0]


@pytest.mark.parametrize(
    ("shift", "total", "score", "mistake"),
    [
        ("Z.max(-1, keepdims=True)", "surprises.sum()", 1, "mean-missing"),
        ("Z.max(-1, keepdims=True)", "surprises.mean() / Z.size", 0, None),
        ("Z.max()", "surprises.mean()", 1, "one-shift-for-all"),
    ],
)
def test_slips_in_the_loss_of_a_sequence(shift, total, score, mistake):
    code = f"""
        def sequence_loss(Z, targets):
            Z = Z - {shift}
            surprises = np.log(np.exp(Z).sum(-1)) - np.take_along_axis(Z, targets[..., None], -1)[..., 0]
            return {total}
    """
    result = marked("11-language", "sequence_loss", code)
    assert result.score == score and (mistake is None or result.mistake == mistake)


def test_a_demo_that_needs_a_skipped_one_says_so_from_inside_a_comprehension(capsys):
    code = "with demo():\n    trained = dE_dW1\nwith demo():\n    list(trained(lr) for lr in (0.1, 1.0))"
    exec(code, {"demo": demo, "dE_dW1": ...})
    assert "earlier demo, which has to run first. It stopped with:\n  Finish `dE_dW1`" in capsys.readouterr().out
