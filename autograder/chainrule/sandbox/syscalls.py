"""Which system calls a worker may make. All others fail: sockets, signals, processes, chmod and the rest."""

import errno
import fcntl
import os
import tempfile
import termios

_FREE = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 pipe pipe2 recvfrom sendto
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate fsync fdatasync flock umask
    mmap munmap mremap mprotect madvise brk mbind
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer pause restart_syscall
    futex set_robust_list rseq sched_yield sched_getaffinity getcpu exit exit_group
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrandom uname sysinfo
    getpid getppid gettid getuid geteuid getgid getegid
"""
# Copying a file ends with these, so they report success, and do nothing.
_IGNORED = "chmod fchmod fchmodat utimensat"
_CLONE_THREAD = 0x10000


def compile_filter() -> bytes:
    """A BPF program for this machine's architecture."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, index: int, *values: int, mask: int = 0xFFFFFFFF) -> None:
        for value in values:
            rules.add_rule(seccomp.ALLOW, name, seccomp.Arg(index, seccomp.MASKED_EQ, mask, value))

    for name in _FREE.split():
        rules.add_rule(seccomp.ALLOW, name)
    for name in _IGNORED.split():
        rules.add_rule(seccomp.ERRNO(0), name)
    # Before its third version, Landlock lets a read-only open truncate the file.
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, flags, 0, mask=os.O_TRUNC)
        allow(name, flags, os.O_WRONLY, os.O_RDWR, mask=os.O_ACCMODE)
    # Other commands, such as F_SETOWN, can signal another process.
    allow("fcntl", 1, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC)
    allow("ioctl", 1, termios.FIOCLEX, termios.FIONCLEX)
    rules.add_rule(seccomp.ALLOW, "prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    # Threads, but no processes. A filter cannot see clone3's flags, and ENOSYS sends libc back to clone.
    allow("clone", 0, _CLONE_THREAD, mask=_CLONE_THREAD)
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read()
