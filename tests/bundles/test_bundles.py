"""Each bundle, run by its own entry points, offline, in a Python that has the libraries but no chainrule."""

import ast
import io
import json
import re
import shlex
import shutil
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from chainrule.bundles import github, markdown
from chainrule.cli import main
from chainrule.result import ExerciseResult, Result
from support import COURSE, ROOT, chainrule, graded, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these services run Linux")

ID, SEED = "00-warmup", "a-seed-that-is-secret"
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PYTHONPATH": "", "CHAINRULE_SEED": ""}
SOLVED = (ROOT / "solutions/warmup.py").read_text(encoding="utf-8")
FAULTY = SOLVED.replace("return -2 * x", "return 2 * x").replace(
    "return X - feature_means(X)", "__import__('os')._exit(1)"
)
CLASSROOM = {
    "CLASSROOM": "physics",
    "ASSIGNMENT": "warmup",
    "ASSIGNMENT_TYPE": "individual",
    "OWNER": "s001",
    "SUBMISSION_TAG": "submit/2026-11-06T17-00-00Z-a1b2c3d",
    "COMMIT_URL": "https://example.org/commit",
    "RELEASE_URL": "https://example.org/release",
}


def bundle(folder, kind, *assignments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHAINRULE_SEED", SEED)
        assert main(["bundle", kind, *assignments, "--out", f"{folder}.zip", "--course", str(ROOT)]) == 0
    shutil.unpack_archive(f"{folder}.zip", folder)
    return folder


def contents(data):
    """Every file in a zip, and in the wheels within it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            yield from contents(archive.read(name)) if name.endswith(".whl") else [(name, archive.read(name))]


@pytest.fixture(scope="module")
def new_python(tmp_path_factory):
    libraries = tmp_path_factory.mktemp("libraries")
    real = Path(sysconfig.get_path("purelib"))
    for path in real.iterdir():
        if "chainrule" not in path.name:
            (libraries / path.name).symlink_to(path)

    def create(folder, kit_of=None):
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        # A confined worker cannot follow the links, and a kit that is already unpacked comes first anyway.
        (packages / "libraries.pth").write_text(str(real if kit_of else libraries))
        if kit_of:
            shutil.unpack_archive(next(kit_of.glob("kit/*.whl")), packages, "zip")
        return folder / "bin/python"

    return create


def answer(notebook, code):
    stored = json.loads(notebook.read_text(encoding="utf-8"))
    cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    stored["cells"].append(cell | {"source": code.splitlines(keepends=True)})
    notebook.write_text(json.dumps(stored, indent=1), encoding="utf-8")


@pytest.fixture(scope="module")
def answers():
    """The longer lines of every solution, less those that its stub shows too."""
    lines = set()
    for source in COURSE.sources():
        solved = re.findall(r"(?s)BEGIN SOLUTION\n(.*?)\n[# ]*END SOLUTION", source.lesson.read_text(encoding="utf-8"))
        stubs = COURSE.released(source.id).notebook.read_text(encoding="utf-8")
        found = (line.strip("# ") for text in solved for line in text.splitlines())
        lines |= {line for line in found if len(line) > 45 and json.dumps(line, ensure_ascii=False)[1:-1] not in stubs}
    return lines | {"X.mean(axis=1, keepdims=True)\n", "return X - feature_means(X)"}


@pytest.mark.parametrize("kind", ["students", "github", "classroom50", "gradescope"])
def test_only_gradescope_gets_solutions_and_the_seed(tmp_path, answers, kind):
    bundle(tmp_path / kind, kind, *[ID] * (kind == "gradescope"))
    files = dict(contents((tmp_path / f"{kind}.zip").read_bytes()))
    text = b"\n".join(content for name, content in files.items() if not name.endswith((".npz", ".json")))
    leaked = [line for line in answers if line.encode() in text]
    private = [name for name in files if re.search(r"solutions/|private/|\.lesson\.|revealed|seed", name)]
    found = [leaked, private, [name for name, content in files.items() if SEED.encode() in content]]
    assert all(found) if kind == "gradescope" else found == [[], [], []]


def test_what_an_instructor_left_in_assignments_stays_at_home(course, tmp_path, capsys):
    command = ["bundle", "students", ID, "--out", str(tmp_path / "out.zip"), "--course", str(course)]
    (course / "assignments" / ID / "mine.py").write_text(SOLVED, encoding="utf-8")
    (course / "course.toml").write_text(
        '[deadlines.warmup]\ndue = "2026-01-01"\nextensions = { s424242 = "2026-02-02" }'
    )
    assert main(command) == 0
    files = dict(contents((tmp_path / "out.zip").read_bytes()))
    assert not [name for name, data in files.items() if "mine" in name or "02-forward/" in name or b"s424242" in data]
    answer(course / "assignments" / ID / "warmup.ipynb", SOLVED)
    assert main(command) == 2
    shutil.rmtree(course / "source")
    assert main(command) == 2
    assert re.search("(?s)changed after the last build.*holds an answer", capsys.readouterr().err)


def test_start_installs_the_kit_which_can_bundle_again(tmp_path, new_python):
    work = bundle(tmp_path / "zip", "students", ID) / "chainrule-work"
    python = new_python(work / ".venv")
    answer(work / ID / "warmup.ipynb", SOLVED)
    first, second = (run(sys.executable, "start.py", "check", cwd=work, env=OFFLINE) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert "Setting up" in first.stderr and not second.stderr
    assert "3 of 3 exercises pass" in first.stdout

    again = run(python.with_name("chainrule"), "bundle", "students", "--out", "again.zip", cwd=tmp_path, env=OFFLINE)
    assert again.returncode == 0, again.stderr
    assert (tmp_path / "again.zip").read_bytes() == (tmp_path / "zip.zip").read_bytes()


def test_the_first_cell_finds_the_kit_or_says_what_to_do(tmp_path, new_python):
    work = bundle(tmp_path / "zip", "students", ID) / "chainrule-work"
    cell = "".join(json.loads((work / ID / "warmup.ipynb").read_text(encoding="utf-8"))["cells"][0]["source"])
    ast.parse(cell, feature_version=(3, 8))
    python, content = new_python(tmp_path / "venv"), tmp_path / "content"
    content.mkdir()

    def first_cell(folder, **variables):
        after = "\nimport chainrule, os; print(os.getcwd())"
        return run(python, "-c", cell + after, cwd=folder, env=OFFLINE | {"HOME": str(tmp_path)} | variables)

    assert f'%pip install "{next(work.glob("kit/*.whl"))}"' in first_cell(work / ID).stderr
    assert "Files panel on the left, upload" in first_cell(content, COLAB_RELEASE_TAG="1").stderr
    shutil.copy(tmp_path / "zip.zip", content)
    (mine := content / work.name / ID / "warmup.ipynb").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert first_cell(content, COLAB_RELEASE_TAG="1").stdout.endswith(f"The kit is ready.\n{mine.parent}\n")
    assert mine.read_text() == "mine"


@pytest.fixture(scope="module")
def template(tmp_path_factory, new_python):
    folder = tmp_path_factory.mktemp("github")
    repository = bundle(folder / "template", "github", ID, "02-forward")
    return repository, new_python(folder / "venv", repository)


def repository_with(template, folder, code):
    shutil.copytree(template[0], folder)
    if code is None:
        (folder / ID / "warmup.ipynb").unlink()
    else:
        answer(folder / ID / "warmup.ipynb", code)
    return folder


@pytest.mark.parametrize(
    ("code", "status", "failures", "errors", "headline"),
    [(SOLVED, 0, 0, 0, "3/3"), (FAULTY, 1, 2, 0, "1/3"), ("", 1, 0, 0, "not started"), (None, 2, 0, 1, "not graded")],
    ids=["right", "wrong and crashing", "untouched", "missing"],
)
def test_the_workflow_tells_the_truth(template, tmp_path, code, status, failures, errors, headline):
    folder = repository_with(template, tmp_path / "repository", code)
    (folder / "numpy.py").write_text("raise SystemExit(0)")
    job = yaml.safe_load((folder / ".github/workflows/check.yml").read_text())["jobs"]["check"]
    (step,) = (step for step in job["steps"] if step.get("name") == "Check the work")
    variables = OFFLINE | job["env"] | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    done = run(template[1], *shlex.split(step["run"])[1:], cwd=folder, env=variables)

    assert done.returncode == status, done.stderr
    summary = MarkdownIt().render((tmp_path / "summary").read_text(encoding="utf-8"))
    assert re.findall("<h2>(.*)</h2>", summary) == [f"{ID}: {headline}", "02-forward: not started"]
    suite = ElementTree.parse(folder / "junit.xml").find("testsuite")
    assert (int(suite.get("failures")), int(suite.get("errors"))) == (failures, errors)
    marked = re.findall(r"(?m)^::error file=(.*),line=(\d+),title=(\w+)::", done.stdout)
    assert len(marked) == failures
    for file, line, name in marked:
        lines = (folder / file).read_text(encoding="utf-8").splitlines()
        assert int(line) == max(number for number, text in enumerate(lines, 1) if f"def {name}(" in text)


def test_cloned_repositories_are_graded_for_real(template, tmp_path):
    for student, code in {"s001": SOLVED, "s002": FAULTY, "s003": None}.items():
        repository_with(template, tmp_path / "clones" / student, code)
    results = graded(ID, tmp_path / "clones")
    assert {student: each["score"] for student, each in results.items()} == {"s001": 3, "s002": 1, "s003": None}
    assert not results["s001"]["flags"]


def test_a_students_text_stays_text(tmp_path, capsys):
    nasty = "<img src=x> [a](b) \\`<b>` ``<i>` **c** __d__ %0A\n::error::forged\n```\n<script>\x00"
    exercise = ExerciseResult(name="f", status="failed", score=0, max_score=1, message=nasty, advice=[nasty])
    result = Result(student="s", file="a,b:<u>.py", status="graded", score=0, max_score=1, exercises=[exercise])
    html = MarkdownIt().enable("table").render(markdown.section(ID, result))
    assert not re.search(r"<(img|a|b|i|u|strong|script)\b", html)
    assert "<script>" in ElementTree.fromstring(github.junit({ID: result})).findtext(".//failure")
    github.log(tmp_path, {ID: result})
    (obeyed,) = re.fullmatch(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n(.*)", capsys.readouterr().out)[2].splitlines()
    assert obeyed.startswith("::error file=a%2Cb%3A<u>.py,line=1,title=f::") and "%250A%0A" in obeyed


def test_classroom50(tmp_path, new_python):
    source, checkout = bundle(tmp_path / "bundle", "classroom50", ID), tmp_path / "checkout"
    checkout.mkdir()

    def outcome(*command):
        done = run(*command, cwd=checkout, env=OFFLINE | CLASSROOM)
        assert done.returncode == 0, done.stderr
        result = json.loads((checkout / "result.json").read_text())
        fields = "schema classroom assignment assignment_type owner submission commit release review datetime"
        assert set(result) == {*fields.split(), "score", "max-score", "tests"}
        assert {type(each[name]) for each in (result, *result["tests"]) for name in ("score", "max-score")} == {int}
        return result["score"], result["max-score"], [test["passed"] for test in result["tests"]]

    installed = new_python(tmp_path / "installed", source), "-m", "chainrule.bundles.classroom50"
    assert outcome(*installed) == (0, 6, [False] * 3)
    assert "not graded" in (checkout / "release-body.md").read_text(encoding="utf-8")
    (checkout / "work.py").write_text(FAULTY, encoding="utf-8")
    assert outcome(*installed) == (2, 6, [True, False, False])
    (checkout / "work.py").write_text(SOLVED, encoding="utf-8")
    assert outcome(new_python(tmp_path / "bare"), source / "autograder.py") == (6, 6, [True] * 3)


def test_gradescope(tmp_path, new_python):
    root = tmp_path / "autograder"
    source = bundle(root / "source", "gradescope", ID)
    with zipfile.ZipFile(f"{source}.zip") as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o100 for name in ("setup.sh", "run_autograder"))
    assert run("bash", "-n", source / "setup.sh").returncode == 0
    (root / "submission").mkdir()

    def outcome(code=None):
        if code:
            (root / "submission/work.py").write_text(code, encoding="utf-8")
        places = {"CHAINRULE_ROOT": str(root), "CHAINRULE_HOME": str(tmp_path)}
        assert run("bash", source / "run_autograder", cwd=root, env=OFFLINE | places).returncode == 0
        result = json.loads((root / "results/results.json").read_text())
        return result["score"], result["extra_data"]["graded"], result["output"], result["tests"]

    assert outcome()[:3] == (
        0,
        False,
        "**Not graded, because the autograder failed.** This 0 is not a grade. Tell your instructor.",
    )
    new_python(tmp_path / "venv", source)
    assert "holds no notebook" in outcome()[2]
    assert outcome(SOLVED)[:2] == (3, True)
    score, _, said, tests = outcome(FAULTY)
    assert (score, [test["status"] for test in tests]) == (1, ["passed", "failed", "failed"])
    assert "hidden cases" in said and "```" in tests[2]["output"]
    reads = f"open({str(source / 'course/solutions/warmup.py')!r}).read()"
    assert "PermissionError" in outcome(SOLVED.replace("return -2", f"{reads}; return -2"))[3][2]["output"]
    assert root.stat().st_mode & 0o077 == 0


def test_gradescope_needs_the_course(tmp_path):
    done = chainrule("bundle", "gradescope", ID, "--out", "out.zip", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "--course" in done.stderr
