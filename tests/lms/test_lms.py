"""From an LMS's download to its gradebook. Every student here is simulated."""

import csv
import io
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.gradebook.database import note_answers
from chainrule.grading.deadlines import read_deadlines
from chainrule.lms.dates import read_stamp, wall_time
from chainrule.lms.roster import read_roster
from support import notebook, store_scores

ID = "00-warmup"
ZONE = 'timezone = "Europe/London"\n'
POLICY = ZONE + '[late]\npercent_per_day = 10\n[deadlines.warmup]\ndue = "2024-09-24 21:00"\n'
ROSTER = "id,name,email\ns001,Zoë One,s001@example.org\ns002,Sim Two,s002@example.org\ns003,Sim Three,\n"
CANVAS = (
    "\ufeffStudent;ID;SIS Login ID;Section;Essay (7);Lab 0: Warmup (8);Warmup Current Score\r\n"
    ";;;;;Manual Posting;\r\n"
    "    Points Possible;;;;5,00;10,00;(read only)\r\n"
    '"One, Zoë";101;s001;A;4,50;;90,00\r\n'
    '"Two, Sim";102;s002;A;EX;3,00;\r\n'
    '"Three, Sim";103;s003;A;;;\r\n'
)
WORKSHEET = (
    "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (submission),"
    "Last modified (grade),Feedback comments\n"
    '"Participant 71","Zoë One",s001@example.org,Submitted,,10.00,Yes,"Tuesday, 24 September 2024, 9:26 PM",-,\n'
    '"Participant 72","Sim Two",s002@example.org,Submitted,,10.00,Yes,"Tuesday, 24 September 2024, 12:05 AM",-,\n'
    '"Participant 73","Sim Three",s003@example.org,"No submission",,10.00,Yes,-,-,\n'
)
BLACKBOARD = (
    '"Last Name","First Name","Username","Student ID","Warmup [Total Pts: 10 Score] |55"\n'
    '"One","Zoë","s001","","Needs Grading"\n"Two","Sim","s002","9002","Needs Grading"\n"Three","Sim","s003","",""\n'
)
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,Warmup Points Grade <Numeric MaxPoints:10 Weight:5>,"
    "End-of-Line Indicator\n#001,#s001,One,Zoë,,#\n#002,#s002,Two,Sim,,#\n#003,#s003,Three,Sim,,#\n"
)
DOWNLOADS = {
    "canvas": ["onezoë_LATE_101_5001_warmup-1.ipynb", "twosim_102_5002_warmup.ipynb"],
    "moodle": ["Zoë One_71_assignsubmission_file/warmup.ipynb", "Sim Two_72_assignsubmission_file_/warmup.ipynb"],
    "flat moodle": ["Zoe One_71_assignsubmission_file_warmup.ipynb", "Sim Two_72_assignsubmission_file_warmup.ipynb"],
    "blackboard": [
        "Lab_0_s001_attempt_2024-09-24-21-26-00_warmup.ipynb",
        "Lab_0_s002_attempt_2024-09-24-00-05-00_warmup.ipynb",
    ],
    "brightspace": [
        "11-9 - Zoë One - Sep 24, 2024 926 PM/warmup.ipynb",
        "12-9 - Sim Two - Sep 24, 2024 1205 AM - warmup.ipynb",
    ],
}


def pair(lms):
    return dict(zip(DOWNLOADS[lms], ["one", "two"]))


@pytest.mark.parametrize("lms", DOWNLOADS)
def test_each_download_is_filed_under_the_rosters_ids(desk, lms):
    said = desk.collect({f"wrapper/{name}": text for name, text in pair(lms).items()}, ROSTER)
    assert desk.work() == {"s001": "one", "s002": "two"}
    assert "No work found for (1): s003" in said
    stamps = {"s001": "2024-09-24 20:26:00.000000 UTC", "s002": "2024-09-23 23:05:00.000000 UTC"}
    assert desk.work("timestamp.txt") == (stamps if lms.startswith("b") else {})


@pytest.mark.parametrize(
    ("lms", "sheet", "ids", "changes"),
    [
        ("canvas", CANVAS, ["101", "102"], [("4,50;;", "4,50;7,5;"), ("EX;3,00", "EX;0")]),
        ("moodle", WORKSHEET, ["zoe-one", "sim-two"], [("ted,,", "ted,7.5,"), ("ted,,", "ted,0,")]),
        ("blackboard", BLACKBOARD, ["s001", "s002"], [("Needs Grading", "7.5"), ("Needs Grading", "0")]),
        ("brightspace", BRIGHTSPACE, ["zoe-one", "sim-two"], [("Zoë,,", "Zoë,7.5,"), ("Sim,,", "Sim,0,")]),
    ],
)
def test_without_a_roster_grades_reach_their_rows_and_nothing_else_changes(desk, lms, sheet, ids, changes):
    desk.collect(pair(lms))
    assert desk.work() == dict(zip(ids, ["one", "two"]))
    desk.results(dict(zip(ids, [7.5, 0.0])))
    expected = sheet
    for old, new in changes:
        expected = expected.replace(old, new, 1)
    assert desk.fill(sheet) == expected
    assert "not submitted (1)" in desk.said


@pytest.mark.parametrize(
    ("sheet", "first"), [(CANVAS, "101"), (WORKSHEET, "s001@example.org"), (BLACKBOARD, "s001"), (BRIGHTSPACE, "s001")]
)
def test_a_gradebook_file_is_a_roster(desk, sheet, first):
    people = read_roster(desk.root / desk.write("lms.csv", sheet))
    assert (len(people), people[0].id) == (3, first)


def test_real_grading_between_collect_and_export(desk):
    desk.write("course.toml", POLICY)
    right = notebook(desk.read("solutions/warmup.py"))
    desk.collect(dict(zip(DOWNLOADS["moodle"], [right, "%PDF"])), WORKSHEET)
    assert "graded 1 of 2" in desk.run("grade", "warmup", "submitted")
    rows = desk.export("--roster", "roster.csv", fields=("status", "score", "max_score", "days_late"))
    most = rows["s001@example.org"][2]
    assert list(rows.values()) == [
        ("graded", f"{0.9 * float(most):g}", most, "1"),
        ("not graded", "", most, "0"),
        ("not submitted", "", most, ""),
    ]


def test_namesakes_are_listed_until_the_roster_tells_them_apart(desk):
    files = {f"{n}-9 - Sim Two - Sep 24, 2024 926 PM/warmup.ipynb": str(n) for n in (11, 12)} | {"notes.txt": ""}
    for roster in ("id,name\ns001,Sim Two\ns002,Two Sim\n", "id,name\ns001,Sim Two\n"):
        said = desk.collect(files, roster, code=1)
        assert "Not collected (3)" in said and "brightspace id 11-9" in said and "No work found" not in said
        assert desk.work() == {}
    desk.collect(files, "id,name,lms id\ns001,Sim Two,12-9\ns002,Sim Two,11-9\n", code=1)
    assert desk.work() == {"s001": "12", "s002": "11"}
    desk.collect(files, "id,name,lms id\ns001,Sim Two,11-9\ns002,Sim Two,12-9\n", code=1)
    assert desk.work() == {"s001": "11", "s002": "12"}


def test_namesakes_without_a_roster_stay_apart_and_get_no_row(desk):
    for n in (11, 12):
        desk.collect({f"{n}-9 - Sim Two - Sep 24, 2024 926 PM/warmup.ipynb": str(n)})
    assert desk.work() == {"sim-two": "11", "sim-two-12-9": "12"}
    desk.results({"sim-two": 1.0, "sim-two-12-9": 2.0})
    assert desk.fill(BRIGHTSPACE, code=1) == BRIGHTSPACE


@pytest.mark.parametrize(
    ("name", "roster"),
    [
        ("twosim_999_1_warmup.ipynb", CANVAS),
        ("twosim_7_1_warmup.ipynb", "id,name\n7,Zoë One\n"),
        ("Group A_71_assignsubmission_file/warmup.ipynb", WORKSHEET),
        ("Sim Four_7_assignsubmission_file/warmup.ipynb", "id\n7\n"),
    ],
)
def test_a_chance_likeness_is_no_match(desk, name, roster):
    assert "Not collected (1)" in desk.collect({name: "x"}, roster, code=1)
    assert desk.work() == {}


def test_a_later_namesake_does_not_replace_collected_work(desk):
    desk.collect({"Sim Two_72_assignsubmission_file/warmup.ipynb": "first"}, ROSTER)
    desk.collect({"Sim Two_99_assignsubmission_file/warmup.ipynb": "other"}, ROSTER, code=1, day=2)
    assert desk.work() == {"s002": "first"}
    desk.results({"s002": 1.0})
    assert "`collect` left out" in desk.run("export", "warmup")
    desk.fill(WORKSHEET.replace("Participant 7", "Participant 8"), code=2)
    assert "another assignment's worksheet" in desk.said


def test_a_students_file_names_cannot_set_the_time_or_the_owner(desk):
    forged = "twosim_102_7_x_s001_attempt_2020-01-01-00-00-00_warmup.ipynb"
    desk.collect(pair("canvas") | {"onezoë_LATE_101_6_timestamp.txt": "2001-01-01 00:00", forged: "forged"})
    assert desk.work() == {"101": "one", "102": "two"}
    assert desk.work("timestamp.txt") == {}


def test_anonymous_canvas_work_and_numbered_copies(desk):
    desk.collect({"LATE_anon_aB3_5_helpers-2.py": "a", "anon_Zz9_6_data-1.csv": "b", "anon_Zz9_text.html": ""})
    assert desk.work("helpers.py") | desk.work("data-1.csv") == {"anon_aB3": "a", "anon_Zz9": "b"}


def test_blackboard_receipts_settle_underscores(desk):
    head = "Lab_0_s_001_attempt_2024-09-24-21-26-00"
    desk.collect({f"{head}.txt": "Name: Zoë One (s_001)\nAssignment: Lab 0\n", f"{head}_warmup.ipynb": "one"})
    assert desk.work() == {"s_001": "one"}


def test_the_last_attempt_counts_and_no_attempt_is_lost(desk):
    def attempt(date, name="warmup.ipynb"):
        return {f"11-9 - Zoë One - {date}/{name}": date}

    first, second, third = "Sep 30, 2024 926 PM", "Oct 1, 2024 900 AM", "Oct 1, 2024 1000 AM"
    files = attempt(first) | attempt(first, "weights.npz") | attempt(second) | {"index.html": ""}
    desk.collect(files)
    assert (desk.work(), desk.work("weights.npz")) == ({"zoe-one": second}, {"zoe-one": first})
    desk.write(f"submitted/zoe-one/{ID}/warmup.ipynb", "mended")
    assert "1 unchanged" in desk.collect(files)
    assert "1 updated" in desk.collect(files | attempt(third))
    assert "1 older" in desk.collect(files, day=9)
    assert (desk.work(), desk.earlier()) == ({"zoe-one": third}, [first, "mended"])


def test_an_old_canvas_download_does_not_undo_a_new_one(desk):
    desk.collect({"twosim_102_9_warmup.ipynb": "new"}, day=2)
    desk.collect({"twosim_102_8_warmup.ipynb": "old"}, day=1)
    assert (desk.work(), desk.earlier()) == ({"102": "new"}, ["old"])


def test_a_roster_given_later_moves_the_work(desk):
    desk.collect(pair("canvas"))
    desk.results({"101": 1.0, "102": 2.0})
    desk.collect(pair("canvas"), ROSTER)
    assert desk.export() == {"s001": ("not graded", ""), "s002": ("not graded", ""), "s003": ("not submitted", "")}
    assert sorted(page.stem for page in desk.root.glob("graded/*/feedback/*")) == ["s001", "s002"]


def test_a_plain_nbgrader_course_keeps_its_own_places(desk):
    (desk.root / "course.toml").unlink()
    desk.write("nbgrader_config.py", 'c = get_config()\nc.CourseDirectory.submitted_directory = "inbox"')
    desk.collect(pair("canvas"))
    assert desk.read(f"inbox/101/{ID}/warmup.ipynb") == "one"
    desk.results({"101": 1.0})
    assert desk.export() == {"101": ("graded", "1"), "102": ("not graded", "")}


def test_a_folder_that_no_lms_wrote_is_explained(desk):
    desk.write("class/s001.ipynb", "x")
    assert "use: chainrule grade" in desk.run("collect", "warmup", "class", code=2)


def test_work_that_came_after_grading_has_no_grade(desk):
    desk.collect(pair("canvas"))
    desk.results({"101": 1.0, "102": 2.0})
    desk.collect(pair("canvas") | {DOWNLOADS["canvas"][1]: "better"})
    assert desk.export() == {"101": ("graded", "1"), "102": ("not graded", "")}


def test_zero_not_graded_and_not_submitted_differ(desk):
    desk.results({"s001": 0.0, "s002": None})
    rows = desk.export("--roster", desk.write("roster.csv", ROSTER.replace("Sim Three", "=1+1")))
    assert rows == {"s001": ("graded", "0"), "s002": ("not graded", ""), "s003": ("not submitted", "")}
    assert ",'=1+1," in desk.read("graded/grades.csv")
    assert desk.fill(CANVAS) == CANVAS.replace("4,50;;", "4,50;0;")


def test_unmarked_written_answers_hold_the_grade_back(desk):
    desk.results({"s001": 7.0}, written=2)
    fields = ("status", "score", "max_score", "earned")
    assert desk.export(fields=fields) == {"s001": ("needs marking", "", "12", "7")}
    assert desk.fill(CANVAS) == CANVAS
    assert desk.export("--autograded-only", fields=fields) == {"s001": ("graded", "7", "10", "7")}


def test_columns_scaling_and_excused_students(desk):
    desk.results({"s001": 7.0, "s002": 5.0})
    assert desk.fill(CANVAS, "--column", "Essay") == CANVAS.replace("4,50", "3,5")
    assert desk.fill(CANVAS, "--column", "Essay", "--no-scale") == CANVAS.replace("4,50", "7")
    for sheet in (CANVAS.replace("Essay", "Warmup"), CANVAS.replace("Lab 0: Warmup", "Lab 10: Warmup")):
        desk.fill(sheet, code=2)
        assert "--column" in desk.said


def test_two_assignments_go_into_one_file(desk):
    desk.results({"s001": 7.0})
    store_scores(desk.root, "essay", {"s001": 7.0})
    assert desk.fill(CANVAS, "essay") == CANVAS.replace("4,50;;", "3,5;7;")


@pytest.mark.parametrize(
    ("sheet", "stated", "grade"),
    [
        (BLACKBOARD.replace("Pts: 10", "Pts: 1,000"), "1000", '"700"'),
        (WORKSHEET.replace("10.00", '"1,000.00"'), "1000", ",700,"),
        (CANVAS.replace("10,00", "1.000,00"), "1000", ";700;"),
        (WORKSHEET.replace("10.00", '"20,000"'), "20", ",14,"),
        (WORKSHEET.replace("10.00", "20.000"), "20", ",14,"),
    ],
)
def test_a_maximum_may_have_its_thousands_grouped(desk, sheet, stated, grade):
    desk.results({"s001@example.org" if "Participant" in sheet else "s001": 7.0})
    assert grade in desk.fill(sheet)
    assert f"the column's {stated}." in desk.said


def test_an_unreadable_maximum_is_not_passed_over(desk):
    desk.results({"s001": 7.0})
    desk.fill(WORKSHEET.replace("10.00", "#REF!"), code=2)
    assert "line 2: the maximum grade" in desk.said


@pytest.mark.parametrize(("sheet", "separator"), [(CANVAS[1:], ";"), (WORKSHEET, ",")])
def test_the_order_of_columns_does_not_matter(desk, sheet, separator):
    text = io.StringIO()
    csv.writer(text).writerows(row[::-1] for row in csv.reader(io.StringIO(sheet), delimiter=separator))
    desk.write("a.csv", sheet), desk.write("b.csv", text.getvalue())
    assert read_roster(desk.root / "a.csv") == read_roster(desk.root / "b.csv")


def test_a_translated_worksheet(desk):
    sheet = (
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Änderbar,Abgabe,Bewertet\n"
        'Teilnehmer/in71,Zoë One,s001@example.org,Abgegeben,,"100,00",Ja,-,-\n'
    )
    desk.collect({DOWNLOADS["moodle"][0]: "one"}, sheet)
    desk.results({"s001@example.org": 7.25})
    assert desk.fill(sheet, "--column", "Bewertung") == sheet.replace(",,", ',"72,5",')


def test_penalties_follow_course_toml_at_each_export(desk):
    desk.collect(pair("blackboard"))
    desk.results({"s001": 7.0, "s002": 7.0})
    for settings, score in [
        (POLICY, "6"),
        (POLICY + "extensions = { S001 = 2024-09-24 }", "7"),
        (POLICY + "late = { percent_per_day = 10, grace_minutes = 26 }", "7"),
        (POLICY + "late = { percent_per_day = 80 }", "0"),
        (POLICY + "late = { zero_after_days = 0 }", "0"),
        (POLICY.replace("Europe/London", "Asia/Tokyo"), "6"),
        (POLICY.replace("21:00", "21:00+00:00"), "7"),
    ]:
        desk.write("course.toml", settings)
        assert desk.export() == {"s001": ("graded", score), "s002": ("graded", "7")}, settings
    desk.write("course.toml", POLICY + "extensions = { s01 = 2024-09-25 }")
    assert "s01 has an extension, but no work" in desk.run("export", "warmup")


def test_late_on_canvas_needs_a_time(desk):
    desk.write("course.toml", POLICY)
    desk.collect(pair("canvas"))
    desk.results({"101": 7.0, "102": 7.0})
    assert desk.export() == {"101": ("needs a time", ""), "102": ("graded", "7")}
    assert desk.export("--no-late-penalty")["101"] == ("graded", "7")
    desk.write(f"submitted/101/{ID}/timestamp.txt", "2024-09-25 21:01 Europe/London")
    desk.collect(pair("canvas"))
    assert desk.export()["101"] == ("graded", "5")


@pytest.mark.parametrize(
    ("due", "handed_in", "days"),
    [
        ("2024-10-26 17:00", "2024-10-26 16:00:00.9", 0),
        ("2024-10-26 17:00", "2024-10-26 16:00:01", 1),
        ("2024-10-26 17:00", "2024-10-27 17:00:00", 1),
        ("2024-10-26 17:00", "2024-10-27 17:00:01", 2),
        ("2024-03-30 17:00", "2024-03-31 16:30:00", 2),
    ],
)
def test_days_late_go_by_the_wall_clock(desk, due, handed_in, days):
    desk.write("course.toml", POLICY.replace("2024-09-24 21:00", due))
    deadline = read_deadlines(Course(desk.root))[ID]
    assert deadline.days_late(deadline.due, datetime.fromisoformat(handed_in).replace(tzinfo=UTC)) == days


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (POLICY.replace(ZONE, ""), "needs a time zone"),
        (POLICY.replace("London", "Londn"), "no time zone"),
        (POLICY.replace("warmup", "warmpu"), "no assignment 'warmpu'"),
        (POLICY.replace("2024-09-24", "01/02/2024"), "Write a time like"),
        (POLICY.replace("2024-09-24 21:00", "2024-10-27 01:30"), "clocks change"),
        (POLICY.replace("= 10", "= -10"), "percent_per_day"),
        (POLICY + "extensions = { s001 = 2023-09-25 }", "before the deadline"),
        (POLICY + "extensions = { s.001 = 2024-09-25 }", "quotes"),
    ],
)
def test_faulty_deadlines_name_the_cause(desk, settings, message):
    desk.write("course.toml", settings)
    with pytest.raises(UserError, match=message):
        read_deadlines(Course(desk.root))


def test_times(tmp_path):
    for text in ("Sep 4, 2024 926\u202fPM", "4 September 2024 2126", "Wednesday, September 4, 2024, 9:26 PM"):
        assert wall_time(text) == datetime(2024, 9, 4, 21, 26)
    assert [wall_time(text) for text in ("04/09/2024 21:26", "-", "4 Okt 2024 2126")] == [None] * 3
    for text in ("2024-09-04 20:26:00.000000 UTC", "2024-09-04 13:26:00 America/Los_Angeles", "2024-09-04 21:26 +0100"):
        (tmp_path / "stamp").write_text(text)
        assert read_stamp(tmp_path / "stamp", None) == datetime(2024, 9, 4, 20, 26, tzinfo=UTC)


def test_reveal_gives_what_was_chosen_and_what_it_needs(desk):
    assert "also gives away feature_means" in desk.run("reveal", "warmup", "center", "--out", "out")
    names = {}
    exec(desk.read(f"out/{ID}/revealed.py"), names)
    assert names["center"](np.array([[1.0, 3.0]])).tolist() == [[-1, 1]]
    assert "bell_prime" not in names
    assert "Choose from" in desk.run("reveal", "warmup", "centre", "--out", "out", code=2)


def test_reveal_waits_for_the_last_extension(desk):
    desk.write("course.toml", POLICY + "extensions = { s001 = 2999-01-01 }")
    assert "s001's extension" in desk.run("reveal", "warmup", "--out", "out", code=2)
    assert not (desk.root / "out").exists()
    assert "feature_means, center, bell_prime" in desk.run("reveal", "warmup", "--out", "out", "--force")


@pytest.mark.filterwarnings("ignore:Object of type")  # From inside nbgrader.
def test_manual_marks_and_extensions_come_from_the_gradebook(desk, monkeypatch):
    from nbgrader.api import Gradebook

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")  # For alembic.
    desk.write("course.toml", POLICY)
    desk.results({"s001": 7.0, "s002": 7.0, "s003": 7.0, "s004": 7.0, "s005": None}, written=10)
    with Gradebook("sqlite:///gradebook.db") as book:
        book.add_assignment(ID), book.add_notebook("warmup", ID)
        book.add_grade_cell("test", "warmup", ID, max_score=10, cell_type="code")
        book.add_grade_cell("why", "warmup", ID, max_score=10, cell_type="markdown")
        scores = {"s001": (7, 4), "s002": (7, 0), "s003": (7, None), "s004": (1, 4), "s005": (None, None)}
        for student, (auto, manual) in scores.items():
            book.add_student(student)
            book.add_submission(ID, student, timestamp="2024-09-25 12:00:00 UTC")
            test, why = (book.find_grade(cell, "warmup", ID, student) for cell in ("test", "why"))
            test.auto_score, test.needs_manual_grade = auto, auto is None
            why.manual_score, why.needs_manual_grade = manual, manual is None
        book.db.commit()
        book.grant_extension(ID, "s002", days=1)
    # s004's mark was given for another answer than the one that was graded last.
    shown = {student: {("warmup", "why"): "other" if student == "s004" else ""} for student in scores}
    note_answers(Course(desk.root), ID, shown)
    assert desk.export() == {
        "s001": ("graded", "9"),
        "s002": ("graded", "7"),
        "s003": ("needs marking", ""),
        "s004": ("needs marking", ""),
        "s005": ("not graded", ""),
    }
