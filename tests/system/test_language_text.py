"""Scripts as people save, paste and generate them; libraries; and the compiler's limits."""

import pytest

CLEAN = """#!/usr/bin/dowse -s
/* “Déjà vu”, it's called. */
#pragma D option quiet
BEGIN
/pid != 0/
{
    printf("%s|%d\\n", "naïve\u00a0→ “x”", 1 + \\
        2); // ‘done’
    exit(0);
}
"""
RESULT = "naïve\u00a0→ “x”|3\n"


def run_file(dowse, content, *flags):
    dowse.sandbox.write("script.d", content)
    return dowse.run(*flags, "-s", "script.d")


@pytest.mark.parametrize("flags", [[], ["-C"]], ids=["plain", "preprocessed"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip("\n"),
        CLEAN.replace("    ", "\u00a0" * 4).replace("D option ", "D\u00a0option\u00a0"),
        CLEAN.replace("BEGIN\n", "BEGIN\u00a0\u200b"),
        CLEAN.replace("#pragma D option quiet\n", "") + "#pragma D option quiet /* last */",
    ],
    ids=["clean", "crlf", "bom", "no_newline", "no_break", "invisible", "pragma_last"],
)
def test_saved_form_changes_nothing(dowse_once, text, flags):
    result = run_file(dowse_once, text.encode(), *flags)
    assert (result.status, result.stdout.rstrip("\n") + "\n", result.stderr) == (0, RESULT, "")


@pytest.mark.parametrize(
    "content, cause",
    [
        ("BEGIN { trace(“hello”); }".encode(), "curly quote"),
        ("BEGIN { trace(‘h’); }".encode(), "curly quote"),
        ('BEGIN { trace("hello”); }'.encode(), "curly quote"),
        (b"BEGIN { trace(\x93hello\x94); }", "curly quote"),
        ("BEGIN { self–>x = 1; }".encode(), "dash"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-be"), "UTF-16"),
        (b"\x7fELF\x02\x01\x01\x00\x00", "not a text file"),
    ],
    ids=["double", "single", "closing", "windows", "dash", "utf16", "utf16_bare", "binary"],
)
@pytest.mark.parametrize("flags", [[], ["-C"]], ids=["plain", "preprocessed"])
def test_wrong_characters_are_named(dowse_once, content, cause, flags):
    result = run_file(dowse_once, content, *flags)
    assert result.status == 1 and cause in result.stderr


def test_column_counts_characters_and_lines_follow_the_preprocessor(dowse_once):
    dowse_once.sandbox.write("defs.h", "\n\ntypedef int count_t;\n")
    script = '#include "defs.h"\r\n\r\nBEGIN { s = "é→"; trace(nonesuch); }\r\n'
    assert "script.d:3:25: " in run_file(dowse_once, script.encode(), "-C").stderr


def test_libraries_load_after_those_they_depend_on(dowse_once):
    write = dowse_once.sandbox.write
    write("a.d", "#pragma D depends_on library b.d\ninline int DOUBLE = BASE * 2;\n")
    write("b.d", "#pragma D depends_on library errno.d\ninline int BASE = ENOENT + 19;\n")
    write("c.d", "#pragma D depends_on provider nonesuch\nthis is never parsed\n")
    write("d.d", "#pragma D depends_on library c.d\nnor is this\n")
    script = 'BEGIN { printf("%d\\n", DOUBLE); exit(0); }'
    assert dowse_once.run("-q", "-L", ".", "-n", script).stdout.split() == ["42"]

    write("b.d", "#pragma D depends_on library a.d\n")
    assert "depends on this one" in dowse_once.run("-L", ".", "-n", script).stderr


def body(statements):
    return f'BEGIN {{ x = 1; {statements}; printf("%d\\n", x); exit(0); }}'


LARGE = {
    "parentheses": (body("x = " + "(" * 999 + "2" + ")" * 999), 2),
    "operands": (body("x = " + "x + (" * 990 + "x" + ")" * 990), 991),
    "calls": (body("x = strlen(" + 'strjoin("", ' * 900 + '"abc"' + ")" * 901), 3),
    "blocks": (body("if (x) {" * 990 + "x = 4" + "}" * 990), 4),
    "sum": (body("x = x" + " + x" * 20000), 20001),
    "alternatives": (body("x = x == 0" + " || x == 0" * 20000), 0),
    "else_if": (body("if (!x) x = 0;" + "else if (x == 2) x = 0;" * 5000 + "else x = 5"), 5),
    "clauses": ("BEGIN { n++; }" * 10000 + body("x = n"), 10000),
}


@pytest.mark.parametrize("name", LARGE)
def test_script_within_the_limits_runs(dowse, name):
    script, expected = LARGE[name]
    result = run_file(dowse, script, "-q")
    assert (result.status, result.stdout.split()) == (0, [str(expected)]), result.stderr


TOO_LARGE = {
    "size": body("") + " " * (4 << 20),
    "parentheses": body("x = " + "(" * 1001 + "2" + ")" * 1001),
    "prefixes": body("-~" * 100000 + "x"),
    "subscripts": body("x" + "[0]" * 100000),
    "assignments": body("x = " * 100000 + "1"),
    "blocks": body("{" * 100000),
    "at_the_end": "BEGIN { }" * 400000 + body("(" * 2000),
    "pointers": "int " + "*" * 100000 + "p;",
    "structs": "struct {" * 100000,
    "doubling_inlines": "inline int a0 = pid;"
    + "".join(f"inline int a{n + 1} = a{n} + a{n};" for n in range(64))
    + body("x = a64"),
    "chained_inlines": "inline int a0 = pid;"
    + "".join(f"inline int a{n + 1} = a{n} + 1;" for n in range(20000)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_script_past_a_limit_is_refused(dowse_once, name):
    result = run_file(dowse_once, TOO_LARGE[name], "-e")
    assert result.status == 1 and "limit" in result.stderr
    assert len(result.stderr) < 1000


@pytest.mark.parametrize(
    "line, body, flags, is_quiet",
    [
        ("#!/usr/sbin/dtrace -qCs", "trace(7);", [], True),
        ("#!/usr/bin/env -S dowse -C -D N=7 -q -s", "trace(N);", [], True),
        ("#!/usr/sbin/dtrace -qCs", "trace(7);", ["-xquiet=off"], False),
        ("#!/usr/sbin/dtrace -qCs", "", [], False),
        ("#!/usr/bin/other -q", "trace(7);", ["-C"], False),
    ],
)
def test_flags_on_the_first_line_count(dowse_once, sandbox, line, body, flags, is_quiet):
    script = sandbox.write("flags.d", f"{line}\n#define END exit(0)\nBEGIN {{ {body} END; }}\n")
    result = dowse_once.run(*flags, "-s", script)
    assert result.status == 0, result.stderr
    assert result.stdout.strip() == "7" if is_quiet else ":BEGIN" in result.stdout
