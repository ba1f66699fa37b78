// A table of lines, as the recorder copies it from a running Python.
#include "trace/python_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    for (int minor = 9; minor <= 11; minor++) {
        struct python_lines lines = {
            .minor = minor, .first_line = 1, .table = data, .bytes = bytes};
        for (int offset = 1; offset < 1 << 24; offset *= 8)
            python_line_at(&lines, offset);
    }
    return 0;
}
