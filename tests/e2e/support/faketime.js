import assert from "node:assert/strict";
import fs from "node:fs";

import { project } from "./squall.js";

/** The variables that put libfaketime into a program, which may be built with ASan. */
export function withFaketime() {
  const library = fs
    .readdirSync("/usr/lib")
    .map((folder) => `/usr/lib/${folder}/faketime/libfaketimeMT.so.1`)
    .find((path) => fs.existsSync(path));
  assert.ok(library, "libfaketime is missing");
  // Otherwise ASan's allocator asks the time, and libfaketime allocates to tell it.
  const ASAN_OPTIONS = "verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1";
  return { LD_PRELOAD: library, ASAN_OPTIONS };
}

/** Every clock of a program that has `env`, the monotonic one too, jumps at `skip(minutes)`. */
export function skippingClock(t) {
  const folder = project(t);
  let ahead = 0;
  function skip(minutes) {
    folder.write("next", `+${(ahead += minutes)}m\n`);
    fs.renameSync(folder.path("next"), folder.path("offset"));
  }
  skip(0);
  const env = {
    ...withFaketime(),
    FAKETIME_TIMESTAMP_FILE: folder.path("offset"),
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "0",
  };
  return { env, skip };
}
