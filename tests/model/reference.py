"""What independent implementations give: python reference.py embed|generate FOLDER JSON"""

import json
import sys

import numpy as np
from transformers import AutoTokenizer

task, folder, given = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
tokenizer = AutoTokenizer.from_pretrained(folder)
if task == "embed":
    from onnxruntime import InferenceSession

    inputs = dict(tokenizer(given, padding=True, return_token_type_ids=True, return_tensors="np"))
    hidden = InferenceSession(f"{folder}/onnx/model.onnx").run(None, inputs)[0]
    pooled = (hidden * inputs["attention_mask"][..., None]).sum(1)
    result = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).ravel()
else:
    import torch
    from transformers import AutoModelForCausalLM

    inputs = tokenizer(given, return_tensors="pt")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    result = model.generate(**inputs, max_new_tokens=20, do_sample=False)[0, inputs["input_ids"].shape[1] :]
print(json.dumps(result.tolist()))
