/* A plan touches about a megabyte of the heap. On a virtual machine the faults of its small pages
 * take a sixth of the time, where one huge page takes a single fault. */
#include "cli.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__GLIBC__) && defined(MADV_HUGEPAGE) && !defined(FWPLAN_SANITIZE)
#include <malloc.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    USUAL_TOP_PAD = 128 << 10
};

void *start_heap_on_huge_page(void)
{
    mallopt(M_TRIM_THRESHOLD, 4 * HUGE_PAGE);
    mallopt(M_TOP_PAD, 2 * HUGE_PAGE);
    char *filler = malloc(1);
    mallopt(M_TOP_PAD, USUAL_TOP_PAD);

    /* Another allocator, or a limit on memory, may leave the heap elsewhere or short. */
    const uintptr_t start = (uintptr_t)filler, gap = HUGE_PAGE - start % HUGE_PAGE;
    const uintptr_t room = (uintptr_t)sbrk(0) - start;
    if (!filler || room < gap + HUGE_PAGE || room > 3 * (uintptr_t)HUGE_PAGE ||
        madvise(filler + gap, HUGE_PAGE, MADV_HUGEPAGE))
        return filler;
    free(filler);
    return malloc(gap);
}
#else
void *start_heap_on_huge_page(void)
{
    return NULL;
}
#endif
