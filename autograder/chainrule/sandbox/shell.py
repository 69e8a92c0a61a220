"""Inside a worker: run notebook cells as a kernel would. The fork server imports this once, for all workers."""

import base64
import builtins
import io
import math
import os
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import numpy.testing
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.text import SList
from traitlets.config import Config

from chainrule.sandbox.observe import clip, fault_of
from chainrule.sandbox.protocol import MAX_OUTPUT, MAX_OUTPUTS, MAX_PICTURE, Execute, Executed, Fault, Output

# What tests compare with. A student's cell can change these for itself only.
_GUARDED = (np, numpy.testing, numpy.linalg, math)
_MAYBE_MAGIC = re.compile(r"(?m)\A\s|^[ \t]*(?:[%!?,;/]|>>>|In \[)|=\s*[%!]|\?[ \t]*$")


class _Cell:
    """What the running cell has produced."""

    def __init__(self, request: Execute) -> None:
        self.request = request
        self.compiled = 0
        self.outputs: list[Output] = []
        self.room = MAX_OUTPUT
        self.fault: Fault | None = None
        self.complaint = ""
        self.refused = False

    def add_text(self, kind: Any, text: str) -> None:
        if self.room <= 0 or not text:
            return
        self.room -= len(text) + 1
        if self.room <= 0:
            text = text[: len(text) + self.room] + "\n(The rest of the output is left out.)\n"
        text = text.encode(errors="replace").decode()
        if self.outputs and self.outputs[-1].kind == kind and kind in ("stdout", "stderr"):
            text = self.outputs.pop().text + text
        self.outputs.append(Output(kind, text))

    def show(self, kind: Any, data: dict[str, Any]) -> None:
        picture = data.get("image/png") or b""
        picture = base64.b64decode(picture) if isinstance(picture, str) else picture
        if 0 < len(picture) <= MAX_PICTURE - sum(len(each.picture) for each in self.outputs):
            self.outputs.append(Output("display", "", picture))
        else:
            self.add_text(kind, str(data.get("text/plain", "")))


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def write(self, text: str) -> int:
        cell = SHELL.cell
        if self.kind == "stderr" and cell.request.trusted and text.strip():
            frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if SHELL.is_own(frame))
            if (frame := next(frames, None)) and frame.f_code.co_filename in SHELL.trusted:
                cell.complaint = clip(cell.complaint + text)
        cell.add_text(self.kind, text)
        return len(text)


class _Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        cell = SHELL.cell
        # A magic such as %%capture compiles its body again.
        label = cell.request.label + " " * cell.compiled
        cell.compiled += 1
        if cell.request.trusted:
            SHELL.trusted.add(label)
        return label


class _LastValue(DisplayHook):
    def quiet(self) -> bool:
        return ";" in (source := SHELL.cell.request.source) and self.semicolon_at_end_of_expression(
            SHELL.transform_cell(source)
        )

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        SHELL.cell.show("result", format_dict)

    def finish_displayhook(self) -> None:
        pass


class _Display(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: object, **options: object) -> None:
        SHELL.cell.show("display", data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class _Shell(InteractiveShell):
    cell = _Cell(Execute("", "", False))
    trusted: set[str] = set()
    folder: Path | None = None
    backend = "agg"

    def is_own(self, frame: FrameType) -> bool:
        return frame.f_globals is self.user_ns or Path(str(frame.f_globals.get("__file__"))).parent == self.folder

    def transform_cell(self, raw_cell: str) -> str:
        # IPython looks for its own syntax with a slow tokenizer. A single line, such as `pwd`, can be a magic.
        if "\n" in raw_cell.strip() and not _MAYBE_MAGIC.search(raw_cell):
            return raw_cell + "\n"
        return super().transform_cell(raw_cell)

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        return ("await" in raw_cell or "async" in raw_cell) and super().should_run_async(raw_cell, **options)

    def showtraceback(self, exc_tuple: Any = None, *args: object, **options: object) -> None:
        # IPython's own takes longer to colour a traceback than a whole notebook takes to run.
        if error := exc_tuple[1] if exc_tuple else sys.exception():
            self.cell.fault = fault_of(error, self.is_own)

    def showsyntaxerror(self, *args: object, **options: object) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror

    def system(self, command: str) -> None:
        """As in a kernel, a command that cannot run is no error: `!pip install` must not stop the imports."""
        self.cell.refused = True
        print("(Shell commands are not run while work is graded.)")

    def getoutput(self, command: str, *args: object, **options: object) -> SList:
        self.system(command)
        return SList()

    def enable_gui(self, gui: object = None) -> None:
        pass

    def enable_matplotlib(self, gui: object = None) -> Any:
        """There is no screen, whichever backend `%matplotlib` asks for."""
        return super().enable_matplotlib(self.backend)

    def ask_exit(self) -> None:
        raise SystemExit

    def init_virtualenv(self) -> None:
        pass


def _new_shell() -> _Shell:
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"cache_size": 3})
    with tempfile.TemporaryDirectory() as home:
        shell = _Shell.instance(
            config=config,
            ipython_dir=home,
            compiler_class=_Compiler,
            displayhook_class=_LastValue,
            display_pub_class=_Display,
        )
    shell.display_formatter.active_types = ["text/plain", "image/png"]
    return shell


SHELL = _new_shell()


def _show_warning(message: object, category: type, *where: object) -> None:
    SHELL.cell.add_text("stderr", f"{category.__name__}: {message}\n")


def begin(folder: Path, figures: bool) -> dict[str, Any]:
    """Call this in the worker, before its first cell. Returns the cells' namespace."""
    SHELL.folder, SHELL.db = folder, {}
    SHELL.backend = "inline" if figures else "agg"
    builtins.display = display  # type: ignore[attr-defined]
    sys.stdout, sys.stderr = _Stream("stdout"), _Stream("stderr")
    sys.path.insert(0, str(folder))
    warnings.showwarning = _show_warning  # type: ignore[assignment]
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    os.environ["NBGRADER_EXECUTION"] = "autograde"
    if figures and "matplotlib" in sys.modules:
        SHELL.enable_matplotlib()
    elif figures:
        os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    return SHELL.user_ns


@contextmanager
def _guarding(modules: tuple[Any, ...]) -> Iterator[None]:
    before = [dict(vars(module)) for module in modules]
    yield
    for module, names in zip(modules, before):
        vars(module).update(names)


def execute(request: Execute) -> Executed:
    cell = SHELL.cell = _Cell(request)
    with _guarding(() if request.trusted else _GUARDED):
        outcome = SHELL.run_cell(request.source, store_history=False)
    if (error := outcome.error_before_exec or outcome.error_in_exec) is not None:
        cell.fault = cell.fault or fault_of(error, SHELL.is_own)
    value = outcome.result
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, bool):
        try:
            value = None if isinstance(value, str | bytes) else float(value)
        except Exception:
            value = None
    return Executed(cell.outputs[:MAX_OUTPUTS], cell.fault, value, cell.complaint, cell.refused)
