"""What to call a layer's features."""

import re

from mapchat.project.map_layer import MapLayer


def plural_noun(layer: MapLayer) -> str:
    """ "fire stations" for fire_stations; "boundary features" for a name that is not a plural."""
    words = layer.name.replace("_", " ")
    if re.search(r"[^su]s$", words, re.IGNORECASE):
        return words
    label = layer.data.label_column  # polygons that a field named "district" numbers are districts
    numbered = label is not None and label.numbers is not None and label.name.isalpha() and not label.is_identifier
    return f"{words} {label.name.lower() if label and numbered and label.name.lower() not in words else 'feature'}s"


def singular_noun(layer: MapLayer) -> str:
    return re.sub(r"(?<=[^aeiou])ies$|(?<=ch|sh|ss)es$|s$", lambda m: "y" * (m[0] == "ies"), plural_noun(layer))
