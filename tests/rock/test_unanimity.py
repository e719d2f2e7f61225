import numpy as np

from fastclust._rock.scan import ThetaScan, is_unanimous


def scan_of(*sizes):
    zeros = np.zeros(len(sizes))
    return ThetaScan(
        thetas=zeros, scores=zeros, coverage=zeros, sizes=tuple(map(np.array, sizes)), best=0
    )


def test_further_starts_are_spared_only_where_four_thetas_give_the_clusters_asked_for():
    agreeing = [[300, 200], [300, 200], [301, 199]]
    assert is_unanimous(scan_of(*agreeing, [500], [298, 202]), 2)
    assert not is_unanimous(scan_of(*agreeing, [500], [290, 210]), 2)
    assert not is_unanimous(scan_of(*agreeing, *agreeing), 3)
