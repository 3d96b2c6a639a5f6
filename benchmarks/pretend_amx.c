// Preloaded, this makes a CPU with AVX-512 claim AMX, so that kernels for it can be generated.
// They cannot be run. Linux turns each CPUID into a fault, which is answered here.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { CPUID = 0xa20f, GET_PERMISSION = 0x1022, ASK_PERMISSION = 0x1023 };

static long allow_cpuid(long allowed) {
    long status;
    __asm__ volatile("syscall"
                     : "=a"(status)
                     : "a"(SYS_arch_prctl), "D"(ARCH_SET_CPUID), "S"(allowed)
                     : "rcx", "r11", "memory");
    return status;
}

static void answer(int signal, siginfo_t *info, void *context) {
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(unsigned short *)saved[REG_RIP] != CPUID) abort();
    unsigned leaf = saved[REG_RAX], part = saved[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 0 && a < 0x1e) a = 0x1e;
    if (leaf == 7 && part == 0) a = 1, d |= 0xf << 22; // AMX's bf16, tiles and int8; AVX-512's f16
    if (leaf == 7 && part == 1) a = 3 << 4, b = c = d = 0; // AVX's VNNI; AVX-512's bf16
    if (leaf == 0x1d && part == 0) a = 1, b = c = d = 0; // One palette,
    if (leaf == 0x1d && part == 1) a = 0x4002000, b = 0x80040, c = 16, d = 0; // of 8 tiles of 1 kB
    if (leaf == 0x1e) a = c = d = 0, b = 0x4010;
    saved[REG_RAX] = a, saved[REG_RBX] = b, saved[REG_RCX] = c, saved[REG_RDX] = d;
    saved[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) {
        fputs("This CPU cannot pretend: /proc/cpuinfo must show cpuid_fault.\n", stderr);
        exit(2);
    }
}

// oneDNN asks Linux for leave to use the tiles.
long syscall(long number, ...) {
    long words[6];
    va_list given;
    va_start(given, number);
    for (int at = 0; at < 6; ++at) words[at] = va_arg(given, long);
    va_end(given);
    if (number == SYS_arch_prctl && words[0] == GET_PERMISSION) return *(long *)words[1] = -1, 0;
    if (number == SYS_arch_prctl && words[0] == ASK_PERMISSION) return 0;
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
