"""Takes the data of the programs in examples/linalg as JSON, and prints what SciPy and scikit-learn make of it."""

import json
import sys

import numpy as np
from scipy import linalg
from sklearn.gaussian_process import GaussianProcessRegressor, kernels


def kalman(dynamics, readings):
    transition = linalg.expm(0.1 * dynamics)
    state, covariance = np.zeros(2), np.eye(2)
    for reading in readings:
        state = transition @ state
        covariance = transition @ covariance @ transition.T + np.diag([1e-6, 1e-4])
        gain = covariance[:, 0] / (covariance[0, 0] + 0.005)
        state = state + gain * (reading - state[0])
        covariance = covariance - np.outer(gain, covariance[0])
    return {"state": state, "covariance": covariance}


def gaussian_process(xs, ys, queries):
    fit = GaussianProcessRegressor(kernels.RBF(1), alpha=0.01, optimizer=None).fit(xs[:, None], ys)
    means, deviations = fit.predict(queries[:, None], return_std=True)
    return {"logLikelihood": fit.log_marginal_likelihood_value_, "predictions": np.c_[means, deviations**2]}


def spectral_layout(edges):
    adjacency = np.zeros((900, 900))
    adjacency[edges[:, 0], edges[:, 1]] = adjacency[edges[:, 1], edges[:, 0]] = 1
    values, vectors = linalg.eigh(np.diag(adjacency.sum(1)) - adjacency, subset_by_index=[0, 2])
    return {"values": values, "sizes_of_positions": abs(vectors[:, 1:])}


def normals(patches):
    return {"sizes_of_normals": abs(np.linalg.svd(patches - patches.mean(1, keepdims=True))[2][:, 2])}


def beam(stiffness, mass):
    values, vectors = linalg.eigh(stiffness, mass, subset_by_index=[0, 3])
    return {"hertz": np.sqrt(values) / (2 * np.pi), "sizes_of_modes": abs(vectors)}


inputs = {name: np.array(value) for name, value in json.load(sys.stdin).items()}
json.dump(globals()[sys.argv[1].replace("-", "_")](**inputs), sys.stdout, default=lambda value: value.tolist())
