import csv
import io
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule import tables
from chainrule.errors import UserError
from chainrule.lms.people import Person
from chainrule.lms.roster import read_roster
from chainrule.tables import number, read_table


def saved(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n007,Zoë One\ns2,Two\n",
        "\ufeffID;Name\r\n007;Zoë One\r\ns2;Two",
        "sep=;\nid;name\n007;Zoë One\ns2;Two\n",
        " Student_ID \t Full Name\r007\t Zoë One \r\rs2\tTwo\r",
        'Physics 2, autumn, week 1;\n;\n"id";"name"\n007;"Zoë One"\n;\ns2;Two;;\n',
        "last_name,first_name,id\nOne,Zoë,007\nlast_name,first_name,id\nTwo,,s2\n",
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_roster(saved(tmp_path, text)) == [Person("007", "Zoë One"), Person("s2", "Two")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nid\ns1\n\nS1\n", "line 6: the id 'S1' is also on line 4"),
        ("id\n../s1\n", "cannot name a folder"),
        ("id\nNUL\n", "cannot name a folder"),
        ("id\n1.23457E+11\n", "rounded"),
        ("id,name\n,One\n", "line 2: this row has no id"),
        ("id,name\ns1,One, A\n", "line 2: more cells"),
        ('id,name\ns1,"One\ns2,Two\n', "line 2: a quotation mark"),
        ("id,ID\n1,2\n", "two columns"),
        ("s1\ns2\n", "no header row with a column 'id'"),
        ("id\n", "nobody"),
        ("", "empty"),
        (b"PK\x03\x04", "workbook"),
        (b"\xd0\xcf\x11\xe0 locked", "workbook"),
        (b"id\n\x81\x8d", "not UTF-8, UTF-16 or Windows-1252"),
    ],
)
def test_a_faulty_roster_names_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_roster(saved(tmp_path, content))


def test_ids_that_were_saved_as_floats_are_whole_numbers(tmp_path):
    assert read_roster(saved(tmp_path, "id\n4001.0\na.0\n")) == [Person("4001"), Person("a.0")]


def test_the_size_limit_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_MEGABYTES", 1)
    with pytest.raises(UserError, match="larger than 1 MB"):
        read_table(saved(tmp_path, "x\n" * 600_000))


def test_numbers_under_a_title(tmp_path):
    table = read_table(saved(tmp_path, "Run 3, May, north hall\nx;y\n1,5;-2e3\n"))
    assert table.header == ["x", "y"]
    assert [number(cell) for cell in table.rows[0].cells] == [1.5, -2000]
    assert [number(cell) for cell in ("", "nan", "1e999", "1,234.5", "1_0")] == [None] * 5


def test_rewriting_keeps_every_other_byte(tmp_path):
    text = '\ufeffTitle\r\nid;"a";b\r\n\r\n 1 ;"two\nlines";"x"\r\n2\r\n3; ;'
    table = read_table(saved(tmp_path, text), "id")
    assert table.rewritten({}) == text
    changes = {row.line: {2: new} for row, new in zip(table.rows, ["1,5", "a;b", "0"])}
    assert table.rewritten(changes) == '\ufeffTitle\r\nid;"a";b\r\n\r\n 1 ;"two\nlines";"1,5"\r\n2;;"a;b"\r\n3; ;0'


cells = st.text('ab,;\t"\n é', max_size=5).map(str.strip)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t"), cells)
def test_a_rewritten_table_reads_back(tmp_path_factory, pairs, separator, new):
    rows = [[str(index), *pair] for index, pair in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "x", "y"], *rows])
    folder = tmp_path_factory.getbasetemp()
    table = read_table(saved(folder, text.getvalue()), "id")
    assert [row.cells for row in table.rows] == rows
    rows[0][1] = new
    again = read_table(saved(folder, table.rewritten({table.rows[0].line: {1: new}})), "id")
    assert [row.cells for row in again.rows] == rows


SAVED_AS = [("", "utf-8"), ("\ufeff", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]


@pytest.mark.parametrize(("mark", "encoding"), [*SAVED_AS, ("", "utf-16-le")])
@pytest.mark.parametrize("name", ["Zoë", "é", "Ægir Þórsson", "O’Neil – €", "Müßig Ñ", "½ µm² °C", "ÀÉÎÕÜ àéîõü"])
def test_an_encoding_is_read_and_written_back(tmp_path, mark, encoding, name):
    text = f"{mark}id\tname\tgrade\r\ns1\t{name}\t\r\n"
    table = read_table(saved(tmp_path, text.encode(encoding)), "id")
    assert table.rows[0].cells == ["s1", name, ""]
    assert table.saved_with({2: {2: "7"}}) == text.replace("\t\r", "\t7\r").encode(encoding)


@given(st.text(st.characters(categories=["L", "S"]), min_size=1, max_size=12))
def test_utf8_is_never_taken_for_a_code_page(tmp_path_factory, name):
    text = f"id,name\ns1,{name}\n"
    assert read_table(saved(tmp_path_factory.getbasetemp(), text), "id").text == text


def test_a_workbook_is_read_and_keeps_its_other_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Class")
    for row in ([], [None, "Autumn"], [None, "id", "name", "grade"], [None, 20260001, "Zoë"], [None, "007", "Two", 1]):
        sheet.append(row)
    sheet["F5"] = "=D5*2"
    book.save(path := tmp_path / "class.xlsx")
    assert read_roster(path) == [Person("20260001", "Zoë"), Person("007", "Two")]
    table = read_table(path, "id")
    copy = openpyxl.load_workbook(io.BytesIO(table.saved_with({table.rows[0].line: {table.column("grade"): "7,5"}})))
    sheet["D4"] = 7.5
    assert [list(sheet.values) for sheet in copy] == [list(sheet.values) for sheet in book]
    sheet["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(UserError, match="1,048,576 rows by 16,384 columns"):
        read_roster(path)


def test_readers_are_imported_only_when_needed():
    code = "import sys, chainrule.tables; print({'openpyxl', 'python_calamine', 'charset_normalizer'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
