"""Styles and new layers that are asked for in the chat."""

import pytest

from support.data import CLINIC


def after(workspace, *sentences):
    """The layer that the last sentence changed."""
    for sentence in sentences:
        workspace.chat.ask(sentence)
    answer = workspace.chat.turns[-1].answer
    assert answer.status == "answered", answer.text
    return workspace.snapshot.layer(answer.actions[0].layer)


@pytest.mark.parametrize(
    ("sentences", "name", "style"),
    [
        (["colour the hospitals by type"], "hospitals", {"kind": "categorised", "field": "TYPE"}),
        (["size by beds"], "hospitals", {"kind": "proportional", "field": "BEDS"}),
        (["label the roads by surface"], "roads", {"label_field": "surface"}),
        (["remove the labels from the hospitals"], "hospitals", {"label_field": None}),
        (["make the roads red"], "roads", {"kind": "single", "color": "#D1242F"}),
        (["shade districts by population in 2 equal classes"], "districts", {"breaks": "equal", "count": 2}),
        (["shade districts by population", "use greens"], "districts", {"kind": "graduated", "ramp": "greens"}),
        (["shade districts by population", "breaks at 5000 and 9000"], "districts", {"uppers": (5000, 9000)}),
        (["heat map of hospitals weighted by beds"], "hospitals heat map", {"kind": "heat", "field": "BEDS"}),
    ],
)
def test_a_style(workspace, sentences, name, style):
    layer = after(workspace, *sentences)
    assert (layer.name, {key: getattr(layer.entry.style, key) for key in style}) == (name, style)


@pytest.mark.parametrize(
    ("sentences", "steps"),
    [
        (["buffer the hospitals by 500 m"], "from hospitals\nbuffer 500 m"),
        (["2 km hex bins of fire stations"], "from fire_stations\nbins hexagon 2 km (count)"),
        (["dissolve the roads by surface"], "from roads\ndissolve by surface (count)"),
        (["heat map of general hospitals", "what about psychiatric"], "from hospitals\nfilter TYPE = 'Psychiatric'"),
    ],
)
def test_a_new_layer(workspace, sentences, steps):
    assert after(workspace, *sentences).entry.recipe.plan == steps


def test_a_figure_that_is_asked_for_as_a_map_is_an_answer_too(workspace):
    layer = after(workspace, "colour the districts by number of fire stations")
    assert layer.columns[layer.entry.style.field].numbers.tolist() == [3, 1, 1]
    workspace.chat.ask("which has the most?")
    assert workspace.chat.turns[-1].answer.value == "Northgate"


def test_those_are_the_features_of_a_heat_map(workspace):
    after(workspace, "heat map of psychiatric hospitals")
    workspace.chat.ask("list them")
    assert workspace.chat.turns[-1].result[0].labels == [CLINIC]


@pytest.mark.parametrize(
    ("sentence", "said"),
    [
        ("label the roads by owner", "has no field “owner”"),
        ("buffer the hospitals", "How far?"),
        ("map that", "one for each"),
        ("join the hospitals to the districts on ward", "could not find “ward”"),
        ("shade districts by population in 40 classes", "2 to 12 classes"),
    ],
)
def test_a_command_that_lacks_something_changes_nothing(workspace, sentence, said):
    before = workspace.snapshot.layers
    workspace.chat.ask(sentence)
    assert said in workspace.chat.turns[-1].answer.text
    assert workspace.snapshot.layers == before


def test_there_is_the_part_of_a_place_and_not_all_of_it(workspace):
    for sentence in ("the part of Northgate over 500 m from a fire station", "how many hospitals are in it"):
        workspace.chat.ask(sentence)
    assert workspace.chat.turns[-1].result[0].labels == [CLINIC]
