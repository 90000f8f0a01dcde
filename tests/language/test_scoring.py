import numpy as np
import pytest

from mapchat.language.candidates import DOUBTS
from mapchat.language.scoring import Network, network, weights


def test_a_hidden_unit_counts_only_above_zero():
    rows = np.array([[1.0, 1.0], [0.5, -2.0]])
    small = Network({"a": 0, "b": 1}, rows, np.array([3.0]))
    assert small.strain([("a", 2)]) == 2 + 3 * 2
    assert small.strain([("a", 1), ("b", 1), ("unknown", 1)]) == 1.5
    assert small.strain([]) == 0


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_adds_just_its_cost(doubt):
    assert network().strain([(doubt, 1)]) == pytest.approx(weights()[doubt])
