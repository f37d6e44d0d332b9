"""The type of each JSON record that we print or store.

A record is a `TypedDict`. At run time it is the plain dictionary that is written as JSON, so it
costs nothing to build, and mypy checks each field. `make docs` makes a JSON Schema of every record
that has a `schema` field. A record that is marked `@final` allows no other fields.

A field that an earlier release or another tool may leave out must be `NotRequired`, even if we
always write it.
"""
