// Memory that may not be there. Each of these asks the kernel, at the price of a system call or
// two.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// Linux reads the new signal mask before it sees that the request makes no sense.
static inline bool can_read(const char *address) {
    enum { NO_SUCH_REQUEST = -1 };
    int saved = errno;
    syscall(SYS_rt_sigprocmask, NO_SUCH_REQUEST, address, NULL, sizeof(uint64_t));
    bool readable = address && errno != EFAULT && (uintptr_t)address % sizeof(void *) == 0;
    errno = saved;
    return readable;
}

// Also for memory that another thread may unmap meanwhile. Changes errno.
static inline bool copy_safely(void *to, const void *from, size_t bytes) {
    struct iovec here = {.iov_base = to, .iov_len = bytes};
    struct iovec there = {.iov_base = (void *)from, .iov_len = bytes};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == (ssize_t)bytes;
}
