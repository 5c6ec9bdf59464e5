/*
 * procfs.d - processes, threads and CPUs, as DTrace shows them.
 *
 * The current thread has translators of its own. They answer from the built-in variables where
 * they can, so those members need no privilege and no BTF.
 */

typedef struct timestruc {
    time_t tv_sec;
    long tv_nsec;
} timestruc_t;

typedef id_t taskid_t, dprojid_t, poolid_t, zoneid_t;

/* As in DTrace for Linux, a member that no translator below gives a value cannot be read. */
typedef struct lwpsinfo {
    int pr_flag;
    id_t pr_lwpid;
    uintptr_t pr_addr;
    uintptr_t pr_wchan;
    char pr_stype;
    char pr_state;
    char pr_sname;
    char pr_nice;
    short pr_syscall;
    char pr_oldpri;
    char pr_cpu;
    int pr_pri;
    ushort_t pr_pctcpu;
    timestruc_t pr_start;
    timestruc_t pr_time;
    char pr_clname[8];
    char pr_name[16];
    processorid_t pr_onpro;
    processorid_t pr_bindpro;
    psetid_t pr_bindpset;
    int pr_lgrp;
} lwpsinfo_t;

typedef struct psinfo {
    int pr_flag;
    int pr_nlwp;
    pid_t pr_pid;
    pid_t pr_ppid;
    pid_t pr_pgid;
    pid_t pr_sid;
    uid_t pr_uid;
    uid_t pr_euid;
    gid_t pr_gid;
    gid_t pr_egid;
    uintptr_t pr_addr;
    size_t pr_size; /* in kilobytes */
    size_t pr_rssize;
    struct tty_struct *pr_ttydev; /* -1 for none */
    ushort_t pr_pctcpu;
    ushort_t pr_pctmem;
    timestruc_t pr_start;
    timestruc_t pr_time;
    timestruc_t pr_ctime;
    char pr_fname[16];
    char pr_psargs[80];
    int pr_wstat; /* what wait() will give, once the process has ended */
    int pr_argc;
    uintptr_t pr_argv;
    uintptr_t pr_envp;
    char pr_dmodel;
    taskid_t pr_taskid; /* Linux has none of these six, so they are 0 */
    dprojid_t pr_projid;
    int pr_nzomb;
    poolid_t pr_poolid;
    zoneid_t pr_zoneid;
    id_t pr_contract;
    lwpsinfo_t pr_lwp;
} psinfo_t;

typedef struct cpuinfo {
    processorid_t cpu_id;
    psetid_t cpu_pset; /* 0: Linux has no processor sets */
    chipid_t cpu_chip;
    lgrp_id_t cpu_lgrp; /* the NUMA node */
} cpuinfo_t;

/* The values of pr_state. */
inline int SSLEEP = 1;
inline int SRUN = 2;
inline int SZOMB = 3;
inline int SSTOP = 4;
inline int SIDL = 5;
inline int SONPROC = 6;
inline int SWAIT = 7;

/* The values of pr_dmodel. */
inline char PR_MODEL_ILP32 = 1;
inline char PR_MODEL_LP64 = 2;

/* The kernel's kinds of process id, and the reasons that proc:::exit gives. */
enum { PIDTYPE_PID, PIDTYPE_TGID, PIDTYPE_PGID, PIDTYPE_SID };
enum { CLD_EXITED = 1, CLD_KILLED, CLD_DUMPED, CLD_TRAPPED, CLD_STOPPED, CLD_CONTINUED };

/* The bits of pr_flag. */
inline int PR_STOPPED = 0x1;
inline int PR_ISTOP = 0x2;
inline int PR_DSTOP = 0x4;
inline int PR_ISSYS = 0x1000;
inline int PR_IDLE = 0x10000000;

/* The number that the first pid namespace gives. */
inline pid_t __id_of[struct pid *P] = P ? P->numbers[0].nr : 0;
inline int __is_stopped[struct task_struct *T] = (T->__state & 0xc) != 0;
/* The count of a program's arguments lies at the base of its first stack. */
inline int __argc[struct mm_struct *M] = M ? *(long *)copyin(M->start_stack, sizeof(long)) : 0;

translator psinfo_t < struct task_struct *T > {
    pr_nlwp = T->signal->nr_threads;
    pr_pid = T->tgid;
    pr_ppid = T->real_parent->tgid;
    pr_pgid = __id_of[T->signal->pids[PIDTYPE_PGID]];
    pr_sid = __id_of[T->signal->pids[PIDTYPE_SID]];
    pr_uid = T->real_cred->uid.val;
    pr_euid = T->real_cred->euid.val;
    pr_gid = T->real_cred->gid.val;
    pr_egid = T->real_cred->egid.val;
    pr_addr = (uintptr_t)T;
    pr_size = T->mm ? T->mm->total_vm * 4 : 0;
    pr_fname = stringof(T->group_leader->comm);
    /* Only the current address space can be read; a new child still shares its contents. */
    pr_psargs = T->mm && curthread->mm && T->mm->arg_start == curthread->mm->arg_start
        ? joinstr(T->mm->arg_start, T->mm->arg_end - T->mm->arg_start)
        : stringof(T->group_leader->comm);
    pr_argc = T->mm && curthread->mm && T->mm->arg_start == curthread->mm->arg_start
        ? __argc[T->mm] : 0;
    pr_argv = T->mm ? T->mm->start_stack + sizeof(long) : 0;
    pr_envp = T->mm && curthread->mm && T->mm->arg_start == curthread->mm->arg_start
        ? T->mm->start_stack + (__argc[T->mm] + 2) * sizeof(long) : 0;
    pr_ttydev = T->signal->tty ? T->signal->tty : (struct tty_struct *)-1;
    pr_wstat = T->exit_state ? T->exit_code : 0;
    pr_dmodel = T->mm && T->mm->task_size <= 0xffffffff ? PR_MODEL_ILP32 : PR_MODEL_LP64;
    pr_taskid = 0;
    pr_projid = 0;
    pr_nzomb = 0;
    pr_poolid = 0;
    pr_zoneid = 0;
    pr_contract = 0;
};

translator lwpsinfo_t < struct task_struct *T > {
    pr_flag = (__is_stopped[T] ? PR_STOPPED : 0) | (T->flags & 0x200000 ? PR_ISSYS : 0)
        | (T->pid == 0 ? PR_IDLE : 0);
    pr_lwpid = T->pid;
    pr_addr = (uintptr_t)T;
    /* Linux keeps no record of what a thread waits for. */
    pr_wchan = 0;
    pr_stype = 0;
    pr_state = T->exit_state ? SZOMB : __is_stopped[T] ? SSTOP : T->__state ? SSLEEP
        : T == curthread ? SONPROC : SRUN;
    pr_sname = T->exit_state ? 'Z' : __is_stopped[T] ? 'T' : T->__state & 2 ? 'D'
        : T->__state ? 'S' : T == curthread ? 'O' : 'R';
    pr_nice = T->static_prio - 120;
    pr_pri = T->prio;
    pr_name = stringof(T->comm);
    pr_onpro = T->thread_info.cpu;
};

struct __current_thread { char unused; };

inline psinfo_t *__process = xlate < psinfo_t * > (curthread);
inline lwpsinfo_t *__this_thread = xlate < lwpsinfo_t * > (curthread);

translator psinfo_t < struct __current_thread *unused > {
    pr_pid = pid;
    pr_ppid = ppid;
    pr_uid = uid;
    pr_gid = gid;
    pr_fname = execname;
    pr_nlwp = __process->pr_nlwp;
    pr_pgid = __process->pr_pgid;
    pr_sid = __process->pr_sid;
    pr_euid = __process->pr_euid;
    pr_egid = __process->pr_egid;
    pr_addr = __process->pr_addr;
    pr_size = __process->pr_size;
    pr_psargs = stringof(__process->pr_psargs);
    pr_argc = __process->pr_argc;
    pr_argv = __process->pr_argv;
    pr_envp = __process->pr_envp;
    pr_ttydev = __process->pr_ttydev;
    pr_wstat = 0;
    /* Only in the kernel is curthread a task, and only there can the process be a 32-bit one. */
    pr_dmodel = (long)curthread < 0 ? __process->pr_dmodel : PR_MODEL_LP64;
    pr_taskid = 0;
    pr_projid = 0;
    pr_nzomb = 0;
    pr_poolid = 0;
    pr_zoneid = 0;
    pr_contract = 0;
};

translator lwpsinfo_t < struct __current_thread *unused > {
    pr_lwpid = tid;
    pr_name = execname;
    pr_onpro = cpu;
    pr_flag = __this_thread->pr_flag;
    pr_addr = __this_thread->pr_addr;
    pr_wchan = 0;
    pr_stype = 0;
    pr_state = __this_thread->pr_state;
    pr_sname = __this_thread->pr_sname;
    pr_nice = __this_thread->pr_nice;
    pr_pri = __this_thread->pr_pri;
};

inline psinfo_t *curpsinfo = xlate < psinfo_t * > ((struct __current_thread *)0);
inline lwpsinfo_t *curlwpsinfo = xlate < lwpsinfo_t * > ((struct __current_thread *)0);

/* dowse defines the two numbers from sysfs. */
inline chipid_t __chip_of[int __cpu_number] = __package_number;
inline lgrp_id_t __lgrp_of[int __cpu_number] = __node_number;

translator cpuinfo_t < struct rq *R > {
    cpu_id = R->cpu;
    cpu_pset = 0;
    cpu_chip = __chip_of[R->cpu];
    cpu_lgrp = __lgrp_of[R->cpu];
};

inline psetid_t pset = 0;
inline chipid_t chip = __chip_of[cpu];
inline lgrp_id_t lgrp = __lgrp_of[cpu];

inline cpuinfo_t *__fill_cpu[cpuinfo_t *C] =
    (C->cpu_id = cpu, C->cpu_chip = chip, C->cpu_lgrp = lgrp, C);
inline cpuinfo_t *curcpu = __fill_cpu[(cpuinfo_t *)alloca(sizeof(cpuinfo_t))];
