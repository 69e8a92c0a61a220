"""Which assignment a short name means."""

import pytest

from chainrule.course import Course, pick_id
from chainrule.errors import UserError
from chainrule.grading.terms import Terms

IDS = ["01-intro", "01-lab", "05-backprop", "05-backprop-quiz", "ps1", "ps1-extra"]


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("5", "05-backprop"),
        ("Backprop", "05-backprop"),
        ("backprop_quiz", "05-backprop-quiz"),
        ("source/01-lab/", "01-lab"),
        ("PS1", "ps1"),
    ],
)
def test_a_name_that_fits_one(name, id):
    assert pick_id(name, IDS) == pick_id(name, IDS[::-1]) == id


def test_a_name_that_fits_two_is_refused():
    with pytest.raises(UserError, match="01-intro or 01-lab"):
        pick_id("01", IDS)


def test_the_courses_own_assignment_goes_before_a_lesson_of_the_kit(tmp_path):
    (tmp_path / "source" / "01-intro").mkdir(parents=True)
    assert Terms.of(Course(tmp_path), "01").id == "01-intro"
