#include "explain/disassembly.h"

#include "base/child.h"
#include "base/containers.h"
#include "base/files.h"
#include "explain/explanation.h"
#include "gpu/toolkit.h"
#include "worker/worker.h"

enum { WORKERS = 3 };

// A worker takes every third kernel, and replies with nvdisasm's output and a NUL for each.
struct disassembly_job {
    const struct disassembly *whole;
    size_t first;
    struct worker worker;
    bool started;
};

struct disassembly {
    char *program;
    struct explanation *explanations;
    struct disassembly_job jobs[WORKERS];
};

// From Hopper on, only the name that ends in "a" admits all of a chip's instructions.
static int disassemble(const char *program, const struct evidence *evidence, const char *path,
                       FILE *reply) {
    AUTO_ARRAY unsigned char *code = NULL;
    FOR_EACH (instruction, evidence->instructions)
        memcpy(arraddnptr(code, INSTRUCTION_BYTES), instruction->code, INSTRUCTION_BYTES);
    TRY(file_write(path, code, arrlenu(code)));

    AUTO_FREE char *target =
        xasprintf("SM%d%s", evidence->architecture, evidence->architecture >= 90 ? "a" : "");
    AUTO_FREE char *output = NULL;
    int exit_code;
    TRY(child_output((char *[]){(char *)program, "--binary", target, (char *)path, NULL}, &output,
                     &exit_code));
    fprintf(reply, "%s%c", exit_code ? "" : output, '\0');
    return STATUS_OK;
}

static int disassemble_in_worker(void *argument, FILE *reply) {
    const struct disassembly_job *job = argument;
    const struct explanation *explanations = job->whole->explanations;
    AUTO_SCRATCH char *folder = NULL;
    TRY(scratch_create(&folder));
    for (size_t i = job->first; i < arrlenu(explanations); i += WORKERS) {
        AUTO_FREE char *path = xasprintf("%s/%zu.bin", folder, i);
        TRY(worker_check_interruption());
        TRY(disassemble(job->whole->program, &explanations[i].evidence, path, reply));
    }
    return STATUS_OK;
}

struct disassembly *disassembly_start(struct explanation *explanations) {
    char *program = toolkit_find_nvdisasm();
    if (!program)
        return NULL;

    struct disassembly *whole = xcalloc(1, sizeof *whole);
    *whole = (struct disassembly){.program = program, .explanations = explanations};
    for (size_t i = 0; i < MIN(WORKERS, arrlenu(explanations)); i++) {
        struct disassembly_job *job = &whole->jobs[i];
        *job = (struct disassembly_job){
            .whole = whole, .first = i, .worker = {.job = disassemble_in_worker, .argument = job}};
        job->started = worker_start(&job->worker) == STATUS_OK;
    }
    return whole;
}

// An instruction's line reads:    /*0010*/     S2R R2, SR_TID.X ;
static void keep_texts(struct evidence *evidence, const char *output) {
    FOR_EACH_LINE (line, length, output) {
        const char *comment = line + strspn(line, " \t"), *end = memchr(line, ';', (size_t)length);
        if (!end || !starts_with(comment, "/*"))
            continue;
        char *text;
        size_t index = strtoul(comment + strlen("/*"), &text, 16) / INSTRUCTION_BYTES;
        if (text > end || !starts_with(text, "*/") || index >= arrlenu(evidence->instructions))
            continue;

        text += strspn(text, "*/ \t");
        while (end > text && end[-1] == ' ')
            end--;
        free(evidence->instructions[index].text);
        evidence->instructions[index].text = xstrndup(text, (size_t)(end - text));
    }
}

void disassembly_finish(struct disassembly *whole) {
    if (!whole)
        return;

    for (struct disassembly_job *job = whole->jobs; job < whole->jobs + WORKERS; job++) {
        const char *output = NULL;
        if (job->started && worker_wait(&job->worker) == STATUS_OK)
            output = job->worker.reply;
        for (size_t i = job->first; output && i < arrlenu(whole->explanations); i += WORKERS) {
            keep_texts(&whole->explanations[i].evidence, output);
            output += strlen(output) + 1;
        }
        free(job->worker.reply);
    }
    free(whole->program);
    free(whole);
}
