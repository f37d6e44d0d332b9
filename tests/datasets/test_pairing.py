import numpy as np
import pytest

from oms_checks.datasets import pairing


def positions(groups, places):
    places = np.asarray(places, float)
    return pairing.Positions(np.arange(len(places)), np.asarray(groups), places, places)


@pytest.mark.parametrize("seed", range(20))
def test_every_row_finds_its_one_equal_among_many_neighbours(seed):
    random = np.random.default_rng(seed)
    groups, places = random.integers(0, 3, 90), random.integers(0, 4, 90)
    shuffled = random.permutation(90)[:80]
    offered, asking = positions(groups, places), positions(groups[shuffled], places[shuffled])

    def is_same(first, second):
        return first == shuffled[second]

    partners, rows, is_complete = pairing.pair_nearby(offered, asking, 1, is_same, 256)

    assert is_complete
    assert sorted(rows) == list(range(80))
    assert list(partners) == list(shuffled[rows])


def test_rows_of_another_group_or_out_of_reach_are_not_paired():
    offered, asking = positions([1, 2, 3], [0, 0, 0]), positions([3, 2, 9], [0.5, 5, 0])
    partners, rows, is_complete = pairing.pair_nearby(offered, asking, 1, None, 5)
    assert (list(partners), list(rows), is_complete) == ([2], [0], True)


def test_too_few_rounds_are_reported():
    side = positions([0] * 10, [0] * 10)

    def never(first, second):
        return np.zeros(len(first), bool)

    assert not pairing.pair_nearby(side, side, 1, never, 9)[2]
    assert pairing.pair_nearby(side, side, 1, never, 10)[2]


def test_the_largest_pairing_beats_the_first_that_fits():
    assert list(pairing.unpaired_in_best_pairing(np.array([[True, True], [True, False]]))) == []
    assert len(pairing.unpaired_in_best_pairing(np.array([[True, False], [True, False]]))) == 1
