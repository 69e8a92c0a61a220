"""Every written question of the course has a rubric that the marking page can read."""

import pytest

from chainrule.marking.questions import Question
from chainrule.marking.rubric import read_rubrics
from chainrule.submission.cells import read_cells
from support import COURSE


@pytest.mark.parametrize("source", COURSE.sources(), ids=lambda source: source.id)
def test_every_written_question_has_a_rubric_from_full_marks_down_to_none(source):
    questions = {
        name: Question(name, name, cell.metadata["points"], cell, cell)
        for cell in read_cells(source.notebook)
        if (name := cell.metadata.get("question"))
    }
    rubrics = read_rubrics(COURSE.rubric_file(source.id), questions)
    assert rubrics.keys() == questions.keys()
    assert questions or source.id == "00-warmup"
    for name, judgements in rubrics.items():
        points = [judgement.points for judgement in judgements]
        assert points == sorted(points, reverse=True) and (points[0], points[-1]) == (questions[name].points, 0), name
