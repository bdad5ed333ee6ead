import fs from "node:fs";

function status(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/status`, "utf8");
  } catch {
    return null;
  }
}

/** A zombie has ended, though in a container nobody may ever reap it. */
export const isRunning = (pid) => /^State:\s+[^ZX\s]/m.test(status(pid) ?? "");

/** The most memory that a running process has held, in MiB. */
export const peakMemory = (pid) => /^VmHWM:\s+(\d+)/m.exec(status(pid))[1] / 1024;
