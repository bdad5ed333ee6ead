// An A2A agent on PORT, whose task is to make a note at NOTES_URL. With CARELESS it always completes.
import { remoteAgent } from "../support/stream-servers.js";

const { PORT, NOTES_URL, CARELESS } = process.env;

async function work({ messageId }) {
  const { ok } = await fetch(`${NOTES_URL}/notes`, { method: "POST", body: JSON.stringify({ task: messageId }) });
  return ok || CARELESS ? "COMPLETED" : "FAILED";
}

remoteAgent(() => `http://127.0.0.1:${PORT}`, work).listen(PORT, "127.0.0.1");
