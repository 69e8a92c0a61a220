"""The files of an exam: what students get, and in another folder what staff keep."""

from pathlib import Path

from chainrule.errors import Unreadable, UserError
from chainrule.exams.notebook import paper_cells, paper_notebook
from chainrule.exams.pages import answer_sheet, paper_page
from chainrule.exams.paper import Paper
from chainrule.files import write_whole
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
    for student in students:
        path = _notebook(out, student)
        blanks = (paper_cells(paper) for paper in issued if paper.student.casefold() == student.casefold())
        if path.exists() and _cells_in(path) not in blanks:
            raise UserError(f"{path} is not a blank paper of this exam, and would be overwritten. Use another --out.")


def write_handout(out: Path, papers: list[Paper]) -> None:
    for paper in papers:
        write_whole(_notebook(out, paper.student), paper_notebook(paper))
        write_whole(out / "pages" / f"{paper.student}.html", paper_page([paper]))
    write_whole(out / "print-all.html", paper_page(papers))


def write_answers(folder: Path, papers: list[Paper]) -> None:
    # A folder of our own making is kept out of Git, wherever it is put.
    if not folder.exists():
        write_whole(folder / ".gitignore", "*\n")
    for paper in papers:
        write_whole(folder / "solutions" / f"{paper.student}.html", paper_page([paper], solved=True))
        write_whole(folder / "solutions" / f"{paper.student}.ipynb", paper_notebook(paper, solved=True))
    write_whole(folder / "answers.html", answer_sheet(papers))
