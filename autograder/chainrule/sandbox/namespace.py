"""Inside a worker: run a notebook's statements, to build the namespace that holds the answers."""

import __future__

import ast
import inspect
import linecache
import pickle
import runpy
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from msgspec.structs import replace

from chainrule.sandbox.methods import serve_method
from chainrule.sandbox.precompiled import statements_of
from chainrule.sandbox.protocol import Load, Step
from chainrule.submission.magics import RUN_FILE
from chainrule.submission.statement import CHECKS

_KEPT_OUTPUTS = 1000


def main_namespace(ipython: bool) -> dict[str, Any]:
    """A new `__main__`. Dataclasses and pickle look it up by that name."""
    module = ModuleType("__main__")
    if ipython:
        from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

        if "chainrule.sandbox.shell" not in sys.modules:
            InteractiveShell.clear_instance()  # That of the kernel from which this process was forked.
        from chainrule.sandbox.shell import SHELL

        module, SHELL.db, SHELL.displayhook.cache_size = SHELL.user_module, {}, _KEPT_OUTPUTS
        SHELL.last_execution_result = ExecutionResult(None)  # %xdel looks at it.
    module.__file__ = str(Path("submission.py").absolute())
    sys.modules["__main__"] = module
    return vars(module)


class _Helpers:
    """Makes `import helper` run the chosen statements of that module, in place of the whole file."""

    def __init__(self, request: Load, served: dict[str, Any]) -> None:
        self._request, self._served = request, served

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._request.modules else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = str(Path(f"{module.__name__}.py").absolute())
        _run_module(self._request, module.__name__, vars(module), self._served)


def _run_module(request: Load, name: str, namespace: dict[str, Any], served: dict[str, Any]) -> None:
    _run_steps(replace(request, steps=request.modules[name], values={}, errors_end_cells=False), namespace, served)


def _run_file(request: Load, namespace: dict[str, Any], served: dict[str, Any], name: str, shared: bool) -> None:
    """`%run`, which here too goes on past a statement that fails."""
    own = namespace if shared else {"__name__": "__main__", "__file__": str(Path(f"{name}.py").absolute())}
    if name in request.modules:
        _run_module(request, name, own, served)
    else:
        own = runpy.run_path(f"{name}.py", own, "__main__")
    namespace.update({key: value for key, value in own.items() if not key.startswith("__")})


def _stand_in(own: Any, served: Callable[..., Any]) -> Callable[..., Any]:
    """The served function, called by the parameter names and defaults of the student's own."""
    try:
        signature = inspect.signature(own)
    except (TypeError, ValueError):
        return served
    # Binding is slow, and a call that gives every argument in its place needs none.
    is_plain = all(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in signature.parameters.values())
    count = len(signature.parameters) if is_plain else None

    def stand_in(*args: Any, **keywords: Any) -> Any:
        if len(args) == count and not keywords:
            return served(*args)
        bound = signature.bind(*args, **keywords)
        bound.apply_defaults()
        return served(*bound.args)

    return stand_in


def _is_beside(module: str) -> bool:
    """Whether a module lies in the student's folder, perhaps in a part that they put on the path."""
    roots = (Path(entry).absolute() for entry in sys.path)
    paths = (root.joinpath(*module.split(".")) for root in roots if root.is_relative_to(Path.cwd()))
    return any(
        "site-packages" not in path.parts and (path.is_dir() or path.with_suffix(".py").exists()) for path in paths
    )


def load(
    request: Load, namespace: dict[str, Any], served: dict[str, Any], announce: Callable[[int], None] | None = None
) -> dict[int, BaseException]:
    """Returns the error of each step that failed."""
    for label, text in request.sources.items():
        linecache.cache[label] = (len(text), None, text.split("\n"), label)
    for package in request.banned:
        sys.modules[package] = None  # type: ignore[assignment]
    if request.modules:
        sys.meta_path.insert(0, _Helpers(request, served))
    namespace.update(served)
    return _run_steps(request, namespace, served, announce)


def compile_step(step: Step) -> CodeType:
    mode = "eval" if step.output else "exec"
    with warnings.catch_warnings(action="ignore"):
        # Annotations are never evaluated, so one that names a missing import costs nothing.
        flags = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return compile("\n" * (step.line - 1) + step.code, step.label, mode, flags, True)


@cache
def _event_loop() -> Any:
    """One for the whole notebook, as in a kernel."""
    import asyncio

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


def _run(step: Step, namespace: dict[str, Any]) -> None:
    (code,) = statements_of(step.compiled) or [compile_step(step)]
    value = eval(code, namespace)
    if code.co_flags & inspect.CO_COROUTINE:
        value = _event_loop().run_until_complete(value)
    if value is not None and (shell := namespace["get_ipython"]()):
        shell.execution_count += step.output - shell.displayhook.prompt_count
        shell.displayhook.check_for_underscore()
        shell.displayhook.update_user_ns(value)


def _run_steps(
    request: Load, namespace: dict[str, Any], served: dict[str, Any], announce: Callable[[int], None] | None = None
) -> dict[int, BaseException]:
    values = {name: pickle.loads(data) for name, data in request.values.items()}
    # The kit is banned, and a call of its checks inside a loop or a helper must not stop that.
    provided: dict[str, Any] = dict.fromkeys((*CHECKS, "get_ipython"), lambda *args, **keywords: None)
    provided[RUN_FILE] = partial(_run_file, request, namespace, served)
    stand_ins = dict(served)
    namespace.update(values)
    errors: dict[int, BaseException] = {}
    ended_cell = None
    for index, step in enumerate(request.steps):
        if step.label == ended_cell:
            continue
        if step.risky and announce:
            announce(index)
        namespace.update({name: value for name, value in provided.items() if name not in namespace})
        # `from numpy import *` must not supply an answer such as `tanh`, nor replace one.
        from_library = step.star and step.star not in request.modules and not _is_beside(step.star)
        answers = {name: namespace.pop(name) for name in request.answers if from_library and name in namespace}
        try:
            _run(step, namespace)
        except BaseException as error:
            errors[index] = error
            is_banned = isinstance(error, ImportError) and str(error.name).partition(".")[0] in request.banned
            ended_cell = step.label if request.errors_end_cells and not is_banned else None
        for name in request.answers if from_library else ():
            namespace.pop(name, None)
        namespace.update(answers | values)
        for name, reference in served.items():
            if "." in name:
                serve_method(namespace, name, reference, _stand_in)
            elif name in namespace and namespace[name] is not stand_ins[name]:
                namespace[name] = stand_ins[name] = _stand_in(namespace[name], reference)
    return errors
