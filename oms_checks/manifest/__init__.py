"""`project.yaml` as typed models that remember their lines, and edits that keep its comments."""
