/* Applies a family to a config. */
#ifndef CORE_MODEL_SHAPE_H
#define CORE_MODEL_SHAPE_H

#include "model/builder.h"
#include "model/family.h"

#include <json-c/json.h>

/* Fills all of `shape` but its storage. `origin` names the config in messages. `defaulted` gets
 * "key = value" for each size that the config lacks and the family supplies. */
fwplan_status shape_from_config(arena *memory, const family *kind, const char *origin,
                                json_object *json, model_shape *shape, list *defaulted,
                                fwplan_error *error);

#endif
