"""Setting and grading a quiz, through the commands. Keys are checked by running what the paper shows."""

import csv
import json
import re
import runpy
import shutil
from random import Random
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from markdown_it import MarkdownIt

from chainrule.course import Course
from chainrule.exams.paper import load_papers
from chainrule.grading.sources import EARLIER
from chainrule.values import pack
from support import ROOT, chainrule, copy_course

LESSON = "05-backprop"
REFERENCE = (ROOT / "solutions/backprop.py").read_text("utf-8")
MARKUP = "```</pre><script>alert(1)</script>$x$"
LONG = "".join(f"    step{index + 1} = step{index} + dZ * {index % 3}\n" for index in range(300))
WORK = {
    "007": REFERENCE,
    "loops": """
def grad_weights(dZ, A_prev):
    print("a debugging line", dZ)  # a telling comment
    dW = np.empty((len(dZ), len(A_prev)))
    for i in range(len(dZ)):
        for j in range(len(A_prev)):
            dW[i, j] = dot(dZ[i], A_prev[j])
    return dW
def dot(left, right):
    return sum(a * b for a, b in zip(left, right))
grad_bias = lambda dZ: np.sum(dZ, axis=1).reshape(-1, 1)
def grad_input(W, dZ):
    return np.dot(W.T, dZ)
""",
    "wrong": "def grad_bias(dZ):\n    return dZ.mean(axis=1, keepdims=True) * 2\n",
    "long": f"def grad_bias(dZ):\n    step0 = dZ * 2\n{LONG}    return step300.sum(axis=1, keepdims=True)\n",
    "markup": f"def grad_input(W, dZ):\n    label = {MARKUP!r}\n    return W.T @ dZ + 0\n",
    "hangs": """
def grad_bias(dZ):
    while True:
        pass
def grad_input(W, dZ):
    __import__("os")._exit(1)
def relu_prime(Z):
    return sum(range(10**12))
def grad_weights(dZ, A_prev):
    return dZ @ A_prev.T
""",
    "blank": "def grad_bias(dZ):\n    raise NotImplementedError\n",
}


def hand_in(root, lesson, work):
    for student, code in work.items():
        (folder := root / "submitted" / student / lesson).mkdir(parents=True, exist_ok=True)
        (folder / "work.py").write_text(f"import numpy as np\n{code}", "utf-8")


def quiz(root, *options, lesson=LESSON):
    done = chainrule("quiz", lesson, "--out", "papers", *options, cwd=root)
    assert done.returncode == 0, done.stderr
    assert "could not be used" not in done.stdout
    return {paper.student: paper for paper in load_papers(Course(root).issued_file(f"{lesson}-quiz"))}


def value_of(expression, lines, given, change=None):
    lines = list(lines)
    if change:
        number, text = change
        lines[number - 1] = re.match(" *", lines[number - 1])[0] + text
    namespace = {"np": np, "pack": pack, "self": SimpleNamespace()}
    exec("\n".join([*lines, given]), namespace)
    with np.errstate(all="ignore"):
        return eval(expression, namespace)


def filled(given):
    def array(match):
        draw = {None: "uniform(1, 2", "integers": "integers(0, 2", "booleans": "choice([False, True]"}[match[1]]
        return f"np.random.default_rng({match.start()}).{draw}, {match[2]})"

    return re.sub(r"an array(?: of (\w+))? of shape (\([^)]*\))", array, given)


def right_options(question, lines):
    given, asked = question.listings[1], re.findall("`(.*?)`", question.ask)
    if question.family == "output":
        number, text, given = re.match(r"(?s)# line (\d+) is now\n(.*?)\n(.*)", given).groups()
        got = np.ravel(value_of(asked[0], lines, given, (int(number), text))).tolist()
        return [np.ravel(json.loads(option)).tolist() == got for option in question.options]
    if question.family == "fault":
        assert np.array_equal(value_of(asked[0], lines, given), json.loads(asked[1]))
        changes = [re.match(r"line (\d+): +(.*)", option).groups() for option in question.options]
        outputs = [value_of(asked[0], lines, given, (int(number), text)) for number, text in changes]
        return [np.ravel(output).tolist() == np.ravel(json.loads(asked[2])).tolist() for output in outputs]
    before, after = given.split("# from now on")
    call = re.search(r"def (.*):", lines[0])[1]
    names = re.findall(r"(?m)^([\w.]+) = (?:an array|np.array)", after)
    turned = "\n".join([filled(before), *(f"{name} = {name}.T" for name in names)])

    def works(option):
        try:
            got = value_of(call, lines, turned, (2, option))
        except Exception:
            return False
        expected = np.transpose(value_of(call, lines, filled(before)))
        return np.shape(got) == expected.shape and np.allclose(got, expected, equal_nan=True)

    return None if "= [" in before else list(map(works, question.options))


def check_key(question, solution):
    if question.family == "formula":
        if len(question.listings) == 2:
            call = re.search("`(.*?)`", question.ask)[1]
            assert np.ravel(value_of(call, [solution], question.listings[1])).tolist() == question.answer
        return
    lines = [line[4:] for line in question.listings[0].split("\n")]
    assert len(lines) <= 12
    asked = re.findall("`(.*?)`", question.ask)
    if question.family == "trace":
        assert np.ravel(value_of(asked[0], lines, question.listings[1])).tolist() == question.answer
        assert all(abs(number) <= 64 and (number * 8).is_integer() for number in question.answer)
    elif question.family == "shape":
        number = int(re.search(r"line (\d+)\?", question.ask)[1])
        spied = lines[number - 1].strip().replace(asked[1], f"(seen.append({asked[1]}) or seen[-1])")
        given = f"seen = []\n{filled(question.listings[1])}"
        seen = value_of(f"(pack({asked[0]}), seen)[1]", lines, given, (number, spied))
        assert {array.shape for array in seen} == {tuple(question.answer)}
    elif (verdicts := right_options(question, lines)) is not None:
        assert verdicts == [index == question.answer[0] for index in range(4)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = copy_course(tmp_path_factory.mktemp("quiz"), seconds=1)
    hand_in(root, LESSON, WORK)
    (root / "roster.csv").write_text("id,name\n007,=Zoë\nabsent,Ann\n", "utf-8")
    return root


@pytest.fixture(scope="module")
def papers(root):
    return quiz(root, "--roster", "roster.csv")


def test_every_key_is_what_the_printed_code_gives(papers):
    assert papers.keys() == {*WORK, "absent"}
    for paper in papers.values():
        assert paper.names == ["q1", "q2", "q3", "q4", "q5"]
        for question in paper.problems:
            check_key(question, REFERENCE)


def test_formulas_make_up_for_code_that_is_lacking(papers):
    kinds = {student: [question.family for question in paper.problems] for student, paper in papers.items()}
    assert kinds["007"] == ["trace", "shape", "output", "fault", "convention"]
    assert kinds["blank"] == kinds["absent"] == ["formula"] * 5
    assert "formula" not in kinds["loops"]
    assert all(1 <= kinds[student].count("formula") <= 3 for student in ("wrong", "long", "markup", "hangs"))


def test_a_page_holds_the_students_own_code_as_text_and_nothing_else(root, papers):
    def page(student):
        return (root / "papers/pages" / f"{student}.html").read_text("utf-8")

    assert "def dot(left, right)" in page("loops")
    assert not re.search("debugging|telling", page("loops"))
    assert not re.search(r"(?m)^[ \d]*return ", page("blank"))
    assert "&lt;script&gt;" in page("markup")
    assert "<script" not in page("markup")
    notebook = nbformat.read(root / "papers/notebooks/markup.ipynb", 4)
    assert not any("<script" in MarkdownIt().render(cell.source) for cell in notebook.cells)
    assert all(re.match(r"q\d = \.\.\.", cell.source) for cell in notebook.cells[4::2])


def test_typed_answers_are_graded_beside_the_homework_and_go_stale_by_the_row(root, papers):
    def typed(question):
        return "x".join(re.findall(r"\d+", question.key)) if question.form == "shape" else question.key.strip('"')

    def save(**changes):
        with (root / "typed.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [header, *([*row[:3], *changes.get(row[0], row[3:])] for row in body)]
            csv.writer(file, delimiter=";").writerows(rows)

    header, *body = csv.reader((root / "papers/answers.csv").read_text("utf-8-sig").splitlines())
    assert body[0][:2] == ["007", "'=Zoë"]
    for row in body:
        row[3:] = [""] * 5 if row[0] == "absent" else map(typed, papers[row[0]].problems)
    body[0][0] = "7"
    save(blank=["-", "", "99", *map(typed, papers["blank"].problems[3:])])
    assert chainrule("grade", LESSON, "--student", "007", cwd=root).returncode == 0
    done = chainrule("grade", f"{LESSON}-quiz", "typed.csv", "--json", cwd=root)
    scores = {result["student"]: result["score"] for result in json.loads(done.stdout)["submissions"]}
    assert scores == dict.fromkeys(WORK, 10) | {"blank": 4}
    assert "· homework tests 20/20" in (root / f"graded/{LESSON}-quiz/report.html").read_text("utf-8")

    save(blank=["02-Jan", "", "", "", ""])
    rows = csv.DictReader(chainrule("export", f"{LESSON}-quiz", "--out", "-", cwd=root).stdout.splitlines())
    assert {row["student"]: row["score"] for row in rows if row["score"] != "10"}.keys() - {"absent"} == {"blank"}


def test_notebooks_are_graded_and_a_second_guess_earns_nothing(root, papers, tmp_path):
    solutions = root / f".chainrule/exams/{LESSON}-quiz/staff/solutions"
    shutil.copy(solutions / "007.ipynb", tmp_path)
    guesses = nbformat.read(solutions / "loops.ipynb", 4)
    guesses.cells.append(nbformat.v4.new_code_cell("q3 = 'ABCD'"))
    nbformat.write(guesses, tmp_path / "loops.ipynb")
    done = chainrule("grade", f"{LESSON}-quiz", tmp_path, "--json", "--out", root / "elsewhere", cwd=root)
    assert [result["score"] for result in json.loads(done.stdout)["submissions"]] == [10, 8]


def test_papers_stay_as_issued_and_are_on_the_code_that_was_graded(course):
    hand_in(course, LESSON, {"s001": REFERENCE})
    first = quiz(course)
    (sheet := course / "papers/answers.csv").write_text("id,name,paper,q1\ns001,,,3\n", "utf-8")
    hand_in(course, LESSON, {"s002": "def grad_input(weights, graded):\n    return weights.T @ graded\n"})
    assert chainrule("grade", LESSON, cwd=course).returncode == 0
    hand_in(course, LESSON, {"s001": "", "s002": "def grad_input(weights, later):\n    return weights.T @ later\n"})
    again = quiz(course)
    assert again["s001"] == first["s001"]
    assert "graded" in again["s002"].problems[0].listings[0]
    assert sheet.read_text("utf-8").endswith(",3\n")
    assert "s002" in (course / "papers/answers-2.csv").read_text("utf-8")


def test_work_that_was_refiled_under_another_id_gets_one_paper(course):
    hand_in(course, LESSON, {"typo": WORK["wrong"]})
    assert chainrule("grade", LESSON, cwd=course).returncode == 0
    (earlier := course / "submitted" / EARLIER).mkdir()
    (course / "submitted/typo").rename(earlier / "typo")
    hand_in(course, LESSON, {"s001": WORK["wrong"]})
    assert quiz(course).keys() == {"s001"}


def test_formulas_ask_for_each_part_of_a_result_before_any_again(course):
    hand_in(course, "12-recurrence", {"s001": "", "s002": ""})
    for paper in quiz(course, "-j1", lesson="12-recurrence").values():
        assert len({question.ask for question in paper.problems}) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("lesson", Course(ROOT).sources(), ids=lambda source: source.id)
def test_every_lesson_has_a_quiz_for_every_style(course, lesson):
    solution = Course(ROOT).solution(lesson).read_text("utf-8")
    styles = ROOT / "tests/answers" / f"{lesson.stem}.py"
    right = runpy.run_path(str(styles)).get("RIGHT", []) if styles.exists() else []
    work = {"blank": "", "s000": solution}
    for seed in (1, 2):
        chosen = {name: code for name, code, *_ in Random(seed).sample(right, len(right))}
        work[f"s{seed:03}"] = "\n".join([solution, *chosen.values()])
    hand_in(course, lesson.id, work)
    for student, paper in quiz(course, "-j1", lesson=lesson.id).items():
        assert len(paper.problems) == 5
        assert all((question.family == "formula") == (student == "blank") for question in paper.problems)
        for question in paper.problems:
            check_key(question, solution)
