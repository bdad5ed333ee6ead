"""Runs what .env.example names until it is stopped: PostgreSQL, SQS and the scripted model."""

import contextlib
import glob
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from http.server import ThreadingHTTPServer

import boto3
import psycopg
from moto.server import ThreadedMotoServer
from scripted_model import Model

DATABASE_PORT, MODEL_PORT, SQS_PORT = 8411, 8412, 8413


@contextlib.contextmanager
def database() -> Iterator[None]:
    """A new cluster, which is removed afterwards."""
    # Debian and Ubuntu keep the server's programs off the PATH.
    places = os.get_exec_path() + glob.glob("/usr/lib/postgresql/*/bin")
    program = shutil.which("pg_ctl", path=os.pathsep.join(places))
    if not program:
        sys.exit("pg_ctl was not found; install PostgreSQL's server")
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def pg_ctl(*arguments: str) -> None:
            command = [program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        if user:
            shutil.chown(folder, user)
        pg_ctl("init", "-o", "--username=support --auth=trust --encoding=UTF8 --no-sync")
        pg_ctl("start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {DATABASE_PORT} -k ''")
        try:
            yield
        finally:
            pg_ctl("stop", "--mode=immediate")


def add_an_order() -> None:
    with psycopg.connect(f"postgresql://support@127.0.0.1:{DATABASE_PORT}/postgres") as connection:
        connection.execute("create table orders (id int primary key, item text, cents int)")
        connection.execute("insert into orders values (1042, 'kettle', 3900)")


def start_sqs() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    ThreadedMotoServer("127.0.0.1", SQS_PORT, verbose=False).start()
    session = boto3.Session("any", "any", region_name="eu-west-1")
    sqs = session.client("sqs", endpoint_url=f"http://127.0.0.1:{SQS_PORT}")
    sqs.create_queue(QueueName="refunds.fifo", Attributes={"FifoQueue": "true"})


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), database():
        add_an_order()
        start_sqs()
        model = ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Model)
        print('{"event":"started"}', file=sys.stderr)
        model.serve_forever()
