"""Words for a plan that has run, which can name the features that it found."""

from dataclasses import replace

from mapchat.engine.caveats import Caveats
from mapchat.engine.result import Result
from mapchat.plan import nodes as n
from mapchat.plan.limits import LARGE_TABLE
from mapchat.plan.subject import Subject
from mapchat.plan.wording.describing import Describer


class Narrator(Describer):
    def __init__(self, result: Result) -> None:
        catalogue = result.context.catalogue
        self.snapshot, self.context = catalogue.snapshot, replace(result.context, caveats=Caveats())
        super().__init__(result.plan, catalogue.today, frozenset(layer.id for layer in self.snapshot.visible_layers))

    def name_of(self, table: n.Pipeline) -> str:
        frame = self.context.table(table)
        if frame.size != 1 or frame.features is None or frame.reshaped:
            return ""
        owners, rows = frame.features.split()
        return frame.features.layers[int(owners[0])].labels(rows)[0]

    def is_all_in_view(self, table: n.Pipeline) -> bool:
        """Whether the view holds the whole layer, or the whole of a place that the features are in."""
        view, layer = self.snapshot.view, table.source.schema.layers[0]
        if table.source.viewed != n.Origin("view"):
            return False
        for options in Subject.of(table).places:
            found = (
                self.context.table(options[0]).features if len(options) == 1 and Subject.of(options[0]).name else None
            )
            box = self.snapshot.extent_of(found.as_set()) if found else None
            if (
                box
                and view.west <= box.west <= box.east <= view.east
                and view.south <= box.south
                and box.north <= view.north
            ):
                return True
        extent = layer.shapes.extent
        if layer.data.on_server and len(layer.data) > LARGE_TABLE and not (extent and view.holds(extent)):  # no count
            return False
        return layer.data.count_in(view) == len(layer.data)
