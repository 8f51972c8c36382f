#!/usr/bin/env python3
"""Check firth's encoders against transformers, sentence-transformers and model2vec, and time them side by side.

It needs those three and firth's Python package. An encoder is hf:OWNER/NAME or a folder.
"""

import argparse
import csv
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import firth
import numpy as np
import torch
from model2vec import StaticModel
from model2vec.distill import distill
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast, T5EncoderModel

TEXT = "The cat sleeps quietly, by the bank of a winding river."
THREADS = 2
# Each costs a pass over the whole text.
WORDS_COMPARED = 10


def states(names: list[str], text: str) -> None:
    """The largest gap in the hidden states of some of a text's words, in the last layer and the first."""
    for name in names:
        own_name = name.removeprefix("hf:")
        is_t5 = AutoConfig.from_pretrained(own_name).model_type == "t5"
        model = (T5EncoderModel if is_t5 else AutoModel).from_pretrained(own_name, dtype=torch.float32).eval()
        pieces = PreTrainedTokenizerFast.from_pretrained(own_name)(text, return_offsets_mapping=True)
        with torch.no_grad():
            layers = model(input_ids=torch.tensor([pieces["input_ids"]]), output_hidden_states=True).hidden_states
        starts, ends = np.array(pieces["offset_mapping"]).T
        # Firth takes each word where it first stands.
        words = {found[0].lower(): found.start() for found in reversed(list(re.finditer(r"\w+", text)))}
        for layer in (len(layers) - 1, 1):
            encoder, theirs, gaps = firth.Encoder(name, layer=layer), layers[layer][0].numpy(), []
            for word, start in list(words.items())[:: 1 + len(words) // WORDS_COMPARED]:
                covers = np.maximum(starts, start) < np.minimum(ends, start + len(word))
                gaps.append(np.abs(encoder.word(word, text) - theirs[covers].mean(axis=0)).max())
            mean = ", ".join(f"{value:.6f}" for value in theirs.mean(axis=0)[:3])
            print(f"{name} layer {layer}: gap {np.max(gaps):.1e} over {len(gaps)} words; the mean starts {mean}")


def median_seconds(works: list[Callable[[], object]], runs: int) -> list[float]:
    """The works take turns."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(runs):
        for work, own in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def compare(name: str, ours: firth.Encoder, theirs: Callable[[list[str]], object], texts: list[str]) -> None:
    gap = np.abs(ours.encode(texts[:200]) - np.asarray(theirs(texts[:200]))).max()
    own, other = median_seconds([lambda: ours.encode(texts), lambda: theirs(texts)], runs=5)
    print(f"{len(texts) / own:.0f} texts/s, {other / own:.2f} × {name}; the largest gap is {gap:.1e}")


def sentences(sts: Path) -> list[str]:
    with sts.open(newline="") as file:
        return [text for row in csv.reader(file) for text in row[:2]]


def speed(name: str, sts: Path) -> None:
    theirs = SentenceTransformer(name.removeprefix("hf:"), device="cpu")
    compare("sentence-transformers", firth.Encoder(name, threads=THREADS), theirs.encode, sentences(sts))


def static(name: str, sts: Path, folder: str) -> None:
    """`folder` is firth's distillation of the pieces of `name`."""
    ours, texts = firth.Encoder(folder, threads=THREADS), sentences(sts)
    compare("model2vec", ours, StaticModel.from_pretrained(folder).encode, texts)
    compare("sentence-transformers", ours, SentenceTransformer(folder, device="cpu").encode, texts)
    with TemporaryDirectory() as other:
        theirs = distill(name.removeprefix("hf:"), pca_dims=ours.dim)
        theirs.save_pretrained(other)
        print(f"firth's distillation scores {ours.evaluate(sts)['score']:.3f}")
        print(f"model2vec's scores {firth.Encoder(theirs).evaluate(sts)['score']:.3f}")
        compare("model2vec on its own folder", firth.Encoder(other, threads=THREADS), theirs.encode, texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["states", "speed", "static"])
    parser.add_argument("encoders", nargs="+")
    parser.add_argument("--text", default=TEXT, help="for states")
    parser.add_argument("--sts", type=Path, help="for speed and static: a CSV of two sentences and a rating")
    parser.add_argument("--distilled", help="for static: the folder that distil --mode pieces made")
    arguments = parser.parse_args()
    torch.set_num_threads(THREADS)
    if arguments.check == "states":
        states(arguments.encoders, arguments.text)
    elif arguments.check == "speed":
        speed(arguments.encoders[0], arguments.sts)
    else:
        static(arguments.encoders[0], arguments.sts, arguments.distilled)


if __name__ == "__main__":
    main()
