"""The count-based methods against the libraries that define them."""

import firth
import numpy as np
from scipy.io import mmread
from sklearn.feature_extraction.text import TfidfVectorizer


def test_tf_idf_equals_scikit_learn_s(sentences):
    model = firth.train(sentences, model="term-document", weighting="tfidf-sklearn")
    expected = TfidfVectorizer(analyzer=list, vocabulary=model.words).fit_transform(sentences)
    model.export("m.mtx", "matrix-market")
    np.testing.assert_allclose(mmread("m.mtx").toarray(), expected.toarray().T, atol=1e-6, equal_nan=False)


def test_the_svd_equals_numpy_s(sentences):
    settings = {"sample": 0, "distance_weight": "flat"}
    ppmi = firth.train(sentences, model="ppmi", **settings).matrix
    left, values, right = np.linalg.svd(ppmi)
    model = firth.train(sentences, model="svd", dim=6, **settings)
    np.testing.assert_allclose(model.training["singular_values"], values[:6], rtol=1e-4)
    product = model.matrix @ model.vectors("context").matrix.T
    np.testing.assert_allclose(product, left[:, :6] * values[:6] @ right[:6], atol=0.01, equal_nan=False)
