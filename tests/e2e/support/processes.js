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

/** The bytes that a process holds now, without the pages of its program and libraries. */
export const ownMemory = (pid) => /^RssAnon:\s+(\d+)/m.exec(status(pid))[1] * 1024;

/** What each of a process's descriptors is open on: a path, or "socket:[INODE]". */
export const descriptors = (pid) =>
  fs.readdirSync(`/proc/${pid}/fd`).flatMap((number) => {
    try {
      return fs.readlinkSync(`/proc/${pid}/fd/${number}`);
    } catch {
      return [];
    }
  });
