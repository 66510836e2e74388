import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.io.formats import cells, tables
from pingfield.io.formats.tables import read_table


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(tmp_path / "table.csv")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0,1.5\n10,-2.25\n20,3\n",
        "\ufeffa;b\r\n0;1,5\r\n10;-2,25\r\n20;3",
        "Cast 12, 2024\n\na\tb\n0\t1.5\n\t\n10\t−2.25\n20\t3\n\n",
        "# a b\n  0   1.5D0\n 10  -2.25\n% a comment\n 20   3\n",
        '"a","b"\n"0","1.5"\n"10","-2.25"\n"20","3"\n',
        "Title,,,\n,a,b,\n,0,1.5,\n,,,\n,10,-2.25,\n,20,3,\n",
        "a | b\r0 | 1.5\r10 | -2.25\r20 | 3\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert table.names == ("a", "b")
    np.testing.assert_array_equal(table.values, [[0, 1.5], [10, -2.25], [20, 3]])


@pytest.mark.parametrize("above", ["x", "Ping of 3 May\nx", "Ping\n\nx", "# Ping\nx", "x\n(Pa)"])
def test_a_lone_column_may_have_a_name_a_title_and_a_unit(tmp_path, above):
    assert read(tmp_path, f"{above}\n1\n2\n3\n").values.tolist() == [[1], [2], [3]]


def test_complex_numbers_gaps_and_columns_of_text(tmp_path):
    table = read(tmp_path, "day,x\nMon,1+2i\nTue,\nWed,(3-1e-1j)\n")
    np.testing.assert_array_equal(table.values[:, 1], [1 + 2j, np.nan, 3 - 0.1j])
    assert np.isnan(table.values[:, 0]).all()
    assert table.lines[2] == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,4\n5,oops\n7,8\n", "line 4: 'oops' is not a number"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: 3 cells"),
        ("a;b\n1;1,500\n2;1,501\n", "decimals or thousands"),
        ("a;b\n126;5\n1.304;7\n", "the point in 1.304 could mark decimals or thousands"),
        ('a,b,c\n1,"North\nsite",2\n3,North,4\n5,North,6\n', "line 2: a line break inside"),
        ("a,b\nabout 1,2\n3,4\n5,6\n", "line 2: 'about 1' is not a number"),
        ("a,b\n1,2\n3,(4.0)\n5,(6.0)\n7,8\n9,1\n", r"line 3: '\(4.0\)' is not a number"),
        ("x (Pa)\noops\n1\n2\n3\n", "line 2: 'oops' is not a number"),
        ("0.5x\n1\n2\n3\n", "line 1: '0.5x' is not a number"),
        ("a,b\n", "no rows of numbers"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@given(
    st.sampled_from([(300, 2), (2, 300), (1, 300), (300, 1)]),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", "."), (", ", ".")]),
    st.sampled_from(["\n", "\n\n", "\n# a comment\n"]),
)
def test_blocks_and_long_lines_change_nothing(tmp_path_factory, shape, marks, between):
    assume(shape[1] > 1 or marks[1] == ".")
    values = np.random.default_rng(0).normal(size=shape).round(5)
    values[-1, -1] = np.nan
    rows = (marks[0].join(str(v).replace(".", marks[1]) for v in row) for row in values)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "BLOCK_CHARACTERS", 100)
        patch.setattr(tables, "BLOCK_CHARACTERS", 100)
        patch.setattr(tables, "_GLANCE", 50)
        table = read(tmp_path_factory.mktemp("table"), between.join(rows))
    np.testing.assert_array_equal(table.values, values)
    assert table.lines[-1] == 1 + between.count("\n") * (len(values) - 1)
    assert not table.empty_lines


@pytest.mark.parametrize("cells_in_row", [1, 4, 400_000])
def test_a_table_costs_less_than_five_times_its_size(tmp_path, cells_in_row):
    path = tmp_path / "table.csv"
    path.write_text((",".join(["-0.1234567891"] * cells_in_row) + "\n") * (400_000 // cells_in_row))
    tracemalloc.start()
    read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * path.stat().st_size


@pytest.mark.parametrize(
    "text",
    ["1" + "," * 999 + "\n" + "1,\n" * 9999, "1\n" * 10**6 + "1+2i\n"],
    ids=["empty", "complex"],
)
def test_a_table_that_would_swell_in_memory_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="would fill the memory"):
        read(tmp_path, text)
