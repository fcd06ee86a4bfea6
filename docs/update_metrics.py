"""Rewrites the catalogue's table in metrics.md."""

import re
from pathlib import Path

from fcerr_spark.metrics.catalogue import CATALOGUE

page = Path(__file__).with_name("metrics.md")
cells = ((f"`{metric.name}`", metric.formula.replace("|", r"\|"), metric.meaning) for metric in CATALOGUE.values())
rows = "".join(f"| {' | '.join(row)} |\n" for row in cells)
table = re.compile(r"(\| Metric \| Formula \| Meaning \|\n.*\n)(\|.*\n)*")
page.write_text(table.sub(lambda found: found[1] + rows, page.read_text("utf-8")), "utf-8")
