"""What nbgrader's Validate tells a student."""

import json

import pytest
from nbgrader.validator import Validator

from support import chainrule


def failures(path):
    return [cell["raw_error"] for cell in Validator().validate(str(path)).get("failed", [])]


@pytest.mark.usefixtures("own_jupyter")
def test_an_untouched_check_is_not_partial_credit(workspace):
    errors = failures(workspace / "00-warmup/warmup.ipynb")
    assert len(errors) == 3
    assert all("not started" in error for error in errors)


@pytest.mark.usefixtures("own_jupyter")
@pytest.mark.slow
def test_a_blank_paper_fails_and_one_without_metadata_can_be_issued_again(course):
    (course / "roster.csv").write_text("id\ns001\n")
    issue = ("exam", "midterm", "--roster", "roster.csv", "--out", "out")
    assert chainrule(*issue, cwd=course).returncode == 0
    path = course / "out/notebooks/s001.ipynb"
    errors = failures(path)
    assert errors and all("not answered yet" in error for error in errors)
    assert failures(course / ".chainrule/exams/midterm/staff/solutions/s001.ipynb") == []

    paper = json.loads(blank := path.read_bytes())
    for cell in paper["cells"]:
        cell["metadata"] = {}
    path.write_text(json.dumps(paper))
    assert chainrule(*issue, cwd=course).returncode == 0
    assert path.read_bytes() == blank


def test_a_papers_check_cell_points_at_a_misspelt_name(capsys):
    code = "from chainrule.exams.form import check_numbers\ncheck_numbers(q1_dW=(), q1_db=(), q1_dz=())"
    exec(code, {"q1_dW": ..., "q1_dw": 2, "q1_db": 1, "q2_dz": 3})
    shown = capsys.readouterr().out
    assert "q1_dW: not answered yet, but there is a `q1_dw`" in shown
    assert "q1_dz: not answered yet.\n" in shown
