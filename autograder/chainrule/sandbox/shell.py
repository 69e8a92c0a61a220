"""Inside a worker: run notebook cells as a kernel would. The fork server imports this once, for all workers."""

import ast
import base64
import builtins
import io
import math
import os
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from operator import itemgetter
from pathlib import Path
from types import CodeType, FrameType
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

from chainrule.sandbox import refusals
from chainrule.sandbox.observe import clip, fault_of
from chainrule.sandbox.precompiled import is_plain_python, statements_of
from chainrule.sandbox.protocol import MAX_OUTPUT, MAX_OUTPUTS, MAX_REFUSALS, MAX_RICH, Execute, Executed, Fault, Output

# What tests compare with. A student's cell can change these for itself only.
_GUARDED = (np, numpy.testing, numpy.linalg, math)
# A kernel's event loop runs in every cell. Ours does in those that need it.
_NEEDS_A_LOOP = re.compile(r"(?m)^[^\s#].*\b(?:create_task|get_running_loop)\(")
_PICTURES = ["image/png", "image/jpeg", "image/gif", "image/svg+xml"]
_MARKUP = ["text/html", "text/markdown", "text/latex"]
_INLINE = "matplotlib_inline.backend_inline"


class _Cell:
    """What the running cell has produced."""

    def __init__(self, request: Execute) -> None:
        self.request = request
        self.times_compiled = 0
        self.outputs: list[Output] = []
        self.room = MAX_OUTPUT
        self.fault: Fault | None = None
        self.complaint = ""
        self.refused: dict[int, str] = {}
        self.line = 0
        """Of the top-level statement that is running."""
        self.result = ""

    def refuse(self, what: str) -> None:
        if what and len(self.refused) < MAX_REFUSALS:
            self.refused.setdefault(self.line, clip(what))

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
        rich = {
            media: base64.b64encode(value).decode()
            if isinstance(value, bytes)
            else value.encode(errors="replace").decode()
            for media in (*_PICTURES, *_MARKUP)
            if isinstance(value := data.get(media), str | bytes)
        }
        used = sum(len(value) for output in self.outputs for value in output.rich.values())
        if 0 < sum(map(len, rich.values())) <= MAX_RICH - used:
            self.outputs.append(Output(kind, clip(data.get("text/plain", "")), rich))
        else:
            self.add_text(kind, str(data.get("text/plain", "")))


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def fileno(self) -> int:
        return 1 if self.kind == "stdout" else 2

    def write(self, text: str) -> int:
        cell = SHELL.cell
        if os.getpid() != SHELL.pid:
            os.write(self.fileno(), text.encode(errors="replace"))
            return len(text)
        if self.kind == "stderr" and cell.request.trusted and text.strip():
            frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if SHELL.is_own(frame))
            if (frame := next(frames, None)) and frame.f_code.co_filename in SHELL.trusted:
                cell.complaint = clip(cell.complaint + text)
        cell.add_text(self.kind, text)
        return len(text)


class _Compiled(ast.Pass):
    def __init__(self, code: CodeType) -> None:
        super().__init__()
        self.code = code


class _Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        cell = SHELL.cell
        # A magic such as %%capture compiles its body again, which needs a label of its own that looks the same.
        label = cell.request.label + " " * cell.times_compiled
        cell.times_compiled += 1
        if cell.request.trusted:
            SHELL.trusted.add(label)
        return label

    def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> Any:
        """Skips parsing a cell that came compiled, unless an earlier cell has changed how IPython compiles."""
        request = SHELL.cell.request
        as_usual = self.flags == _USUAL_FLAGS and SHELL.ast_node_interactivity == "last_expr"
        is_whole_cell = (source, filename) == (request.source + "\n", request.label)
        if as_usual and is_whole_cell and not SHELL.ast_transformers and (codes := statements_of(request.compiled)):
            return ast.Module(list(map(_Compiled, codes)), [])
        return super().ast_parse(source, filename, symbol)

    def __call__(self, source: Any, *args: Any, **options: Any) -> CodeType:
        match source:
            case ast.Module([_Compiled() as statement]):
                return statement.code
        return super().__call__(source, *args, **options)


class _LastValue(DisplayHook):
    def quiet(self) -> bool:
        source = SHELL.cell.request.source
        return ";" in source and self.semicolon_at_end_of_expression(SHELL.transform_cell(source))

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        SHELL.cell.result = format_dict.get("text/plain", "")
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
    pid = os.getpid()
    written: int | None = None
    """The file to which child processes and C code write their output."""
    depth = 0

    def is_own(self, frame: FrameType) -> bool:
        return frame.f_globals is self.user_ns or Path(str(frame.f_globals.get("__file__"))).parent == self.folder

    def transform_cell(self, raw_cell: str) -> str:
        # IPython looks for its own syntax with a slow tokenizer.
        if (self.cell.request.compiled and raw_cell == self.cell.request.source) or is_plain_python(raw_cell):
            return raw_cell + "\n"
        return super().transform_cell(raw_cell)

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        if ("_task" in raw_cell or "_loop" in raw_cell) and _NEEDS_A_LOOP.search(raw_cell):
            return True
        return ("await" in raw_cell or "async" in raw_cell) and super().should_run_async(raw_cell, **options)

    async def run_code(self, code_obj: CodeType, result: Any = None, *, async_: bool = False) -> bool:
        """IPython calls this for each top-level statement, and again from within a magic such as %run."""
        if not self.depth:
            self.cell.line = max(filter(None, map(itemgetter(2), code_obj.co_lines())), default=0)
        self.depth += 1
        try:
            return await super().run_code(code_obj, result, async_=async_)
        finally:
            self.depth -= 1
            self.cell.refuse(refusals.reported())
            if self.written is not None and (text := os.pread(self.written, MAX_OUTPUT, 0)):
                os.ftruncate(self.written, 0)
                self.cell.add_text("stdout", text.decode(errors="replace"))

    def showtraceback(self, exc_tuple: Any = None, *args: object, **options: object) -> None:
        # IPython's own takes longer to colour a traceback than a whole notebook takes to run.
        if error := exc_tuple[1] if exc_tuple else sys.exception():
            self.cell.fault = fault_of(error, self.is_own)
            self.cell.refuse(refusals.reported() or refusals.behind(error))

    def _format_exception_for_storage(self, exception: BaseException, *args: object, **options: object) -> Any:
        """IPython's own formats the whole traceback, for a history that is not kept here."""
        return {"ename": type(exception).__name__, "evalue": "", "traceback": []}

    def showsyntaxerror(self, *args: object, **options: object) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror

    def _command(self, command: str, output: int | None) -> str:
        """As in a kernel, a command that cannot run is no error: `!pip install` must not stop the imports."""
        with suppress(OSError):
            if self.cell.request.as_kernel:
                done = subprocess.run(command, shell=True, stdout=output, stderr=subprocess.STDOUT, check=False)
                self.user_ns["_exit_code"] = done.returncode
                return (done.stdout or b"").decode(errors="replace")
        self.cell.refuse("a shell command")
        print("(Shell commands are not run here.)")
        return ""

    def system(self, command: str) -> None:
        self._command(self.var_expand(command, depth=1), None)

    def getoutput(self, command: str, split: bool = True, depth: int = 0) -> SList | str:
        text = self._command(self.var_expand(command, depth=depth + 1), subprocess.PIPE)
        return SList(text.splitlines()) if split else text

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
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"cache_size": 1000})
    with tempfile.TemporaryDirectory() as home:
        shell = _Shell.instance(
            config=config,
            ipython_dir=home,
            compiler_class=_Compiler,
            displayhook_class=_LastValue,
            display_pub_class=_Display,
        )
    shell.display_formatter.active_types = ["text/plain"]
    # IPython imports some of itself when the first cell runs, which no worker should have to do again.
    import_module("bdb")
    shell.logger.log("", "")
    return shell


SHELL = _new_shell()
_USUAL_FLAGS = SHELL.compile.flags


def _show_warning(message: object, category: type, *where: object) -> None:
    SHELL.cell.add_text("stderr", f"{category.__name__}: {message}\n")


def begin(folder: Path, figures: bool) -> dict[str, Any]:
    """Call this in the worker, before its first cell. Returns the cells' namespace."""
    SHELL.folder, SHELL.db, SHELL.pid = folder, {}, os.getpid()
    builtins.display = display  # type: ignore[attr-defined]
    sys.stdout, sys.stderr = _Stream("stdout"), _Stream("stderr")
    sys.path.insert(0, str(folder))
    warnings.showwarning = _show_warning  # type: ignore[assignment]
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    os.environ["NBGRADER_EXECUTION"] = "autograde"
    if figures:
        SHELL.display_formatter.active_types = ["text/plain", *_PICTURES, *_MARKUP]
    return SHELL.user_ns


def _set_up(first: Execute) -> None:
    if first.figures or first.as_kernel:
        SHELL.backend = "inline"
        os.environ["MPLBACKEND"] = f"module://{_INLINE}"
        if _INLINE in sys.modules or (first.figures and "matplotlib" in sys.modules):
            SHELL.enable_matplotlib()
    if first.as_kernel and sys.platform in ("linux", "darwin"):
        SHELL.written, path = tempfile.mkstemp()
        appending = os.open(path, os.O_WRONLY | os.O_APPEND)
        Path(path).unlink()
        os.dup2(appending, 1)
        os.dup2(appending, 2)


@contextmanager
def _guarding(modules: tuple[Any, ...]) -> Iterator[None]:
    before = [dict(vars(module)) for module in modules]
    yield
    for module, names in zip(modules, before):
        vars(module).update(names)


def _number(value: object, shown: str) -> float | bool | None:
    """nbgrader reads a score from the text that a value is shown as. NumPy's scalars were shown so until version 2."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    with suppress(ValueError, OverflowError):
        return float(value if isinstance(value, int | float | np.integer | np.floating) else shown)
    return None


def execute(request: Execute) -> Executed:
    is_first = not SHELL.cell.request.label
    cell = SHELL.cell = _Cell(request)
    if is_first:
        _set_up(request)
    with _guarding(() if request.trusted else _GUARDED):
        outcome = SHELL.run_cell(request.source, store_history=True)
    if (error := outcome.error_before_exec or outcome.error_in_exec) is not None:
        cell.fault = cell.fault or fault_of(error, SHELL.is_own)
    value = None if outcome.result is None else _number(outcome.result, cell.result)
    return Executed(cell.outputs[:MAX_OUTPUTS], cell.fault, value, cell.complaint, cell.refused)
