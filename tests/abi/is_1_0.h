/* Stops the build if today's headers are found ahead of the frozen ones. */
#include <fwplan/plugin.h>

_Static_assert(FWPLAN_ABI_MINOR == 0, "these are not the headers of 1.0");
