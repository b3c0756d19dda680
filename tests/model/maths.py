"""Reads the inputs of examples/maths.ts as JSON, and prints NumPy's results."""

import json
import sys

import numpy as np

given = json.load(sys.stdin)
data, labels = np.array(given["rows"]), np.array(given["labels"])
points = (data - data.mean(0)) / data.std(0)

weights, intercept = np.zeros(data.shape[1]), 0.0
for _ in range(100):
    errors = 1 / (1 + np.exp(-(data @ weights + intercept))) - labels
    weights -= 0.5 * errors @ data / len(data)
    intercept -= 0.5 * errors.mean()

pixels = np.array(given["pixels"], float).reshape(-1, 4)
pixels[:, :3] = 255 * np.clip((pixels[:, :3] / 255) ** 2.2 @ np.array(given["matrix"]).T, 0, 1) ** (1 / 2.2)

results = {
    "kernel": np.exp(-0.25 * ((points[:, None] - points) ** 2).sum(2)),
    "correlations": np.corrcoef(data.T),
    "fit": np.append(weights, intercept),
    "toned": pixels,
}
json.dump({name: values.ravel().tolist() for name, values in results.items()}, sys.stdout)
