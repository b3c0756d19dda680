"""Times native NumPy, SciPy or faiss on the jobs of a section, and prints its rows as JSON: python native.py SECTION."""

import json
import statistics
import sys
import time

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import eigsh, svds


def random(*shape):
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape)


def milliseconds(call):
    """Gives the median of the later calls in about half a second."""
    times = []
    while sum(times) < 0.5 or len(times) < 2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[len(times) // 2 :])


def parts():
    points = random(1500, 3)
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(2))
    yield "The top 2 eigenvectors of 1,500", lambda: eigsh(kernel, 2)
    tall = random(4000, 1000) / np.sqrt(np.arange(1, 1001))
    yield "The top 20 singular vectors of 4000 × 1000", lambda: svds(tall, 20)
    small = random(100_000, 3, 3)
    symmetric = small @ small.mT
    yield "eigh of 100,000 of 3 × 3", lambda: np.linalg.eigh(symmetric)
    yield "svd of 100,000 of 3 × 3", lambda: np.linalg.svd(small)
    for count, size in [(100_000, 6), (1_000_000, 6), (10_000, 32)]:
        a, b = random(count, size, size), random(count, size, 1)
        yield f"{count:,} solves of {size} × {size}", lambda: np.linalg.solve(a, b)
    factors, b = linalg.lu_factor(random(2048, 2048)), random(2048)
    yield "A solve from factors, 2048", lambda: linalg.lu_solve(factors, b)


def jobs_of(m, n):
    a, b = random(m, n), random(m)
    definite = a + a.T + n * np.eye(n) if m == n else None
    return {
        "Product": lambda: a @ a,
        "Solve": lambda: np.linalg.solve(a, b),
        "Cholesky": lambda: np.linalg.cholesky(definite),
        "Inverse": lambda: np.linalg.inv(a),
        "Symmetric eigenvectors": lambda: np.linalg.eigh(definite),
        "SVD": lambda: np.linalg.svd(a, full_matrices=False),
        "Least squares": lambda: np.linalg.lstsq(a, b),
    }


def of_shapes(shapes):
    for name, own in shapes.items():
        for shape in own:
            yield f"{name}, {' × '.join(map(str, shape))}", jobs_of(shape[0], shape[-1])[name]


SMALL = dict.fromkeys(jobs_of(1, 1), [[512]]) | {"Least squares": [[4000, 200]]}
LARGE = dict.fromkeys(["Solve", "Cholesky", "Inverse"], [[1024], [1501], [2048]]) | {
    "Product": [[1024], [2048], [2051]],
    "Symmetric eigenvectors": [[1024], [1501]],
    "SVD": [[1024], [8001, 501]],
    "Least squares": [[20000, 500]],
}

def searches():
    import faiss

    rows = random(10_000, 1024).astype(np.float32)
    floats = np.tile(rows[:, :384], (100, 1))
    codes = faiss.IndexScalarQuantizer(384, faiss.ScalarQuantizer.QT_8bit_direct_signed, faiss.METRIC_INNER_PRODUCT)
    for label, index, table in [
        ("384 of f32", faiss.IndexFlatIP(384), floats),
        ("384 of i8", codes, np.rint(127 * floats)),
        ("384 of bit", faiss.IndexBinaryFlat(384), np.packbits(floats > 0, axis=1)),
        ("1024 of bit", faiss.IndexBinaryFlat(1024), np.tile(np.packbits(rows > 0, axis=1), (100, 1))),
    ]:
        index.add(table)
        yield label, {f"faiss, {count}": milliseconds(lambda: index.search(table[:count], 10)) for count in (1, 64)}


def timed(jobs):
    return ((label, {"NumPy": milliseconds(call)}) for label, call in jobs)


table, rows = {
    "linalg": ("Linear algebra, ms", timed(of_shapes(SMALL))),
    "linalgOnThreads": ("Linear algebra on 8 threads, ms", timed(of_shapes(LARGE))),
    "unisolatedLinalg": ("Parts and batches, ms", timed(parts())),
    "integerSearch": ("Top 10 of a million rows, ms", searches()),
}[sys.argv[1]]
print(json.dumps([{"table": table, "label": label, "cells": cells} for label, cells in rows]))
