/* io.d - the arguments of the io provider, and a process's open files. */

typedef struct bufinfo {
    int b_flags;
    size_t b_bcount;
    uint64_t b_lblkno; /* in blocks of 512 bytes, from the start of the disk */
    uint64_t b_blkno;
    size_t b_bufsize;
    dev_t b_edev;
    uintptr_t b_addr; /* of the struct bio, which is the same at its start and its end */
} bufinfo_t;

typedef struct devinfo {
    int dev_major;
    int dev_minor;
    string dev_name;
    string dev_statname;
    string dev_pathname;
} devinfo_t;

typedef struct fileinfo {
    string fi_name;
    string fi_dirname;
    string fi_pathname;
    off_t fi_offset;
    string fi_fs;
    string fi_mount;
    int fi_oflags;
} fileinfo_t;

/* The bits of b_flags. An I/O that moves no data, such as a discard, neither reads nor writes. */
inline int B_READ = 0x40;
inline int B_WRITE = 0x100;
inline int B_ASYNC = 0x400;

inline int B_FLUSH = 0x10000; /* the device must write out its cache */

/* The operation is the low byte: 0 reads, and 1 writes. A flush is a write with no bytes. */
inline int __flags_of[struct bio *B] = (B->bi_opf & 0xff) == 0 ? B_READ
	: (B->bi_opf & 1 << __value_of___REQ_PREFLUSH ? B_FLUSH : 0)
	| ((B->bi_opf & 0xff) != 1 || !B->bi_io_vec ? 0
		: B->bi_opf & 1 << __value_of___REQ_SYNC ? B_WRITE : B_WRITE | B_ASYNC);

inline dev_t __number_of[struct gendisk *D] = D ? D->major << 20 | D->first_minor : 0;

translator bufinfo_t < struct bio *B > {
    b_flags = __flags_of[B];
    b_bcount = B->bi_iter.bi_size;
    b_lblkno = B->bi_iter.bi_sector;
    b_blkno = B->bi_iter.bi_sector;
    b_bufsize = B->bi_iter.bi_size;
    b_edev = __number_of[B->bi_bdev->bd_disk];
    b_addr = (uintptr_t)B;
};

inline string __name_of[struct gendisk *D] = D ? stringof(D->disk_name) : "<none>";
inline string __node_of[struct gendisk *D] = D ? strjoin("/dev/", __name_of[D]) : "<none>";

translator devinfo_t < struct bio *B > {
    dev_major = B->bi_bdev->bd_disk->major;
    dev_minor = B->bi_bdev->bd_disk->first_minor;
    dev_name = __name_of[B->bi_bdev->bd_disk];
    dev_statname = __name_of[B->bi_bdev->bd_disk];
    dev_pathname = __node_of[B->bi_bdev->bd_disk];
};

/* What kernel_path() must know of this kernel's structs: five offsets, of 12 bits each. */
inline uint64_t __path_layout = offsetof(struct dentry, d_parent)
    | (offsetof(struct dentry, d_name) + offsetof(struct qstr, name)) << 12
    | offsetof(struct mount, mnt_parent) << 24
    | offsetof(struct mount, mnt_mountpoint) << 36
    | offsetof(struct mount, mnt) << 48;
inline string __path[struct dentry *D, struct vfsmount *M] =
    kernel_path((uintptr_t)D, (uintptr_t)M, __path_layout);

translator fileinfo_t < struct file *F > {
    fi_name = F ? stringof((char *)F->f_path.dentry->d_name.name) : "<none>";
    fi_dirname = F ? __path[F->f_path.dentry->d_parent, F->f_path.mnt] : "<none>";
    fi_pathname = F ? __path[F->f_path.dentry, F->f_path.mnt] : "<none>";
    fi_offset = F ? F->f_pos : 0;
    fi_fs = F ? stringof(F->f_path.mnt->mnt_sb->s_type->name) : "<none>";
    fi_mount = F ? __path[F->f_path.mnt->mnt_root, F->f_path.mnt] : "<none>";
    fi_oflags = F ? F->f_flags : 0;
};

inline struct file *__file_of[struct files_struct *T, int fd] =
    T && (unsigned)fd < T->fdt->max_fds ? T->fdt->fd[fd] : (struct file *)0;
inline fileinfo_t fds[int fd] = xlate < fileinfo_t > (__file_of[curthread->files, fd]);

/*
 * The file that a bio is for. A direct I/O has it in the struct kiocb that its bi_private leads to.
 * Any other has it in its first page, which is locked for a read and under writeback for a write.
 * A piece that is split off a large bio has the whole one in its bi_private.
 */
inline int __ends_by[struct bio *B, long function] = (long)B->bi_end_io == function;
inline struct bio *__whole[struct bio *B] =
	__ends_by[B, __address_of_bio_chain_endio] ? (struct bio *)B->bi_private : B;
inline struct file *__direct_file_of_whole[struct bio *B] =
	__ends_by[B, __address_of_iomap_dio_bio_end_io] ? (*(struct kiocb **)B->bi_private)->ki_filp
	: __ends_by[B, __address_of_dio_bio_end_io] || __ends_by[B, __address_of_dio_bio_end_aio]
	? (*(struct kiocb **)((long)B->bi_private + __offset_of_dio__iocb))->ki_filp : (struct file *)0;
inline struct file *__direct_file[struct bio *B] = __direct_file_of_whole[__whole[B]];

/* A page in the tail of a folio holds the head's address plus 1, or else a mask for its own. */
inline struct bio_vec *__vector[struct bio *B] = &B->bi_io_vec[B->bi_iter.bi_idx];
inline long __head_by[long page, long link] = !(link & 1) ? page
	: link >> 32 == -1 ? page & link : link - 1;
inline struct folio *__folio_of[struct page *P] = (struct folio *)__head_by[(long)P, ((long *)P)[1]];
inline struct folio *__folio[struct bio *B] = B->bi_io_vec && B->bi_iter.bi_size
	? __folio_of[__vector[B]->bv_page] : (struct folio *)0;

inline int __is_anonymous[struct folio *F] = F && (long)F->mapping & 1;
inline struct inode *__cached_inode[struct folio *F] = F && F->mapping && !__is_anonymous[F]
	&& *(long *)F & (1 << __value_of_PG_locked | 1 << __value_of_PG_writeback)
	? F->mapping->host : (struct inode *)0;

/*
 * An inode has a list of names, and its file system has one of mounts. Each gives its first. A
 * device's own cache, which is in the file system "bdev", has only an empty name.
 */
inline struct dentry *__first_name[struct inode *I] = (struct dentry *)(I && I->i_dentry.first
	&& I->i_sb->s_magic != 0x62646576
	? (long)I->i_dentry.first
		- (__offset_of_dentry__d_u < 0 ? __offset_of_dentry__d_alias : __offset_of_dentry__d_u)
	: 0);
inline struct vfsmount *__first_mount[struct super_block *S] = &((struct mount *)(*(long *)&S->s_mounts
	- (__offset_of_mount__mnt_instance < 0 ? 0 : __offset_of_mount__mnt_instance)))->mnt;

inline struct dentry *__dentry_by[struct bio *B, struct file *F] =
	F ? F->f_path.dentry : __first_name[__cached_inode[__folio[B]]];
inline struct dentry *__dentry[struct bio *B] = __dentry_by[B, __direct_file[B]];
inline struct vfsmount *__mount_by[struct dentry *D, struct file *F] =
	F ? F->f_path.mnt : __first_mount[D->d_sb];

/* A direct I/O to a device's own node has no struct file at hand, so it is named by its disk. */
inline int __is_raw[struct bio *B] = __ends_by[B, __address_of_blkdev_bio_end_io]
	|| __ends_by[B, __address_of_blkdev_bio_end_io_async]
	|| (__ends_by[B, __address_of_submit_bio_wait_endio] && __is_anonymous[__folio[B]]);

/* `part` is 0 for the file's name, 1 for its folder, 2 for its path, and 3 for its mount. */
inline string __name_by[struct bio *B, struct dentry *D, int part] =
	D ? (part == 0 ? stringof((char *)D->d_name.name)
		: __path[part == 1 ? D->d_parent : part == 2 ? D : __mount_by[D, __direct_file[B]]->mnt_root,
			__mount_by[D, __direct_file[B]]])
	: !__is_raw[__whole[B]] ? "<none>"
	: part == 0 ? __name_of[B->bi_bdev->bd_disk] : part == 2 ? __node_of[B->bi_bdev->bd_disk] : "/dev";

/* The word after bi_idx, whose name has changed, is the offset within that vector. */
inline off_t __offset_in[struct folio *F, struct bio *B] =
	((F->index + (__vector[B]->bv_page - (struct page *)F)) << 12)
	+ __vector[B]->bv_offset + (&B->bi_iter.bi_idx)[1];

translator fileinfo_t < struct bio *B > {
	fi_name = __name_by[B, __dentry[B], 0];
	fi_dirname = __name_by[B, __dentry[B], 1];
	fi_pathname = __name_by[B, __dentry[B], 2];
	fi_mount = __name_by[B, __dentry[B], 3];
	fi_offset = !__direct_file[B] && __dentry[B] ? __offset_in[__folio[B], B] : -1;
	fi_fs = __dentry[B] ? stringof(__dentry[B]->d_sb->s_type->name) : "<none>";
	fi_oflags = __direct_file[B] ? __direct_file[B]->f_flags : 0;
};
