/* Options in INI files: job files, and the defaults in fwplan.ini. */
#ifndef CORE_PLAN_JOB_FILE_H
#define CORE_PLAN_JOB_FILE_H

#include "plan/job.h"

/* Leaves the job as it was on failure. */
fwplan_status read_job_file(fwplan_job *job, const char *path, fwplan_error *error);

/* Fills the session's defaults from its fwplan.ini files. */
fwplan_status read_defaults(fwplan_session *session, fwplan_error *error);

#endif
