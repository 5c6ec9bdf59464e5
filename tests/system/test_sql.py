"""Results as tables: -x oformat=sqlite, and the named columns of JSON lines."""

import json
import os
import pty
import re
import shlex
import shutil
import signal
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from harness import ROOT, wait_until
from harness.foreign import write_shop
from harness.formats import json_lines, run_reader

INJECTION = "x'); DROP TABLE problems; -- \" é"


@pytest.fixture
def stacks(build):
    return build("hazards/stacks.c")


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return database.execute(sql).fetchall()


def write_database(dowse, *arguments):
    done = dowse.run(*arguments, "-xoformat=sqlite", "-o", "run.db")
    assert done.status == 0, done.stderr
    assert [path.name for path in dowse.sandbox.folder.glob("run.db*")] == ["run.db"]
    return dowse.sandbox.folder / "run.db"


def test_each_event_has_a_table_of_named_values(dowse_once, stacks):
    script = """pid$target::deep:entry { printf("levels=%d pid=%d", arg0, -1); }
        pid$target::deep:entry /arg0 == 3/ { trace("three"); }
        stacks$target:::inside { ustack(1); }"""
    before = time.time_ns()
    path = write_database(dowse_once, "-n", script, "-c", f"{stacks} thread")
    named = query(path, 'SELECT levels, pid_, text FROM "deep:entry" WHERE field0 IS NULL')
    assert named == [(n, -1, f"levels={n} pid=-1") for n in range(10, 0, -1)]
    assert query(path, 'SELECT field0 FROM "deep:entry" WHERE levels IS NULL') == [("three",)]
    ((stack, when, host, function),) = query(
        path,
        'SELECT stack, walltimestamp, host, function FROM "stacks:inside" '
        "JOIN probes ON id = probe",
    )
    assert re.fullmatch(r"stacks`leaf\S*\n", stack) and before < when < time.time_ns()
    assert (host, function) == (socket.gethostname(), "leaf")


def test_an_empty_clause_stores_the_arguments(dowse_once, stacks):
    path = write_database(dowse_once, "-n", "pid$target::deep:entry", "-c", f"{stacks} thread")
    assert query(path, 'SELECT sum(levels) FROM "deep:entry"') == [(55,)]


def test_an_empty_clause_stores_the_arguments_when_a_pragma_chooses_sqlite(dowse_once, stacks):
    script = "#pragma D option oformat=sqlite\npid$target::deep:entry"
    assert dowse_once.run("-o", "run.db", "-n", script, "-c", f"{stacks} thread").status == 0
    path = dowse_once.sandbox.folder / "run.db"
    assert query(path, 'SELECT sum(levels) FROM "deep:entry"') == [(55,)]


def test_each_aggregation_has_a_table(dowse_once):
    script = """BEGIN { for (i = 1; i <= 100; i++) {
        @["n", i % 2] = count(); @sizes = quantize(i / 30);
        @all = percentiles(i); @wide = sum(1LL << 62); @WIDE = max(i); } printa(@); exit(0); }
        END { @["n", 1] = count(); printa(@); trace(*(int *)0); } END /0/ { @never[1] = count(); }
        END { @["n", 1] = count(); printa(@); @empty[1] = count(); trunc(@empty); }"""
    path = write_database(dowse_once, "-qn", script)
    rows = query(path, 'SELECT key0, key1, count(DISTINCT timestamp) FROM "@" GROUP BY 1, 2')
    assert rows == [("n", 0, 2), ("n", 1, 2)]
    sizes = query(path, 'SELECT timestamp, min, max, count FROM "@sizes"')
    assert sizes == [(None, 0, 0, 29), (None, 1, 1, 30), (None, 2, 3, 41)]
    assert query(path, 'SELECT count, min, p50, p99, max FROM "@all"') == [(100, 1, 50, 99, 100)]
    assert query(path, 'SELECT value FROM "@wide"') == [(str(100 << 62),)]
    assert query(path, 'SELECT value FROM "@WIDE_"') == [(100,)]
    assert query(path, 'SELECT key0, value FROM "@empty"') == []
    assert query(path, "SELECT type, count FROM problems") == [("error", 1)]


def test_text_stays_data_and_numbers_stay_exact(dowse_once):
    script = f"""BEGIN {{ printf("select=%s from=%s", {json.dumps(INJECTION, ensure_ascii=False)},
        "\\377a"); trace((uint64_t)-1); trace("007"); tracemem("ab", 2); ftruncate(); exit(0); }}"""
    write_database(dowse_once, "-n", script)
    path = write_database(dowse_once, "-n", script)  # It replaces the file.
    assert query(path, 'SELECT "select", "from", field2, field3, field4 FROM "dtrace:BEGIN"') == [
        (INJECTION, b"\xffa", str(2**64 - 1), "007", b"ab")
    ]
    assert query(path, "SELECT * FROM problems") == []


def test_a_function_s_name_stays_a_name(dowse_once, build, sandbox):
    program = shutil.copy(build("hazards/stacks.c", flags=["-g0"]), sandbox.folder)
    renames = ["--redefine-sym", 'leaf=zz"(a);--', "--redefine-sym", "middle=sqlite_zz"]
    assert sandbox.run("objcopy", *renames, program, "renamed").status == 0
    script = "pid$target:a.out:*zz*:entry { trace(1); }"
    path = write_database(dowse_once, "-n", script, "-c", "./renamed thread")
    assert query(path, 'SELECT field0 FROM "zz""(a);--:entry"') == [(1,)]
    assert query(path, 'SELECT field0 FROM "_sqlite_zz:entry"') == [(1,)]


def test_a_database_is_readable_while_tracing_and_after_sigkill(dowse_once, sandbox):
    script = 'BEGIN { printf("n=%d", 7); }'
    tracer = dowse_once.start("-xoformat=sqlite", "-o", "run.db", "-n", script)
    path = sandbox.folder / "run.db"

    def has_row():
        try:
            return (sandbox.folder / "run.db-wal").exists() and query(
                path, 'SELECT n FROM "dtrace:BEGIN"'
            )
        except sqlite3.OperationalError:
            return False

    wait_until(has_row, "the row")
    tracer.signal(signal.SIGKILL)
    tracer.finish()
    assert query(path, 'SELECT n FROM "dtrace:BEGIN"') == [(7,)]


def test_a_pipe_gets_a_whole_database(dowse_once, sandbox):
    script = "BEGIN { @ = sum(5); exit(0); }"
    done = sandbox.run("sh", "-c", f"{dowse_once.path} -qxoformat=sqlite -n '{script}' | cat >db")
    assert (done.status, done.stderr) == (0, "")
    assert query(sandbox.folder / "db", 'SELECT value FROM "@"') == [(5,)]


def test_a_database_that_cannot_grow_is_an_error(dowse_once, sandbox):
    script = "BEGIN { for (i = 0; i < 9000; i++) @[i] = count(); exit(0); }"
    folder = sandbox.folder / "locked"
    folder.mkdir()
    (folder / "run.db").touch()
    (folder / "run.db").chmod(0o666)
    folder.chmod(0o555)
    done = dowse_once.run("-qxoformat=sqlite", "-o", "locked/run.db", "-n", script)
    folder.chmod(0o755)
    assert done.status == 1 and "cannot write the results" in done.stderr


@pytest.mark.parametrize("oformat", ["sqlite", "pprof"])
def test_a_binary_format_is_not_written_to_a_terminal(dowse_once, oformat):
    ours, theirs = pty.openpty()
    done = dowse_once.start(f"-xoformat={oformat}", "-n", "BEGIN {}", stdout=theirs).finish()
    os.close(ours)
    os.close(theirs)
    assert done.status == 1 and "name a file with -o" in done.stderr


def test_another_tracer_s_events_become_columns(dowse_once, sandbox):
    write_shop(sandbox)
    path = write_database(dowse_once, "replay", "trace")
    lines = map(json.loads, dowse_once.run("replay", "trace", "-xoformat=json").stdout.splitlines())
    sales = [line for line in lines if line.get("event") == "shop:sale"]
    assert [sale["paid_label"] for sale in sales] == ["CASH", "CARD"]
    for sale in sales:
        place = sale["actions"][0]["fields"]["place"]
        assert (sale["place_x"], sale["place_y"]) == (place["x"], place["y"])
    rows = query(path, 'SELECT paid, price, place_y ->> 1 FROM "shop:sale"')
    assert rows == [(sale["paid"], sale["price"], sale["place_y"][1]) for sale in sales]


def test_a_trace_event_has_the_same_columns_live_and_on_replay(dowse_once, build, stage):
    program = build(
        "events/fire.c", "events/elsewhere.c", flags=stage.library_flags("dowse-tracepoint")
    )
    probe, sql = "store$target:::put", 'SELECT key, size, text FROM "store:put"'
    live = query(write_database(dowse_once, "-n", probe, "-c", program), sql)
    assert live[0] == ("apple", 42, "key=apple size=42")
    assert dowse_once.run("record", "-o", "trace", "-n", probe, "-c", program).status == 0
    assert query(write_database(dowse_once, "replay", "trace"), sql) == live
    assert [line["key"] for line in json_lines(dowse_once, probe, program)] == [r[0] for r in live]


def test_json_lines_carry_the_host_and_flat_fields(dowse_once):
    script = """BEGIN { printf("Type=%d path: %s", 1, "/a"); trace(2);
        @["k", 3] = count(); exit(0); }"""
    record, row = json_lines(dowse_once, script)
    assert record["host"] == row["host"] == socket.gethostname()
    assert (record["type"], record["event"]) == ("record", "dtrace:BEGIN")
    assert (record["Type_"], record["path"], record["field2"]) == (1, "/a", 2)
    assert (row["key0"], row["key1"], row["keys"]) == ("k", 3, ["k", 3])


def test_a_replay_gives_the_host_and_the_dates_of_the_recording(dowse_once, stacks):
    probe = "pid$target::leaf:entry"
    before = time.time_ns()
    assert dowse_once.run("record", "-otrace", "-n", probe, "-c", f"{stacks} deep").status == 0
    after = time.time_ns()
    for script in [], ["-n", probe + "{ trace(arg0); }"]:
        line = json.loads(dowse_once.run("replay", "trace", "-xoformat=json", *script).stdout)
        assert line["host"] == socket.gethostname() and before < line["walltimestamp"] < after


def test_the_documented_queries_run_over_several_hosts(dowse_once, sandbox, stacks):
    page = (ROOT / "docs/sql.md").read_text()
    script = shlex.split(re.search(r"```sh\n(.*?)```", page, re.S)[1])[-1]
    for host, route in ("web1", "deep"), ("web2", "thread"):
        flags = ["-qxoformat=json", f"-xhost={host}", "-o", f"{host}.jsonl"]
        assert dowse_once.run(*flags, "-n", script, "-c", f"{stacks} {route}").status == 0
    answers = [
        run_reader(sandbox, "duckdb", "-csv", "-noheader", stdin=sql, cure="put it on PATH")
        for sql in re.findall(r"```sql\n(.*?)```", page, re.S)
    ]
    assert answers == ["web1,60,60\nweb2,10,10\n", "deep,70\n"]
