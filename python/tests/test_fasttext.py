import math
import pickle
from pathlib import Path

import firth
import firth.fasttext as fasttext
import numpy as np
import pytest


@pytest.fixture
def model():
    Path("t.txt").write_text("__label__drink green tea\n__label__food __label__grain rye bread\n" * 60)
    return fasttext.train_supervised("t.txt", dim=8, lr=1.0, word_ngrams=2, bucket=100, loss="ova", device="cpu")


def test_one_text_and_a_list_give_fasttext_s_shapes(model):
    labels, probabilities = model.predict("green tea")
    assert labels == ("__label__drink",) and probabilities.dtype == np.float64 and probabilities[0] > 0.9
    many, scores = model.predict(["green\ntea", "rye bread"], k=-1, threshold=0.5)
    assert [sorted(own) for own in many] == [["__label__drink"], ["__label__food", "__label__grain"]]
    assert scores[0].dtype == np.float32 and scores[0][0] == probabilities[0]
    assert model.test("t.txt") == (120, 1.0, 2 / 3)
    assert math.isnan(model.test_label("t.txt", threshold=1.1)["__label__drink"]["precision"])
    assert "tea" in model and model["tea"].shape == (model.get_dimension(),) and len(model.labels) == 3


def test_a_saved_model_is_the_same_and_firth_s_own_interface_opens_it(model):
    model.save_model("m.bin")
    assert np.array_equal(fasttext.load_model("m.bin").get_sentence_vector("tea"), model.get_sentence_vector("tea"))
    assert np.array_equal(firth.load("m.bin")["tea"], model["tea"])


def test_a_large_model_pickles_as_its_name_and_any_other_whole(model, monkeypatch, in_fork):
    expected = model.predict("tea")[0]
    assert pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)))).predict("tea")[0] == expected
    model.save_model("m.bin")
    monkeypatch.setattr(fasttext, "SMALL_FILE", 0)
    large = fasttext.load_model("m.bin")
    pickled = pickle.dumps(large)
    assert len(pickled) < 500
    assert in_fork(lambda: pickle.loads(pickled).predict(["tea"] * 99)[0]) == [list(expected)] * 99
    Path("m.bin").unlink()
    with pytest.raises(firth.errors.DataError, match="changed or gone"):
        pickle.loads(pickled)
    assert pickle.loads(pickle.dumps(large)).predict("tea")[0] == expected


def test_mistakes_are_named(model):
    for call, error, cause in [
        (lambda: model.predict(["tea", None]), TypeError, "must be a string"),
        (lambda: model.predict("tea", k=0), ValueError, "k is 0"),
        (lambda: model.quantize(), ValueError, "firth-pq"),
        (lambda: fasttext.load_model("t.txt"), ValueError, "no classifier"),
        (lambda: fasttext.train_supervised("t.txt", autotuneValidationFile="t.txt"), ValueError, "firth sweep"),
        (lambda: fasttext.train_supervised("t.txt", epochs=3), ValueError, "-epoch "),
    ]:
        with pytest.raises(error, match=cause):
            call()
