import { createHash } from "node:crypto";

/** Choices that depend only on `keys`. */
export function seeded(...keys) {
  let drawn = 0;
  const next = () =>
    createHash("sha256").update(`${keys.join(" ")} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    next,
    pick: (items) => items[Math.floor(next() * items.length)],
    shuffle: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
