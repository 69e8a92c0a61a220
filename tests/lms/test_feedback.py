"""From a download to both uploads."""

import csv
import html
import io
import json
import zipfile

import nbformat
import pytest

from chainrule.lms.people import LmsIdentity
from chainrule.lms.sheet import SheetColumn, SheetGrade, fill_sheet
from chainrule.report.table import csv_text
from nbgrader_support import QUESTION, RIGHT, WARMUP, WRONG, answered, append, mark_by_hand, write_notebook

ROSTER = "id,name\ns001,Sim One\ns002,Sim Two\ns003,Sim Three\n"
TEAMS = "id,name,group\ns001,Sim One,team_2\ns002,Sim Two,team_2\ns003,Sim Three,3\n"
WORKSHEET = (
    "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Feedback comments\n"
    "Participant 10,Sim One,s001@example.org,Submitted,Alpha,,10.00,\n"
    "Participant 11,Sim Two,s002@example.org,Submitted,Alpha,,10.00,\n"
    "Participant 12,Sim Three,s003@example.org,Submitted,Default group,,10.00,\n"
)
WORK_OFFLINE = (
    '"Username","Warmup [Total Pts: 10 Score] |7","Grading Notes","Notes Format","Feedback to Learner",'
    '"Feedback Format"\n"s001","","","","",""\n"s002","","","","Kept.",""\n'
)
STUDENTS = [(1, "One", "team_2"), (2, "Two", "team_2"), (3, "Three", ""), (4, "Four", ""), (5, "Five", "")]
LATE = '[late]\npercent_per_day = 10\n[deadlines.warmup]\ndue = "2024-10-01 12:00"\n'


def packed(desk, *options, code=0):
    desk.said = desk.run("feedback", "warmup", *options, code=code)
    if code:
        return None
    with zipfile.ZipFile(desk.root / f"graded/{WARMUP}-feedback.zip") as archive:
        return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def page(desk, student):
    return desk.read(f"graded/{WARMUP}/feedback/{student}.html")


def canvas_ids(name):
    return tuple(part for part in name.split("_") if part.isdecimal())[:2]


def test_canvas_from_download_to_both_uploads(desk):
    append(desk.root / f"source/{WARMUP}/warmup.lesson.py", QUESTION)
    desk.run("build", "warmup")

    def work(answers):
        cells = answered(desk.root / f"assignments/{WARMUP}/warmup.ipynb", answers)
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})

    gradebook = "Student,ID,SIS Login ID,Section,Group,Warmup (7)\nPoints Possible,,,,,5\n"
    gradebook += "".join(f'"{name}, Sim",400{n},s00{n},A,{group},\n' for n, name, group in STUDENTS)
    files = {
        "team_2_4002_9001_warmup.ipynb": work(WRONG),
        "threesim_4003_9002_warmup.ipynb": work(RIGHT | {"why": "They vanish."}),
    }
    desk.collect(files | {"foursim_4004_9003_warmup.ipynb": "{"}, gradebook)
    assert "3 wait for `chainrule mark" in desk.run("grade", "warmup", "--unconfined")
    assert "no final grade yet" in page(desk, "4001") and "/5" not in page(desk, "4001")
    report = desk.read(f"graded/{WARMUP}/report.html")
    assert "Five, Sim" in report.partition('id="missing"')[2] and "why" in report.partition('id="unmarked"')[2]
    packed(desk, code=1)

    desk.run("mark", "warmup", "--sheet", "marks.csv")
    first, *_ = csv.DictReader(io.StringIO(desk.read("marks.csv").lstrip("\ufeff")))
    comment = "Say *which* slopes. <script>alert(1)</script>"
    desk.run(
        "mark",
        "warmup",
        "--read",
        desk.write("marks.csv", csv_text([first, (first | {"score": "1.5", "comment": comment}).values()])),
    )
    rows = csv.DictReader(io.StringIO(desk.fill(gradebook)))
    assert [row["Warmup (7)"] for row in rows] == ["5", "3.5", "3.5", "", "", ""]
    for member in ("4001", "4002"):
        assert f"{WARMUP}: 3.5/5<" in page(desk, member) and "<em>which</em>" in page(desk, member)
        assert "<script" not in page(desk, member)
    ((name, content),) = packed(desk).items()
    assert canvas_ids(name) == ("4002", "9001") and name.endswith(".ipynb")
    nbformat.validate(notebook := nbformat.reads(content, 4))
    text = "\n".join(cell.source for cell in notebook.cells)
    assert "3.5/5" in text and "Say *which* slopes." in text and "bell_prime: 0/1" in text and "<script" not in text
    assert "4003: Needs marking" in desk.said and "4004: Not graded" in desk.said

    desk.collect({"team_2_4002_9004_warmup.ipynb": work(RIGHT)}, gradebook)
    assert "3.5" not in page(desk, "4001").partition("</style>")[2] and "graded again" in page(desk, "4001")


def test_a_mark_given_to_one_member_in_formgrader_counts_for_the_group(desk):
    append(desk.root / f"source/{WARMUP}/warmup.lesson.py", QUESTION)
    desk.run("build", "warmup")
    write_notebook(path := desk.root / "w.ipynb", answered(desk.root / f"assignments/{WARMUP}/warmup.ipynb", RIGHT))
    desk.collect(dict.fromkeys(["team_2_4001_9001_w.ipynb", "3_4003_9002_w.ipynb"], path.read_text("utf-8")), TEAMS)
    desk.run("grade", "warmup", "--unconfined")
    mark_by_hand(desk.root, "s001", "why", 1.5)
    assert desk.export() == {"s001": ("graded", "4.5"), "s002": ("graded", "4.5"), "s003": ("needs marking", "")}
    mark_by_hand(desk.root, "s002", "why", 1)
    assert [desk.export()[member][1] for member in ("s001", "s002")] == ["4.5", "4"]


def test_canvas_gets_a_file_of_the_kind_that_was_handed_in(desk):
    names = [
        "onesim_101_1001_data.npz",
        "onesim_101_1002_warmup.py",
        "twosim_102_1003_all.zip",
        "threesim_103_text.html",
    ]
    desk.collect(dict.fromkeys(names, "x"), ROSTER)
    desk.results({"s001": 7.0, "s002": 8.0, "s003": 9.0})
    files = packed(desk)
    assert files.keys() == {"x_101_1002_feedback.py", "x_102_1003_feedback.zip", "s003.html"}
    script = files["x_101_1002_feedback.py"]
    assert "7/10" in script and all(line.startswith("#") for line in script.splitlines())
    assert files["x_102_1003_feedback.zip"].startswith("PK") and "s003: Canvas returns a file under" in desk.said


@pytest.mark.parametrize(
    ("download", "upload"),
    [
        ("Sim One_10_assignsubmission_file/warmup.py", "Sim One_10_assignsubmission_file_/feedback.html"),
        ("Sim One_10_assignsubmission_file_my_work_2.py", "Sim One_10_assignsubmission_file_/feedback.html"),
        ("11-9 - Sim One - Nov 6, 2026 410 PM/warmup.py", "11-9 - Sim One - Nov 6, 2026 410 PM/feedback.html"),
        ("11-9 - Sim One - Nov 6, 2026 410 PM - warmup.py", "11-9 - Sim One - Nov 6, 2026 410 PM/feedback.html"),
    ],
)
def test_moodle_and_brightspace_get_a_page_in_the_students_folder(desk, download, upload):
    desk.collect({download: "x"}, ROSTER)
    desk.results({"s001": 7.0})
    files = packed(desk)
    assert files.keys() == {upload} and "7/10" in files[upload] and "Sim One" in files[upload]


@pytest.mark.parametrize(
    ("download", "uploads"),
    [
        (["team_2_4001_9001_w.py", "3_4003_9002_w.py"], ["x_4001_9001_feedback.py", "x_4003_9002_feedback.py"]),
        (["team 2_12_assignsubmission_file/w.py"], ["team 2_12_assignsubmission_file_/feedback.html"]),
        (
            ["5-9 - team_2 - Sim Two - Nov 6, 2026 410 PM/w.py"],
            ["5-9 - team_2 - Sim Two - Nov 6, 2026 410 PM/feedback.html"],
        ),
    ],
)
def test_a_group_gets_one_file_and_only_if_it_is_true_of_every_member(desk, download, uploads):
    desk.collect(dict.fromkeys(download, "x"), TEAMS)
    scores = dict.fromkeys(desk.work("w.py"), 7.0)
    desk.results(scores)
    files = packed(desk)
    assert list(files) == uploads
    assert "team_2" in files[uploads[0]] and "Sim" not in files[uploads[0]]
    desk.results(scores | {"s002": 6.0})
    assert uploads[0] not in (packed(desk, code=int(len(uploads) == 1)) or {})
    assert "s001, s002: The LMS gives one file to the whole group" in desk.said


def test_moodles_default_group_is_reached_through_the_worksheet(desk):
    desk.collect(
        {"Alpha_12_assignsubmission_file/w.py": "x", "Default group_assignsubmission_file/w.py": "y"}, WORKSHEET
    )
    desk.results(dict(zip(sorted(desk.work("w.py")), [7.0, 7.0, 9.0])))
    files = packed(desk, "--into", desk.write("lms.csv", WORKSHEET))
    assert files.keys() == {"Alpha_12_assignsubmission_file_/feedback.html", "s003@example.org.html"}
    rows = list(csv.DictReader(io.StringIO(desk.read("graded/lms-feedback.csv"))))
    assert [row["Grade"] for row in rows] == ["7", "7", "9"] and "9/10" in rows[2]["Feedback comments"]


def test_feedback_fits_a_sheet_that_excel_saved_in_windows_1252(tmp_path):
    (path := tmp_path / "lms.csv").write_text(WORK_OFFLINE.replace("Kept.", "Très bien."), "cp1252")
    grade = SheetGrade("s001", LmsIdentity("", "", ("s001",)), 7.0, "graded", "<p>∂L/∂W is −2, Zoë.</p>")
    filled = fill_sheet(path, [SheetColumn(WARMUP, 10, [grade])]).content.decode("cp1252")
    assert grade.feedback in html.unescape(filled) and "Très bien." in filled


def test_blackboard_gets_text_in_its_sheet_with_the_exported_penalty(desk):
    append(desk.root / "course.toml", LATE)
    desk.collect({f"HW_{id}_attempt_2024-10-02-14-00-00_w.py": id for id in ("s001", "s002")})
    desk.results({"s001": 7.0, "s002": None})
    assert packed(desk).keys() == {"s001.html"} and "as --into" in desk.said
    packed(desk, "--into", desk.write("lms.csv", WORK_OFFLINE))
    _, first, second = csv.reader(io.StringIO(desk.read("graded/lms-feedback.csv")))
    assert (first[1], first[5]) == ("5", "HTML") and second == ["s002", "", "", "", "Kept.", ""]
    assert "5/10" in first[4] and "2 days late. You earned 7, less a late penalty of 2." in first[4]
    packed(desk, "--into", desk.write("bare.csv", 'Username,"Warmup [Total Pts: 10 Score] |7"\ns001,\n'), code=2)
    assert "include its comments" in desk.said

    assert desk.export("--no-late-penalty")["s001"] == ("graded", "7") and ": 7/10<" in page(desk, "s001")
    assert ": 7/10<" in packed(desk, "--no-late-penalty")["s001.html"] and "Export again" not in desk.said
    assert ": 5/10<" in packed(desk)["s001.html"] and "other grades for s001" in desk.said


def test_work_from_no_lms_and_nothing_for_staff(desk):
    desk.results({"s001": 7.0})
    record = json.loads(desk.read(path := f"graded/{WARMUP}/records/s001.json"))
    record["result"]["flags"] = [{"kind": "copied", "text": "Like s099's.", "audience": "staff"}]
    desk.write(path, json.dumps(record))
    assert packed(desk).keys() == {"s001.html"} and "not deliver" not in desk.said
    assert "s099" not in page(desk, "s001") + packed(desk)["s001.html"]
    assert "s099" in desk.read(f"graded/{WARMUP}/report.html")


def test_an_old_receipt_asks_for_collect_again_and_the_download_is_never_overwritten(desk):
    desk.collect(download := {"onesim_101_1001_w.py": "x"})
    desk.results({"101": 7.0})
    receipt = json.loads(desk.read(path := f"submitted/101/{WARMUP}/.collected.json"))
    del receipt["origins"]
    desk.write(path, json.dumps(receipt | {"version": 1, "downloaded": 0}))
    assert packed(desk).keys() == {"101.html"} and "`chainrule collect` again" in desk.said
    desk.collect(download)
    assert packed(desk).keys() == {"x_101_1001_feedback.py"}
    assert "Give another --out" in desk.run("feedback", "warmup", "--out=in.zip", code=2)


def test_a_slip_in_a_deadline_costs_no_result_and_leaves_no_total(desk):
    desk.collect({"onesim_101_1001_warmup.py": "\n".join(["import numpy as np", *list(RIGHT.values())[:3]])})
    append(desk.root / "course.toml", '[deadlines.warmup]\ndue = "soon"\n')
    assert "No grade is final until" in desk.run("grade", "warmup", "--unconfined")
    assert "no final grade yet" in page(desk, "101") and "bell_prime" in page(desk, "101")
