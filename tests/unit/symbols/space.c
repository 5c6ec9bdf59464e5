#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library_copy.h"
#include "symbols/object.h"

enum {
    NOBODY = 65534
};

int a_variable[4];

static struct space *own_space(void)
{
    struct space *space;
    struct error err;

    assert_int_equal(space_create(getpid(), &space, &err), 0);
    return space;
}

static void objects_are_told_apart(void **state)
{
    struct space *space = own_space();
    const struct object *libc = space_object_at(space, (uintptr_t)getpid);
    const struct object *loader =
        space_object_at(space, space_find_symbol(space, "_dl_debug_state"));

    (void)state;
    assert_true(space_object(space, 0)->is_executable);
    assert_string_equal(space_object(space, 0)->name, "test_space");
    assert_string_equal(libc->name, "libc.so.6");
    assert_false(libc->is_executable || libc->is_loader || libc->is_go);
    assert_true(loader->is_loader);
    assert_null(space_object_at(space, (uintptr_t)&space));
    space_destroy(space);
}

static void names_give_addresses(void **state)
{
    struct space *space = own_space();
    const struct object *libc = space_object_at(space, (uintptr_t)getpid);
    void *handle = dlopen("libc.so.6", RTLD_NOW);

    (void)state;
    assert_int_equal(space_find_symbol(space, "a_variable"), (uintptr_t)a_variable);
    assert_int_equal(space_find_symbol(space, "names_give_addresses"),
                     (uintptr_t)names_give_addresses);
    assert_int_equal(object_find_symbol(libc, "pthread_cond_signal"),
                     (uintptr_t)dlsym(handle, "pthread_cond_signal"));
    assert_int_equal(space_find_symbol(space, "no such name"), 0);
    dlclose(handle);
    space_destroy(space);
}

static void check_name(struct space *space, uint64_t address, const char *module,
                       const char *function, uint64_t offset)
{
    struct address_name name;

    space_name_address(space, address, &name);
    assert_string_equal(name.module, module);
    assert_string_equal(name.function, function);
    assert_int_equal(name.offset, offset);
}

static void addresses_keep_their_names_after_exit(void **state)
{
    struct space *space;
    struct error err;
    pid_t child = fork();

    (void)state;
    if (child == 0)
        pause();
    assert_int_equal(space_create(child, &space, &err), 0);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    assert_int_equal(space_refresh(space, &err), 0);
    check_name(space, (uintptr_t)getpid + 1, "libc.so.6", "getpid", 1);
    check_name(space, (uintptr_t)&a_variable[2], "test_space", "a_variable", 2 * sizeof(int));
    space_destroy(space);
    assert_int_equal(space_create(child, &space, &err), -ESRCH);
}

static void refresh_follows_loading_and_unloading(void **state)
{
    struct space *space = own_space();
    size_t count = space_object_count(space);
    struct library_copy copy;
    struct error err;

    (void)state;
    library_copy_create(&copy, "libz.so.1");
    for (size_t round = 0; round < 2; round++) {
        void *handle = dlopen(copy.path, RTLD_NOW);

        assert_int_equal(space_refresh(space, &err), 0);
        assert_int_equal(space_object_count(space), count + round + 1);
        assert_int_equal(object_find_symbol(space_object(space, count + round), "crc32"),
                         (uintptr_t)dlsym(handle, "crc32"));
        assert_false(space_object(space, count + round)->is_gone);
        dlclose(handle);
        assert_int_equal(space_refresh(space, &err), 0);
        assert_true(space_object(space, count + round)->is_gone);
    }
    library_copy_destroy(&copy);
    space_destroy(space);
}

/* Without privilege, /proc/PID/map_files is closed, so the library is read from memory. */
static void a_replaced_library_is_still_read(void **state)
{
    struct library_copy copy;
    struct library_copy other;
    struct address_range bounds;
    struct space *space;
    bool is_root = geteuid() == 0;
    void *handle;
    uint64_t function;

    (void)state;
    library_copy_create(&copy, "libz.so.1");
    library_copy_create(&other, "libelf.so.1");
    handle = dlopen(copy.path, RTLD_NOW);
    function = (uintptr_t)dlsym(handle, "inflate");
    assert_int_equal(rename(other.path, copy.path), 0);
    if (is_root)
        assert_int_equal(seteuid(NOBODY) | prctl(PR_SET_DUMPABLE, 1), 0);
    space = own_space();
    if (is_root)
        assert_int_equal(seteuid(0), 0);

    assert_null(elf_file_section(object_elf(space_object_at(space, function)), ".text"));
    check_name(space, function + 9, "libz.so.1", "inflate", 9);
    assert_true(space_function_at(space, function + 9, &bounds));
    assert_int_equal(bounds.start, function);
    space_destroy(space);
    dlclose(handle);
    library_copy_destroy(&other);
    library_copy_destroy(&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_are_told_apart),
        cmocka_unit_test(names_give_addresses),
        cmocka_unit_test(addresses_keep_their_names_after_exit),
        cmocka_unit_test(refresh_follows_loading_and_unloading),
        cmocka_unit_test(a_replaced_library_is_still_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
