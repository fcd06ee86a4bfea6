"""Runs the product and its peers in turn, as whole processes, and prints Markdown tables.

peers    beside hand-written PySpark, utilsforecast, MLlib and DuckDB, whose numbers must agree
shapes   each feature, and awkward tables
nightly  a full run with state, a new day, nothing new, a restated day, and a run without state, whose numbers must
         agree; through python, they share one session
"""

import argparse
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import median

import data
import numpy as np
import pandas as pd
import yaml
from measure import BIN, INTERFACES, MEMORY, job_file, medians, runs_through, timed
from works import NIGHTLY, PEERS, SHAPES, TABLES, Work

HERE = Path(__file__).resolve().parent


def prepared(work: Work, root: Path) -> tuple[Path, Path]:
    write, shape = TABLES[work.table]
    table = data.made(root / work.table, write, **shape)
    sources = {key: {"path": str(table / key)} for key in ("forecasts", "actuals")}
    shutil.rmtree(root / "run", ignore_errors=True)
    return table, job_file(
        root / "run", **(sources if work.has_actuals else {"forecasts": {"path": str(table)}}), **work.job
    )


def as_values(frame: pd.DataFrame) -> pd.Series:
    """Any of the result layouts, as one value per keys, model and metric."""
    if "unique_id" in frame:
        frame = frame.assign(store=frame.unique_id // 1000, item=frame.unique_id % 1000).drop(columns="unique_id")
        frame = frame.melt(["store", "item", "metric"], var_name="model")
        frame.loc[frame.metric == "smape", "value"] *= 2  # utilsforecast's runs from 0 to 1
    keys = [key for key in ("store", "item", "date", "month") if key in frame]
    if "model" not in frame:
        frame = frame.melt(keys)
        frame = frame.assign(metric=frame.variable.str[:-2], model=frame.variable.str[-1])
    elif "metric" not in frame:
        frame = frame.melt([*keys, "model"], var_name="metric")
    return frame.set_index([*keys, "model", "metric"]).value.astype(float)


def assert_agreement(ours: Path, theirs: Path) -> None:
    for table in theirs.iterdir():
        frames = [pd.read_parquet(folder / table.name) for folder in (ours, theirs)]
        if "item" in frames[0]:  # every series of each 25th store
            stores = [frame.store if "store" in frame else frame.unique_id // 1000 for frame in frames]
            frames = [frame[store % 25 == 0] for frame, store in zip(frames, stores, strict=True)]
        own, other = map(as_values, frames)
        assert len(other) > 0
        np.testing.assert_allclose(own.loc[other.index], other, rtol=1e-6, atol=1e-6, err_msg=str(table))


def peers(names, root, repeat, interfaces):
    print("| Work | fcerr-spark | Beside | Its time | Its time over ours | Target |\n|---|---|---|---|---|---|")
    for name in names or PEERS:
        work = PEERS[name]
        table, job = prepared(work, root)
        timings = {program: [] for program in ("ours", *work.peers)}
        for turn in range(repeat):
            timings["ours"].append(timed([*INTERFACES[interfaces[0]], job]))
            for peer in work.peers:
                out = job.parent / f"{peer}-{turn}"
                timings[peer].append(timed([sys.executable, HERE / "peers.py", peer, table, out, MEMORY]))
                if not turn:
                    assert_agreement(job.parent / "out", out)
        ours = medians(timings["ours"])
        for peer, target in work.peers.items():
            theirs = medians(timings[peer])
            goal = f"{target:.2g}" if target else ""
            print(f"| {name} | {ours} | {peer} | {theirs} | {theirs.seconds / ours.seconds:.2f} | {goal} |", flush=True)


def shapes(names, root, repeat, interfaces):
    print(f"| Shape | {' | '.join(interfaces)} |\n|---|{'---|' * len(interfaces)}")
    for name in names or SHAPES:
        _, job = prepared(SHAPES[name], root)
        cells = [medians([timed([*INTERFACES[way], job]) for _ in range(repeat)]) for way in interfaces]
        print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


def nightly(names, root, repeat, interfaces):
    print("| Period | Through | Run | Seconds | Share of a full run |\n|---|---|---|---|---|")
    for period in names or NIGHTLY:
        for way in interfaces:
            with runs_through(way) as seconds_of:
                times = nightly_seconds(NIGHTLY[period], root, repeat, seconds_of)
            for run, seconds in times.items():
                print(f"| {period} | {way} | {run} | {seconds:.1f} | {seconds / times['full run']:.1%} |", flush=True)


def nightly_seconds(work, root, repeat, seconds_of):
    """The new day ends its month, so restating it re-scores the most that one day can."""
    table, job = prepared(work, root)
    shape = TABLES[work.table][1]
    seconds = {run: [] for run in ("full run", "one new day", "nothing new", "one restated day")}
    write_night = partial(data.night, table, shape["series"], shape["days"], work.has_actuals)
    for _ in range(repeat):
        for partition in write_night():
            shutil.rmtree(partition)
        shutil.rmtree(job.parent / "state", ignore_errors=True)
        for run in seconds:
            if run.endswith("day"):
                write_night()
            seconds[run].append(seconds_of(job))
    stored = job.parent / "stored"
    (job.parent / "out").rename(stored)
    shutil.rmtree(stored / "audit")
    job_file(job.parent, **{key: value for key, value in yaml.safe_load(job.read_text()).items() if key != "state"})
    seconds["without state"] = [seconds_of(job)]
    assert_agreement(job.parent / "out", stored)
    return {run: median(times) for run, times in seconds.items()}


if __name__ == "__main__":
    suites = {"peers": peers, "shapes": shapes, "nightly": nightly}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", nargs="?", choices=suites, default="peers")
    parser.add_argument("names", nargs="*", help="the works, shapes or periods to run; default: all")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=["cli"])
    parser.add_argument("--data", type=Path, default=HERE / "data")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    suites[arguments.suite](arguments.names, arguments.data.resolve(), arguments.repeat, arguments.through)
