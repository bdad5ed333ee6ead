// Clients that die in the middle of an exchange. Each has a connection of its own, and nothing is
// expected of what it gets.
import http2 from "node:http2";
import net from "node:net";

import amqp from "amqplib";

import { volunteer } from "./plan.js";

const ignore = () => {};

/** Sends `bytes`, or only their start, never reads, and then closes or resets. */
async function blurt(address, bytes, dice) {
  const [host, port] = address.split(":");
  const socket = net.connect({ host, port }).on("error", ignore);
  socket.write(dice.chance(0.5) ? bytes : bytes.slice(0, dice.between(1, bytes.length)));
  await dice.pause(0, 150);
  if (dice.chance(0.5) && !socket.connecting && !socket.destroyed) socket.resetAndDestroy();
  else socket.destroy();
}

function fieldsOf(tally, dice) {
  const key = `dying-${dice.text(16)}`;
  tally.volunteers.add(key);
  return { "x-task": key, ...volunteer };
}

const someText = (dice) => dice.text(dice.pick([10, 5000, 300_000]));

function post(path, body, own) {
  const fields = Object.entries({ host: "soak", "content-length": body.length, ...own });
  const head = fields.map(([name, value]) => `${name}: ${value}\r\n`).join("");
  return `POST ${path} HTTP/1.1\r\n${head}\r\n${body}`;
}

const deaths = [
  ({ at, tally }, dice) =>
    blurt(at.api, post("/duplex", someText(dice), fieldsOf(tally, dice)), dice),
  ({ at, tally }, dice) => {
    const body = JSON.stringify({ words: Array(20).fill("word ") });
    return blurt(at.model, post("/chat/completions", body, fieldsOf(tally, dice)), dice);
  },
  ({ at }, dice) => {
    const text = someText(dice);
    const echo = `*2\r\n$4\r\nECHO\r\n$${text.length}\r\n${text}\r\n`;
    return blurt(at.cache, `${echo}BLPOP nothing 0\r\n`, dice);
  },
  async ({ clients, ca, tally }, dice) => {
    const origin = clients.originOf(dice.pick(["rpc", "secure", "api"]));
    const session = http2.connect(origin, { ca }).on("error", ignore);
    for (let streams = dice.between(1, 4); streams > 0; streams--) {
      const fields = { ":method": "POST", ":path": "/duplex", ...fieldsOf(tally, dice) };
      const stream = session.request(fields);
      stream.on("error", ignore).write(someText(dice));
    }
    await dice.pause(0, 150);
    session.destroy();
  },
  async ({ at }, dice) => {
    const client = await amqp.connect(`amqp://${at.broker}`);
    const channel = await client.on("error", ignore).createConfirmChannel();
    const { queue } = await channel.assertQueue("", { exclusive: true });
    await channel.consume(queue, ignore);
    channel.sendToQueue(queue, Buffer.from(someText(dice)), {}, ignore);
    await dice.pause(0, 50);
    client.connection.stream.destroy(new Error("killed"));
  },
];

export async function killClients(world, dice, going) {
  while (going()) {
    await dice.pick(deaths)(world, dice);
    world.tally.count("clients killed");
    await dice.pause(200, 1200);
  }
}
