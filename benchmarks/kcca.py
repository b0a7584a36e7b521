"""KCCA on synthetic features: a sweep over p and d beside scikit-learn and cca-zoo, and memory.

python benchmarks/kcca.py sweep | memory
"""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rnktm_bench import KCCA

FEATURES, SIZES = 234, (64, 128, 256, 512, 1024)
PAIRS, LANDMARKS, MANY_PAIRS = 4000, 1280, 1_000_000


def views(count, seed=0):
    mixing = np.random.default_rng(0).standard_normal((2, 20, FEATURES), np.float32)
    rng = np.random.default_rng(seed)
    causes = rng.standard_normal((count, 20), np.float32)
    return np.tanh(causes @ mixing / 4) + rng.standard_normal((2, count, FEATURES), np.float32) / 4


def sweep():
    """cca-zoo 4.0 does not import beside scikit-learn 1.10, so install it with 1.9."""
    from cca_zoo.linear import RidgeCCA
    from sklearn.decomposition import KernelPCA

    source, target = views(PAIRS)
    cells = [(p, d) for p in SIZES for d in SIZES if d <= p]
    started, ours = time.process_time(), {}
    whole = KCCA(p=max(SIZES), landmarks=LANDMARKS).fit(source, target)
    for p in SIZES:
        at_p = whole.reduced(p)
        ours |= {(p, d): at_p.reduced(p, d) for d in SIZES if d <= p}
    our_seconds, their_seconds, gaps = time.process_time() - started, 0, []
    for p, d in cells:
        started = time.process_time()
        pca = KernelPCA(p, kernel="rbf", gamma=1 / whole.pca_.kernel.gamma)
        pca.fit(whole.pca_.landmarks)
        both = [pca.transform(view) for view in (source, target)]
        ridge = whole.ridge * float(np.mean([view.var(0) for view in both]))
        cca = RidgeCCA(d, shrinkage=ridge / (1 + ridge)).fit(both)
        their_seconds += time.process_time() - started
        exact = [view.astype(float) for view in both]  # in single precision it drops directions
        gaps.append(abs(cca.fit(exact).score(exact) - ours[p, d].score(source, target)))
    print(f"{len(cells)} cells in CPU seconds: ours {our_seconds:.1f}, theirs {their_seconds:.1f}")
    print(f"{their_seconds / our_seconds:.1f}x; mean correlations differ by up to {max(gaps):.1e}")


def memory():
    with TemporaryDirectory() as folder:
        shape, step = (2, MANY_PAIRS, FEATURES), 20_000
        both = np.lib.format.open_memmap(Path(folder, "both.npy"), "w+", np.float32, shape)
        for start in range(0, MANY_PAIRS, step):
            both[:, start : start + step] = views(step, start)
        started = time.process_time()
        KCCA().fit(*both)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{2 * MANY_PAIRS:,} tracks in {time.process_time() - started:.0f} CPU seconds")
    print(f"peak {peak:.2f} GB, of which {both.nbytes / 1e9:.2f} is the mapped input")


if __name__ == "__main__":
    {"sweep": sweep, "memory": memory}[sys.argv[1]]()
