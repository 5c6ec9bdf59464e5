/*
 * capabilities - count the capabilities that each program needs (needs root)
 *
 * Usage: dowse tool capabilities [NAME]
 *
 * It leaves out the checks that the kernel makes only to choose a limit, which it does not audit
 * either. With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

enum capability {
    CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER, CAP_FSETID, CAP_KILL,
    CAP_SETGID, CAP_SETUID, CAP_SETPCAP, CAP_LINUX_IMMUTABLE, CAP_NET_BIND_SERVICE,
    CAP_NET_BROADCAST, CAP_NET_ADMIN, CAP_NET_RAW, CAP_IPC_LOCK, CAP_IPC_OWNER, CAP_SYS_MODULE,
    CAP_SYS_RAWIO, CAP_SYS_CHROOT, CAP_SYS_PTRACE, CAP_SYS_PACCT, CAP_SYS_ADMIN, CAP_SYS_BOOT,
    CAP_SYS_NICE, CAP_SYS_RESOURCE, CAP_SYS_TIME, CAP_SYS_TTY_CONFIG, CAP_MKNOD, CAP_LEASE,
    CAP_AUDIT_WRITE, CAP_AUDIT_CONTROL, CAP_SETFCAP, CAP_MAC_OVERRIDE, CAP_MAC_ADMIN,
    CAP_SYSLOG, CAP_WAKE_ALARM, CAP_BLOCK_SUSPEND, CAP_AUDIT_READ, CAP_PERFMON, CAP_BPF,
    CAP_CHECKPOINT_RESTORE
};

inline int NOT_AUDITED = 2;

fbt::cap_capable:return
/!(args->opts & NOT_AUDITED) && ($$1 == "" || execname == $$1)/
{
    @checks[execname, uid, stringof((enum capability)args->cap), args[1] ? "denied" : "granted"] =
        count();
}

END
{
    printf("%-16s %6s %-24s %-8s %8s\n", "COMMAND", "UID", "CAPABILITY", "RESULT", "CHECKS");
    printa("%-16s %6d %-24s %-8s %@8d\n", @checks);
}
