/* Loads a library of another system or architecture under its emulator, and does what the verifier
 * asks on stdin. It knows nothing of oneDNN. remote.py is the other end. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef _WIN32
#include <fcntl.h>
#include <windows.h>
#else
#include <dlfcn.h>
#endif

typedef uint64_t word;
enum { FIND, WRITE, READ, CALL };
enum { MOST_ARGUMENTS = 32 };

#define EIGHT(a, i) a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4], a[i + 5], a[i + 6], a[i + 7]
#define EIGHT_OF(t) t, t, t, t, t, t, t, t

static word zero(void) { return 0; }
static word one(void) { return 1; }

static void *find(void *library, const char *name) {
    const struct { const char *name; void *function; } own[] = {
        {" malloc", malloc}, {" free", free}, {" strlen", strlen},
        {" abort", abort}, {" zero", zero}, {" one", one},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; ++i)
        if (!strcmp(name, own[i].name)) return own[i].function;
#ifdef _WIN32
    return GetProcAddress(library, name);
#else
    return dlsym(library, name);
#endif
}

/* A bit of `floats` marks an argument that holds a float in its low half. */
static word call(void *function, const word *given, word floats) {
#ifdef _WIN32
    /* Arguments go by position, and a variadic call puts a double in both kinds of register. */
    double both[MOST_ARGUMENTS];
    memcpy(both, given, sizeof both);
    return ((word (*)(word, ...))function)(
        given[0], EIGHT(both, 1), EIGHT(both, 9), EIGHT(both, 17), EIGHT(both, 24));
#else
    /* Each kind has registers of its own, and no function takes more floats than fit. */
    word whole[MOST_ARGUMENTS] = {0};
    float real[MOST_ARGUMENTS] = {0};
    for (int i = 0, wholes = 0, reals = 0; i < MOST_ARGUMENTS; ++i)
        if (floats >> i & 1) memcpy(&real[reals++], &given[i], sizeof *real);
        else whole[wholes++] = given[i];
    typedef word any(EIGHT_OF(float), EIGHT_OF(word), EIGHT_OF(word), EIGHT_OF(word), EIGHT_OF(word));
    return ((any *)function)(
        EIGHT(real, 0), EIGHT(whole, 0), EIGHT(whole, 8), EIGHT(whole, 16), EIGHT(whole, 24));
#endif
}

static void receive(void *place, word size) {
    if (fread(place, 1, size, stdin) != size) exit(0);
}

int main(void) {
    /* What the library prints must not mix with the answers. */
    FILE *answers = fdopen(dup(1), "wb");
    dup2(2, 1);
    char problem[1000] = "";
#ifdef _WIN32
    _setmode(0, O_BINARY);
    _setmode(fileno(answers), O_BINARY);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    void *library = LoadLibraryW(_wgetenv(L"ONEDNN_CONFIG_LIBRARY"));
    if (!library)
        sprintf(problem, "error %lu: it, or a DLL that it needs, cannot be loaded", GetLastError());
#else
    void *library = dlopen(getenv("ONEDNN_CONFIG_LIBRARY"), RTLD_NOW);
    if (!library) snprintf(problem, sizeof problem, "%s", dlerror());
#endif
    fprintf(answers, "%s\n", problem);
    while (library && !fflush(answers)) {
        word asked[3], arguments[MOST_ARGUMENTS], answer = 0;
        char name[1024] = "";
        receive(asked, sizeof asked);
        void *address = (void *)asked[1];
        switch (asked[0]) {
        case FIND: receive(name, asked[2] % sizeof name); answer = (word)find(library, name); break;
        case WRITE: receive(address, asked[2]); continue;
        case READ: fwrite(address, 1, asked[2], answers); continue;
        case CALL: receive(arguments, sizeof arguments); answer = call(address, arguments, asked[2]);
        }
        fwrite(&answer, sizeof answer, 1, answers);
    }
    return 1;
}
