"""A made-up chain of shops, and three models with different faults."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fcerr_spark.exceptions import ConfigError

JOB = """\
# The demo of fcerr-spark. Its data is made up:
#   lgbm     knows about promotions, and its intervals are about right
#   ets      misses promotions, and its intervals are too narrow
#   planner  runs high, above all for toys, and skipped two stores
forecasts: {path: data/forecasts}
actuals: {path: data/sales}
attributes: [{path: data/stores.csv}]
columns:
  series: [store, department]
  time: date
  cutoff: cutoff
  actual: sales
  forecast: [lgbm, ets, planner]
frequency: day
season: 7
exclude: "open = 0"
metrics: [wape, relative_bias, rmse, mape, emale, mase, log_gap, coverage_80, coverage_95]
groups:
  overall: []
  weekly: [week]
  by_horizon: [horizon]
  by_region: [region]
  by_department: [department]
  by_series: [store, department]
compare: {baseline: seasonal_naive, metrics: [wape]}
checks:
  - {table: overall, expect: "wape < 0.3"}
  - {table: by_department, expect: "abs(relative_bias) < 0.15", severity: warn}
output: {path: out}
"""

_FIRST_DAY, _FIRST_CUTOFF, _LAST_DAY = date(2025, 1, 1), date(2025, 12, 28), date(2026, 6, 24)
_HOLIDAYS = {(1, 1), (5, 1), (12, 25), (12, 26)}
_STORES = {f"{number:03d}": ("north", "east", "south", "west")[number % 4] for number in range(1, 25)}
_DEPARTMENTS = {"grocery": 900, "produce": 420, "bakery": 260, "drinks": 340, "household": 120, "toys": 35}
_WEEKDAYS = (0.9, 0.85, 0.9, 1.0, 1.25, 1.4, 0.8)
_PROMOTION_LIFT = 1.35
_HORIZON = 14
_NORMAL_QUANTILES = {80: 1.2816, 95: 1.96}


@dataclass(frozen=True)
class _Day:
    usual: float
    lift: float
    is_open: bool
    sales: int


def write_demo(folder: Path) -> Path:
    """Gives the job file. An earlier demo is left as it is, with any edits."""
    job = folder / "job.yaml"
    if job.is_file() and job.read_bytes().startswith(JOB[:20].encode()):
        return job
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} is not an empty folder. Name a new one: fcerr demo DIR")
    rng = random.Random(7)
    sales, forecasts = [], []
    for store, region in _STORES.items():
        for department, size in _DEPARTMENTS.items():
            key, noise = {"store": store, "department": department}, 0.06 + 0.7 / math.sqrt(size)
            days = _days(rng, size * rng.lognormvariate(0, 0.35), noise, closes_sundays=region != "south")
            reported_to = _LAST_DAY - timedelta(days=5 * (region == "west"))  # the west's sales arrive late
            sales += [
                key | {"date": day, "sales": facts.sales, "open": int(facts.is_open), "month": f"{day:%Y-%m}"}
                for day, facts in days.items()
                if day <= reported_to
            ]
            forecasts += [key | row for row in _forecasts(rng, days, noise, store, department)]
    _write_partitioned(sales, folder / "data/sales", "month", "sales_month")
    _write_partitioned(forecasts, folder / "data/forecasts", "cutoff", "cutoff")
    (folder / "data/stores.csv").write_text("store,region\n" + "".join(f"{s},{r}\n" for s, r in _STORES.items()))
    job.write_text(JOB)
    return job


def _days(rng: random.Random, level: float, noise: float, closes_sundays: bool) -> dict[date, _Day]:
    days, lift = {}, 1.0
    for offset in range((_LAST_DAY - _FIRST_DAY).days + _HORIZON + 1):
        day = _FIRST_DAY + timedelta(days=offset)
        level *= rng.lognormvariate(0, 0.006)
        if day.weekday() == 0:  # spring has the most promotions
            lift = _PROMOTION_LIFT if rng.random() < (0.45 if day.month == 4 else 0.12) else 1.0
        usual = level * _WEEKDAYS[day.weekday()]
        is_open = (day.month, day.day) not in _HOLIDAYS and not (closes_sundays and day.weekday() == 6)
        days[day] = _Day(usual, lift, is_open, round(usual * lift * rng.lognormvariate(0, noise)) * is_open)
    return days


def _forecasts(
    rng: random.Random, days: dict[date, _Day], noise: float, store: str, department: str
) -> Iterator[dict[str, Any]]:
    for week in range((_LAST_DAY - _FIRST_CUTOFF).days // 7 + 1):
        cutoff = _FIRST_CUTOFF + timedelta(weeks=week)
        for horizon in range(1, _HORIZON + 1):
            day = cutoff + timedelta(days=horizon)
            facts, doubt = days[day], 0.03 + 0.006 * horizon
            lgbm, ets, plan = (facts.usual * rng.lognormvariate(0, doubt * k) for k in (1, 1.1, 1.2))
            row: dict[str, Any] = {"cutoff": cutoff, "date": day, "lgbm": lgbm * facts.lift, "ets": ets * 1.02}
            row["planner"] = (
                None if store in ("007", "019") else plan * facts.lift * (1.3 if department == "toys" else 1.08)
            )
            for model, spread in (("lgbm", math.hypot(noise, doubt)), ("ets", noise * 0.9), ("planner", 0.25)):
                for percent, z in _NORMAL_QUANTILES.items():
                    for side, sign in (("lo", -1), ("hi", 1)):
                        row[f"{model}-{side}-{percent}"] = row[model] and row[model] * math.exp(sign * z * spread)
            yield row


def _write_partitioned(rows: list[dict[str, Any]], folder: Path, column: str, name: str) -> None:
    for value, alike in groupby(sorted(rows, key=lambda row: row[column]), key=lambda row: row[column]):
        (folder / f"{name}={value}").mkdir(parents=True)
        table = pa.Table.from_pylist(list(alike)).drop_columns(column)
        pq.write_table(table, folder / f"{name}={value}" / "part-0.parquet")
