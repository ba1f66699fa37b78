// For the build: `gpulap manual` prints the Markdown reference, and `gpulap manual FOLDER` fills a
// share folder with the man pages and completions.
#include "cli/manual.h"

#include "base/containers.h"
#include "base/new_file.h"
#include "base/status.h"

struct page {
    void (*write)(FILE *out); // or else the man page of:
    const struct command *command;
};

static int write_page(FILE *out, void *argument) {
    const struct page *page = argument;
    page->write ? page->write(out) : manual_write_man(out, page->command);
    return STATUS_OK;
}

static int save(const char *folder, const char *name, struct page page) {
    AUTO_FREE char *path = concat(folder, "/", name, NULL);
    return new_file_write(path, true, write_page, &page);
}

static int run(const struct operands *operands) {
    const char *folder = operands->words[0];
    if (!folder) {
        manual_write_markdown(stdout);
        return STATUS_OK;
    }
    FOR_EACH_COMMAND (command) {
        AUTO_FREE char *name = xasprintf("man/man1/gpulap-%s.1", command->name);
        TRY(save(folder, name, (struct page){.command = command}));
    }
    TRY(save(folder, "man/man1/gpulap.1", (struct page){0}));
    TRY(save(folder, "bash-completion/completions/gpulap", (struct page){completions_write_bash}));
    TRY(save(folder, "zsh/site-functions/_gpulap", (struct page){completions_write_zsh}));
    return save(folder, "fish/vendor_completions.d/gpulap.fish",
                (struct page){completions_write_fish});
}

const struct command manual_command = {.name = "manual", .usage = "[FOLDER]", .run = run};
