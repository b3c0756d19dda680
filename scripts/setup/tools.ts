// Installs wasm-bindgen and wasm-pack: their makers' binaries where those can be had, or else the quickest build.

import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { outputOf, runAsync, say, succeeds, succeedsAsync, which } from "../shell.js";
import { cargoHome } from "./rust.js";

const RELEASES = "https://github.com/wasm-bindgen";
const WASM_PACK_VERSION = "0.15.1";
const DOWNLOAD_SECONDS = 60;

function platform(): string {
  const system =
    { darwin: "apple-darwin", win32: "pc-windows-msvc" }[process.platform as string] ?? "unknown-linux-musl";
  return `${process.arch === "arm64" ? "aarch64" : "x86_64"}-${system}`;
}

/** Returns whether the archive held a `program` that runs here. If not, nothing is installed. */
export async function installPrebuilt(url: string, program: string, root: string): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), "tilemul-"));
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_SECONDS * 1000) });
    if (!response.ok) return false;
    writeFileSync(join(folder, "archive"), new Uint8Array(await response.arrayBuffer()));
    if (!succeeds("tar", ["-xzf", "archive", "--strip-components=1"], { cwd: folder, stdio: "ignore" })) return false;
    if (!outputOf(join(folder, program), ["--version"])) return false;
    mkdirSync(join(root, "bin"), { recursive: true });
    for (const name of readdirSync(folder))
      if (name.startsWith(program)) cpSync(join(folder, name), join(root, "bin", name));
    return true;
  } catch {
    return false;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function install(crate: string, version: string, tag: string, root: string): Promise<void> {
  const program = basename(crate, "-cli");
  say(`installing ${program} ${version}`);
  if (
    await installPrebuilt(
      `${RELEASES}/${program}/releases/download/${tag}/${program}-${tag}-${platform()}.tar.gz`,
      program,
      root,
    )
  )
    return;
  say("no prebuilt binary could be had, so it is compiled (once; a minute or two)");
  // It runs for seconds, and would take minutes more to optimise.
  const env = {
    ...process.env,
    CARGO_PROFILE_DEV_DEBUG: "0",
    CARGO_PROFILE_DEV_DEBUG_ASSERTIONS: "false",
    CARGO_INCREMENTAL: "0",
  };
  const args = ["install", "--quiet", crate, "--version", version, "--debug", "--ignore-rust-version", "--root", root];
  // The newest dependencies may need a newer Rust, but a mirror may lack the locked ones. Only the second try
  // speaks, since a newcomer would take the first one's error for the end.
  const isInstalled = await succeedsAsync("cargo", [...args, "--locked"], { env, stdio: "ignore" });
  if (!isInstalled) await runAsync("cargo", args, { env });
}

/** Only the tests need it. */
export async function ensureWasmPack(): Promise<void> {
  if (!which("wasm-pack")) await install("wasm-pack", WASM_PACK_VERSION, `v${WASM_PACK_VERSION}`, cargoHome());
}

export async function ensureWasmBindgen(): Promise<void> {
  const version = String(/name = "wasm-bindgen"\s+version = "(.+)"/.exec(readFileSync("Cargo.lock", "utf8"))?.[1]);
  const matches = () => outputOf("wasm-bindgen", ["--version"])?.split(" ")[1] === version;
  if (matches()) return;
  // Another version on PATH may serve another project, so it is left alone.
  const root = which("wasm-bindgen") ? join(homedir(), ".cache", "tilemul", `wasm-bindgen-${version}`) : cargoHome();
  if (root !== cargoHome()) process.env.PATH = join(root, "bin") + delimiter + process.env.PATH;
  if (!matches()) await install("wasm-bindgen-cli", version, version, root);
}
