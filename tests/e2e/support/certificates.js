import { execFileSync } from "node:child_process";

import { project } from "./squall.js";

/** A new self-signed certificate for `name` ("IP:127.0.0.1"): {key, cert}, and the latter's `file`. */
export function certificate(t, name) {
  const folder = project(t);
  execFileSync(
    "openssl",
    [
      ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
      ...["-days", "1", "-subj", "/CN=squall test", "-addext", `subjectAltName=${name}`],
      ...["-keyout", "key.pem", "-out", "cert.pem"],
    ],
    { cwd: folder.folder, stdio: "pipe" },
  );
  return {
    key: folder.read("key.pem"),
    cert: folder.read("cert.pem"),
    file: folder.path("cert.pem"),
  };
}
