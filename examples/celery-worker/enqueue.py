"""Sends the ticket on standard input as a task, the way that the real producer does."""

import json
import os
import sys

from celery import Celery

Celery(broker=os.environ["BROKER_URL"]).send_task("triage", args=[json.load(sys.stdin)])
