"""Of fastText's helpers, the one that needs no download."""

from collections.abc import Collection, Sequence


def test(predictions: Sequence[Collection[str]], labels: Sequence[Collection[str]], k: int = 1) -> tuple[float, float]:
    """The precision and the recall of `k` predictions for each text."""
    right = sum(label in own for given, own in zip(predictions, labels, strict=True) for label in given)
    return right / (k * len(labels)), right / sum(map(len, labels))
