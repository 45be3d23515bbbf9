// One small program for each thing that a sampler must get right. Usage: scenes NAME [WORDS]
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

OWN_FRAME void leaf(double seconds) {
    BURN(seconds);
}

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

// Its stack pointer moves by an amount that only its frame pointer knows.
OWN_FRAME void with_alloca(size_t size) {
    char *room = alloca(size);
    _Alignas(64) volatile char aligned[64] = {0};
    __asm__ volatile("" : : "r"(room), "r"(aligned) : "memory");
    leaf(0.1);
    STAY();
}

OWN_FRAME int compare(const void *left, const void *right) {
    with_alloca((size_t)labs((const char *)right - (const char *)left) * 100);
    return 0;
}

OWN_FRAME void callback(char **words) {
    qsort((void *)words, 2, sizeof *words, compare);
    STAY();
}

OWN_FRAME void on_signal(int signal) {
    leaf(signal ? 0.1 : 0);
    STAY();
}

OWN_FRAME void interrupted(char **words) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    STAY();
}

OWN_FRAME void descend(long depth) {
    volatile char room[1000] = {0};
    depth ? descend(depth - 1) : leaf(0.1);
    room[1] = room[0];
}

OWN_FRAME void deep(char **words) {
    descend(strtol(words[0], NULL, 10));
    STAY();
}

OWN_FRAME void *worker(void *name) {
    prctl(PR_SET_NAME, name);
    leaf(0.1);
    return NULL;
}

OWN_FRAME void in_child(void) {
    leaf(0.1);
    _exit(0);
}

// A thread, a forked child and a child that runs another program, with equal work.
OWN_FRAME void family(char **words) {
    pthread_t thread;
    if (!fork()) in_child();
    if (!fork()) _exit(execv(words[0], words));
    pthread_create(&thread, NULL, worker, words[2]);
    pthread_join(thread, NULL);
    while (wait(NULL) > 0) continue;
}

// Loads, runs, removes and unloads each library, and prints where it was.
OWN_FRAME void plugins(char **words) {
    for (; *words; words++) {
        void *library = dlopen(*words, RTLD_NOW);
        void (*run)(double) = (void (*)(double))dlsym(library, "run");
        printf("%p\n", (void *)run);
        run(0.1);
        unlink(*words);
        dlclose(library);
    }
}

// Runs a loop that is in no file, with a frame pointer, and lists it as a JIT compiler would.
OWN_FRAME void generated(char **words) {
#ifdef __x86_64__
    static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                         0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
    static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                    0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + sizeof loop);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *listing = fopen(path, "w");
    if (!listing) return;
    fprintf(listing, "%lx %zx %s\r\n", (unsigned long)code, sizeof loop, words[0]);
    fclose(listing);
    say(path);
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;)
        ((void (*)(long))code)(1000000);
}

OWN_FRAME void allocate(char **words) {
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;)
        for (size_t at = 0; at < 10000; at++) {
            void *volatile block = malloc(2000 + at); // the allocation
            free(block);
        }
}

OWN_FRAME void copy(char **words) {
    static char from[1 << 18], to[1 << 18];
    volatile size_t size = sizeof to;
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;)
        for (int round = 0; round < 100; round++) {
            memcpy(to, from, size); // the copy
            __asm__ volatile("" : : "r"(to), "r"(from) : "memory");
        }
}

OWN_FRAME void system_calls(char **words) {
    static char bytes[1 << 16];
    for (double end = thread_seconds() + 0.2; thread_seconds() < end;)
        for (int round = 0; round < 1000; round++)
            if (getentropy(bytes, 256) != 0) return; // the system call
}

OWN_FRAME void crash(char **words) {
    leaf(0.1);
    raise(SIGSEGV);
}

OWN_FRAME void linger(char **words) {
    leaf(0.1);
    usleep(words[0] ? (useconds_t)strtol(words[0], NULL, 10) : 0);
    say("ready");
    pause();
}

// Stops its parent, the profiler, so that the kernel's buffers overflow.
OWN_FRAME void overflow(char **words) {
    kill(getppid(), SIGSTOP);
    leaf(0.3);
    kill(getppid(), SIGCONT);
}

int main(int count, char **words) {
#define SCENE(name)                                                                                \
    {                                                                                              \
        #name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(char **words);
    } scenes[] = {SCENE(callback),     SCENE(interrupted), SCENE(deep),     SCENE(family),
                  SCENE(plugins),      SCENE(generated),   SCENE(allocate), SCENE(copy),
                  SCENE(system_calls), SCENE(crash),       SCENE(linger),   SCENE(overflow)};
    for (size_t at = 0; count > 1 && at < sizeof scenes / sizeof *scenes; at++)
        if (strcmp(words[1], scenes[at].name) == 0) scenes[at].play(words + 2);
    return 0;
}
