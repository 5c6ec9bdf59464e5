/* options: -q */
/* An array, or a self-> or this-> variable, may be read before the clause that assigns it. */
END /seen["a"]/ { copy[1] = seen["a"]; printf("%d %s\n", seen["a"], self->name); }
END { @total = sum(seen["a"]); }
END { printf("%d ", copy[1]); printa("%@d\n", @total); }
BEGIN { seen["a"] = 7; self->name = "seven"; exit(0); }
