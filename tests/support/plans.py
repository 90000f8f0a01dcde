"""Runs plans with no conversation."""

from mapchat.engine.running import run_plan
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.plan.upgrade import upgraded


def run(text, snapshot, **parameters):
    return run_plan(parse(text), Catalogue(snapshot, **parameters))


def run_query(query, snapshot):
    """A version 1 query, by way of its plan's text."""
    return run(plan_text(upgraded(query, snapshot)), snapshot)


def rows_of(result):
    return [list(row) for row in zip(*(column.cells() for column in result.columns), strict=True)]
