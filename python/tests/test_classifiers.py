import json
import random
import subprocess
from datetime import datetime

import firth
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from firth.sklearn import TextClassifier
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

QUICK = {"dim": 8, "buckets": 2000, "device": "cpu"}


def examples(count, labels, seed):
    """Three texts in four have the cue of their own label."""
    generator = random.Random(seed)
    chosen = generator.choices(labels, k=count)
    cues = [label if generator.random() < 0.75 else generator.choice(labels) for label in chosen]
    return pd.DataFrame({"body": [f"{cue} w{generator.randrange(40)}" for cue in cues], "topic": chosen})


def trained(labels, **settings):
    return firth.train(examples(400, labels, 1), model="classifier", column="body", label="topic", **QUICK, **settings)


@pytest.mark.parametrize("objective", ["softmax", "hs"])
@pytest.mark.parametrize("labels", [["tea", "soup"], ["tea", "soup", "fish"]])
def test_scores_are_scikit_learn_s(labels, objective):
    model, asked = trained(labels, objective=objective), examples(300, labels, 2)
    probabilities, predicted = model.predict_proba(asked.body), model.predict(asked.body)
    assert predicted == [model.labels[at] for at in probabilities.argmax(axis=1)]
    places = [model.labels.index(label) for label in asked.topic]
    expected = {
        "macro-F1": metrics.f1_score(asked.topic, predicted, average="macro"),
        "log loss": metrics.log_loss(places, probabilities),
        "recall@1": metrics.accuracy_score(asked.topic, predicted),
    }
    if len(labels) == 2:
        expected["AUC"] = metrics.roc_auc_score(places, probabilities[:, 1])
    asked.to_csv("asked.csv", index=False)
    for scores in [model.evaluate(asked), model.evaluate("asked.csv"), model.evaluate(asked.body, asked.topic)]:
        assert {own["name"]: own["score"] for own in scores["alternatives"]} == pytest.approx(expected, abs=1e-5)


def test_one_text_and_missing_ones_from_any_file_of_a_classifier():
    trained(["tea", "soup"]).export("m.bin")
    model = firth.load("m.bin")
    assert model.predict("tea") == "tea" and model.predict([["soup"], None, "中"]) == ["soup", None, None]
    assert model.predict_proba("").tolist() == pytest.approx(
        examples(400, ["tea", "soup"], 1).topic.value_counts().to_numpy() / 400
    )
    assert model.predict_proba("tea").shape == (2,) and model.predict_proba([]).shape == (0, 2)
    with pytest.raises(firth.errors.SettingError, match="classifier"):
        firth.train("corpus.txt", dim=4, epochs=1, device="cpu").predict("tea")


def test_the_estimator_keeps_to_scikit_learn_s_rules():
    estimator = TextClassifier(settings=QUICK)
    # `check_estimator` feeds numbers, and so has only these for an estimator of texts.
    for check in [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "mixin_order",
        "estimators_unfitted",
    ]:
        getattr(estimator_checks, f"check_{check}")("TextClassifier", estimator)
    data = examples(300, ["tea", "soup", "fish"], 1)
    assert cross_val_score(estimator, data.body, data.topic, cv=2).min() > 0.65
    numbers = data.topic.map({"tea": 10, "soup": 2, "fish": -1})
    first = estimator.fit(data.body, numbers).predict_proba(["fish", "soup", "tea"])
    assert estimator.classes_.tolist() == [-1, 2, 10] and first.argmax(axis=1).tolist() == [0, 1, 2]
    assert np.array_equal(first, estimator.fit(list(data.body), list(numbers)).predict_proba(["fish", "soup", "tea"]))
    for texts, labels in [(["a", "b"], [1, 1]), (["a", "b"], [0.5, 1.5]), (["a"], [0, 1])]:
        with pytest.raises(ValueError):
            estimator.fit(texts, labels)


def test_a_filter_copies_parquet_with_every_nested_column():
    model = trained(["tea", "soup"])
    model.save("m.firth")
    generator = random.Random(1)
    rows = [
        {
            "body": generator.choice(["tea", "soup", None]),
            "meta": generator.choice([None, {"at": datetime(2020, 1, 1), "tags": [[number], [], None, [1, None]]}]),
            "flags": [True] * (number % 3),
        }
        for number in range(5000)
    ]
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, "a.parquet", row_group_size=3000)
    pq.write_table(table, "b.parquet")

    def written(*flags):
        command = ["firth", "classify", "m.firth", "a.parquet", "b.parquet", "-o", "out.parquet", "--json", *flags]
        counts, found = json.loads(subprocess.check_output(command)), pq.read_table("out.parquet")
        assert counts["kept"] == len(found)
        return found

    kept = written("--keep", "tea")
    assert kept.to_pylist() == 2 * [row for row in rows if row["body"] == "tea"] and kept.schema == table.schema
    scores = {text: float(model.predict_proba(text)[model.labels.index("tea")]) for text in ["tea", "soup"]}
    expected = [row | {"tea_probability": scores.get(row["body"])} for row in rows]
    assert written("--score", "tea").to_pylist() == 2 * expected
