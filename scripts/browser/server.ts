// A static file server on the loopback address.

import { createReadStream, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, normalize } from "node:path";

const TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".json": "application/json",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** Gives pages SharedArrayBuffer and a fine timer. */
export const ISOLATION_HEADERS = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

export interface ServerOptions {
  /** This maps URL prefixes to folders, as in `{ "/": "www" }`. The first that matches is used. */
  mounts: Record<string, string>;
  headers?: Record<string, string>;
  port?: number;
  /** Returns true if it has dealt with the request. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
}

export interface Server {
  url: string;
  close(): void;
}

function fileFor(url: string, mounts: Record<string, string>): string | undefined {
  try {
    const path = decodeURIComponent(new URL(url, "http://localhost").pathname).replace(/\/$/, "/index.html");
    const [prefix, folder] = Object.entries(mounts).find(([prefix]) => path.startsWith(prefix)) ?? [];
    if (prefix === undefined || folder === undefined) return undefined;
    const file = join(folder, normalize(`/${path.slice(prefix.length)}`));
    return statSync(file).isFile() ? file : undefined;
  } catch {
    return undefined;
  }
}

export function serve({ mounts, headers, port = 0, intercept }: ServerOptions): Promise<Server> {
  const server = createServer((request, response) => {
    if (intercept?.(request, response)) return;
    const file = fileFor(request.url ?? "/", mounts);
    if (!file) return void response.writeHead(404).end("not found");
    const type = TYPES[extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { ...headers, "content-type": type, "content-length": statSync(file).size });
    createReadStream(file).pipe(response);
  });
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return new Promise((resolve, reject) => {
    server.once("error", reject).listen(port, "127.0.0.1", () => {
      resolve({ url: `http://localhost:${(server.address() as AddressInfo).port}`, close });
    });
  });
}
