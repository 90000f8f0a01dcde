"""Every change to the open project, as a value for `Workspace.do`. Layers are named by their ids."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from mapchat.formats.source import Source
from mapchat.geo.layer import Layer
from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.project.streets import StreetSettings
from mapchat.project.style import Style

T_co = TypeVar("T_co", covariant=True)


class Command(ABC, Generic[T_co]):
    @abstractmethod
    def apply(self, project: Project) -> T_co:
        """Makes the change, for `Workspace.do` or another command. Raises MapChatError if it cannot be made."""


@dataclass(frozen=True)
class AddSources(Command[list[MapLayer]]):
    """Goes to the new layers if they are the first, or if none of their features is in view."""

    read: Sequence[tuple[str, Source, Layer]]  # a name, a source and its data
    view: View | None = None  # where to go instead

    def apply(self, project: Project) -> list[MapLayer]:
        before = project.snapshot
        added = project.add_sources(self.read)
        extent = Snapshot(tuple(added)).extent()
        in_sight = before.layers and any(layer.data.may_show_in(before.view) for layer in added)
        if view := self.view or (extent.padded() if extent and not in_sight else None):
            project.set_view(view)
        return added


@dataclass(frozen=True)
class RemoveLayer(Command[None]):
    layer: str

    def apply(self, project: Project) -> None:
        project.remove_layer(self.layer)


@dataclass(frozen=True)
class RenameLayer(Command[None]):
    layer: str
    name: str

    def apply(self, project: Project) -> None:
        project.rename_layer(self.layer, self.name)


@dataclass(frozen=True)
class ReorderLayers(Command[None]):
    order: Sequence[str]  # the top one first

    def apply(self, project: Project) -> None:
        project.reorder(self.order)


@dataclass(frozen=True)
class MoveLayer(Command[None]):
    layer: str
    places: int  # down the list; a move past either end does nothing

    def apply(self, project: Project) -> None:
        order = [layer.id for layer in project.snapshot.layers]
        position = order.index(project.snapshot.layer(self.layer).id)
        if 0 <= position + self.places < len(order):
            order.insert(position + self.places, order.pop(position))
            project.reorder(order)


@dataclass(frozen=True)
class SetVisible(Command[None]):
    layer: str
    visible: bool

    def apply(self, project: Project) -> None:
        project.change_layer(self.layer, visible=self.visible)


@dataclass(frozen=True)
class SetStyle(Command[None]):
    layer: str
    style: Style

    def apply(self, project: Project) -> None:
        project.change_layer(self.layer, style=self.style)


@dataclass(frozen=True)
class PreviewStyle(Command[None]):
    """Shows a style that is being tried out. It is not an unsaved change."""

    layer: str
    style: Style

    def apply(self, project: Project) -> None:
        project.preview_style(self.layer, self.style)


@dataclass(frozen=True)
class SetAliases(Command[None]):
    layer: str
    aliases: Mapping[str, str]  # by field

    def apply(self, project: Project) -> None:
        project.change_layer(self.layer, aliases=dict(self.aliases))


@dataclass(frozen=True)
class SetStreets(Command[None]):
    layer: str
    settings: StreetSettings | None  # None leaves everything to be recognised

    def apply(self, project: Project) -> None:
        project.change_layer(self.layer, streets=self.settings)


@dataclass(frozen=True)
class MarkPrivate(Command[None]):
    layer: str
    marks: frozenset[str]  # field names, or ALL_FIELDS

    def apply(self, project: Project) -> None:
        project.mark_private(self.layer, self.marks)


@dataclass(frozen=True)
class ReplaceData(Command[None]):
    fresh: MapLayer  # the layer as it has just been read again

    def apply(self, project: Project) -> None:
        project.replace_data(self.fresh)


@dataclass(frozen=True)
class SetInstructions(Command[None]):
    text: str

    def apply(self, project: Project) -> None:
        project.set_preferences(instructions=self.text)


@dataclass(frozen=True)
class SetBasemap(Command[None]):
    template: str
    credit: str

    def apply(self, project: Project) -> None:
        project.set_preferences(basemap=self.template, basemap_credit=self.credit)


@dataclass(frozen=True)
class SetView(Command[None]):
    """A window widens a view that is not of its own shape, and sets that in turn, with its width."""

    view: View
    pixels_wide: int | None = None

    def apply(self, project: Project) -> None:
        project.set_view(self.view, self.pixels_wide)


@dataclass(frozen=True)
class ZoomToLayer(Command[None]):
    layer: str

    def apply(self, project: Project) -> None:
        if extent := project.snapshot.layer(self.layer).shapes.extent:
            project.set_view(extent.padded())


@dataclass(frozen=True)
class ZoomToAll(Command[None]):
    def apply(self, project: Project) -> None:
        project.set_view((project.snapshot.extent() or WORLD).padded())


@dataclass(frozen=True)
class Select(Command[None]):
    features: FeatureSet = field(default_factory=FeatureSet)

    def apply(self, project: Project) -> None:
        project.select(self.features)


@dataclass(frozen=True)
class Highlight(Command[None]):
    features: FeatureSet = field(default_factory=FeatureSet)

    def apply(self, project: Project) -> None:
        project.highlight = self.features


@dataclass(frozen=True)
class SetPin(Command[None]):
    position: tuple[float, float] | None  # longitude, latitude

    def apply(self, project: Project) -> None:
        project.set_pin(self.position)
