/* The worker's side of the conformance test. A trial reads like a test: it returns if the promise
 * is kept, and any other verdict ends it on the spot. */
#ifndef CORE_CHECK_EXAM_H
#define CORE_CHECK_EXAM_H

#include "check/check.h"

#include <setjmp.h>

typedef struct exam {
    arena *memory;
    fwplan_session session;
    plugin *subject;
    const char *model; /* the user's, or null */
    list lost_slots;
    bool has_seen_devices;
    bool is_premise; /* what fails now is another trial's finding, and leaves this one untried */
    list samples;    /* see samples.h */

    /* Of the last call. */
    const char *slot;
    const char *input; /* what it is tried on, for people; or null */
    fwplan_error error;

    /* Of this trial. One that has called nothing has left nothing, and needs no new process. */
    bool has_called;
    const char *told_slot;
    const char *told_input;
    jmp_buf next_trial;
} exam;

typedef struct trial {
    const char *slot;
    const char *promise;
    void (*run)(exam *at);
} trial;

/* Each list ends in an entry without a slot. */
extern const trial device_trials[], memory_trials[], source_trials[];
extern const trial estimator_trials[], figure_trials[], candidate_trials[], output_trials[];

/* Says which slot is about to run, and clears `at->error`. */
void announce(exam *at, const char *slot);

/* A slot of the subject's vtable of that kind. CALL adds the error as the last argument. */
#define CALL_PLAIN(at, kind, slot, ...) (announce(at, #slot), (at)->subject->kind.slot(__VA_ARGS__))
#define CALL(at, kind, slot, ...) heard(at, CALL_PLAIN(at, kind, slot, __VA_ARGS__, &(at)->error))

/* A call that has just given `status` is made again with a null error, and must give the same. */
#define REPEAT_UNHEARD(at, status, kind, slot, ...) \
    expect_same_status(                             \
        at, status,                                 \
        (announce(at, #slot " with a null error"), (at)->subject->kind.slot(__VA_ARGS__, NULL)))

/* Ends a trial for a slot that the subject lacks. */
#define NEED(at, kind, slot) ((at)->subject->kind.slot ? (void)0 : absent(at, #slot))

/* Returns a status that is one of the header's, and comes with a message if it is a failure. */
fwplan_status heard(exam *at, fwplan_status status);
void expect_same_status(exam *at, fwplan_status first, fwplan_status second);

/* FWPLAN_UNSUPPORTED leaves the promise untried, and any other failure breaks it. */
void expect_success(exam *at, fwplan_status status);

/* `format` is a predicate: the last call's slot and input go in front. */
_Noreturn void broken(exam *at, const char *format, ...) FWPLAN_PRINTF(2, 3);
_Noreturn void untried(exam *at, const char *format, ...) FWPLAN_PRINTF(2, 3);
_Noreturn void absent(exam *at, const char *slot);

/* With `at->error`. */
_Noreturn void bad_input(exam *at);

/* Zeroed, and never null. */
void *exam_alloc(exam *at, size_t count, size_t size);

/* Breaks the promise if the heap grows with every call of `step`. */
void expect_no_leak(exam *at, void (*step)(exam *at, void *context), void *context);

/* trials_device.c. The first leaves the trial untried if there is no device. */
fwplan_device first_device(exam *at);
void *open_device(exam *at);
void close_device(exam *at, void *opened);

#endif
