"""Every result table of a job, from as few passes over the sources as its groups allow."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fcerr_spark.config.job import Group, Job, comparison_name
from fcerr_spark.scoring.aggregate import Sums
from fcerr_spark.scoring.comparisons import comparison_tables
from fcerr_spark.scoring.layout import Layout
from fcerr_spark.scoring.pairing import Scope
from fcerr_spark.scoring.pairs import ACTUAL, FORECAST, STEP
from fcerr_spark.scoring.survey import Survey, Surveyor
from fcerr_spark.scoring.tables import IS_PREVIOUS, errors_table, group_table, need_of, window_table

InSteps = Callable[[int, int], Scope]  # from a first and a last step


class Scorer:
    """The sources are opened only when a table needs them: stored sums may answer for all."""

    def __init__(self, job: Job, open_sources: Callable[[], Surveyor]) -> None:
        self.job, self._open_sources = job, open_sources
        self.is_open = False

    @cached_property
    def surveyor(self) -> Surveyor:
        self.is_open = True
        return self._open_sources()

    @cached_property
    def whole(self) -> Survey:
        return self.surveyor.survey(need_of(self.job, group) for group in self.job.groups_over_all_rows)

    def newest_complete_step(self) -> int | None:
        pairs = self.whole.pairs
        is_complete = F.coalesce(*(FORECAST + lane for lane in pairs.lanes)).isNotNull() & F.col(ACTUAL).isNotNull()
        step: int | None = pairs.frame.where(is_complete).agg(F.max(STEP)).collect()[0][0]
        return step

    def tables(
        self, layout: Layout, stored: Sums, in_steps: InSteps, models: list[str | None], window_end: int | None
    ) -> dict[str, DataFrame]:
        """Lazy, under the job's names."""
        job = self.job
        tables: dict[str, DataFrame] = {}
        compared: dict[str, DataFrame] = {}
        by_window: dict[tuple[int | None, int | None], dict[str, Group]] = defaultdict(dict)
        for name, group in job.groups.items():
            by_window[group.last, group.previous][name] = group
        for (last, previous), groups in by_window.items():
            if last:
                survey = self._window(groups, in_steps, window_end or 0, last, previous or 0)
                end = layout.clock.time(F.lit(window_end).cast("long"))
                tables |= {name: window_table(job, group, survey.sums, end) for name, group in groups.items()}
                survey = replace(survey, pairs=survey.pairs.with_frame(survey.pairs.frame.where(~F.col(IS_PREVIOUS))))
            else:
                for name, group in groups.items():
                    tables[name] = group_table(job, group, stored if job.is_stored(group) else self.whole.sums)
            if job.compare:
                survey = replace(survey, models=models) if last else self.whole
                compared |= comparison_tables(self.surveyor, survey, groups)
        shown = {name: layout.shown(tables[name], group.by) for name, group in job.groups.items()}
        shown |= {comparison_name(name): layout.shown(table, job.groups[name].by) for name, table in compared.items()}
        return shown | ({"errors": errors_table(layout, self.whole.pairs)} if job.output.errors else {})

    def _window(self, groups: Mapping[str, Group], in_steps: InSteps, end: int, last: int, previous: int) -> Survey:
        needs = [need_of(self.job, group) for group in groups.values()]
        is_previous = {IS_PREVIOUS: F.col(STEP) <= end - last}
        return self.surveyor.survey(needs, in_steps(end - last - previous + 1, end), is_previous, max(last, previous))
