/* Holds the files of constants to what the estimators declare. */
#ifndef CORE_HOST_CONSTANTS_H
#define CORE_HOST_CONSTANTS_H

#include "host/loader.h"

/* Whether any file of constants is not the install's own. */
bool has_user_constants(const config *settings);

/* Adds a sentence for each such file, section or key that no estimator reads, and each value that
 * one would refuse. These are no errors, since a plugin need not declare what it reads. `readers`
 * holds the estimators and the kernel plugins, and `devices` the fwplan_device of each that a
 * section may be named after. */
void warn_of_constants(arena *memory, const plugin_host *host, const list *readers,
                       const list *devices, list *warnings);

#endif
