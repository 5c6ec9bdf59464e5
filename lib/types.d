/* types.d - the type names that every script knows. */

inline int NULL = 0;

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef long intptr_t, intmax_t, ptrdiff_t, ssize_t;
typedef unsigned long uintptr_t, uintmax_t, size_t;
typedef _Bool bool;

/* POSIX */
typedef int pid_t, id_t, clockid_t;
typedef unsigned int uid_t, gid_t, mode_t, socklen_t;
typedef long off_t, loff_t, time_t, clock_t;
typedef unsigned long dev_t, ino_t;
typedef char *caddr_t;

/* Solaris and BSD */
typedef unsigned char uchar_t, u_char;
typedef unsigned short ushort_t, ushort, u_short;
typedef unsigned int uint_t, uint, u_int;
typedef unsigned long ulong_t, ulong, u_long;
typedef long long longlong_t, hrtime_t;
typedef unsigned long long u_longlong_t;
typedef int boolean_t;
enum { B_FALSE, B_TRUE };
typedef int processorid_t, psetid_t, chipid_t, lgrp_id_t;

/* Linux */
typedef int8_t s8, __s8;
typedef int16_t s16, __s16;
typedef int32_t s32, __s32;
typedef int64_t s64, __s64;
typedef uint8_t u8, __u8;
typedef uint16_t u16, __u16, __be16, __le16;
typedef uint32_t u32, __u32, __be32, __le32;
typedef uint64_t u64, __u64, __be64, __le64;

/* C headers expect the compiler to have this one. */
typedef struct {
    unsigned int gp_offset, fp_offset;
    void *overflow_arg_area, *reg_save_area;
} __builtin_va_list[1];
