// Launches from frames that are hard to unwind. Each launch takes as many ns as its line's number,
// so the time of a line shows whether it got exactly its own launches.
#include "../fake_cupti.h"
#include "../fake_memory.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP(value) __asm__ volatile("" ::"r"(value) : "memory")
// It is never a function's last step, which would become a jump.
#define LAUNCH()                                                                                   \
    ({                                                                                             \
        fake_launch("tick", 1, __LINE__);                                                          \
        KEEP(0);                                                                                   \
    })
#define CALL(call)                                                                                 \
    ({                                                                                             \
        call;                                                                                      \
        KEEP(0);                                                                                   \
    })
#define FRAME __attribute__((noinline)) static

enum { ROUNDS = 50, STACK_BYTES = 1 << 18, PAGE_BYTES = 4096 };

int cuInit(unsigned flags);

FRAME void leaf(void) {
    LAUNCH(); // leaf
}

static inline __attribute__((always_inline)) void inlined(void) {
    LAUNCH(); // inlined
}

// What earlier calls left on the stack stays there, to mislead a walk that assumes a fixed size.
FRAME void with_alloca(size_t bytes) {
    KEEP(alloca(bytes));
    CALL(leaf());
}

FRAME void realigned(size_t bytes) {
    _Alignas(256) char aligned[256];
    KEEP(aligned);
    KEEP(alloca(bytes));
    CALL(leaf());
}

FRAME void shifted(size_t bytes) {
    KEEP(alloca(bytes));
    CALL(realigned(bytes));
}

FRAME void recursive(int depth) {
    if (depth)
        CALL(recursive(depth - 1));
    else
        LAUNCH(); // recursive
}

FRAME void *in_thread(void *unused) {
    for (int i = 0; i < ROUNDS; i++)
        LAUNCH(); // thread
    return unused;
}

FRAME void run_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

// Nothing beyond its top can be read.
static char *new_stack(void) {
    char *stack = mmap(NULL, STACK_BYTES + PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + STACK_BYTES, PAGE_BYTES, PROT_NONE);
    return stack;
}

static ucontext_t outside, inside;

FRAME void coroutine(void) {
    for (;;) {
        CALL(leaf());
        swapcontext(&inside, &outside);
    }
}

FRAME void on_signal(int number) {
    KEEP(number);
    LAUNCH(); // handler
}

FRAME void signalled(int number) {
    CALL(raise(number));
}

static void prepare(void) {
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES};
    makecontext(&inside, coroutine, 0);

    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
}

static void run_frames(void) {
    prepare();
    for (size_t i = 0; i < ROUNDS; i++) {
        errno = EDOM;
        inlined();
        if (errno != EDOM)
            abort();

        with_alloca(1 + 16 * (i * 7 % 23));
        shifted(1 + 16 * (i * 5 % 19));
        recursive(i % 2 ? 3 : 1000);
        swapcontext(&outside, &inside);
        signalled(i % 2 ? SIGUSR1 : SIGUSR2);
    }
    run_threads();
    KEEP(fake_allocate(PAGE_BYTES)); // memory
}

// Each library is loaded where the one before was.
static void run_plugins(char **paths) {
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        void (*work)(const char *kernel) = dlsym(library, "work");
        for (int i = 0; i < ROUNDS; i++)
            work("tick"); // plugin
        dlclose(library);
    }
}

static _Atomic int forks_left = 400;

static void *launch_during_forks(void *unused) {
    while (forks_left)
        leaf();
    return unused;
}

// A child hangs in dlopen if another thread of its parent held the loader's lock at the fork.
static void run_forks(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, launch_during_forks, NULL);
    for (int status = 0; forks_left; forks_left--) {
        if (fork() == 0) {
            alarm(10);
            _exit(!dlopen("libresolv.so.2", RTLD_NOW));
        }
        if (wait(&status) < 0 || status)
            abort();
    }
    pthread_join(thread, NULL);
}

FRAME void load(void) {
    CALL(usleep(10000));
}

static void spin(int64_t duration_ns) {
    struct timespec from, now;
    clock_gettime(CLOCK_MONOTONIC, &from);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < duration_ns);
}

FRAME void pushes(int a, int b, int c, int d, int e, int f, int g, int h) {
    fake_launch("tick", 1, a + b + c + d + e + f + g + h);
    KEEP(0);
}

static void run_stalls(int one) {
    void (*volatile compute)(int64_t) = spin;
    void (*volatile launch)(int, int, int, int, int, int, int, int) = pushes;
    for (int i = 0; i < 10; i++) {
        launch(one, one, one, one, one, one, one, one);
        load(); // loads
        leaf();
        compute(10000000); // computes
    }
    CALL(leaf());
}

#if defined(__x86_64__)
// on_stack(function, top) calls the function on another stack, and does not tell the unwinder,
// which then looks for a caller beyond the top. by_rbx(function) has a frame that only rbx
// describes.
void on_stack(void (*function)(void), char *top), by_rbx(void (*function)(void));
__asm__(".text; .type on_stack, @function; on_stack: .cfi_startproc;"
        "push %rbx; .cfi_def_cfa_offset 16; mov %rsp, %rbx; mov %rsi, %rsp;"
        "call *%rdi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc; .size on_stack, . - on_stack;"
        ".type by_rbx, @function; by_rbx: .cfi_startproc;"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
        "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp;"
        "call *%rdi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc; .size by_rbx, . - by_rbx");

static void run_assembly(void) {
    char *top = new_stack() + STACK_BYTES;
    memset(top - PAGE_BYTES, 0x5a, PAGE_BYTES);
    for (int i = 0; i < ROUNDS; i++) {
        on_stack(leaf, top - 64); // a caller that is rubbish
        on_stack(leaf, top);      // one that cannot be read
        by_rbx(leaf);
    }
}
#endif

int main(int argc, char **argv) {
    cuInit(0);
    if (argc == 1)
        run_frames();
    else if (strcmp(argv[1], "plugins") == 0)
        run_plugins(argv + 2);
    else if (strcmp(argv[1], "forks") == 0)
        run_forks();
    else if (strcmp(argv[1], "stalls") == 0)
        run_stalls(argc - 1);
#if defined(__x86_64__)
    else
        run_assembly();
#endif
    return 0;
}
