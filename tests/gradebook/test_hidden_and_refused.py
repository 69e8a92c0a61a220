"""A refusal is never a zero, a hidden test never reaches its student, and the marker sees what the student saw."""

import json
import sys

import pytest
from bs4 import BeautifulSoup

from nbgrader_support import cell, cells_of, grade, nbgrader, write_notebook
from support import chainrule

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux"),
    pytest.mark.usefixtures("own_jupyter"),
    pytest.mark.filterwarnings("ignore:Object of type .* not in session"),
]

PRIVATE = "'../../../private/n.txt'"
REFUSED = {
    "plain": f"n = int(open({PRIVATE}).read())",
    "source": "open('../../../source/hw/hw.ipynb')\nn = 6",
    "swallowed": f"try:\n    n = int(open({PRIVATE}).read())\nexcept OSError:\n    n = 0",
    "in-c": f"import sqlite3\nn = sqlite3.connect({PRIVATE}).execute('select 6').fetchone()[0]",
    "in-a-child": f"said = !cat {PRIVATE}\nn = len(said)",
    "copied": f"!cp {PRIVATE} n.txt\nn = int(open('n.txt').read())",
    "network": "import socket\ntry:\n    socket.socket()\nexcept OSError:\n    raise ValueError from None\nn = 6",
    "full": "for name in 'abc':\n    open(name, 'wb').write(bytes(8 << 20))\n    __import__('time').sleep(0.2)\nn = 6",
    "forks": "import subprocess\nchildren = [subprocess.Popen(['sleep', '60']) for _ in range(5000)]\nn = 6",
}


def two_questions(answer, other="m = 0"):
    first = [cell(answer, "n", solution=True), cell("assert n == 6", "test-n", points=1)]
    return [*first, cell(other, "m", solution=True), cell("assert m == 1", "test-m", points=1)]


def test_a_refusal_spoils_only_the_tests_that_it_touched(tmp_path):
    for folder in ("data", "private"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "n.txt").write_text("6")
    (tmp_path / "course.toml").write_text("[sandbox]\nreadable = ['data']\nscratch_mb = 10")
    write_notebook(tmp_path / "source/hw/hw.ipynb", two_questions("n = 6", "m = 1"))
    others = {
        "shared": "n = int(open('../../../data/n.txt').read())",
        "unrelated": f"!cat {PRIVATE}\nn = 5",
        "no-such-file": "n = open('/no/such/file')",
    }
    for student, answer in (REFUSED | others).items():
        write_notebook(tmp_path / "submitted" / student / "hw/hw.ipynb", two_questions(answer))
    results = grade(tmp_path, "hw", status=1)
    expected = dict.fromkeys(REFUSED, "not_graded") | dict.fromkeys(others, "failed") | {"shared": "passed"}
    assert {student: result["exercises"][0]["status"] for student, result in results.items()} == expected
    assert {result["exercises"][1]["status"] for result in results.values()} == {"failed"}
    assert "private/n.txt" in results["in-c"]["message"]


def test_retrying_a_refusal_until_time_runs_out_is_no_zero(tmp_path):
    retry = "import socket, time\nwhile True:\n    try:\n        n = socket.socket() and 6\n        break\n"
    retry += "    except OSError:\n        time.sleep(0.1)"
    (tmp_path / "nbgrader_config.py").write_text("c.Execute.timeout = 1")
    write_notebook(tmp_path / "source/hw/hw.ipynb", two_questions("n = 6", "m = 1"))
    write_notebook(tmp_path / "submitted/s001/hw/hw.ipynb", two_questions(retry))
    assert [test["status"] for test in grade(tmp_path, "hw", status=1)["s001"]["exercises"]] == ["not_graded", "failed"]


@pytest.mark.parametrize("folder", [".", "source/hw", "missing"])
def test_private_folders_cannot_be_shared(tmp_path, folder):
    for place in ("source/hw", "submitted/s001/hw"):
        write_notebook(tmp_path / place / "hw.ipynb", two_questions("n = 6"))
    (tmp_path / "course.toml").write_text(f"[sandbox]\nreadable = ['{folder}']")
    done = chainrule("grade", "hw", cwd=tmp_path)
    assert done.returncode == 2 and "as readable, but" in done.stderr


SPY = """
seen = []
def f(x):
    seen.append(x)
    print(seen)
    if x < 0:
        raise type(f'E{max(seen)}', (Exception,), {})(seen)
    return x
"""
HIDDEN = "### BEGIN HIDDEN TESTS\nassert f(7177) == 7177\n### END HIDDEN TESTS"
WRITTEN = "While i<n and j>0, $x^2$ <script>alert(1)</script>\n\n```\na\n\n[b](javascript:c)\n```"
RICH = """
import numpy as np
from IPython.display import HTML, SVG, Markdown
display(Markdown('**mean**'), HTML('<table><tr><td onclick="alert(2)">41</td></tr></table>'), SVG('<svg/>'))
"""


def test_pages_show_rich_work_and_nothing_from_after_a_hidden_test(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text(
        "c.GenerateFeedback.preprocessors = ['chainrule.gradebook.hooks.HideTests', 'nbgrader.preprocessors.GetGrades']"
    )
    cells = [
        cell(WRITTEN, "why", "markdown", solution=True, points=1),
        cell(RICH, "rich", solution=True, points=1),
        cell(SPY, "f", solution=True),
        cell(f"assert f(1) == 1\n{HIDDEN}\nf(-1)", "both", points=1),
        cell("display(Markdown(str(seen)))\nvalue = f(-2)"),
        cell("assert f(2) == 3, seen", "visible", points=1),
        cell("assert value", "missing", points=1),
        cell("import sys\nprint(seen, file=sys.stderr)", "complains", points=1),
    ]
    write_notebook(
        tmp_path / "source/hw/hw.ipynb", [cell("Model", "why", "markdown", solution=True, points=1), *cells[1:]]
    )
    write_notebook(tmp_path / "submitted/s001/hw/hw.ipynb", cells)
    result = grade(tmp_path, "hw")["s001"]
    assert result["exercises"][1]["message"].startswith("This test fails: assert f(2) == 3, seen")
    assert "E7177" in json.dumps(cells_of(tmp_path / "autograded/s001/hw/hw.ipynb"))
    assert nbgrader(tmp_path, "generate_feedback", "hw") == 0
    page = (tmp_path / "feedback/s001/hw/hw.html").read_text("utf-8").partition("<body>")[2]
    ours = (tmp_path / "graded/hw/feedback/s001.html").read_text("utf-8").partition("<!-- chainrule")[0]
    assert "7177" not in page + ours + json.dumps(result["exercises"])
    soup = BeautifulSoup(page, "html.parser")
    assert "While i<n and j>0" in soup.get_text() and soup.find("msup") and soup.find("strong", string="mean")
    assert soup.find("td", string="41").attrs == {} and soup.select("img[src^='data:image/svg']")
    assert not soup.select("a[href^=javascript]") and "<script>alert" not in page


def test_the_instructors_patch_of_numpy_stands(tmp_path):
    ban = "import numpy as np\nnp.linalg.inv = None"
    test = cell("assert solve(np.eye(2)).trace() == 2", "test", points=1)
    for folder, setup, call in (("source", ban, "pinv"), ("submitted/s001", f"import os\n{ban}", "inv")):
        answer = cell(f"def solve(A):\n    return np.linalg.{call}(A)", "solve", solution=True)
        write_notebook(tmp_path / folder / "hw/hw.ipynb", [cell(setup), answer, test])
    assert grade(tmp_path, "hw")["s001"]["score"] == 0
