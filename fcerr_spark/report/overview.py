"""The top of the page: which model to trust, and how far the data bears that out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fcerr_spark.config.job import Group, Job
from fcerr_spark.exceptions import listed
from fcerr_spark.metrics.sums import Metric
from fcerr_spark.report import charts
from fcerr_spark.report.blocks import Chart, Section, grid_of, is_finite, leading_metric, short, unplotted_among
from fcerr_spark.report.notes import notes_on_rows
from fcerr_spark.report.wording import cell, distance_from_best, share, shown
from fcerr_spark.scoring.pairs import MODEL
from fcerr_spark.scoring.rows import Row

MOST_MODELS = 40
SIGNIFICANT = 0.05
_ENOUGH = 0.9  # of the pairs that the most complete model has
_SMALL_GAP, _LARGE_GAP = 0.1, 0.25


def name_of(row: Row) -> str:
    return short(cell(MODEL, row))


def manner_of(group: Group) -> str:
    ways = [
        f"of totals by {', '.join(group.sum_to)}" if group.sum_to else "",
        f"over the last {group.last} steps" * bool(group.last),
    ]
    return ", ".join(filter(None, [*ways, "averaged over series" * (group.average == "series")]))


@dataclass(frozen=True)
class Overview:
    job: Job
    audit: list[Row]
    group: Group | None  # the first with a row per model
    scores: list[Row]
    metrics: list[Metric]
    comparison: list[Row]

    @cached_property
    def leading(self) -> Metric | None:
        return (
            leading_metric(self.metrics, self.job.compare.metrics if self.job.compare else ()) if self.metrics else None
        )

    @cached_property
    def _ratios(self) -> dict[Any, Row]:
        """Each model's comparison in the leading metric, or else in the first that is compared."""
        names = self.job.compare.metrics if self.job.compare else []
        name = self.leading.name if self.leading and self.leading.name in names else next(iter(names), None)
        return {row[MODEL]: row for row in self.comparison if row["metric"] == name and row["ratio"] is not None}

    @cached_property
    def ranked(self) -> list[Row]:
        """Best first: by the ratio on shared rows where there is one, since plain scores may cover different rows."""
        metric = self.leading

        def rank(row: Row) -> float:
            if self._ratios:
                is_baseline = self.job.compare and str(row[MODEL]) == self.job.compare.baseline
                return 1.0 if is_baseline else float(self._ratios.get(row[MODEL], {}).get("ratio", math.inf))
            return distance_from_best(row[metric.name], metric) if metric and row[metric.name] is not None else math.inf

        return sorted(self.scores or self.audit, key=lambda row: (self._is_partial(row), rank(row), str(row[MODEL])))

    def _is_partial(self, row: Row) -> bool:
        """A model that skipped much may have skipped what is hard, so it ranks after the others."""
        return bool(row["n"] < _ENOUGH * max(other["n"] for other in self.scores or self.audit))

    @cached_property
    def colours(self) -> dict[Any, str]:
        """The models that charts show."""
        return {row[MODEL]: colour for row, colour in zip(self.ranked, charts.COLOURS, strict=False)}

    @property
    def legend(self) -> dict[str, str]:
        return {name_of({MODEL: model}): colour for model, colour in self.colours.items()}

    @property
    def headline(self) -> str:
        metric, best = self.leading, self.ranked[0]
        if not metric or not metric.best or not is_finite(best[metric.name]):
            return f"Scores of {name_of(best)}" if len(self.ranked) == 1 else f"Scores of {len(self.ranked):,} models"
        if len(self.ranked) == 1:
            return f"{name_of(best)} has a {metric.name} of {cell(metric.name, best)}"
        if not self._ratios and best[metric.name] == self.ranked[1][metric.name]:
            return f"{name_of(best)} and {name_of(self.ranked[1])} tie on {metric.name}"
        if self._ratios:
            by = next(iter(self._ratios.values()))["metric"]
            if best[MODEL] not in self._ratios or self._ratios[best[MODEL]]["ratio"] >= 1:
                return f"No model beats the baseline on {by}"
            return f"{name_of(best)} gains most on the baseline, by {by}"
        return f"{name_of(best)} has the best {metric.name}: {cell(metric.name, best)}"

    @property
    def caveat(self) -> str:
        partial = [name_of(row) for row in self.ranked if self._is_partial(row)]
        return f"Ranked last, for having under {_ENOUGH:.0%} of the pairs: {listed(partial, 6)}." * bool(partial)

    def cards(self) -> Iterator[dict[str, object]]:
        for row in self.ranked[:3] if self.leading else []:
            assert self.leading
            facts = [f"Typically off by ×{row['emale']:,.2f}"] if is_finite(row.get("emale")) else []
            if is_finite(bias := row.get("relative_bias")) and bias is not None:
                facts.append(
                    f"Runs {share(abs(bias))} too {'high' if bias > 0 else 'low'} overall" if bias else "Unbiased"
                )
            if row[MODEL] in self._ratios:
                facts.append(self._skill(self._ratios[row[MODEL]]))
            facts.append(f"{row['n']:,} forecasts scored")
            value, colour = cell(self.leading.name, row), self.colours[row[MODEL]]
            yield {"name": name_of(row), "colour": colour, "value": value, "metric": self.leading.name, "facts": facts}

    def _skill(self, row: Row) -> str:
        assert self.job.compare
        ratio, p = row["ratio"], row["p_value"]
        size = "Infinitely" if math.isinf(ratio) else share(abs(1 - ratio))
        evidence = "not tested" if p is None else "significant" if p < SIGNIFICANT else "could be chance"
        return f"{size} {'better' if ratio <= 1 else 'worse'} than {short(self.job.compare.baseline)} ({evidence})"

    @property
    def notes(self) -> list[str]:
        is_whole = self.group and self.group.sum_to is None and not self.group.last
        return list(
            notes_on_rows(self.job, self.scores, self.metrics) if is_whole else notes_on_rows(self.job, self.audit, [])
        )

    def scoreboard(self, title: str = "Models side by side") -> Section:
        section, metric, rows = Section(title), self.leading, self.ranked[:MOST_MODELS]
        if not self.group or not metric:
            section.sentences.append("Add the group `overall: []` to the job to see the models ranked here.")
            return section
        manner = manner_of(self.group)
        section.sentences.append(f"Scores are {manner}." if manner else "Scores pool all rows.")
        previous = [name for name in rows[0] if name.endswith("_previous")]
        columns = [MODEL, "n", *(metric.name for metric in self.metrics), *previous]
        section.grids.append(grid_of("", rows, columns, 1, [row for row in rows if not self._is_partial(row)]))
        section.sentences += filter(None, [self.caveat])
        if len(rows) > len(charts.COLOURS):
            drawn = [
                (i, row) for i, row in enumerate(rows) if is_finite(row[metric.name]) and not self._is_partial(row)
            ]
            points = [(i, row[metric.name], self.colours.get(row[MODEL], charts.GREY)) for i, row in drawn]
            section.charts.append(
                Chart(
                    metric.name,
                    metric.meaning,
                    charts.dots([name_of(row) for row in rows if not self._is_partial(row)], points, metric),
                )
            )
            section.remarks += unplotted_among(metric, rows)
            section.remarks.append(
                f"The charts below show the best {len(self.colours)} of {len(self.ranked):,} models."
            )
        values = [row[metric.name] for row in rows for metric in self.metrics]
        if None in values:
            section.remarks.append("– is undefined: no pair could be scored, or the denominator is zero.")
        if math.inf in values:
            section.remarks.append("∞ comes from a forecast of zero or less, which has no logarithm.")
        if len(self.ranked) > len(rows):
            section.remarks.append(f"Left out: {len(self.ranked) - len(rows):,} models that rank lower.")
        return section

    def against_baseline(self) -> Section | None:
        if not self.job.compare or not self.comparison:
            return None
        order = {row[MODEL]: position for position, row in enumerate(self.ranked)}
        rows = sorted(self.comparison, key=lambda row: (row["metric"], order.get(row[MODEL], 0)))
        rows = [row | {"skill": 1 - row["ratio"] if row["ratio"] is not None else None} for row in rows]
        rows = [row for row in rows if order.get(row[MODEL], 0) < MOST_MODELS]
        columns = [MODEL, "metric", "skill", "p_value", "win_rate", "value", "baseline_value", "n", "n_skipped"]
        return Section(
            f"Against the baseline, {short(self.job.compare.baseline)}",
            [
                "Each model is judged on the forecasts that both it and the baseline made. Skill is the share of the "
                "baseline's error that it removes, and the win rate the share of series in which it does better."
            ],
            grids=[grid_of("", rows, columns, 2)],
            remarks=[
                f"A p-value under {SIGNIFICANT} means that the difference is unlikely to be chance (Diebold-Mariano). "
                "There is none (–) with too few steps, without `frequency`, or for averaged and summed scores."
            ],
        )

    def completeness(self) -> Section:
        order = {row[MODEL]: position for position, row in enumerate(self.ranked)}
        rows = sorted(self.audit, key=lambda row: order.get(row[MODEL], 0))[:MOST_MODELS]
        counts = {name: sum(row.get(name) or 0 for row in self.audit) for name in _COUNTS}
        total = sum(counts.values())
        parts = [f"{share(count / total)} {_COUNTS[name]}" for name, count in counts.items() if count]
        columns = [name for name in rows[0] if name != "scored_at" and any(row[name] is not None for row in rows)]
        remarks = ["n_unforecast counts actuals, within the forecasts' time span, for which the model has no row."]
        return Section(
            "How complete the data is",
            [f"Of {total:,} forecasts, {', '.join(parts)}."],
            grids=[grid_of("", rows, columns, 1)],
            remarks=remarks * any(row.get("n_unforecast") for row in rows),
        )

    def coverage(self) -> Section | None:
        nominal = {m.name: m.levels[1] - m.levels[0] for m in self.metrics if m.best == "nominal"}
        lines = {
            self.colours[row[MODEL]]: points
            for row in self.ranked[: len(self.colours)]
            if (points := [(level, row[name]) for name, level in nominal.items() if row[name] is not None])
        }
        if not lines:
            return None
        meaning = "On the dashed line intervals keep their promise; below it they are too narrow, above it too wide."
        return Section(
            "Do the intervals hold?", charts=[Chart("coverage", meaning, charts.calibration(lines), self.legend)]
        )

    def logs(self) -> Section | None:
        rows = [row for row in self.ranked[: len(self.colours)] if row.get("log_gap") is not None]
        if not rows:
            return None
        opening = "Training on logs minimises percentage error only while errors are small. The gap between the two:"
        return Section("Do logs stand in for percentages?", [opening, *_log_verdicts(rows)])


_COUNTS = {
    "n": "were scored",
    "n_excluded": "were excluded by the job",
    "n_missing_forecast": "have no value",
    "n_missing_actual": "have no actual",
}


def _log_verdicts(rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        gap = row["log_gap"]
        verdict = "well" if gap < _SMALL_GAP else "roughly" if gap < _LARGE_GAP else "poorly"
        yield f"{name_of(row)}: {share(gap) if is_finite(gap) else shown(gap)}, so logs stand in {verdict}."
