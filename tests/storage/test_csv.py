import gzip

import pytest

from fcerr_spark.storage.csv_header import HEAD_BYTES

pytestmark = pytest.mark.portable
FOLDER = "forecasts: {path: t}\n"
FILLER_ROWS = HEAD_BYTES // 8
FILLER = "g,y,f\n" + "aaa,1,1\n" * FILLER_ROWS


def test_files_as_people_save_them_give_the_clean_files_rows(project):
    files = {
        "clean.csv": "g,y,f\nZürich,10,8\n",
        "reordered.csv": "f,note,g,y\n8,,Zürich,10\n",
        "excel.csv": "\ufeffSales, by store;;\r\n\r\nG;Y;F\r\nZürich;10;8\r\n;;\r\n",
        "hinted.csv": "sep=|\ng|y|f\nZürich|10|8",
        "padded.tsv": " g \t y \t f \n Zürich \t 10 \t 8 \n\n  \n",
        "quoted.csv": '\ufeff"g","y","f","note"\n"Zürich","10","8","two\nlines, ""quoted"""\n',
        "padded quotes.csv": '"g ","y","f"\n"Zürich ","10"," 8"\n',
        "old mac [1].csv": "g,y,f\rZürich,10,8\r",
        "trailing.csv": "g,y,f\nZürich,10,8,\n",
        "joined.csv": "g,y,f\n\ng,y,f\nZürich,10,8\n",
        "zipped.csv.gz": gzip.compress("g,y,f\nZürich,10,8\n".encode()),
    }
    for name, content in (files | {"no rows.csv": "g,y,f\n", "README.md": "notes"}).items():
        project.write(f"t/{name}", content)
    project.run(FOLDER + "groups: {by_g: [g]}")
    project.expect("by_g", {"g": "Zürich", "n": len(files), "n_missing_forecast": 0, "bias": -2.0})


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16"])
def test_another_encoding_is_refused_until_it_is_named(project, encoding):
    project.write("t.csv", "g,y,f\nZürich €,10,8\n".encode(encoding))
    project.refuses("", "t.csv", "encoding")
    project.run(f"forecasts: {{path: t.csv, options: {{encoding: {encoding}}}}}\ngroups: {{by_g: [g]}}")
    project.expect("by_g", {"g": "Zürich €", "n": 1})


def test_bad_bytes_deep_in_a_file_are_refused(project):
    project.write("t.csv", FILLER.encode() + b"Z\xfcrich,1,1\n")
    project.refuses("groups: {by_g: [g]}", "t.csv", "encoding")


def test_a_quoted_line_break_deep_in_a_file_is_read(project):
    project.write("t.csv", FILLER + '"b\nc",1,3\n')
    project.run("forecasts: {path: t.csv, where: \"g != 'x'\"}\ngroups: {by_g: [g]}")
    project.expect("by_g", {"g": "aaa", "n": FILLER_ROWS}, {"g": "b\nc", "mae": 2.0})


@pytest.mark.parametrize(
    ("content", "mentions"),
    [
        ("y,f\n10,8\n1,200,8\n", ["1,200,8", "cells"]),
        ("g,y,f\na,10,8\n10,8\n", ["10,8", "cells"]),
        ('y,f,note\n10,8,"open\n10,9,x\n', ["line 2", "quote"]),
        ("g,y,f\na,10,8\nb,10,8\nTotal,20,16\n", ["Total"]),
        pytest.param(FILLER + "Total,20,16\n", ["Total"], id="a total far down"),
        ("y,f,f\n10,8,9\n", ["`f`", "twice"]),
        ("y,f\n", ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_what_cannot_be_read_safely_is_refused(project, content, mentions):
    project.write("t.csv", content)
    assert "\n" not in project.refuses("", "t.csv", *mentions)


def test_an_exact_name_wins_over_another_letter_case(project):
    project.csv(t="Y,y,f 99,10,8").run("")
    project.expect("overall", {"mae": 2.0})
