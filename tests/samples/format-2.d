/* Made format-2, over tests/programs/ledger_book.c. */
BEGIN { start = timestamp; }
pid$target:a.out:close_books:entry {}
pid$target:a.out:post:entry /arg2 != 3/ {
    printf("%s %s %d %d\n", stringof(args->account->owner), args->account->side,
           strlen(copyinstr(arg1)), ``balance);
    @[ustack(2), rand() % 2] = max(timestamp - start);
}
