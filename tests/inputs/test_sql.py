import pytest

from fcerr_spark import ConfigError
from fcerr_spark.outcome import SourceRows
from tests.project import TIMED

pytestmark = pytest.mark.portable


def test_rename_derive_and_where_apply_in_that_order(project):
    project.write("in/ets/1.csv", "units,price,f\n2,1.5,4\n9,10,70\n")
    project.write("in/a b+c/1.csv", "f,price,units\n33,10,3\n")
    result = project.run("""
forecasts:
  path: in/*/*.csv
  rename: {units: unit count}
  derive: {y: "`unit count` * price", m: "regexp_extract(_file, 'in/([^/]+)/', 1)"}
  where: y < 50
columns: {actual: y, forecast: f, model: m}""")
    project.expect("overall", {"model": "ets", "mae": 1.0}, {"model": "a b+c", "mae": 3.0})
    assert result.sources == {"forecasts": SourceRows(read=3, removed_by_where=1)}


def test_sql_sees_numbers_and_dates_where_a_csv_spells_them(project):
    project.write(
        "t.csv", "id;t;y;f\n007;02.03.2026;9;10,5\n007;28.02.2026;9;10,5\n7;03.03.2026;9;11\n007;04.03.2026;10;9\n"
    )
    project.run(TIMED + "forecasts: {path: t.csv, where: \"f > y AND t >= '2026-03-01' AND id = '007'\"}")
    project.expect("overall", {"n": 1, "mae": 1.5})


def test_sql_keeps_labels_as_text_and_compares_times_as_times(project):
    rows = [
        "2026-03-31 00:00:00,Mar 2026,2026Q1,1.10",
        "2026-03-30 00:00:00,Easter,2026Q1,1.1",
        "2026-03-29 00:00:00,x,2026Q2,7",
    ]
    project.write("t.csv", "t,campaign,period,item,y,f\n" + "".join(f"{row},1,1\n" for row in rows))
    project.run(f"""{TIMED}forecasts:
  path: t.csv
  derive: {{sku: "concat('a', item)"}}
  where: t <= '2026-03-31' AND campaign IS NOT NULL AND period = '2026Q1'
groups: {{g: [sku]}}""")
    project.expect("g", {"sku": "a1.10"}, {"sku": "a1.1"})


def test_mistakes_in_sql_name_their_key(project):
    project.csv(t="open,y,f 1,10,8")
    project.refuses("forecasts: {path: t.csv, where: opne = 1}", "forecasts.where", "Did you mean `open`")
    project.refuses("exclude: 'open = = 0'", "exclude", error=ConfigError)
    project.refuses("forecasts: {path: t.csv, where: open = 0}", "no rows", "`where`")
