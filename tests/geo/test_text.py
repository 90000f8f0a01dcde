"""The words of names."""

from mapchat.geo.text import name_words, singular


def test_names_keep_plural_acronyms_and_units_whole():
    assert name_words("Num_GPs") == ["num", "gps"]
    assert name_words("max_kW") == ["max", "kw"]
    assert name_words("parkName") == ["park", "name"]


def test_irregular_plurals():
    assert [singular(word) for word in ("volcanoes", "canoes", "campuses", "wharves")] == [
        "volcano",
        "canoe",
        "campus",
        "wharf",
    ]
