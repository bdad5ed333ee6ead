"""Usage: visit.py keep|fresh PAUSE_MS METHOD URL...

Makes each request with httpx, and prints its status or "failed".
"""

import sys
import time

import httpx

reuse, pause, method, *urls = sys.argv[1:]
limits = httpx.Limits(max_keepalive_connections=1 if reuse == "keep" else 0)
headers = {"Authorization": "Bearer visitor"}
with httpx.Client(headers=headers, limits=limits, follow_redirects=True, timeout=60) as client:
    for url in urls:
        try:
            print(client.request(method, url).status_code, flush=True)
        except httpx.TransportError:
            print("failed", flush=True)
        time.sleep(int(pause) / 1000)
