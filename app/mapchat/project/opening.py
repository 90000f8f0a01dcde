"""Opens what a command was given: data files and addresses, or one project file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapchat.errors import InputError
from mapchat.formats.reading import list_layers
from mapchat.formats.source import Source, has_suffix
from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet
from mapchat.project.file import SUFFIX, open_project
from mapchat.project.map_layer import read_source
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot


def project_among(paths: Sequence[Path | str]) -> Path | None:
    projects = [path for path in paths if isinstance(path, Path) and has_suffix(path, SUFFIX)]
    if projects and len(paths) > 1:
        raise InputError(f"{projects[0].name} is a project. Give one project file, or data files, but not both.")
    return projects[0] if projects else None


def layers_at(place: Path | str, crs: str | None = None, view: View | None = None) -> dict[str, Source]:
    """The layers of a file or, for text, of an address. One that is too large to fetch is fetched for the `view`."""
    if isinstance(place, Path):
        return list_layers(place, crs)
    from mapchat.services.fetching import fetch_layers  # brings in an HTTP client

    return fetch_layers(place, crs, view)


def open_sources(
    paths: Sequence[Path | str], crs: str | None = None, *, stacked: bool = False, view: View | None = None
) -> Project:
    if project_file := project_among(paths):
        return open_project(project_file)
    project = Project()
    sources = [(name, source) for path in paths for name, source in layers_at(path, crs, view).items()]
    project.add_sources(((name, source, read_source(source)) for name, source in sources), stacked=stacked)
    project.snapshot = replace(project.snapshot, view=(project.snapshot.extent() or WORLD).padded(share=0.02))
    return project


def posed(snapshot: Snapshot, view: View | None, select: Mapping[str, Sequence[int]], hide: Sequence[str]) -> Snapshot:
    """The snapshot with another view, another selection and some layers hidden, where those are given."""
    for name in hide:
        snapshot = snapshot.with_layer(snapshot.layer(name).changed(visible=False))
    selection = FeatureSet()
    for name, rows in select.items():
        layer = snapshot.layer(name)
        found = np.array([row for row in dict.fromkeys(rows) if 0 <= row < layer.data.span], np.int64)
        known = set(found[layer.data.has_rows(found)].tolist())
        if wrong := [row for row in rows if row not in known]:
            why = "none has that key" if layer.data.on_server else f"it has {len(layer.data):,} rows, numbered from 0"
            raise InputError(f"Cannot select row {wrong[0]} of {layer.name}: {why}.")
        selection |= FeatureSet({layer.id: found})
    snapshot = replace(snapshot, selection=selection, selection_uses={}) if select else snapshot
    return replace(snapshot, view=view or snapshot.view)
