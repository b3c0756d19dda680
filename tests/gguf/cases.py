"""Writes what llama.cpp's makers decode some blocks to: python cases.py OUT [WEIGHTS.safetensors LIBGGML]

With no weights it writes a few blocks of each dtype, as in tests/browser/fixtures.
"""

import base64
import ctypes
import json
import sys

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize, quantize
from safetensors.numpy import load_file

ROUNDED = ["f32", "f16", "bf16", "q8_0", "q5_0", "q4_0"]
FROM_FILES = ["q4_k", "q5_k", "q6_k", "q4_1", "q5_1"]


def case(dtype, label, data, source=None):
    values = dequantize(data, GGMLQuantizationType[dtype.upper()]).astype(np.float32)
    arrays = {"bytes": data, "values": values, "source": source}
    encoded = {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items() if array is not None}
    return {"dtype": dtype, "label": label, "shape": values.shape, **encoded}


def rounded(dtype, label, values):
    return case(dtype, label, quantize(values, GGMLQuantizationType[dtype.upper()]), values)


def random_bytes(dtype, rows, blocks):
    size = GGML_QUANT_SIZES[GGMLQuantizationType[dtype.upper()]][1]
    return case(dtype, "random bytes", random.integers(0, 256, (rows, blocks * size), dtype=np.uint8))


def by_ggml(library, dtype, values):
    """The Python package cannot make the k formats."""
    kind = GGMLQuantizationType[dtype.upper()]
    (block, size), (rows, cols) = GGML_QUANT_SIZES[kind], values.shape
    data = np.zeros((rows, cols // block * size), np.uint8)
    library.ggml_quantize_chunk(int(kind), values.ctypes, data.ctypes, *map(ctypes.c_int64, (0, rows, cols)), None)
    return case(dtype, "real weights", data)


random = np.random.default_rng(1)
np.seterr(all="ignore")
if len(sys.argv) == 2:
    values = random.normal(size=(3, 32)).astype(np.float32)
    cases = [rounded(dtype, "random values", values) for dtype in ROUNDED]
    cases += [random_bytes(dtype, 2, 1) for dtype in FROM_FILES]
else:
    values, ggml = load_file(sys.argv[2])["encoder.layer.0.output.dense.weight"][:96], ctypes.CDLL(sys.argv[3])
    cases = [random_bytes(dtype, 301, 7) for dtype in ROUNDED[2:] + FROM_FILES]
    cases += [rounded(dtype, "real weights", values) for dtype in ROUNDED]
    cases += [by_ggml(ggml, dtype, values) for dtype in FROM_FILES]
with open(sys.argv[1], "w") as file:
    print(json.dumps(cases, indent=2), file=file)
