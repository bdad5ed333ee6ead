// An OAuth token endpoint that rotates refresh tokens: using one twice revokes the whole grant.
import { randomBytes } from "node:crypto";

export function createAuth() {
  const accessTokens = new Map();
  const refreshTokens = new Map();
  const revocations = [];

  function issue(grant) {
    const [access, refresh] = ["at", "rt"].map((x) => `${x}_${randomBytes(16).toString("hex")}`);
    accessTokens.set(access, grant);
    refreshTokens.set(refresh, { grant, used: false });
    const tokens = { access_token: access, refresh_token: refresh };
    return [200, { ...tokens, token_type: "Bearer", expires_in: 3600 }];
  }

  return {
    revocations,
    admits: (header = "") => accessTokens.get(header.replace("Bearer ", ""))?.revoked === false,
    answer({ body }) {
      const form = new URLSearchParams(body);
      if (form.get("grant_type") !== "refresh_token") return issue({ revoked: false });
      const token = refreshTokens.get(form.get("refresh_token"));
      if (token?.used) {
        token.grant.revoked = true;
        revocations.push({ at: Date.now() });
      }
      if (!token || token.grant.revoked) return [400, { error: "invalid_grant" }];
      token.used = true;
      return issue(token.grant);
    },
  };
}
