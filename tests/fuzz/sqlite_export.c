// A database in Nsight Systems' schema. SQLite reads only files, so the input becomes one.
#include "support/exercise.h"
#include "trace/sqlite_load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const char *const files[] = {"input.sqlite", "input.sqlite-wal", "input.sqlite-shm"};
    FILE *out = fopen(files[0], "we");
    if (!out || fwrite(data, 1, bytes, out) != bytes || fclose(out) != 0)
        abort();
    AUTO_TRACE struct trace trace = {0};
    if (trace_load_sqlite(&trace, files[0]) == 0)
        exercise_trace(&trace);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        remove(files[i]);
    return 0;
}
