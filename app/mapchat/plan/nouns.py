"""What to call a layer's features."""

import re

from mapchat.geo.text import singular
from mapchat.project.map_layer import MapLayer

_ORIGIN = " from "  # as in "schools from answer 3"


def plural_noun(layer: MapLayer) -> str:
    """What to call the features: "fire stations" for fire_stations, and "boundary features" for boundary."""
    head, joint, tail = layer.name.replace("_", " ").partition(_ORIGIN)
    if layer.data.is_table and not re.search(r"[^su]s$", head, re.IGNORECASE):
        return f"{head} rows{joint}{tail}"
    if not re.search(r"[^su]s$", head, re.IGNORECASE):
        label = layer.data.label_column  # polygons that a field named "district" numbers are districts
        numbered = label is not None and label.numbers is not None and label.name.isalpha() and not label.is_identifier
        head += f" {label.name.lower()}s" if label and numbered and label.name.lower() not in head else " features"
    return head + joint + tail


def singular_noun(layer: MapLayer) -> str:
    head, joint, tail = plural_noun(layer).partition(_ORIGIN)
    *others, last = head.split(" ")
    return " ".join([*others, singular(last)]) + joint + tail
