/* The command line: a client of libfwplan that sees only its public headers. */
#ifndef CLI_H
#define CLI_H

#include <fwplan/fwplan.h>

#include <pthread.h>

typedef struct command {
    const char *name;
    const char *operand; /* "model", "file" or null */
    fwplan_status (*answer)(const fwplan_job *job, fwplan_report **report, fwplan_error *error);

    /* In place of `answer`, for a command that takes another's words after "--". */
    fwplan_status (*answer_with_words)(const fwplan_job *job, const char *const *words,
                                       fwplan_report **report, fwplan_error *error);
} command;

/* commands.c. Ends in an entry without a name; the first is the default. */
extern const command commands[];
const command *command_named(const char *name);

/* A bare word that is a near miss of a command is far more likely that than a model. */
fwplan_status refuse_misspelt_command(const char *word, fwplan_error *error);

typedef struct invocation {
    const command *command; /* null for the default */
    const char *output;
    const char *saved;       /* a device file or a profile */
    const char *saved_table; /* of measured operators */
    const char *job_file;
    const char *device;       /* the latest --device */
    const char *const *words; /* after "--" */
    bool checks_plugin;       /* "plugins check", with these operands */
    const char *checked_file;
    const char *checked_model;
    const char *task;  /* the latest --task */
    const char *topic; /* after the word help */
    bool has_help_word;
    bool names_command;
    bool wants_help;
    bool wants_version;
} invocation;

typedef struct flag {
    char name[256];
    const char *value; /* after '=', or null */
} flag;

/* Each list ends in a null, and has room for all the words of the line. */
typedef struct setup_flags {
    const char **directories;
    const char **words; /* as they were given */
} setup_flags;

/* arguments.c. A flag's name comes out in lower case, with '-' for '_'. */
bool is_flag(const char *word);
flag split_flag(const char *word);

/* The flags that choose plugins are read first, since plugins declare the others. */
fwplan_status read_setup(char *const *words, setup_flags *flags, fwplan_setup *setup,
                         fwplan_error *error);
fwplan_status read_arguments(char *const *words, const fwplan_session *session, fwplan_job *job,
                             invocation *asked, fwplan_error *error);

/* complete.c */
fwplan_status complete(char **words, size_t count, setup_flags *flags, fwplan_error *error);

/* commands.c. The page that the line is about. */
fwplan_status ask_for_help(const fwplan_job *job, const invocation *asked, fwplan_report **report,
                           fwplan_error *error);

typedef struct progress {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    pthread_t thread;
    bool has_thread;
    bool is_drawn;
    bool is_over;
    char text[512];
} progress;

/* progress.c. The session's log, whose `user` is a progress. End that before printing anything. */
void print_log(void *user, fwplan_log_level level, const char *speaker, const char *message);
void end_progress(progress *line);

/* output.c. A null `path` is the standard output. */
fwplan_status write_output(const char *path, const char *text, fwplan_error *error);
bool is_same_file(const char *a, const char *b);

/* saving.c. No output may replace an input, or another output. */
fwplan_status check_outputs(const fwplan_job *job, const fwplan_setup *setup,
                            const invocation *asked, fwplan_error *error);

/* Checks the inputs that only the report knows, and then writes what --save asks for. */
fwplan_status save_results(const fwplan_report *report, const invocation *asked,
                           fwplan_error *error);

/* terminal.c */
const char *format_of(const char *path);
fwplan_style style_for(const char *format, const char *path);

/* The width of a line of progress; 0 where the standard error cannot have one. */
unsigned progress_columns(void);

/* Whether what goes to the standard output ends up beside the standard error. */
bool is_output_in_sight(void);
void print_message(const char *lead, const char *message);
void print_error(const fwplan_error *error);

#endif
