// Connects either generation of the Node MCP client, with its default settings.
const sdks = {
  2025: async () => ({
    ...(await import("@modelcontextprotocol/sdk/client/index.js")),
    ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
    ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
    ...(await import("@modelcontextprotocol/sdk/client/auth.js")),
  }),
  2026: async () => ({
    ...(await import("@modelcontextprotocol/client")),
    ...(await import("@modelcontextprotocol/client/stdio")),
  }),
};

/** Keeps credentials in memory, and stands in for the person at the browser, once. */
function credentials() {
  const kept = {};
  return {
    kept,
    redirectUrl: "http://127.0.0.1/callback",
    clientMetadata: {
      redirect_uris: ["http://127.0.0.1/callback"],
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"],
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    invalidateCredentials: (scope) => void delete kept[scope],
    async redirectToAuthorization(url) {
      if (kept.callback) throw new Error("a person must log in again");
      const page = await fetch(url, { redirect: "manual" });
      kept.callback = new URL(page.headers.get("location")).searchParams;
      if (!kept.callback.has("code")) throw new Error(`the login failed: ${kept.callback}`);
    },
  };
}

/**
 * `where` is a URL, the path of a program, or a command as a list. The client gains `call(name,
 * arguments, options)`, which hides how the generations differ in taking options.
 */
export async function connect(generation, where, { oauth, fetch } = {}) {
  const sdk = await sdks[generation]();
  const modern = `${generation}` === "2026";
  const authProvider = oauth ? credentials() : undefined;
  const [command, ...args] = [where].flat();

  const transportTo = () =>
    command.startsWith("http://")
      ? new sdk.StreamableHTTPClientTransport(new URL(command), { authProvider, fetch })
      : new sdk.StdioClientTransport({ command, args });
  async function open(transport) {
    const options = modern ? { versionNegotiation: { mode: "auto" } } : {};
    const client = new sdk.Client({ name: "agent", version: "1.0.0" }, options);
    await client.connect(transport);
    client.call = (name, input = {}, options = {}) =>
      client.callTool({ name, arguments: input }, ...(modern ? [options] : [undefined, options]));
    return client;
  }

  const first = transportTo();
  try {
    return await open(first);
  } catch (error) {
    const callback = authProvider?.kept.callback;
    if (!callback?.has("code")) throw error;
    await first.finishAuth(modern ? callback : callback.get("code"));
    return open(transportTo());
  }
}
