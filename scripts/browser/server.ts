// A static file server on the loopback address.

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import sirv from "sirv";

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

export function serve({ mounts, headers = {}, port = 0, intercept }: ServerOptions): Promise<Server> {
  const server = createServer((request, response) => {
    if (intercept?.(request, response)) return;
    const [prefix, folder] = Object.entries(mounts).find(([prefix]) => request.url?.startsWith(prefix)) ?? [];
    if (!prefix) return void response.writeHead(404).end();
    request.url = request.url?.slice(prefix.length - 1);
    response.setHeaders(new Headers(headers));
    sirv(folder, { dev: true, dotfiles: true })(request, response);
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
