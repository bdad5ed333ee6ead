// Usage: service.js AGENT
// Serves an agent of agents.js on PORT. It listens once it is set up, so the time that SDKs and
// servers take to start counts against no task.
import http from "node:http";

import agents from "./agents.js";

const work = await agents[process.argv[2]]();

http
  .createServer(async (request, response) => {
    request.resume();
    try {
      response.end(await work());
    } catch (error) {
      console.error(`gave up: ${error.message}`);
      response.writeHead(502).end("gave up");
    }
  })
  .listen(process.env.PORT, "127.0.0.1");
