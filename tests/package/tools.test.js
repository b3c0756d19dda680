import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../../scripts/browser/server.ts";
import { installPrebuilt } from "../../scripts/setup/tools.ts";

test("a prebuilt tool is installed only if it arrives whole and runs", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tilemul-"));
  const [server, root] = [await serve({ mounts: { "/": folder } }), join(folder, "root")];
  t.after(() => [server.close(), rmSync(folder, { recursive: true })]);
  for (const [name, script] of Object.entries({ good: "echo tool 1.0", foreign: "exit 126" })) {
    mkdirSync(join(folder, name));
    for (const file of ["tool", "tool-runner", "README.md"])
      writeFileSync(join(folder, name, file), `#!/bin/sh\n${script}`, { mode: 0o755 });
    execFileSync("tar", ["-czf", `${name}.tgz`, name], { cwd: folder });
  }
  for (const path of ["missing.tgz", "good/README.md", "foreign.tgz"]) {
    assert.deepEqual(
      [await installPrebuilt(`${server.url}/${path}`, "tool", root), existsSync(root)],
      [false, false],
      path,
    );
  }
  assert(await installPrebuilt(`${server.url}/good.tgz`, "tool", root));
  assert.deepEqual(readdirSync(join(root, "bin")), ["tool", "tool-runner"]);
});
