"""Seeded tables for the benchmarks. Each is written once, to its own folder."""

import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

MODELS = ["a", "b", "c"]
FIRST_DAY = date(2025, 1, 1)
ITEMS_PER_STORE = 400


def made(folder: Path, write, **shape) -> Path:
    if not (folder / "_done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        write(folder, **shape)
        (folder / "_done").touch()
    return folder


def day_columns(day: int, series: int, models=MODELS) -> dict:
    """Positive sales around each series' own level, and forecasts that miss by 10 to 30%."""
    ids, rng = np.arange(series, dtype="int32"), np.random.default_rng([1, day])
    actual = np.ceil(np.random.default_rng(0).lognormal(3, 1, series) * rng.lognormal(0, 0.3, series))
    forecasts = {m: (actual * rng.lognormal(0, 0.1 * (1 + i % 3), series)).round(3) for i, m in enumerate(models)}
    return {"store": ids // ITEMS_PER_STORE, "item": ids % ITEMS_PER_STORE, "y": actual, **forecasts}


def write_partition(folder: Path, day: int, columns: dict, name="date", file="part-0.parquet") -> Path:
    place = folder / f"{name}={FIRST_DAY + timedelta(days=day)}"
    place.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), place / file)
    return place


def wide(folder, series, days, models=MODELS, files_per_day=1):
    for day in range(days):
        columns = day_columns(day, series, models)
        for part in range(files_per_day):
            share = {name: values[part::files_per_day] for name, values in columns.items()}
            write_partition(folder, day, share, file=f"part-{part}.parquet")


def night(folder, series, day, has_actuals) -> list[Path]:
    """One night's new partitions. Actuals in a table of their own come a day after their forecasts."""
    if not has_actuals:
        return [write_partition(folder, day, day_columns(day, series))]
    forecasts = day_columns(day + 1, series)
    del forecasts["y"]
    return [
        write_partition(folder / "forecasts", day + 1, forecasts),
        write_partition(folder / "actuals", day, day_columns(day, series, models=[])),
    ]


def wide_with_actuals(folder, series, days):
    for day in range(days):
        night(folder, series, day, has_actuals=True)


def long_with_actuals(folder, series, days):
    for day in range(days):
        columns = day_columns(day, series)
        keys = {key: columns[key] for key in ("store", "item")}
        write_partition(folder / "actuals", day, keys | {"y": columns["y"]})
        rows = {key: np.tile(values, len(MODELS)) for key, values in keys.items()}
        rows |= {"model": np.repeat(MODELS, series), "f": np.concatenate([columns[model] for model in MODELS])}
        write_partition(folder / "forecasts", day, rows)


def backtest(folder, series, days, cutoffs, horizon=7):
    """Daily history, and forecasts from weekly or denser cutoffs at its end."""
    for day in range(days):
        write_partition(folder / "actuals", day, day_columns(day, series, models=[]))
    gap = min(7, days // 2 // cutoffs)
    for cutoff in range(days - 1 - horizon, 0, -gap)[:cutoffs]:
        ahead = [day_columns(cutoff + h, series, ["a"]) for h in range(1, horizon + 1)]
        rows = {name: np.concatenate([columns[name] for columns in ahead]) for name in ("store", "item", "a")}
        rows["date"] = np.repeat(np.datetime64(FIRST_DAY) + cutoff + np.arange(1, horizon + 1), series)
        write_partition(folder / "forecasts", cutoff, rows, name="cutoff")


def quantiles(folder, series, days):
    levels = np.linspace(0.025, 0.975, 20).round(3)
    for day in range(days):
        columns = day_columns(day, series, ["a"])
        rows = {name: np.repeat(columns[name], len(levels)) for name in ("store", "item", "y")}
        rows |= {"q": np.tile(levels, series), "a": np.outer(columns["a"], 0.7 + 0.6 * levels).ravel()}
        write_partition(folder, day, rows)


def skewed(folder, series, days):
    """Integer times, and one series with as many rows as all the others."""
    for day in range(days):
        columns = day_columns(day, 2 * series)
        is_heavy = np.arange(2 * series) >= series
        columns |= {key: np.where(is_heavy, -1, columns[key]) for key in ("store", "item")}
        columns["step"] = np.where(is_heavy, day * series + np.arange(2 * series), day)
        pq.write_table(pa.table(columns), folder / f"part-{day}.parquet")


def hourly(folder, series, days):
    for day in range(days):
        hours = np.datetime64(datetime(2025, 1, 1), "us") + np.arange(day * 24, day * 24 + 24).astype("timedelta64[h]")
        columns = day_columns(day, 24 * series)
        ids = np.tile(np.arange(series, dtype="int32"), 24)
        columns |= {"store": ids // ITEMS_PER_STORE, "item": ids % ITEMS_PER_STORE}
        columns["date"] = pa.array(np.repeat(hours, series), pa.timestamp("us", "UTC"))
        pq.write_table(pa.table(columns), folder / f"part-{day}.parquet")


def csv(folder, series, days):
    for day in range(days):
        columns = day_columns(day, series) | {"date": np.repeat(np.datetime64(FIRST_DAY) + day, series)}
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{day}.csv")
