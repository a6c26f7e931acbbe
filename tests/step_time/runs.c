#include "runs.h"

#include <stdlib.h>
#include <string.h>

bool read_run(FILE *file, published_run *to)
{
    do {
        if (!fgets(to->line, sizeof to->line, file))
            return false;
    } while (*to->line == '#');
    char *rest = to->line;
    to->source = strsep(&rest, "\t");
    to->arguments = strsep(&rest, "\t");
    to->seconds = rest ? strtod(rest, NULL) : 0;
    return to->seconds > 0;
}

fwplan_job *pretraining_job(const fwplan_session *session, const char *arguments,
                            fwplan_error *error)
{
    char words[LONGEST_RUN], *rest;
    snprintf(words, sizeof words, "--task pretrain --model %s", arguments);
    fwplan_job *job = fwplan_job_new(session);
    for (const char *flag = strtok_r(words, " ", &rest); job && flag;
         flag = strtok_r(NULL, " ", &rest)) {
        const char *value = strtok_r(NULL, " ", &rest);
        if (fwplan_job_set(job, flag + strspn(flag, "-"), value ? value : "", error)) {
            fwplan_job_free(job);
            return NULL;
        }
    }
    return job;
}
