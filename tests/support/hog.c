/* A pretend training command: hog MODE MIB
 *
 *   flash    touches the memory, frees it and ends at once
 *   three    holds it in each of three processes at the same time
 *   shared   holds it once, and forks three workers that share it
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void linger(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
}

static void *touch(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        _exit(1);
    return memset(memory, 1, bytes);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *mode = argv[1];
    const size_t bytes = strtoul(argv[2], NULL, 10) << 20;
    if (strcmp(mode, "flash") == 0)
        return munmap(touch(bytes), bytes);
    const int is_shared = strcmp(mode, "shared") == 0;
    if (is_shared)
        touch(bytes);

    /* The pipe ends when the last worker has its memory, however far behind the others it is. */
    int barrier[2];
    if (pipe(barrier))
        return 1;
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            if (!is_shared)
                touch(bytes);
            close(barrier[1]);
            const ssize_t got = read(barrier[0], &(char){0}, 1);
            linger();
            _exit(got != 0);
        }
    }
    close(barrier[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
