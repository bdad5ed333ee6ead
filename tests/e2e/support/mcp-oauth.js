// The MCP SDK's own authorization server, and the calendar as a resource that it protects.
import { randomUUID } from "node:crypto";

import {
  InvalidGrantError,
  InvalidTargetError,
  InvalidTokenError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  createOAuthMetadata,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  mcpAuthRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";

import { calendarHandler } from "./mcp-servers.js";
import { serve } from "./upstreams.js";

/**
 * Logs anyone in at once. It knows one resource, binds each token to it, and lets a refresh token
 * be used once. `log` lists each grant and refusal, and `secrets` every token and code.
 */
function issuer(known) {
  const [clients, codes, refreshable, audiences] = [new Map(), new Map(), new Set(), new Map()];
  const [log, secrets] = [[], []];
  const secret = () => secrets[secrets.push(randomUUID()) - 1];
  function refuse(Kind, why) {
    log.push(why);
    throw new Kind(why);
  }
  function check(resource) {
    if (resource?.href !== known.href) refuse(InvalidTargetError, `unknown resource ${resource}`);
  }
  function issue(grant, resource) {
    const [access_token, refresh_token] = [secret(), secret()];
    audiences.set(access_token, resource);
    refreshable.add(refresh_token);
    log.push(grant);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: 3600 };
  }
  return {
    log,
    secrets,
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
    },
    authorize(_client, { resource, redirectUri, state, codeChallenge }, response) {
      check(resource);
      const code = secret();
      codes.set(code, codeChallenge);
      const query = new URLSearchParams({ code, ...(state && { state }) });
      response.redirect(`${redirectUri}?${query}`);
    },
    challengeForAuthorizationCode: (_client, code) => codes.get(code),
    exchangeAuthorizationCode(_client, code, _verifier, _redirect, resource) {
      check(resource);
      if (!codes.delete(code)) refuse(InvalidGrantError, "code used again");
      return issue("login", resource);
    },
    exchangeRefreshToken(_client, token, _scopes, resource) {
      check(resource);
      if (!refreshable.delete(token)) refuse(InvalidGrantError, "refresh token used again");
      return issue("refresh", resource);
    },
    verifyAccessToken(token) {
      if (!audiences.has(token)) refuse(InvalidTokenError, "unknown token");
      const expiresAt = Date.now() / 1000 + 3600;
      return { token, clientId: "", scopes: [], expiresAt, resource: audiences.get(token) };
    },
  };
}

/** {url, authUrl, events, log, secrets}. A token reply takes `slowness` ms, as over a real network. */
export async function protectedCalendar(t, generation, { slowness = 0 } = {}) {
  const [authApp, resourceApp] = [createMcpExpressApp(), createMcpExpressApp()];
  const authUrl = (await serve(t, authApp)).url;
  const resourceServerUrl = new URL("/mcp", (await serve(t, resourceApp)).url);
  const provider = issuer(resourceServerUrl);
  const options = { provider, issuerUrl: new URL(authUrl), resourceServerUrl };
  authApp.use("/token", (_request, _response, next) => setTimeout(next, slowness));
  authApp.use(mcpAuthRouter(options));

  const { handler, events } = await calendarHandler(generation);
  const oauthMetadata = createOAuthMetadata(options);
  resourceApp.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl }));
  const guard = requireBearerAuth({
    verifier: provider,
    expectedResource: resourceServerUrl,
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resourceServerUrl),
  });
  resourceApp.all("/mcp", guard, handler);
  const { log, secrets } = provider;
  return { url: resourceServerUrl.href, authUrl, events, log, secrets };
}
