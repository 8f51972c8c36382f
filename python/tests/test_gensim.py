"""Firth's queries, scores and files against gensim's."""

from pathlib import Path

import firth
import gensim.models
import numpy as np
import pytest


@pytest.fixture
def pair():
    theirs = gensim.models.KeyedVectors(6)
    theirs.add_vectors([f"w{at}" for at in range(80)], np.random.default_rng(1).normal(size=(80, 6)))
    theirs.save_word2vec_format("v.bin", binary=True)
    return theirs, firth.load("v.bin")


def test_queries_agree_on_the_same_vectors(pair):
    theirs, ours = pair
    for expected, found in [
        (theirs.most_similar("w1"), ours.similar("w1")),
        (theirs.most_similar(["w1", "w2"], ["w3"]), ours.similar(["w1", "w2"], "w3")),
    ]:
        assert list(dict(found)) == list(dict(expected)) and dict(found) == pytest.approx(dict(expected), abs=1e-5)
    assert ours.odd_one_out(["w1", "w2", "w3", "w4"])[0][0] == theirs.doesnt_match(["w1", "w2", "w3", "w4"])


def test_scores_agree(pair):
    (theirs, ours), generator = pair, np.random.default_rng(2)
    Path("pairs").write_text(
        "".join(f"W{a}\tw{b}\t{a % 7}\n" for a, b in (generator.choice(90, 2, False) for _ in range(60)))
    )
    questions = [[f"w{at}" for at in generator.choice(85, 4, False)] for _ in range(200)]
    for question in questions[::3]:
        if all(word in theirs for word in question):
            question[3] = theirs.most_similar(question[1:3], question[:1])[0][0]
    Path("analogies").write_text(": all\n" + "".join(" ".join(one) + "\n" for one in questions))
    assert ours.evaluate("pairs")["score"] == pytest.approx(theirs.evaluate_word_pairs("pairs")[1][0])
    expected = theirs.evaluate_word_analogies("analogies", restrict_vocab=70)[0]
    assert ours.evaluate("analogies", cut_off=70)["score"] == pytest.approx(expected)


def test_gensim_reads_what_firth_writes(pair, sentences):
    for name, binary in [("out.vec.gz", False), ("out.bin.gz", True)]:
        pair[1].export(name)
        read = gensim.models.KeyedVectors.load_word2vec_format(name, binary=binary)
        assert np.array_equal(read.vectors, pair[0].vectors)
    ours = firth.train(sentences, dim=8, subwords="3-6", buckets=999, device="cpu")
    ours.export("model.bin")
    theirs = gensim.models.fasttext.load_facebook_vectors("model.bin")
    np.testing.assert_allclose(ours["tokyo", "токио"], theirs["tokyo", "токио"], rtol=1e-4, atol=1e-6, equal_nan=False)
