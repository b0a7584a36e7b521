"""The vectorised kernels beside OpenCV, SciPy and plain NumPy, at sizes that fill no vector."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from fabricate import moving_patch, write_video
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from rnktm_bench import InputError, TrackerSettings
from rnktm_bench._support.simd import padded
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.corners import bordered, textured
from rnktm_bench.tracking.descriptors import describe
from rnktm_bench.tracking.filters import gaussian, median_5x5, resample, resampling
from rnktm_bench.tracking.flow import expand, flow_pyramid
from rnktm_bench.tracking.tracker import follow

sides = st.integers(1, 45)


def noise(height, width):
    return np.random.default_rng(height * 100 + width).normal(size=(height, width)).astype("f4")


def plane_of(image):
    plane = np.zeros([padded(side) for side in image.shape], np.float32)
    plane[: image.shape[0], : image.shape[1]] = image
    return plane


@given(sides, sides)
def test_the_median_is_scipys(height, width):
    image = noise(height, width)
    median_5x5(plane := plane_of(image), width, height)
    np.testing.assert_array_equal(
        plane[:height, :width], ndimage.median_filter(image, 5, mode="nearest")
    )


@given(sides, sides, sides, sides, st.integers(0, 13))
def test_resampling_is_opencvs_blur_and_resize(height, width, new_height, new_width, radius):
    image, out = noise(height, width), plane_of(np.full((new_height, new_width), np.nan))
    blur = tuple(gaussian(radius, 2.0))
    axes = resampling(height, new_height, blur), resampling(width, new_width, blur)
    resample(plane_of(image), height, *axes, out)
    blurred = cv2.GaussianBlur(image, (2 * radius + 1,) * 2, 2.0)
    expected = cv2.resize(blurred, (new_width, new_height))
    np.testing.assert_allclose(out[:new_height, :new_width], expected, atol=3e-5)


@given(sides, sides, st.integers(1, 6))
def test_corners_are_opencvs(height, width, step):
    grey = (
        (128 + noise(height, width) * 40 * np.linspace(0, 1, width) ** 4).clip(0, 255).astype("u1")
    )
    strength = cv2.cornerMinEigenVal(grey, 3, ksize=3)
    centres = strength[step // 2 :: step, step // 2 :: step][: height // step, : width // step]
    clear = abs(centres - 0.001 * strength.max()) > 1e-7
    found = textured(bordered(grey), width, step)
    np.testing.assert_array_equal(found[clear], (centres > 0.001 * strength.max())[clear])


def plain_flow(first, second):
    """Two iterations from rest and a median, step by step from the method's description."""
    height, width = first.shape
    y, x = np.mgrid[-7:8, -7:8].reshape(2, -1)
    basis, weights = np.stack([x, y, x * x, y * y, x * y, x**0], 1), np.exp(-(x * x + y * y) / 4.5)
    fit = np.linalg.solve(basis.T * weights @ basis, basis.T * weights)[:5].reshape(5, 15, 15)
    p, later = (
        np.array([ndimage.correlate(image, taps, mode="nearest") for taps in fit])
        for image in (cv2.GaussianBlur(grey.astype(float), (3, 3), 0) for grey in (first, second))
    )
    edge = [np.r_[0.14, 0.14, [0.4472] * 3, np.ones(side - 5)] for side in first.shape]
    border = np.outer(*(weights * weights[::-1] for weights in edge))
    u = v = np.zeros(first.shape)
    for _ in range(2):
        to_y, to_x = np.indices(first.shape) + np.array([v, u])
        inside = (to_x >= 0) & (to_x < width - 1) & (to_y >= 0) & (to_y < height - 1)
        q = [ndimage.map_coordinates(field, [to_y, to_x], order=1) for field in later]
        q = np.where(inside, q, p * np.array([0, 0, 1, 1, 1])[:, None, None])
        a, b, c = (p[2:] + q[2:]) * np.array([0.5, 0.5, 0.25])[:, None, None] * border
        ex, ey = (p[:2] - q[:2]) / 2 * border + [a * u + c * v, c * u + b * v]
        fields = a * a + c * c, (a + b) * c, b * b + c * c, a * ex + c * ey, c * ex + b * ey
        gxx, gxy, gyy, hx, hy = ndimage.gaussian_filter(
            fields, 1.5, mode="nearest", radius=5, axes=(1, 2)
        )
        u, v = np.array([gyy * hx - gxy * hy, gxx * hy - gxy * hx]) / (gxx * gyy - gxy**2 + 0.001)
    return ndimage.median_filter([u, v], (1, 5, 5), mode="nearest")


@pytest.mark.parametrize(("height", "width"), [(11, 10), (33, 47), (40, 32)])
def test_flow_is_that_of_its_description(height, width):
    texture = (128 + 300 * ndimage.gaussian_filter(noise(height + 1, width + 2), 1.5)).clip(0, 255)
    first, second = texture[1:, 2:].astype("u1"), texture[:-1, :-2].astype("u1")
    levels = TrackerSettings(max_levels=1).levels(height, width)
    (flow,) = flow_pyramid(expand(first, levels), expand(second, levels), levels)
    np.testing.assert_allclose(flow[:, :height, :width], plain_flow(first, second), atol=2e-3)


def plain_histogram(xs, ys, corner, settings, still):
    side, values = settings.patch // settings.spatial_cells, []
    for column, row in np.ndindex(settings.spatial_cells, settings.spatial_cells):
        cell = np.s_[corner[1] + row * side :, corner[0] + column * side :]
        vectors = (xs[cell] + 1j * ys[cell])[:side, :side].ravel()
        moving = vectors[abs(vectors) > still] if still else vectors
        eighths = np.angle(moving) * 4 / np.pi
        values += [abs(moving) @ (1 - abs((eighths - b + 4) % 8 - 4)).clip(0) for b in range(8)]
        values += [len(vectors) - len(moving)] * bool(still)
    return np.sqrt((np.array(values) + 0.05) / (np.array(values) + 0.05).sum())


@pytest.mark.parametrize(
    "options",
    [{}, {"steps": 7, "patch": 17, "spatial_cells": 3, "temporal_cells": 2}, {"spatial_cells": 1}],
)
def test_descriptors_are_those_of_their_description(options):
    settings = TrackerSettings(**options)
    frames = moving_patch(lambda t: (t / 40 - 0.2, t / 90), range(18), 61, 70)
    steps = list(follow(frames, settings))
    step, found = max(describe(steps, settings), key=lambda pair: len(pair[0].finished))
    assert len(set(step.level_of)) > 1
    for track in range(0, len(step.finished), 7):
        number = step.level_of[track]
        width, height = step.levels[number].width, step.levels[number].height
        expected = {name: [] for name in found}
        for age, point in enumerate(step.finished[track, :-1]):
            frame = steps[step.end_frame - settings.steps + age]
            u, v = frame.flows[number][:, :height, :width]
            grey = frame.greys[number][1 : height + 1, 1 : width + 1]
            corner = np.rint(point).astype(int) - settings.patch // 2
            corner = corner.clip(0, np.array([width, height]) - settings.patch)
            for name, image in (("hog", grey), ("mbhx", u), ("mbhy", v)):
                gradient = (cv2.Sobel(image, cv2.CV_32F, *d, ksize=1) for d in ((1, 0), (0, 1)))
                expected[name].append(plain_histogram(*gradient, corner, settings, 0))
            expected["hof"].append(plain_histogram(u, v, corner, settings, 0.4))
        cells, each = settings.temporal_cells, settings.steps // settings.temporal_cells
        for name, rows in expected.items():
            means = np.reshape(rows[: cells * each], (cells, each, -1)).mean(1)
            np.testing.assert_allclose(found[name][track], means.ravel(), atol=2e-3)


@given(st.sampled_from([2, 15, 16, 17, 130, 1024, 1025, 3000]), st.sampled_from([1, 3, 30]))
def test_the_word_search_is_exact_however_the_words_lie(count, spread_axes):
    rng = np.random.default_rng(count)
    points = rng.normal(size=(count + 200, spread_axes)) @ rng.normal(size=(spread_axes, 30)) / 30
    words, shapes = (
        points[:count].astype("f2"),
        np.vstack([points[-250:], np.zeros(30)]).astype("f4"),
    )
    distances = cdist(shapes, words)
    found = np.take_along_axis(distances, Codebook(words).nearest(shapes)[:, None], 1)[:, 0]
    np.testing.assert_allclose(found, distances.min(1), rtol=1e-5, atol=1e-6)


def test_a_fitted_codebook_is_as_tight_as_scikit_learns(small_corpus):
    shapes = np.vstack([small_corpus.tracks(*shot).shapes() for shot in np.ndindex(22, 6)])
    reference = KMeans(100, init="random", n_init=1, max_iter=30, random_state=0).fit(shapes)
    inertia = cdist(shapes, Codebook.fit(shapes, 100, 0).words, "sqeuclidean").min(1).sum()
    assert inertia < 1.05 * reference.inertia_


def test_a_second_run_compiles_nothing_and_none_writes_beside_the_code(tmp_path):
    video = write_video(tmp_path / "v.avi", moving_patch(lambda t: (t / 96, 0), range(20)))
    environment = os.environ | {"RNKTM_BENCH_HOME": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    del environment["NUMBA_CACHE_DIR"]
    command = [sys.executable, "-m", "rnktm_bench", "extract", video, "--out", tmp_path / "v.txt"]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
        for _ in range(2)
    )
    saved = [line for line in first.splitlines() if "saved to" in line]
    assert saved
    assert all(str(tmp_path / "cache/kernels") in line for line in saved)
    assert "saved to" not in second
    assert "data loaded from" in second


@pytest.mark.parametrize(
    "odd",
    [np.zeros(shape, np.uint8) for shape in [(48, 32), (32, 49), (32, 48, 3), (0, 48)]]
    + [np.zeros((32, 48))],
)
def test_a_frame_unlike_the_first_never_reaches_a_kernel(odd):
    frames = [np.zeros((32, 48), np.uint8)] * 2 + [odd]
    with pytest.raises(InputError, match=r"frame 2 must be an array of uint8 \(32, 48\)"):
        list(follow(frames, TrackerSettings()))


def test_expansions_of_another_size_never_reach_a_kernel():
    small, large = (TrackerSettings(max_levels=1).levels(side, side) for side in (32, 64))
    expanded = expand(noise(32, 32), small)
    with pytest.raises(InputError, match="an expanded frame must be"):
        flow_pyramid(expanded, expanded, large)


def test_a_patch_larger_than_the_frame_never_reaches_a_kernel():
    settings = TrackerSettings()
    with pytest.raises(InputError, match="smaller than a 32-pixel patch"):
        list(describe(follow([np.zeros((20, 48), np.uint8)] * 2, settings), settings))
