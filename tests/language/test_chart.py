"""The chart on a grammar that is not English."""

from mapchat.language.chart import Chart, Edge, Grammar, Skip
from mapchat.language.scoring import features, weights


def covers(text, skips=()):
    grammar = Grammar()
    grammar.add("Sum", "digit", lambda _, digit: digit)
    grammar.add("Sum", "Sum minus Sum", lambda _, left, _sign, right: left - right if left >= right else None)
    words = [
        Edge(at, at + 1, *(("digit", int(each)) if each.isdigit() else ("minus", each)))
        for at, each in enumerate(text)
        if each != "x"
    ]
    chart = Chart(grammar, None, len(text), words, skips)
    return sorted((run[0].value, cost) for run, _, cost in chart.covers({"Sum": ()}) if len(run) == 1)


def test_every_bracketing_is_found():
    assert covers("9-4-1") == [(4, 0), (6, 0)]


def test_a_rule_can_refuse():
    assert covers("9-1-4") == [(4, 0)]


def test_a_token_is_passed_over_only_by_a_skip_and_at_its_cost():
    assert covers("9x-4") == []
    assert covers("9x-4", [Skip(1, 2, features("rule.loose"), features("rule.rare"))]) == [(5, weights()["rule.rare"])]
