# Re-scores only the months that changed, and exits with 4 when accuracy slips.
forecasts: {path: data/forecasts}
actuals: {path: data/sales, rename: {day: date}}
columns: {series: [store], time: date, forecast: [ets, lgbm], actual: sales}
frequency: day
metrics: [wape, relative_bias, emale]
state: {path: state, period: month}
groups:
  overall: []
  monthly: [month]
  recent: {by: [store], last: 7, previous: 7}
checks:
  - {table: recent, expect: "wape <= 1.2 * wape_previous", where: "n >= 5"}
  - {table: audit, expect: "n_unforecast = 0"}
  - {table: audit, expect: "last_time >= current_date() - 3", severity: warn}
output: {path: out}
