"""Real gensim, with its epochs on firth's engine."""

import pickle
import random
import re
import subprocess
import sys
import warnings
from pathlib import Path

import gensim
import numpy as np
import pytest
from firth import Trainer, accel
from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import LineSentence

SMALL = {"vector_size": 16, "sample": 0, "workers": 1}
ON_FIRTH = {"strict": True, "device": "cpu", "smallest_corpus": 0}


@pytest.fixture(autouse=True)
def installed():
    accel.install(**ON_FIRTH)


class AfterEpoch(CallbackAny2Vec):
    def __init__(self, call):
        self.on_epoch_end = call


def documents(sentences):
    """Each has a tag for its row and one for its column."""
    return [TaggedDocument(words, sorted({word.split("_")[0] for word in words if "_" in word})) for words in sentences]


@pytest.mark.parametrize(
    "train",
    [
        lambda corpus: Word2Vec(corpus, sg=1, **SMALL),
        lambda corpus: Word2Vec(corpus, epochs=20, **SMALL),
        lambda corpus: Word2Vec(corpus, sg=1, hs=1, negative=0, **SMALL),
        lambda corpus: Word2Vec(corpus, sg=1, hs=1, **SMALL),
        lambda corpus: Word2Vec(corpus, sg=1, sorted_vocab=0, shrink_windows=False, **SMALL),
        lambda corpus: Word2Vec(corpus_file="corpus.txt", sg=1, **SMALL),
        lambda corpus: FastText(corpus, sg=1, bucket=5000, **SMALL),
        lambda corpus: Doc2Vec(documents(corpus), dm=0, dbow_words=1, **SMALL),
    ],
)
def test_each_model_learns_the_planted_analogy(train, sentences):
    model = train(sentences)
    assert accel.calls()[-1] == accel.Call(type(model).__name__, firth_epochs=model.epochs, device="cpu")
    assert model.wv.most_similar(["tokyo", "poland"], ["japan"])[0][0] == "warsaw"


@pytest.mark.parametrize(
    "options", [{"dm": 0, "window": 0}, {"dm": 1}, {"dm": 0, "hs": 1}, {"dm": 0, "hs": 1, "negative": 0}]
)
def test_gensim_s_inference_finds_the_tags_that_firth_trained(options, sentences):
    model = Doc2Vec(documents(sentences), **options, **SMALL)
    inferred = model.infer_vector([f"row2_{at}" for at in range(15)] * 3, epochs=30)
    assert model.dv.most_similar([inferred])[0][0] == "row2"


@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
def test_counts_loss_and_rates_are_gensim_s(kind, sentences):
    corpus = documents(sentences) if kind is Doc2Vec else sentences

    def run():
        model, rates = kind(**SMALL | {"sample": 0.01}), []
        model.build_vocab(corpus)
        model.train(
            corpus,
            total_examples=len(corpus),
            epochs=3,
            start_alpha=0.03,
            end_alpha=0.012,
            callbacks=[AfterEpoch(lambda model: rates.append(model.min_alpha_yet_reached))],
            **({"compute_loss": True} if kind is Word2Vec else {}),
        )
        counts = map(int, re.findall(r"(\d+) \w+ words[ )]", model.lifecycle_events[-1]["msg"]))
        return counts, model.get_latest_training_loss(), rates

    (raw, kept), loss, rates = run()
    accel.uninstall()
    (their_raw, their_kept), their_loss, _ = run()
    assert raw == their_raw and kept == pytest.approx(their_kept, rel=0.01)
    assert loss == pytest.approx(their_loss, rel=0.05) and rates == pytest.approx([0.024, 0.018, 0.012])


def test_both_objectives_train_their_matrices_as_far_as_gensim_s(sentences):
    def run():
        model = Word2Vec(sentences, sg=1, hs=1, epochs=1, compute_loss=True, **SMALL)
        likelihood = model.score(sentences[:300], total_sentences=300).mean()
        return [likelihood, model.get_latest_training_loss(), *map(np.linalg.norm, (model.syn1, model.syn1neg))]

    ours = run()
    accel.uninstall()
    assert ours == pytest.approx(run(), rel=0.15)


@pytest.mark.parametrize("totals", [{"total_examples": 24000}, {"total_words": 72000}, {"total_examples": 1500}])
def test_the_rate_follows_the_totals_that_the_caller_gives(totals, sentences):
    def moved():
        # At so low a rate, C moves in proportion to the sum of the rates.
        model = Word2Vec(sg=1, alpha=1e-4, min_alpha=1e-7, batch_words=100, **SMALL)
        model.build_vocab(sentences)
        model.train(sentences, epochs=1, **totals)
        return np.linalg.norm(model.syn1neg)

    ours = moved()
    accel.uninstall()
    assert ours == pytest.approx(moved(), rel=0.06)


def test_words_with_one_hash_stay_two():
    assert hash("of") == hash("景")
    corpus = [["of", "a"], ["景", "b"]] * 50
    model = Word2Vec(min_count=1, **SMALL)
    model.build_vocab(corpus)
    assert [model.wv.get_vecattr(word, "count") for word in ("of", "景")] == [50, 50]
    before = model.wv["景"].copy()
    model.train(corpus, total_examples=100, epochs=2)
    assert np.abs(model.wv["景"] - before).max() > 0


def test_keys_may_be_anything_and_locked_rows_stay(sentences):
    corpus = [[(word, len(word)) if "_" in word else hash(word) for word in words] for words in sentences]
    model = Word2Vec(**SMALL)
    model.build_vocab(corpus)
    model.wv.vectors_lockf = np.array([0, 1], np.float32)
    before = model.wv.vectors.copy()
    model.train(corpus, total_examples=len(corpus), epochs=1)
    assert list((model.wv.vectors != before).any(axis=1)) == [False, True] * 59


def test_the_vocabulary_is_gensim_s(sentences):
    def count():
        model = Word2Vec(min_count=1)
        model.build_vocab([*sentences, [1, 1.0, np.str_("yen"), (), "rare"], []], keep_raw_vocab=True)
        return list(model.raw_vocab.items()), model.wv.index_to_key, model.corpus_count, model.corpus_total_words

    ours = count()
    accel.uninstall()
    assert ours == count()


def test_a_corpus_is_read_again_only_if_it_may_have_changed(sentences, monkeypatch):
    read, reads = Trainer.read, []
    monkeypatch.setattr(Trainer, "read", lambda *given: reads.append(1) or read(*given))

    def count_reads(corpus, change=lambda model: None):
        reads.clear()
        Word2Vec(corpus, epochs=3, callbacks=[AfterEpoch(change)], **SMALL)
        return len(reads)

    class Stream:
        def __iter__(self):
            return iter(sentences)

    own = [list(words) for words in sentences]
    assert count_reads(own) == count_reads(LineSentence("corpus.txt")) == 1
    assert count_reads(own, lambda _: random.shuffle(own)) == count_reads(own, lambda _: own[9].reverse()) == 3
    assert count_reads(Stream()) == 3
    assert count_reads(LineSentence("corpus.txt"), lambda _: Path("corpus.txt").write_text("the yen\n")) >= 2


class Custom(Word2Vec):
    def _get_next_alpha(self, progress, epoch):
        return 0.01


@pytest.mark.parametrize(
    ("train", "reason"),
    [
        (lambda corpus: Word2Vec(corpus, cbow_mean=0, **SMALL), "cbow_mean=0"),
        (lambda corpus: Word2Vec(corpus, window=60, **SMALL), "window is 60"),
        (lambda corpus: Doc2Vec(documents(corpus), dm_concat=1, dm_tag_count=2, **SMALL), "dm_concat"),
        (lambda corpus: Custom(corpus, **SMALL), "its own _get_next_alpha"),
    ],
)
def test_what_the_engine_cannot_do_is_gensim_s_with_one_warning(train, reason, sentences):
    with pytest.raises(accel.FallbackError, match=reason):
        train(sentences[:500])
    accel.install(**ON_FIRTH | {"strict": False})
    with pytest.warns(accel.FallbackWarning, match=reason) as warned:
        train(sentences[:500])
        ours = train(sentences[:500])
    assert [one.filename for one in warned] == [__file__] and reason in accel.report()
    accel.uninstall()
    assert np.array_equal(ours.wv.vectors, train(sentences[:500]).wv.vectors)


def test_an_untested_gensim_warns_and_a_small_corpus_does_not(sentences, monkeypatch):
    accel.install()
    monkeypatch.setattr(gensim, "__version__", "4.99.0")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Word2Vec(sentences, epochs=1)
    assert (accel.calls()[-1].gensim_epochs, accel.calls()[-1].reason) == (1, "the corpus is too small to gain")
    with pytest.warns(accel.FallbackWarning, match="4.99.0 is not tested"):
        Word2Vec(sentences, epochs=6)


def test_a_script_and_a_module_run_unchanged_and_save_nothing_of_firth_s():
    Path("job").mkdir()
    Path("job/beside.py").write_text("EPOCHS = 6")
    Path("job/script.py").write_text(
        "import sys, beside, gensim\n"
        "if __name__ == '__main__':\n"
        "    gensim.models.Word2Vec(corpus_file=sys.argv[1], epochs=beside.EPOCHS).save('../' + sys.argv[2])\n"
    )
    for command in (["script.py"], ["-m", "script"]):
        line = [sys.executable, "-m", "firth.accel", "--report", *command, "../corpus.txt", "--strict"]
        done = subprocess.run(line, cwd="job", capture_output=True, text=True)
        assert "1 of 1 training calls ran on firth" in done.stderr, done.stderr
        assert b"firth." not in Path("--strict").read_bytes()
    assert type(pickle.loads(Path("--strict").read_bytes())) is Word2Vec


@pytest.mark.parametrize("command", [["show.py"], ["./job/../show.py"], ["job"], ["-m", "show"]])
def test_a_script_sees_what_python_would_show_it(command):
    script = (
        "import atexit, sys\n"
        "print(sorted(globals()), __file__, __package__, __spec__ and __spec__.name, type(__loader__))\n"
        "print(sys.argv, [folder for folder in sys.path if not folder.endswith('supplied')][:2])\n"
        "atexit.register(lambda: print(sys.modules['__main__'].__file__))\n"
        "sys.exit(3)\n"
    )
    Path("job").mkdir()
    Path("job/__main__.py").write_text(script)
    Path("show.py").write_text(script)
    plain, ours = (
        subprocess.run([sys.executable, *start, *command, "-x"], capture_output=True, text=True)
        for start in ([], ["-m", "firth.accel"])
    )
    assert (ours.returncode, ours.stdout) == (3, plain.stdout), ours.stderr
