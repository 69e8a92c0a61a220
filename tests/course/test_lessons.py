"""Every assignment: its answers in other styles, its references under many seeds, and its notebooks in a kernel."""

import re
import runpy
import shutil

import pytest

from chainrule.authoring.verify import try_answer
from chainrule.suite.reference import draw_entry, load_private
from support import COURSE, ROOT, chainrule, criteria, marked, run

SOURCES = {source.id: source for source in COURSE.sources()}
GRADED = [id for id in SOURCES if id != "00-warmup"]


@pytest.mark.parametrize("id", GRADED)
def test_right_answers_in_other_styles_earn_full_marks(id):
    answers = runpy.run_path(str(ROOT / "tests/answers" / f"{SOURCES[id].stem}.py"))["RIGHT"]
    symbolic = ["import sympy as sp"] * ("import sympy" in SOURCES[id].lesson.read_text(encoding="utf-8"))
    results = [(source, marked(id, exercise, *symbolic, source)) for exercise, source in answers]
    assert results
    assert not [f"{source}\n{result.message}" for source, result in results if result.status != "passed"]


@pytest.mark.parametrize("id", SOURCES)
def test_references_pass_under_200_seeds(id):
    """A reference is its own expected value, so what this tries is the generators and the judges."""
    terms = criteria(id)
    for name, exercise in terms.suite.exercises.items():
        answer = terms.reference.answers[name]
        for seed in range(1 if exercise.file else 200):
            entry = draw_entry(COURSE, exercise, answer, f"secret {seed}")
            wrong = [trial.wrong.message for trial in try_answer(exercise, entry, answer) if trial.wrong]
            assert not wrong, (name, seed)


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
    assert not [each.text for each in outputs if each.get("name") == "stderr" and "font cache" not in each.text]
    tests = [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade_id", "")[:6] == "check-"]
    scores = [float(cell.outputs[-1].data["text/plain"]) for cell in tests]
    return "".join(output.get("text", "") for output in outputs), scores


@pytest.fixture
def workspace(tmp_path):
    assert chainrule("start", tmp_path / "work").returncode == 0
    return tmp_path / "work"


def percent(title, text):
    return float(re.search(rf"{title} accuracy: ([\d.]+)%", text)[1])


def nats(title, text):
    return float(re.search(rf"{title}: ([\d.]+) nats", text)[1])


PAYOFFS = {
    "04-chain-rule": lambda text: bool(re.search(r"Width  16: .*e-0[3-9]\nWidth 512: .*e\+0[1-9]", text)),
    "05-backprop": lambda text: "XOR: 4 of 4 right" in text,
    "06-training": lambda text: (
        all(percent(title, text) >= 85 for title in ("Test", "momentum validation", "Adam validation"))
        and int(re.findall(r"(\d+) are dead", text)[-1]) > 16
    ),
    "09-cnn": lambda text: percent("CNN validation", text) > percent("MLP validation", text),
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
SLOW = {"11-language", "12-recurrence", "13-attention", "14-transformer"}


@pytest.mark.parametrize("id", [pytest.param(id, marks=pytest.mark.slow if id in SLOW else ()) for id in SOURCES])
def test_solved_notebook_runs_and_pays_off(id, workspace):
    for source in SOURCES.values():
        shutil.copy(source.notebook, workspace / source.id)
    text, scores = execute(workspace / id / SOURCES[id].notebook.name)
    assert sum(scores) == criteria(id).suite.points
    assert "Finish " not in text
    assert PAYOFFS.get(id, lambda text: True)(text), text


@pytest.mark.parametrize("id", SOURCES)
def test_stub_notebook_runs_and_says_what_to_finish(id, workspace):
    text, scores = execute(workspace / id / SOURCES[id].notebook.name)
    assert set(scores) == {0}
    assert "Finish " in text


def test_stock_nbgrader_validate_passes_the_solutions_and_fails_the_stubs(workspace):
    folder = workspace / "02-forward"
    shutil.copy(SOURCES["02-forward"].notebook, folder / "solved.ipynb")
    assert (
        "Success! Your notebook passes all the tests." in run("nbgrader", "validate", "solved.ipynb", cwd=folder).stdout
    )
    failed = run("nbgrader", "validate", "forward.ipynb", cwd=folder).stdout
    assert "VALIDATION FAILED" in failed
    assert re.findall(r"check\((\w+)\)", failed) == criteria("02-forward").names
