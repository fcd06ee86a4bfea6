"""The work that is timed: each piece is a table, a job, and the peers that do the same."""

from dataclasses import dataclass, field

import data
from measure import COLUMNS
from peers import BY_SERIES, FOUR_GROUPS, SEVEN

TABLES = {
    "wide": (data.wide, {"series": 200_000, "days": 100}),
    "wide-x10": (data.wide, {"series": 200_000, "days": 1000}),
    "small": (data.wide, {"series": 2_000, "days": 20}),
    "long": (data.long_with_actuals, {"series": 200_000, "days": 34}),
    "fifty": (data.wide, {"series": 20_000, "days": 60, "models": [f"m{i}" for i in range(50)]}),
    "many-series": (data.wide, {"series": 2_000_000, "days": 10}),
    "skewed": (data.skewed, {"series": 100_000, "days": 100}),
    "small-files": (data.wide, {"series": 20_000, "days": 100, "files_per_day": 50}),
    "hourly": (data.hourly, {"series": 8_000, "days": 100}),
    "csv": (data.csv, {"series": 50_000, "days": 100}),
    "backtest": (data.backtest, {"series": 50_000, "days": 730, "cutoffs": 12}),
    "backtest-x10": (data.backtest, {"series": 50_000, "days": 730, "cutoffs": 120}),
    "quantiles": (data.quantiles, {"series": 5_000, "days": 100}),
    "quantiles-x10": (data.quantiles, {"series": 50_000, "days": 100}),
    "two-years": (data.wide, {"series": 140_000, "days": 729}),
    "two-years-joined": (data.wide_with_actuals, {"series": 140_000, "days": 729}),
    "two-years-x3": (data.wide, {"series": 420_000, "days": 729}),
}


@dataclass
class Work:
    table: str
    job: dict
    peers: dict = field(default_factory=dict)  # name: how many times faster the product should be, if that is a target
    has_actuals: bool = False


_LONG = COLUMNS | {"forecast": "f", "model": "model"}
PEERS = {
    "series": Work("wide", {"groups": BY_SERIES}, {"hand-series": 2, "duckdb-series": None}),
    "seven": Work("wide", {"groups": BY_SERIES, "metrics": list(SEVEN)}, {"utilsforecast": 3, "duckdb-seven": None}),
    "four": Work("wide", {"groups": FOUR_GROUPS}, {"hand-four": 2, "hand-four-unchecked": 1, "duckdb-four": None}),
    "joined": Work("long", {"groups": FOUR_GROUPS, "columns": _LONG}, {"hand-joined": 2, "duckdb-joined": None}, True),
    "overall": Work("wide", {"metrics": ["mae", "mse", "rmse"]}, {"mllib": 2, "duckdb-overall": None}),
    "cold": Work("small", {}, {"one-aggregate": 1 / 1.3}),
}

_CALENDAR = ["day", "week", "month", "quarter", "year"]
_TWENTY = [[], ["store"], ["item"], ["store", "item"], *([unit] for unit in _CALENDAR)]
_TWENTY += [[key, unit] for key in ("store", "item") for unit in _CALENDAR] + [["store", "item", "year"]]
_MASE = {
    "columns": COLUMNS | {"forecast": "a", "cutoff": "cutoff"},
    "frequency": "day",
    "season": 7,
    "metrics": ["mase"],
}
_WIS = {"columns": COLUMNS | {"forecast": "a", "quantile": "q"}, "metrics": ["wis"]}
SHAPES = {
    "cold": PEERS["cold"],
    "series": PEERS["series"],
    "four": PEERS["four"],
    "joined": PEERS["joined"],
    "series-x10": Work("wide-x10", {"groups": BY_SERIES}),
    "50-models": Work("fifty", {"groups": BY_SERIES, "columns": COLUMNS | {"forecast": [f"m{i}" for i in range(50)]}}),
    "20-groups": Work("wide", {"groups": {f"g{number}": by for number, by in enumerate(_TWENTY)}}),
    "2m-series": Work("many-series", {"groups": BY_SERIES}),
    "skewed": Work("skewed", {"groups": BY_SERIES, "columns": COLUMNS | {"time": "step"}}),
    "5000-files": Work("small-files", {"groups": BY_SERIES}),
    "hourly": Work(
        "hourly", {"groups": BY_SERIES | {"daily": ["day"]}, "frequency": "hour", "timezone": "Europe/Berlin"}
    ),
    "csv": Work("csv", {"groups": BY_SERIES}),
    "compare": Work("wide", {"groups": {"by_store": ["store"]}, "frequency": "day", "compare": {"baseline": "a"}}),
    "errors": Work("wide", {"output": {"path": "out", "errors": True}}),
    "mase": Work("backtest", _MASE, has_actuals=True),
    "mase-x10": Work("backtest-x10", _MASE, has_actuals=True),
    "wis": Work("quantiles", _WIS),
    "wis-x10": Work("quantiles-x10", _WIS),
}
_BY_STORE_AND_MONTH = {"by_store": ["store"], "monthly": ["month"]}
NIGHTLY = {
    period + kind: Work(
        "two-years" + kind,
        {"groups": _BY_STORE_AND_MONTH, "state": {"path": "state", "period": period}},
        has_actuals=kind == "-joined",
    )
    for kind in ("", "-joined", "-x3")
    for period in ("day", "month")
}
