"""What the steps of one run share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from mapchat.engine.caveats import Caveats
from mapchat.engine.frame import Frame
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue


@dataclass(frozen=True)
class Context:
    catalogue: Catalogue
    run: Callable[[n.Pipeline, "Context"], Frame]
    caveats: Caveats = field(default_factory=Caveats)
    # Which features the main pipeline's `in view` stands for. The others give the figures beside an answer.
    scope: Literal["view", "outside", "everywhere"] = "view"
    source: n.Source | None = None  # of the pipeline that is being run
    tables: dict[int, Frame] = field(default_factory=dict)  # that have been run, by the id of their last step

    def table(self, table: n.Pipeline) -> Frame:
        """Another table, which is run once however often it is used."""
        last = (table.source, *table.steps)[-1]
        if id(last) not in self.tables:
            with self.aside() as aside:
                self.tables[id(last)] = self.run(table, aside).in_full()
        return replace(self.tables[id(last)], known={})

    @contextmanager
    def aside(self) -> Iterator["Context"]:
        """For another table. What it leaves out is not the answer's concern, but how it was measured or joined is."""
        aside = replace(self, caveats=Caveats(trips=self.caveats.trips), scope="view")
        yield aside
        self.caveats.estimated |= aside.caveats.estimated
        self.caveats.service_areas |= aside.caveats.service_areas
        self.caveats.joins += aside.caveats.joins
