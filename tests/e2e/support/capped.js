import fs from "node:fs";

import { binary } from "./squall.js";

const mebibytes = 384;

/** More bytes than a capped squall could hold. */
export const tooMuch = (mebibytes + 16) * 2 ** 20;

/**
 * The `wrapper` and `env` under which squall dies if it takes too much memory. ASan maps terabytes
 * that it never touches, so it has to keep the cap itself.
 */
export const capped = fs.readFileSync(binary).includes("__asan_init")
  ? { wrapper: [], env: { ASAN_OPTIONS: `hard_rss_limit_mb=${mebibytes}:quarantine_size_mb=8` } }
  : { wrapper: ["prlimit", `--data=${mebibytes * 2 ** 20}`], env: {} };
