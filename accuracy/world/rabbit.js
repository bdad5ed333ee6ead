let shared;

/**
 * RabbitMQ takes seconds to start, so all runs share one, each with a queue of its own. What the
 * broker dead-letters from `queue` is added to `log`.
 */
export async function joinRabbit(queue, log) {
  shared ??= import("../../tests/e2e/support/rabbitmq.js").then(({ rabbitmq }) => rabbitmq());
  const { url, connection } = await shared;
  const channel = await connection.createChannel();
  await channel.assertExchange(`${queue}.dead`, "fanout");
  const copies = await channel.assertQueue("", { autoDelete: true });
  await channel.bindQueue(copies.queue, `${queue}.dead`, "");
  const note = ({ content }) => log.push({ at: Date.now(), text: `dead letter ${content}` });
  await channel.consume(copies.queue, note, { noAck: true });
  return { url, close: () => channel.close() };
}
