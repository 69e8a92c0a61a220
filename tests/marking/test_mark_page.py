"""The marking page, in a real browser."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from marking_support import finals, serving, simulate
from nbgrader_support import gradebook

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


def sit_down(browser, link, name):
    page = browser.new_page()
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    return page


def on_screen(page):
    """The answer's id, or "" when none is left."""
    page.wait_for_selector(".paper, .answer .empty")
    return page.get_attribute(".answer", "data-id")


def saved(page):
    expect(page.locator("#saved")).to_have_text("All saved")


def test_one_marker_goes_through_a_class(browser, root):
    with serving(root) as (_, link):
        page = sit_down(browser, link, "A")
        page.get_by_role("link", name="why").click()
        for _ in range(2):
            on_screen(page)
            assert "s00" not in page.inner_text("main") and page.title() == "Marking ps1"
            if "HYPERLINK" in page.inner_text(".paper"):
                assert page.locator(".paper math").count() == 1 and not page.locator(".paper [onerror]").count()
            page.keyboard.type("cSee 2.\n2")
        expect(page.locator(".tally")).to_have_text("4 of 4 marked")
        page.keyboard.press("z")
        expect(page.locator(".answer")).to_contain_text("Not marked")
        page.keyboard.press("2")
        page.get_by_label("Change item 2").click()
        page.locator("dialog input").fill("1.5")
        page.locator("dialog textarea").fill("Most of it.")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".choice").nth(1)).to_contain_text("Most of it.")

        page.goto(f"{link}#unreadable")
        expect(page.locator(".file")).to_contain_text("scan.pdf")
        page.get_by_label("Points for test").fill("3")
        page.get_by_role("button", name="Fill the blanks").click()
        page.get_by_role("button", name="Save scores").click()
        expect(page.locator(".actions")).to_contain_text("3 of 5, before")
    grades = finals(root)
    assert {id: grade.score for id, grade in grades.items()} == {
        "00123": 4.5,
        "s002": 1.5,
        "s003": 4.5,
        "s004": 3,
        "s005": 3,
    }
    assert {grades[id].cells["why"].comment for id in ("s002", "s003")} == {"Most of it.", "Most of it.\n\nSee 2."}
    with gradebook(root) as book:
        assert not book.find_submission_notebook("essay", "ps1", "s005").flagged


@pytest.mark.slow
def test_a_marker_is_told_when_another_got_there_first(browser, root):
    with serving(root) as (_, link):
        first = sit_down(browser, f"{link}#question/why", "A")
        id = on_screen(first)
        second = sit_down(browser, f"{link}#question/why", "B")
        assert on_screen(second) == ""
        while on_screen(second) != id:
            second.keyboard.press("ArrowRight")
        expect(second.locator(".notice")).to_have_text("A is marking this one.")
        second.keyboard.press("3")
        saved(second)
        first.keyboard.press("1")
        expect(first.locator("dialog")).to_contain_text("B gave this 0 in the meantime")
        first.keyboard.press("Enter")
        expect(first.locator(".answer")).to_contain_text("0 of 2 by B")


@pytest.mark.slow
def test_an_answer_whose_mark_is_on_its_way_is_not_dealt_again(browser, root):
    simulate(root, "00123", 20)
    with serving(root) as (_, link):
        first, waiting, marked = sit_down(browser, f"{link}#question/why", "A"), [], []
        on_screen(first)
        first.wait_for_load_state("networkidle")
        first.route("**/api/save", lambda route: waiting.append(route))
        for _ in range(2):
            marked.append(on_screen(first))
            first.keyboard.press("1")
        with first.expect_response("**/api/deal"):
            waiting[0].continue_()
        second = sit_down(browser, f"{link}#question/why", "B")
        assert on_screen(second) not in {"", *marked, on_screen(first)}


@pytest.mark.slow
def test_two_markers_share_250_answers_and_a_kill_loses_none(browser, root):
    simulate(root, "00123", 250)
    with serving(root) as (server, link):
        pages, dealt = [sit_down(browser, f"{link}#question/why", name) for name in "AB"], ([], [])
        while any(ids := [on_screen(page) for page in pages]):
            for page, id, own, key in zip(pages, ids, dealt, "12"):
                if id:
                    assert id not in {*dealt[0], *dealt[1]}
                    own.append(id)
                    page.keyboard.press(key)
        for page in pages:
            saved(page)
        server.kill()
        assert len({*dealt[0], *dealt[1]}) == len(dealt[0]) + len(dealt[1]) == 252 and min(map(len, dealt)) > 100
        pages[0].keyboard.press("z")
        expect(pages[0].locator("#failure")).to_contain_text("1 change NOT SAVED")
    with closing(sqlite3.connect(root / "gradebook.db")) as database:
        query = "SELECT marker, manual_score, count(*) FROM grade JOIN chainrule_history USING (id) GROUP BY 1, 2"
        given = database.execute(query).fetchall()
    assert [row[:2] for row in given] == [("A", 2), ("B", 1)] and sum(row[2] for row in given) == 253
    assert [id for id, grade in finals(root).items() if grade.score is None] == ["s005"]
