"""Calls of `oms source` on a test project's source `parcels`."""

import pyarrow.parquet as pq

from tests.support import oms, tree

NEW = "data/source/new.parquet"


def snapshot(project, query, *flags, to=NEW):
    named = ("--source", "parcels", "--query", query, "--destination", to)
    return oms("source", "snapshot", project.root, *named, "--json", *flags)


def taken(project, query, *flags, to=NEW):
    called = snapshot(project, query, "--approve", *flags, to=to)
    assert called.code == 0, called.stdout
    return pq.read_table(project.root / to)


def refusal(project, query, *flags, **where):
    """The code with which an approved snapshot is refused, having changed nothing."""
    before = tree(project.root)
    called = snapshot(project, query, "--approve", "--write-manifest", *flags, **where)
    assert (called.code, called.json["schema"]) == (2, "openmapstack-source-error/v1")
    assert tree(project.root) == before
    assert "canary" not in called.stdout + called.stderr
    return called.json["code"]


def discovered(project):
    return oms("source", "discover", project.root, "--source", "parcels", "--json").json


def standing(project, *flags):
    called = oms("source", "status", project.root, "--source", "parcels", "--json", *flags)
    [found] = called.json["sources"]
    assert called.code == (found["state"] not in ("pinned", "expiring"))
    return found
