/*
 * vfscount - count file operations, by program (needs root)
 *
 * Usage: dowse tool vfscount [NAME]
 *
 * With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

fbt::vfs_open:entry,
fbt::vfs_read:entry,
fbt::vfs_readv:entry,
fbt::vfs_write:entry,
fbt::vfs_writev:entry,
fbt::vfs_getattr_nosec:entry,
fbt::vfs_mkdir:entry,
fbt::vfs_rmdir:entry,
fbt::vfs_unlink:entry,
fbt::vfs_rename:entry,
fbt::vfs_link:entry,
fbt::vfs_symlink:entry,
syscall::fsync:entry, /* the kernel inlines its vfs_fsync() */
syscall::fdatasync:entry
/$$1 == "" || execname == $$1/
{
    @calls[execname, probefunc] = count();
}

END
{
    printf("%-16s %-20s %10s\n", "COMMAND", "OPERATION", "CALLS");
    printa("%-16s %-20s %@10d\n", @calls);
}
