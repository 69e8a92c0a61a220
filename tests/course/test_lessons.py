"""Every assignment: its answers in other styles, its judges under many seeds, and its notebooks in a kernel."""

import re
import runpy
import shutil
from itertools import cycle, product

import pytest

from chainrule.authoring.verify import try_answer, verify_design
from chainrule.suite.reference import draw_entry, load_private
from support import COURSE, ROOT, chainrule, criteria, marked, run

SOURCES = {source.id: source for source in COURSE.sources()}
GRADED = [id for id in SOURCES if id != "00-warmup"]


@pytest.mark.parametrize("id", GRADED)
def test_right_answers_in_other_styles_earn_full_marks(id):
    """Each meets hidden cases of its own, and an exercise with few answers is tried under three seeds all the same."""
    answers = runpy.run_path(str(ROOT / "tests/answers" / f"{SOURCES[id].stem}.py"))["RIGHT"]
    symbolic = ["import sympy as sp"] * ("import sympy" in SOURCES[id].lesson.read_text(encoding="utf-8"))
    assert answers
    refused = []
    for exercise in dict(answers):
        sources = [source for name, source in answers if name == exercise]
        for seed, source in zip(range(max(3, len(sources))), cycle(sources)):
            result = marked(id, exercise, *symbolic, source, seed=f"secret {seed}")
            if result.status != "passed":
                refused.append(f"seed {seed}: {source}\n{result.message}")
    assert not refused


@pytest.mark.parametrize("id", SOURCES)
def test_fresh_draws_keep_the_rules_that_build_checks_on_the_public_ones(id):
    terms = criteria(id)
    for (name, exercise), seed in product(terms.suite.exercises.items(), range(10)):
        verify_design(exercise, draw_entry(COURSE, exercise, terms.reference.answers[name], f"secret {seed}"))


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 200), marks=pytest.mark.slow)], ids=["20", "200"])
def test_no_judge_refuses_its_reference(seeds):
    """Without a judge, a reference would only be compared with itself. Every random case has one."""
    judged = [(id, exercise) for id in SOURCES for exercise in criteria(id).suite.exercises.values() if exercise.judge]
    assert judged
    for id, exercise in judged:
        answer = criteria(id).reference.answers[exercise.name]
        for seed in seeds[:1] if exercise.file else seeds:
            entry = draw_entry(COURSE, exercise, answer, f"secret {seed}")
            wrong = [trial.wrong.message for trial in try_answer(exercise, entry, answer) if trial.wrong]
            assert not wrong, (id, exercise.name, seed)


@pytest.mark.parametrize("id", SOURCES)
def test_every_gradient_has_a_formula(id):
    gradient = re.compile(r"(^|_)(grads?|prime|backward)($|_)|^d\w+_d\w+$")
    names = {name.replace(".", "_") for name in criteria(id).names}
    assert set(filter(gradient.search, names)) <= load_private(SOURCES[id], "formulas").keys()


def execute(path):
    """Run a notebook in a real kernel, which raises on any traceback. Returns its printed text and its scores."""
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=path.parent, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [out.text for out in outputs if out.get("name") == "stderr" and "font cache" not in out.text]
    tests = [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade_id", "")[:6] == "check-"]
    scores = [float(cell.outputs[-1].data["text/plain"]) for cell in tests]
    figures = "".join("[figure]\n" for output in outputs if "image/png" in output.get("data", {}))
    return "".join(output.get("text", "") for output in outputs) + figures, scores


@pytest.fixture
def workspace(tmp_path):
    assert chainrule("start", tmp_path / "work").returncode == 0
    return tmp_path / "work"


def percent(title, text):
    return float(re.search(rf"{title} accuracy: ([\d.]+)%", text)[1])


def nats(title, text):
    return float(re.search(rf"{title}: ([\d.]+) nats", text)[1])


def after(words, text):
    """The number that follows these words, which are a pattern."""
    return float(re.search(rf"{words} ([\d.]*\d(?:e[-+]\d+)?)", text)[1])


PAYOFFS = {
    "00-warmup": lambda text: "[figure]" in text,
    "01-perceptron": lambda text: (
        after("Seen stars:", text) == after("AND after 1000 epochs:", text) == 0
        and after("New stars:", text) < 30
        and after("XOR after 1000 epochs:", text) > 0
    ),
    "02-forward": lambda text: (
        bool(re.search(r"2001 parameters: (.+)\none layer, +3 parameters: \1\n", text))
        and after("no activation:", text) > 150
        and after("tanh:", text) == 0
    ),
    "03-loss": lambda text: (
        abs(after("g =", text) - 9.81) < 0.1
        and after(r"cross-entropy: from \S+ to", text) < 0.8 * after("cross-entropy: from", text)
        and abs(after("resolution:", text) - after("simulated with", text)) < 0.015
        and after("accuracy:", text) > 0.9
    ),
    "04-chain-rule": lambda text: bool(re.search(r"Width  16: .*e-0[3-9]\nWidth 512: .*e\+0[1-9]", text)),
    "05-backprop": lambda text: "XOR: 4 of 4 right" in text,
    "06-training": lambda text: (
        all(percent(title, text) >= 85 for title in ("Test", "momentum validation", "Adam validation"))
        and int(re.findall(r"(\d+) are dead", text)[-1]) > 16
    ),
    "07-regularization": lambda text: (
        max(after(f"{cure} +validation loss", text) for cure in ("L2 penalty", "dropout", "early stopping"))
        < after("no cure +validation loss", text) - 0.1
        and after("with batch norm:", text) > after("without batch norm:", text) + 10
    ),
    "08-convolution": lambda text: (
        after("convolution: the late curve .* by", text) == 0
        and after("locally connected: .* by", text) > 1
        and after("Chirp found at", text) == after("It was put at", text)
        and after("learned kernel:", text) < 0.01
        and after("between the two:", text) < 1e-9
    ),
    "09-cnn": lambda text: percent("CNN validation", text) > percent("MLP validation", text),
    "10-autodiff": lambda text: after("your two_layer_grads:", text) < 1e-12 and after("misses by", text) < 10,
    "11-language": lambda text: (
        abs(nats("Learned bigrams", text) - nats("Counted bigrams", text)) < 0.01 and nats("MLP", text) < 1.85
    ),
    "12-recurrence": lambda text: (
        min(percent(name, text) for name in ("holding, T = 100,", "plain, T = 5,")) > 95
        and max(percent(name, text) for name in ("half open, T = 100,", "plain, T = 100,")) < 35
    ),
    "13-attention": lambda text: (
        percent("all three learn, new lists of 12,", text) > 99
        and percent("only the values learn, new lists of 12,", text) < 30
    ),
    "14-transformer": lambda text: nats("Transformer validation loss", text) < 1.65 and "At temperature 0.8" in text,
}
SLOW = {id for id in SOURCES if id >= "06" and id != "10-autodiff"}


@pytest.mark.parametrize("id", [pytest.param(id, marks=pytest.mark.slow if id in SLOW else ()) for id in SOURCES])
def test_solved_notebook_runs_and_pays_off(id, workspace):
    for source in SOURCES.values():
        shutil.copy(source.notebook, workspace / source.id)
    text, scores = execute(workspace / id / SOURCES[id].notebook.name)
    assert sum(scores) == criteria(id).suite.points
    assert "Finish " not in text
    assert PAYOFFS[id](text), text


@pytest.mark.parametrize("id", SOURCES)
def test_stub_notebook_runs_and_says_what_to_finish(id, workspace):
    text, scores = execute(workspace / id / SOURCES[id].notebook.name)
    assert set(scores) == {0}
    assert "Finish " in text


@pytest.mark.slow
def test_stock_nbgrader_validate_passes_the_solutions_and_fails_the_stubs(workspace):
    folder = workspace / "02-forward"
    shutil.copy(SOURCES["02-forward"].notebook, folder / "solved.ipynb")
    assert (
        "Success! Your notebook passes all the tests." in run("nbgrader", "validate", "solved.ipynb", cwd=folder).stdout
    )
    failed = run("nbgrader", "validate", "forward.ipynb", cwd=folder).stdout
    assert "VALIDATION FAILED" in failed
    assert re.findall(r"check\((\w+)\)", failed) == criteria("02-forward").names
