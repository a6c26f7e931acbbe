/* Names that two estimators, or an estimator and the core, cannot both have. */
#ifndef CORE_PLAN_CLASHES_H
#define CORE_PLAN_CLASHES_H

#include "host/loader.h"

/* Fails on the first clash among the loaded estimators, and names both sides. */
fwplan_status find_clash(arena *memory, const list *plugins, fwplan_error *error);

/* One list may be the start of the other, or null. */
bool choices_agree(const char *const *a, const char *const *b);

#endif
