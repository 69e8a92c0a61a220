import csv
import io
import shutil
import zipfile

import pytest

from chainrule.cli import main
from support import ROOT, store_scores

ID = "00-warmup"


class Desk:
    """An instructor's course directory."""

    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())
        return name

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def run(self, *args, code=0):
        actual, printed = main(list(args)), self.capsys.readouterr()
        assert actual == code, printed
        return printed.out + printed.err

    def collect(self, files, roster=None, code=0, day=1):
        with zipfile.ZipFile(self.root / "in.zip", "w") as zipped:
            for name, text in files.items():
                zipped.writestr(zipfile.ZipInfo(name, (2024, 10, day, 0, 0, 0)), text)
        listed = ["--roster", self.write("roster.csv", roster)] if roster else []
        return self.run("collect", "warmup", "in.zip", *listed, code=code)

    def work(self, name="warmup.ipynb"):
        return {path.parts[-3]: path.read_text() for path in self.root.glob(f"submitted/[!.]*/{ID}/{name}")}

    def earlier(self):
        return sorted(path.read_text() for path in self.root.glob("submitted/.earlier/**/*.ipynb"))

    def results(self, scores, **options):
        store_scores(self.root, ID, scores, **options)

    def export(self, *args, fields=("status", "score")):
        self.run("export", "warmup", *args)
        rows = csv.DictReader(io.StringIO(self.read("graded/grades.csv")))
        return {row["student"]: tuple(row[field] for field in fields) for row in rows}

    def fill(self, sheet, *args, code=0):
        self.said = self.run("export", "warmup", *args, "--into", self.write("lms.csv", sheet), code=code)
        assert self.read("lms.csv") == sheet
        return self.read("graded/lms-filled.csv") if code < 2 else None


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    for folder in (f"source/{ID}", f"assignments/{ID}", "solutions"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "course.toml").write_text('timezone = "Europe/London"\n')
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path, capsys)
