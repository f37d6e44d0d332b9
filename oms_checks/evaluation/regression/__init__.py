"""Plant defects in healthy projects and see whether the checks notice.

`oms regress` does so for the scenarios on file, `oms mutate` for a user's project, and
`oms promote` turns a real failure into a scenario.
"""
