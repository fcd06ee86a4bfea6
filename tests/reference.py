"""Every metric in plain Python, straight from its definition and with no sums to merge.

A pair is a dict: forecast f, actual y, weight w; scales s1 and s2; quantiles q by level.
"""

from math import exp, inf, log, sqrt


def quotient(top, bottom):
    return top / bottom if bottom else None


def total(pairs, term):
    return sum(p["w"] * term(p) for p in pairs if p["w"])


def mean(pairs, term):
    return quotient(total(pairs, term), total(pairs, lambda p: 1))


def then(function, value):
    return None if value is None else function(value)


def complete(pairs):
    return [p for p in pairs if p["f"] is not None and p["y"] is not None]


def with_percent(pairs):
    return [p for p in complete(pairs) if p["y"] != 0]


def with_log(pairs):
    return [p for p in complete(pairs) if p["y"] > 0]


def with_quantiles(pairs):
    return [p for p in pairs if p["y"] is not None and None not in p["q"].values()]


def scaled(pairs):
    return [p for p in pairs if p["s1"]]


def re(p):
    return p["f"] - p["y"]


def pe(p):
    return re(p) / p["y"]


def le(p):
    return log(p["f"]) - log(p["y"]) if p["f"] > 0 else -inf


def multiplier(pairs):
    return quotient(total(pairs, lambda p: p["f"] / p["y"]), total(pairs, lambda p: (p["f"] / p["y"]) ** 2))


def rescaled_rmspe(pairs):
    c = multiplier(pairs)
    return None if c is None else sqrt(mean(pairs, lambda p: (c * p["f"] / p["y"] - 1) ** 2))


def pinball(p):
    return sum((p["y"] - f) * (q if p["y"] >= f else q - 1) for q, f in p["q"].items()) / len(p["q"])


def interval_score(p, alpha=0.2):
    low, high, y = p["q"][0.1], p["q"][0.9], p["y"]
    return high - low + 2 / alpha * ((low - y) * (y < low) + (y - high) * (y > high))


def wis_part(p, of_interval, of_median):
    """As Bracher et al. (2021) write it: over K intervals and the median, divided by K + 1/2."""
    intervals = [(2 * q, p["q"][q], p["q"][round(1 - q, 6)]) for q in p["q"] if q < 0.5]
    parts = sum(alpha / 2 * of_interval(alpha, low, high) for alpha, low, high in intervals)
    return (parts + of_median(p["q"][0.5]) / 2) / (len(intervals) + 0.5)


def over(p):
    return wis_part(p, lambda a, low, _: 2 / a * max(low - p["y"], 0), lambda m: max(m - p["y"], 0))


def under(p):
    return wis_part(p, lambda a, _, high: 2 / a * max(p["y"] - high, 0), lambda m: max(p["y"] - m, 0))


def dispersion(p):
    return wis_part(p, lambda _, low, high: high - low, lambda _: 0)


def volume(pairs):
    return total(pairs, lambda p: abs(p["y"]))


REFERENCE = {
    "mse": lambda ps: mean(complete(ps), lambda p: re(p) ** 2),
    "rmse": lambda ps: then(sqrt, REFERENCE["mse"](ps)),
    "mae": lambda ps: mean(complete(ps), lambda p: abs(re(p))),
    "bias": lambda ps: mean(complete(ps), re),
    "mape": lambda ps: mean(with_percent(ps), lambda p: abs(pe(p))),
    "rmspe": lambda ps: then(sqrt, mean(with_percent(ps), lambda p: pe(p) ** 2)),
    "mpe": lambda ps: mean(with_percent(ps), pe),
    "smape": lambda ps: mean(complete(ps), lambda p: re(p) and 2 * abs(re(p)) / (abs(p["f"]) + abs(p["y"]))),
    "male": lambda ps: mean(with_log(ps), lambda p: abs(le(p))),
    "rmsle": lambda ps: then(sqrt, mean(with_log(ps), lambda p: le(p) ** 2)),
    "emale": lambda ps: then(exp, REFERENCE["male"](ps)),
    "ermsle": lambda ps: then(exp, REFERENCE["rmsle"](ps)),
    "wape": lambda ps: quotient(total(complete(ps), lambda p: abs(re(p))), volume(complete(ps))),
    "relative_bias": lambda ps: quotient(total(complete(ps), re), volume(complete(ps))),
    "sum_actual": lambda ps: total(complete(ps), lambda p: p["y"]) if complete(ps) else None,
    "sum_forecast": lambda ps: total(complete(ps), lambda p: p["f"]) if complete(ps) else None,
    "geometric_bias": lambda ps: then(exp, mean(with_log(ps), le)),
    "log_gap": lambda ps: then(
        sqrt, quotient(total(with_log(ps), lambda p: (le(p) - pe(p)) ** 2), total(with_log(ps), lambda p: pe(p) ** 2))
    ),
    "best_multiplier": lambda ps: multiplier(with_percent(ps)),
    "rescaled_rmspe": lambda ps: rescaled_rmspe(with_percent(ps)),
    "mase": lambda ps: mean(scaled(complete(ps)), lambda p: abs(re(p)) / p["s1"]),
    "rmsse": lambda ps: then(sqrt, mean(scaled(complete(ps)), lambda p: re(p) ** 2 / p["s2"])),
    "pinball": lambda ps: mean(with_quantiles(ps), pinball),
    "wis": lambda ps: mean(with_quantiles(ps), lambda p: dispersion(p) + over(p) + under(p)),
    "wql": lambda ps: quotient(2 * total(with_quantiles(ps), pinball), volume(with_quantiles(ps))),
    "dispersion": lambda ps: mean(with_quantiles(ps), dispersion),
    "overprediction": lambda ps: mean(with_quantiles(ps), over),
    "underprediction": lambda ps: mean(with_quantiles(ps), under),
    "coverage_80": lambda ps: mean(with_quantiles(ps), lambda p: p["q"][0.1] <= p["y"] <= p["q"][0.9]),
    "interval_score_80": lambda ps: mean(with_quantiles(ps), interval_score),
    "msis_80": lambda ps: mean(scaled(with_quantiles(ps)), lambda p: interval_score(p) / p["s1"]),
}
