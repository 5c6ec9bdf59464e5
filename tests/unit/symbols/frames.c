/* Compares every row of libc's call-frame information with what libdw reads there. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/frame_rows.h"
#include "symbols/object.h"

static void compare_cfa(const struct frame_rule *cfa, Dwarf_Frame *frame)
{
    Dwarf_Op *ops;
    size_t count;

    assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
    assert_int_equal(cfa->kind == RULE_REGISTER, count == 1 && ops[0].atom == DW_OP_bregx);
    if (cfa->kind == RULE_REGISTER) {
        assert_int_equal(cfa->reg, ops[0].number);
        assert_int_equal(cfa->offset, ops[0].number2);
    }
}

static void compare_column(const struct frame_rule *rule, Dwarf_Frame *frame, int column)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    bool is_at_offset;

    assert_int_equal(dwarf_frame_register(frame, column, room, &ops, &count), 0);
    is_at_offset = ops == room && count == 2 && ops[1].atom == DW_OP_plus_uconst;
    assert_int_equal(rule->kind == RULE_AT_OFFSET && rule->offset != 0, is_at_offset);
    if (is_at_offset)
        assert_int_equal(rule->offset, ops[1].number);
}

static size_t compare_entry(const struct object *object, const struct frame_entry *entry,
                            Dwarf_CFI *reference)
{
    struct frame_rows rows;
    size_t count = 0;

    for (frame_rows_start(&rows, object, entry); frame_rows_next(&rows); count++) {
        Dwarf_Frame *frame;

        assert_int_equal(dwarf_cfi_addrframe(reference, rows.row.end - 1 - object->bias, &frame),
                         0);
        compare_cfa(&rows.state.cfa, frame);
        for (int column = 0; column < FRAME_COLUMNS; column++)
            compare_column(&rows.state.columns[column], frame, column);
        free(frame);
    }
    assert_int_equal(rows.row.end, entry->end);
    return count;
}

static void rows_agree_with_libdw(void **state)
{
    const struct object *libc;
    struct space *space;
    struct error err;
    Dwarf_CFI *reference;
    size_t count = 0;

    (void)state;
    assert_int_equal(space_create(getpid(), &space, &err), 0);
    libc = space_object_at(space, (uintptr_t)getpid);
    assert_int_equal(frames_load(libc), 0);
    reference = dwarf_getcfi_elf(object_elf(libc)->handle);
    for (const struct frame_entry *entry = frames_from(libc, 0); entry;
         entry = frames_from(libc, entry->start + 1))
        count += compare_entry(libc, entry, reference);
    assert_true(count > 10000);
    dwarf_cfi_end(reference);
    space_destroy(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_agree_with_libdw)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
