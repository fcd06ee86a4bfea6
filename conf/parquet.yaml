# Partitioned Parquet, with a column for each model; actuals in a table of their own; a lookup in CSV.
forecasts: {path: data/forecasts}
actuals: {path: data/sales, rename: {day: date}}
attributes: [{path: data/stores.csv}]
columns:
  series: [store]
  time: date
  actual: sales
  forecast: [ets, lgbm]
exclude: "open = 0"
metrics: [wape, mape, rmsle, emale]
groups:
  overall: []
  by_store: [store]
  monthly: {by: [region, month], metrics: [wape, bias]}
output: {path: out}
