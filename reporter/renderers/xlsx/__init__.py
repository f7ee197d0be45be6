"""The Excel format: a summary sheet, and a sheet for each table and each chart."""
