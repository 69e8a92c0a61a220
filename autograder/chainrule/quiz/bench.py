"""Running excerpts: a student's in a confined worker, and the reference's here."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from chainrule.diagnosis.code import BANNED
from chainrule.quiz import tracer
from chainrule.quiz.excerpts import Excerpt, Listing
from chainrule.quiz.inputs import Inputs, Variables, as_code, redrawn
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.protocol import Run
from chainrule.sandbox.session import Code, Session, Stopped
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.suite.arguments import encode_arguments
from chainrule.suite.declare import Case, Exercise
from chainrule.trials import read_outcomes
from chainrule.values import find_function, name_function, pack, unpack

_SECONDS, _MAX_TIMEOUTS = 1, 3
_MAX_LINES, _MAX_WIDTH = 12, 130
Tracer = Callable[..., Any]
"""Calls a function of `tracer` by its name, and gives None if that fails."""


class Ran(msgspec.Struct, array_like=True):
    value: Any
    effort: int
    shapes: list[tuple[int, int, int, tuple[int, ...]]]
    """The line, first column and end of an expression, and the shape that it always had."""


@cache
def _tracer_code() -> Program:
    return Program([Cell("code", Path(tracer.__file__).read_text("utf-8"), 0)])


@contextmanager
def in_a_worker(launcher: Launcher) -> Iterator[Tracer]:
    program, timeouts = _tracer_code(), 0

    def call(name: str, *args: Any) -> Any:
        nonlocal timeouts
        try:
            if timeouts < _MAX_TIMEOUTS:
                session.begin()
                case = Case(**{str(place): value for place, value in enumerate(args)})
                reply = session.run(Run(name, encode_arguments([case])))
                return unpack(read_outcomes(reply.outcomes, 1)[0].value)
        except Stopped as stop:
            timeouts += stop.reason == "time"
        except ValueError:
            session.close()
        return None

    with Session(launcher, Code(program.statements, banned=BANNED), _SECONDS) as session:
        yield call


def in_this_process(name: str, *args: Any) -> Any:
    """Only for the course's own code."""
    return unpack(pack(getattr(tracer, name)(*unpack(pack(list(args), name_function), find_function))))


@dataclass(frozen=True)
class Sample:
    """An excerpt, and what its variables held in a real call."""

    excerpt: Excerpt
    variables: Variables


@dataclass
class Bench:
    program: Program
    exercises: Mapping[str, Exercise]
    inputs: Mapping[str, Inputs]
    given: Collection[str]
    """The dumps of the functions that came with the lesson."""
    trace: Tracer
    random: Random
    _samples: dict[tuple[str, bool], list[Sample]] = field(default_factory=dict)
    _excerpts: dict[str, list[Excerpt]] = field(default_factory=dict)

    def samples(self, name: str, wide: bool) -> list[Sample]:
        if (name, wide) not in self._samples:
            self._samples[name, wide] = list(self._survey(name, wide))
        return self._samples[name, wide]

    def _survey(self, name: str, wide: bool) -> Iterator[Sample]:
        exercise = self.exercises[name]
        if name not in self._excerpts:
            found = Listing(self.program, name, exercise.value).excerpts(
                self.exercises.keys() - {name}, self.given, self.random
            )
            self._excerpts[name] = list(filter(_fits_the_page, found))
        if not (excerpts := self._excerpts[name]):
            return
        if (symbols := excerpts[0].listing.symbols) is not None:
            yield from (Sample(excerpt, dict.fromkeys(symbols, 2.0)) for excerpt in excerpts if name not in symbols)
            return
        if not (cases := self.inputs[name].wide if wide else self.inputs[name].tiny):
            return
        wanted: dict[int, list[str]] = {}
        for excerpt in excerpts:
            wanted.setdefault(excerpt.line, []).extend(excerpt.variables)
        args, source = list(self.random.choice(cases).args.values()), excerpts[0].listing.source
        seen = self.trace("survey", source, global_of(name), exercise.probe, args, wanted)
        if seen is None:  # It hung or crashed, which is waited for once.
            excerpts.clear()
        for excerpt in excerpts:
            try:
                variables = {variable: seen[excerpt.line][variable] for variable in excerpt.variables}
                as_code(redrawn(variables, self.random))
            except (LookupError, TypeError, ValueError):
                continue
            if variables:
                yield Sample(excerpt, variables)

    def run(
        self, excerpt: Excerpt, given: str, change: tuple[int, str] | None = None, by_hand: bool = True
    ) -> Ran | None:
        """`change` is the index of a line, and what to put in its place."""
        lines = list(excerpt.lines)
        if change:
            index, text = change
            lines[index] = lines[index].removesuffix(lines[index].lstrip()) + text
        try:
            return msgspec.convert(self.trace("run", "\n".join(lines), given, excerpt.call, by_hand), Ran)
        except msgspec.ValidationError:
            return None


def _fits_the_page(excerpt: Excerpt) -> bool:
    """Code that draws random numbers is left out too, since nobody can follow it by hand."""
    lines = excerpt.lines
    return len(lines) <= _MAX_LINES and all(len(line) <= _MAX_WIDTH and "random" not in line for line in lines)
