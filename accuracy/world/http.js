import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

/** A loopback server. `handle` gets {method, url, headers, body, request} and the response. */
export async function serve(handle) {
  const server = http.createServer(async (request, response) => {
    try {
      const { method, headers } = request;
      const url = new URL(request.url, "http://upstream");
      await handle({ method, url, headers, body: await text(request), request }, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, { error: { message: error.message } });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function sendJson(response, status, value) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify(value));
}
