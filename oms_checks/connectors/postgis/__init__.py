"""PostGIS. All of a command's work is one read-only transaction, which is then rolled back."""
