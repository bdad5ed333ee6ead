"""A Kafka worker on librdkafka.

KAFKA_BROKERS, TOPIC   its group has the topic's name
SETTINGS               more of librdkafka's, as JSON
COMMITS_FIRST          commits a record's offset before it does the work
DEAD_LETTERS           the topic for what it cannot read; without one, it crashes
RESULTS                a topic on which it reports each task
"""

import json
import os
import urllib.request

from confluent_kafka import Consumer, KafkaException, Producer

env = os.environ
settings = {"bootstrap.servers": env["KAFKA_BROKERS"], **json.loads(env.get("SETTINGS", "{}"))}
consumer = Consumer(
    {
        "group.id": env["TOPIC"],
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 100,
        **settings,
    }
)
consumer.subscribe([env["TOPIC"]])


def call(url, body=None, headers=None):
    request = urllib.request.Request(url, body, headers or {})
    urllib.request.urlopen(request, timeout=60).close()


def produce(topic, value):
    producer, errors = Producer(settings), []
    producer.produce(topic, value, on_delivery=lambda error, _: errors.append(error))
    producer.flush()
    return errors[0] is None


def work(value):
    task = json.loads(value)
    prompt = {"model": "scripted", "messages": [{"role": "user", "content": task["id"]}]}
    json_type = {"Content-Type": "application/json"}
    call(env["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(prompt).encode(), json_type)
    call(env["CALENDAR_URL"] + "/events", value)
    while env.get("RESULTS") and not produce(env["RESULTS"], value):
        print("trying again", flush=True)


def commit(record):
    try:
        consumer.commit(record, asynchronous=False)
    except KafkaException as error:
        print("not committed:", error, flush=True)


while True:
    record = consumer.poll(0.1)
    if record is None or record.error():
        continue
    if env.get("COMMITS_FIRST"):
        commit(record)
    try:
        work(record.value())
    except ValueError:
        if not env.get("DEAD_LETTERS"):
            raise
        produce(env["DEAD_LETTERS"], record.value())
    if not env.get("COMMITS_FIRST"):
        commit(record)
