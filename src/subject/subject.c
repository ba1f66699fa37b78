#include "subject/subject.h"

#include "base/containers.h"
#include "subject/program/program_subject.h"
#include "subject/source/source_subject.h"
#include "worker/device.h"

const struct subject_kind *subject_kind_of(const struct subject_request *request) {
    return request->program ? &program_kind : &source_kind;
}

const char *request_name(const struct subject_request *request) {
    return request->program ? *request->program : request->file;
}

const char *request_source(const struct subject_request *request) {
    return request->program ? request->edited_file : request->file;
}

int subject_open(const struct subject_request *request, struct subject *subject) {
    *subject = (struct subject){.kind = subject_kind_of(request), .request = *request};
    return subject->kind->open(subject);
}

void subject_close(struct subject *subject) {
    if (subject->state)
        subject->kind->close(subject);
    FOR_EACH (entry, subject->entries) {
        free(entry->name);
        free(entry->symbol);
        free(entry->variant);
        free(entry->source);
    }
    FOR_EACH (refusal, subject->refusals) {
        free(refusal->name);
        free(refusal->reason);
    }
    arrfree(subject->entries);
    arrfree(subject->refusals);
    names_clear(&subject->remarks);
    *subject = (struct subject){0};
}

int subject_architecture(struct subject *subject) {
    static char name[16];
    if (subject->request.compile.architecture)
        return STATUS_OK;
    struct gpu_facts gpu;
    TRY(gpu_describe((int)subject->request.device, &gpu));
    snprintf(name, sizeof name, "sm_%d", gpu.architecture);
    subject->request.compile.architecture = name;
    return STATUS_OK;
}

struct scope request_scope(const struct subject_request *request, const struct source *source) {
    return (struct scope){.bindings = request->bindings,
                          .defines = request->compile.defines,
                          .source = source,
                          .device = (int)request->device};
}

const struct cubin_kernel *entry_code(const struct entry *entry) {
    return entry->cubin ? cubin_find(entry->cubin, entry->symbol) : NULL;
}

int entry_shape(const struct subject_request *request, struct scope *scope, struct entry *entry) {
    const struct cubin_kernel *code = entry_code(entry);
    entry->shape = entry->base_shape;
    if (code && !entry->shape.block[0])
        memcpy(entry->shape.block, code->required_block, sizeof code->required_block);
    AUTO_FREE char *storage = NULL;
    struct shape_texts texts;
    TRY(shape_texts_for(entry->pattern, &request->shape, &texts, &storage));
    scope->settings = entry->settings;
    return shape_apply(&texts, scope, &entry->shape);
}

int subject_start_gpu(const struct subject *subject, const struct entry *entry) {
    if (subject->kind->before_driver)
        subject->kind->before_driver(entry);
    return worker_start_gpu((int)subject->request.device);
}

void subject_unload(const struct subject *subject, struct stage *stage) {
    CU(cuCtxSynchronize);
    subject->kind->unload(stage);
    launch_unload_modules();
    stage_clear(stage);
}
