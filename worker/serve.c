/* Loads one device plugin, lists its devices, and then does what the library asks. The arguments
 * are the plugin's path and name, the data directories, and four for each of its settings: file,
 * line, key and value. */
#include "device/protocol.h"
#include "host/loader.h"
#include "kit/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct server {
    arena memory;
    const fwplan_device_vtable *slots;
    void *self;
    void *opened;
    list buffers;
    unsigned char rng_state[4096];
    size_t rng_bytes;
} server;

static void send_message(message *sent, message_kind kind, fwplan_status status)
{
    sent->kind = kind;
    sent->status = status;
    send_all(PLUGIN_FD, sent, sizeof *sent);
}

static fwplan_status make_host(arena *memory, char **arguments, plugin_host *host,
                               fwplan_error *error)
{
    plugin_file *file = LIST_NEW(memory, &host->files, plugin_file);
    ini_file *settings = LIST_NEW(memory, &host->settings.files, ini_file);
    if (!file || !settings)
        return out_of_memory(error);
    *file = (plugin_file){.path = arguments[0], .name = arguments[1], .kind = FWPLAN_PLUGIN_DEVICE};
    host->setup.log = forward_log;
    host->settings.data_dirs = split(memory, arguments[2], "\n");
    const char *section = arena_printf(memory, "plugin.%s", file->name);
    for (char **fields = arguments + 3; fields[0] && fields[1] && fields[2] && fields[3];
         fields += 4) {
        ini_entry *entry = LIST_NEW(memory, &settings->entries, ini_entry);
        if (entry)
            *entry = (ini_entry){fields[0], (int)strtol(fields[1], NULL, 10), section, fields[2],
                                 fields[3]};
    }
    return open_constants(memory, &host->settings.data_dirs, &host->settings.constants, error);
}

/* Null if the plugin did not load. */
static const plugin *greet(arena *memory, char **arguments, plugin_host *host, list *plugins)
{
    message hello = {0};
    fwplan_status status = make_host(memory, arguments, host, &hello.error);
    if (!status)
        status = load_plugins(memory, host, FWPLAN_PLUGIN_DEVICE, plugins, &hello.error);
    const plugin *own = status ? NULL : plugins->items[0];
    if (own) {
        greeting *facts = &hello.greeting;
        facts->has_loaded = own->status == PLUGIN_LOADED;
        facts->preference = own->device.preference;
        snprintf(facts->version, sizeof facts->version, "%s", own->version ? own->version : "");
        snprintf(facts->abi, sizeof facts->abi, "%s", own->abi ? own->abi : "");
        snprintf(facts->summary, sizeof facts->summary, "%s", own->summary ? own->summary : "");
        fwplan_fail(&hello.error, FWPLAN_OK, "%s", own->reason ? own->reason : "");
    }
    send_message(&hello, MESSAGE_GREETING, status);
    return hello.greeting.has_loaded ? own : NULL;
}

static void list_devices(const server *state)
{
    message reply = {0};
    uint32_t count = 0;
    const fwplan_status status = state->slots->enumerate(state->self, &count, &reply.error);
    for (uint32_t i = 0; !status && i < count; i++) {
        message found = {.index = i, .device.size = FWPLAN_DEVICE_SIZE};
        const fwplan_status described =
            state->slots->describe(state->self, i, &found.device, &found.error);
        send_message(&found, MESSAGE_DEVICE, described);
    }
    send_message(&reply, MESSAGE_REPLY, status);
}

static fwplan_status missing_slot(const char *slot, fwplan_error *error)
{
    return fwplan_fail(error, FWPLAN_UNSUPPORTED, "it has no %s slot", slot);
}

static fwplan_status synchronize(const server *state, fwplan_error *error)
{
    if (state->slots->synchronize_stream)
        return state->slots->synchronize_stream(state->opened, error);
    return state->slots->synchronize ? state->slots->synchronize(state->opened, error) : FWPLAN_OK;
}

static fwplan_status allocate(server *state, const message *request, fwplan_error *error)
{
    if (!state->slots->allocate || !state->slots->release)
        return missing_slot("allocate or release", error);
    void *made = NULL;
    fwplan_status status = state->slots->allocate(state->opened, request->number, &made, error);
    if (status)
        return status;
    list_add(&state->memory, &state->buffers, made);
    if (request->fills && state->slots->fill_random)
        status = state->slots->fill_random(state->opened, made, error);
    return status ? status : synchronize(state, error);
}

static fwplan_status work_on_open_device(server *state, const message *request, message *reply)
{
    const fwplan_device_vtable *slots = state->slots;
    fwplan_error *error = &reply->error;
    switch (request->kind) {
    case REQUEST_ALLOCATE:
        return allocate(state, request, error);
    case REQUEST_RELEASE_ALL:
        while (state->buffers.count)
            slots->release(state->opened, state->buffers.items[--state->buffers.count]);
        return FWPLAN_OK;
    case REQUEST_TRIM:
        return slots->trim ? slots->trim(state->opened, error) : FWPLAN_OK;
    case REQUEST_SAVE_RNG:
        state->rng_bytes = sizeof state->rng_state;
        return slots->get_rng_state
                   ? slots->get_rng_state(state->opened, state->rng_state, &state->rng_bytes, error)
                   : FWPLAN_OK;
    case REQUEST_RESTORE_RNG:
        return slots->get_rng_state && slots->set_rng_state
                   ? slots->set_rng_state(state->opened, state->rng_state, state->rng_bytes, error)
                   : FWPLAN_OK;
    case REQUEST_TIME_OPERATOR:
        return slots->time_operator
                   ? slots->time_operator(state->opened, &request->op, &reply->seconds, error)
                   : missing_slot("time_operator", error);
    default:
        reply->measurement.size = FWPLAN_MEASUREMENT_SIZE;
        return slots->measure ? slots->measure(state->opened, &reply->measurement, error)
                              : missing_slot("measure", error);
    }
}

static fwplan_status work(server *state, const message *request, message *reply, bool *is_open)
{
    const fwplan_device_vtable *slots = state->slots;
    if (request->kind == REQUEST_USAGE) {
        reply->usage.size = FWPLAN_USAGE_SIZE;
        return slots->usage ? slots->usage(state->self, request->index, (int64_t)request->number,
                                           &reply->usage, &reply->error)
                            : missing_slot("usage", &reply->error);
    }
    if (request->kind != REQUEST_OPEN)
        return *is_open ? work_on_open_device(state, request, reply)
                        : fwplan_fail(&reply->error, FWPLAN_FAILED, "no device is open");
    const fwplan_status status =
        slots->open ? slots->open(state->self, request->index, &state->opened, &reply->error)
                    : missing_slot("open", &reply->error);
    *is_open = !status;
    return status;
}

int serve(char **arguments)
{
    fcntl(PLUGIN_FD, F_SETFD, FD_CLOEXEC);
    server state = {0};
    plugin_host host = {0};
    list plugins = {0};
    const plugin *own = greet(&state.memory, arguments, &host, &plugins);
    if (!own)
        _exit(FWPLAN_FAILED);
    state.slots = &own->device;
    state.self = own->self;
    list_devices(&state);

    bool is_open = false;
    for (message request; receive_all(PLUGIN_FD, &request, sizeof request);) {
        message reply = {0};
        const fwplan_status status = work(&state, &request, &reply, &is_open);
        send_message(&reply, MESSAGE_REPLY, status);
    }
    if (is_open && state.slots->close)
        state.slots->close(state.opened);
    if (own->descriptor.stop)
        own->descriptor.stop(own->self);

    /* Drivers' own destructors are where many of them hang. */
    _exit(FWPLAN_OK);
}
