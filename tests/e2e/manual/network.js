// A page runs in a network of its own that has only loopback. So its commands can keep their ports
// and hosts, and still reach nothing but the test's servers.
import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";

import { certificate } from "../support/certificates.js";

const hosts = [
  "api.openai.com",
  "models.example.com",
  "calendar.example.com",
  "www.googleapis.com",
  "db.example.com",
];

export const hostsFile = `127.0.0.1 localhost ${hosts.join(" ")}\n`;

// The second unshare gives up being root, as which PostgreSQL would not run.
const prepare = `ip link set lo up
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
mount --bind hosts /etc/hosts
exec unshare --map-user=nobody --map-group=nogroup "$@"`;

/** Arguments of unshare, to be run in a folder that has `hostsFile` as "hosts". */
export const isolated = (...command) => [
  ...["--map-root-user", "--net", "--mount", "sh", "-ec", `PATH=$PATH:/usr/sbin\n${prepare}`, "sh"],
  ...command,
];

/** Passes each connection at `port` to the loopback port that `choose` gives for it. */
export async function relay(t, port, choose, secure) {
  const sockets = [];
  const pass = (near) => {
    const far = net.connect(choose(near), "127.0.0.1");
    sockets.push(near, far);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  };
  const server = secure ? tls.createServer(secure, pass) : net.createServer(pass);
  await once(server.listen(port, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
}

export const certificateOfHosts = (t) => certificate(t, hosts.map((host) => `DNS:${host}`).join());

/** Serves https:// for each host from the plain port in `ports`. Gives the variables that trust it. */
export async function serveHosts(t, ports) {
  const own = certificateOfHosts(t);
  await relay(t, 443, ({ servername }) => ports[servername], own);
  return { SSL_CERT_FILE: own.file };
}
