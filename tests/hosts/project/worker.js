import { example } from "./example.js";

example().then(postMessage, (error) => postMessage(String(error)));
