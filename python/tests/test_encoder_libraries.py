"""Folders that sentence-transformers and model2vec saved give those libraries' own vectors."""

import json
import os
import pickle
import signal
import string
import threading
from pathlib import Path

import firth
import numpy as np
import pytest

model2vec = pytest.importorskip("model2vec")
library = pytest.importorskip("sentence_transformers")
modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

TEXTS = ["The cat", " Café İs  open ", "a 字 dog [SEP] ♥", "the dog of a river " * 200, "♥ cat " * 400 + "river"]
TEXTS += ["ΟΔΟΣ cat ΟΔΟΣ.", "x" * 5000 + " cat dog", "cat " + "y" * 3000, "cat" + " " * 5000 + "dog"]
LETTERS = string.ascii_letters + "é:οδσς"
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "dog", "river", "字", *LETTERS]
PIECES += [f"##{letter}" for letter in LETTERS]
MODEL_CONFIG, TRANSFORMER_CONFIG = "config_sentence_transformers.json", "sentence_bert_config.json"
PROMPTS = {"prompts": {"query": "cat: ", "document": "the river: "}}


def tokenizer():
    return transformers.BertTokenizer({piece: at for at, piece in enumerate(PIECES)})


def save_transformer(*later, family="bert"):
    torch.manual_seed(1)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    own = tokenizer()
    if family == "roberta":
        own = transformers.RobertaTokenizer().train_new_from_iterator(TEXTS, 280)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(own), initializer_range=0.5, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained("plain")
    own.save_pretrained("plain")
    later = later or [modules.Pooling(8), modules.Normalize()]
    library.SentenceTransformer(modules=[modules.Transformer("plain", max_seq_length=40), *later]).save("m")


def change(file, keys):
    path = Path("m", file)
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def assert_agrees(**options):
    theirs = library.SentenceTransformer("m", device="cpu").encode(TEXTS, **options)
    np.testing.assert_allclose(firth.Encoder("m").encode(TEXTS, **options), theirs, atol=1e-5)
    return theirs


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        (MODEL_CONFIG, {"truncate_dim": 5}),
        (MODEL_CONFIG, PROMPTS | {"default_prompt_name": "query"}),
        (TRANSFORMER_CONFIG, {"max_seq_length": 9}),
        ("tokenizer_config.json", {"model_max_length": 9}),
        ("tokenizer_config.json", {"truncation_side": "left"}),
        ("tokenizer_config.json", {"do_lower_case": False}),
        ("tokenizer_config.json", {"strip_accents": False}),
        ("tokenizer_config.json", {"split_special_tokens": True}),
        ("1_Pooling/config.json", {"pooling_mode": ["max", "cls"]}),
    ],
)
def test_a_key_that_changes_a_transformer_s_vectors_is_followed(file, keys):
    save_transformer()
    before = assert_agrees()
    change(file, keys)
    assert not np.array_equal(assert_agrees(), before)


def test_spaces_and_letter_case_count_as_they_do_for_byte_level_pieces():
    save_transformer(family="roberta")
    seen = [assert_agrees()]
    for file, keys in [
        ("tokenizer_config.json", {"add_prefix_space": True}),
        (TRANSFORMER_CONFIG, {"do_lower_case": True}),
    ]:
        change(file, keys)
        seen.append(assert_agrees())
        assert not np.array_equal(seen[-1], seen[-2])
    Path("m", TRANSFORMER_CONFIG).rename("m/sentence_roberta_config.json")
    assert np.array_equal(assert_agrees(), seen[-1])


def test_lower_case_leaves_special_pieces_whole():
    save_transformer()
    change(TRANSFORMER_CONFIG, {"do_lower_case": True})
    assert_agrees()


def test_a_model_that_was_not_made_for_cosines_is_warned_of(caplog):
    save_transformer(modules.Pooling(8))
    firth.Encoder("m")
    assert not caplog.text
    change(MODEL_CONFIG, {"similarity_fn_name": "dot"})
    change("config.json", {"architectures": ["BertForSequenceClassification"]})
    firth.Encoder("m")
    assert "similarity_fn_name is dot" in caplog.text and "a classifier or a reranker" in caplog.text


@pytest.mark.parametrize("includes_prompt", [True, False])
def test_prompts_every_pooling_and_residual_layers(includes_prompt):
    modes = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
    layers = [modules.Dense(48, 6, use_residual=True), modules.Dense(6, 6, bias=False, use_residual=True)]
    save_transformer(modules.Pooling(8, modes, include_prompt=includes_prompt), *layers)
    change(MODEL_CONFIG, PROMPTS)
    assert_agrees(prompt="a dog: ")
    expected = assert_agrees(prompt_name="document")
    unpickled = pickle.loads(pickle.dumps(firth.Encoder("m", prompt_name="document")))
    np.testing.assert_allclose(unpickled.encode(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("max_length", [512, 7, 2000, None])
@pytest.mark.parametrize("normalize", [True, False])
def test_a_model2vec_folder(max_length, normalize):
    rows = np.random.default_rng(1).normal(size=(len(PIECES), 6)).astype(np.float32)
    own = model2vec.StaticModel(rows, tokenizer().backend_tokenizer, normalize=normalize, max_length=max_length)
    own.save_pretrained("m")
    theirs = model2vec.StaticModel.from_pretrained("m").encode(TEXTS)
    np.testing.assert_allclose(firth.Encoder("m").encode(TEXTS), theirs, atol=1e-5)


@pytest.mark.parametrize("most_pieces", [None, 5])
def test_a_static_model_of_sentence_transformers_keeps_unknown_pieces_and_long_texts(most_pieces):
    own = tokenizer().backend_tokenizer
    if most_pieces:
        own.enable_truncation(most_pieces, direction="left")
    library.SentenceTransformer(modules=[modules.StaticEmbedding(own, embedding_dim=6), modules.Normalize()]).save("m")
    assert_agrees()
    change(MODEL_CONFIG, PROMPTS | {"truncate_dim": 4})
    assert_agrees(prompt_name="query")


def test_distilled_pieces_give_one_vector_in_all_three_programs():
    save_transformer()
    ours = firth.Encoder("m").distil("corpus.txt", "pieces", dim=4, mode="pieces").encode(TEXTS)
    for theirs in (model2vec.StaticModel.from_pretrained("pieces"), library.SentenceTransformer("pieces")):
        np.testing.assert_allclose(ours, theirs.encode(TEXTS), atol=1e-4)


def test_ctrl_c_ends_an_encoding_and_the_next_one_runs():
    save_transformer()
    encoder = firth.Encoder("m", threads=1)
    # A run in the background starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    # Unless it is stopped, this takes hours.
    with pytest.raises(KeyboardInterrupt):
        encoder.encode([TEXTS[3] * 2] * 5_000_000)
    assert encoder.encode("cat").shape == (8,)


def test_an_encoder_works_after_a_fork(in_fork):
    save_transformer()
    encoder = firth.Encoder("m")
    rows = encoder.encode(TEXTS)
    np.testing.assert_allclose(in_fork(lambda: encoder.encode(TEXTS)), rows, atol=1e-6, equal_nan=False)
