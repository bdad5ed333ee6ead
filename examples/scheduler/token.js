import { env } from "./env.js";

const TIMEOUT_MS = 2000;
const EXPIRY_MARGIN_MS = 30_000;

/** @type {{value: string, expires: number} | undefined} */
let current;
/** @type {Promise<string> | undefined} */
let renewal;

async function requestToken() {
  const response = await fetch(`${env("AUTH_URL")}/token`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa(`scheduler:${env("CLIENT_SECRET")}`)}` },
    body: new URLSearchParams({ grant_type: "client_credentials", scope: "calendar" }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`the token endpoint answered ${response.status}`);
  const grant = /** @type {{access_token: string, expires_in: number}} */ (await response.json());
  current = { value: grant.access_token, expires: Date.now() + grant.expires_in * 1000 };
  return current.value;
}

/** The cached token, or a new one if that is about to expire. Callers share one renewal. */
export async function accessToken() {
  if (current && Date.now() < current.expires - EXPIRY_MARGIN_MS) return current.value;
  renewal ??= requestToken().finally(() => (renewal = undefined));
  return renewal;
}

/**
 * Drops a token that was refused, unless another task has replaced it already.
 * @param {string} token
 */
export function discardToken(token) {
  if (current?.value === token) current = undefined;
}
