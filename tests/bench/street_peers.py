"""NetworkX's and pgRouting's sides of `streets.py`."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas
import numpy as np
import shapely

# The rows of `lines`, between numbered nodes
TOPOLOGY = """
CREATE UNLOGGED TABLE nodes AS SELECT row_number() OVER () AS id, x, y FROM (
    SELECT ST_X(ST_StartPoint(geom)) x, ST_Y(ST_StartPoint(geom)) y FROM lines
    UNION SELECT ST_X(ST_EndPoint(geom)), ST_Y(ST_EndPoint(geom)) FROM lines) ends;
ANALYZE nodes;
CREATE UNLOGGED TABLE edges AS SELECT l.*, a.id AS source, b.id AS target, ST_Length(geom) AS metres FROM lines l
    JOIN nodes a ON (a.x, a.y) = (ST_X(ST_StartPoint(geom)), ST_Y(ST_StartPoint(geom)))
    JOIN nodes b ON (b.x, b.y) = (ST_X(ST_EndPoint(geom)), ST_Y(ST_EndPoint(geom)));
"""
SNAP = """
CREATE UNLOGGED TABLE {0}_ports AS SELECT p.id, e.id AS edge, source, target, metres,
    ST_LineLocatePoint(e.geom, p.geom) * metres AS along, ST_Distance(e.geom, p.geom) AS hop
FROM {0} p, LATERAL (SELECT * FROM core ORDER BY core.geom <-> p.geom LIMIT 1) e;
ANALYZE {0}_ports;
"""
CITY_CORE = """
CREATE UNLOGGED TABLE pieces AS
    SELECT * FROM pgr_connectedComponents('SELECT id, source, target, metres AS cost FROM edges');
ANALYZE pieces; ANALYZE edges;
CREATE UNLOGGED TABLE core AS SELECT e.* FROM edges e JOIN pieces ON node = source
    WHERE component = (SELECT mode() WITHIN GROUP (ORDER BY component) FROM pieces);
CREATE INDEX ON core USING gist (geom); ANALYZE core;
"""
# One search from a made-up node 0, which has an edge to both ends of each facility's street.
CITY_SEARCH = """
CREATE UNLOGGED TABLE reached AS SELECT node, agg_cost FROM pgr_drivingDistance('
    SELECT id, source, target, metres AS cost FROM core
    UNION ALL SELECT -2 * id - 2, 0, source, hop + along FROM facilities_ports
    UNION ALL SELECT -2 * id - 3, 0, target, hop + metres - along FROM facilities_ports', 0, 1e9, directed := false);
ANALYZE reached;
SELECT p.hop + least(a.agg_cost + p.along, b.agg_cost + p.metres - p.along, min(f.hop + abs(f.along - p.along)))
FROM points_ports p JOIN reached a ON a.node = p.source JOIN reached b ON b.node = p.target
    LEFT JOIN facilities_ports f USING (edge)
GROUP BY p.id, p.hop, p.along, p.metres, a.agg_cost, b.agg_cost ORDER BY p.id;
"""


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def with_networkx(folder):
    import networkx as nx

    lines, points, facilities = (
        geopandas.read_file(folder / f"{name}.gpkg").geometry.to_numpy() for name in ("streets", "points", "facilities")
    )

    def build():
        ends = shapely.get_coordinates([shapely.get_point(lines, 0), shapely.get_point(lines, -1)])
        nodes, metres = np.unique(ends @ [1, 1j], return_inverse=True)[1].reshape(2, -1), shapely.length(lines)
        graph = nx.Graph()
        graph.add_weighted_edges_from(zip(*nodes.tolist(), metres.tolist(), strict=True))
        core = np.flatnonzero(np.isin(nodes[0], list(max(nx.connected_components(graph), key=len))))
        return graph, nodes, metres, core, shapely.STRtree(lines[core])

    (graph, nodes, metres, core, tree), built = timed(build)

    def snap(places):
        (_, near), hop = tree.query_nearest(places, return_distance=True, all_matches=False)
        return core[near], shapely.line_locate_point(lines[core[near]], places), hop

    def search():
        """One search from a made-up node, which has an edge to both ends of each facility's street."""
        seeds = zip(np.hstack([hop + along, hop + metres[edge] - along]), nodes[:, edge].ravel().tolist(), strict=True)
        graph.add_weighted_edges_from((-1, node, float(cost)) for cost, node in sorted(seeds, reverse=True))
        reached, costs = nx.single_source_dijkstra_path_length(graph, -1), np.full(nodes.max() + 2, np.inf)
        costs[list(reached)] = list(reached.values())
        best = np.minimum(costs[nodes[0, on]] + at, costs[nodes[1, on]] + metres[on] - at)
        for point in np.flatnonzero(np.isin(on, edge)):
            best[point] = min(best[point], (hop + np.abs(along - at[point]))[edge == on[point]].min())
        return best + away

    ((edge, along, hop), (on, at, away)), snapped = timed(lambda: (snap(facilities), snap(points)))
    distances, searched = timed(search)
    return {
        "name": f"NetworkX {nx.__version__}",
        "build": built,
        "nearest": snapped + searched,
        "search": searched,
        "metres": distances.tolist(),
    }


@contextmanager
def postgres():
    """Runs SQL on a new server on loopback, and returns the rows as text. The server and its files go afterwards."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with TemporaryDirectory() as scratch, socket.socket() as probe:
        password, data = Path(scratch, "password"), Path(scratch, "data")
        password.write_text(secrets.token_hex())
        for path in (scratch, password) if user else ():
            shutil.chown(path, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def control(program, *arguments):
            subprocess.run(
                [programs / program, "-D", data, *arguments],
                user=user,
                cwd=scratch,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        def sql(text):
            command = [
                programs / "psql",
                f"host=127.0.0.1 port={port} user=bench dbname=postgres",
                "-XqAt",
                "-vON_ERROR_STOP=1",
            ]
            environment = os.environ | {"PGPASSWORD": password.read_text()}
            done = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, env=environment, check=True)
            return [line.split("|") for line in done.stdout.splitlines()]

        control("initdb", "-U", "bench", "-A", "scram-sha-256", "--pwfile", password, "--no-sync")
        settings = (
            f"-h 127.0.0.1 -p {port} -k {scratch} -c shared_buffers=512MB -c work_mem=256MB -c fsync=off -c jit=off"
        )
        control("pg_ctl", "-o", settings, "-l", Path(scratch, "log"), "-w", "start")
        try:
            sql("SET client_min_messages = warning; CREATE EXTENSION pgrouting CASCADE;")
            yield sql
        finally:
            control("pg_ctl", "-m", "immediate", "stop")


def load(sql, table, geometries, **figures):
    names = "".join(f", {name} float8" for name in figures)
    rows = zip(range(len(geometries)), shapely.to_wkb(geometries, hex=True), *figures.values(), strict=True)
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    sql(f"CREATE UNLOGGED TABLE {table} (id bigint, geom geometry{names});")
    sql(f"COPY {table} FROM STDIN;\n{text}\\.\nANALYZE {table};")


def with_pgrouting(folder):
    with postgres() as sql:
        for table, name in (("lines", "streets"), ("points", "points"), ("facilities", "facilities")):
            load(sql, table, geopandas.read_file(folder / f"{name}.gpkg").geometry.to_numpy())
        sql("ALTER TABLE points SET (parallel_workers = 2);")
        _, built = timed(lambda: sql(TOPOLOGY + CITY_CORE))
        _, snapped = timed(lambda: sql(SNAP.format("facilities") + SNAP.format("points")))
        rows, searched = timed(lambda: sql(CITY_SEARCH))
        name = f"pgRouting {sql('SELECT pgr_version();')[0][0]}"
    return {
        "name": name,
        "build": built,
        "nearest": snapped + searched,
        "search": searched,
        "metres": [float(row[0]) for row in rows],
    }


def pgrouting_costs(lines, rates, places, hop_rate):
    """The cost from each place to each, or infinity. `rates` is each line's cost of a metre, forward and backward.

    The lines and places are in a plane of metres. A rate of -1 closes that way.
    """
    with postgres() as sql:
        load(sql, "whole", lines, forward=rates[0], backward=rates[1])
        load(sql, "places", places)
        sql(f"""
            CREATE UNLOGGED TABLE lines AS SELECT row_number() OVER () AS id, s.geom, forward, backward
                FROM whole, ST_DumpSegments(geom) s WHERE ST_Length(s.geom) > 0 AND greatest(forward, backward) > 0;
            {TOPOLOGY}
            CREATE VIEW costs AS
                SELECT id, source, target, metres * forward AS cost, metres * backward AS reverse_cost FROM edges;
            CREATE UNLOGGED TABLE pieces AS SELECT * FROM pgr_strongComponents('SELECT * FROM costs');
            ANALYZE pieces; ANALYZE edges;
            CREATE UNLOGGED TABLE core AS SELECT * FROM (
                SELECT e.*, sum(metres) OVER (PARTITION BY a.component) AS size FROM edges e
                JOIN pieces a ON a.node = source JOIN pieces b ON b.node = target AND b.component = a.component
            ) sized WHERE size >= 10000;
            CREATE INDEX ON core USING gist (geom); ANALYZE core;
            {SNAP.format("places")}
            DELETE FROM places_ports WHERE hop > 500;
            -- A place that joins at a junction is that junction, and not a point on one of its streets.
            CREATE VIEW stops AS SELECT id, hop,
                CASE WHEN along = 0 THEN source WHEN along = metres THEN target ELSE -id - 1 END AS vid
                FROM places_ports;
        """)
        rows = sql(f"""
            SELECT a.id, b.id, agg_cost + (a.hop + b.hop) * {hop_rate} FROM pgr_withPointsCostMatrix(
                'SELECT * FROM costs',
                'SELECT id + 1 AS pid, edge AS edge_id,
                    least(greatest(along / metres, 1e-9), 1 - 1e-9) AS fraction FROM places_ports',
                (SELECT array_agg(DISTINCT vid) FROM stops))
            JOIN stops a ON a.vid = start_vid JOIN stops b ON b.vid = end_vid
            UNION ALL SELECT a.id, b.id, (a.hop + b.hop) * {hop_rate} FROM stops a JOIN stops b USING (vid)
            WHERE a.id <> b.id;
        """)
    costs = np.full((len(places),) * 2, np.inf)
    for start, end, cost in rows:
        costs[int(start), int(end)] = float(cost)
    return costs
