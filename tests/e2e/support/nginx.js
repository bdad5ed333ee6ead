import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";

import { accepts, freePort } from "./ports.js";
import { project } from "./squall.js";
import { until } from "./wait.js";

/**
 * A real nginx until test `t` ends, with `settings` in its one server, and over TLS given
 * {key, cert}. Its `url` is on 127.0.0.2, and leads through a relay that delays each of nginx's
 * closes by `distance` ms, so that requests cross them as they do on a network.
 */
export async function nginx(t, settings, { tls, distance = 0 } = {}) {
  const port = await freePort();
  const buffers = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const folder = project(t, undefined, {
    ...(tls && { "key.pem": tls.key, "cert.pem": tls.cert }),
    "nginx.conf": `daemon off; pid nginx.pid; events {}
      http {
        access_log off; ${buffers.map((name) => `${name}_temp_path .;`).join(" ")}
        server {
          listen 127.0.0.1:${port} ${tls ? "ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem" : ""};
          ${settings}
        }
      }`,
  });
  const program = fs.existsSync("/usr/sbin/nginx") ? "/usr/sbin/nginx" : "nginx";
  const args = ["-p", folder.folder, "-c", "nginx.conf", "-e", "stderr"];
  const master = spawn(program, args, { detached: true, stdio: ["ignore", "ignore", "inherit"] });
  await once(master, "spawn");
  t.after(() => process.kill(-master.pid, "SIGKILL"));
  await until("nginx listens", () => accepts(port));

  const relay = net.createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = net.connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
    near.on("error", () => {}).on("close", () => far.destroy());
    near.on("data", (bytes) => far.write(bytes)).on("end", () => far.end());
    far.on("data", (bytes) => near.write(bytes));
    far.on("close", () => setTimeout(() => near.destroySoon(), distance));
  });
  await once(relay.listen(0, "127.0.0.2"), "listening");
  t.after(() => relay.close());
  const url = `${tls ? "https" : "http"}://127.0.0.2:${relay.address().port}`;
  return { url, reload: () => master.kill("SIGHUP") };
}
