"""Whose work `collect` files, and which attempt. Every student here is simulated."""

import io
import json
import os
import shutil
import sys
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chainrule.lms
from chainrule.errors import UserError
from chainrule.files import digest
from chainrule.lms.adapters import ADAPTERS
from chainrule.lms.adapters.canvas import Canvas
from chainrule.lms.dates import read_stamp
from chainrule.lms.filing import identity_of, read_receipt
from chainrule.lms.people import LmsIdentity, Person, names_agree
from support import notebook

ID = "00-warmup"
GROUPS = "id,name,group\ns001,Sim One,Team 2\ns002,Sim Two,team 2\ns003,Sim Three,3\ns004,Sim Four,\n"
GRADEBOOK = 'Student,ID,Section,Warmup (7)\nPoints Possible,,,10\n"One, Sim",4001,A,\n"Two, Sim",4002,A,\n'


def worksheet(*rows):
    """From each participant's number, name, status and group."""
    header = "Identifier,Full name,Username,Status,Group,Grade,Maximum Grade,Last modified (submission)\n"
    lines = (
        f"Participant {n},{name},s0{n},{status},{group},,10,6 November 2026 16:10\n" for n, name, status, group in rows
    )
    return header + "".join(lines)


TEAMS = worksheet(
    (10, "Sim One", "Submitted", "Team_A/B"),
    (11, "Sim Two", "Submitted", "Team_A/B"),
    (12, "Sim Three", "Submitted", "Beta"),
    (13, "Sim Four", "Submitted", "Default group"),
)


def moodle(prefix, text):
    return {f"{prefix}_assignsubmission_file/warmup.ipynb": text}


def folder(desk, student):
    return desk.root / "submitted" / student / ID


def grades(sheet, column):
    return [line.split(",")[column] for line in sheet.splitlines()[1:]]


def test_only_its_adapter_names_an_lms():
    for path in Path(chainrule.lms.__file__).parent.rglob("*.py"):
        named = [lms.name.lower() for lms in ADAPTERS if lms.name.lower() in path.read_text(encoding="utf-8").lower()]
        assert named in ([], [path.stem]), path


def test_moodle_groups_reach_every_members_row(desk):
    files = moodle("Team AB_12", "a") | moodle("Beta_10", "b") | moodle("Default group", "c")
    desk.collect(files)
    desk.collect(files, TEAMS)
    assert desk.work() == {"s010": "a", "s011": "a", "s012": "b", "s013": "c"}
    receipt = read_receipt(folder(desk, "s011"))
    assert (receipt.group, receipt.sender.key) == ("Team_A/B", "moodle:11")
    assert receipt.origins == {"warmup.ipynb": "Team AB_12_assignsubmission_file"}
    assert "4 unchanged" in desk.collect(files, TEAMS)
    desk.results({"s010": 1.0, "s011": 1.0, "s012": 2.0, "s013": 3.0})
    assert grades(desk.fill(TEAMS), 5) == ["1", "1", "2", "3"]
    assert "collected by groups" in desk.collect(files, code=2)


@pytest.mark.parametrize("group", ["Gamma", "Team Three", "Sim"])
@pytest.mark.parametrize("roster", [TEAMS, TEAMS.replace("Full name", "Notes"), TEAMS.replace("Group", "Gruppe")])
def test_a_groups_number_is_not_a_participants(desk, group, roster):
    desk.collect(moodle(f"{group}_12", "a"), roster, code=1)
    assert desk.work() == {}


@pytest.mark.parametrize(
    "names",
    [
        ("team_2_LATE_4003_9002_warmup.ipynb", "3_4005_9003_warmup.ipynb"),
        ("HW_Team 2_attempt_2026-10-01-14-00-00_warmup.ipynb", "HW_3_attempt_2026-10-01-14-00-00_warmup.ipynb"),
        (
            "7-9 - Team 2 - Sim Two - Nov 6, 2026 410 PM/warmup.ipynb",
            "8-9 - 3 - Sim Three - Nov 6, 2026 410 PM/warmup.ipynb",
        ),
    ],
)
def test_a_rosters_group_column_gives_the_members(desk, names):
    files = dict(zip(names, "ab"))
    desk.collect(files, GROUPS)
    assert desk.work() == {"s001": "a", "s002": "a", "s003": "b"}
    desk.collect(files, GROUPS.replace("One,Team 2", "One,3").replace("Three,3", "Three,"))
    assert desk.work() == {"s001": "b", "s002": "a"}


def test_work_in_a_students_own_name_is_not_shared_out(desk):
    desk.collect({"onesim_4001_9001_warmup.ipynb": "own"}, GROUPS)
    assert desk.work() == {"s001": "own"}


@pytest.mark.parametrize(
    ("name", "roster", "user", "file"),
    [
        ("team_2_4003_9002_a.py", [], "4003", "a.py"),
        ("team_2_4003_9002_a.py", [Person("2", "Sim One"), Person("4003", "Sim Two")], "4003", "a.py"),
        ("team_2026_4003_9002_a.py", [Person("4003", "Sim Two")], "4003", "a.py"),
        ("3_4005_9003_05_a.py", [], "4005", "05_a.py"),
        ("team_2_4003_text.html", [], "4003", "text.html"),
        ("onesim_4001_9001_05_a.py", [], "4001", "05_a.py"),
        ("onesim_7_9001_05_a.py", [], "7", "05_a.py"),
        ("onesim_4001_9001_4003_9002_a.py", [Person("4003", "Sim Two")], "4001", "4003_9002_a.py"),
        ("onesim_7_9001_2026_a.py", [Person("7", "Sim One")], "7", "2026_a.py"),
        ("onesim_4001_9002_helpers-0a1b2c3d-0000-4000-8000-0123456789ab.py", [], "4001", "helpers.py"),
    ],
)
def test_which_of_canvass_numbers_is_the_user(tmp_path, name, roster, user, file):
    (tmp_path / name).touch()
    (entry,) = Canvas().entries([tmp_path / name], roster)
    assert (entry.sender.mark, entry.name) == (user, file)


@pytest.mark.parametrize(
    ("name", "listed"), [("williamsanna", "Ann Li"), ("liang", "An Li"), ("smithsonmary", "Mary Smith")]
)
def test_a_short_name_does_not_fit_inside_another(desk, name, listed):
    desk.collect({f"{name}_4001_9001_warmup.ipynb": "x"}, f"id,name\n4001,{listed}\n", code=1)
    assert desk.work() == {}


@given(st.lists(st.text("abcdé", min_size=1, max_size=5), min_size=2, max_size=5), st.data())
def test_a_name_agrees_with_its_own_words_only(words, data):
    chosen = data.draw(st.permutations(words))[: data.draw(st.integers(2, len(words)))]
    assert names_agree("".join(chosen), " ".join(words).upper())
    assert not names_agree("".join(chosen) + "z", " ".join(words))


@pytest.mark.parametrize(
    ("roster", "ids"),
    [
        ("id,name,lms id\ns001,Sim Two,11-9\ns002,Sim Two,12-9\n", ("s001", "s002")),
        (None, ("sim-two-11-9", "sim-two-12-9")),
    ],
)
def test_brightspace_students_keep_their_ids_from_week_to_week(desk, roster, ids):
    def week(number):
        return {f"{user}-{number} - Sim Two - Nov 6, 2026 410 PM/warmup.ipynb": f"{user}-{number}" for user in (11, 12)}

    desk.collect(week(9), roster)
    for student in ids:
        folder(desk, student).rename(folder(desk, student).with_name("week-1"))
    desk.collect(week(10), roster)
    assert desk.work() == dict(zip(ids, ["11-10", "12-10"]))


def test_a_draft_is_not_final_until_it_is_handed_in(desk):
    files = moodle("Sim One_10", "a") | moodle("Sim Two_11", "b")
    sheet = worksheet((10, "Sim One", "Draft (not submitted)", ""), (11, "Sim Two", "Submitted - 1 day (late)", ""))
    assert "Only a draft, with no final grade: s010." in desk.collect(files, sheet)
    desk.collect(files)
    desk.results({"s010": 1.0, "s011": 2.0})
    assert desk.export(fields=["score"]) == {"s010": ("",), "s011": ("2",)}
    desk.collect(files, sheet.replace("Draft (not submitted)", "Submitted"))
    assert desk.export(fields=["score"]) == {"s010": ("1",), "s011": ("2",)}
    translated = sheet.replace("Draft (not submitted)", "Entwurf (nicht abgegeben)")
    assert grades(desk.fill(translated), 5) == ["", "2"]
    assert grades(desk.fill(translated, "--drafts"), 5) == ["1", "2"]


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


OLD, NEW = "def center(X):\n    return 0\n", "def center(X):\n    return 1\n"


@pytest.mark.parametrize(
    ("first", "second", "filed"),
    [
        ({"warmup.ipynb": notebook(OLD)}, {"a.zip": zipped({"warmup.ipynb": notebook(NEW)})}, ["a.zip"]),
        ({"warmup.ipynb": notebook(OLD)}, {"mine.py": NEW}, ["mine.py"]),
        ({"mine.py": OLD}, {"warmup.ipynb": notebook(NEW)}, ["warmup.ipynb"]),
        ({"warmup.ipynb": notebook(OLD)}, {"damaged.zip": "x"}, ["damaged.zip"]),
        ({"warmup.ipynb": notebook("import tools")}, {"tools.py": NEW}, ["tools.py", "warmup.ipynb"]),
        ({"mine.py": OLD, "tools.py": ""}, {"next.py": f"import tools\n{NEW}"}, ["next.py", "tools.py"]),
        (
            {"a.zip": zipped({"a/mine.py": OLD, "a/w.npz": ""})},
            {"b.zip": zipped({"b/new.py": NEW})},
            ["new.py", "w.npz"],
        ),
    ],
)
def test_an_earlier_attempt_lends_its_extras_but_not_its_answers(desk, first, second, filed):
    attempts = {"14-00-00": first, "15-05-00": second}
    desk.collect(
        {
            f"HW_s001_attempt_2026-10-01-{at}_{name}": text
            for at, files in attempts.items()
            for name, text in files.items()
        }
    )
    assert sorted(read_receipt(folder(desk, "s001")).origins) == filed
    assert sorted(path.name for path in folder(desk, "s001").glob("[!.]*")) == sorted([*filed, "timestamp.txt"])


def collect_folder(desk, files, date):
    shutil.rmtree(desk.root / "in", ignore_errors=True)
    for name, text in files.items():
        os.utime(desk.write(f"in/{name}", text), (date, date))
    return desk.run("collect", "warmup", "in")


@pytest.mark.parametrize("name", ["twosim_102_90{}_warmup.ipynb", "HW_s2_attempt_2026-10-01-1{}-00-00_warmup.ipynb"])
def test_neither_file_dates_nor_zones_order_attempts(desk, name):
    desk.write("course.toml", 'timezone = "Asia/Tokyo"')
    collect_folder(desk, {name.format(2): "second"}, 1e9)
    desk.write("course.toml", 'timezone = "America/New_York"')
    assert "1 older" in collect_folder(desk, {name.format(1): "first"}, 2e9)
    assert "doubt" not in collect_folder(desk, {name.format(3): "third"}, 0.5e9)
    assert (list(desk.work().values()), desk.earlier()) == (["third"], ["first", "second"])


def test_attempts_without_an_order_are_a_doubt_and_none_is_lost(desk):
    collect_folder(desk, moodle("Sim One_10", "first"), 2e9)
    assert "In doubt" in collect_folder(desk, moodle("Sim One_10", "second"), 1e9)
    assert "In doubt" in collect_folder(desk, moodle("Sim One_10", "first"), 2e9)
    assert (desk.work(), desk.earlier()) == ({"sim-one": "second"}, ["first"])


def test_the_date_inside_a_zip_keeps_an_old_download_out(desk):
    desk.collect(moodle("Sim One_10", "second"), day=2)
    assert "In doubt" in desk.collect(moodle("Sim One_10", "first"), day=1)
    assert (desk.work(), desk.earlier()) == ({"sim-one": "second"}, ["first"])


@pytest.mark.parametrize("roster", [None, GRADEBOOK])
def test_a_copy_for_a_partner_stays_and_gets_its_own_row(desk, roster):
    desk.collect({"onesim_4001_9001_warmup.ipynb": "ours"}, roster)
    shutil.copytree(folder(desk, "4001"), folder(desk, "4002"))
    desk.collect({"onesim_4001_9001_warmup.ipynb": "ours"}, roster)
    assert desk.work() == {"4001": "ours", "4002": "ours"}
    desk.results({"4001": 7.0, "4002": 6.0})
    assert grades(desk.fill(GRADEBOOK), -1) == ["10", "7", "6"]
    assert "4002 has a copy of 4001's earlier work" in desk.collect({"onesim_4001_9002_warmup.ipynb": "new"}, roster)


def test_a_version_1_receipt_opens_whole(desk):
    stored = {
        "version": 1,
        "sender": {"key": "brightspace:11-9", "name": "Zoë One", "ids": []},
        "digest": digest(["warmup.ipynb", "one"]),
        "wall": "2024-09-24T21:26:00",
        "stamp": "2024-09-24 20:26:00.000000 UTC",
        "late": None,
        "downloaded": time.mktime((2024, 10, 2, 0, 0, 0, 0, 0, -1)),
        "collected": 1727900000.5,
    }
    for student in ("zoe-one", "partner"):
        desk.write(f"submitted/{student}/{ID}/.collected.json", json.dumps(stored))
        desk.write(f"submitted/{student}/{ID}/warmup.ipynb", "mended")
    receipt = read_receipt(folder(desk, "zoe-one"))
    assert (receipt.wall, receipt.stamp) == (datetime(2024, 9, 24, 21, 26), stored["stamp"])
    assert receipt.packed == (2024, 10, 2, 0, 0, 0)
    assert identity_of("zoe-one", folder(desk, "zoe-one")) == LmsIdentity("brightspace:11-9", "Zoë One")
    assert identity_of("partner", folder(desk, "partner")) == LmsIdentity("", "", ("partner",))
    assert "1 unchanged" in desk.collect({"11-9 - Zoë One - Sep 24, 2024 926 PM/warmup.ipynb": "one"})
    assert desk.work() == {"zoe-one": "mended", "partner": "mended"}
    for text, message in [(json.dumps(stored | {"version": 99}), "version 99"), ("{}", "damaged"), ("[", "damaged")]:
        desk.write(f"submitted/partner/{ID}/.collected.json", text)
        with pytest.raises(UserError, match=message):
            read_receipt(folder(desk, "partner"))


def test_the_work_of_collecting_grows_in_step_with_the_class(desk):
    def calls(size):
        shutil.rmtree(desk.root / "submitted", ignore_errors=True)
        files = {f"{n}-9 - Sim N{n}x - Nov 6, 2026 410 PM/warmup.ipynb": "x" for n in range(size)}
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            desk.collect(files, "id,name\n" + "".join(f"s{n},Sim N{n}x\n" for n in range(size)))
        finally:
            sys.setprofile(None)
        return len(events)

    calls(1)
    few, more, most = map(calls, (10, 70, 130))
    assert most - more < 1.03 * (more - few)


def test_a_sheet_without_a_maximum_says_so(desk):
    desk.results({"s001": 7.0})
    assert desk.fill("Username,Warmup (Real),Last downloaded from this course\ns001,-,1\n").endswith("s001,7,1\n")
    assert "states no maximum" in desk.said
    desk.fill(GRADEBOOK.replace("4001", "s001"))
    assert "states no maximum" not in desk.said


def test_a_sheet_is_written_back_in_kind(desk):
    desk.results({"4001": 7.5})
    sheet = GRADEBOOK.replace("Sim", "Zoë")
    for encoding in ("cp1252", "utf-16"):
        Path("lms.csv").write_bytes(sheet.encode(encoding))
        desk.run("export", "warmup", "--into", "lms.csv")
        assert Path("graded/lms-filled.csv").read_bytes() == sheet.replace("1,A,", "1,A,7.5").encode(encoding)
    book = openpyxl.Workbook()
    for row in (["Student", "ID", "Section", "Warmup (7)"], ["Points Possible", None, None, 20], ["One", 4001, "A"]):
        book.active.append(row)
    book.save("lms.xlsx")
    desk.run("export", "warmup", "--into", "lms.xlsx")
    book.active["D3"] = 15
    assert list(openpyxl.load_workbook("graded/lms-filled.xlsx").active.values) == list(book.active.values)


@pytest.mark.parametrize(
    ("text", "zone", "hour"),
    [
        ("2026-07-01 12:00:00.000000 EDT", None, 16),
        ("2026-07-01 12:00:00.000000 CEST", "America/New_York", 10),
        ("2026-01-15 12:00:00.000000 CST", "America/Chicago", 18),
        ("2026-01-15 12:00:00.000000 CST", "Asia/Shanghai", 4),
        ("2026-11-01 01:00:00.000000 EDT", "America/New_York", 5),
        ("2026-11-01 01:00:00.000000 EST", "America/New_York", 6),
        ("2026-10-25 02:00:00.000000 CET", None, 1),
        ("2026-07-01 12:00:00.000000 +03", None, 9),
    ],
)
def test_nbgraders_zone_abbreviations(tmp_path, text, zone, hour):
    (tmp_path / "stamp").write_text(text)
    expected = datetime.fromisoformat(text[:10]).replace(hour=hour, tzinfo=UTC)
    assert read_stamp(tmp_path / "stamp", zone and ZoneInfo(zone)) == expected


@pytest.mark.parametrize(("name", "message"), [("IST", "several time zones"), ("XYZT", "Write a time like")])
def test_an_abbreviation_that_settles_nothing_is_refused(tmp_path, name, message):
    (tmp_path / "stamp").write_text(f"2026-07-01 12:00:00.000000 {name}")
    with pytest.raises(UserError, match=message):
        read_stamp(tmp_path / "stamp", ZoneInfo("Europe/Paris"))
