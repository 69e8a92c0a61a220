"""One batch that holds every accident, and the same work through a student's own check."""

import csv
import json
import socket
import sys

import msgspec
import pytest

from accidents import ACCIDENTS, FORMULA, LONE, Accident, body, confined, hand_in
from chainrule.errors import Unreadable
from chainrule.files import digest_files
from chainrule.student.checking import check_path
from support import chainrule, copy_course, criteria

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement and the memory limit need Linux")


def remembered():
    """An answer that looks up the public cases, and knows nothing else."""
    table = {str(case["P"].tolist()): case.expected.tolist() for case in criteria("05-backprop").public[LONE].cases}
    return Accident(body(f"return {table}.get(str(P.tolist()), P)"), {LONE: None}, "fresh inputs", in_check=False)


def verify(accident, result):
    text = json.dumps(result, ensure_ascii=False)
    assert accident.says in text
    if accident.unreadable:
        assert (result["status"], result["score"]) == ("unreadable", None)
        return
    assert result["status"] == "graded", result["message"]
    lost = {each["name"]: each for each in result["exercises"] if each["score"] < each["max_score"]}
    assert lost.keys() == accident.lost.keys(), [each["message"] for each in lost.values()]
    for name, mistake in accident.lost.items():
        assert lost[name]["score"] == 0
        assert mistake in (..., lost[name]["mistake"]), lost[name]["message"]
    assert accident.file in ("", result["file"])


def test_one_batch_with_every_accident(tmp_path):
    course, folder, out = copy_course(tmp_path / "course", seconds=1.5), tmp_path / "class", tmp_path / "out"
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        everyone = ACCIDENTS | confined(course, folder, listener.getsockname()[1]) | {"remembered": remembered()}
        everyone["writes-beside"] = Accident({"a.ipynb": body(f"open('a.txt', 'w').write('x')\nreturn {FORMULA}")})
        for student, accident in everyone.items():
            hand_in(folder, student, accident)
        before = digest_files(path for path in folder.rglob("*") if path.is_file())
        done = chainrule("grade", "05-backprop", folder, "--out", out, "--json", cwd=course)
    assert done.returncode == 0, done.stderr
    assert digest_files(path for path in folder.rglob("*") if path.is_file()) == before
    assert not list(tmp_path.parent.glob("**/escaped.ipynb"))

    results = {each["student"]: each for each in json.loads(done.stdout)["submissions"]}
    assert results.keys() == everyone.keys()
    faults = {}
    for student, accident in everyone.items():
        try:
            verify(accident, results[student])
        except AssertionError as error:
            faults[student] = str(error)[:400]
    assert not faults, json.dumps(faults, indent=1, ensure_ascii=False)

    listed = done.stderr.partition("Needs a human")[2].partition("\n\n")[0].splitlines()[1:]
    assert {line.split(":")[0].strip() for line in listed} == {name for name in everyone if everyone[name].flagged}
    for page in out.rglob("*.html"):
        assert "<script" not in page.read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in (out / "feedback/markup.html").read_text(encoding="utf-8")
    rows = list(csv.reader((out / "grades.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert [row[2] for row in rows if row[0] == "pdf"] == [""]


@pytest.mark.parametrize("name", [name for name, accident in ACCIDENTS.items() if accident.in_check])
def test_own_check(name, tmp_path, monkeypatch):
    (tmp_path / "course.toml").write_text("[limits]\nseconds = 1.5\n")
    monkeypatch.chdir(tmp_path)
    accident = ACCIDENTS[name]
    try:
        result = msgspec.to_builtins(check_path(hand_in(tmp_path, "mine", accident), "05-backprop")[1])
    except Unreadable as error:
        result = {"status": "unreadable", "score": None, "message": str(error)}
    verify(accident, result)
