"""Tables as people and spreadsheets save them."""

import pytest

from navmetrics_ros.exchange import table
from navmetrics_ros.exchange.table import TableError, read_table


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "pairs.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_table(path, required=["start_x"]))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "start_x,y\n1.5,-2\n",
        "\ufeffstart_x,y\r\n1.5,-2\r\n",
        "start_x;y\r1,5;-2",
        "start_x\ty\n1,5\t\u22122\n",
        "sep=|\nstart_x|y\n1.5|-2\n",
        ' Start X , Y ,\n"1,5", -2 ,\n',
        "Pairs, March;\n\nstart_x;y\n;\n15E-1;-2\n;\n\n",
    ],
)
def test_forms_of_one_table(read, content):
    (row,) = read(content)
    assert row.columns == ("start_x", "y")
    assert (row.number("start_x"), row.number("y")) == (1.5, -2)


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("start_x,y\n1.234,1", 1.234),
        ("start_x;y\n1,234;1", 1.234),
        ("start_x;y\n1.234;0.5", 1.234),
        ('start_x,y\n"1,234","0,5"', 1.234),
        ('start_x,y\n"1,234.5",1', 1234.5),
        ("start_x;y\n1.234,5;1", 1234.5),
        ("start_x;y\n1\u202f234;1", 1234),
        ("start_x,y\nNaN,1", None),
        ("start_x,y\n,1", None),
    ],
)
def test_numbers(read, content, value):
    assert read(content)[0].number("start_x") == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('start_x,y\n"1,234",1', "row 2, column start_x: '1,234' could be"),
        ("start_x;y\n\n1.234;0,5", "row 3, column start_x: '1.234' could be"),
        ("start_x\n1_0", "not a number"),
        ("start_x\ninf", "not a number"),
        ("start_x\n1e999", "too large"),
        ("start_x,y\n1,5,2,5", "row 2: 4 cells under 2"),
        ('start_x,y\n1,"open\n2,b\n', "row 2: .*quote"),
        ("start_x,Start X\n1,2", "two columns"),
        ("x,y\n1,2", "no column start_x; row 1 has: x, y"),
        ("", "no header"),
        ("start_x\n1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(TableError, match=f"pairs.csv.*{message}"):
        read(content)[0].number("start_x")


def test_text_and_lines(read):
    first, second = read('start_x,note\n1,"two\nlines"\n2\n')
    assert (first.line, first.text("note")) == (2, "two\nlines")
    assert (second.line, second.text("note"), second.text("absent")) == (4, None, None)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_TABLE_BYTES", 5)
    with pytest.raises(TableError, match="over the limit"):
        read("start_x\n1\n")
