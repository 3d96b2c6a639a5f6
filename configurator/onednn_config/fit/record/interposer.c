/* Preloaded into a recorded program. It tells oneDNN that ONEDNN_VERBOSE is 1, and counts the lines
 * that oneDNN then prints in a shared table, in place of printing them. Shared and static copies of
 * oneDNN both reach the C library for that. line_table.py makes and reads the table, and defines
 * SLOTS and TABLE_BYTES.
 *
 * The table is a mapped file and takes no lock, so a process may fork or be killed at any point. */

#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct line {
    _Atomic uint64_t count;
    _Atomic uint64_t least_nanoseconds; /* 0 for a line that has no time. */
    uint64_t size;
    char text[];
};

struct table {
    _Atomic uint64_t used_bytes, lines, dropped;
    _Atomic uint32_t slots[SLOTS]; /* A hash table of the lines' offsets. */
};

int __vprintf_chk(int flag, const char *format, va_list arguments);

static int starts_with(const char *text, const char *start) {
    return text && !strncmp(text, start, strlen(start));
}

static char *real_getenv(const char *name) {
    const size_t size = strlen(name);
    for (char **entry = environ; entry && *entry; ++entry)
        if (!strncmp(*entry, name, size) && (*entry)[size] == '=') return *entry + size + 1;
    return NULL;
}

static struct table *shared_table(void) {
    static struct table *_Atomic table;
    const char *path = table ? NULL : real_getenv("ONEDNN_CONFIG_RECORDING");
    const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0) {
        void *mapped = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (mapped != MAP_FAILED) table = mapped;
        close(file);
    }
    return table;
}

/* At the start, since a server may later clear its environment or give up its privileges. */
__attribute__((constructor)) static void map_the_table(void) { shared_table(); }

char *getenv(const char *name) {
    if (starts_with(name, "ONEDNN_VERBOSE") || starts_with(name, "DNNL_VERBOSE")) {
        /* ONEDNN_VERBOSE_TIMESTAMP would make every line differ. */
        if (shared_table()) return strchr(strchr(name, 'V'), '_') ? NULL : "1";
    }
    return real_getenv(name);
}

/* Gives the offset of a new line with that text, or 0 if the table is full. */
static uint32_t allocate(struct table *table, const char *text, size_t size) {
    const uint64_t bytes = (sizeof(struct line) + size + 7) / 8 * 8;
    if (table->lines >= SLOTS / 2) return 0;
    const uint64_t offset = sizeof *table + atomic_fetch_add(&table->used_bytes, bytes);
    if (offset + bytes > TABLE_BYTES) return 0;
    struct line *line = (struct line *)((char *)table + offset);
    line->size = size;
    memcpy(line->text, text, size);
    return offset;
}

/* A line is complete before a slot leads to it, so a reader never sees half of one. */
static struct line *find_or_add(struct table *table, const char *text, size_t size) {
    uint64_t hash = 14695981039346656037u; /* FNV-1a */
    for (size_t i = 0; i < size; ++i) hash = (hash ^ (unsigned char)text[i]) * 1099511628211u;
    for (uint32_t own = 0, slot = (hash >> 32) % SLOTS;; slot = (slot + 1) % SLOTS) {
        uint32_t offset = table->slots[slot];
        if (!offset) {
            if (!own && !(own = allocate(table, text, size))) return NULL;
            if (atomic_compare_exchange_strong(&table->slots[slot], &offset, own)) {
                ++table->lines;
                offset = own;
            }
        }
        struct line *line = (struct line *)((char *)table + offset);
        if (line->size == size && !memcmp(line->text, text, size)) return line;
    }
}

static void count(struct table *table, const char *text) {
    const char *time = strstr(text, ",exec,") ? strrchr(text, ',') : NULL;
    struct line *line = find_or_add(table, text, time ? time - text : strcspn(text, "\n"));
    if (!line) {
        ++table->dropped;
        return;
    }
    const uint64_t now = time ? 1 + (uint64_t)(1e6 * strtod(time + 1, NULL)) : 0;
    uint64_t least = line->least_nanoseconds;
    while ((!least || now < least)
            && !atomic_compare_exchange_weak(&line->least_nanoseconds, &least, now)) {}
    ++line->count;
}

/* Older releases, such as 3.3, print some lines in several pieces. */
static __thread char *unfinished;

static int is_onednns(const char *text) {
    return unfinished || starts_with(text, "onednn_verbose") || starts_with(text, "dnnl_verbose");
}

/* Gives whether the text should stay out of stdout. A user who set ONEDNN_VERBOSE still sees it. */
static int take(const char *text, const char *ending) {
    struct table *table = shared_table();
    char *joined;
    if (!table || asprintf(&joined, "%s%s%s", unfinished ? unfinished : "", text, ending) < 0)
        return 0;
    free(unfinished);
    unfinished = joined;
    if (strchr(joined, '\n')) {
        count(table, joined);
        free(joined);
        unfinished = NULL;
    }
    const char *level = real_getenv("ONEDNN_VERBOSE");
    return !level || !*level || !strcmp(level, "0") || !strcmp(level, "none");
}

static int print(int checking, const char *format, va_list arguments) {
    va_list peeked, formatted;
    va_copy(peeked, arguments);
    va_copy(formatted, arguments);
    char *text = NULL;
    const char *start = strcmp(format, "%s") ? format : va_arg(peeked, const char *);
    const int size = is_onednns(start) ? vasprintf(&text, format, formatted) : -1;
    va_end(peeked);
    va_end(formatted);
    const int is_taken = size >= 0 && take(text, "");
    if (size >= 0) free(text);
    return is_taken ? size : __vprintf_chk(checking, format, arguments);
}

int printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int size = print(0, format, arguments);
    va_end(arguments);
    return size;
}

/* What a hardened build calls in place of printf. */
int __printf_chk(int checking, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int size = print(checking, format, arguments);
    va_end(arguments);
    return size;
}

/* What compilers turn a printf of a constant line into. */
int puts(const char *text) {
    static int (*_Atomic real)(const char *);
    if (!real) real = dlsym(RTLD_NEXT, "puts");
    return is_onednns(text) && take(text, "\n") ? 1 : real(text);
}

/* A library of this tool prints its misses with this. */
int fputs(const char *text, FILE *stream) {
    static int (*_Atomic real)(const char *, FILE *);
    if (!real) real = dlsym(RTLD_NEXT, "fputs");
    return stream == stdout && is_onednns(text) && take(text, "") ? 1 : real(text, stream);
}
