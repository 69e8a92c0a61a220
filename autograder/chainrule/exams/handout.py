"""Issuing an exam or a quiz: the record of its papers, what students get, and in another folder what staff keep."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chainrule.course import Course
from chainrule.errors import Unreadable, UserError
from chainrule.exams.notebook import paper_cells, paper_notebook
from chainrule.exams.pages import answer_sheet, paper_page
from chainrule.exams.paper import Paper, by_student, latest_papers, load_papers, save_papers
from chainrule.exams.sheet import write_blank_sheet
from chainrule.files import locked, write_whole
from chainrule.lms.people import Person
from chainrule.sandbox.cores import on_all_cores
from chainrule.submission.cells import read_cells


def _notebook(out: Path, student: str) -> Path:
    return out / "notebooks" / f"{student}.ipynb"


def require_apart(out: Path, private: list[Path]) -> None:
    for path in private:
        if path.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(path.resolve()):
            raise UserError(f"{out} is for handing out, and {path} holds answers. Neither may lie inside the other.")


def _cells_in(path: Path) -> list[tuple[str, str]]:
    try:
        return [(cell.kind, cell.source) for cell in read_cells(path)]
    except Unreadable:
        return []


def require_no_work_in(out: Path, issued: list[Paper], students: list[str]) -> None:
    """Someone may have answered a paper where it lay."""
    papers = by_student(issued)
    for student in students:
        path = _notebook(out, student)
        if path.exists() and _cells_in(path) not in map(paper_cells, papers.get(student.casefold(), ())):
            raise UserError(f"{path} is not a blank paper of this exam, and would be overwritten. Use another --out.")


def _write_files(out: Path, papers: list[Paper], answers: Path, everyones: list[Paper]) -> None:
    """Students get the `papers`, and staff the solutions of `everyones`."""
    # A folder of our own making is kept out of Git, wherever it is put.
    if not answers.exists():
        write_whole(answers / ".gitignore", "*\n")
    handed_out = {paper.student for paper in papers}

    def write(paper: Paper) -> None:
        if paper.student in handed_out:
            write_whole(_notebook(out, paper.student), paper_notebook(paper))
            write_whole(out / "pages" / f"{paper.student}.html", paper_page([paper]))
        write_whole(answers / "solutions" / f"{paper.student}.html", paper_page([paper], solved=True))
        write_whole(answers / "solutions" / f"{paper.student}.ipynb", paper_notebook(paper, solved=True))

    tasks: list[Callable[[], None]] = [
        lambda: write_whole(out / "print-all.html", paper_page(papers)),
        lambda: write_whole(answers / "answers.html", answer_sheet(everyones)),
        *(partial(write, paper) for paper in everyones),
    ]
    list(on_all_cores(lambda task: task(), tasks))


@dataclass(frozen=True)
class Handout:
    name: str
    papers: list[Paper]
    new: int
    out: Path
    sheet: Path
    answers: Path
    record: Path

    def summary(self, remarks: Iterable[str]) -> str:
        total = len(self.papers)
        lines = [
            f"{self.name}: {total} papers, {self.new} new and {total - self.new} as issued before.",
            *remarks,
            "",
            f"Hand out:    {self.out / 'notebooks'}, or print {self.out / 'print-all.html'}",
            f"Type in:     {self.sheet}, and then run: chainrule grade {self.name} {self.sheet}",
            f"Staff only:  {self.answers / 'answers.html'}",
            f"Back up:     {self.record} (grading needs it)",
        ]
        return "\n".join(lines)


def hand_out(
    course: Course,
    name: str,
    people: list[Person],
    set_papers: Callable[[list[Person], str, list[Paper]], list[Paper]],
    out: Path,
    answers: Path | None = None,
    redraw: bool = False,
) -> Handout:
    """`set_papers` gets those who need a paper, the course's seed, and every paper that has been issued."""
    record = course.issued_file(name)
    answers = answers or record.with_name("staff")
    private = [course.root / "source", course.root / "solutions", course.folder("submitted"), course.graded()]
    require_apart(out, [answers, record, *private])
    for released in (course.root / "source", course.root / "assignments"):
        require_apart(released, [answers])
    seed = course.seed()
    course.seed_file.parent.mkdir(mode=0o700, exist_ok=True)  # A seed from the environment has not made it.
    with locked(record.parent):
        issued = load_papers(record)
        require_no_work_in(out, issued, [person.id for person in people])
        known = {} if redraw else latest_papers(issued)
        newcomers = [person for person in people if person.id.casefold() not in known]
        unlisted = known.keys() - {person.id.casefold() for person in people}
        for person in newcomers:
            if twin := next((id for id in person.aliases if id.casefold() in unlisted), None):
                raise UserError(
                    f"{person.id} has a paper already, as {twin}. Use the kind of roster that you did before."
                )
        new = set_papers(newcomers, seed, issued) if newcomers else []
        # The record goes first, so that no paper exists which cannot be graded.
        if new:
            save_papers(record, issued + new)
        latest = latest_papers(issued + new)
        papers = [latest[person.id.casefold()] for person in people]
        _write_files(out, papers, answers, list(latest.values()))
        return Handout(name, papers, len(new), out, write_blank_sheet(out, papers), answers, record)
