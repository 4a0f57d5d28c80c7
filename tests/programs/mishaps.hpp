// Faults that strike a program at a chosen point, the same in every run. Each is a `prepare` for `run_process`.
#pragma once

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace dnavit::test::mishap {

using Mishap = std::function<void()>;

/// The system calls by which a written file reaches the disk, takes its name, and is removed.
inline constexpr std::uint32_t syncing = SYS_fsync;
#ifdef SYS_rename
inline constexpr std::uint32_t renaming = SYS_rename;
inline constexpr std::uint32_t removing = SYS_unlink;
#else
inline constexpr std::uint32_t renaming = SYS_renameat;
inline constexpr std::uint32_t removing = SYS_unlinkat;
#endif

/// The status after `killed_at`.
inline constexpr int killed = 128 + SIGSYS;

inline Mishap limited(decltype(RLIMIT_AS) resource, rlim_t most) {
    return [=] {
        const rlimit limit{most, most};
        ::setrlimit(resource, &limit);
    };
}

/// 512 MiB. The address sanitizer reserves terabytes, so under it the cap is on each allocation.
inline Mishap little_memory() {
#ifdef DNAVIT_SANITIZED
    return [] { ::setenv("ASAN_OPTIONS", "max_allocation_size_mb=512", 1); };
#else
    return limited(RLIMIT_AS, rlim_t{512} << 20U);
#endif
}

/// The kernel gives `answer` instead of carrying out `call`.
inline Mishap answered(std::uint32_t call, std::uint32_t answer) {
    return [=, without_core_dump = limited(RLIMIT_CORE, 0)] {
        without_core_dump();
        std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                          {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
                                          {BPF_RET | BPF_K, 0, 0, answer},
                                          {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
        const sock_fprog filter{rules.size(), rules.data()};
        if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
            ::_exit(127);
    };
}

/// Ends the program at its first such call, as `kill -9` would: no more of its code runs.
inline Mishap killed_at(std::uint32_t call) { return answered(call, SECCOMP_RET_KILL_PROCESS); }

/// The disk takes every write, and only then turns out to be full, as network file systems do.
inline Mishap full_disk() { return answered(syncing, SECCOMP_RET_ERRNO | ENOSPC); }

/// The signal waits until the program starts to listen, so training stops after one step.
inline Mishap signalled(int signal, bool ignored = false) {
    return [=] {
        std::signal(signal, ignored ? SIG_IGN : SIG_DFL);
        sigset_t blocked{};
        sigemptyset(&blocked);
        sigaddset(&blocked, signal);
        sigprocmask(SIG_BLOCK, &blocked, nullptr);
        ::kill(::getpid(), signal);
    };
}

inline Mishap closed(int stream) {
    return [=] { ::close(stream); };
}

inline Mishap full(int stream) {
    return [=] { ::dup2(::open("/dev/full", O_WRONLY | O_CLOEXEC), stream); };
}

/// The stream is a pipe whose reader has left.
inline Mishap unread(int stream) {
    return [=] {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) ::_exit(127);
        ::dup2(ends[1], stream);
    };
}

}  // namespace dnavit::test::mishap
