"""Serves POST /chat from naive.py, or from the module that AGENT names."""

import os

import uvicorn
from dotenv import load_dotenv

load_dotenv()
uvicorn.run(
    f"{os.environ.get('AGENT', 'naive')}:app",
    port=int(os.environ.get("PORT", "8410")),
    log_level="warning",
)
