"""The same scripts under gensim and under firth.gensim."""

import gzip
from pathlib import Path
from types import SimpleNamespace

import firth.gensim
import gensim.models
import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import LineSentence

THEIRS = SimpleNamespace(**vars(gensim.models), TaggedDocument=TaggedDocument, CallbackAny2Vec=CallbackAny2Vec)
THEIRS.LineSentence = LineSentence
both = pytest.mark.parametrize("library", [THEIRS, firth.gensim], ids=["gensim", "firth"])


@both
@pytest.mark.parametrize("options", [{"sg": 1}, {"epochs": 20}, {"sg": 1, "hs": 1, "negative": 0}])
def test_training_saving_and_continuing(library, options, sentences):
    model = library.Word2Vec(vector_size=16, sample=0, workers=1, **options)
    model.build_vocab(sentences)
    assert (len(model.wv), model.corpus_count, model.wv.index_to_key[0]) == (118, 6000, "the")
    assert model.train(sentences, total_examples=model.corpus_count, epochs=model.epochs)[1] == 36000 * model.epochs
    assert model.wv.most_similar(["tokyo", "poland"], ["japan"])[0][0] == "warsaw"
    model.save("m")
    loaded = library.Word2Vec.load("m")
    assert np.array_equal(loaded.wv["yen"], model.wv["yen"]) and loaded.wv.get_vecattr("the", "count") == 6000

    more = [[word.replace("tokyo", "edo") for word in words] for words in sentences]
    loaded.build_vocab(more, update=True)
    loaded.train(more, total_examples=len(more), epochs=loaded.epochs)
    assert loaded.wv.key_to_index == model.wv.key_to_index | {"edo": 118}
    # CBOW puts the new word near the old one less surely, in gensim too.
    if options.get("sg"):
        assert "tokyo" in dict(loaded.wv.most_similar("edo", topn=3))
    for near, far in [("japan", "poland"), ("warsaw", "zloty")]:
        assert loaded.wv.similarity("edo", near) > loaded.wv.similarity("edo", far) + 0.25
    loaded.save("again")
    assert library.Word2Vec.load("again").wv.index_to_key == loaded.wv.index_to_key


@both
def test_callbacks_and_corpus_file(library):
    class Log(library.CallbackAny2Vec):
        calls = []

        def on_epoch_begin(self, model):
            self.calls.append("begin")

        def on_epoch_end(self, model):
            self.calls.append(model.get_latest_training_loss() > 0)

    library.Word2Vec(corpus_file="corpus.txt", epochs=2, compute_loss=True, callbacks=[Log()])
    assert Log.calls == ["begin", True, "begin", True]


@both
def test_subwords(library, sentences):
    library.FastText(sentences, vector_size=16, sg=1, sample=0, bucket=5000).save("m")
    wv = library.FastText.load("m").wv
    assert "warsawa" in wv and "warsawa" not in wv.key_to_index and wv.most_similar("warsawa")[0][0] == "warsaw"


@both
@pytest.mark.parametrize("dm", [0, 1])
def test_documents(library, dm, sentences):
    tags = {"tokyo": "city", "yen": "7", "peru": "a\tb"}
    documents = [
        library.TaggedDocument(words, [tag]) for word, tag in tags.items() for words in sentences if word in words
    ]
    library.Doc2Vec(documents, vector_size=16, dm=dm, sample=0, epochs=30, workers=1).save("m")
    model = library.Doc2Vec.load("m")
    assert sorted(model.dv.index_to_key) == sorted(tags.values())
    assert (
        model.dv.most_similar([model.infer_vector([word for one in documents[-20:] for word in one.words])])[0][0]
        == "a\tb"
    )
    numbered = library.Doc2Vec([library.TaggedDocument(words, [98 - at]) for at, words in enumerate(sentences[:99])])
    assert np.array_equal(numbered.dv.vectors[3], numbered.dv[3])
    numbered.train([library.TaggedDocument(sentences[0], [98])] * 50, total_examples=50, epochs=5)
    assert numbered.dv.most_similar(5, topn=99)[0][0] in range(99) and numbered.dv[98].shape == (100,)


@both
def test_a_tiny_corpus_trains(library):
    model = library.Word2Vec([["cat", "say", "meow"], ["dog", "say", "woof"]], min_count=1, batch_words=50)
    assert model.wv["cat"].any()
    for more in (["cat", "say"], ["cat"], ["hello", "world"]):
        assert model.train([more], total_examples=1, epochs=1)[1] == len(more)
    assert len(model.wv) == 5 and model.wv["cat"].any()


@both
@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_counts_are_saved_and_order_the_word2vec_format(library, kind, sentences):
    model = getattr(library, kind)(sentences, vector_size=4, epochs=1, **({"bucket": 99} if kind == "FastText" else {}))
    more = [["edo", "the"]] * 1000
    model.build_vocab(more, update=True)
    for _ in range(2):
        model.train(more, total_examples=len(more), epochs=1)
    model.save("m")
    model.wv.save("wv")
    for wv in (model.wv, library.KeyedVectors.load("wv"), type(model).load("m").wv):
        assert [wv.get_vecattr(word, "count") for word in ("the", "edo")] == [7000, 1000]
    model.wv.save_word2vec_format("v.txt")
    assert library.KeyedVectors.load_word2vec_format("v.txt").index_to_key[:2] == ["the", "edo"]


@both
def test_integer_tokens_and_a_constant_rate(library, sentences):
    numbers = {word: 1000 + at for at, word in enumerate(sorted({word for words in sentences for word in words}))}
    corpus = [[numbers[word] for word in words] for words in sentences]
    model = library.Word2Vec(corpus, vector_size=16, sg=1, sample=0, workers=1, alpha=0.02, min_alpha=0.02)
    model.save("m")
    model.wv.save("wv")
    loaded = library.Word2Vec.load("m")
    loaded.train(corpus, total_examples=len(corpus), epochs=1)
    assert loaded.min_alpha == 0.02
    for wv in (model.wv, loaded.wv, library.KeyedVectors.load("wv")):
        assert wv.most_similar([numbers["tokyo"], numbers["poland"]], [numbers["japan"]])[0][0] == numbers["warsaw"]


@both
def test_line_sentence_takes_a_limit_and_packed_files(library, sentences):
    Path("corpus.gz").write_bytes(gzip.compress(Path("corpus.txt").read_bytes()))
    lines = library.LineSentence("corpus.gz", limit=100)
    assert list(lines) == sentences[:100] and library.Word2Vec(lines).corpus_total_words == 600


@pytest.fixture
def pair():
    theirs = gensim.models.KeyedVectors(6)
    theirs.add_vectors([f"w{at}" for at in range(80)], np.random.default_rng(1).normal(size=(80, 6)))
    theirs.save_word2vec_format("v.bin", binary=True)
    return [library.KeyedVectors.load_word2vec_format("v.bin", binary=True) for library in (THEIRS, firth.gensim)]


def assert_same(theirs, ours):
    if isinstance(theirs, dict):
        assert_same(sorted(theirs.items()), sorted(ours.items()))
    elif isinstance(theirs, list | tuple):
        for a, b in zip(theirs, ours, strict=True):
            assert_same(a, b)
    elif isinstance(theirs, str):
        assert theirs == ours
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize(
    "query",
    [
        lambda wv: wv.most_similar("w1"),
        lambda wv: wv.most_similar(["w1", ("w2", 0.5)], ["w3"], topn=100, restrict_vocab=40),
        lambda wv: wv.most_similar([wv["w1"] * 3, "w2"], topn=None),
        lambda wv: wv.most_similar_cosmul(["w1", "w2"], ["w3"]),
        lambda wv: wv.similar_by_vector(wv["w5"], topn=3),
        lambda wv: [wv.similarity("w1", "w2"), wv.distance("w1", "w2"), wv.n_similarity(["w1", "w2"], ["w3"])],
        lambda wv: wv.doesnt_match(["w1", "w2", "w3", "w4", "none"]),
        lambda wv: [wv[["w1", "w2"]], wv[3], wv.get_vector("w1", norm=True), wv.get_mean_vector(["w1", "none", "w2"])],
        lambda wv: [wv.key_to_index, wv.index_to_key, wv.vectors, len(wv), "w1" in wv, "none" in wv],
        lambda wv: [wv.add_vectors(["new", "w2"], np.eye(2, 6), replace=True) or 0, wv.vectors],
    ],
)
def test_queries_agree_on_the_same_vectors(pair, query):
    assert_same(*map(query, pair))


def test_evaluators_agree(pair):
    generator = np.random.default_rng(2)
    Path("pairs").write_text(
        "".join(f"W{a}\tw{b}\t{a % 7}\n" for a, b in (generator.choice(90, 2, False) for _ in range(60)))
    )
    questions = [[f"w{at}" for at in generator.choice(85, 4, False)] for _ in range(200)]
    for question in questions[::3]:
        if all(word in pair[0] for word in question):
            question[3] = pair[0].most_similar(question[1:3], question[:1])[0][0]
    Path("analogies").write_text(
        "".join(f": s{at}\n" * (at % 100 == 0) + " ".join(one) + "\n" for at, one in enumerate(questions))
    )
    assert_same(*(wv.evaluate_word_pairs("pairs") for wv in pair))
    assert_same(*(wv.evaluate_word_analogies("analogies", restrict_vocab=70) for wv in pair))


def test_gensim_reads_what_firth_writes(pair, sentences):
    for binary in (False, True):
        pair[1].save_word2vec_format("out.gz", binary=binary)
        assert np.array_equal(
            gensim.models.KeyedVectors.load_word2vec_format("out.gz", binary=binary).vectors, pair[0].vectors
        )
    ours = firth.gensim.FastText(sentences, vector_size=8, bucket=999).wv
    ours.save("model.bin")
    assert_same(gensim.models.fasttext.load_facebook_vectors("model.bin")["tokyo", "токио"], ours["tokyo", "токио"])


def test_training_starts_from_vectors_that_a_script_set(sentences):
    model = firth.gensim.Word2Vec(vector_size=4)
    model.build_vocab(sentences)
    model.wv["tokyo"] = [1, 2, 3, 4]
    model.train(sentences, epochs=1, start_alpha=1e-9)
    assert_same(np.array([1, 2, 3, 4]), model.wv["tokyo"])


@pytest.mark.parametrize(
    "options",
    [{"max_vocab_size": 9}, {"cbow_mean": 0}, {"hs": 1}, {"size": 9}, {"trim_rule": print}],
)
def test_unsupported_arguments_raise(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        firth.gensim.Word2Vec(**options)
