"""The branches that only Windows takes. scripts/wine.sh runs the kit on its real Python."""

import ntpath
import os
import sys
import zipfile
from pathlib import Path

import pytest

from chainrule import files
from chainrule.course import Course
from chainrule.submission.archive import extract


@pytest.mark.parametrize(
    ("name", "unpacked"),
    [
        ('is it "right"?.ipynb', "is it _right__.ipynb"),
        ("aux.py", "_aux.py"),
        ("COM1/a.py", "_COM1/a.py"),
        (".. /Jr./a.py", ".._/Jr_/a.py"),
        ("conv 课.py", "conv 课.py"),
    ],
)
def test_a_name_that_windows_forbids_is_unpacked_under_another(tmp_path, monkeypatch, name, unpacked):
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr(name, "work")
    monkeypatch.setattr(sys, "platform", "win32")
    extract(tmp_path / "work.zip", tmp_path / "out")
    assert (tmp_path / "out" / unpacked).read_bytes() == b"work"


def test_a_file_that_is_open_elsewhere_is_waited_for_and_then_named(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 23, Path.replace

    def unless_open(new, path):
        if refusals:
            raise refusals.pop()
        replace(new, path)

    (table := tmp_path / "grades.csv").write_bytes(b"old")
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(files, "_PAUSE", 0)
    monkeypatch.setattr(Path, "replace", unless_open)
    with pytest.raises(PermissionError, match=r"close it.*grades\.csv"):
        files.write_whole(table, "new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
    files.write_whole(table, "new")
    assert table.read_bytes() == b"new"


def test_a_path_on_another_drive_stays_whole(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    assert files.path_from(Path("C:/course"), Path("C:/course/graded")) == Path("graded")
    assert files.path_from(Path("C:/course"), Path("D:/graded")) == Path("D:/graded").absolute()


def test_the_seed_is_made_on_a_drive_without_hard_links(tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise OSError("Incorrect function")

    monkeypatch.delenv("CHAINRULE_SEED", raising=False)
    monkeypatch.setattr(os, "link", refuse)
    assert len(seed := Course(tmp_path).seed()) == 32
    assert Course(tmp_path).seed() == seed
