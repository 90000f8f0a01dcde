"""The `.mapchat` file: versioned JSON with a stable id and relative paths."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from mapchat.bundled import RESOURCES
from mapchat.errors import InputError, StorageError
from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet, pack_rows
from mapchat.project.map_layer import LayerEntry, MapLayer, Subset, merged_uses
from mapchat.project.project import Preferences, Project, project_key
from mapchat.project.snapshot import Snapshot
from mapchat.services.copies import located
from mapchat.storage import Document, Value, read_document, write_document

SUFFIX = ".mapchat"
SAMPLE = RESOURCES / "sample" / "helsinki.mapchat"
_BUNDLED = "$MAPCHAT"  # stands for the resources folder, which moves when MapChat is reinstalled


def _checked(view: View) -> View:
    try:
        return View.checked(view)
    except InputError as error:
        raise ValueError(str(error)) from error


ValidView = Annotated[View, AfterValidator(_checked)]


class Position(Value):
    """Where the analyst was: not part of the project's content, but restored with it."""

    view: ValidView | None = None
    selection: dict[str, Subset] = Field(default_factory=dict)
    pin: tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]] | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Position":
        selection = {
            layer: Subset(
                rows=pack_rows(rows),
                fingerprint=snapshot.layer(layer).data.fingerprint,
                uses=merged_uses(snapshot.selection_uses),
            )
            for layer, rows in snapshot.selection.items()
        }
        return cls(view=snapshot.view, selection={**snapshot.awaited, **selection}, pin=snapshot.pin)

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        uses = merged_uses(*(saved.uses for saved in self.selection.values()))
        view = self.view or (snapshot.extent() or WORLD).padded()
        return replace(
            snapshot, view=view, selection=FeatureSet(), selection_uses=uses, pin=self.pin, awaited=self.selection
        ).with_awaited_selection()


class ProjectFile(Document, Position, Preferences):
    FORMAT = "project"
    VERSION = 2

    id: str = Field(min_length=1)
    layers: tuple[LayerEntry, ...] = ()

    @classmethod
    def upgraded(cls, content: dict[str, Any], version: int) -> dict[str, Any]:
        """Styles are fitted once each layer's file has been read."""
        return content | {"layers": [layer | {"hasFormerStyle": True} for layer in content.get("layers", ())]}

    @field_validator("layers")
    @classmethod
    def _distinct(cls, layers: tuple[LayerEntry, ...]) -> tuple[LayerEntry, ...]:
        if len({layer.id for layer in layers}) < len(layers):
            raise ValueError("two layers have the same id")
        return layers


class ChangedOnDiskError(StorageError):
    """Saving would overwrite what another window or program saved meanwhile."""


def _read(path: Path) -> ProjectFile:
    content = read_document(path, ProjectFile)
    if content is None:
        raise StorageError(f"There is no project {path}. Check the name and the folder.")
    return content


def project_key_of(path: Path) -> str:
    """What the project's memory is filed under. Its layers are not read."""
    path = path.expanduser().resolve()
    return project_key(_read(path).id, path)


def open_project(path: Path) -> Project:
    path = path.expanduser().resolve()
    stamp, content = _stamp(path), _read(path)
    entries = (_as_opened(entry, path.parent) for entry in content.layers)
    layers = [MapLayer.read_or_keep(entry) for entry in entries]
    preferences = Preferences(**{name: getattr(content, name) for name in Preferences.model_fields})
    project = Project(content.applied_to(Snapshot(tuple(layers))), preferences)
    project.id, project.path, project.file_stamp = content.id, path, stamp
    return project


def open_sample() -> Project:
    """The sample map, as an untitled project of its own."""
    sample = open_project(SAMPLE)
    return Project(sample.snapshot, sample.preferences)


def save_project(project: Project, path: Path, *, overwrite: bool = False) -> None:
    """Saving under another path makes a new project, with a new id."""
    path = path.expanduser().resolve()
    if path == project.path and not overwrite and _stamp(path) not in (None, project.file_stamp):
        raise ChangedOnDiskError(f"{path.name} was saved by another window or program after it was opened here.")
    project_id = project.id if path == project.path else Project().id
    write_project(project, path, project_id, shared=True)
    project.id, project.path, project.file_stamp, project.modified = project_id, path, _stamp(path), False


def write_project(project: Project, path: Path, project_id: str, *, shared: bool) -> None:
    snapshot, folder = project.snapshot, path.parent.resolve()
    layers = tuple(_as_saved(layer.entry, folder) for layer in snapshot.layers)
    content = ProjectFile(id=project_id, layers=layers, **dict(Position.of(snapshot)), **dict(project.preferences))
    write_document(path, content, shared=shared)


def _stamp(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() if path.is_file() else None
    except OSError:
        return None


def _as_saved(entry: LayerEntry, folder: Path) -> LayerEntry:
    """The entry with a relative path. A server's layer keeps only its copy's name, since each machine has its own."""
    source = entry.source
    return entry.moved_to(Path(source.path.name) if source.remote else _relative(source.path, folder))


def _as_opened(entry: LayerEntry, folder: Path) -> LayerEntry:
    if entry.source.remote:
        return entry.model_copy(update={"source": located(entry.source)})
    return entry.moved_to(_absolute(entry.source.path, folder))


def _relative(path: Path, folder: Path) -> Path:
    if path.is_relative_to(RESOURCES):
        return _BUNDLED / path.relative_to(RESOURCES)
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # on another Windows drive
        return path


def _absolute(path: Path, folder: Path) -> Path:
    if path.parts[:1] == (_BUNDLED,):
        return RESOURCES.joinpath(*path.parts[1:])
    return Path(os.path.normpath(folder / path))
