"""The z-buffer beside the paper's hidden point removal: speed, and agreement with ray casting.

python benchmarks/visibility.py [MOCAP]
"""

import sys
import time

import numpy as np
import trimesh
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from rnktm_bench import CorpusSettings
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.mocap.sources import find_source
from rnktm_bench.generators.renderers.hidden_points import visible_vertices
from rnktm_bench.generators.renderers.raster import corner_table
from rnktm_bench.generators.renderers.zbuffer import visible_points
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import position_of

TAKES = 48


def agreement(mesh, points, projection, visible):
    rays = unit(position_of(projection) - points)
    return 100 * np.mean(visible != mesh.ray.intersects_any(points + 1e-4 * rays, rays))


def microseconds(function, *arguments):
    function(*arguments)
    started = time.process_time()
    for _ in range(10):
        function(*arguments)
    return (time.process_time() - started) * 1e5


def measure(sequence, rng):
    frame, faces = rng.choice(sequence.actor.vertices), sequence.actor.body.faces
    projection = rng.choice(sequence.projections)
    mesh = trimesh.Trimesh(frame.T, faces, process=False)
    # As many surface points as the mesh has vertices, so that both methods answer as much.
    points, owners = trimesh.sample.sample_surface(mesh, frame.shape[1], seed=0)
    weights = trimesh.triangles.points_to_barycentric(mesh.triangles[owners], points)
    seen, table = (frame, faces, projection), (frame, corner_table(faces), projection)
    return [
        [
            microseconds(visible_points, *table, owners, weights),
            agreement(mesh, points, projection, visible_points(*table, owners, weights)),
        ],
        [
            microseconds(visible_vertices, *seen),
            agreement(mesh, frame.T, projection, visible_vertices(*seen)),
        ],
    ]


def main(mocap=None):
    source, bodies, rng = find_source(mocap), list(load_bodies()), np.random.default_rng(0)
    takes = [source.takes[i] for i in rng.permutation(len(source.takes))[:TAKES]]
    with threadpool_limits(1):
        sequences = (SequenceRenderer(take, rng.choice(bodies), CorpusSettings()) for take in takes)
        figures = np.mean([measure(sequence, rng) for sequence in sequences], axis=0)
    print(f"Source: {source}")
    headers = ["microseconds a frame and view", "agreement (%)"]
    names = ["z-buffer", "hidden point removal"]
    print(tabulate(figures, headers, "pipe", floatfmt=".1f", showindex=names))


if __name__ == "__main__":
    main(*sys.argv[1:])
