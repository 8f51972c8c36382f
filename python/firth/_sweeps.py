"""A grid of runs from one config."""

import json
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

from . import _engine
from ._files import as_json
from ._vectors import Model, StrPath, open_model
from .errors import DataError, DivergedError


def sweep(
    config: StrPath, score: Callable[[Model], Mapping[str, float]] | None = None, **settings: Any
) -> dict[str, Any]:
    """Train the runs of a config's `[sweep]` table that are not finished, and rank them as `firth sweep --json` does.

    `score` gives each model further named numbers, the higher the better. The settings win over the file.
    A run that diverges is ranked last. Any other error ends the sweep, which the same call then continues.
    """
    grid = _engine.Sweep(config, as_json(settings))
    for run, path in enumerate(grid.models()):
        try:
            grid.train(run)
        except DivergedError as error:
            logging.getLogger("firth").warning("%s failed: %s", path, error)
            continue
        if score:
            grid.save_scores(run, "{}")  # If it fails, earlier scores must not pass for its own.
            grid.save_scores(run, json.dumps(as_numbers(score(Model(open_model(path))))))
    return dict(json.loads(grid.rank()))


def as_numbers(scores: object) -> dict[str, float]:
    if not isinstance(scores, Mapping):
        raise TypeError(f"score must return a dict of names and numbers, not {scores!r}")
    numbers = {str(name): float(value) for name, value in scores.items()}
    for name, number in numbers.items():
        if not math.isfinite(number):
            raise DataError(f"the score {name!r} is {number}, but must be a finite number")
    return numbers
