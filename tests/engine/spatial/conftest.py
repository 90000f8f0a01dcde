import pytest

# Sizes at which a kernel changes its method or starts another batch.
TINY = {
    "batches": {"_FEW_ROWS": 20, "_FIRST_STEP": 2},
    "boxes": {"_ROWS_AT_ONCE": 8, "_SIEVE_CELLS": 16, "_FEW_TO_ORDER": 12},
    "centroids": {"_VERTICES_AT_ONCE": 30},
    "cropping": {"DETAILED_VERTICES": 8, "_FEW_BOXES": 1},
    "culling": {"_PAIRS_AT_ONCE": 500},
    "distance": {"_AT_ONCE": 2000, "_VERTICES_AT_ONCE": 100, "_FEW_VERTICES": 4},
    "grid": {"_PAIRS_AT_ONCE": 40, "_QUERIES_AT_ONCE": 5, "_FEW_QUERIES": 0, "_FEW_PAIRS": 0, "_CROWDED_CELL": 1},
    "joins": {"_CROWDED": 1, "_FEW_ROWS": 10, "_FEWEST_IN_WAVES": 2},
    "neighbours": {"_VERTICES_AT_ONCE": 40, "_PAIRS_AT_ONCE": 4, "_FEW_ROWS": 0, "_FEW_PAIRS": 0, "_LOPSIDED": 0},
    "overlay": {"_ROWS_AT_ONCE": 9, "_VERTICES_AT_ONCE": 200},
    "planar": {"_MATRIX_SIZE": 100},
    "raster": {"_FEWEST_PAIRS": 3},
    "stretches": {"_VERTICES_AT_ONCE": 500, "_PAIRS_AT_ONCE": 500, "_FEW_STRETCHES": 0, "_FEW_PAIRS": 0}
    | {"_FEW_SUBJECTS": 0, "_LONG_STRETCH": 0, "_CULLED_VERTICES": 10**6},
    "topology": {"_PAIRS_AT_ONCE": 7},
    "unions": {"_VERTICES_AT_ONCE": 20},
}


@pytest.fixture(params=["as small layers", "as large layers"])
def either_method(request, monkeypatch):
    """Runs a test twice: the second time, small scenes take the paths that are meant for large layers."""
    if request.param == "as large layers":
        for module, sizes in TINY.items():
            for name, size in sizes.items():
                monkeypatch.setattr(f"mapchat.engine.spatial.{module}.{name}", size)
