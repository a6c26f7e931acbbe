/* A family of models, from architectures/NAME.ini: the config keys that it reads, their
 * defaults, and how they give a shape. */
#ifndef CORE_MODEL_FAMILY_H
#define CORE_MODEL_FAMILY_H

#include "host/config.h"

typedef enum key_kind {
    KEY_SIZE,  /* positive */
    KEY_COUNT, /* may be zero */
    KEY_SWITCH,
    KEY_TEXT,
    KEY_LIST,
    KEY_KINDS
} key_kind;

typedef struct family_key {
    key_kind kind;
    const ini_entry *entry; /* its name, and its default as JSON */
} family_key;

/* With what it inherits. */
typedef struct family {
    const char *name;
    bool is_known; /* false for the stand-in that reads common keys */
    list keys;     /* family_key */
    list rules;    /* ini_entry under [model] or [layer] */
} family;

/* By the config's model_type, else by its class, else the stand-in. Either may be null. */
fwplan_status find_family(arena *memory, const config *settings, const char *model_type,
                          const char *class_name, family *found, fwplan_error *error);

list family_key_names(arena *memory, const family *of);

#endif
