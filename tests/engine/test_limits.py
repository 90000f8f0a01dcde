"""Plans that would run away are refused, users' text stays text, and a long statement can be stopped."""

import threading
import tracemalloc

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import shapely
from sqlglot import exp

from mapchat.engine.database import Statement
from mapchat.errors import CancelledError, QueryError
from mapchat.plan import limits
from mapchat.plan.parsing import parse
from mapchat.plan.printing import name_text
from mapchat.progress import Progress, tracking
from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.plans import rows_of, run

ROWS = 30_000


@pytest.fixture(scope="module")
def crowd():
    """Points within 100 m of each other, which all have one key."""
    points = shapely.points(np.random.default_rng(0).uniform(0, 0.0005, (ROWS, 2)))
    return Snapshot((map_layer("crowd", points, key=["a"] * ROWS, size=np.arange(ROWS)),))


def doubling_lets(count):
    lets = (f"let t{number + 1} = (from t{number} | union t{number})" for number in range(count))
    return "\n".join(["let t0 = (from crowd | derive x = 1)", *lets, f"from t{count}"])


TOO_LARGE = {
    "length": ("from t | named '" + "a" * limits.MAX_CHARACTERS + "'", "the limit is 50,000. Shorten it"),
    "steps": ("from t" + " | take 1" * limits.MAX_STEPS, "more than 500 steps"),
    "parts": ("from t | filter x in (" + "1," * limits.MAX_NODES + "1)", "20,000 parts"),
    "signs": ("from t | filter " + "-" * 5000 + "x", "nested more than 80 deep"),
    "sums": ("from t | filter " + "x+" * 5000 + "x", "nested more than 80 deep"),
    "calls": ("from t | filter " + "abs(" * 3000 + "x" + ")" * 3000, "nested more than 80 deep"),
    "tables": ("from t" + " union (from t" * 200 + ")" * 200, "nested more than 80 deep"),
    "lets that double": (doubling_lets(40), "more than 500 steps"),
    "lets in a chain": (
        "".join(f"let t{at + 1} = (from t | filter inside(t{at}))\n" for at in range(40)) + "from t40",
        "nested more than 80 deep",
    ),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_plan_that_is_too_large_is_refused_as_it_is_read(case):
    text, cause = TOO_LARGE[case]
    with pytest.raises(QueryError, match=cause):
        parse(text)


JUST_WITHIN = {
    "steps": " | filter BEDS > 1" * (limits.MAX_STEPS - 2),
    "unions": " | union hospitals" * (limits.MAX_STEPS // 2 - 3) + " | filter BEDS > 1",
    "shapes": " | centre" * (limits.MAX_STEPS - 3) + " | filter BEDS > 1 and latitude > 0",
    "unions of shapes": " | centre"
    + " | union hospitals" * (limits.MAX_STEPS // 2 - 3)
    + " | filter BEDS > 1 and latitude > 0",
    "depth": " | filter " + "abs(" * (limits.MAX_DEPTH - 5) + "BEDS" + ")" * (limits.MAX_DEPTH - 5) + " > 1",
    "ranges in ranges": " | filter " + "if(" * 30 + "BEDS" + " between 1 and 999, 1, 0)" * 30 + " = 1",
    "periods in periods": " | filter " + "if(quarter(" * 20 + "OPENED" + ") > '1900-Q1', OPENED)" * 20 + " > '1900'",
    "hours in hours": " | filter " + "if(hour(" * 20 + "OPENED" + ") between 22 and 4, OPENED)" * 20 + " > '1900'",
    "options in options": " | filter " + "if(" * 25 + "BEDS" + " in (BEDS, BEDS + 1), BEDS)" * 25 + " > 1",
    "brackets": " | filter " + "(" * 5000 + "BEDS > 1" + ")" * 5000,
    "options": f" | filter BEDS in ({', '.join(map(str, range(2000)))})",
    "conditions": f" | filter {' or '.join(f'BEDS = {beds}' for beds in range(500))}",
}


@pytest.mark.parametrize("case", JUST_WITHIN)
def test_a_plan_just_within_the_limits_runs(town, case):
    assert run(f"from hospitals{JUST_WITHIN[case]}", town).count == 3


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("join each crowd on key as other", "pair more than 5,000,000 rows"),
        ("join crowd on key as other", "matches 30,000 rows"),
        ("nearest 1000 crowd as other", "pair more than 5,000,000 rows"),
        (f"derive t = concat(size, '{'x' * 20_000}')", "more than 512 MB of text"),
    ],
    ids=["join each", "join", "nearest", "text"],
)
def test_a_runaway_step_is_refused_before_it_takes_memory(crowd, step, cause):
    arrow_bytes = pa.default_memory_pool().total_bytes_allocated()
    tracemalloc.start()
    try:
        with pytest.raises(QueryError, match=f"^Line 2: .*{cause}"):
            run(f"from crowd\n{step}", crowd)
        numpy_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert numpy_bytes + pa.default_memory_pool().total_bytes_allocated() - arrow_bytes < 50 * 1024**2


def test_a_field_is_read_once_however_many_conditions_use_it(crowd):
    before = pa.default_memory_pool().total_bytes_allocated()
    assert run(f"from crowd | filter {' or '.join(f'size = {size}' for size in range(300))}", crowd).count == 300
    assert pa.default_memory_pool().total_bytes_allocated() - before < 10 * 1024**2


def test_a_statistic_on_a_key_lists_no_pairs(crowd):
    plan = "from crowd | derive n = count(crowd on key) | aggregate sum(n)"
    assert run(plan, crowd).value == ROWS**2


@pytest.mark.parametrize(
    ("limit", "plan", "cause"),
    [
        ("steps.pairing.MAX_ROWS", "from crowd\njoin each crowd within 1 km as other", "pair more than"),
        ("steps.rows.MAX_ROWS", "from crowd | derive x = 1\nunion crowd", "union would have more than 1,000 rows"),
        (
            "evaluation.MAX_COMPUTED_BYTES",
            "from crowd | take 40\nderive a = size + 1, b = a + 1, c = b + 1",
            "computed columns take",
        ),
        ("steps.summaries.MAX_CELLS", "from crowd\nbins square 0.5 m", "the limit is 1,000. Use wider cells"),
        ("queries.MAX_TEXT_BYTES", "from crowd | take 1\n" + "derive key = concat(key, key) " * 40, "MB of text"),
        (
            "queries.MAX_TEXT_BYTES",
            f"from crowd\nderive t = concat(key, '{'x' * 100}'), u = concat(t, size)",
            "MB of text",
        ),
    ],
    ids=["pairs", "rows", "columns", "cells", "text that doubles", "text that repeats"],
)
def test_what_a_step_makes_is_limited(crowd, monkeypatch, limit, plan, cause):
    monkeypatch.setattr(f"mapchat.engine.{limit}", 1000)
    with pytest.raises(QueryError, match=f"^Line 2: .*{cause}"):
        run(plan, crowd)


@pytest.mark.parametrize(
    "text", ["'; drop table t; --", '" from t --', "x') or 1=1 --", "$1 ?", "c0", "position", "%_\\"]
)
def test_text_and_names_never_reach_the_sql(monkeypatch, text):
    statements, write = [], exp.Select.sql

    def record(*arguments, **options):
        statements.append(write(*arguments, **options))
        return statements[-1]

    def rows(word):
        name, literal = name_text(word), "'" + word.replace("'", "''") + "'"
        layer = table_layer(word, **{word: [word, "one; another", word]})
        plan = f"""from {name} | filter {name} = {literal} or {name} contains {literal}
            join each {name} on {name} as j | derive t = concat({name}, {literal}) | sort t | take 9 per {name}
            group {name}, t (n = count(where t != {literal}))"""
        return rows_of(run(plan, Snapshot((layer,))))

    monkeypatch.setattr(exp.Select, "sql", record)
    assert rows("plain") == [["plain", "plainplain", 4]]
    for_plain_text, statements = statements, []
    assert rows(text) == [[text, text * 2, 4]]
    assert statements == for_plain_text != []


def test_the_database_reads_no_file(tmp_path):
    (path := tmp_path / "mine.csv").write_text("a\n1\n")
    with pytest.raises(duckdb.PermissionException):
        Statement(1).run(exp.select(f"(select count(*) from read_csv('{path.as_posix()}'))"))


def test_a_stop_interrupts_a_statement_that_would_never_end():
    progress = Progress()
    endless = exp.select("(select sum(a.range * b.range) from range(1000000000) a, range(1000000000) b)")
    threading.Timer(0.2, progress.cancel).start()
    with tracking(progress), pytest.raises(CancelledError):
        Statement(1).run(endless)
    assert Statement(2).run(exp.select("count(*)"))[0].to_pylist() == [2]
