"""Laying out a student's copy of the assignments."""

import re
from collections.abc import Iterator
from pathlib import Path

from chainrule.course import Assignment
from chainrule.files import write_whole
from chainrule.submission.cells import read_cells
from chainrule.submission.find import files_of

WORKSPACE = Path("chainrule-work")


def as_module(assignment: Assignment) -> str:
    """The lesson as a plain module in percent format. Importing it runs no check and no demo."""
    blocks = []
    for cell in read_cells(assignment.notebook):
        if cell.kind != "code":
            blocks.append("# %% [markdown]\n" + "\n".join(f"# {line}".rstrip() for line in cell.source.split("\n")))
        elif re.match(r"with demo\(|check\(", cell.source):
            body = re.sub(r"(?m)^(?=.)", "    ", cell.source)
            blocks.append(f'# %%\nif __name__ == "__main__":\n{body}')
        else:
            blocks.append(f"# %%\n{cell.source}")
    return "\n\n".join(blocks) + "\n"


def lay_out(assignment: Assignment, workspace: Path, plain: bool) -> Iterator[Path]:
    """Copy what is missing. Yields the files for work that it creates."""
    target = Assignment(assignment.id, workspace / assignment.id)
    module = target.notebook.with_suffix(".py")
    for file in files_of(assignment.folder):
        copy = target.folder / file.relative_to(assignment.folder)
        if file == assignment.notebook:
            work = module if plain else copy
            if not work.exists():
                write_whole(work, as_module(assignment) if plain else file.read_bytes())
                yield work
        elif not copy.exists():
            write_whole(copy, file.read_bytes())
