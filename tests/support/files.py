"""Short ways to write a small source file and to look at what was read from it."""

import json
import zipfile

import numpy as np

from mapchat.formats.reading import list_layers, read_layer


def written(path, content, encoding="utf-8"):
    """Bytes and text as they are, and anything else as JSON."""
    content = content if isinstance(content, bytes | str) else json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def layers(path, crs=None):
    return {name: read_layer(source) for name, source in list_layers(path, crs).items()}


def only_layer(path, crs=None):
    (layer,) = layers(path, crs).values()
    return layer


def cells(layer):
    return {name: column.cells(np.arange(len(layer))) for name, column in layer.columns.items()}


def geometries(layer):
    return list(layer.shapes.geometries(np.arange(len(layer))))


def corners(layer):
    """The south-west corner of each feature."""
    return np.column_stack([layer.shapes.west, layer.shapes.south]).round(5).tolist()
