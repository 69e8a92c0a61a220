import shutil

import pytest

from marking_support import MODEL, essay, hand_in, make_course
from nbgrader_support import grade

LONG = "The slopes of the sigmoid are small, and they multiply."
ANSWERS = {
    "00123": LONG,
    "s002": LONG,
    "s003": '=HYPERLINK("x") σ <img src=x onerror="document.title=1"><script>document.title=1</script> $x^2$',
    "s004": "YOUR ANSWER HERE",
}


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("marking"), essay(MODEL))
    for student, answer in ANSWERS.items():
        hand_in(
            root,
            student,
            essay(answer, "def double(x):\n    return x" if student == "s002" else "double = lambda x: 2 * x"),
        )
    (scan := root / "submitted" / "s005" / "ps1").mkdir(parents=True)
    (scan / "scan.pdf").write_bytes(b"%PDF-1.4 scanned")
    grade(root, "ps1")
    return root


@pytest.fixture
def root(graded_once, tmp_path):
    """Two identical answers, an awkward one, a blank and a PDF. s002 fails the test."""
    return shutil.copytree(graded_once, tmp_path / "course")
