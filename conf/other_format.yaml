# Any Spark format goes through with its options: --var format=delta, with its JAR on the session.
forecasts: {path: data/lake, format: "${var.format}", options: {mergeSchema: true}}
actuals: {path: data/sales, rename: {day: date}}
columns: {series: [store], time: date, forecast: [ets, lgbm], actual: sales}
output: {path: out}
