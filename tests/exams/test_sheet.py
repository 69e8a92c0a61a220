"""The sheet that printed papers are typed into."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule.errors import UserError
from chainrule.exams.paper import Paper, Question
from chainrule.exams.sheet import typed_scripts


def question(name, form, answer):
    texts = dict.fromkeys(["family", "title", "text", "solution", "ask"], "")
    return Question(name=name, form=form, answer=answer, points=2, picks=[], listings=[], options=[], **texts)


QUESTIONS = [question("q1", "numbers", [1, 2]), question("q2", "shape", [2, 3]), question("q3", "choice", [1])]
PAPERS = [
    Paper(code=code, student=student, name="", title="", instructions="", definition="", problems=QUESTIONS)
    for student, code in [("007", "0123456789"), ("s001", "abcdef0123")]
]


def read(folder, *rows):
    (path := folder / "answers.csv").write_text("\n".join(["id;paper;q1;q2;q3", *rows]), "utf-8")
    answers = {}
    for student, script in typed_scripts(path, PAPERS):
        exec(script, namespace := {})
        answers[student] = [namespace[name] for name in ("q1", "q2", "q3")]
    return answers


@pytest.mark.parametrize("numbers", ["-0.5 2", "[-0.5, 2]", "[[-0.5],[2]]", "-0,5 2", "−1/2, 2", "'-0.5,2", "-0,5, 2"])
@pytest.mark.parametrize(("shape", "choice"), [("2x3", "b"), ("(2, 3)", "(B)"), ("2,3", "B."), ("2 × 3", " B")])
def test_answers_are_read_however_they_are_typed(tmp_path, numbers, shape, choice):
    assert read(tmp_path, f"7;paper 0123456789;{numbers};{shape};{choice}") == {"007": [[-0.5, 2], [2, 3], "B"]}


@given(st.lists(st.integers(-512, 512).map(lambda eighths: eighths / 8), min_size=2, max_size=2), st.sampled_from(".,"))
def test_either_decimal_mark_gives_the_same_numbers(tmp_path_factory, numbers, mark):
    text = " ".join(f"{number:g}".replace(".", mark) for number in numbers)
    assert read(tmp_path_factory.getbasetemp(), f"s001;;[{text}];;") == {"s001": [numbers, ..., ...]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["s001;;02-Jan;;"], "line 2: q1 is '02-Jan'"),
        (["s001;;;-2,3;"], "should be a shape"),
        (["s001;;;;AB"], "one of the letters"),
        (["s001;;__import__('os');;"], "should be numbers"),
        (["s001;;;;A", "S001;;;;B"], "also has answers on line 2"),
        (["s009;;;;A"], "no paper was issued to 's009'"),
        (["s001;paper 9999999999;;;A"], "the sheet of another"),
        (["s001;;;;"], "no answers typed in"),
    ],
)
def test_what_cannot_be_read_is_named_and_never_a_zero(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, *rows)
