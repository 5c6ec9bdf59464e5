/*
 * kernel.h - how the offsets of the kernel's members are packed into kernel_path()'s last argument.
 */
#ifndef DOWSE_BUILTINS_KERNEL_H
#define DOWSE_BUILTINS_KERNEL_H

enum {
    OFFSET_BITS = 12
};

/* The parts of the layout, from the lowest. */
enum layout_part {
    DENTRY_PARENT,
    DENTRY_NAME,
    MOUNT_PARENT,
    MOUNT_POINT,
    MOUNT_VISIBLE, /* its struct vfsmount, which starts with the root's dentry */
};

#endif
