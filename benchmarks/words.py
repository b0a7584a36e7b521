"""Nearest-word search on one thread, beside scikit-learn and, if it is installed, faiss.

python benchmarks/words.py CORPUS VIDEO...
"""

import sys
import time
from importlib.util import find_spec

import numpy as np
from sklearn.cluster import KMeans
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from rnktm_bench import Corpus
from rnktm_bench.tracking.profile import RECOGNITION

TRACKS = 200_000


def searches(codebook):
    words = codebook.words.astype(np.float32)
    kmeans = KMeans(len(words), init=words, n_init=1, max_iter=1).fit(words)
    found = {"ours": codebook.nearest, "KMeans.predict": kmeans.predict}
    if find_spec("faiss"):
        import faiss

        faiss.omp_set_num_threads(1)
        index = faiss.IndexFlatL2(words.shape[1])
        index.add(words)
        found["faiss IndexFlatL2"] = lambda shapes: index.search(shapes, 1)[1][:, 0]
    return found


def main(folder, *videos):
    corpus, rng = Corpus(folder), np.random.default_rng(0)
    pairs = rng.integers((len(corpus), len(corpus.cameras)), size=(2000, 2)).tolist()
    sources = {
        "synthetic": [corpus.tracks(*pair) for pair in pairs],
        "video": list(map(RECOGNITION.tracks, videos)),
    }
    rows, methods = [], searches(corpus.codebook)
    for source, tracks in sources.items():
        shapes = np.concatenate([t.shapes() for t in tracks])[:TRACKS]
        ours = corpus.codebook.nearest(shapes)
        for name, search in methods.items():
            with threadpool_limits(1):
                started = time.process_time()
                words = search(shapes)
                microseconds = 1e6 * (time.process_time() - started) / len(shapes)
            rows.append([source, len(shapes), name, microseconds, np.count_nonzero(words != ours)])
    headers = ["tracks", "count", "search", "microseconds a track", "words unlike ours"]
    print(tabulate(rows, headers, "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
