"""What some rows of a server's table hold in each field, exactly, in one pass for figures and one for categories."""

from contextlib import suppress
from dataclasses import dataclass, field

from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.view import View
from mapchat.services.postgis.layer import ServerLayer
from mapchat.services.postgis.statements import Parameters
from mapchat.services.postgis.values import NotOnServerError
from mapchat.services.postgres import StatementError


@dataclass
class FieldFigures:
    """A date is seconds since 1970."""

    missing: int
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    counts: dict[str, int] = field(default_factory=dict)  # of a category's values, as they are written


def summarise(data: ServerLayer, columns: list[Column], among: View | Ints | None) -> dict[str, FieldFigures]:
    """Over the rows in a view, those with some keys, or all. A field that the server cannot read is left out."""
    parameters = Parameters()
    rows, values = f"{data.table.sql} where {data.limited_to(among, parameters)}", data.values(parameters)
    figures: dict[str, list[str]] = {}
    for column in columns:
        with suppress(NotOnServerError):
            number = values.number(column)
            figures[column.name] = [f"count(*) filter (where not {values.present(column)})"]
            figures[column.name] += [f"{each}({number})" for each in ("min", "max", "avg")]
    found: dict[str, FieldFigures] = {}
    stored = [name for name in figures if data.columns[name].type != "text" or not data.columns[name].holds_figures]
    for names in ([*figures], stored) if figures else ():  # a figure that is written oddly fails its statement
        with suppress(StatementError):
            selected = ", ".join(each for name in names for each in figures[name])
            [row] = data.database.rows(f"select {selected} from {rows}", parameters)
            found = {name: FieldFigures(*row[4 * at : 4 * at + 4]) for at, name in enumerate(names)}
            break
    if categories := [column for column in columns if column.is_category and column.name in found]:
        texts = [f"case when {values.present(each)} then {values.stored(each)}::text end" for each in categories]
        sets = ", ".join(f"({text})" for text in texts)
        counted = f"select count(*), {', '.join(texts)} from {rows} group by grouping sets ({sets})"
        counted += f" order by min({data.key})"
        for count, *cells in data.database.rows(counted, parameters):
            for column, cell in zip(categories, cells, strict=True):
                found[column.name].counts |= {} if cell is None else {cell: count}
    return found
