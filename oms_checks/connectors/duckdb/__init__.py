"""Local files and DuckDB databases. DuckDB can open no file: our readers hand it the rows."""
