# PostgreSQL in and out. DB_URL is like jdbc:postgresql://host:5432/database.
forecasts:
  format: jdbc
  table: retail.forecasts
  options: &database {url: "${env.DB_URL}", user: "${env.DB_USER}", password: "${env.DB_PASSWORD}"}
actuals:
  format: jdbc
  query: SELECT store, day AS date, sales FROM retail.sales
  options: *database
columns: {series: [store], time: date, forecast: [ets, lgbm], actual: sales}
spark: {spark.jars: /usr/share/java/postgresql.jar}
output: {format: jdbc, table: retail.accuracy, options: *database}
