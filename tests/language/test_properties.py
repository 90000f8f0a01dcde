"""A series of edits ends where the whole question does, and a reading reads back to the same result."""

import random

import pytest

from support.talk import Talk

# For each topic: what to call it in dropping it, and conditions that take each other's place.
TOPICS = [
    ("beds", ["with more than 30 beds", "with more than 100 beds", "with more than 200 beds"]),
    ("district", ["in Northgate", "in Millbrook"]),
    ("fire station", ["within 500 m of a fire station", "within 4 km of a fire station"]),
    ("road", ["not within 100 m of a road", "not within 2 km of a road"]),
    ("helipad", ["with a helipad"]),
]
OPENINGS = ["list the hospitals", "how many hospitals", "total beds of the hospitals", "hospitals by type"]


def outcome(answer):
    groups = {group.key: group.value for group in answer.groups}
    return answer.status, answer.value, groups, sorted(feature.label for feature in answer.features)


@pytest.mark.parametrize("seed", range(30))
def test_edits_end_at_the_whole_question(talk, town, store, seed):
    rng = random.Random(seed)
    opening, held = rng.choice(OPENINGS), {}
    talk.ask(opening)
    for _ in range(4):
        topic, conditions = rng.choice(TOPICS)
        others = [each for each in conditions if each != held.get(topic)]
        if topic in held and (not others or rng.random() < 0.4):
            del held[topic]
            words = f"forget the {topic}"
        else:
            new = rng.choice(others)
            words = f"{new} instead" if topic in held else rng.choice(["and {}", "only {}", "also {}"]).format(new)
            held[topic] = new
        edited = talk.ask(words)
        assert edited.status == "answered", words
    whole = Talk(town, store).ask(f"{opening} {', '.join(held.values())}")
    assert outcome(edited) == outcome(whole), held


FILTERS = [
    ["BEDS > 100", "BEDS <= 150", "BEDS between 30 and 200"],
    ["TYPE = 'General'", "TYPE != 'Hospice'", "TYPE in ('General', 'Hospice')"],
    ["inside(from districts | named 'Northgate')", "not inside(from districts | named 'Millbrook')"],
    ["within(fire_stations, 4 km)", "not within(roads, 100 m)", "within((from roads | named 'Long Road'), 2 km)"],
]
REPORTS = [
    "",
    "| aggregate count",
    "| aggregate sum(BEDS)",
    "| aggregate median(BEDS)",
    "| group TYPE (count)",
    "| group TYPE (mean(BEDS))",
    "| group inside districts (count)",
    "| sort -BEDS | take 2",
    "| sort BEDS | take 1 with ties",
    "| select BEDS",
]


@pytest.mark.parametrize("seed", [*range(60), 1005, 1011])
def test_a_plans_reading_reads_back(talk, town, store, seed):
    rng = random.Random(seed)
    filters = "".join(f"| filter {rng.choice(each)} " for each in rng.sample(FILTERS, rng.randint(0, 2)))
    first = talk.run(f"from hospitals in view {filters}{rng.choice(REPORTS)}")
    store.delete("talk")
    assert outcome(Talk(town, store).ask(first.reading)) == outcome(first), first.reading
