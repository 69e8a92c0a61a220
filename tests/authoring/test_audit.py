"""`chainrule audit`, on a small course with a weak suite."""

import json
import shutil

import pytest

from chainrule.authoring.manifest import survey
from chainrule.authoring.mutants import mutants_of
from chainrule.cli import main
from chainrule.course import Course

LESSON = '''# %%
def halvings(n: int) -> int:
    """How often n can be halved, rounding down, before it is below 2."""
    ### BEGIN SOLUTION
    count = 0
    while n >= 2:
        n, count = n // 2, count + 1
    return count * 1
    ### END SOLUTION
'''
SUITE = """from chainrule.suite import Case, exercise

@exercise(points=1, hints=["Count."])
def test_halvings(draw):
    for n in {}:
        yield Case(n=n)
"""


def run(capsys, root, *args):
    capsys.readouterr()
    return main([*args, "--course", str(root)]), capsys.readouterr()


def survivors(capsys, root):
    code, output = run(capsys, root, "audit", "--json")
    (audit,) = json.loads(output.out)["assignments"]
    return code, {each["mutant"] for each in audit["mutants"] if each["fate"] == "survived"}, audit


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("audit")
    (folder := root / "source/01-halves/private").mkdir(parents=True)
    (root / "course.toml").write_text("[limits]\nseconds = 0.2\n")
    (folder.parent / "halves.lesson.py").write_text(LESSON)
    (folder.parent / "test_halves.py").write_text(SUITE.format((3, 7, 15)))
    assert main(["build", "--course", str(root)]) == 0
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "course")


def test_survivors_fail_the_audit_until_exposed_or_recorded(root, capsys):
    code, alive, audit = survivors(capsys, root)
    assert code == 1
    assert {"while n > 2:", "return count"} <= alive
    assert "time-limit" in {each["mistake"] for each in audit["mutants"]}

    (root / "source/01-halves/test_halves.py").write_text(SUITE.format((1, 2, 3, 4, 7, 15, 40)))
    code, output = run(capsys, root, "audit")
    assert (code, "Run `chainrule build` first" in output.err) == (2, True)
    assert run(capsys, root, "build")[0] == 0
    right = ["return count", "return count / 1", "n, count = (n / 2, count + 1)"]
    record = f'[[equivalent]]\nname = "halvings"\nreason = "The same."\nmutants = {json.dumps([*right, "gone"])}'
    (root / "source/01-halves/private/equivalent.toml").write_text(record)
    code, output = run(capsys, root, "audit")
    assert code == 0, output.out
    assert "not needed. halvings: gone" in output.out


@pytest.mark.parametrize(
    "record", ["[[equivalent]]\nname = 'f'\nreason = ' '\nmutants = []", "[[equivalent", "version = 9"]
)
def test_a_bad_record_is_refused(root, capsys, record):
    (root / "source/01-halves/private/equivalent.toml").write_text(record)
    code, output = run(capsys, root, "audit")
    assert (code, "equivalent.toml" in output.err) == (2, True)


def test_an_older_key_is_refused_until_it_is_rebuilt(root, capsys):
    for path in root.rglob("key.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 1}))
    (source,) = Course(root).sources()
    (source.private / "built.json").write_text(json.dumps({"files": survey(Course(root), source).files}))
    code, output = run(capsys, root, "audit")
    assert (code, "older format. Run `chainrule build`" in output.err) == (2, True)
    assert run(capsys, root, "build")[0] == 0
    assert json.loads(source.key.read_text())["version"] > 1


def test_mutants_cover_operators_axes_indices_constants_and_transposes():
    source = "def f(A, B):\n    return (A @ B.T).sum(axis=1, keepdims=True)[1:] / (2 + A.shape[1])"
    lines = {each.after.removeprefix("return ") for each in mutants_of("f", source, ["f"])}
    assert {
        "(A * B.T).sum(axis=1, keepdims=True)[1:] / (2 + A.shape[1])",
        "(A @ B).sum(axis=1, keepdims=True)[1:] / (2 + A.shape[1])",
        "(A @ B.T).sum(axis=0, keepdims=True)[1:] / (2 + A.shape[1])",
        "(A @ B.T).sum(axis=1, keepdims=True)[2:] / (2 + A.shape[1])",
        "(A @ B.T).sum(axis=1, keepdims=True)[1:] / (3 + A.shape[1])",
        "(A @ B.T).sum(axis=1, keepdims=True)[1:] / (2 + A.shape[0])",
        "(A @ B.T).sum(axis=1, keepdims=True)[1:] / 2 + A.shape[1]",
    } <= lines
