"""What an instructor reads while a class is graded, and afterwards."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import mean, median

from chainrule.grading.store import Store
from chainrule.report.terminal import inert
from chainrule.result import Results

_LISTED = 30


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[], object]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread, since the graders are forked after this.
    with tqdm(total=total, unit=" submissions", leave=False) as bar:
        yield bar.update


def summary_text(results: Results, store: Store) -> str:
    everyone = results.submissions
    scores = [result.score for result in everyone if result.score is not None]
    lines = [f"{results.assignment}: graded {len(scores)} of {len(everyone)} on {results.cases} cases."]
    if results.cases == "public":
        lines.append("There is no course directory with its source here, so no hidden cases were used (see --course).")
    if scores:
        lines.append(f"Mean {mean(scores):.1f} and median {median(scores):g}, out of {everyone[0].max_score:g}.")
    if doubtful := [result for result in everyone if result.needs_human]:
        lines += ["", f"Needs a human ({len(doubtful)}):"]
        lines += [f"  {each.student}: {' '.join(each.needs_human)}".replace("\n", " ") for each in doubtful[:_LISTED]]
        lines += [f"  and {len(doubtful) - _LISTED} more, in the report"] * (len(doubtful) > _LISTED)
    lines += ["", f"Grades:    {store.grades}", f"Feedback:  {store.folder / 'feedback'}", f"Report:    {store.report}"]
    return inert("\n".join(lines))
