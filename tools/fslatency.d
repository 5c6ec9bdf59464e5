/*
 * fslatency - show how long each file system takes over its files (needs root)
 *
 * Usage: dowse tool fslatency [TYPE [NAME]]
 *
 * Times are microseconds, for opens, reads, writes and syncs of regular files. With TYPE, such as
 * xfs, it shows only that kind of file system. With NAME, it shows only the processes of that
 * name.
 */
#pragma D option quiet
#pragma D option defaultargs

inline struct inode *inode_of[struct file *file] = file ? file->f_inode : (struct inode *)0;

fbt::vfs_read:return,
fbt::vfs_readv:return,
fbt::vfs_write:return,
fbt::vfs_writev:return
{
    this->inode = inode_of[(struct file *)entry->arg0];
    this->operation = strstr(probefunc, "read") != NULL ? "read" : "write";
}

fbt::vfs_open:return
{
    this->inode = args->path->dentry->d_inode;
    this->operation = "open";
}

syscall::fsync:return,
syscall::fdatasync:return
/errno != EBADF/
{
    this->inode = inode_of[curthread->files->fdt->fd[(int)entry->arg0]];
    this->operation = "sync";
}

fbt::vfs_read:return,
fbt::vfs_readv:return,
fbt::vfs_write:return,
fbt::vfs_writev:return,
fbt::vfs_open:return,
syscall::fsync:return,
syscall::fdatasync:return
/this->inode && (this->inode->i_mode & 0170000) == 0100000 && ($$2 == "" || execname == $$2)/
{
    this->type = stringof(this->inode->i_sb->s_type->name);
    if ($$1 == "" || this->type == $$1)
        @microseconds[this->type, this->operation] =
            quantize((timestamp - entry->timestamp) / 1000);
}
