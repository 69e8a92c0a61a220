"""What happens only when a pytest function runs spoils that item alone, and is never a zero."""

from chainrule.judge.answers import suite_items
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import score_work
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from chainrule.suite.load import load_suite

TESTS = {
    "(student): pytest.skip('later')": "not_graded",
    "(student): pytest.xfail('later')": "not_graded",
    "(student): pytest.exit('enough')": "not_graded",
    "(student): pytest.importorskip('no_such_module')": "not_graded",
    "(student): import no_such_module": "not_graded",
    "(student): raise unittest.SkipTest": "not_graded",
    "(student): raise SystemExit": "not_graded",
    "(student, monkeypatch): pass": "not_graded",
    "(student): pytest.fail('wrong')": "failed",
    "(student): student.imports()": "failed",
    "(student): student.leaves()": "failed",
    "(student, tmp_path): assert student.one() == tmp_path.is_dir()": "passed",
}
WORK = "def one(): return 1\ndef imports(): import no_such_module\ndef leaves(): raise SystemExit"


def test_each_outcome_is_its_own(tmp_path):
    tests = (f"@pytest.mark.points(1)\ndef test_{number}{body}\n" for number, body in enumerate(TESTS))
    (path := tmp_path / "test_made_up.py").write_text("".join(["import pytest, unittest\n", *tests]))
    suite, work = load_suite(path), Work("", Program([Cell("code", WORK, 1)]))
    result = score_work(Criteria(suite, {}, items=suite_items(suite)), work, Local(path))
    assert dict(zip(TESTS, (item.status for item in result.exercises))) == TESTS
    assert result.score is None
    assert "test_0: Not graded, because the test stopped without a verdict. Skipped: later" in result.message


def statuses(folder, suite_text, *works):
    """Of a suite's only test, for each student in turn."""
    (path := folder / "test_made_up.py").write_text(f"import numpy as np, pytest\n{suite_text}")
    suite = load_suite(path)
    criteria = Criteria(suite, {}, items=suite_items(suite))
    programs = (Program([Cell("code", f"import numpy as np\n{work}", 1)]) for work in works)
    return [score_work(criteria, Work("", program), Local(path)).exercises[0].status for program in programs]


def test_a_ufunc_as_an_answer_cannot_write_into_the_suites_arrays(tmp_path):
    suite_text = """
Y, T = np.array([3.0, 5.0]), np.array([1.0, 2.0])
@pytest.mark.points(1)
def test_error(student):
    assert student.error(Y, T).tolist() == [4, 9]
"""
    right = "def error(Y, T): return (Y - T) ** 2"
    assert statuses(tmp_path, suite_text, "error = np.square", right) == ["failed", "passed"]


def test_a_long_list_of_numpy_numbers_keeps_their_type_both_ways(tmp_path):
    suite_text = """
@pytest.mark.points(1)
def test_halves(student):
    assert [half.item() for half in student.halves(list(np.arange(0, 40, 2)))] == list(range(20))
"""
    assert statuses(tmp_path, suite_text, "def halves(xs): return [x.astype(float) / 2 for x in xs]") == ["passed"]
