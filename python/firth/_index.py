"""Texts that are encoded once, and then searched."""

import json
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _engine
from ._encoders import Encoder
from ._frames import as_ids, as_table, library_of
from ._texts import each_text
from ._vectors import Floats, Model, StrPath, Vectors
from .errors import DataError, FormatError


def strings(texts: Iterable[Any]) -> list[str]:
    return [text if isinstance(text, str) else " ".join(text) for text in each_text(texts)]


def read(path: StrPath) -> tuple[Floats, dict[str, Any]]:
    """An index's vectors, and the rest. It is a firth model, or NumPy's `.npz` with the same record."""
    if model := _engine.Model.open(path):
        return Model(model).matrix, json.loads(model.record() or b"")
    with np.load(path) as file:
        return file["matrix"], json.loads(file["record"].tobytes())


class Index:
    """The vectors of some texts, by a model or an encoder. `ids` name the texts, by default from 0 in their order.

    Results are frames if `texts` is a pandas or Polars column, and else a dict of arrays.
    """

    def __init__(
        self, texts: Iterable[str | None], model: Vectors | Encoder, *, ids: Iterable[Any] | None = None
    ) -> None:
        self._model = model
        written = strings(texts)
        names = range(len(written)) if ids is None else [own.item() if hasattr(own, "item") else own for own in ids]
        if not written or len(names) != len(written):
            raise DataError(f"an index needs some texts and as many ids, not {len(written)} and {len(names)}")
        self._hold(self._encode(written, are_queries=False), written, list(names), library_of(texts))

    def _hold(self, matrix: Floats, texts: list[str], ids: list[Any], library: str | None) -> None:
        self._vectors = Vectors.from_array(map(str, range(len(texts))), matrix)
        self._texts = np.array(texts, object)
        self._ids = as_ids(list(map(str, ids))) if all(type(own) is int for own in ids) else np.array(ids, object)
        self._library = library

    def _encode(self, texts: list[str], *, are_queries: bool) -> Floats:
        if isinstance(self._model, Vectors):
            return self._model.infer_many(texts)
        for_queries, for_documents = self._model._search_prompts()
        return self._model.encode(texts, prompt=for_queries if are_queries else for_documents)

    def search(self, queries: str | Iterable[str], *, top: int = 10, device: str = "auto") -> Any:
        """The best texts for each query, as `query`, `rank`, `id`, `score` and `text`."""
        asked = strings([queries] if isinstance(queries, str) else queries)
        vectors = self._encode(asked, are_queries=True)
        known = vectors.any(axis=1)
        if not known.all():
            example = asked[int(known.argmin())]
            warnings.warn(f"{(~known).sum()} queries, such as {example!r}, have no known word", stacklevel=2)
        positions, scores = self._vectors.neighbours(vectors[known], top=top, device=device)
        count, listed = positions.shape
        columns = {
            "query": np.repeat(np.array(asked, object)[known], listed),
            "rank": np.tile(np.arange(1, listed + 1), count),
            "id": self._ids[positions.ravel()],
            "score": scores.ravel(),
            "text": self._texts[positions.ravel()],
        }
        return as_table(columns, self._library)

    def duplicates(self, threshold: float = 0.9, *, top: int = 20, device: str = "auto") -> Any:
        """The pairs of texts whose cosine is at least `threshold`, the closest first. A text brings `top` at most."""
        first, second, scores = _engine.duplicates(self._vectors._engine, threshold, top, str(device))
        ids = {"first": self._ids[first], "second": self._ids[second], "score": scores}
        return as_table({**ids, "first_text": self._texts[first], "second_text": self._texts[second]}, self._library)

    def save(self, path: StrPath) -> None:
        """Save the vectors under their ids as a firth model, with the texts in it, replacing `path` atomically."""
        record = {"texts": self._texts.tolist(), "ids": self._ids.tolist(), "library": self._library}
        names = [str(own) for own in record["ids"]]
        vectors = Vectors.from_array(names, self._vectors.matrix) if len(set(names)) == len(names) else self._vectors
        vectors._engine.save_with_record(path, json.dumps(record, default=str).encode())

    @classmethod
    def load(cls, path: StrPath, model: Vectors | Encoder) -> "Index":
        """What `save` wrote. `model` must be the one that made it, since it encodes the queries."""
        try:
            matrix, record = read(path)
        except (ValueError, KeyError, TypeError, EOFError) as error:
            raise FormatError(f"{path} is not an index that Index.save wrote ({error})") from error
        index = cls.__new__(cls)
        index._model = model
        index._hold(matrix, record["texts"], record["ids"], record["library"])
        sample = int(matrix.any(axis=1).argmax())
        again = index._encode([record["texts"][sample]], are_queries=False)[0]
        if again.shape != matrix[sample].shape or not np.allclose(again, matrix[sample], rtol=1e-2, atol=1e-4):
            raise DataError(f"{path} was made by another model")
        return index
