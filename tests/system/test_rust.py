"""Rust's names, arguments, results and collections, in debug and optimised builds."""

import re
import shutil

import pytest

from harness import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")

SCRIPT = """
    pid$target:a.out:shop::Cart::add:entry
    { printf("=%d %d %d %.1f=", args->self->total, args->count, args->is_gift, args->weight); }
    pid$target:a.out:shop::Cart::add:return { printf("=%d=", args[1]); }
    pid$target:a.out:shop::Cart::price:entry { printf("=%d=", args->factor); }
    pid$target:a.out:shop::label:entry { printf("=%s %d=", args->name, args->width); }
    pid$target:a.out:shop::label:return { printf("=%s=", stringof(args[1])); }
    pid$target:a.out:shop::consume:entry { printf("=%s %s=", args->text, stringof(args->other)); }
    pid$target:a.out:shop::total:entry
    {
        printf("=%d %d ", args->prices.length, args->prices.data_ptr[2]);
        printf("%d %d=", args->more->length, args->more->data_ptr[1]);
    }
    pid$target:a.out:shop::same:entry { printf("=%d=", args->value); }
    pid$target:a.out:shop::fee:entry { printf("=%s=", probefunc); }
"""
WANTED = "1 5 1 2.5|9|3|four -9|four:-9| 0|:0|four:-9 :0|3 5 2 20|1|2|shop::fee".split("|")


@pytest.fixture(params=["-Copt-level=0", "-Copt-level=2", "-Csymbol-mangling-version=v0"])
def shop(request, sandbox):
    source = sandbox.write("shop.rs", (ROOT / "tests/programs/source/shop.rs").read_text())
    built = sandbox.run("rustc", "-g", request.param, source, "-o", sandbox.folder / "shop")
    assert built.status == 0, built.stderr
    return sandbox.folder / "shop"


def test_names_arguments_results_and_stacks(dowse_once, shop):
    trace = dowse_once.trace_unharmed(SCRIPT, shop, flags=["-x", "stacklines"])
    assert re.findall(r"=(.*?)=", trace.output) == WANTED

    stack = dowse_once.trace("pid$target:a.out:*Cart*price*:entry { ustack(2); }", shop).output
    frames = re.findall(r"`(.*?)(?:\+0x\w+)?$", stack, re.M)
    assert frames == ["<shop::Cart as shop::Priced>::price", "shop::main"]
