/** By Sentence Transformers (Apache-2.0). */
export const MINILM = "sentence-transformers/all-MiniLM-L6-v2";
/** The same weights as a graph, for ONNX Runtime. */
export const MINILM_ONNX = "Xenova/all-MiniLM-L6-v2";
/** This model is by Hugging Face (Apache-2.0). */
export const SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct";

export const HUB = "https://huggingface.co";
export const MODEL_FILES = ["tokenizer.json", "tokenizer_config.json", "model.safetensors"];
