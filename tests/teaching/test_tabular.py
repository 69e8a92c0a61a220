import numpy as np
import openpyxl
import pytest

from chainrule.errors import UserError
from chainrule.teaching.tabular import load_magic, load_table

STARS = "T,radius,class\n3042,0.15,dwarf\n3600,1240.5,giant\n2800,-0.16,dwarf\n3450,1025,giant\n"
VALUES = [[3042, 3600, 2800, 3450], [0.15, 1240.5, -0.16, 1025]]
EUROPEAN = STARS.replace(",", ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(text, label="class", *args, **options):
        (tmp_path / "stars.csv").write_bytes(text.encode())
        return load_table(tmp_path / "stars.csv", label, *args, **options)

    return load


def test_magic_has_samples_as_columns():
    train, test = load_magic()
    assert (train.X.shape, test.X.shape) == ((10, 15124), (10, 3781))
    assert train.class_names == ("hadron", "gamma")
    # Gamma showers point at the source, so names, features and labels belong together.
    alpha = test.X[test.feature_names.index("alpha")]
    assert np.median(alpha[test.labels == 1]) < 15 < 40 < np.median(alpha[test.labels == 0])


@pytest.mark.parametrize(
    "text",
    [
        STARS,
        "\ufeff" + STARS.replace("\n", "\r\n"),
        "Stars, 2026\n\n" + STARS + ",,\n",
        STARS.replace(",", "\t"),
        STARS.replace("class", " Class ").replace("-", "\N{MINUS SIGN}"),
        STARS.replace("1240.5", '"1,240.5"').replace("3042", '"3,042"'),
        STARS.replace("0.15", "1.5E-01").replace("1025,giant", "1025,Giant"),
        EUROPEAN,
        EUROPEAN.replace("1240,5", "1.240,5").replace("3042", "3.042").replace("3600", "3\u202f600"),
        "".join(f"{index or ''},{line}\n" for index, line in enumerate(STARS.splitlines())),
    ],
)
def test_the_same_table_however_it_is_saved(load, text):
    stars = load(text)
    assert stars.X.tolist() == VALUES
    assert stars.labels.tolist() == [0, 1, 0, 1]
    assert (stars.feature_names, stars.class_names) == (("T", "radius"), ("dwarf", "giant"))


def test_a_column_of_words_is_left_out_with_a_warning(load):
    with pytest.warns(UserWarning, match="left out 'name'"):
        assert load("name," + STARS.strip().replace("\n", "\nHD 12,")).X.tolist() == VALUES


def test_features_come_in_the_order_asked_for(load):
    assert load(STARS, "class", ["radius", "t"]).X.tolist() == VALUES[::-1]


def test_numbered_classes_sort_by_value(load):
    table = load("x,class\n1,10\n2,2\n3,10.0\n4,2\n")
    assert (table.labels.tolist(), table.class_names) == ([1, 0, 1, 0], ("2", "10"))


@pytest.mark.parametrize(("text", "point", "comma"), [("1,200", 1200, 1.2), ("1.200", 1.2, 1200)])
def test_an_ambiguous_number_needs_the_decimal_mark(load, text, point, comma):
    table = f"x;class\n{text};a\n950;a\n7;b\n8;b\n"
    with pytest.raises(UserError, match=f"line 2: {text} can be read in two ways"):
        load(table)
    assert [load(table, decimal=mark).X[0, 0] for mark in ".,"] == [point, comma]


def test_incomplete_rows_are_skipped_only_on_request(load):
    text = STARS + "5000,NaN,dwarf\n6000,2,\n"
    with pytest.raises(UserError, match="line 6: 'radius' has no value"):
        load(text)
    assert load(text, skip_incomplete=True).X.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (STARS.replace("1025", "1025 km"), (), "line 5: 'radius' holds '1025 km', which is not a number"),
        (STARS.replace("1025", "inf"), (), "line 5: 'radius' holds 'inf'"),
        (STARS.replace("1025", '"10,25"'), (), "line 5: .* Use one mark throughout"),
        (STARS + "12892,2265.49,Total\n", (), "line 6: no other row has the class 'Total'"),
        (STARS.replace("giant", "dwarf"), (), "needs two classes"),
        (STARS, ("T", ["radius"]), "not a column of classes"),
        (STARS, ("class", ["class"]), "cannot be a feature"),
        (STARS, ("class", ["mass"]), "no column 'mass'"),
        (STARS, ("kind",), "column 'kind'"),
        ("T,class\n", (), "no complete row"),
    ],
)
def test_a_refusal_names_the_cause(load, text, arguments, message):
    with pytest.raises(UserError, match=message):
        load(text, *arguments)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match="There is no file .*absent.csv"):
        load_table(tmp_path / "absent.csv", "class")


def test_holding_out_shares_every_class_of_a_sorted_table(load):
    train, test = load("x,class\n" + "".join(f"{x},{'ab'[x >= 20]}\n" for x in range(22))).hold_out()
    assert (np.bincount(train.labels).tolist(), np.bincount(test.labels).tolist()) == ([16, 1], [4, 1])
    assert sorted([*train.X[0], *test.X[0]]) == list(range(22))
    assert all((part.labels == (part.X[0] >= 20)).all() for part in (train, test))


def numbered(heading, values):
    rows = (f"{value},{index % 3}.5,{'ab'[index < 5]}\n" for index, value in enumerate(values))
    return f"{heading},x,class\n" + "".join(rows)


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("ID", range(0, 70, 7)),
        ("patientId", [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]),
        ("objid", ["1.23765E+18"] * 10),
        ("Sample no.", range(100, 130, 3)),
        ("Unnamed: 0", range(0, 20, 2)),
        ("star", [3, 1, 2, 4, 5, 6, 7, 8, 10, 9]),
    ],
)
def test_an_id_is_no_feature_unless_asked_for(load, heading, values):
    with pytest.warns(UserWarning, match=f"left out '{heading}'"):
        assert load(numbered(heading, values)).feature_names == ("x",)
    assert load(numbered(heading, values), "class", [heading, "x"]).feature_names == (heading, "x")


@pytest.mark.parametrize(
    ("heading", "values"),
    [("acid", range(0, 70, 7)), ("refractive index", np.linspace(1, 2, 10)), ("ring number", [1, 2] * 5)],
)
def test_a_measurement_is_not_taken_for_an_id(load, heading, values):
    assert load(numbered(heading, values)).feature_names == (heading, "x")


def test_an_accent_is_one_letter_however_it_is_stored(load):
    table = load("x,espe\u0300ce\n5,géante\n2,ge\u0301ante\n9,naine\n4,naine\n", "espèce")
    assert (table.labels.tolist(), table.class_names) == ([0, 0, 1, 1], ("géante", "naine"))


def test_a_workbooks_numbers_have_no_decimal_mark_to_mistake(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "class"], ["0,5", 1], [1.234, 1], [1e-7, 2], [3000, 2]):
        book.active.append(row)
    book.save(tmp_path / "stars.xlsx")
    table = load_table(tmp_path / "stars.xlsx", "class")
    assert (table.X.tolist(), table.class_names) == ([[0.5, 1.234, 1e-7, 3000]], ("1", "2"))
