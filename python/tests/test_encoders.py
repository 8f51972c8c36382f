import zlib
from pathlib import Path

import firth
import numpy as np
import pytest

TEXTS = ["the yen of japan", "the won of korea", "tokyo is a city", "lima is in peru", "the sol of peru"]


class Hashing:
    """A text is the sum of a seeded vector for each of its words."""

    def encode(self, texts):
        def of_word(word):
            return np.random.default_rng(zlib.crc32(word.encode())).normal(size=16)

        return [sum(map(of_word, text.split())) for text in texts]


def units(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def assert_scored_and_distilled(source):
    encoder = firth.Encoder(source)
    rows = units(np.asarray(source.encode(TEXTS)))
    pairs = [(a, b) for a in range(len(TEXTS)) for b in range(a)]
    Path("sts.tsv").write_text("".join(f"{TEXTS[a]}\t{TEXTS[b]}\t{rows[a] @ rows[b]}\n" for a, b in pairs))
    assert encoder.evaluate("sts.tsv")["score"] == pytest.approx(1)

    model = encoder.distil("corpus.txt", "m.firth", dim=encoder.dim, whiten=0)
    assert model.training["teacher"]["encoder"] == type(source).__name__
    taught = np.asarray(source.encode(model.words))
    taught = units(taught - taught.mean(axis=0))
    np.testing.assert_allclose(units(model.matrix) @ units(model.matrix).T, taught @ taught.T, atol=1e-3)


def test_any_object_that_encodes_is_scored_and_distilled():
    assert_scored_and_distilled(Hashing())


def test_a_wrong_answer_is_refused_and_an_exception_passes_through():
    def encoder(answer):
        return firth.Encoder(type("Broken", (), {"encode": staticmethod(answer)}))

    for answer, cause in [
        (lambda texts: [1.0, 2.0], "one vector for each text"),
        (lambda texts: [[1.0]], "1 vectors for 5 texts"),
        (lambda texts: np.ones((len(texts), len(texts))), "5 values after one of 1"),
        (lambda texts: np.full((len(texts), 2), np.nan), "not finite"),
    ]:
        with pytest.raises(firth.errors.DataError, match=cause):
            encoder(answer).encode(TEXTS)
    with pytest.raises(ZeroDivisionError):
        encoder(lambda texts: [[1 / ("tokyo" not in texts)]] * len(texts)).distil("corpus.txt", "m.firth", dim=1)
    with pytest.raises(firth.errors.SettingError, match="takes no window"):
        firth.Encoder(Hashing()).distil("corpus.txt", "m.firth", window=3)


def test_an_interrupted_distillation_resumes():
    Path("many.txt").write_text(" ".join(map(str, range(1500))))
    encoder, seen = firth.Encoder(Hashing()), []
    expected = encoder.distil("many.txt", "whole.firth", dim=4, min_count=1).matrix

    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        encoder.distil("many.txt", "m.firth", dim=4, min_count=1, on_progress=stop)
    model = encoder.distil(
        "many.txt", "m.firth", dim=4, min_count=1, resume=True, on_progress=lambda done, total: seen.append(done)
    )
    assert seen == [1024, 1500] and np.array_equal(model.matrix, expected)


def test_xlnet_is_scored_and_distilled():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    class XLNet:
        def __init__(self):
            torch.manual_seed(1)
            config = transformers.XLNetConfig(vocab_size=256, d_model=16, n_layer=2, n_head=2, d_inner=32)
            self.model = transformers.XLNetModel(config).eval()

        @torch.no_grad()
        def encode(self, texts):
            states = (self.model(torch.tensor([list(text.encode())])).last_hidden_state for text in texts)
            return torch.cat([own.mean(dim=1) for own in states]).numpy()

    assert_scored_and_distilled(XLNet())
