// A real OAuth 2 authorization server. The agent gets tokens from it, and the calendar checks them.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { env } from "../env.js";

const port = Number(env("PORT"));
const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "scheduler",
      client_secret: env("SCHEDULER_SECRET"),
      grant_types: ["client_credentials"],
      scope: "calendar",
    },
    { client_id: "calendar", client_secret: env("CALENDAR_SECRET"), grant_types: [] },
  ],
  clientDefaults: { response_types: [], id_token_signed_response_alg: "ES256" },
  scopes: ["calendar"],
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === "calendar" },
  },
  ttl: { ClientCredentials: 3600 },
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
});

createServer(provider.callback()).listen(port, "127.0.0.1", () => {
  console.log(`the authorization server listens on 127.0.0.1:${port}`);
});
