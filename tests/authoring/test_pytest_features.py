"""A feature of pytest either counts everywhere, or is refused with advice."""

import pytest

from chainrule.authoring.pytest_features import require_supported
from chainrule.errors import UserError
from chainrule.suite.load import load_suite

HEAD = "import pytest, unittest\nfrom pytest import mark\nfrom chainrule.suite import exercise\n"
TEST = "\n@mark.points(1)\ndef test_it(student, x): pass\n"
EXERCISE = "@exercise(points=1, hints=['h'])\n"


def accept(folder, text):
    (path := folder / "test_made_up.py").write_text(HEAD + text, encoding="utf-8")
    require_supported(suite := load_suite(path))
    return suite


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("class TestIt:\n    @mark.points(1)\n    def test_it(self): pass", "class of tests"),
        ("class Checks:\n    @mark.points(1)\n    def test_it(self): pass", "class of tests"),
        ("class Checks(unittest.TestCase):\n    def test_it(self): pass", "class of tests"),
        ("@mark.skip" + TEST, "always runs"),
        ("@mark.skipif(False, reason='')" + TEST, "always runs"),
        ("@mark.xfail" + TEST, "always runs"),
        ("@mark.usefixtures('x')" + TEST, "as an argument"),
        ("@mark.points(2)" + TEST, "Keep one"),
        ("@mark.parametrize('x', [1], indirect=True)" + TEST, "indirect"),
        ("@mark.parametrize('x', [pytest.param(1, marks=mark.xfail)])" + TEST, "marks on its parameters"),
        ("@mark.parametrize('x', [])" + TEST, "every answer would pass"),
        ("@mark.parametrize('x, y', [1])" + TEST, "values that fit"),
        ("@mark.parametrize('x', [1, 2], ids=['one'])" + TEST, "cannot collect"),
        ("@pytest.fixture(autouse=True)\ndef x(): pass", "bare @pytest.fixture"),
        ("@pytest.fixture(scope='module')\ndef x(): pass", "bare @pytest.fixture"),
        ("@pytest.fixture(params=[1, 2])\ndef x(): pass", "bare @pytest.fixture"),
        ("pytestmark = mark.points(1)", "whole file"),
        ("def setup_function(): pass", "pytest alone"),
        ("sympy = pytest.importorskip('sympy')", "into the test"),
        ("pytest.skip('later', allow_module_level=True)", "skips all its tests"),
        ("@mark.points(1)\nasync def test_it(student): pass", "never run"),
        ("@mark.points(1)\ndef check_it(student): pass", "would not be scored"),
        (f"@mark.skip\n{EXERCISE}def test_it(draw): pass", "would not be scored"),
        (f"{EXERCISE}@mark.points(2)\ndef test_it(draw): pass", "no pytest marks"),
        *(
            (f"@mark.points{arguments}\ndef test_it(student): pass", "one number")
            for arguments in ("", "(-1)", "('two')", "(1, 2)", "(n=1)", "(float('nan'))")
        ),
    ],
)
def test_refused(tmp_path, text, advice):
    with pytest.raises(UserError, match=advice):
        accept(tmp_path, text)


def test_a_conftest_is_refused(tmp_path):
    (tmp_path / "conftest.py").touch()
    with pytest.raises(UserError, match="Move its fixtures"):
        accept(tmp_path, "")


def test_parameters_are_read_as_pytest_reads_them(tmp_path):
    text = """
class Layer: pass
@mark.points(0.5)
@mark.parametrize(argnames="x", argvalues=(n for n in [(1, 2)]), ids=str)
@mark.parametrize(["y"], [(3,), pytest.param(4, id="four")])
def test_it(student, x, y): pass
"""
    assert accept(tmp_path, text).tests["test_it"].parameters == [{"x": (1, 2), "y": 3}, {"x": (1, 2), "y": 4}]
