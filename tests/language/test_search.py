from mapchat.language.scoring import weights
from mapchat.language.search import charge, explore, maybe, pick, require


def triangle():
    a, b, c = pick(range(1, 6)), pick(range(1, 6)), pick(range(1, 6))
    require(a < b and a * a + b * b == c * c)
    return a, b, c


def test_every_way_through_the_choices_is_tried():
    assert [each.value for each in explore(triangle)] == [(3, 4, 5)]


def test_results_come_with_their_features_and_the_cheapest_first():
    def work():
        is_plain = maybe()
        charge("rule.rare", not is_plain)
        return "plain" if is_plain else "rare"

    found = [(each.value, [f.name for f in each.features], each.cost) for each in explore(work)]
    assert found == [("plain", [], 0), ("rare", ["rule.rare"], weights()["rule.rare"])]


def test_a_search_within_a_search_keeps_its_own_choices():
    assert {each.value for each in explore(lambda: (pick("ab"), len(explore(pick, "xyz"))))} == {("a", 3), ("b", 3)}
