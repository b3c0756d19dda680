import { example } from "./example.js";

const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
const fromWorker = new Promise((resolve) => {
  worker.onmessage = ({ data }) => resolve(data);
  worker.onerror = () => resolve("the worker failed");
});
Promise.all([example().catch(String), fromWorker]).then((results) => {
  document.body.appendChild(document.createElement("output")).textContent = results.join(" | ");
});
