"""Milliseconds to read a take, beside any other reader given as an expression in `path`.

python benchmarks/mocap.py FILE... [--peer MODULE EXPRESSION]...
"""

import argparse
import time
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from rnktm_bench.generators.mocap.acclaim import parse_amc, parse_asf
from rnktm_bench.generators.mocap.bvh import parse_bvh


def skeleton_of(path):
    return path.with_name(f"{path.stem.split('_')[0]}.asf")


def ours(path):
    if path.suffix == ".bvh":
        return parse_bvh(path.read_bytes().decode())
    skeleton = parse_asf(skeleton_of(path).read_bytes().decode())
    return parse_amc(path.read_bytes().decode(), skeleton, 120)


def milliseconds(read, paths):
    read(paths[0])  # so that importing and compiling are not counted
    started = time.process_time()
    for path in paths:
        read(path)
    return 1000 * (time.process_time() - started) / len(paths)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--peer", nargs=2, action="append", default=[])
    arguments = parser.parse_args()
    readers = {"ours": ours}
    for module, expression in arguments.peer:
        names = vars(import_module(module))
        readers[module] = lambda path, e=expression, names=names: eval(
            e, names | {"path": str(path), "asf": str(skeleton_of(path))}
        )
    times = {name: milliseconds(read, arguments.files) for name, read in readers.items()}
    rows = [[name, time, time / times["ours"]] for name, time in times.items()]
    print(tabulate(rows, ["reader", "ms a take", "ratio"], "pipe", floatfmt=".1f"))


if __name__ == "__main__":
    main()
