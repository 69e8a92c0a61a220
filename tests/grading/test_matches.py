"""Evidence of copying, in simulated classes."""

import ast
import random
import re
import runpy
from collections import defaultdict

import pytest

from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.grading.matches import _candidates, _Class, _Work, find_matches
from chainrule.grading.traits import traits_of
from nbgrader_support import cell, grade, write_notebook
from support import ROOT, chainrule, criteria, definitions

LESSON = "05-backprop"
NO_NOTEBOOK = {SourceNotebook("lesson", [], is_lesson=True): []}
REMARKS = [f"{verb} the {noun} here" for verb in ("get", "find", "use", "check") for noun in ("sum", "shape", "slope")]


def styles():
    """Each exercise's right answers: the reference, and those that the course's tests hold."""
    found = defaultdict(list, {name: [definitions(LESSON)[name]] for name in criteria(LESSON).names})
    for name, source in runpy.run_path(str(ROOT / "tests/answers/backprop.py"))["RIGHT"]:
        tree = ast.parse(source)
        if len(tree.body) == 1 and isinstance(tree.body[0], ast.FunctionDef):
            found[name].append(source.strip())
    return found


def disguised(source, rng, reorder=False):
    """With other names for its variables, in another layout, and without comments."""
    (function,) = ast.parse(source).body
    names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    new = {name: f"v{rng.randrange(10**6)}" for name in sorted(names | {arg.arg for arg in function.args.args})}
    for node in ast.walk(function):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg, node.annotation = new.get(node.arg, node.arg), None
    if reorder:
        function.body[:-1] = function.body[-2::-1]
    return ast.unparse(function)


def independent_class(size, rng):
    pool = styles()

    def answer(name):
        source = rng.choice(pool[name])
        if rng.random() < 0.4:
            source = re.sub(r"(?m)^    return (.*[^,(\[])\Z", r"    result = \1\n    return result", source)
        source = disguised(source, rng) if rng.random() < 0.5 else source
        return f"{source}  # {rng.choice(REMARKS)}" if rng.random() < 0.2 else source

    return {f"s{number:03}": {name: answer(name) for name in pool} for number in range(size)}


def matches(answers):
    reference = traits_of({name: sources[0] for name, sources in styles().items()}, NO_NOTEBOOK)
    found = find_matches({student: traits_of(code, NO_NOTEBOOK) for student, code in answers.items()}, reference)
    return {student: {match.student for match in own} for student, own in found.items()}


@pytest.mark.parametrize("seed", range(3))
def test_planted_copies_are_found_and_nobody_else(seed):
    answers, expected = independent_class(200, rng := random.Random(seed)), {}
    for number in range(10):
        original, copier, how = f"s{number:03}", f"s{number + 100:03}", number % 3
        own = answers[original].items()
        answers[copier] = {name: disguised(source, rng, how == 2) if how else source for name, source in own}
        expected |= {original: {copier}, copier: {original}}
    assert matches(answers) == expected


@pytest.mark.parametrize("copiers", [1, 60])
def test_the_reference_is_recognised_however_many_hand_it_in(copiers):
    answers = independent_class(100, rng := random.Random(0))
    for student in list(answers)[:copiers]:
        answers[student] = {name: disguised(sources[0], rng) for name, sources in styles().items()}
    found = matches(answers)
    assert (
        {student for student, others in found.items() if None in others} == set(list(answers)[:copiers]) == set(found)
    )


def test_the_comparisons_grow_in_step_with_the_class():
    def compared(size):
        rng, pool = random.Random(0), styles()
        codes = ({name: rng.choice(sources) for name, sources in pool.items()} for _ in range(size))
        works = {str(number): _Work(traits_of(code, NO_NOTEBOOK)) for number, code in enumerate(codes)}
        return len(_candidates(works, _Class(list(works.values()), compared=2)))

    assert compared(3000) < 3000


def test_our_own_solution_file_is_remarked_on_to_staff_alone(tmp_path):
    (work := tmp_path / "class").mkdir()
    for name, solution in {LESSON: "backprop.py", "00-warmup": "warmup.py"}.items():
        (work / "s001.py").write_bytes((ROOT / "solutions" / solution).read_bytes())
        result = grade(ROOT, name, work, "--out", tmp_path / name)["s001"]
        assert (result["score"], result["flags"]) == (result["max_score"], [])
        # The warm-up's answers are one line each.
        assert [match["student"] for match in result["matches"]] == ([None] if name == LESSON else [])
    assert "reference" not in (tmp_path / LESSON / "feedback/s001.html").read_text("utf-8")


def test_the_same_written_answer_is_evidence_but_not_within_a_group(tmp_path):
    words = [
        "slopes",
        "multiply",
        "along",
        "every",
        "path",
        "so",
        "that",
        "small",
        "ones",
        "shrink",
        "what",
        "reaches",
        "an",
        "early",
        "layer",
        "of",
        "deep",
        "nets",
    ]
    write_notebook(
        tmp_path / "source/hw/hw.ipynb", [cell("The model answer.", "why", "markdown", solution=True, points=2)]
    )
    for number, seed in enumerate([0, 0, 1, 1, *range(2, 30)]):
        text = " ".join(random.Random(seed).choices(words, k=25))
        name = f"{'team' if seed == 1 else 'sim'}_{number + 100}_{number}_hw.ipynb"
        write_notebook(tmp_path / "download" / name, [cell(text, "why", "markdown", solution=True, points=2)])
    (tmp_path / "download/team_103_3_hw.ipynb").unlink()
    rows = [f"{number},{'team' if number in (102, 103) else ''}" for number in range(100, 132)]
    (tmp_path / "roster.csv").write_text("\n".join(["id,group", *rows]))
    assert chainrule("collect", "hw", "download", "--roster", "roster.csv", cwd=tmp_path).returncode == 0
    results = grade(tmp_path, "hw", "submitted")
    found = {student: [match["student"] for match in result["matches"]] for student, result in results.items()}
    assert {student: others for student, others in found.items() if others} == {"100": ["101"], "101": ["100"]}
    assert found["103"] == []
