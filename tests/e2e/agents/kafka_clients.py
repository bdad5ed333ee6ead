"""Usage: kafka_clients.py BROKERS TOPIC

Produces a record with each kind of compression, reads them back, and prints what it saw as JSON.
"""

import json
import sys

from confluent_kafka import Consumer, Producer

brokers, topic = sys.argv[1:]
methods = ["none", "gzip", "snappy", "lz4", "zstd"]
for method in methods:
    producer = Producer({"bootstrap.servers": brokers, "compression.type": method})
    # A batch that would not shrink is sent as it is.
    producer.produce(topic, json.dumps({"id": method, "notes": "again " * 200}), partition=0)
    assert producer.flush(60) == 0

settings = {"group.id": "readers", "group.protocol": "consumer", "auto.offset.reset": "earliest"}
consumer = Consumer({"bootstrap.servers": brokers, "check.crcs": True, **settings})
consumer.subscribe([topic])
records = consumer.consume(len(methods), 60)
nodes = consumer.list_topics(topic, 60).brokers.values()
consumer.close()
seen = [json.loads(record.value())["id"] for record in records]
print(json.dumps({"seen": seen, "ports": [node.port for node in nodes]}))
