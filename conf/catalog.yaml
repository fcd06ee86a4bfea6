# Catalog tables in and out: this writes retail.accuracy_overall and retail.accuracy_audit.
forecasts: {table: retail.forecasts, where: "date >= '${var.since}'"}
actuals: {query: "SELECT store, day AS date, sales FROM retail.sales"}
columns: {series: [store], time: date, forecast: [ets, lgbm], actual: sales}
spark: {spark.sql.catalogImplementation: hive}
output: {table: retail.accuracy}
