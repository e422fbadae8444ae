/* Opens the runtime, and makes one of its sessions for each model. */
#include "plugins/onnx/models.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MODEL_SUFFIX ".onnx"

/* ONNX Runtime 1.18 and all later releases offer this version of its interface. */
enum {
    RUNTIME_INTERFACE = 18
};

typedef struct {
    char *bytes;
    size_t size;
} file_contents;

void ax_onnx_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

/* Takes over the result of a call of the runtime. A failure becomes the model's fault. */
static bool accepts(const OrtApi *ort, OrtStatus *status, ax_onnx_model *model)
{
    if (!status)
        return true;
    ax_onnx_append(model->fault, sizeof model->fault, "%s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    return false;
}

/* Sets errno on failure. The caller frees the bytes either way. */
static bool read_whole_file(const char *path, file_contents *contents)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    errno = EIO;
    FILE *file = S_ISREG(facts.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    contents->size = (size_t)facts.st_size;
    contents->bytes = malloc(contents->size + 1);
    bool is_whole = contents->bytes && fread(contents->bytes, 1, contents->size, file) == contents->size;
    return fclose(file) == 0 && is_whole;
}

static void take_digest(ax_onnx_model *model, file_contents graph, file_contents weights)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    char digits[2 * sizeof digest + 1];
    crypto_hash_sha256_state hash;
    crypto_hash_sha256_init(&hash);
    crypto_hash_sha256_update(&hash, (const unsigned char *)graph.bytes, graph.size);
    crypto_hash_sha256_update(&hash, (const unsigned char *)weights.bytes, weights.size);
    crypto_hash_sha256_final(&hash, digest);
    ax_onnx_append(model->fingerprint, sizeof model->fingerprint, "the model %s of SHA-256 %s", model->name,
                   sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
    model->bytes = graph.size + weights.size;
}

/* One thread for each call gives the same bits every time, and leaves the cores to the server's workers. */
static bool start_session(const ax_onnx_store *store, ax_onnx_model *model, const char *path,
                          const char *weights_name, file_contents graph, file_contents weights)
{
    const OrtApi *ort = store->ort;
    OrtSessionOptions *options = NULL;
    /* Nothing lies under a file, so the runtime finds no weights but those that the digest covers. */
    const char *weights_folder = "session.model_external_initializers_file_folder_path";
    bool has_started =
        accepts(ort, ort->CreateSessionOptions(&options), model) &&
        accepts(ort, ort->SetIntraOpNumThreads(options, 1), model) &&
        accepts(ort, ort->SetInterOpNumThreads(options, 1), model) &&
        accepts(ort, ort->AddSessionConfigEntry(options, weights_folder, path), model) &&
        (!weights.bytes || accepts(ort,
                                   ort->AddExternalInitializersFromFilesInMemory(
                                       options, &weights_name, &weights.bytes, &weights.size, 1),
                                   model)) &&
        accepts(ort,
                ort->CreateSessionFromArray(store->environment, graph.bytes, graph.size, options,
                                            &model->session),
                model);
    ort->ReleaseSessionOptions(options);
    return has_started;
}

static bool read_shape(const OrtApi *ort, const OrtTensorTypeAndShapeInfo *tensor, ax_onnx_model *model,
                       ax_onnx_port *port)
{
    ax_onnx_shape *shape = &port->shape;
    const char *names[AX_ONNX_MOST_RANK];
    if (!accepts(ort, ort->GetTensorElementType(tensor, &port->type), model) ||
        !accepts(ort, ort->GetDimensionsCount(tensor, &shape->rank), model))
        return false;
    if (shape->rank > AX_ONNX_MOST_RANK) {
        ax_onnx_append(model->fault, sizeof model->fault, "%s has over %d dimensions", port->name,
                       AX_ONNX_MOST_RANK);
        return false;
    }
    if (!accepts(ort, ort->GetDimensions(tensor, shape->lengths, shape->rank), model) ||
        !accepts(ort, ort->GetSymbolicDimensions(tensor, names, shape->rank), model))
        return false;
    for (size_t dim = 0; dim < shape->rank; dim++) {
        if (shape->lengths[dim] < 0)
            shape->lengths[dim] = strcasestr(names[dim], "batch") || strcmp(names[dim], "N") == 0
                                      ? AX_ONNX_BATCH
                                      : AX_ONNX_FREE;
    }
    return true;
}

static bool read_ports(const ax_onnx_store *store, ax_onnx_model *model, bool are_inputs)
{
    const OrtApi *ort = store->ort;
    ax_onnx_ports *ports = are_inputs ? &model->inputs : &model->outputs;
    size_t count = 0;
    bool is_sound = accepts(
        ort, (are_inputs ? ort->SessionGetInputCount : ort->SessionGetOutputCount)(model->session, &count),
        model);
    if (count > AX_ONNX_MOST_PORTS) {
        ax_onnx_append(model->fault, sizeof model->fault, "it has over %d inputs or outputs",
                       AX_ONNX_MOST_PORTS);
        return false;
    }
    for (size_t i = 0; is_sound && i < count; i++) {
        ax_onnx_port *port = &ports->items[ports->count++];
        OrtTypeInfo *type = NULL;
        const OrtTensorTypeAndShapeInfo *tensor = NULL;
        is_sound = accepts(ort,
                           (are_inputs ? ort->SessionGetInputName : ort->SessionGetOutputName)(
                               model->session, i, store->allocator, &port->name),
                           model) &&
                   accepts(ort,
                           (are_inputs ? ort->SessionGetInputTypeInfo
                                       : ort->SessionGetOutputTypeInfo)(model->session, i, &type),
                           model) &&
                   accepts(ort, ort->CastTypeInfoToTensorInfo(type, &tensor), model) &&
                   (!tensor || read_shape(ort, tensor, model, port));
        ort->ReleaseTypeInfo(type);
    }
    return is_sound;
}

/* A model that cannot be used does not stop the start: it is refused to the pipelines that name it. */
static void load_model(const ax_onnx_store *store, const char *folder, const char *file, ax_onnx_model *model)
{
    char path[PATH_MAX] = "", weights_path[PATH_MAX] = "";
    ax_onnx_append(model->name, sizeof model->name, "%.*s", (int)(strlen(file) - strlen(MODEL_SUFFIX)), file);
    ax_onnx_append(path, sizeof path, "%s/%s", folder, file);
    /* This is where PyTorch puts the weights that it keeps apart. */
    ax_onnx_append(weights_path, sizeof weights_path, "%s.data", path);
    file_contents graph = {0}, weights = {0};
    if (!read_whole_file(path, &graph) || (!read_whole_file(weights_path, &weights) && errno != ENOENT))
        ax_onnx_append(model->fault, sizeof model->fault, "its file cannot be read: %s", strerror(errno));
    else if (start_session(store, model, path, strrchr(weights_path, '/') + 1, graph, weights) &&
             read_ports(store, model, true) && read_ports(store, model, false))
        take_digest(model, graph, weights);
    free(graph.bytes);
    free(weights.bytes);
}

static int is_model_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, MODEL_SUFFIX) == 0;
}

static void load_folder(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_store *store,
                        const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_model_file, alphasort);
    if (count < 0) {
        api->fail(call, "cannot read the folder of models, %s: %s", folder, strerror(errno));
        return;
    }
    if (!(store->models = calloc((size_t)count + 1, sizeof *store->models)))
        api->fail(call, "there is no memory for %d models", count);
    for (int i = 0; i < count; i++) {
        if (store->models)
            load_model(store, folder, entries[i]->d_name, &store->models[store->model_count++]);
        free(entries[i]);
    }
    free((void *)entries);
}

/* The runtime picks its kernels by the CPU, and each set rounds in its own way. */
static const char *instruction_set(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? "avx512"
           : __builtin_cpu_supports("avx2")  ? "avx2"
                                             : "baseline";
#else
    return "neon";
#endif
}

static const OrtApi *open_runtime(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    const char *path = api->option(call, "onnxruntime"), *preferred = getenv("AXDSP_ONNXRUNTIME");
    if (!path)
        path = preferred && *preferred ? preferred : AX_ONNXRUNTIME;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const OrtApiBase *(*get_base)(void) =
        library ? (const OrtApiBase *(*)(void))dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base) {
        api->fail(call,
                  "cannot load ONNX Runtime: %s. Install it, or name its library in the option onnxruntime",
                  dlerror());
        return NULL;
    }
    char version[64] = "";
    ax_onnx_append(version, sizeof version, "ONNX Runtime %s on %s", get_base()->GetVersionString(),
                   instruction_set());
    api->extend_version(call, version);
    const OrtApi *ort = get_base()->GetApi(RUNTIME_INTERFACE);
    if (!ort)
        api->fail(call, "it needs ONNX Runtime 1.%d or later, and has %s", RUNTIME_INTERFACE, version);
    return ort;
}

void *ax_onnx_load(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    const char *folder = api->option(call, "models");
    if (!folder) {
        api->fail(call, "it needs a folder of .onnx files, as the plug-in option models=FOLDER");
        return NULL;
    }
    const OrtApi *ort = open_runtime(api, call);
    ax_onnx_store *store = ort ? calloc(1, sizeof *store) : NULL;
    if (!store) {
        api->fail(call, "there is no memory");
        return NULL;
    }
    store->ort = ort;
    OrtStatus *status = ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "axdsp", &store->environment);
    status = status ? status : ort->DisableTelemetryEvents(store->environment);
    status = status ? status : ort->GetAllocatorWithDefaultOptions(&store->allocator);
    status =
        status ? status : ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &store->memory);
    if (status)
        api->fail(call, "ONNX Runtime does not start: %s", ort->GetErrorMessage(status));
    else
        load_folder(api, call, store, folder);
    ort->ReleaseStatus(status);
    return store;
}

static void free_names(const ax_onnx_store *store, const ax_onnx_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        store->allocator->Free(store->allocator, ports->items[i].name);
}

void ax_onnx_unload(void *context)
{
    ax_onnx_store *store = context;
    if (!store)
        return;
    for (size_t i = 0; i < store->model_count; i++) {
        free_names(store, &store->models[i].inputs);
        free_names(store, &store->models[i].outputs);
        store->ort->ReleaseSession(store->models[i].session);
    }
    store->ort->ReleaseMemoryInfo(store->memory);
    store->ort->ReleaseEnv(store->environment);
    free(store->models);
    free(store);
}

const ax_onnx_model *ax_onnx_require_model(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    const ax_onnx_store *store = api->context(call);
    const char *name = api->text(call, "model");
    char known[256] = "";
    for (size_t i = 0; name && i < store->model_count; i++) {
        const ax_onnx_model *model = &store->models[i];
        if (strcmp(model->name, name) != 0)
            continue;
        if (model->fault[0])
            api->fail(call, "the model %s is damaged, or not one that this runtime reads: %s", name,
                      model->fault);
        return model->fault[0] ? NULL : model;
    }
    for (size_t i = 0; i < store->model_count; i++)
        ax_onnx_append(known, sizeof known, "%s%s", i ? ", " : "", store->models[i].name);
    api->fail(call, "there is no model called \"%.64s\"; when the plug-in was loaded, its folder had %s",
              name ? name : "", known[0] ? known : "none");
    return NULL;
}
