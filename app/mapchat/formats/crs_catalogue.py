"""The coordinate systems that a user can pick from."""

from functools import cache

from pyproj.database import query_crs_info
from pyproj.enums import PJType

from mapchat.geo.text import fold


@cache
def _catalogue() -> list[tuple[str, str, str]]:
    kinds = [PJType.PROJECTED_CRS, PJType.GEOGRAPHIC_2D_CRS]
    found = [*query_crs_info("EPSG", kinds), *query_crs_info("ESRI", kinds)]
    entries = (
        (f"{crs.auth_name}:{crs.code}", crs.name, crs.area_of_use.name if crs.area_of_use else "") for crs in found
    )
    return [(code, name, fold(f"{code} {name} {area}")) for code, name, area in entries]


def search_crs(text: str, most: int = 300) -> list[tuple[str, str]]:
    """The code and name of each system whose code, name or area has all the words. Those named by them come first."""
    words = fold(text).split()
    found = [(code, name) for code, name, about in _catalogue() if all(word in about for word in words)]
    found.sort(
        key=lambda entry: (entry[0].partition(":")[2] not in words, not all(word in entry[1].lower() for word in words))
    )
    return found[:most]
