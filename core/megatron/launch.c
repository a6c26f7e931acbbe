#include "megatron/launch.h"

#include <ctype.h>
#include <string.h>

enum {
    STEPS_OF_A_COMMAND = sizeof(arguments),
    STEPS_OF_A_FLAG = 256
};

static const char *count_after(arena *memory, const char *line, const char *option)
{
    const char *found = strstr(line, option);
    if (!found || !strchr("= :", found[strlen(option)]))
        return NULL;
    const char *word = found + strlen(option) + strspn(found + strlen(option), "= :");
    const char *end = word + strcspn(word, " \t"), *start = end;
    while (start > word && isdigit((unsigned char)start[-1]))
        start--;
    const bool is_count = start < end && (start == word || start[-1] == ':'); /* gpu:h100:8 */
    return is_count ? arena_slice(memory, start, (size_t)(end - start)) : NULL;
}

void read_slurm_header(shell *run, const char *text)
{
    static const char *const options[][3] = {
        {" --nodes", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"},
        {" -N", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"},
        {" --gpus-per-node", "SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_NODE"},
        {" --gres=gpu", "SLURM_GPUS_ON_NODE", "SLURM_GPUS_ON_NODE"}};
    for (text += strspn(text, " \t\n"); *text == '#'; text += strspn(text, " \t\n")) {
        const size_t length = strcspn(text, "\n");
        const char *line =
            starts_with(text, "#SBATCH") ? arena_slice(run->memory, text, length) : "";
        for (size_t i = 0; *line && i < COUNT_OF(options); i++) {
            const char *count = count_after(run->memory, line, options[i][0]);
            for (size_t name = 1; count && name < COUNT_OF(options[i]); name++)
                set_variable(run, options[i][name], count);
        }
        spend(run, length / 8);
        text += length;
    }
}

/* Without torchrun, srun starts one process for each GPU of the job. */
static void take_slurm_sizes(shell *run, const noted_command *launch, arguments *found)
{
    const variable *nodes = find_variable(run, "SLURM_NNODES");
    const variable *gpus = find_variable(run, "SLURM_GPUS_ON_NODE");
    if (nodes && nodes->items.count && gpus && gpus->items.count &&
        !argument_named(found, "nproc-per-node") && strstr(buffer_text(&launch->line), "srun "))
        take_flags(found,
                   arena_printf(run->memory, "--nnodes=%s --nproc-per-node=%s",
                                list_texts(&nodes->items)[0], list_texts(&gpus->items)[0]),
                   launch->at, 0);
}

/* A flag passes through variables as mere text, so its line is where it was last written. */
static void locate(shell *run, argument *given)
{
    const size_t length = strlen(given->spelling);
    for (size_t i = run->flag_tokens.count; i > 0; i--) {
        const token *word = run->flag_tokens.items[i - 1];
        const char *last = NULL;
        for (const char *at = word->text; (at = strstr(at, given->spelling)); at += length)
            if (at[length] != '-' && at[length] != '_' && !isalnum((unsigned char)at[length]))
                last = at;
        if (!spend(run, 1 + strlen(word->text) / 16))
            return;
        if (!last)
            continue;
        given->at = word->at;
        for (const char *at = word->text; at < last; at++)
            given->at.line += *at == '\n';
        return;
    }
}

static const char *shown(arena *memory, const parameter *of, const argument *given)
{
    if (!given->text)
        return "absent";
    return of->takes == TAKES_NOTHING ? "given" : as_written(memory, given->text);
}

void doubt_differences(arguments *kept, const arguments *other, const char *cause)
{
    arena *memory = kept->memory;
    for (size_t i = 0; parameters[i].name; i++) {
        argument *own = &kept->given[i];
        const argument *theirs = &other->given[i];
        if (own->doubt || (!theirs->doubt && same_value(&parameters[i], own, theirs)))
            continue;
        if (!own->spelling) {
            own->spelling = arena_copy(memory, theirs->spelling);
            own->at = (place){arena_copy(memory, theirs->at.path), theirs->at.line};
        }
        own->doubt =
            same_value(&parameters[i], own, theirs)
                ? arena_copy(memory, theirs->doubt)
                : arena_printf(memory, "is %s or %s: it %s", shown(memory, &parameters[i], own),
                               shown(memory, &parameters[i], theirs), cause);
    }
}

static size_t read_command(shell *run, const noted_command *noted, arguments *into)
{
    const char *line = buffer_text(&noted->line);
    size_t flags = 0;
    for (const char *at = line; (at = strstr(at, "--")); at += 2)
        flags++;
    *into = (arguments){.memory = run->memory};
    if (!spend(run, STEPS_OF_A_COMMAND + strlen(line) + flags * STEPS_OF_A_FLAG))
        return 0;
    const size_t taken = take_flags(into, line, noted->at, 0);
    for (size_t i = 0; parameters[i].name; i++)
        if (into->given[i].spelling)
            locate(run, &into->given[i]);
    return taken;
}

static noted_command flags_in_variables(shell *run)
{
    const token *first = run->flag_tokens.items[0];
    noted_command all = {{.memory = run->memory}, first->at};
    for (size_t i = 0; i < run->variables.count; i++) {
        const variable *each = run->variables.items[i];
        const char *value = joined(run->memory, &each->items, " ");
        if (strstr(value, "--"))
            buffer_join(&all.line, " ", value);
    }
    return all;
}

/* The launch is the command with the most flags that matter. One with over half as many is
 * another launch; one with fewer only prepares the data, or the like. */
bool find_launch(shell *run, bool may_use_variables, arguments *found)
{
    const noted_command *launch = NULL;
    size_t most = 0;
    arguments other;
    for (size_t i = 0; i < run->commands.count && !run->status; i++) {
        const size_t taken = read_command(run, run->commands.items[i], &other);
        if (taken > most) {
            most = taken;
            launch = run->commands.items[i];
            *found = other;
        }
    }
    if (!launch) {
        if (!may_use_variables || !run->flag_tokens.count)
            return false;
        const noted_command all = flags_in_variables(run);
        return read_command(run, &all, found) > 0;
    }
    for (size_t i = 0; i < run->commands.count && !run->status; i++) {
        const noted_command *each = run->commands.items[i];
        if (each != launch && 2 * read_command(run, each, &other) > most)
            doubt_differences(
                found, &other,
                arena_printf(run->memory, "differs in another launch, on line %d", each->at.line));
    }
    take_slurm_sizes(run, launch, found);
    return true;
}
