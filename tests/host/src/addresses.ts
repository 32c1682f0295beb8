// Where a kernel listens: on Unix sockets, or on loopback ports as Windows has none of those.

import { execFileSync } from "node:child_process";

export const IS_WINDOWS = process.platform === "win32";

const SOCKETS = ["shell", "iopub", "stdin", "control", "hb"] as const;
/** Run apart, as Node can ask for a free port only asynchronously. */
const PRINT_FREE_PORTS = `
  const servers = Array.from({ length: ${SOCKETS.length} }, () => net.createServer().unref());
  Promise.all(servers.map((server) => events.once(server.listen(0, "127.0.0.1"), "listening")))
    .then(() => console.log(JSON.stringify(servers.map((server) => server.address().port))));`;

export interface Addresses {
  /** For the connection file. */
  settings: object;
  of(socket: (typeof SOCKETS)[number]): string;
}

/** `separator` is what the kernel puts between `base` and a Unix socket's number. */
export function chooseAddresses(base: string, separator: string): Addresses {
  const [transport, ip, between] = IS_WINDOWS
    ? ["tcp", "127.0.0.1", ":"]
    : ["ipc", base, separator];
  const ports: number[] = IS_WINDOWS
    ? JSON.parse(execFileSync(process.execPath, ["-e", PRINT_FREE_PORTS], { encoding: "utf8" }))
    : SOCKETS.map((_, index) => index + 1);
  const named = SOCKETS.map((socket, index) => [`${socket}_port`, ports[index]]);
  return {
    settings: { transport, ip, ...Object.fromEntries(named) },
    of: (socket) => `${transport}://${ip}${between}${ports[SOCKETS.indexOf(socket)]}`,
  };
}
