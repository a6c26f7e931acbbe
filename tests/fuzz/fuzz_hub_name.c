/* No part of a name may lead out of the cache. */
#include "harness.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    const char *text = arena_slice(&memory, (const char *)data, size);
    const hub_name name = parse_hub_name(&memory, text);
    const char *const parts[] = {name.id, name.revision, name.file};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && !stays_inside(parts[i]))
            abort();
    const part_name part = as_part(text);
    if (as_part(path_of_part(&memory, &part, 1)).parts != part.parts)
        abort();
    arena_free(&memory);
    return 0;
}
