"""Conditions, formulas and queries, as SQL, pandas and QGIS spell them.

sqlglot parses the text, `spelling` gives the tree one form, and `syntax` holds it to an allow list.
`binding` writes SQL from it, and `database` runs that. A project's own text never reaches a
database or `eval`.
"""
