"""Time five spatial joins in GeoPandas and SedonaDB, on the layers of make_layers.py.

    python analysis_baseline.py LAYER_DIR     (joins.py runs it)

Needs geopandas and sedonadb. The last line is JSON: for each job, the question that asks it of
MapChat, and each peer's wall time, processor time and result. The peers start with every layer in memory and
already projected, and measure on the plane, so their results differ slightly from geodesic ones.
Each time is the better of two runs; GeoPandas keeps its indexes between them.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
import sedonadb

PLANE = "+proj=tmerc +lat_0=33 +lon_0=-96.9 +k=1 +ellps=WGS84"


def timed(job: Callable[[], float]) -> dict[str, float]:
    wall, processor = [], []
    for _ in range(2):
        start, spent = time.perf_counter(), time.process_time()
        result = float(job())
        wall.append(time.perf_counter() - start)
        processor.append(time.process_time() - spent)
    return {"ms": min(wall) * 1000, "cpu_ms": min(processor) * 1000, "result": result}


def main() -> None:
    points, polygons, lines = (
        gpd.read_file(Path(sys.argv[1]) / f"{name}.gpkg", use_arrow=True).to_crs(PLANE)
        for name in ("points", "polygons", "lines")
    )
    stations = points[points["kind"] == "fire_station"].reset_index(drop=True)
    database = sedonadb.connect()
    for name, frame in {"points": points, "polygons": polygons, "lines": lines, "stations": stations}.items():
        database.create_data_frame(frame[["geometry"]].assign(id=np.arange(len(frame)))).to_memtable().to_view(name)

    def sql(text: str) -> Callable[[], float]:
        return lambda: database.sql(text).to_pandas().iloc[0, 0]

    jobs = {
        "how many points are within 20 m of a line?": (
            lambda: len(np.unique(points.sindex.query(lines.geometry, "dwithin", distance=20)[1])),
            sql("select count(distinct p.id) from points p join lines l on st_dwithin(p.geometry, l.geometry, 20)"),
        ),
        "how many polygons contain a point?": (
            lambda: len(np.unique(points.sindex.query(polygons.geometry, "intersects")[0])),
            sql("select count(distinct g.id) from polygons g join points p on st_intersects(g.geometry, p.geometry)"),
        ),
        "how many lines cross a polygon?": (
            lambda: len(np.unique(polygons.sindex.query(lines.geometry, "intersects")[0])),
            sql("select count(distinct l.id) from lines l join polygons g on st_intersects(l.geometry, g.geometry)"),
        ),
        "average distance from the polygons to the nearest fire station point": (
            lambda: stations.sindex.nearest(polygons.geometry, return_all=False, return_distance=True)[1].mean(),
            sql(
                "select avg(st_distance(g.geometry, s.geometry)) "
                "from polygons g join stations s on st_knn(g.geometry, s.geometry, 1, false)"
            ),
        ),
        "which fire station point has the most points within 500 m?": (
            lambda: np.bincount(points.sindex.query(stations.geometry, "dwithin", distance=500)[0]).max() - 1,
            sql(
                "select max(n) - 1 from (select count(*) n from stations s "
                "join points p on st_dwithin(s.geometry, p.geometry, 500) group by s.id)"
            ),
        ),
    }
    rows = []
    for question, (in_geopandas, in_sedona) in jobs.items():
        rows.append({"question": question, "geopandas": timed(in_geopandas), "sedonadb": timed(in_sedona)})
        print(rows[-1], file=sys.stderr)
    print(json.dumps({"versions": {"geopandas": gpd.__version__, "sedonadb": sedonadb.__version__}, "rows": rows}))


if __name__ == "__main__":
    main()
