"""Inside a worker: run the chosen statements, to build the namespace that holds the answers."""

import builtins
import inspect
import linecache
import marshal
import pickle
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from chainrule.sandbox.protocol import Load, Step

_ABSENT = object()


def new_namespace() -> dict[str, Any]:
    # Not __main__, so that a script's main block stays out. Dataclasses look the module up by name.
    module = sys.modules["submission"] = ModuleType("submission")
    module.__file__ = str(Path("submission.py").absolute())
    return vars(module)


class _Helpers:
    """Makes `import helper` run the chosen statements of that module, in place of the whole file."""

    def __init__(self, request: Load) -> None:
        self._request = request

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._request.modules else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = str(Path(f"{module.__name__}.py").absolute())
        request = replace(self._request, steps=self._request.modules[module.__name__], values={})
        _run_steps(request, vars(module), {}, lambda step: None)


def _stand_in(own: Any, served: Callable[..., Any]) -> Callable[..., Any]:
    """The served function, called by the parameter names and defaults of the student's own."""
    try:
        signature = inspect.signature(own)
    except (TypeError, ValueError):
        return served

    def stand_in(*args: Any, **keywords: Any) -> Any:
        bound = signature.bind(*args, **keywords)
        bound.apply_defaults()
        return served(*bound.args)

    return stand_in


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)


def _is_beside(module: str) -> bool:
    """Whether a module lies in the student's folder, perhaps in a part that they put on the path."""
    roots = (Path(entry).absolute() for entry in sys.path)
    paths = (root.joinpath(*module.split(".")) for root in roots if root.is_relative_to(Path.cwd()))
    return any(
        "site-packages" not in path.parts and (path.is_dir() or path.with_suffix(".py").exists()) for path in paths
    )


def load(
    request: Load, namespace: dict[str, Any], served: dict[str, Any], announce: Callable[[int], None]
) -> dict[int, BaseException]:
    """Returns the error of each step that failed."""
    for label, text in request.sources.items():
        linecache.cache[label] = (len(text), None, text.split("\n"), label)
    for package in request.banned:
        sys.modules[package] = None  # type: ignore[assignment]
    if request.modules:
        sys.meta_path.insert(0, _Helpers(request))
    return _run_steps(request, namespace, served, announce)


def _run_steps(
    request: Load, namespace: dict[str, Any], served: dict[str, Any], announce: Callable[[int], None]
) -> dict[int, BaseException]:
    values = {name: pickle.loads(data) for name, data in request.values.items()}
    namespace.update(served | values)

    def run(step: Step) -> None:
        from_library = step.star and step.star not in request.modules and not _is_beside(step.star)
        watched = request.answers if from_library else step.binds
        before = {name: namespace.get(name, _ABSENT) for name in watched}
        try:
            exec(marshal.loads(step.code), namespace)
        finally:
            for name, old in before.items():
                # A library's `tanh` is nobody's answer, and a scratch `sum = 0` must not hide a function.
                was_code = _is_code(getattr(builtins, name, None) if old is _ABSENT else old)
                if from_library or (was_code and name not in request.values and not _is_code(namespace.get(name))):
                    namespace.pop(name, None) if old is _ABSENT else namespace.update({name: old})
                elif name in served and namespace[name] is not old:
                    namespace[name] = _stand_in(namespace[name], served[name])
            namespace.update(values)

    errors: dict[int, BaseException] = {}
    bound_at: dict[str, int] = {}
    waiting = list(range(len(request.steps)))
    while waiting:
        for index in waiting:
            step = request.steps[index]
            if step.risky:
                announce(index)
            try:
                run(step)
            except BaseException as error:
                errors[index] = error
            else:
                errors.pop(index, None)
                bound_at.update(dict.fromkeys(step.binds, index))
        # In a reordered notebook, a statement can come before what it needs.
        early = [
            index
            for index, error in errors.items()
            if isinstance(error, NameError)
            and all(bound_at.get(name, -1) < index for name in request.steps[index].binds)
        ]
        waiting = early if len(early) < len(waiting) else []
    return errors
