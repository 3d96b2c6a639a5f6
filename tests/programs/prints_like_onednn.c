/* Prints verbose lines in each way that oneDNN's releases do, if ONEDNN_VERBOSE asks for them.
 *
 *     PROGRAM WORKERS SHAPES ROUNDS [wait]
 *
 * Each worker prints every shape in each round. With `wait` the program then stays until a signal. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define REORDER "primitive,exec,cpu,reorder,jit:uni,undef,src:f32::blocked:a::f0 dst:f32::blocked:a::f0,,,"

static void work(int shapes, int rounds) {
    printf("onednn_verbose,info,cpu,isa:Intel AVX2\n");
    printf("onednn_verbose,primitive,info,template:");
    printf("%soperation,engine,primitive\n", "");
    for (int round = 0; round < rounds; ++round)
        for (int shape = 1; shape <= shapes; ++shape) {
            char line[300];
            snprintf(line, sizeof line, "onednn_verbose,v1," REORDER "%d,%d.5\n", shape, round + 1);
            if (shape % 2) printf("%s", line);
            else printf("onednn_verbose%s," REORDER "%d,%g\n", "", shape, round + 1.5);
        }
}

int main(int count, char **words) {
    for (int worker = 0; worker < atoi(words[1]); ++worker)
        if (!fork()) {
            if (getenv("ONEDNN_VERBOSE")) work(atoi(words[2]), atoi(words[3]));
            return 0;
        }
    while (wait(NULL) > 0) {}
    printf("%s, %d\n", "its own output", 7);
    fflush(stdout);
    if (count > 4) pause();
    return 0;
}
