// Runs the example that the URL names, and marks the page with how it ended.

import { print } from "./page.js";

const name = location.search.slice(1);
try {
  if (/^[a-z-]+$/.test(name)) await import(new URL(`${name}.js`, import.meta.url).href);
  document.body.dataset.state = "done";
} catch (error) {
  print(String(error));
  document.body.dataset.state = "failed";
}
