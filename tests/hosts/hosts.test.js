// Runs the packed package under each bundler and host.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { buildTarball, TARBALL } from "../../scripts/build/bundle.ts";
import { host, newPage } from "../package/browser.js";
import { LOG_AS_JSON, loggedBy, samplesIn } from "../package/samples.js";
import {
  emptyProject,
  env,
  expectRight,
  expectRightUnbundled,
  install,
  installIn,
  RIGHT,
  run,
  STRICTEST_POLICY,
} from "./install.js";

const tool = (name) => join(project, "node_modules/.bin", name);
// The three versions share one name in .bin.
const vite = (name) => join(project, "node_modules", name, "bin/vite.js");
/** From its maker's package for this platform, so that no install script has to run. */
function binary(scope, path) {
  const folder = join(project, "node_modules", scope);
  return join(folder, readdirSync(folder).sort()[0], path);
}

/** Starts a tool's own server, and gives the URL that it prints. */
function serveWith(t, command, ...args) {
  const child = spawn(command, args, { cwd: project, env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => process.kill(-child.pid));
  return new Promise((resolve, reject) => {
    child.on("exit", () => reject(new Error(`${command} exited`)));
    child.stdout.on("data", (text) => {
      const url = /http:\/\/127\.0\.0\.1:\d+/.exec(stripVTControlCharacters(String(text)));
      if (url) resolve(url[0]);
    });
  });
}

async function expectRightFrom(t, output, headers) {
  cpSync(join(project, "index.html"), join(project, output, "index.html"));
  await expectRight(t, await host(t, { mounts: { "/": join(project, output) }, headers }));
}

await buildTarball();

const tarball = resolve(TARBALL);

const [bare, project] = [install(tarball), install(tarball, true)];

test("a plain module script and a module worker, under a Content-Security-Policy", (t) =>
  expectRightUnbundled(t, bare));

for (const [version, name] of [
  [6, "vite6"],
  [7, "vite7"],
  [8, "vite"],
]) {
  test(`Vite ${version} in development`, async (t) => {
    await expectRight(t, await serveWith(t, vite(name), "--host", "127.0.0.1", "--force"));
  });
  test(`Vite ${version}, built`, async (t) => {
    run(project, vite(name), "build");
    await expectRight(t, await host(t, { mounts: { "/": join(project, "dist") } }));
  });
}

test("the guide's recipes run as printed in an empty project", { timeout: 600_000 }, async (t) => {
  const folder = installIn(emptyProject(), tarball);
  const recipes = samplesIn(join(folder, "node_modules/tilemul/docs/guide.md"));
  assert(recipes.length > 0);
  writeFileSync(join(folder, "index.html"), '<script type="module" src="main.mjs"></script>');
  const logAsJson = `--import=data:text/javascript,${encodeURIComponent(LOG_AS_JSON)}`;
  for (const { title, code, expected } of recipes) {
    await t.test(`${title}, in Node and under Vite`, async (t) => {
      writeFileSync(join(folder, "main.mjs"), code);
      const lines = run(folder, process.execPath, logAsJson, "main.mjs").trim().split("\n");
      assert.deepEqual(
        lines.map((line) => JSON.parse(line)),
        expected,
      );
      run(folder, vite("vite"), "build");
      const built = await host(t, { mounts: { "/": join(folder, "dist") } });
      for (const url of [built, await serveWith(t, vite("vite"), folder, "--host", "127.0.0.1")])
        assert.deepEqual(await loggedBy(await newPage(t), url, expected.length), expected);
    });
  }
});

test("Vite 7 in development, with the package hoisted to a workspace's root", async (t) => {
  const app = join(project, "packages/app");
  for (const name of ["index.html", "main.js", "example.js", "worker.js"]) cpSync(join(project, name), join(app, name));
  writeFileSync(join(app, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "pnpm-workspace.yaml"), "packages: [packages/*]");
  t.after(() => rmSync(join(project, "pnpm-workspace.yaml")));
  await expectRight(t, await serveWith(t, vite("vite7"), app, "--host", "127.0.0.1", "--force"));
});

test("a Vite library that follows the docs holds one module, and works as UMD", async (t) => {
  const plugin = /```ts\n(const withoutOwnFiles.*?)```/s.exec(readFileSync("docs/hosts.md", "utf8"))[1];
  const lib = { entry: "index.js", name: "library", fileName: "library", formats: ["umd"] };
  const config = `${plugin}export default { plugins: [withoutOwnFiles], build: ${JSON.stringify({ lib })} };`;
  writeFileSync(join(project, "library/vite.config.js"), config);
  run(join(project, "library"), vite("vite"), "build");
  const file = join(project, "library/dist/library.umd.cjs");
  assert.equal(readFileSync(file, "utf8").match(/data:application\/wasm/g).length, 1);
  const page = await newPage(t);
  await page.addScriptTag({ content: readFileSync(file, "utf8") });
  assert.equal(await page.evaluate(async () => String(await library.twice([1, 2]))), "2,4");
});

test("Angular's development server, which moves the script and not the wasm, is told what to do", async (t) => {
  const folder = "/.angular/cache/20.0.0/app/vite/deps/";
  cpSync(join(bare, "node_modules/tilemul/dist"), join(bare, folder), {
    recursive: true,
    filter: (path) => !path.endsWith(".wasm"),
  });
  writeFileSync(join(bare, folder, "index.html"), "");
  const page = await newPage(t);
  await page.goto((await host(t, { mounts: { "/": bare } })) + folder);
  const message = await page.evaluate(async () => (await import("./index.js")).add([1], [2]).catch(String));
  assert.match(message, /prebundle\.exclude/);
});

test("from a CDN on another origin, with workers", async (t) => {
  const cdn = await host(t, { mounts: { "/": bare }, headers: { "access-control-allow-origin": "*" } });
  const policy = `default-src 'self' ${cdn}; script-src 'self' 'wasm-unsafe-eval' ${cdn}; worker-src 'self' ${cdn} blob:`;
  await expectRightUnbundled(t, bare, `${cdn}/`, policy);
});

// Parcel ignores "exports", and finds tilemul/linalg by the package's "alias".
// tests/hosts/package.json holds @lezer/lr back, since Parcel cannot read any package.json with 1.4.14.
test("Parcel 2", async (t) => {
  run(project, tool("parcel"), "build", "index.html", "--dist-dir", "parcel", "--no-cache", "--no-optimize");
  await expectRight(t, await host(t, { mounts: { "/": join(project, "parcel") } }));
});

for (const mode of ["development", "production"]) {
  test(`webpack 5 in ${mode}`, (t) => {
    // Its one fair complaint is the size of a wasm file before compression.
    const output = run(project, tool("webpack"), "./main.js", "--mode", mode, "-o", mode);
    assert.doesNotMatch(output, /^WARNING(?!.*asset size limit)/m);
    return expectRightFrom(t, mode);
  });
}

test("esbuild, with the package's files copied beside the bundle, under a Content-Security-Policy", (t) => {
  run(
    project,
    resolve("node_modules/.bin/esbuild"),
    "main.js",
    "worker.js",
    "--bundle",
    "--format=esm",
    "--outdir=out",
  );
  run(project, "sh", "-c", /`(cp node_modules[^`]*)`/.exec(readFileSync("docs/hosts.md", "utf8"))[1]);
  return expectRightFrom(t, "out", { "content-security-policy": STRICTEST_POLICY });
});

for (const command of ["dev", "start"]) {
  test(`next ${command}, with an import during server rendering`, async (t) => {
    if (command === "start") run(project, tool("next"), "build");
    const url = await serveWith(t, tool("next"), command, "--hostname", "127.0.0.1", "--port", "0");
    assert.match(await (await fetch(url)).text(), /<h1>TilemulError<\/h1>/);
    await expectRight(t, url);
  });
}

test("Node, on the CPU and on a device from the webgpu package", () => {
  assert.equal(run(project, process.execPath, "dawn.js"), `${RIGHT} | webgpu | 7,10,15,22 | 4\n`);
});

test("Deno and Bun", () => {
  assert.equal(run(project, binary("@deno", "deno"), "run", "--allow-read", "script.js"), `${RIGHT} | 2,4\n`);
  assert.equal(run(project, binary("@oven", "bin/bun"), "script.js"), `${RIGHT} | 2,4\n`);
});

const skip = !existsSync("dist/tilemul-linalg-threads.wasm") && "it needs the build with threads";

test("Node, Deno and Bun factor on several threads, and then end", { skip }, () => {
  const hosts = [[process.execPath], [binary("@deno", "deno"), "run", "--allow-read"], [binary("@oven", "bin/bun")]];
  for (const command of hosts) assert.equal(run(project, ...command, "team.js"), "a team\n", command[0]);
});

test("a page that Vite isolates as the docs say factors on several threads", { skip }, async (t) => {
  const config = /```ts\n(\/\/ vite\.config\.ts.*?)```/s.exec(readFileSync("docs/hosts.md", "utf8"))[1];
  writeFileSync(join(project, "isolated.config.js"), config);
  const url = await serveWith(t, vite("vite7"), "--config", "isolated.config.js", "--host", "127.0.0.1", "--force");
  const page = await newPage(t);
  const printed = page.waitForEvent("console", (message) => message.type() === "log");
  await page.goto(`${url}/team.html`);
  assert.equal((await printed).text(), "a team");
});

test("Jest, with fake timers and with jsdom", () => {
  run(
    project,
    process.execPath,
    "--experimental-vm-modules",
    tool("jest"),
    "--transform={}",
    "--watchman=false",
    "jest/",
  );
});

test("Vue's ref() around a context and a tensor", () => {
  assert.equal(run(project, process.execPath, "vue.js"), "2,3 cpu\n");
});

test("the types compile in a strict project with nothing else installed, from TypeScript 5.9 on", () => {
  assert.deepEqual(
    readdirSync(join(bare, "node_modules")).filter((name) => !name.startsWith(".")),
    ["tilemul"],
  );
  const [oldest, newest] = [tool("tsc"), resolve("node_modules/.bin/tsc")];
  for (const [tsc, lib, module, file] of [
    [oldest, "es2022", "nodenext", "types.ts"],
    [oldest, "es2022,webworker", "preserve", "types.ts"],
    [newest, "es2022", "preserve", "types.ts"],
    [newest, "es2022,webworker", "nodenext", "types-webgpu.ts"],
    [newest, "es2022,dom", "preserve", "types-webgpu.ts"],
  ]) {
    assert.equal(
      run(bare, tsc, "--strict", "--noEmit", "--target", "es2022", "--lib", lib, "--module", module, file),
      "",
    );
  }
});

test("the types are found under the old resolution of modules too", () => {
  const flags = ["--strict", "--noEmit", "--target", "es2022", "--module", "es2022", "--moduleResolution", "node10"];
  assert.equal(run(bare, tool("tsc"), ...flags, "types.ts"), "");
});

test("publint and arethetypeswrong find nothing", () => {
  assert.match(run(".", tool("publint"), "run", tarball, "--strict"), /All good/);
  // The package is ESM only, and its other entry points are the wasm files.
  run(".", tool("attw"), tarball, "--ignore-rules", "cjs-resolves-to-esm", "--entrypoints", ".", "./linalg");
});
