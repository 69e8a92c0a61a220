"""One mistake costs once: judging failed answers again, with references in place of the answers that they use."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from chainrule.judge.criteria import Criteria
from chainrule.result import ExerciseResult
from chainrule.submission.statement import global_of

Verdicts = dict[str, ExerciseResult]
Uses = dict[str, list[str]]


def _sharing_a_worker(uses: Uses) -> Iterator[tuple[list[str], list[str]]]:
    """Groups of answers, and what to serve them. None is judged in a worker in which it is itself replaced."""
    waiting = {name: used for name, used in uses.items() if used}
    while waiting:
        group: list[str] = []
        served: list[str] = []
        for name, used in list(waiting.items()):
            if name not in served and set(used).isdisjoint(group):
                group.append(name)
                served += waiting.pop(name)
        yield group, list(dict.fromkeys(served))


def _broken(used: list[str], own: Verdicts) -> list[str]:
    """Those that do not pass. The methods of a class go together, since each reads what another has stored."""
    failing = {global_of(helper) for helper in used if own[helper].status != "passed"}
    return [helper for helper in used if global_of(helper) in failing]


class RetryWithReferences(Struct, frozen=True):
    criteria: Criteria
    attempt: Callable[[list[str], list[str]], Verdicts]
    """Judges some answers, with the references for others."""

    def retry(self, own: Verdicts, uses: Uses) -> Verdicts:
        """`uses` holds each failed answer, and the others that it rests on."""
        broken = {name: _broken(used, own) for name, used in uses.items()}
        results = own | {
            name: again
            for name, again in self._again(broken)
            if again.status == "not_graded" or again.score >= own[name].score
        }
        # A helper can pass and still trip up its caller, say by returning a list where an array would do.
        unexplained = {
            name: used
            for name, used in uses.items()
            if used != broken[name] and results[name].status == "failed" and not self._is_known(results[name])
        }
        return results | {name: again for name, again in self._again(unexplained) if again.score > results[name].score}

    def _again(self, uses: Uses) -> Iterator[tuple[str, ExerciseResult]]:
        for group, served in _sharing_a_worker(uses):
            # An error's text could quote a served value, which is an answer.
            quotable = not any(self.criteria.suite.exercises[name].value for name in served)
            for name, again in self.attempt(group, served).items():
                note = f"Graded with a right {' and '.join(f'`{helper}`' for helper in uses[name])} in place of yours."
                shown = again if quotable or again.status != "failed" else self._unquoted(again)
                yield name, replace(shown, advice=[note], graded_with=uses[name])

    def _is_known(self, result: ExerciseResult) -> bool:
        entry = self.criteria.public.get(result.name)
        return entry is not None and any(mistake.id == result.mistake for mistake in entry.mistakes)

    def _unquoted(self, result: ExerciseResult) -> ExerciseResult:
        """Only the first line of a known mistake is sure to be the author's text and nothing else."""
        if self._is_known(result):
            return replace(result, message=result.message.partition("\n")[0])
        return replace(result, mistake=None, message="This is wrong even apart from the answers that it uses.")
