import os
import re
import shutil
from html import unescape

import pytest

from fcerr_spark import ConfigError, DataError
from fcerr_spark.config.loading import load_job
from fcerr_spark.report.page import refuse_target, write_page
from tests.project import KEYED, Project

HOSTILE = "<script>alert(1)</script>$x^$"


def page_of(project):
    write_page(project.spark, load_job(project.file), project.folder / "report.html")
    return project.folder / "report.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("page"), spark)
    rows = [
        {"m": model, "s": f"{HOSTILE}{s}", "k": HOSTILE * (s % 2), "c": t - 1 - s % 3, "t": t, "y": 100.0, "f": f}
        | {"f-lo-80": (f or 0) - 10, "f-hi-80": (f or 0) + 10}
        for s in range(30)
        for t in range(12)
        for model, f in ((HOSTILE, 108.0), ("base", 120.0 + t // 6), ("zero", None if t == 3 else 0.0))
    ]
    project.write("t.parquet", rows)
    project.run("""forecasts: {path: t.parquet}
columns: {series: [s], time: t, cutoff: c, model: m, forecast: f, actual: y}
metrics: [emale, relative_bias, coverage_80, log_gap]
groups: {overall: [], a: [t], b: [horizon], c: [k], d: [s]}
compare: {baseline: base, metrics: [emale]}
checks: [{table: overall, expect: emale < 2, severity: warn}]""")
    return page_of(project)


def test_the_page_gives_the_answer_first_and_explains_what_it_cannot_draw(page):
    html = page.read_text()
    text = unescape(re.sub("<[^>]*>", "", html))
    order = [
        "gains most on the baseline",
        "Typically off by ×1.08",
        "better than base (significant)",
        "1 of 3 rows fail",
    ]
    order += [
        "Models side by side",
        "How complete",
        "By t",
        "1 undefined value of emale",
        "11 infinite values of emale",
    ]
    order += ["By horizon", "By k", "spread over 30 groups", "Do the intervals hold?", "logs stand in well"]
    assert sorted(order, key=text.index) == order
    assert HOSTILE in text
    assert "<script" not in html
    assert not re.search("""(src|href)=["'](?!data:)""", html)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_in_a_browser(page, width):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, chromium_sandbox=os.geteuid() != 0)
        tab = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
        for event in ("dialog", "console", "pageerror", "requestfailed"):
            tab.on(event, lambda found: events.append(found))
        tab.goto(page.as_uri())
        assert tab.inner_text("h1").startswith(HOSTILE)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 9
    assert events == []


@pytest.mark.slow
def test_two_million_series_make_a_small_page(project, spark):
    spark.range(2_000_000).selectExpr("id AS s", "1 AS t", "10 AS y", "10 + id % 7 AS f").write.parquet(
        str(project.folder / "t")
    )
    project.run(KEYED + "forecasts: {path: t}\nmetrics: [mae]\ngroups: {overall: [], by_series: [s]}")
    html = page_of(project).read_text()
    assert len(html) < 5_000_000
    assert "2,000,000 groups" in html
    assert "Left out" in html


def test_a_report_needs_results_and_replaces_only_html(project):
    project.job()
    with pytest.raises(DataError, match="Run the job first"):
        page_of(project)
    with pytest.raises(ConfigError, match="not replaced"):
        refuse_target(project.file)
