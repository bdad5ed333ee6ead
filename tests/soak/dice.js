import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** Each actor has dice of its own, so that its choices do not depend on the others' timing. */
export function dice(seed, actor) {
  let throws = 0;
  const fraction = () =>
    createHash("sha256").update(`${seed} ${actor} ${throws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (share) => fraction() < share,
    pick: (items) => items[between(0, items.length - 1)],
    pause: (least, most) => sleep(between(least, most)),
    /** Text in which no two stretches are alike, so that bytes out of place show. */
    text(size) {
      const hash = createHash("shake128", { outputLength: Math.ceil(size / 2) });
      return hash.update(`${fraction()}`).digest("hex");
    },
  };
}
