"""Which moves the search spends a fit on."""

from types import SimpleNamespace

import numpy as np
import pytest

from fastclust._mixture.regroup import regroup


class Stubborn:
    """Three clusters that no move improves, whose halves gain `growth` more in each round."""

    least_gain, has_background = 0.001, False

    def __init__(self, growth):
        self.growth, self.gain, self.n_fits = growth, 0.0, 0

    def settle(self, labels, k, rival=None):
        self.n_fits += 1
        return SimpleNamespace(labels=labels, k=k, score=-1.0)

    def halve(self, labels, k):
        self.gain += self.growth
        return 2 * labels + np.arange(len(labels)) % 2, np.append(np.full(k, self.gain), -np.inf)

    def worth(self, labels, k, like):
        return np.zeros(k)

    def runners_up(self, fit):
        return (fit.labels + 1) % fit.k


@pytest.mark.parametrize(("growth", "n_fits"), [(0.0, 3), (0.01, 6)])
def test_a_failed_move_is_made_again_only_with_better_halves(growth, n_fits):
    learner, fit = Stubborn(growth), SimpleNamespace(labels=np.arange(12) // 4, k=3, score=0.0)
    assert regroup(learner, fit, 8) is fit
    assert learner.n_fits == n_fits
