#ifndef CORE_BASE_CLOCK_H
#define CORE_BASE_CLOCK_H

/* On a clock that never goes back. */
double seconds_now(void);

#endif
