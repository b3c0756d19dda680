"""Prints random cases of each function of tilemul/linalg as JSON, with SciPy's or scikit-learn's results."""

import json
import sys

import numpy as np
from scipy import linalg
from sklearn.decomposition import PCA

random = np.random.default_rng(1).standard_normal
cases = []


def case(name, arguments, **expected):
    cases.append({"name": name, "arguments": arguments, "expected": expected})


for n in [1, 4, 37, 230]:
    a, b = random((n, n)), random((n, 3))
    definite = a @ a.T + np.eye(n)
    case("matmul", [a, b], result=a @ b)
    case("solve", [a, b], result=linalg.solve(a, b))
    case("solve", [definite, b[:, 0], {"assume": "positive-definite"}], result=linalg.solve(definite, b[:, 0]))
    case("inverse", [a], result=linalg.inv(a))
    case("det", [a], result=linalg.det(a))
    case("slogdet", [a], **dict(zip(["sign", "log"], np.linalg.slogdet(a))))
    case("cholesky", [definite], result=linalg.cholesky(definite, lower=True))
    values, vectors = linalg.eigh(definite)
    case("eigh", [definite], values=values, sizes_of_vectors=abs(vectors))
    count = min(n, 3)
    case("eigh", [definite, {"count": count}], values=values[-count:], sizes_of_vectors=abs(vectors[:, -count:]))
    values, vectors = linalg.eigh(a + a.T, definite, subset_by_index=[0, count - 1])
    options = {"b": definite, "count": count, "which": "smallest"}
    case("eigh", [a + a.T, options], values=values, sizes_of_vectors=abs(vectors))
    for scale in [1e-3, 1, 20 / np.sqrt(n)]:
        case("expm", [scale * a], result=linalg.expm(scale * a))
    batch, sides = random((7, n, n)), random((7, n, 1))
    case("solve", [batch, sides], result=np.linalg.solve(batch, sides))
    values = np.sort_complex(linalg.eigvals(a))
    case("eig", [a], sorted_re=np.sort(values.real), sorted_im=np.sort(values.imag))

for m, n in [(5, 3), (3, 5), (400, 30), (60, 150)]:
    a, b = random((m, n)), random(m)
    order, l, u = linalg.lu(a, p_indices=True)
    case("lu", [a], l=l, u=u, permutation=np.argsort(order))
    q, r = linalg.qr(a, mode="economic")
    case("qr", [a], sizes_of_q=abs(q), sizes_of_r=abs(r))
    u, s, vt = linalg.svd(a, full_matrices=False)
    case("svd", [a], sizes_of_u=abs(u), s=s, sizes_of_vt=abs(vt))
    case("singularValues", [a], result=s)
    case("svd", [a, {"count": 2}], sizes_of_u=abs(u[:, :2]), s=s[:2], sizes_of_vt=abs(vt[:2]))
    for matrix in [a, random((m, 2)) @ random((2, n))]:
        x, _, rank, _ = linalg.lstsq(matrix, b, cond=max(m, n) * np.finfo(float).eps)
        case("lstsq", [matrix, b], x=x, rank=rank)
        case("rank", [matrix], result=rank)
        if rank < m:
            case("lstsq", [matrix, b], residual=linalg.norm(matrix @ x - b))
        case("pinv", [matrix], result=linalg.pinv(matrix))
    data = a * np.arange(1, n + 1) + 100
    fit = PCA(2, svd_solver="full").fit(data)
    total = data.var(0, ddof=1).sum()
    case(
        "pca",
        [data, 2],
        components=fit.components_,
        scores=fit.transform(data),
        mean=fit.mean_,
        variances=fit.explained_variance_,
        totalVariance=total,
    )

json.dump(cases, sys.stdout, default=lambda value: value.tolist())
