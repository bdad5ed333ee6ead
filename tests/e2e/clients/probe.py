"""Usage: probe.py CELLS.json. The Python twin of probe.js."""

import asyncio
import importlib
import json
import os
import sys
import time
from pathlib import Path


def describe(error):
    """What a handler can tell one error from another by."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else {}
    rpc_code = getattr(getattr(error, "error", None), "code", None)
    found = {
        "name": type(error).__name__,
        "status": getattr(getattr(error, "response", None), "status_code", None),
        "type": body.get("type"),
        "code": body.get("code") or (body.get("details") or {}).get("error_code") or rpc_code,
        "message": str(error),
    }
    return {key: value for key, value in found.items() if value is not None}


async def run(clients, cell, seen):
    url = cell.get("url") or os.environ.get(cell.get("env", ""))
    began = time.monotonic()
    try:
        await clients[cell["client"]]({**cell, "url": url}, seen)
    except Exception as error:
        seen["error"] = describe(error)
    seen["waiting"] = False
    if cell.get("timed"):
        seen["waited"] = time.monotonic() - began


async def main(file):
    plan = json.loads(Path(file).read_text())
    clients = importlib.import_module(plan["module"]).CLIENTS
    cells = plan["cells"]
    results = {cell["id"]: {"turns": [], "waiting": True} for cell in cells}
    tasks = [asyncio.create_task(run(clients, cell, results[cell["id"]])) for cell in cells]
    await asyncio.gather(*(t for t, c in zip(tasks, cells, strict=True) if not c.get("mayWait")))
    await asyncio.wait(tasks, timeout=plan["patience"])
    with open(f"{file}.out", "a") as out:
        print(json.dumps(results), file=out)
    # Cancelling the cells that still wait would only add their clean-up to the output.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
