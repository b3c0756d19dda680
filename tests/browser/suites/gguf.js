// Needs the file that tests/gguf/cases.py writes from real weights.

import { checkCase } from "../blocks.js";
import { equal, onEachBackend } from "../harness.js";

const cases = await (await fetch("/build/gguf.json")).json();
equal(cases.length, 20);
for (const one of cases) onEachBackend(`${one.dtype}, ${one.label}`, (context) => checkCase(context, one));
