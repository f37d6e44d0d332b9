"""Reports over time. The kept JSON files are the record; the database is only an index of them."""
