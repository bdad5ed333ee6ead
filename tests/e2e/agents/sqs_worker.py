"""An SQS worker on boto3 that receives and deletes in batches, and releases what it cannot do."""

import json
import os
import urllib.request

import boto3

queue = boto3.resource("sqs").get_queue_by_name(QueueName=os.environ["QUEUE"])


def book(body):
    task = json.loads(body)
    headers = {"Idempotency-Key": task["id"]} if os.environ.get("KEYED") else {}
    request = urllib.request.Request(os.environ["CALENDAR_URL"] + "/events", body.encode(), headers)
    urllib.request.urlopen(request, timeout=20).close()


while True:
    done = []
    for message in queue.receive_messages(MaxNumberOfMessages=10, WaitTimeSeconds=20):
        try:
            book(message.body)
            done.append({"Id": str(len(done)), "ReceiptHandle": message.receipt_handle})
        except (OSError, ValueError) as error:
            print("released:", error, flush=True)
            message.change_visibility(VisibilityTimeout=0)
    if done:
        queue.delete_messages(Entries=done)
