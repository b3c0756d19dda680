"""Embeds real sentences, packs them with NumPy, and writes faiss's neighbours beside them: python neighbours.py MODEL OUT.

The sentences are the first lines of the docstrings in NumPy, SciPy and scikit-learn, with their repeats.
"""

import json
import pathlib
import re
import sys

import faiss
import numpy as np
import onnxruntime
import scipy
import sklearn
from tokenizers import Tokenizer

ROWS, QUERIES, K = 4000, 100, 10
model, out = map(pathlib.Path, sys.argv[1:])


def sentences():
    files = sorted(file for package in (np, scipy, sklearn) for file in pathlib.Path(package.__file__).parent.rglob("*.py"))
    found = [line for file in files for line in re.findall(r'"""\s*([A-Z][a-z]+(?: [A-Za-z,-]+){2,14}\.)', file.read_text())]
    return np.random.default_rng(1).permutation(found)[: ROWS + QUERIES].tolist()


def embed(texts):
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(model / "onnx/model.onnx")
    tokens = [each.ids for each in tokenizer.encode_batch(texts)]
    means = np.zeros((len(texts), 384), np.float32)
    # Sentences of one length need no padding.
    for length in set(map(len, tokens)):
        places = [at for at, own in enumerate(tokens) if len(own) == length]
        ids = np.array([tokens[at] for at in places])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        means[places] = session.run(None, inputs)[0].mean(1)
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def neighbours(index, rows):
    index.add(rows[:ROWS])
    values, indices = index.search(rows[ROWS:], K)
    return {"values": values.ravel().tolist(), "indices": indices.ravel().tolist()}


floats = embed(sentences())
assert len(floats) == ROWS + QUERIES
cases = [{"dtype": "f32", "size": 384, "metric": "dot", **neighbours(faiss.IndexFlatIP(384), floats)}]
out.mkdir(parents=True, exist_ok=True)
floats.tofile(out / "f32-384")
# The shorter rows are an odd number of bytes.
for size in [384, 376]:
    bits = np.packbits(floats[:, :size] > 0, axis=1)
    bits.tofile(out / f"bit-{size}")
    cases.append({"dtype": "bit", "size": size, "metric": "hamming", **neighbours(faiss.IndexBinaryFlat(size), bits)})
for size in [384, 301]:
    codes = np.rint(floats[:, :size] * 127 / np.abs(floats).max()).astype(np.int8)
    codes.tofile(out / f"i8-{size}")
    rows = codes.astype(np.float32)
    for metric, index, given in [
        ("dot", faiss.IndexFlatIP(size), rows),
        ("l2", faiss.IndexFlatL2(size), rows),
        ("cosine", faiss.IndexFlatIP(size), rows / np.linalg.norm(rows, axis=1, keepdims=True)),
    ]:
        cases.append({"dtype": "i8", "size": size, "metric": metric, **neighbours(index, given)})
(out / "cases.json").write_text(json.dumps({"rows": ROWS, "queries": QUERIES, "k": K, "cases": cases}))
