"""What the map draws to show why an answer is so. `illustrating.illustration_of` makes one."""

from dataclasses import dataclass
from typing import Literal

from mapchat.geo.shapes import Shapes
from mapchat.geo.view import View
from mapchat.project.map_layer import MapLayer

# The place that was asked about; what was measured from; the ground and the streets within a distance of that; the
# lines or routes to the nearest; and the answer's own shapes, where they are not whole features.
Role = Literal["place", "anchor", "radius", "streets", "link", "route", "shape"]


@dataclass(frozen=True, eq=False)
class Mark:
    role: Role
    title: str  # for the legend
    shapes: Shapes
    labels: tuple[str, ...] = ()  # one for each shape, or none
    color: str | None = None  # of the layer that an anchor or its radius belongs to


@dataclass(frozen=True, eq=False)
class Illustration:
    marks: tuple[Mark, ...] = ()
    choropleth: MapLayer | None = None  # a figure for each polygon, styled; it is no layer of the project
    over_choropleth: frozenset[str] = frozenset()  # the ids of the layers that it leaves in sight

    def __bool__(self) -> bool:
        return bool(self.marks or self.choropleth)

    @property
    def replaces_highlight(self) -> bool:
        """Whether it shows the answer itself, so that marking the features too would mislead."""
        return bool(self.choropleth or self.of("shape"))

    def of(self, *roles: Role) -> list[Mark]:
        """The marks that have those roles, in the order of the roles."""
        return [mark for role in roles for mark in self.marks if mark.role == role]

    @property
    def extent(self) -> View | None:
        every = [*(mark.shapes for mark in self.marks), *([self.choropleth.shapes] if self.choropleth else [])]
        return View.around(shapes.extent for shapes in every)


NO_ILLUSTRATION = Illustration()
