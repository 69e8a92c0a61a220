"""Setting, handing out and grading an exam, through the commands."""

import json
import re
import shutil

import nbformat
import numpy as np
import pytest

from chainrule.exams.formula import as_numpy, inline
from chainrule.exams.notebook import answer_code
from chainrule.exams.paper import load_papers
from chainrule.report.table import csv_text
from marking_support import finals
from support import ROOT, chainrule, copy_course, graded, notebook

NAME = "<script>alert(1)</script> `$x$` *Zoë*"
IDS = ["007", *(f"s{number:03}" for number in range(1, 17))]


def issue(root, ids, *options, exam="midterm", out="papers", **keywords):
    (root / "roster.csv").write_text("id,name\n" + "".join(f"{id},{NAME}\n" for id in ids), "utf-8")
    return chainrule("exam", exam, "--roster", "roster.csv", "--out", out, *options, cwd=root, **keywords)


def papers_of(root, exam="midterm"):
    return {paper.student: paper for paper in load_papers(root / ".chainrule" / "exams" / exam / "issued.json")}


def solved(root, student, exam="midterm"):
    return (root / ".chainrule" / "exams" / exam / "staff" / "solutions" / f"{student}.ipynb").read_text("utf-8")


def answers(paper, *changes):
    return notebook("import numpy as np", *(answer_code(each, solved=True) for each in paper.problems), *changes)


def rewritten(paper, **values):
    """The right answers as a script, with other text for some of them."""
    script = "\n".join(["import numpy as np", *(answer_code(each, solved=True) for each in paper.problems)])
    return re.sub(rf"(?m)^({'|'.join(values)}) = .*", lambda line: f"{line[1]} = {values[line[1]]}", script)


def hand_in(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def lost(result):
    return {each["name"]: each for each in result["exercises"] if each["status"] != "passed"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = copy_course(tmp_path_factory.mktemp("exam"), seconds=1)
    done = issue(root, IDS)
    assert done.returncode == 0, done.stderr
    return root


@pytest.fixture(scope="module")
def results(root):
    papers = papers_of(root)
    network, layer = papers["s006"].problems[0], papers["s008"].problems[3]
    given = "\n".join(f"{name} = {value}" for name, value in network.given.items())
    by_numpy = f"""{given}
x, v, W = np.array([[x1], [x2]]), np.array([v1, v2]), np.array([[W11, W12], [W21, W22]])
q1_z = W @ x
q1_h = np.tanh(q1_z)
q1_y = v @ q1_h + c
q1_L = (q1_y - t) ** 2 / 2
q1_dy = q1_y - t
q1_dv, q1_dh = q1_dy * q1_h, q1_dy * v[:, None]
q1_dz = q1_dh / np.cosh(q1_z) ** 2
q1_dW, q1_dx = q1_dz @ x.T, W.T @ q1_dz"""
    own, scale = (
        answer_code(papers["s009"].problems[1], solved=True),
        papers["s009"].problems[1].steps["u"].split("*")[0],
    )
    copied = answer_code(papers["s001"].problems[2], solved=True)
    record = root / ".chainrule/exams/midterm/issued.json"
    files = {
        "007.ipynb": solved(root, "007"),
        "S001.ipynb": solved(root, "s001"),
        "s002.ipynb": solved(root, "s003"),
        "s003.ipynb": answers(papers["s004"]),
        "midterm (1).ipynb": solved(root, "s004"),
        "nobody.ipynb": answers(papers["s004"]),
        "s005.ipynb": (root / "papers/notebooks/s005.ipynb").read_text("utf-8"),
        "s006.ipynb": answers(papers["s006"], by_numpy),
        "s007.ipynb": notebook(rewritten(papers["s007"], q1_y="0,35", q1_L="1 +", q5_Y="[[1, 2], [3]]"), "while 1: 0"),
        "s008.ipynb": answers(papers["s008"], answer_code(layer, True).replace("dL_dZ @ X.T", "X @ dL_dZ.T")),
        "s009.ipynb": answers(papers["s009"], f"a = {scale}\n" + own.replace(f"u = {scale}", "u = a"), "a = 99"),
        "s010.ipynb": answers(papers["s010"], copied),
        "s011.ipynb": solved(root, "s011").replace(papers["s011"].code, "0123456789"),
        "s012.py": "import numpy as np\n" + "\n".join(answer_code(each, True) for each in papers["s012"].problems),
        "s013.py": rewritten(papers["s013"], q1_y=f"len(open({str(record)!r}).read())"),
        "s014.ipynb": answers(papers["s014"], answer_code(papers["s014"].problems[2], True).replace("1 / m", "1")),
        "s015.ipynb": answers(papers["s015"], "import numpy as np\ndef q2_f_prime(z):\n    while True: pass"),
    }
    return graded("midterm", hand_in(root / "returned", files), cwd=root)


@pytest.mark.parametrize("student", ["007", "S001", "s009", "s012"])
def test_right_answers_earn_everything_and_no_flag(results, student):
    assert (results[student]["score"], results[student]["max_score"], results[student]["flags"]) == (30, 30, [])


def test_a_classmates_paper_is_judged_as_ones_own_and_flagged(results):
    assert results["s002"]["score"] < 3
    assert re.search(r"s003's paper, \w+, on which it would earn 30/30", results["s002"]["flags"][0])


def test_a_classmates_answers_are_flagged_with_the_evidence(results):
    (flag,) = results["s003"]["flags"]
    assert results["s003"]["score"] < 3
    assert "s004's" in flag and "problem 1 (10 of 10 answers match" in flag and "`q4_backward` matches" in flag
    (flag,) = results["s010"]["flags"]
    assert list(lost(results["s010"])) == ["q3_loss_grad"] and "s001's: problem 3" in flag


def test_the_student_is_not_shown_the_suspicion_and_staff_are(root, results):
    out = root / "returned-out"
    assert "s004" not in (out / "feedback/s003.html").read_text("utf-8")
    assert all("are right on s004" in (out / name).read_text("utf-8") for name in ("grades.csv", "report.html"))


def test_a_renamed_file_is_judged_on_the_paper_that_it_is(results):
    assert results["midterm (1)"]["score"] == 30
    assert "This is s004's" in results["midterm (1)"]["flags"][0]


@pytest.mark.parametrize("student", ["nobody", "s011"])
def test_an_unknown_paper_gets_no_score(results, student):
    assert (results[student]["status"], results[student]["score"]) == ("unreadable", None)


def test_a_blank_paper_is_not_started(results):
    assert {each["status"] for each in results["s005"]["exercises"]} == {"not_started"}


@pytest.mark.parametrize(
    "student, name, mistake, score",
    [
        ("s006", "q1_z", "missing-bias", 29),
        ("s008", "q4_backward", "transposed", 28),
        ("s013", "q1_y", "definition-failed", 29.5),
        ("s014", "q3_loss_grad", "not-divided-by-batch-size", 28),
        ("s015", "q2_f_prime", "time-limit", 26),
    ],
)
def test_one_mistake_is_named_and_costs_once(results, student, name, mistake, score):
    result = results[student]
    assert ({key: each["mistake"] for key, each in lost(result).items()}, result["score"]) == ({name: mistake}, score)
    assert result["flags"] == []


def test_an_unreadable_answer_costs_only_itself(results):
    mistakes = {name: each["mistake"] for name, each in lost(results["s007"]).items()}
    assert mistakes == {"q1_y": "wrong-form", "q1_L": "syntax-error", "q5_Y": "wrong-form"}


def test_what_is_handed_out_holds_no_answer_and_no_live_markup(root):
    paper = papers_of(root)["s001"]
    assert {path.name for path in (root / "papers").iterdir()} >= {"notebooks", "pages", "print-all.html"}
    leak = re.compile('solution(?!":)|dL_d')  # "solution" is also a key of nbgrader's metadata.
    assert not [path for path in (root / "papers").rglob("*.*") if leak.search(path.read_text("utf-8"))]
    blank = nbformat.read(root / "papers/notebooks/s001.ipynb", 4)
    nbformat.validate(blank)
    assert "`s001 <script>alert(1)</script> '$x$' *Zoë*`" in blank.cells[0].source
    page = (root / "papers/pages/s001.html").read_text("utf-8")
    assert "<math" in page and not re.search("<script|http(s?)://|src=", page)
    for text in (page, json.dumps(blank)):
        assert not any(f"{abs(paper.problems[0].values[step]):.3f}" in text for step in ("h1", "y", "dL_dz2"))


def run_cells(text, capsys):
    namespace = {}
    for cell in json.loads(text)["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    return capsys.readouterr().out


def test_check_cells_say_the_same_of_right_and_wrong_answers(root, capsys):
    assert run_cells((root / "papers/notebooks/s001.ipynb").read_text("utf-8"), capsys).count("not answered") == 23
    right, wrong = json.loads(solved(root, "s001")), json.loads(solved(root, "s002"))
    for ours, theirs in zip(right["cells"], wrong["cells"]):
        if ours["source"][0].startswith("check_"):
            assert ours == theirs
    printed = run_cells(json.dumps(right), capsys)
    assert printed == run_cells(json.dumps(wrong), capsys) and printed.count("asked") == 23
    assert "q2_f_prime: cannot be read" in run_cells(solved(root, "s001").replace("return df_dz", "return 1"), capsys)


def test_the_papers_differ_in_every_problem(root):
    for problems in zip(*(paper.problems for paper in papers_of(root).values())):
        assert len({np.round(each.flat(), 6).tobytes() for each in problems}) == len(IDS)


def test_what_was_issued_stays_gradable(course):
    issue(course, ["s001", "s002"])
    first, old = papers_of(course), solved(course, "s001")
    done = issue(course, ["s003", "s002"], env={"CHAINRULE_SEED": "another"})
    assert "1 new and 1 as issued before" in done.stdout and papers_of(course)["s002"] == first["s002"]
    issue(course, ["s001"], "--redraw")
    assert papers_of(course)["s001"].problems[0].text != first["s001"].problems[0].text
    files = {"s001.ipynb": old, "s002.ipynb": solved(course, "s002"), "s003.ipynb": solved(course, "s003")}
    shutil.rmtree(course / "source/midterm")
    results = graded("midterm", hand_in(course / "returned", files), cwd=course, env={"CHAINRULE_SEED": "a third"})
    assert [(each["score"], len(each["flags"])) for each in results.values()] == [(30, 1), (30, 0), (30, 0)]
    assert "later replaced" in results["s001"]["flags"][0]


@pytest.mark.parametrize(
    "ids, options, out, message",
    [
        (["../x"], [], "p", "cannot name a folder"),
        (["s001"], [], ".", "Neither may lie inside the other"),
        (["s001"], ["--answers", "p/staff"], "p", "Neither may lie inside the other"),
        (["s001"], [], "answered", "would be overwritten"),
    ],
)
def test_unsafe_requests_are_refused(root, ids, options, out, message):
    hand_in(root / "answered", {"notebooks/s001.ipynb": "my answers"})
    done = issue(root, ids, *options, out=out)
    assert done.returncode == 2 and message in done.stderr
    assert not (root / "p").exists() and (root / "answered/notebooks/s001.ipynb").read_text() == "my answers"


def test_grading_before_issuing_says_so(course):
    done = chainrule("grade", "midterm", "source", cwd=course)
    assert done.returncode == 2 and "No papers of midterm were issued" in done.stderr


def test_the_manuals_own_exam_is_set_graded_and_exported(course):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/exams.md").read_text("utf-8"), re.S)[1]
    hand_in(course / "source/quiz", {"exam.py": code})
    assert issue(course, ["s001", "s002"], exam="quiz").returncode == 0
    right = solved(course, "s001", "quiz")
    hand_in(course / "submitted", {"s001/quiz/s001.ipynb": right, "s002/quiz/s002.ipynb": right})
    done = chainrule("grade", "quiz", "--json", cwd=course)
    assert [each["score"] for each in json.loads(done.stdout)["submissions"]] == [6, 0], done.stderr
    assert f"quiz,s001,{NAME},graded,6,6," in chainrule("export", "quiz", "--out", "-", cwd=course).stdout


def test_answers_are_never_put_where_they_would_be_released(root):
    done = issue(root, IDS, "--answers", "source/05-backprop/answers")
    assert (done.returncode, (root / "source/05-backprop/answers").exists()) == (2, False)


def test_another_kind_of_roster_gives_nobody_a_second_paper(root):
    (root / "canvas.csv").write_text('Student,ID,SIS User ID,SIS Login ID,Section\n"One, Sim",101,7001,s001,A\n')
    done = chainrule("exam", "midterm", "--roster", "canvas.csv", "--out", "papers", cwd=root)
    assert "101 has a paper already, as s001" in done.stderr


def test_later_rough_work_costs_nothing(root, tmp_path):
    """Each answer counts as it was at its check cell, or at the end if it is better there."""
    paper, stored = papers_of(root)["s001"], json.loads(solved(root, "s001"))
    cells = ["".join(cell["source"]) for cell in stored["cells"] if cell["cell_type"] == "code"]
    first, second = (part.name for part in paper.problems[0].parts[:2])
    rough = ["def f(z): return z", *cells, "f = 18", *(f"{name} = 18" for name in paper.names)]
    through_f = [re.sub(rf"(?m)^{first} = (.*)", rf"{first} = f(\1)", cell) for cell in rough]
    right = re.search(rf"(?m)^{second} = .*", "\n".join(cells))[0]
    mended = [*(cell.replace(right, f"{second} = 0") for cell in through_f), right]
    assert through_f != rough
    for name, work in {"kept": through_f, "mended": mended}.items():
        results = graded("midterm", hand_in(tmp_path / name, {"s001.ipynb": notebook(*work)}), cwd=root)
        assert results["s001"]["score"] == paper.points, lost(results["s001"])


def test_a_printed_exam_is_graded_from_the_sheet_and_a_record_of_version_1(course):
    assert issue(course, ["s001"]).returncode == 0
    record = course / ".chainrule/exams/midterm/issued.json"
    record.write_bytes(record.read_bytes().replace(b'{"version":2', b'{"version":1', 1))
    cells = {"id": "s001"}
    for problem in papers_of(course)["s001"].problems:
        code = answer_code(problem, solved=True)
        cells |= {problem.name: code} if code.startswith("def") else dict(re.findall("(.*) = (.*)", code))
    activation = papers_of(course)["s001"].problems[1]
    cells[activation.name] = as_numpy(inline(activation.steps, *activation.returns.values())).replace("np.", "")
    (course / "typed.csv").write_text(csv_text([cells.keys(), cells.values()]), "utf-8")
    done = chainrule("grade", "midterm", "typed.csv", "--json", cwd=course)
    assert [result["score"] for result in json.loads(done.stdout)["submissions"]] == [30], done.stderr

    # A row of nobody's must not hide that another has been corrected.
    corrected = cells | {activation.name: "-"}
    rows = [cells.keys(), (cells | {"id": "s999"}).values(), corrected.values()]
    (course / "typed.csv").write_text(csv_text(rows), "utf-8")
    assert finals(course, "midterm")["s001"].outdated
