# The frame that Nixtla's cross_validation(..., level=[80]) returns, and the frame that it was given.
forecasts: {path: data/cv.parquet}
history: {path: data/train.parquet}
columns:
  series: [unique_id]
  time: ds
  cutoff: cutoff
  actual: y
  forecast: [ets, lgbm]
frequency: day
season: 7
metrics: [wape, mase, rmsse, pinball, coverage_80]
groups:
  overall: []
  by_horizon: [horizon]
  mean_of_series: {average: series}
compare: {baseline: seasonal_naive, metrics: [mase]}
output: {path: out}
