"""Loaded into a Python agent, to keep the same notes as witness.cjs does for Node."""

import atexit
import json
import os
import re
import sys
import threading
import time

del os.environ["PYTHONPATH"]

began = time.monotonic()
task = re.search(r"sq-\w+-\d+", " ".join(sys.orig_argv))
exit_code = 0


def note(kind, **rest):
    with open(os.environ["WITNESS_FILE"], "a") as file:
        print(json.dumps({"reference": task and task[0], "kind": kind, **rest}), file=file)


def exit_noted(code=0, original=sys.exit):
    global exit_code
    exit_code = code or 0
    original(code)


def note_end():
    crashed = hasattr(sys, "last_value")
    code = 1 if crashed else exit_code
    note("exited", code=code, crashed=crashed, seconds=time.monotonic() - began)


note("started")
overdue = threading.Timer(float(os.environ["WITNESS_PATIENCE"]), note, ["overdue"])
overdue.daemon = True
overdue.start()
sys.exit = exit_noted
atexit.register(note_end)
