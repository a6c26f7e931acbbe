/* A search: every setting of a task's open options, on each of some sites, ranked. */
#ifndef CORE_SEARCH_SEARCH_H
#define CORE_SEARCH_SEARCH_H

#include "plan/run.h"

enum {
    MOST_AXES = 16,
    MOST_CANDIDATES = 256
};

/* What is the same on every site. */
typedef struct space {
    const task *task;
    objective objective;
    bool is_exhaustive;
    size_t axes[MOST_AXES]; /* the slots of the options that vary */
    size_t axis_count;
    int measures[OBJECTIVE_MEMORY]; /* the slots of the time and of the cost; -1 if there is none */
} space;

/* A plan that was evaluated. */
typedef struct finding {
    const struct site *site;   /* null for none */
    double scores[OBJECTIVES]; /* less is better, and the one that counts most comes first */
    uint8_t path[MOST_AXES];   /* the index of each value among its candidates */
    fwplan_value values[MOST_AXES];
} finding;

/* A device and a number of them. */
typedef struct site {
    size_t number;
    const task_run *run; /* prepared, with its options as the user left them */
    uint64_t gpus;
    finding best; /* of those that fit */
} site;

/* What has been found so far. It does not depend on the order in which that was. */
typedef struct tally {
    finding *best; /* in order */
    size_t count;
    size_t room;
    finding closest; /* of those that do not fit, by the share of the device that it needs */
    uint64_t evaluated;
    uint64_t fitting;
    uint64_t refused;
    uint64_t pruned;
} tally;

/* ranking.c. The order is total, and no finding comes after any. */
bool comes_before(const finding *a, const finding *b);
void keep_better(finding *kept, const finding *found);
void rank_finding(tally *among, const finding *found);
void merge_tally(tally *into, const tally *from);

/* walker.c: one thread's walk through the settings of a site. */
typedef struct walker walker;

/* Threads share the branches near the root by taking tickets. */
typedef struct tickets {
    _Atomic uint64_t next;
    _Atomic uint64_t evaluated; /* lags a little; for showing progress */
} tickets;

/* `on_progress` may be null; else it is called now and then. Null on failure. */
walker *new_walker(arena *memory, const space *within, size_t top, void (*on_progress)(void *),
                   void *context);

/* Every walker is given the same sites, and writes the best that it saw on each to `bests`. */
void walk_sites(walker *self, const list *sites, tickets *shared, finding *bests);
const tally *tally_of(const walker *self);

/* crew.c: the threads. */
typedef struct crew crew;

crew *new_crew(inquiry *work, const space *within, size_t threads, size_t top);
fwplan_status search_sites(crew *self, const list *sites, fwplan_error *error);
void gather_tallies(const crew *self, tally *into);

/* report.c. FWPLAN_NOTHING_FITS, and a report, if the tally has only a closest plan. */
fwplan_status report_search(inquiry *work, const space *within, const list *sites,
                            const tally *found, fwplan_error *error);

#endif
