/* Which of the commands on one path through a script starts Megatron, and with what. */
#ifndef CORE_MEGATRON_LAUNCH_H
#define CORE_MEGATRON_LAUNCH_H

#include "megatron/shell.h"

/* Gives the shell the variables that Slurm would, from the script's #SBATCH lines. */
void read_slurm_header(shell *run, const char *text);

/* False if there is no launch. A file that launches nothing may still hold flags in variables. */
bool find_launch(shell *run, bool may_use_variables, arguments *found);

/* Casts doubt on each argument that `other` has differently. `cause` is a predicate. */
void doubt_differences(arguments *kept, const arguments *other, const char *cause);

#endif
