// Stands in for the model hub: it redirects each file to another origin, which can be made to misbehave.

import { host } from "./browser.js";

const HEADERS = { "access-control-allow-origin": "*" };

/** `hub.mode` is "refuse", "reset", "stall", "cut", "short", "portal" or nothing. */
export async function mockHub(t, page, files) {
  const hub = { mode: undefined, takesRanges: false, asked: [] };
  const storage = await host(t, {
    mounts: {},
    intercept(request, response) {
      const file = Buffer.from(files[request.url.slice(1)]);
      const start = hub.takesRanges ? Number(/\d+/.exec(request.headers.range)?.[0] ?? 0) : 0;
      const body = file.subarray(start);
      hub.asked.push([request.url, start]);
      const [mode, half] = [request.url.endsWith(".safetensors") && hub.mode, body.subarray(0, body.length >> 1)];
      if (mode === "reset") return request.socket.destroy();
      response.writeHead(mode === "refuse" ? 503 : start > 0 ? 206 : 200, {
        ...HEADERS,
        ...(mode !== "short" && mode !== "portal" && { "content-length": body.length }),
      });
      if (mode === "stall" || mode === "cut") response.write(half, () => mode === "cut" && request.socket.destroy());
      else response.end(mode === "short" ? half : mode === "portal" ? "<html>Log in</html>" : body);
      return true;
    },
  });
  const front = await host(t, {
    mounts: {},
    intercept: (request, response) => response.writeHead(302, { ...HEADERS, location: storage + request.url }).end(),
  });
  await page.route("https://huggingface.co/**", (route) =>
    route.fulfill({
      status: 302,
      headers: { ...HEADERS, location: `${front}/${route.request().url().split("/").at(-1)}` },
    }),
  );
  return hub;
}

/** The encoder's layout, with layers that change nothing. So a sentence's embedding is the mean of its words'. */
export function toyModel(groups) {
  const words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ...groups.flat()];
  const [zeros, width] = [1536 * 384, 384];
  const values = new Float32Array(zeros + width * (1 + words.length)).fill(1, zeros, zeros + width);
  for (const [index, group] of groups.entries())
    for (const word of group) values[zeros + width * (1 + words.indexOf(word)) + index] = 1;
  const header = {};
  const add = (name, shape, start = 0) => {
    header[name] = { dtype: "F32", shape, data_offsets: [start * 4, (start + shape[0] * (shape[1] ?? 1)) * 4] };
  };
  const module = (name, shape) => [
    add(`${name}.weight`, shape, shape.length === 1 ? zeros : 0),
    add(`${name}.bias`, [shape[0]]),
  ];
  add("embeddings.word_embeddings.weight", [words.length, width], zeros + width);
  for (const name of ["position", "token_type"]) add(`embeddings.${name}_embeddings.weight`, [512, width]);
  module("embeddings.LayerNorm", [width]);
  for (const layer of [0, 1, 2, 3, 4, 5].map((index) => `encoder.layer.${index}`)) {
    for (const name of ["self.query", "self.key", "self.value", "output.dense"])
      module(`${layer}.attention.${name}`, [width, width]);
    for (const name of ["attention.output", "output"]) module(`${layer}.${name}.LayerNorm`, [width]);
    module(`${layer}.intermediate.dense`, [1536, width]);
    module(`${layer}.output.dense`, [width, 1536]);
  }
  const text = Buffer.from(JSON.stringify(header));
  const model = {
    type: "WordPiece",
    unk_token: "[UNK]",
    continuing_subword_prefix: "##",
    vocab: Object.fromEntries(words.map((word, id) => [word, id])),
  };
  const tokenizer = {
    model,
    added_tokens: [],
    decoder: null,
    normalizer: { type: "Lowercase" },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: null,
  };
  return {
    "tokenizer.json": JSON.stringify(tokenizer),
    "tokenizer_config.json": "{}",
    "model.safetensors": Buffer.concat([
      Buffer.from(Uint32Array.of(text.length, 0).buffer),
      text,
      Buffer.from(values.buffer),
    ]),
  };
}
