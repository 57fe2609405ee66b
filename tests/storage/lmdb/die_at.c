/* Preloaded, it kills the process at the step of LMDB that the variable DIE_AT names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static void reached(const char *step) {
    const char *wanted = getenv("DIE_AT");
    if (wanted && !strcmp(wanted, step)) kill(getpid(), SIGKILL);
}

/* Python's own locks are semaphores too, so look at who calls. */
int sem_wait(sem_t *semaphore) {
    int (*real)(sem_t *) = dlsym(RTLD_NEXT, "sem_wait");
    int result = real(semaphore);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "/lmdb/"))
        reached("semaphore");
    return result;
}

/* LMDB writes whole pages, and last of all a part of a meta page, which commits them. */
ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    ssize_t result = real(file, data, size, offset);
    reached(size < 512 ? "meta" : "pages");
    return result;
}

ssize_t writev(int file, const struct iovec *pages, int count) {
    ssize_t (*real)(int, const struct iovec *, int) = dlsym(RTLD_NEXT, "writev");
    ssize_t result = real(file, pages, count);
    reached("pages");
    return result;
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    return pwrite64(file, data, size, offset);
}
