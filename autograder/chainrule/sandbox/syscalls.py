"""Which system calls a worker may make. All others fail."""

import errno
import fcntl
import os
import signal
import socket
import tempfile
import termios

_FREE = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 pipe pipe2 recvfrom sendto getsockname
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate fsync fdatasync flock umask
    mmap munmap mremap mprotect madvise brk mbind
    rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer pause restart_syscall
    futex set_robust_list rseq sched_yield sched_getaffinity getcpu exit exit_group
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrandom uname sysinfo
    getpid getppid gettid getuid geteuid getgid getegid
"""
# Copying a file ends with these, so they report success, and do nothing.
_IGNORED = "chmod fchmod fchmodat utimensat"
_WIDE = """
    execve wait4 waitid getpgrp getpgid getsid getgroups getresuid getresgid getpriority getrlimit setrlimit
    arch_prctl set_tid_address close_range fchdir statfs fstatfs link linkat symlink symlinkat mknod mknodat
    sendfile copy_file_range splice preadv pwritev preadv2 pwritev2 fadvise64 fallocate
    getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr msync mincore get_mempolicy membarrier
    rt_sigsuspend rt_sigtimedwait rt_sigpending eventfd2 epoll_create timerfd_create timerfd_settime
    timer_create timer_settime timer_delete sched_getparam sched_getscheduler
    sched_get_priority_min sched_get_priority_max sendmsg recvmsg shutdown getpeername getsockopt setsockopt
"""
# A process stays in its worker's group, and so ends with it.
_WIDE_IGNORED = "setsid setpgid utimensat chown fchown fchownat setxattr lsetxattr fsetxattr"
_LOCAL_SOCKETS = "bind listen accept accept4 connect"
SUPERVISED = "open openat clone fork vfork kill tgkill socket chmod fchmod fchmodat rt_sigaction"
"""With wide rights, these wait for the supervisor's answer."""
_CLONE_THREAD = 0x10000
_NEW_NAMESPACE_OR_PARENT = 0x7E028000
_SOCKET_TYPE = 0xF


def compile_filter(wide: bool = False, local_sockets: bool = False) -> bytes:
    """A BPF program for this machine's architecture. `local_sockets` is safe only if Landlock guards them."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def bits(index: int, value: int, mask: int = 0xFFFFFFFF) -> seccomp.Arg:
        return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)

    def add(action: int, names: str, *conditions: seccomp.Arg) -> None:
        for name in names.split():
            rules.add_rule(action, name, *conditions)

    def allow(name: str, index: int, *values: int) -> None:
        for value in values:
            add(seccomp.ALLOW, name, bits(index, value))

    add(seccomp.ALLOW, _FREE)
    # Before its third version, Landlock lets a read-only open truncate the file.
    for name, flags in (("open", 1), ("openat", 2)):
        for value, mask in ((0, os.O_TRUNC), (os.O_WRONLY, os.O_ACCMODE), (os.O_RDWR, os.O_ACCMODE)):
            add(seccomp.NOTIFY if wide else seccomp.ALLOW, name, bits(flags, value, mask))
    # Other commands, such as F_SETOWN, can signal another process.
    allow("fcntl", 1, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC)
    allow("ioctl", 1, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)
    # asyncio needs a pair. One for datagrams could also send to any address.
    add(seccomp.ALLOW, "socketpair", bits(0, socket.AF_UNIX), bits(1, socket.SOCK_STREAM, _SOCKET_TYPE))
    # A filter cannot see clone3's flags, and ENOSYS sends libc back to clone.
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")
    if wide:
        add(seccomp.ALLOW, f"{_WIDE} {_LOCAL_SOCKETS}" if local_sockets else _WIDE)
        add(seccomp.ERRNO(0), _WIDE_IGNORED)
        add(seccomp.ERRNO(errno.ENOSYS), "openat2")
        add(seccomp.NOTIFY, "fork vfork kill tgkill socket chmod fchmod fchmodat")
        add(seccomp.NOTIFY, "clone", bits(0, 0, _NEW_NAMESPACE_OR_PARENT))
        add(seccomp.NOTIFY, "rt_sigaction", seccomp.Arg(0, seccomp.EQ, signal.SIGCHLD))
        add(seccomp.ALLOW, "rt_sigaction", seccomp.Arg(0, seccomp.NE, signal.SIGCHLD))
        allow("fcntl", 1, fcntl.F_DUPFD, fcntl.F_SETFL, fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW)
        allow("fcntl", 1, fcntl.F_OFD_GETLK, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW)
        allow("ioctl", 1, termios.FIONREAD, termios.TCGETS, termios.TIOCGWINSZ)
        allow("prlimit64", 0, 0)
        allow("sched_setaffinity", 0, 0)
    else:
        add(seccomp.ERRNO(0), _IGNORED)
        add(seccomp.ALLOW, "rt_sigaction")
        add(seccomp.ALLOW, "prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
        add(seccomp.ALLOW, "clone", bits(0, _CLONE_THREAD, _CLONE_THREAD))
    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read()
