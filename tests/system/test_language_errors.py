"""Each mistake in a script is refused with its tag, at the place where it was made."""

import re
from pathlib import Path

import pytest

TAGS = Path(__file__).parents[2] / "src/lang/tags.def"
BITS = "struct b { int f : 3; } v;"
PAIR = "struct p { int x; int y; } v; struct q { int z; char *s; };"
XLATE = PAIR + "translator struct q < int n > { z = n; };"

# A tag, then the body of a clause or a whole script. § marks where the caret must point.
STATEMENTS = [
    ("ACT_SPEC", "speculate(1); §raise(9);"),
    ("ADDROF_LVAL", "trace(&§1);"),
    ("ADDROF_VAR", "x = 1; trace(&§x);"),
    ("AGG_COMM", "commit(1); @a §= count();"),
    ("AGG_FUNC", "@a = §1;"),
    ("AGG_MDIM", "@a[1]§[2] = count();"),
    ("AGG_NULL", "@a = count(); §@a;"),
    ("AGG_REDEF", "@a = count(); @a = §sum(1);"),
    ("AGG_SCALAR", '@a = max(§"x");'),
    ("AGG_SPEC", "speculate(1); @a §= count();"),
    ("ALLOCA_INCOMPAT", "p = (char *)alloca(1); §p = (char *)64;"),
    ("ALLOCA_SIZE", "alloca(§1 << 30);"),
    ("ARGS_IDX", "trace(§args[0]);"),
    ("ARR_BADREF", "x = 1; x§[0] = 1;"),
    ("ARR_LOCAL", "§this->a[1] = 1;"),
    ("CAST_INVAL", "trace(§(double)probename);"),
    ("CG_DYN", "§curpsinfo;"),
    ("CG_EXPR", "x = §count();"),
    ("CHR_NL", "x = §'a;"),
    ("CHR_NULL", "x = §'';"),
    ("CHR_OFLOW", "x = §'too many bytes';"),
    ("CLEAR_AGGARG", "clear(§1);"),
    ("COMM_DREC", "trace(1); §commit(1);"),
    ("DECL_CHARATTR", "x = (§long char)1;"),
    ("DECL_COMBO", "x = (int §char)1;"),
    ("DECL_LONGINT", "x = (§long float *)1;"),
    ("DECL_SIGNINT", "x = (§unsigned double *)1;"),
    ("DECL_VOIDATTR", "x = (§short void *)1;"),
    ("DEREF_FUNC", "*(int (*)())§arg0;"),
    ("DEREF_NONPTR", "trace(*§arg0);"),
    ("DEREF_VOID", "trace(*§alloca(1));"),
    ("DESTRUCTIVE", '§system("true");'),
    ("DIV_ZERO", "x = 1 % (§2 - 2);"),
    ("DREC_COMM", "commit(1); §trace(1);"),
    ("EXIT_SPEC", "speculate(1); §exit(0);"),
    ("FREOPEN_INVALID", 'freopen(§".");'),
    ("FUNC_IDENT", "§self->f();"),
    ("FUNC_UNDEF", "§nonesuch();"),
    ("FUNC_UNDEF", "§user_stack(1);"),
    ("FUNC_UNDEF", "§panic();"),
    ("IDENT_BADREF", "a[1] = 1; trace(§a);"),
    ("IDENT_UNDEF", "x = §x + 1;"),
    ("IDENT_UNDEF", "printa(§@never);"),
    ("INT_DIGIT", "x = §09;"),
    ("INT_OFLOW", "x = §18446744073709551616;"),
    ("KEY_TYPE", "@a[§exit(0)] = count();"),
    ("LIMIT", "§a[1, 2, 3, 4, 5, 6, 7, 8, 9] = 1;"),
    ("LLQUANT_FACTORTYPE", "@a = llquantize(1, §pid, 0, 2, 10);"),
    ("LLQUANT_FACTORVAL", "@a = llquantize(1, §1, 0, 2, 10);"),
    ("LLQUANT_HMAGTYPE", "@a = llquantize(1, 10, 0, §pid, 10);"),
    ("LLQUANT_HMAGVAL", "@a = §llquantize(1, 10, 0, 18, 10);"),
    ("LLQUANT_LMAGTYPE", "@a = llquantize(1, 10, §pid, 2, 10);"),
    ("LLQUANT_LMAGVAL", "@a = llquantize(1, 10, §-1, 2, 10);"),
    ("LLQUANT_MATCHFACTOR", "@a = llquantize(1, 2, 0, 2, 2); @a = §llquantize(1, 4, 0, 2, 2);"),
    ("LLQUANT_MATCHHMAG", "@a = llquantize(1, 2, 0, 2, 2); @a = §llquantize(1, 2, 0, 3, 2);"),
    ("LLQUANT_MATCHLMAG", "@a = llquantize(1, 2, 0, 2, 2); @a = §llquantize(1, 2, 1, 2, 2);"),
    ("LLQUANT_MATCHSTEPS", "@a = llquantize(1, 2, 0, 2, 2); @a = §llquantize(1, 2, 0, 2, 4);"),
    ("LLQUANT_STEPTYPE", "@a = llquantize(1, 10, 0, 2, §0);"),
    ("LLQUANT_STEPVAL", "@a = §llquantize(1, 10, 0, 2, 7);"),
    ("LQUANT_BASETYPE", "@a = lquantize(1, §pid, 9);"),
    ("LQUANT_BASEVAL", "@a = lquantize(1, §-5000000000, 9);"),
    ("LQUANT_LIMTYPE", "@a = lquantize(1, 0, §pid);"),
    ("LQUANT_LIMVAL", "@a = lquantize(1, 0, §5000000000);"),
    ("LQUANT_MATCHBASE", "@a = lquantize(1, 0, 8); @a = §lquantize(1, 1, 9);"),
    ("LQUANT_MATCHLIM", "@a = lquantize(1, 0, 8); @a = §lquantize(1, 0, 9);"),
    ("LQUANT_MATCHSTEP", "@a = lquantize(1, 0, 8); @a = §lquantize(1, 0, 8, 2);"),
    ("LQUANT_MISMATCH", "@a = §lquantize(1, 5, 5);"),
    ("LQUANT_STEPLARGE", "@a = §lquantize(1, 0, 5, 6);"),
    ("LQUANT_STEPSMALL", "@a = §lquantize(1, 0, 70000);"),
    ("LQUANT_STEPTYPE", "@a = lquantize(1, 0, 5, §0);"),
    ("LQUANT_STEPVAL", "@a = lquantize(1, 0, 900000, §70000);"),
    ("MACRO_UNDEF", "trace(§$1);"),
    ("NORMALIZE_AGGARG", "normalize(§1, 2);"),
    ("OFFSETOF_TYPE", "trace(§offsetof(int, x));"),
    ("OP_ACT", "x = pid ? §exit(0) : exit(1);"),
    ("OP_ARITH", 'x = 2 §* "a";'),
    ("OP_INCOMPAT", 'x = 1; x §= "a";'),
    ("OP_INCOMPAT", "trace(execname §== 1);"),
    ("OP_INCOMPLETE", "trace(((struct nonesuch *)arg0)->§x);"),
    ("OP_INT", 'x = §~"a";'),
    ("OP_LVAL", "(§pid + 1)++;"),
    ("OP_PTR", "trace(arg0->§x);"),
    ("OP_SCALAR", "while (§execname) {}"),
    ("OP_SOU", "trace(arg0.§x);"),
    ("OP_VFPTR", "p = alloca(1); p§++;"),
    ("OP_WRITE", "§timestamp = 0;"),
    ("PRINTA_AGGARG", 'printa("%@d", §1);'),
    ("PRINTA_AGGKEY", "@a = count(); @b[1] = count(); printa(@a, §@b);"),
    ("PRINTA_AGGPROTO", '@a[""] = count(); @b[1] = count(); printa(@a, §@b);'),
    ("PRINTA_PROTO", '§printa("%@d");'),
    ("PRINTF_AGG_CONV", 'printf(§"%@d", 1);'),
    ("PRINTF_ARG_EXTRA", 'printf("%d", 1, §2);'),
    ("PRINTF_ARG_FMT", "printf(§execname);"),
    ("PRINTF_ARG_PROTO", 'printf(§"%d %d", 1);'),
    ("PRINTF_ARG_TYPE", 'printf("%s", §arg0);'),
    ("PRINTF_ARG_TYPE", '@a[1] = count(); printa(§"%s %@d", @a);'),
    ("PRINTF_DYN_PROTO", 'printf(§"%*d");'),
    ("PRINTF_DYN_TYPE", 'printf("%*d", §"", 1);'),
    ("PRINTF_FMT_EMPTY", 'printf(§"");'),
    ("PRINT_SIZE", "print(§alloca(1));"),
    ("PROTO_ARG", "strlen(§5);"),
    ("PROTO_ARG", 'a[1] = 1; a[§"k"] = 2;'),
    ("PROTO_ARG", '@a[1] = count(); @a[§"k"] = count();'),
    ("PROTO_LEN", '§substr("a");'),
    ("PROTO_LEN", "@a[1] = count(); §@a = count();"),
    ("SIZEOF_TYPE", "trace(§sizeof(void));"),
    ("SPEC_COMM", "commit(1); §speculate(1);"),
    ("SPEC_DREC", "trace(1); §speculate(1);"),
    ("SPEC_SPEC", "speculate(1); §speculate(2);"),
    ("STACK_SIZE", "stack(§0);"),
    ("STRINGOF_TYPE", "stringof(§exit(0));"),
    ("STR_NL", 'trace(§"a);'),
    ("SYNTAX", "x = 1 §y = 2;"),
    ("SYNTAX", "x = §1.5x;"),
    ("SYNTAX", "§int x;"),
    ("SYNTAX", "§break;"),
    ("SYNTAX", "x = 1; §else { }"),
    ("SYNTAX", "x = (§nonesuch_t *)arg0;"),
    ("SYNTAX", 'printf(§"%y");'),
    ("SYNTAX", "§/* never closed"),
    ("TRACEMEM_ADDR", "tracemem(§exit(0), 1);"),
    ("TRACEMEM_SIZE", "tracemem(arg0, §arg1);"),
    ("TRACE_DYN", "@a = count(); trace(§@a);"),
    ("TRACE_VOID", "trace(§exit(0));"),
    ("TRUNC_AGGARG", "trunc(§1);"),
    ("TYPE_MEMBER", "trace(entry->§arg6);"),
    ("USTACK_FRAMES", "ustack(§arg0);"),
    ("USTACK_STRSIZE", "ustack(1, §-1);"),
    ("VAR_UNDEF", '§s += "a";'),
]

SCRIPTS = [
    ("ADDROF_BITFIELD", BITS + "BEGIN { trace(&§v.f); }"),
    ("ARGS_NONE", "inline int first = §args[0];"),
    ("ARR_BOUNDS", "int a[2]; BEGIN { a[§2] = 1; }"),
    ("DECL_ARRBIG", "int a§[5000000000];"),
    ("DECL_ARRNULL", "int §a[];"),
    ("DECL_ARRSUB", "int a[§pid];"),
    ("DECL_BADCLASS", "§static int x;"),
    ("DECL_BFCONST", "struct s { int §f : 0; };"),
    ("DECL_BFSIZE", "struct s { char §f : 9; };"),
    ("DECL_BFTYPE", "struct s { int *§f : 1; };"),
    ("DECL_CLASS", "self §this int x;"),
    ("DECL_DYNOBJ", "struct s { int §a[string]; };"),
    ("DECL_ENCONST", "enum e { A = §pid };"),
    ("DECL_ENOFLOW", "enum e { A = 2147483647, §B };"),
    ("DECL_IDRED", "int x; long §x;"),
    ("DECL_IDRED", "int §pid;"),
    ("DECL_IDRED", "struct s { int x, §x; };"),
    ("DECL_INCOMPLETE", "struct s { struct s §inner; };"),
    ("DECL_LOCASSC", "this int §a[int];"),
    ("DECL_PARMCLASS", "int f(§self int);"),
    ("DECL_PROTO_NAME", "int f(void §v);"),
    ("DECL_PROTO_TYPE", "int a[void§];"),
    ("DECL_PROTO_VARARGS", "int a[int, §...];"),
    ("DECL_PROTO_VOID", "int f(void§, int);"),
    ("DECL_SCOPE", "int §a`b;"),
    ("DECL_TYPERED", "struct s { §struct s { int x; } y; };"),
    ("DECL_USELESS", "§int;"),
    ("DECL_VOIDOBJ", "void §v;"),
    ("EMPTY", "/* nothing */"),
    ("ENCODING", "BEGIN \0"),
    ("ENTRY_PROBE", "§BEGIN { trace(entry->arg0); }"),
    ("IDENT_UNDEF", "BEGIN /§unset/ { trace(other); }"),
    ("IDENT_UNDEF", "BEGIN /set/ { set = 1; trace(§other); }"),
    ("OFFSETOF_BITFIELD", BITS + "BEGIN { trace(§offsetof(struct b, f)); }"),
    ("OP_ARRFUN", "int a[2], b[2]; BEGIN { a §= b; }"),
    ("PDESC_INVAL", "§a:b:c:d:e { }"),
    ("PDESC_ZERO", "BEGIN, §nonesuch { }"),
    ("PRAGCTL_INVAL", "§#define A 1"),
    ("PRAGERR", "§#pragma D error stop"),
    ("PRAGMA_DEPEND", "§#pragma D depends_on provider nonesuch"),
    ("PRAGMA_INVAL", "§#pragma D nonesuch"),
    ("PRAGMA_MALFORM", "§#pragma D option strsize = 8"),
    ("PRAGMA_OPTSET", "§#pragma D option strsize=lots"),
    ("PRAGMA_UNUSED", '§#pragma D binding "1.0" nonesuch\nBEGIN { }'),
    ("PRED_SCALAR", "BEGIN /§execname/ { }"),
    ("SIZEOF_BITFIELD", BITS + "BEGIN { trace(sizeof(§v.f)); }"),
    ("SYNTAX", "int x §= 1;"),
    ("SYNTAX", "BEGIN §}"),
    ("TYPE_MEMBER", PAIR + "BEGIN { v.§z = 1; }"),
    ("XLATE_INCOMPAT", PAIR + "translator struct q < int n > { s = §n; };"),
    ("XLATE_MEMB", PAIR + "translator struct q < int n > { §w = n; };"),
    ("XLATE_NOCONV", XLATE + "BEGIN { trace(xlate < struct q > (1).§s); }"),
    ("XLATE_NONE", XLATE + "BEGIN { trace(§xlate < struct q > (v).z); }"),
    ("XLATE_REDECL", XLATE + "translator §struct q < int m > { };"),
    ("XLATE_SOU", "translator §int < int n > { };"),
]

CASES = [(tag, f"BEGIN {{ {body} }}") for tag, body in STATEMENTS] + SCRIPTS


@pytest.mark.parametrize("tag, marked", CASES, ids=[tag for tag, _ in CASES])
def test_mistake_has_its_tag_and_place(dowse_once, tag, marked):
    dowse_once.sandbox.write("bad.d", marked.replace("§", "") + "\n")
    result = dowse_once.run("-e", "-x", "errtags", "-s", "bad.d")

    place = f"bad.d:1:{marked.index('§') + 1}: " if "§" in marked else ""
    assert (result.status, result.stdout) == (1, "")
    assert result.stderr.startswith(f"dowse: {place}[D_{tag}] ")


def test_unused_argument_is_refused_unless_permitted(dowse_once):
    command = ["-e", "-x", "errtags", "-n", "BEGIN { trace($1); }", "1", "2"]
    assert "[D_MACRO_UNUSED]" in dowse_once.run(*command).stderr
    assert dowse_once.run("-x", "argref", *command).status == 0


def test_every_tag_has_a_case():
    """But for those that need a traced program, an argument or a failure of the system."""
    tags = set(re.findall(r"^TAG\((\w+)\)", TAGS.read_text(), re.M))
    in_kernel_tests = {"ATTR_MIN", "SYM_NOTYPES"}
    untried = tags - {tag for tag, _ in CASES} - in_kernel_tests
    assert untried == {"ARGS_TYPE", "IDENT_AMBIG", "MACRO_UNUSED", "UNKNOWN"}


@pytest.mark.parametrize(
    "script, suggestion",
    [
        ("BEGIN { trace(timestmap); }", "timestamp"),
        ("BEGIN { total = 1; trace(totl); }", "total"),
        ("BEGIN { self->start = 1; trace(start); }", "self->start"),
        ("BEGIN { self->start = 1; } END /self->strat/ { }", "start"),
        ('BEGIN { prinft("x"); }', "printf"),
        ("BEGIN { trace(copyinstring(arg0)); }", "copyinstr"),
        ("BEGIN { @a = quantise(1); }", "quantize"),
        ("BEGIN { @a = hist(1); }", "quantize"),
        ("BEGIN { @a[comm] = count(); }", "execname"),
        ("BEGIN { @calls = count(); printa(@cals); }", "calls"),
        ("BEGIN { trace((uint46_t)1); }", "uint64_t"),
        ("struct s { int length; } v; BEGIN { v.lenght = 1; }", "length"),
    ],
)
def test_unknown_name_gets_a_near_one(dowse_once, script, suggestion):
    first_line = dowse_once.run("-e", "-n", script).stderr.splitlines()[0]
    assert suggestion in first_line.partition("did you mean")[2]
