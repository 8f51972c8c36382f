import importlib
import math
import os
import pickle
import shutil
import subprocess
import sys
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
    many, scores = model.predict(["green tea", "rye bread"], k=-1, threshold=0.5)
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
    monkeypatch.setattr(fasttext.FastText, "SMALL_FILE", 0)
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
        (lambda: model.predict("green\ntea"), ValueError, "one line"),
        (lambda: model.get_input_vector(10**6), ValueError, "no row"),
        (lambda: fasttext.load_model("t.txt"), ValueError, "t.txt"),
        (lambda: fasttext.train_supervised("t.txt", autotuneValidationFile="t.txt"), ValueError, "firth sweep"),
        (lambda: fasttext.train_supervised("t.txt", epochs=3), ValueError, "-epoch "),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_lines_counts_and_matrices_are_fasttext_s(model):
    assert model.get_line("__label__food __label__new rye\tx") == (["rye", "x", "</s>"], ["__label__food"])
    assert dict(zip(*model.get_words(include_freq=True), strict=True))["</s>"] == 120
    assert model.get_labels(include_freq=True)[1].tolist() == [60, 60, 60] and not model.is_quantized()
    scores = model.get_output_matrix() @ model.get_sentence_vector("tea")
    probability, label = model.f.predict("tea\n", 1, 0.0, "strict")[0]
    assert probability == pytest.approx(1 / (1 + np.exp(-scores[model.get_label_id(label)])), abs=1e-6)
    assert np.array_equal(model.get_input_matrix()[model.get_word_id("tea")], model["tea"])


@pytest.mark.skipif(not shutil.which("fasttext") and "FIRTH_REQUIRE_FASTTEXT" not in os.environ, reason="no fasttext")
def test_word_vectors_have_the_subwords_and_neighbours_that_fasttext_finds_in_their_file():
    trained = fasttext.train_unsupervised("corpus.txt", dim=8, minn=1, maxn=3, bucket=500, epoch=2, device="cpu")
    trained.save_model("m.bin")
    loaded = fasttext.load_model("m.bin")
    assert np.array_equal(trained.get_output_matrix(), loaded.get_output_matrix()) and "</s>" in loaded
    for word in ["tokyo", "жé中"]:
        printed = subprocess.check_output(["fasttext", "print-ngrams", "m.bin", word], text=True)
        rows = [line.split() for line in printed.splitlines()]
        subwords, ids = loaded.get_subwords(word)
        assert subwords == [row[0] for row in rows]
        np.testing.assert_allclose(
            loaded.get_input_matrix()[ids], np.array([row[1:] for row in rows], float), rtol=1e-4
        )
    printed = subprocess.check_output(["fasttext", "nn", "m.bin", "1"], input="tokyo\n", text=True)
    assert loaded.get_nearest_neighbors("tokyo", 1)[0][1] == printed.split()[2]


def test_the_accelerator_answers_an_unchanged_script_s_imports(model):
    model.save_model("m.bin")
    Path("script.py").write_text(
        "import importlib.metadata, importlib.util\n"
        "assert importlib.util.find_spec('fasttext') and importlib.metadata.version('fasttext')\n"
        "from fasttext.FastText import _FastText\n"
        "if __name__ == '__main__':\n"
        "    import multiprocessing\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(pool.apply_async(_FastText('m.bin').predict, ['tea']).get(60)[0][0])\n"
    )
    assert subprocess.check_output([sys.executable, "-m", "firth.accel", "script.py"], text=True) == "__label__drink\n"
    firth.accel.install()
    assert importlib.import_module("fasttext") is fasttext
    firth.accel.uninstall()
    assert "fasttext" not in sys.modules
