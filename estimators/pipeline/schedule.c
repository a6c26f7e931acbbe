/* The passes that are alive on a rank. Forwards go in groups of PP micro-batches through chunk 0,
 * then 1, and so on; backwards likewise from the last chunk; after the warm-up the two alternate.
 * Origin: get_pp_rank_microbatches in Megatron-Core's schedules.py. */
#include "pipeline/pipeline.h"

/* The warm-up, and the forward that comes before the first backward. */
static uint64_t most_in_flight(const layout *run, uint64_t rank)
{
    const uint64_t pp = run->sizes.pp, later = pp - rank - 1;
    const uint64_t warm_up = run->vpp == 1 ? later : 2 * later + (run->vpp - 1) * pp;
    return fwplan_min(warm_up + 1, run->micro_batches * run->vpp);
}

/* From then on, each step trades a pass of one chunk for a pass of another. The sum changes at an
 * even rate until either moves to its next chunk, so only those steps are visited, through the one
 * period of PP x VPP steps. */
double peak_of_schedule(const layout *run, uint64_t rank, const double *per_pass,
                        uint64_t *forwards)
{
    const uint64_t pp = run->sizes.pp, vpp = run->vpp;
    uint64_t started = most_in_flight(run, rank);
    *forwards = started;
    if (vpp == 1)
        return per_pass[0] * (double)started;

    double held = 0;
    uint64_t ahead = 0, behind = vpp - 1, left = started;
    for (; left >= pp; left -= pp) {
        held += (double)(int64_t)pp * per_pass[ahead];
        ahead = ahead + 1 == vpp ? 0 : ahead + 1;
    }
    held += (double)(int64_t)left * per_pass[ahead];

    const uint64_t end = fwplan_min(run->micro_batches * vpp, started + pp * vpp);
    const double steps[] = {(double)(int64_t)(pp - left), (double)(int64_t)left};
    double peak = held;
    for (bool moves_behind = false; started < end; moves_behind = !moves_behind) {
        held += steps[moves_behind] * (per_pass[ahead] - per_pass[behind]);
        started += moves_behind ? left : pp - left;
        if (moves_behind)
            behind = (behind ? behind : vpp) - 1;
        else
            ahead = ahead + 1 == vpp ? 0 : ahead + 1;
        if (held > peak) {
            peak = held;
            *forwards = started;
        }
    }
    return peak;
}

/* Among the first `passes`, those through the chunk that comes at this place in their order. */
static uint64_t passes_through(const layout *run, uint64_t place, uint64_t passes)
{
    const uint64_t pp = run->sizes.pp, period = pp * run->vpp, rest = passes % period;
    return passes / period * pp + fwplan_min(rest - fwplan_min(rest, place * pp), pp);
}

uint64_t passes_in_flight(const layout *run, uint64_t rank, uint64_t chunk, uint64_t forwards)
{
    return passes_through(run, chunk, forwards) -
           passes_through(run, run->vpp - 1 - chunk, forwards - most_in_flight(run, rank));
}
