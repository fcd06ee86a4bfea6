"""The examples in conf/ and in the docs run, and the docs' tables cannot drift from the code."""

import re

import pytest

from fcerr_spark.config.job import Job, Section
from fcerr_spark.metrics.catalogue import CATALOGUE
from tests.examples import WAPES, write_example_data
from tests.project import ROOT, assert_rows

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_A_SERVER = {"catalog.yaml", "jdbc.yaml"}  # the first is run below, the second with the JDBC tests


def blocks(language):
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)) for page in PAGES)
    return {f"{page.name}-{number}": text for page, texts in found for number, text in enumerate(texts)}


JOBS = {file.name: file.read_text() for file in sorted((ROOT / "conf").iterdir()) if file.name not in NEED_A_SERVER}
JOBS |= blocks("yaml")


@pytest.mark.parametrize("name", JOBS)
def test_example_jobs(project, name):
    """A block that shows only some keys is completed with the README's sources and columns."""
    write_example_data(project)
    base = re.split(r"^(?=\w)", JOBS["README.md-0"], flags=re.M)
    own = set(re.findall(r"^(\w+):", JOBS[name], re.M))
    added = [entry for entry in base if entry.partition(":")[0] in {"forecasts", "actuals", "columns"} - own]
    result = project.run(JOBS[name] + "".join(added * ("forecasts" not in own)), variables={"format": "orc"})
    assert_rows(result.scores, WAPES)
    assert all(check.passed or "current_date" in check.expect for check in result.checks)


def test_the_catalog_example(project, spark):
    write_example_data(project)
    spark.sql("CREATE DATABASE retail")
    for name in ("forecasts", "sales"):
        spark.read.parquet(str(project.folder / "data" / name)).write.saveAsTable(f"retail.{name}")
    project.run((ROOT / "conf/catalog.yaml").read_text(), variables={"since": "2026-02-01"})
    assert_rows(
        [row.asDict() for row in spark.table("retail.accuracy_overall").collect()], [row | {"n": 8} for row in WAPES]
    )


def test_python_examples(project, spark, monkeypatch):
    write_example_data(project)
    project.job(JOBS["README.md-0"])
    monkeypatch.chdir(project.folder)
    names = {"spark": spark}
    for code in blocks("python").values():
        exec(code.replace('"data/', f'"{project.folder}/data/'), names)  # the JVM has its own working folder
    assert_rows(names["result"].scores, WAPES)
    assert_rows([row.asDict() for row in names["scores"].collect()], [{"wape": 0.1}, {"wape": 0.05}] * 2)


def test_the_table_of_metrics_is_the_catalogue():
    rows = re.findall(
        r"^\| `(\w+)` \| (.*?) \| (.*?) \|$",
        (ROOT / "docs/metrics.md").read_text().split("## Catalogue")[1].split("\n## ")[0],
        re.M,
    )
    assert rows == [(m.name, m.formula.replace("|", r"\|"), m.meaning) for m in CATALOGUE.values()]


def test_every_key_of_the_job_file_is_documented():
    text = (ROOT / "docs/job-file.md").read_text()
    keys = {
        key
        for base in Section.__subclasses__()
        for section in (base, *base.__subclasses__())
        for key in section.model_fields
    }
    assert keys > set(Job.model_fields)
    assert {key for key in keys if f"`{key}`" not in text} == set()


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
