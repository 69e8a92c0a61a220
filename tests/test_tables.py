import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule import tables
from chainrule.errors import UserError
from chainrule.lms.roster import Person, read_roster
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
        ("id\nZoë".encode("cp1252"), "not UTF-8"),
        ("id\ns1".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_faulty_roster_names_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_roster(saved(tmp_path, content))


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
