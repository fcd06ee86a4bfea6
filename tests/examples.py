"""Data for the example jobs. In every table, ets is 10% too high and lgbm 5% too low."""

import json
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.orc

DAYS = [date(2026, 1, 1) + timedelta(days=offset) for offset in range(35)]
SALES = [
    {"store": store, "day": day, "sales": 100.0 + 20 * (day.day % 4), "open": 1}
    for store in ("01", "02")
    for day in DAYS
]
FORECASTS = [
    {"store": row["store"], "date": row["day"], "ets": row["sales"] * 1.1, "lgbm": row["sales"] * 0.95}
    for row in SALES
    if row["day"] >= DAYS[21]
]
WAPES = [{"model": "ets", "wape": 0.1}, {"model": "lgbm", "wape": 0.05}]


def write_example_data(project):
    project.write("data/sales/0.parquet", SALES)
    project.write("data/forecasts/0.parquet", FORECASTS)
    project.write("data/stores.csv", "store,region\n01,north\n02,south\n")
    pyarrow.orc.write_table(pa.Table.from_pylist(FORECASTS), project.folder / "data/lake")
    for model in ("ets", "lgbm"):
        lines = (f"{row['store']},{row['date']:%d/%m/%Y},{row[model]}\n" for row in FORECASTS)
        project.write(f"data/submissions/{model}/1.csv", "store,date,forecast\n" + "".join(lines))
    halves = ({"store": row["store"], "date": str(row["day"]), "sales": row["sales"] / 2} for row in SALES * 2)
    project.write("data/receipts.jsonl", "\n".join(map(json.dumps, halves)))
    train = [{"unique_id": row["store"], "ds": row["day"], "y": row["sales"]} for row in SALES]
    project.write("data/train.parquet", train)
    factors = {"ets": 1.1, "lgbm": 0.95} | {
        f"{m}-{side}-80": k for m in ("ets", "lgbm") for side, k in (("lo", 0.8), ("hi", 1.2))
    }
    backtest = [
        row | {"cutoff": DAYS[27]} | {name: row["y"] * k for name, k in factors.items()}
        for row in train
        if row["ds"] > DAYS[27]
    ]
    project.write("data/cv.parquet", backtest)
