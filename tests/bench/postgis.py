"""Time questions about a table that stays on its server, beside psql. docs/performance.md gives the method.

python3 packaging/bootstrap.py python tests/bench/postgis.py postgresql://USER@127.0.0.1:PORT/DB [--points 20000000]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS = 7
CITY = [-96.95, 33.08, -96.69, 33.22]
MAKE = """
    select setseed(0.5);
    create schema {schema};
    create unlogged table {schema}.events as select id, 'Event ' || id as name,
        (array['Theft', 'Noise', 'Fire', 'Flood', 'Crash', 'Graffiti', 'Pothole', 'Litter'])
            [1 + floor(random() * 8)] as kind,
        floor(random() * 1000)::int as cost, timestamp '2020-01-01' + random() * interval '1826 days' as opened,
        st_point(-97.8 + random() * 2, 32.4 + random() * 1.5, 4326)::geometry(Point, 4326) as geom
    from generate_series(1, {points}) as id {order};
    alter table {schema}.events add primary key (id);
    create index on {schema}.events using gist (geom);
    create table {schema}.stations as select id, 'Station ' || id as name,
        st_point(-97.8 + random() * 2, 32.4 + random() * 1.5, 4326)::geometry(Point, 4326) as geom
    from generate_series(1, 5000) as id;
    alter table {schema}.stations add primary key (id);
    create index on {schema}.stations using gist (geom);
"""
IN_VIEW = "st_intersects({0}.geom, st_makeenvelope({1}, {2}, {3}, {4}, 4326))"
# The index is asked for a few that are near in degrees, and the nearest of those on the ellipsoid is taken.
NEAREST = """
    select s.name, e.* from stations s cross join lateral (
        select name, st_distance(few.geom::geography, s.geom::geography) as metres
        from (select * from events e order by e.geom <-> s.geom limit 10) as few order by metres limit 1) as e
    where {}
"""
QUESTIONS = {
    "Count": ("How many events are there?", "select count(*) from events e where {e}"),
    "Count with a condition": (
        "How many theft events are there?",
        "select count(*) from events e where kind = 'Theft' and {e}",
    ),
    "Group": ("Count the events by kind", "select kind, count(*) from events e where {e} group by 1 order by 2 desc"),
    "Mean by group": (
        "Average cost of events by kind",
        "select kind, avg(cost) from events e where {e} group by 1 order by 2 desc",
    ),
    "Nearest to each station": ("What is the nearest event to each station?", NEAREST.format("{s} order by s.id")),
    "Nearest to one": ("What is the nearest event to Station 7?", NEAREST.format("s.name = 'Station 7'")),
}


def psql(address, *commands, schema="public"):
    """Its output, and the milliseconds from starting it to its end."""
    start = time.perf_counter()
    done = subprocess.run(
        ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", address, *(part for each in commands for part in ("-c", each))],
        env=os.environ | {"PGOPTIONS": f"-c search_path={schema},public"},
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, 1000 * (time.perf_counter() - start)


def figures_of(answer):
    """What psql prints for the same question, as numbers in order of size."""
    if answer["groups"]:
        return sorted(group["value"] for group in answer["groups"])
    if answer["table"] and any(column["unit"] == "m" for column in answer["table"]["columns"]):
        at = [column["unit"] for column in answer["table"]["columns"]].index("m")
        return sorted(row[at] for row in answer["table"]["rows"])
    return [answer["count"]]


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def compare(address, schema, batch):
    def ask(question, bbox, session):
        start = time.perf_counter()
        print(json.dumps({"question": question, "bbox": bbox, "session": session}), file=batch.stdin, flush=True)
        line = batch.stdout.readline()
        return json.loads(line), 1000 * (time.perf_counter() - start)

    print(f"Opening, and a first answer: {ask('How many stations are there?', CITY, None)[1] / 1000:.1f} s\n")
    print(r"| Question | Features | MapChat | psql, start to end | Ratio | psql's `\timing`, second time | Ratio |")
    print("|---" * 7 + "|")
    for name, (question, sql) in QUESTIONS.items():
        times = []
        for run in range(1 + RUNS):  # the first warms both up, and the view moves so that nothing can be remembered
            box = [edge + 0.001 * run for edge in CITY]
            query = sql.format(e=IN_VIEW.format("e", *box), s=IN_VIEW.format("s", *box))
            printed, whole = psql(address, query, schema=schema)
            answer, own = ask(question, box, f"{name} {run}")
            timing, rows = (
                psql(address, query, r"\timing", query, schema=schema)[0].splitlines()[-1],
                printed.splitlines(),
            )
            expected, found = sorted(float(row.rpartition("|")[2]) for row in rows), figures_of(answer)
            if len(found) != len(expected) or any(abs(a - b) > 1e-3 for a, b in zip(found, expected, strict=True)):
                sys.exit(f"{question}\nMapChat: {answer['text']}\npsql: {rows[:10]}")
            times.append((own, whole, float(timing.split()[1])))
        own, whole, timing = map(statistics.median, zip(*times[1:], strict=True))
        ours = f"{answer['count']:,} | {own:,.0f} ms"
        print(f"| {name} | {ours} | {whole:,.0f} ms | {own / whole:.2f} | {timing:,.0f} ms | {own / timing:.2f} |")
    print(f"\nPeak memory: {peak_mb(batch):,.0f} MB. Load: {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address", help="of a scratch database with PostGIS, in which a schema is made and left")
    parser.add_argument("--points", type=int, default=20_000_000)
    parser.add_argument("--clustered", action="store_true", help="store the rows in the order of their positions")
    options = parser.parse_args()
    schema = f"bench_{options.points}{'_clustered' * options.clustered}"
    if not psql(options.address, f"select to_regclass('{schema}.stations')")[0].strip():
        order = "order by geom" * options.clustered
        psql(options.address, MAKE.format(schema=schema, points=options.points, order=order), "vacuum analyze")
    sources = [f"{options.address}#{schema}.{table}" for table in ("events", "stations")]
    with TemporaryDirectory() as user:
        settings = {"MAP_CHAT_DATA_DIR": user, "MAP_CHAT_PROVIDER": "builtin", "MAP_CHAT_MAX_LOCAL_FEATURES": "5000"}
        command = [sys.executable, "-m", "mapchat", "batch", *sources]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | settings, **pipes) as batch:
            compare(options.address, schema, batch)


if __name__ == "__main__":
    main()
