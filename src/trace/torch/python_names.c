#include "trace/torch/python_names.h"

#include "trace/source_path.h"

// The profiler cuts the folders of sys.path off a path, and with them the only sign of whether the
// file was installed. What is left starts with the module's name, so that has to tell. These are
// the modules that stand between people's code and the GPU. Names that a script might have, such as
// "profile", are left out.
static const char installed_modules[] =
    "torch torchvision torchaudio torchao torchrec torchmetrics functorch triton transformers "
    "diffusers accelerate peft trl timm deepspeed lightning lightning_fabric pytorch_lightning "
    "lightning_utilities fairscale apex xformers flash_attn flashinfer transformer_engine einops "
    "bitsandbytes fbgemm_gpu liger_kernel safetensors tensordict torch_geometric keras cupy numba "
    "numpy scipy pandas sympy tqdm typing_extensions wrapt decorator ray hydra click fire absl "
    "IPython ipykernel ipykernel_launcher traitlets tornado pytest _pytest pluggy "
    // Python's own.
    "abc asyncio collections concurrent contextlib copy copyreg dataclasses enum functools "
    "importlib inspect json logging multiprocessing os pathlib pickle queue re runpy selectors "
    "threading timeit typing unittest warnings weakref _collections_abc _weakrefset";

static bool is_users(const char *path, const char *function, struct source_path source) {
    return !source.installed && !source_is_generated(path, function, false) &&
           !in_word_list(installed_modules, path, strcspn(path, "/\\."));
}

// Cuts "PATH(LINE): FUNCTION" into its parts, or returns false if the text has another form.
static bool split_name(char *text, uint32_t *line, const char **function) {
    for (char *bracket = text; (bracket = strchr(bracket, '(')); bracket++) {
        char *end;
        long number = strtol(bracket + 1, &end, 10);
        if (end > bracket + 1 && starts_with(end, "): ")) {
            *bracket = '\0';
            *line = number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
            *function = end + strlen("): ");
            return true;
        }
    }
    return false;
}

static struct scope describe(const struct python_names *names, struct trace *trace,
                             const char *name) {
    struct scope scope = {.kind = FRAME_LIBRARY};
    AUTO_FREE char *path = xstrdup(name);
    const char *function = name;
    if (split_name(path, &scope.line, &function)) {
        struct source_path source = source_path_of(path, names->working_folder);
        scope.file = trace_intern(trace, source.shown);
        if (is_users(path, function, source))
            scope.kind = FRAME_USER;
    } else if (starts_with(name, "<built-in method run_backward")) {
        scope.role = SCOPE_BACKWARD_PASS;
    }

    scope.function = trace_intern(trace, function);
    return scope;
}

struct scope python_scope(struct python_names *names, struct trace *trace, const char *name) {
    // An object's address would make a frame of its own for each tensor.
    const char *address = *name == '<' ? strstr(name, " at 0x") : NULL;
    AUTO_FREE char *steady = address ? xasprintf("%.*s>", (int)(address - name), name) : NULL;
    if (steady)
        name = steady;

    if (!names->known)
        sh_new_arena(names->known);
    ptrdiff_t at = shgeti(names->known, name);
    if (at >= 0)
        return names->known[at].value;

    struct scope scope = describe(names, trace, name);
    shput(names->known, name, scope);
    return scope;
}

void python_names_clear(struct python_names *names) {
    shfree(names->known);
}
