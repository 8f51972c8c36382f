"""Correlations with their p-values, without SciPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Correlation(NamedTuple):
    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


def pearson(a: Sequence[float], b: Sequence[float]) -> Correlation:
    r, freedom = float(np.corrcoef(a, b)[0, 1]), len(a) - 2
    if freedom < 1:
        return Correlation(r, 1.0)
    # Without correlation, the angle between the two has a density in proportion to sin^(n - 3).
    angle = math.acos(min(abs(r), 1.0))
    area = angle * np.mean(np.sin((np.arange(20_000) + 0.5) / 20_000 * angle) ** (freedom - 1))
    whole = math.sqrt(math.pi) * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    return Correlation(r, min(2 * float(area) / whole, 1.0))


def spearman(a: Sequence[float], b: Sequence[float]) -> Correlation:
    def ranks(values: Sequence[float]) -> list[float]:
        _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
        return list((np.cumsum(ties) - (ties - 1) / 2)[places])

    return pearson(ranks(a), ranks(b))
