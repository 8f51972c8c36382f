import gc
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import firth
import numpy as np
import pytest

QUICK = {"dim": 16, "sample": 0, "device": "cpu", "reproducible": True}


def test_every_kind_of_corpus_gives_the_same_model(sentences):
    Path("run.toml").write_text("corpus = 'corpus.txt'\ndim = 99\n")
    expected = firth.train("corpus.txt", **QUICK)
    for corpus in (
        [Path("corpus.txt")],
        ["corpus.txt"],
        Path().glob("*.txt"),
        sentences,
        (tuple(words) for words in sentences),
    ):
        assert np.array_equal(firth.train(corpus, **QUICK).matrix, expected.matrix)
    assert np.array_equal(firth.train(config="run.toml", **QUICK).matrix, expected.matrix)
    assert np.array_equal(
        firth.train(sentences, **expected.settings, reproducible=True, device="cpu").matrix, expected.matrix
    )
    assert expected.analogy("japan", "tokyo", "poland")[0][0] == "warsaw"


def test_odd_tokens_stay_whole():
    tokens = ["new york", "a\nb", "caf\udce9", "BZh91AY"]
    model = firth.train([tokens] * 9, **QUICK)
    assert sorted(model.words) == sorted(tokens) and all(token in model for token in tokens)


def test_the_matrix_is_a_read_only_view_that_outlives_its_model():
    model = firth.train("corpus.txt", **QUICK)
    matrix, first = model.matrix, model[model.words[0]]
    assert np.shares_memory(matrix, model.vectors("target").matrix)
    with pytest.raises(ValueError):
        matrix.flags.writeable = True
    del model
    gc.collect()
    assert np.array_equal(matrix[0], first)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: firth.train(["a cat sat", "a dog sat"]), TypeError, "must be a list of tokens"),
        (lambda: firth.train([[1, 2]]), TypeError, "tokens must be strings"),
        (lambda: firth.train([]), firth.errors.DataError, "the corpus is empty"),
        (lambda: firth.train("none.txt"), FileNotFoundError, "cannot read none.txt"),
        (lambda: firth.train("corpus.txt", dims=3), firth.errors.SettingError, 'the nearest known key is "dim"'),
        (lambda: firth.train("corpus.txt", dim=0), ValueError, "dim is 0, but must be from 1 to 2048"),
        (lambda: firth.train("corpus.txt", sample=float("nan")), ValueError, "finite"),
        (
            lambda: firth.train("corpus.txt", learning_rate=900, damping=False, **QUICK),
            firth.errors.DivergedError,
            "lower learning-rate",
        ),
        (lambda: firth.load("corpus.txt"), firth.errors.FormatError, "not a firth model"),
        (lambda: firth.train("corpus.txt", **QUICK)["tokio"], KeyError, 'did you mean "tokyo"'),
    ],
)
def test_errors_are_typed_and_name_their_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_ctrl_c_leaves_a_checkpoint_that_resumes_to_the_same_vectors(capsys):
    settings = QUICK | {"epochs": 30, "output": "m"}
    seen = []
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt(now):
        seen.append(now.epoch)
        if now.epoch == 2:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match="resume=True"):
        firth.train("corpus.txt", on_epoch=interrupt, **settings)
    assert seen == [1, 2] and not Path("m").exists()
    resumed = firth.train("corpus.txt", resume=True, progress=True, **settings)
    assert "epoch 30/30" in capsys.readouterr().err
    assert np.array_equal(resumed.matrix, firth.train("corpus.txt", **settings).matrix)


def test_other_threads_run_during_training():
    thread = threading.Thread(target=firth.train, args=["corpus.txt"], kwargs=QUICK | {"epochs": 100, "metrics": "log"})
    thread.start()
    lengths = set()
    while thread.is_alive():
        lengths.add(len(Path("log").read_text().splitlines()) if Path("log").exists() else 0)
    assert any(0 < length < 100 for length in lengths)


def test_warnings_reach_logging(caplog):
    firth.train("corpus.txt", device="cpu", sample=1e-4)
    assert any(record.levelname == "WARNING" and "keeps only" in record.message for record in caplog.records)


@pytest.mark.parametrize(
    "page", ["python.md", "migrating.md", "encoders.md", "serving.md", "classifiers.md", "search.md", "experiments.md"]
)
def test_the_manual_s_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S)
    assert blocks
    for block in blocks:
        exec(block, {})


def test_the_graphics_stack_says_nothing_without_a_desktop():
    headless = {key: value for key, value in os.environ.items() if key not in ("XDG_RUNTIME_DIR", "NODEVICE_SELECT")}
    done = subprocess.run([sys.executable, "-c", "import firth; firth.devices()"], env=headless, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_model_works_after_a_fork(in_fork, sentences):
    model = firth.train("corpus.txt", **QUICK)

    def ask():
        return model.infer_many(sentences), model.neighbours(device="cpu")[0]

    for here, there in zip(ask(), in_fork(ask), strict=True):
        assert np.array_equal(here, there)
