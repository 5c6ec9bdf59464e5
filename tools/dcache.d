/*
 * dcache - print each name that a look-up does not find in the kernel's cache (needs root)
 *
 * Usage: dowse tool dcache [NAME]
 *
 * The file system must then be asked, which may mean reading a disk or a server. With NAME, it
 * shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %-8s %-20s %s\n", "PID", "COMMAND", "TYPE", "FOLDER", "NAME");
}

fbt::d_alloc_parallel:entry
/$$1 == "" || execname == $$1/
{
    printf("%7d %-16s %-8s %-20s %s\n", pid, execname, stringof(args->parent->d_sb->s_type->name),
        stringof((char *)args->parent->d_name.name),
        substr(stringof((char *)args->name->name), 0, args->name->len));
}
