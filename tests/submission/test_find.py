"""Finding the students in a source, and noticing when their work changes."""

import os
import shutil

from chainrule.submission.find import Submission, submission_digest


def test_the_digest_is_of_names_and_content_alone(tmp_path):
    folder = tmp_path / "s001"
    (folder / "old").mkdir(parents=True)
    for name in ("hw.py", "old/hw.py", "timestamp.txt"):
        (folder / name).write_text(name)
    before = submission_digest(Submission("s001", folder))

    copy = shutil.copytree(folder, tmp_path / "elsewhere" / "hw")
    os.utime(copy / "hw.py", (0, 0))
    (copy / "timestamp.txt").write_text("2026-10-01 12:00:00 UTC")
    seen = [submission_digest(Submission("s001", copy))]
    assert seen == [before]

    for change in (
        lambda: (copy / "hw.py").write_text("edited"),
        lambda: (copy / "hw.py").rename(copy / "hw2.py"),
        lambda: (copy / "old/timestamp.txt").write_text("data"),
    ):
        change()
        seen.append(submission_digest(Submission("s001", copy)))
    assert len(set(seen)) == 4
