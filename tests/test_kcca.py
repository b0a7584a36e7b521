"""The estimator, against scikit-learn, statsmodels, the slides' equations and planted maps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import eigh
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from statsmodels.multivariate.cancorr import CanCorr

from rnktm_bench import KCCA, InputError, KCCASettings
from rnktm_bench._support.storage import read_arrays, write_arrays
from rnktm_bench.methods.kcca import kernel_pca
from rnktm_bench.methods.kcca.estimator import relative_error

FORMULAS = {
    "linear": lambda x, y: x @ y,
    "polynomial": lambda x, y: (x @ y + 1) ** 3,
    "negdist": lambda x, y: -(np.linalg.norm(x - y) ** 1.5),
    "ghi": lambda x, y: np.minimum(abs(x) ** 1.5, abs(y) ** 1.5).sum(),
    "gaussian": lambda x, y: np.exp(-np.square(x - y).sum() / 7),
    "laplacian": lambda x, y: np.exp(-np.linalg.norm(x - y) / 7),
}


def views(count=300, features=6, noise=0.3):
    rng = np.random.default_rng(0)
    source = rng.normal(size=(count, features)) * np.linspace(0.5, 1.5, features)
    target = np.tanh(source @ rng.normal(size=(features, features)) / 2) + 0.5
    return source, target + noise * rng.normal(size=target.shape)


@pytest.mark.parametrize("kernel", FORMULAS)
def test_components_are_scikit_learns(kernel):
    source, target = views(40)
    ours = KCCA(kernel, 5, gamma=7, degree=3, power=1.5).fit(source[:30], target[:30])
    both = np.vstack([source[:30], target[:30]])
    theirs = KernelPCA(5, kernel=FORMULAS[kernel]).fit(both).transform(source[30:])
    found = ours.transform(source[30:])
    np.testing.assert_allclose(found * np.sign(found[0] * theirs[0]), theirs, atol=1e-6)
    np.testing.assert_allclose(ours.pca_.mean(source[30:]), found.mean(0), atol=1e-9)


def test_the_default_gamma_is_the_median_of_what_it_divides():
    source, target = np.array([[0.0], [1]]), np.array([[3.0], [7]])  # 1, 2, 3, 4, 6 and 7 apart
    assert KCCA("gaussian", 1).fit(source, target).pca_.kernel.gamma == (3**2 + 4**2) / 2
    assert KCCA("laplacian", 1).fit(source, target).pca_.kernel.gamma == pytest.approx(3.5, 0.02)


@pytest.mark.parametrize("ridge", [0, 0.2])
def test_correlations_solve_the_generalised_eigenproblem(ridge):
    source, target = views()
    ours = KCCA(p=12, d=7, ridge=ridge).fit(source, target)
    both = [ours.transform(view) for view in (source, target)]
    added = ridge * np.mean([view.var(0, ddof=1) for view in both])
    covariance = np.cov(np.hstack(both).T)
    within = covariance * np.kron(np.eye(2), np.ones((12, 12)))
    vectors = eigh(covariance - within, within + added * np.eye(24))[1][:, :-8:-1]
    first, second = both[0] @ vectors[:12], both[1] @ vectors[12:]
    theirs = [np.corrcoef(a, b)[0, 1] for a, b in zip(first.T, second.T, strict=True)]
    assert np.allclose(CanCorr(*both).cancorr[:7], theirs, atol=1e-4) == (ridge == 0)
    np.testing.assert_allclose(ours.correlations(source, target), theirs, atol=1e-4)
    assert np.allclose(ours.correlations_, theirs, atol=1e-4) == (ridge == 0)


def test_transfer_is_the_slides_equation_2():
    source, target = views()
    model = KCCA(p=12, d=5).fit(source, target)
    psi, means = model.transform(source), [model.transform(v).mean(0) for v in (source, target)]
    matrix = (model.source_weights_ @ np.linalg.pinv(model.target_weights_)).T
    np.testing.assert_allclose(model.predict(source)[3], matrix @ (psi[3] - means[0]) + means[1])
    assert relative_error(np.array([[3.0, 9], [2, 0]]), np.array([[3.0, 4], [1, 0]])) == 1


@pytest.mark.parametrize(("kernel", "p"), [("linear", 4), ("polynomial", 14)])
def test_a_planted_transform_is_recovered(kernel, p):
    """Quadratic features of an affine map are an affine map of quadratic features."""
    rng = np.random.default_rng(1)
    source = rng.normal(size=(500, 4))
    target = source @ rng.normal(size=(4, 4)) + rng.normal(size=4)
    model = KCCA(kernel, p, ridge=0, landmarks=100).fit(source[:400], target[:400])
    true = model.transform(target[400:])
    assert relative_error(model.predict(source[400:]), true) < 1e-5
    assert relative_error(model.transform(source[400:]), true) > 0.5
    shuffled = model.with_pairs(source[:400], rng.permutation(target[:400]))
    assert relative_error(shuffled.predict(source[400:]), true) > 1
    assert model.score(source[400:], target[400:]) == pytest.approx(1)


def test_a_reduced_model_is_one_fitted_at_that_size():
    source, target = views()
    whole = KCCA(p=40, landmarks=200).fit(source, target)
    for p, d in ((40, 3), (10, None), (10, 4)):
        fitted = KCCA(p=p, d=d, landmarks=200).fit(source, target)
        for model in (whole.reduced(p, d), whole.reduced(p).reduced(p, d)):
            np.testing.assert_allclose(model.predict(source), fitted.predict(source), atol=1e-7)
    assert whole.predict(source).shape == (300, 40)


def test_blocks_and_single_precision_change_little(tmp_path, monkeypatch):
    source, target = (np.float32(view + 100) for view in views())
    exact = KCCA(p=10, landmarks=100).fit(source.astype(float), target.astype(float))
    np.save(tmp_path / "source.npy", source)
    monkeypatch.setattr(kernel_pca, "_VALUES_AT_ONCE", 700)
    mapped = KCCA(p=10, landmarks=100).fit(np.load(tmp_path / "source.npy", "r"), target)
    assert mapped.predict(source).dtype == np.float32
    np.testing.assert_allclose(mapped.predict(source), exact.predict(source), atol=1e-3)


def test_it_is_tuned_like_any_estimator():
    search = GridSearchCV(KCCA(p=6, d=2, landmarks=50), {"gamma": [1e-2, 20]}, cv=2).fit(*views())
    assert search.best_params_ == {"gamma": 20}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).transform(views()[0])


def test_a_saved_map_is_loaded_or_refused(tmp_path):
    source, target = views()
    model, path = KCCA("laplacian", 9, 4).fit(source, target), tmp_path / "map.safetensors"
    model.save(path)
    assert KCCA.load(path).get_params() == model.get_params()
    np.testing.assert_allclose(KCCA.load(path).predict(source), model.predict(source), atol=1e-12)
    stored = read_arrays(path)
    newer = stored["document"].tobytes().replace(b'"format_version":1', b'"format_version":2')
    for change, message in (
        ({"means": stored["means"] + 1}, "damaged"),
        ({"document": np.frombuffer(newer, np.uint8)}, "upgrade"),
        ({"document": np.frombuffer(b"[]", np.uint8)}, "not an rnktm-bench kcca map"),
    ):
        write_arrays(path, stored | change)
        with pytest.raises(InputError, match=f"map.safetensors: .*{message}"):
            KCCA.load(path)


def test_a_singular_covariance_is_solved_where_the_views_vary():
    source = np.random.default_rng(0).normal(size=(200, 3)) * (1, 1, 0)
    target = source[:, ::-1] * 2
    model = KCCA("linear", 3, ridge=0).fit(source, target)
    assert model.correlations_ == pytest.approx([1, 1])
    np.testing.assert_allclose(model.predict(source), model.transform(target), atol=1e-8)
    with pytest.raises(InputError, match="only 2 directions, too few for d = 3"):
        model.reduced(3, 3)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"p": 4, "d": 5}, None, "d cannot exceed p"),
        ({"kernel": "linear", "p": 7}, None, "has only 6 components"),
        ({"kernel": "rbf"}, None, "'gaussian'"),
        ({"p": 10**6}, None, "less than 8192"),
        ({"gamma": 0}, None, "gamma"),
        ({}, lambda x, y: (x, y[1:]), "same features"),
        ({}, lambda x, y: (x[:0], y[:0]), "at least two pairs"),
        ({}, lambda x, y: (x[0], y[0]), "matrix"),
        ({}, lambda x, y: (x * 0 + 3, y * 0 + 3), "all alike"),
        ({}, lambda x, y: (x, y * 0), "only 0 directions"),
        ({"landmarks": 10}, lambda x, y: (x, np.where(y == y.max(), np.nan, y)), "NaN"),
        ({"kernel": "polynomial", "degree": 400}, None, "overflows"),
    ],
)
def test_what_cannot_be_fitted_is_named(options, change, message):
    with pytest.raises(InputError, match=message):
        KCCA(**{"p": 3} | options).fit(*(change(*views()) if change else views()))


@given(
    arrays(np.float32, (2, 8, 3), elements=st.sampled_from([0, 1, -1, 2.0**-20, 2.0**20])),
    st.sampled_from(list(FORMULAS)),
    st.sampled_from([0, 1e-3]),
)
def test_no_features_give_nan(both, kernel, ridge):
    try:
        model = KCCA(kernel, None, ridge=ridge).fit(*both)
    except InputError:
        return
    assert np.isfinite(model.predict(both[0])).all()
    assert np.isfinite([*model.correlations_, model.score(*both)]).all()


def test_settings_as_they_are_typed():
    clean = KCCASettings(kernel="ghi", p=512, descriptors="motion")
    assert KCCASettings.parse(" Kernel = GHI; p=512,\tdescriptors=motion,") == clean
    for text, message in (
        ("q=1", "no setting"),
        ("p=1,p=2", "twice"),
        ("d=999", "exceed"),
        ("p", "p:"),
    ):
        with pytest.raises(InputError, match=f"--kcca: .*{message}"):
            KCCASettings.parse(text)
