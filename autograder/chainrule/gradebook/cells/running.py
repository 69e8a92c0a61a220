"""Running a restored notebook from the top, with a new worker after each cell that hangs or crashes."""

import ast
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.sandbox.precompiled import precompile
from chainrule.sandbox.process import Launcher, files_to_copy
from chainrule.sandbox.protocol import Execute, Executed, Fault
from chainrule.sandbox.session import Code, Session, Stopped
from chainrule.submission.parse import label_of, parse_cell

TIMED_OUT, CRASHED = "TimeLimit", "Crash"
_MAX_LOST_CELLS = 8
_SHOW = re.compile(r"(?m)^(with demo\(\):|check\()")
_PATCH = re.compile(r"(?m)^\s*(?:\w+(?:\.\w+)+ *=[^=]|setattr\(|del +\w+\.).*")
# What a library imports only when it is first used.
_LATE_IMPORTS = {
    "matplotlib.pyplot": ["matplotlib_inline.backend_inline", "matplotlib.backends.backend_agg"],
    "chainrule": ["chainrule.student.notebook", "chainrule.student.demos"],
    "pandas": ["pandas.io.formats.string", "pandas.io.formats.html", "pandas.io.formats.csvs"],
    "sklearn": ["importlib.readers", "narwhals._pandas_like.namespace", "narwhals._interchange.dataframe"],
    "torch": ["torch._dynamo"],
}


def modules_for(notebooks: list[SourceNotebook]) -> tuple[str, ...]:
    """What a fork server should import once, to spare each worker."""
    running = [notebook for notebook in notebooks if notebook.to_run]
    own = {name.parts[0].removesuffix(".py") for notebook in running for name in notebook.data}
    named = [name for notebook in running for name in notebook.imports if name.partition(".")[0] not in own]
    used = {*named, *(name.partition(".")[0] for name in named)}
    late = [module for name, modules in _LATE_IMPORTS.items() if name in used for module in modules]
    return (*named, *late, "chainrule.sandbox.shell") if running else ()


def out_of_the_way(own: dict[Path, Path], places: set[Path]) -> dict[Path, Path]:
    """A student's files by name, less any that is called like a folder of ours or lies below a file of ours."""
    folders = {folder for place in places for folder in place.parents}
    return {name: path for name, path in own.items() if name not in folders and places.isdisjoint(name.parents)}


@contextmanager
def _with_data(own: Path | None, data: dict[Path, Path]) -> Iterator[Path | None]:
    """The student's files, with the instructor's laid over them."""
    if not data:
        yield own
        return
    with tempfile.TemporaryDirectory(prefix="chainrule-") as name:
        folder, files = Path(name), {relative: path for path, relative in files_to_copy(own)}
        for relative, path in (out_of_the_way(files, set(data)) | data).items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / relative)
        yield folder


def label(cell: RestoredCell) -> str:
    if cell.original and not cell.original.solution:
        return f"{'test' if cell.original.grade else 'cell'} {cell.original.id}"
    return label_of(cell.own.number if cell.own else 0)


def _definitions(source: str, before: int = 0) -> str:
    """A cell's imports, functions and classes, and whatever else it does before that line."""
    kept = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
    nodes = (statement.node for statement in parse_cell(source, 0).statements)
    return "\n".join(ast.unparse(node) for node in nodes if isinstance(node, kept) or (node.end_lineno or 0) < before)


def _without_shows(source: str) -> str:
    """A lesson's cell, less its demos and its calls of `check`."""
    texts = (ast.unparse(statement.node) for statement in parse_cell(source, 0).statements)
    return "\n".join(text for text in texts if not _SHOW.match(text))


def _plan(notebook: SourceNotebook, restored: list[RestoredCell]) -> dict[RestoredCell, str]:
    """What to run. Nothing after the last graded cell can change a mark, unless a person reads the output."""
    cells = [
        cell
        for cell in restored
        if cell.kind == "code" and cell.runs and not (cell.original and cell.original.exercise)
    ]
    if notebook.is_lesson or not any(original.is_manual for original in notebook.roles):
        while cells and cells[-1].original not in notebook.to_run:
            cells.pop()
    plan = {cell: cell.source for cell in cells if cell.source.strip()}
    if notebook.is_lesson:
        shows = [cell for cell in plan if cell.original not in notebook.to_run and _SHOW.search(cell.source)]
        plan |= {cell: _without_shows(cell.source) for cell in shows}
    return plan


def _is_instructors(notebook: SourceNotebook, cell: RestoredCell) -> bool:
    """A cell without a role is theirs if it is unchanged, or still has their line that patches a library."""
    if cell.original:
        return not cell.original.solution
    given = [original.given for original in notebook.cells if not original.id and original.cell.kind == "code"]
    return cell.source in given or any(line.strip() in cell.source for text in given for line in _PATCH.findall(text))


def _lost(stop: Stopped, seconds: float) -> Executed:
    frames = stop.where.frames if stop.where else []
    if stop.reason == "time":
        # Code that is refused something may try again for ever.
        refused = {frames[0].line: stop.where.text} if frames and stop.where and stop.where.text else {}
        return Executed([], Fault(TIMED_OUT, f"it was still running after {seconds:g} s", frames), refused=refused)
    return Executed([], Fault(CRASHED, "it ended the Python process"))


def run_cells(
    notebook: SourceNotebook, restored: list[RestoredCell], folder: Path | None, launcher: Launcher, limit: float
) -> None:
    """Fills in each cell's `executed`. `limit` is in seconds per cell."""
    if not notebook.to_run:
        return
    plan = _plan(notebook, restored)
    as_kernel = not notebook.is_lesson
    figures = any(
        original.is_manual for original in notebook.roles if as_kernel or original.task or original.cell.kind == "code"
    )
    lost: set[RestoredCell] = set()
    with _with_data(folder, notebook.data) as files, Session(launcher, Code(folder=files), limit) as session:
        while any(cell.executed is None for cell in plan):
            try:
                for cell, source in plan.items():
                    session.begin()
                    name, trusted = label(cell), _is_instructors(notebook, cell)
                    compiled = precompile(source, name) if trusted else b""
                    request = Execute(source, name, trusted, figures, as_kernel, compiled)
                    executed: Executed = session.ask(request, Executed)
                    cell.executed = cell.executed or executed
            except Stopped as stop:
                cell.executed = cell.executed or _lost(stop, limit)
                if cell in lost:
                    del plan[cell]
                    continue
                # As after an interrupt in a kernel, what the cell did before it got stuck still stands.
                frames = stop.where.frames if stop.where else []
                plan[cell] = _definitions(source, next((f.line for f in frames if f.function == "<module>"), 0))
                lost.add(cell)
                if len(lost) == _MAX_LOST_CELLS:
                    plan |= {own: _definitions(own.source) for own in plan if not own.original}
