/* The conformance test. The library starts a worker, which puts a plugin through the trials of its
 * kind and names each slot before it calls it. A worker ends at the first promise that is not kept,
 * and a new one goes on from the next, so no trial meets what another has damaged. */
#ifndef CORE_CHECK_CHECK_H
#define CORE_CHECK_CHECK_H

#include "plan/inquiry.h"

/* The `status` of a MESSAGE_REPLY. A slot's name travels in its error's hint, and a text in the
 * message. The library answers each with one byte. */
typedef enum check_event {
    /* How a trial ended, and why. */
    EVENT_KEPT,
    EVENT_BROKEN,
    EVENT_UNTRIED,
    EVENT_ABSENT, /* the plugin lacks the slot */

    EVENT_TRIAL,     /* one starts: its slot and promise */
    EVENT_CALL,      /* a slot is about to be called, and with what */
    EVENT_BAD_INPUT, /* the user's fault, and not the plugin's */
    EVENT_RETIRING,  /* a new worker is to go on */
    EVENT_DONE
} check_event;

/* What follows "fwplan-worker check". Lists have a line for each item. */
enum {
    ARGUMENT_FIRST_TRIAL,
    ARGUMENT_LOST_SLOTS, /* those that have crashed or hung, and are not called again */
    ARGUMENT_MODEL,      /* or empty */
    ARGUMENT_DATA_DIRS,
    ARGUMENT_FILES,    /* the plugin, then those that it works with */
    ARGUMENT_SETTINGS, /* and five for each: file, line, section, key and value */
};

/* check.c. The inquiry's command holds the file, and then a model or null. */
fwplan_status answer_check(inquiry *work, fwplan_error *error);

/* FWPLAN_FAILED, if the report has a broken promise. */
fwplan_status check_verdict(const fwplan_report *report, fwplan_error *error);

/* subject.c. Refuses a file that no search of its directory would open. */
fwplan_status plugin_file_at(arena *memory, const char *path, const plugin_file **file,
                             fwplan_error *error);

/* The worker's command line, and the host that it describes. */
list check_command(arena *memory, const fwplan_session *session, const plugin_file *subject,
                   size_t first_trial, const list *lost_slots, const char *model);
fwplan_status host_of_command(arena *memory, char **arguments, plugin_host *host,
                              fwplan_error *error);

#endif
