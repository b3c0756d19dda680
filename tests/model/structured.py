"""Compares tilemul/linalg with SciPy on seeded matrices with structure: python structured.py COUNT [FIRST_SEED]."""

import collections
import json
import subprocess
import sys

import numpy as np
from scipy import linalg, optimize

EPS = np.finfo(float).eps
node = subprocess.Popen(["node", "tests/model/serve-linalg.js"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def call(name, *arguments):
    """Gives the result's arrays, or the code of its error."""
    matrices = [np.ascontiguousarray(each, float) for each in arguments if isinstance(each, np.ndarray)]
    header = {"name": name, "shapes": [each.shape for each in matrices], "rest": arguments[len(matrices) :]}
    text = json.dumps(header).encode()
    node.stdin.write(b"".join([len(text).to_bytes(4, "little"), text, *(each.tobytes() for each in matrices)]))
    node.stdin.flush()
    reply = json.loads(node.stdout.readline())
    if isinstance(reply, str):
        return reply
    return [np.frombuffer(node.stdout.read(8 * int(np.prod(shape)))).reshape(shape) for shape in reply]


def graph(random, n):
    a = np.triu(random.random((n, n)) < random.uniform(0.7, 4) / n, 1).astype(float)
    return a + a.T


def tree(random, n):
    a = np.zeros((n, n))
    nodes = np.arange(1, n)
    a[nodes, (nodes - 1) // random.integers(1, 6)] = 1
    return a + a.T


def laplacian(a):
    return np.diag(a.sum(0)) - a


def one_hot(random, m, n):
    groups = np.array_split(np.arange(n), min(n, random.integers(1, 5)))
    return np.hstack([np.eye(len(group))[random.integers(len(group), size=m)] for group in groups])


def markov(random, n):
    a = (random.random((n, n)) < 3 / n) + np.eye(n)
    absorbing = random.random(n) < 0.2
    a[absorbing] = np.eye(n)[absorbing]
    return a / a.sum(1, keepdims=True)


def repeated(random, n):
    q = linalg.qr(random.standard_normal((n, n)))[0]
    a = q * random.integers(-1, 3, n) @ q.T
    return (a + a.T) / 2


def low_rank(random, m, n):
    rank = random.integers(1, min(m, n) + 1)
    return 1.0 * random.integers(-2, 3, (m, rank)) @ random.integers(-2, 3, (rank, n))


KINDS = {
    "graph": lambda random, m, n: graph(random, n),
    "tree": lambda random, m, n: tree(random, n),
    "Laplacian": lambda random, m, n: laplacian(graph(random, n)),
    "Markov chain": lambda random, m, n: markov(random, n),
    "one-hot": one_hot,
    "small integers": lambda random, m, n: 1.0 * random.integers(-2, 3, (m, n)),
    "low rank": low_rank,
    "repeated values": lambda random, m, n: repeated(random, n),
    "triangle": lambda random, m, n: 1.0 * np.tril(random.integers(-1, 3, (n, n))),
    "graded columns": lambda random, m, n: random.standard_normal((m, n)) * np.logspace(0, -random.uniform(3, 30), n),
    "nearly dependent": lambda random, m, n: random.standard_normal((m, 3))[:, np.arange(n) % 3]
    + 10.0 ** -random.integers(6, 16) * random.standard_normal((m, n)),
}


def norm(a):
    return np.abs(a).sum(0).max()


def is_small(residual, scale, size):
    return norm(np.atleast_2d(residual)) <= 15 * size * EPS * scale


def is_orthonormal(q):
    return is_small(q.T @ q - np.eye(q.shape[1]), 1, len(q))


def decompositions(a):
    size, expected = max(a.shape), linalg.svdvals(a)
    u, s, vt = call("svd", a)
    rebuilds = is_small(u * s @ vt - a, norm(a), size) and is_orthonormal(u) and is_orthonormal(vt.T)
    yield "svd", rebuilds and is_small(s - expected, expected[0], size)
    yield "singularValues", is_small(call("singularValues", a)[0] - expected, expected[0], size)
    few = 1 + size % min(*a.shape, 12)
    u, s, vt = call("svd", a, {"count": few})
    holds = is_small(a @ vt.T - u * s, max(norm(a), s[0]), size) and is_orthonormal(u) and is_orthonormal(vt.T)
    yield "svd with count", holds and is_small(s - expected[:few], expected[0], size)
    q, r = call("qr", a)
    yield "qr", is_orthonormal(q) and np.all(np.abs(q @ r - a).sum(0) <= 15 * size * EPS * np.abs(a).sum(0))
    if len(a) > 1:
        count = min(a.shape)
        variances = linalg.svdvals(a - a.mean(0)) ** 2 / (len(a) - 1)
        yield "pca", is_small(call("pca", a, count)[3] - variances, max(variances[0], EPS * norm(a) ** 2), size)
    if a.shape[0] != a.shape[1]:
        return
    symmetric = np.triu(a) + np.triu(a, 1).T
    values, vectors = call("eigh", symmetric)
    rebuilds = is_small(symmetric @ vectors - vectors * values, norm(symmetric), size) and is_orthonormal(vectors)
    yield "eigh", rebuilds and is_small(values - linalg.eigvalsh(symmetric), norm(symmetric), size)
    for which, part in [("largest", values[-few:]), ("smallest", values[:few])]:
        found = call("eigh", symmetric, {"count": few, "which": which})[0]
        yield "eigh with count", is_small(found - part, norm(symmetric), size)

    re, im, real, imaginary = call("eig", a)
    values, vectors = re + 1j * im, real + 1j * imaginary
    expected, left, right = linalg.eig(a, left=True)
    # An eigenvalue is as sure as its left and right vectors are parallel.
    sureness = np.abs((left.conj() * right).sum(0))
    gaps = np.abs(expected[:, None] - values) * sureness[:, None]
    agrees = is_small(gaps[optimize.linear_sum_assignment(gaps)], linalg.norm(a), size)
    yield "eig", agrees and is_small(a @ vectors - vectors * values, norm(a) * norm(vectors), size)


def solutions(random, a, rows, cols):
    """SciPy solves with `a`, and tilemul with the same in other units. Only a rank beyond doubt is compared."""
    s = linalg.svdvals(a)
    rank = np.sum(s > 1e-6 * s[0])
    is_coarse = np.all(a * 1024 == np.round(a * 1024))
    if rank < len(s) and not (is_coarse and rank == np.sum(s > 1e-14 * s[0])):
        return
    b = random.standard_normal(len(a))
    condition = s[0] / s[rank - 1] if rank else 1
    tolerance = 1e-13 * max(a.shape) * condition
    expected = linalg.pinv(a, rtol=1e-10)
    x, found, _ = call("lstsq", a * cols, b)
    fits = linalg.norm(a @ (x * cols - expected @ b)) <= 100 * tolerance * linalg.norm(b)
    is_least = np.any(cols != 1) or linalg.norm(x - expected @ b) <= tolerance * norm(expected) * linalg.norm(b)
    yield "lstsq", found == rank and fits and is_least
    yield "pinv", norm(call("pinv", a)[0] - expected) <= tolerance * norm(expected)
    if a.shape[0] != a.shape[1]:
        return
    solved = call("solve", rows[:, None] * a * cols, rows * b)
    if rank < len(a):
        yield "solve", solved == "SINGULAR"
        return
    yield "solve", linalg.norm(solved[0] * cols - expected @ b) <= tolerance * linalg.norm(expected @ b)
    inverse = cols[:, None] * call("inverse", rows[:, None] * a * cols)[0] * rows
    yield "inverse", norm(inverse - expected) <= tolerance * norm(expected)


count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
tally, misses = collections.Counter(), []
for seed in range(first, first + count):
    random = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    n = int(random.integers(129, 270) if seed % 8 == 0 else np.exp(random.uniform(0, np.log(128))))
    a = KINDS[kind](random, int(n * random.choice([1, 1, 1.3, 2.1])), n)
    a = a.T if random.random() < 0.3 else a
    rows, cols = (2.0 ** (random.integers(-30, 31, size) * (random.random() < 0.3)) for size in a.shape)
    tally.update(["matrices"] + ["over 128 on each side"] * (min(a.shape) > 128))
    try:
        for name, agrees in [*decompositions(rows[:, None] * a * cols), *solutions(random, a, rows, cols)]:
            tally[name] += 1
            if not agrees:
                misses.append(f"{name} of {kind}, {a.shape}, seed {seed}")
    except (TypeError, ValueError) as error:
        misses.append(f"an error for {kind}, {a.shape}, seed {seed}: {error}")

print(json.dumps(tally), *misses, sep="\n")
sys.exit(1 if misses else 0)
