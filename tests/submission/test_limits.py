"""Work past a stated limit is refused with its cause, within a cap on memory."""

import json
import sys
import zipfile

import pytest

from support import definitions, graded, notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
RIGHT = "\n".join(definitions("00-warmup").values())


def write_zip(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in entries:
            with archive.open(name, "w") as entry:
                entry.writelines(chunks)
    return path


def test_each_limit(tmp_path):
    import resource

    (folder := tmp_path / "class").mkdir()
    with (folder / "size.ipynb").open("wb") as sparse:
        sparse.truncate(4 << 30)
    (folder / "code.py").write_text("x = 1\n" * 200_000)
    (folder / "cells.ipynb").write_text(notebook(*["x"] * 10_001))
    (folder / "nesting.ipynb").write_text('{"cells": [], "other": ' + "[" * 200_000)
    write_zip(folder / "bomb.zip", [("a.py", [bytes(1 << 20)] * 513)])
    write_zip(folder / "entries.zip", [(f"{number}.txt", []) for number in range(10_001)])
    write_zip(folder / "depth.zip", [("a/" * 40 + "a.py", [RIGHT.encode()])])
    inner = write_zip(tmp_path / "inner.zip", [("a.py", [RIGHT.encode()])])
    for _ in range(5):
        write_zip(inner, [("inner.zip", [inner.read_bytes()])])
    inner.rename(folder / "zips.zip")

    (outside := tmp_path / "outside.py").write_text(RIGHT, "utf-8")
    (folder / "link.py").symlink_to(outside)
    (folder / "linked").mkdir()
    (folder / "linked/work.py").symlink_to(outside)
    with zipfile.ZipFile(folder / "zipped-link.zip", "w") as archive:
        link = zipfile.ZipInfo("work.py")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside))
    (folder / "fine.py").write_text(RIGHT, "utf-8")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (700 << 20,) * 2)

    results = graded("00-warmup", folder, preexec_fn=cap)
    assert results.pop("fine")["score"] == 3
    causes = {
        "size": "larger than 128 MB",
        "code": "more than 1 MB of code",
        "cells": "more than 10,000 cells",
        "nesting": "not a readable notebook",
        "bomb": "more than 512 MB",
        "entries": "more than 10,000 files",
        "depth": "more than 32 deep",
        "zips": "more than 4 zip files",
        "link": "links are not followed",
        "linked": "holds no notebook",
        "zipped-link": "holds no notebook",
    }
    assert results.keys() == causes.keys()
    for student, cause in causes.items():
        assert (results[student]["status"], results[student]["score"]) == ("unreadable", None), json.dumps(results)
        assert cause in results[student]["message"]
