// Running and finding programs. Everything is printed to stderr, which keeps `npm pack --json` readable.

import { type SpawnOptions, type SpawnSyncOptions, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const isWindows = process.platform === "win32";

export const isRoot = process.getuid?.() === 0;

export function say(message: string): void {
  console.error(`tilemul: ${message}`);
}

export function fail(message: string): never {
  say(message);
  process.exit(1);
}

export function succeeds(command: string, args: string[], options: SpawnSyncOptions = {}): boolean {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = isWindows && command === "npm";
  return spawnSync(command, args, { stdio: ["ignore", 2, 2], shell, ...options }).status === 0;
}

export function run(command: string, args: string[], options: SpawnSyncOptions = {}): void {
  if (!succeeds(command, args, options)) fail(`failed: ${command} ${args.join(" ")}`);
}

/** Like `succeeds`, but other work goes on meanwhile. The program stops if this script does. */
export async function succeedsAsync(command: string, args: string[], options: SpawnOptions = {}): Promise<boolean> {
  const child = spawn(command, args, { stdio: ["ignore", 2, 2], ...options });
  const stop = () => child.kill();
  process.on("exit", stop);
  const [status] = await once(child, "exit");
  process.off("exit", stop);
  return status === 0;
}

export async function runAsync(command: string, args: string[], options: SpawnOptions = {}): Promise<void> {
  if (!(await succeedsAsync(command, args, options))) fail(`failed: ${command} ${args.join(" ")}`);
}

/** Runs a program from one of the project's npm packages. */
export function runScript(path: string, args: string[]): void {
  run(process.execPath, [join("node_modules", path), ...args]);
}

/** Gives what a program prints, or undefined if it is missing or fails. */
export function outputOf(command: string, args: string[]): string | undefined {
  const result = spawnSync(command, args, { encoding: "utf8" });
  return result.status === 0 ? result.stdout.trim() : undefined;
}

export function which(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = names.flatMap((name) => folders.map((folder) => join(folder, isWindows ? `${name}.exe` : name)));
  return paths.find((path) => existsSync(path));
}

/** Installs the development dependencies of a folder with a package.json of its own. */
export function ensurePackages(folder: string): void {
  if (succeeds("npm", ["ls", "--include=dev"], { cwd: folder, stdio: "ignore" })) return;
  say(`installing the npm packages of ${folder}`);
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: folder });
}
