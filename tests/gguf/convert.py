"""Writes a Llama as an f16 GGUF file, or lists a GGUF file's tensors: python convert.py FOLDER OUT | FILE"""

import json
import sys
from pathlib import Path

import gguf


def convert(folder, out):
    # PyTorch takes seconds to load, and a listing does not need it.
    from safetensors.torch import load_file

    config = json.loads((folder / "config.json").read_text())
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbours, so the two halves of each head are interleaved.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), values.astype("f2" if values.ndim == 2 else "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


def describe(tensor):
    shape = [int(size) for size in reversed(tensor.shape)]
    return {"dtype": tensor.tensor_type.name.lower(), "shape": shape, "at": tensor.data_offset, "size": tensor.n_bytes}


if len(sys.argv) == 3:
    convert(Path(sys.argv[1]), sys.argv[2])
else:
    print(json.dumps({tensor.name: describe(tensor) for tensor in gguf.GGUFReader(sys.argv[1]).tensors}))
