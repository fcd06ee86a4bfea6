import pytest

from fcerr_spark.inputs.table import SAMPLE_ROWS

pytestmark = pytest.mark.portable
TOTALS = "metrics: [sum_forecast]\n"


def test_each_column_is_read_in_its_own_spelling(project):
    columns = {
        "point": ("1,200.5", "2,000", 3200.5),
        "comma": ("1.200,5", "2.000", 3200.5),
        "spaces": ("1 200,5", "2\u00a0000", 3200.5),
        "swiss": ("1'200.5", "−0.5", 1200.0),
        "lakh": ("1,00,000", "5", 100005.0),
        "plain": (" 1e3 ", "+.5", 1000.5),
        "millions": ("1.200.000", "1.500", 1201500.0),
    }
    lines = [["y", *columns], *(["1", *(column[row] for column in columns.values())] for row in (0, 1))]
    project.write("t.csv", "\n".join(map("\t".join, lines)))
    project.run(TOTALS + f"columns: {{actual: y, forecast: [{', '.join(columns)}]}}")
    project.expect("overall", *({"model": name, "n": 2, "sum_forecast": column[2]} for name, column in columns.items()))


def test_spellings_of_missing_are_missing_in_numbers_but_not_in_keys(project):
    spellings = ["", "NA", "n/a", "#N/A", "#DIV/0!", "NULL", "None", "NaN", "-inf", "-", "1e999"]
    project.write("t.csv", "g,y,f\n,4,3\n" + "".join(f"NA,4,{text}\n" for text in spellings))
    project.run("groups: {by_g: [g]}")
    project.expect("by_g", {"g": None, "n": 1, "mae": 1.0}, {"g": "NA", "n": 0, "n_missing_forecast": len(spellings)})


@pytest.mark.parametrize("text", ["10d", "12%", "1,2,3"])
def test_other_text_is_shown(project, text):
    project.write("t.csv", f'y,f\n10,8\n10,"{text}"\n')
    project.refuses("", text, "t.csv", "`f`")


@pytest.mark.parametrize(("content", "mark"), [('y,f\n1,"1,200"\n1,7\n', "."), ("id;y;f\n3.25;1;1.200\n4;1;7\n", ",")])
def test_an_ambiguous_number_is_refused_until_the_mark_is_given(project, content, mark):
    project.write("t.csv", content)
    project.refuses("", "ambiguous", "decimal")
    project.run(TOTALS + f'forecasts: {{path: t.csv, decimal: "{mark}"}}')
    project.expect("overall", {"sum_forecast": 1207.0})


def test_a_late_row_can_settle_the_spelling_of_all(project):
    project.write("t.csv", "y\tf\n" + "1\t1.000\n" * SAMPLE_ROWS + "1\t2,5\n")
    project.run(TOTALS)
    project.expect("overall", {"sum_forecast": 1000.0 * SAMPLE_ROWS + 2.5})
