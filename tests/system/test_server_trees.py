"""PostgreSQL and nginx, which are trees of processes, traced by their own user."""

import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import wait_until
from harness.attaching import attach, detach
from harness.formats import CACHE

FOLLOW = ["-x", "follow"]
NGINX_CONFIGURATION = """daemon off; worker_processes 3; pid nginx.pid; error_log stderr notice;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen unix:%s; location / { return 200 "$pid"; } }
}"""


@pytest.fixture(autouse=True)
def may_attach():
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > 0:
        pytest.skip("Yama forbids attaching to a process that is not a child")


def succeed(sandbox, *command):
    done = sandbox.run(*command)
    assert done.status == 0, done.stderr
    return done.stdout


def test_every_query_of_pgbench_is_counted(dowse_once, sandbox):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs or not (programs / "postgres").exists():
        pytest.skip("PostgreSQL is not installed")
    succeed(sandbox, programs / "initdb", "--no-sync", "-U", "tester", "data")
    settings = ["-c", "listen_addresses=", "-c", "fsync=off", "-c", "autovacuum=off"]
    server = sandbox.start(programs / "postgres", "-D", "data", "-k", sandbox.folder, *settings)
    server.wait_for("ready to accept connections")
    connection = ["-h", sandbox.folder, "-U", "tester"]
    # This session's backend is running before dowse comes.
    early = sandbox.start(programs / "psql", *connection, "-At", "postgres")
    early.send("SELECT 'connected';\n")
    early.wait_for("^connected$")

    script = """postgresql$target:::query-start { @["marker", copyinstr(arg0)] = count(); }
        pid$target::pg_parse_query:entry { @["function", copyinstr(arg0)] = count(); }"""
    tracer = attach(dowse_once, script, server.pid, flags=FOLLOW)
    early.send("VALUES('early');\n")
    early.wait_for("^early$")
    sandbox.write("query.sql", "VALUES(1)")
    transactions = 0
    for flags in (["-t", 200], ["-t", 10, "--connect"]):
        pgbench = [programs / "pgbench", *connection, "-n", "-f", "query.sql", "-c", 8, "-j", 2]
        report = succeed(sandbox, *pgbench, *flags, "postgres")
        transactions += int(re.search(r"actually processed: (\d+)", report)[1])

    assert transactions == 8 * 210
    counts = {"VALUES(1)": transactions, "VALUES('early');": 1}
    assert detach(tracer) == {
        (kind, query): count for kind in ("marker", "function") for query, count in counts.items()
    }
    assert tracer.stderr == ""
    early.finish()
    server.signal(signal.SIGINT)
    assert server.finish().status == 0


def fetch(path):
    """The pid of the worker that answers."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return int(connection.makefile().read().split()[-1])


def test_every_request_to_nginx_is_counted_through_a_reload(dowse_once, sandbox):
    installed = shutil.which("nginx", path=f"/usr/sbin:{os.environ['PATH']}:{CACHE}/bin")
    if not installed:
        pytest.skip("nginx is not installed")
    nginx = shutil.copy(installed, sandbox.folder)
    address = sandbox.folder / "nginx.sock"
    sandbox.write("nginx.conf", NGINX_CONFIGURATION % address)
    server = sandbox.start(nginx, "-e", "stderr", "-p", sandbox.folder, "-c", "nginx.conf")

    def count_in_log(text):
        return len(re.findall(text, server.stderr))

    wait_until(lambda: count_in_log(r"start worker process \d") == 3, "nginx to start")
    script = "pid$target::ngx_http_process_request:entry { @[pid] = count(); }"
    tracer = attach(dowse_once, script, server.pid, flags=FOLLOW)
    before = [fetch(address) for _ in range(50)]
    server.signal(signal.SIGHUP)
    wait_until(lambda: count_in_log("exited with code 0") == 3, "the old workers to end")
    after = [fetch(address) for _ in range(50)]

    assert not set(before) & set(after)
    assert detach(tracer) == {pid: (before + after).count(pid) for pid in before + after}
    assert tracer.stderr == ""
    assert fetch(address)
    server.signal(signal.SIGQUIT)
    assert server.finish().status == 0
