"""The demo's report and feedback pages, in a real browser."""

import json
import shutil
from collections import Counter

import pytest

from support import chainrule, definitions, graded

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def page():
    if not BROWSER:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER).new_page()


def test_the_demo_ends_on_a_report_that_leads_to_each_students_feedback(tmp_path, page):
    done = chainrule("demo", "--out", tmp_path)
    assert done.stdout.strip().endswith(str(tmp_path / "report.html"))
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert results["assignment"] == "05-backprop"
    answers = [each for result in results["submissions"] for each in result["exercises"]]
    assert {"passed", "failed", "not_started"} <= {each["status"] for each in answers}
    assert {"crash", "syntax-error"} <= {each["mistake"] for each in answers}
    made = Counter((each["name"], each["mistake"]) for each in answers if each["mistake"])

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert requests == [page.url]
    assert page.locator("#students a").count() == 40
    assert "truncated" in page.inner_text("#human")
    assert sum(int(each.split()[0]) for each in page.locator(".bins > div").all_inner_texts() if "\n" in each) == 39
    count, exercise, mistake = page.locator("#mistakes tr").first.inner_text().split()[:3]
    assert int(count) == made[exercise, mistake] == max(made.values())
    page.locator("#mistakes a").first.click()
    section = page.locator("section", has=page.locator(f"h2.failed:has-text(' {exercise} ')"))
    assert f"def {exercise}(" in section.inner_text()


def test_odd_names_stay_text_and_their_links_work(tmp_path, page):
    name = "é #1 50%? <img src=x>&amp;"
    (folder := tmp_path / "class").mkdir()
    (folder / f"{name}.py").write_text("\n".join(definitions("00-warmup").values()), encoding="utf-8")
    graded("00-warmup", folder, "--unconfined")
    page.goto((tmp_path / "class-out/report.html").as_uri())
    page.get_by_role("link", name=name, exact=True).click()
    assert page.inner_text("h1") == "00-warmup: 3/3"
    assert name in page.inner_text("header")
    assert page.locator("img").count() == 0
