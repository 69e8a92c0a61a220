"""A student's folder in autograded/, and what they wrote for a person to mark."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from chainrule.course import Course
from chainrule.errors import Unreadable
from chainrule.files import digest, write_whole
from chainrule.gradebook.autograded import notebook_bytes, pasted_pictures
from chainrule.gradebook.cells.restore import Restored, RestoredCell, restore
from chainrule.gradebook.cells.running import out_of_the_way
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.result import Result
from chainrule.submission.find import Submission, files_of


def _editable(cells: list[RestoredCell]) -> list[RestoredCell]:
    return [cell for cell in cells if cell.own and (not cell.original or cell.original.solution)]


def answer_cells(notebook: SourceNotebook, cells: list[RestoredCell], index: int) -> list[RestoredCell]:
    """The answer at `index` runs on through the cells that were added below it. A task is done anywhere."""
    if (original := cells[index].original) and original.task:
        return _editable(cells)
    below = (cell for cell in cells[index + 1 :] if cell.original or cell.source.strip())
    return [cells[index], *takewhile(lambda cell: not cell.original and cell.source not in notebook.texts, below)]


def _answer_digest(notebook: SourceNotebook, cells: list[RestoredCell], index: int, is_task: bool) -> str:
    """Two digests in a row. Older gradebooks hold only the first, of the text of the nearest cells."""
    near, whole = _editable(cells if is_task else cells[index : index + 2]), answer_cells(notebook, cells, index)
    shown = (repr((cell.source, cell.own and pasted_pictures(cell.own.attachments))) for cell in whole)
    return digest(cell.source for cell in near)[:12] + digest(shown)[:12]


def written_digests(restored: Restored) -> dict[str, str]:
    """A digest of each answer that a person marks, or "" if there is no answer."""
    written = {}
    for notebook, cells in restored.items():
        for index, cell in enumerate(cells):
            if (original := cell.original) and original.is_manual:
                nothing = not any(part.own for part in cells) if original.task else cell.unanswered
                written[notebook.name_of(original)] = (
                    "" if nothing else _answer_digest(notebook, cells, index, original.task)
                )
    return written


def autograded_notebooks(notebooks: Iterable[SourceNotebook], restored: Restored, result: Result) -> dict[str, bytes]:
    verdicts = {test.name: test for test in result.exercises}
    notice = "\n\n".join(f"**For staff to look at:** {reason}" for reason in result.needs_human)
    return {
        notebook.name: notebook_bytes(notebook, restored.get(notebook) or restore(notebook, []), verdicts, notice)
        for notebook in notebooks
    }


def withdraw_autograded(course: Course, student: str, assignment: str, notebooks: Iterable[SourceNotebook]) -> None:
    """For work that other work has replaced. Formgrader would show the one, and its mark would count for the other."""
    for notebook in notebooks:
        (course.folder("autograded", student, assignment) / f"{notebook.name}.ipynb").unlink(missing_ok=True)


def write_autograded(
    course: Course, folder: Path, submission: Submission, notebooks: dict[str, bytes], data: dict[Path, Path]
) -> None:
    """The other files are for the pages: a notebook's text can link to a picture beside it."""
    if folder.exists():
        shutil.rmtree(folder)
    files = {}
    with suppress(Unreadable):
        found = files_of(submission.path) if submission.path.is_dir() and not submission.path.is_symlink() else []
        files = {path.relative_to(submission.path): path for path in found if path.suffix != ".ipynb"}
    if files.pop(Path("key.json"), None):  # A whole workspace was handed in, with the released suite.
        files = {name: path for name, path in files.items() if not name.match("test_*.py")}
    files = out_of_the_way(files, {*data, *(Path(f"{stem}.ipynb") for stem in notebooks)})
    for name, path in (files | data).items():
        if not course.ignores(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(PermissionError, IsADirectoryError):
                shutil.copyfile(path, folder / name)
    for stem, content in notebooks.items():
        write_whole(folder / f"{stem}.ipynb", content)
