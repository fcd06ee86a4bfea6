# A folder of CSV files for each model, and till receipts in JSON Lines. The results open in a spreadsheet.
forecasts:
  path: data/submissions/*/*.csv
  time_format: dd/MM/yyyy
  derive: {model: "regexp_extract(_file, 'submissions/([^/]+)/', 1)"}
actuals:
  path: data/receipts.jsonl
  sum: true
  absent: zero
columns: {series: [store], time: date, model: model, forecast: forecast, actual: sales}
frequency: day
output: {path: out, format: csv}
