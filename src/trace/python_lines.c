#include "trace/python_lines.h"

// Each pair of bytes says how far on the next line starts, and the step to that line.
static int line_in_3_9(const struct python_lines *lines, int offset) {
    int line = lines->first_line, start = 0;
    for (size_t at = 0; at + 1 < lines->bytes; at += 2) {
        start += lines->table[at];
        if (start > offset)
            break;
        line += (int8_t)lines->table[at + 1];
    }
    return line;
}

// Each pair of bytes is the length of a stretch of instructions, and the step to its line.
static int line_in_3_10(const struct python_lines *lines, int offset) {
    enum { NO_LINE = 0x80 };
    int line = lines->first_line, end = 0;
    for (size_t at = 0; at + 1 < lines->bytes; at += 2) {
        uint8_t step = lines->table[at + 1];
        end += lines->table[at];
        if (step != NO_LINE)
            line += (int8_t)step;
        if (offset < end)
            return step == NO_LINE ? 0 : line;
    }
    return 0;
}

// Six bits a byte, the lowest first. The number's own lowest bit is its sign.
static int signed_number_at(const struct python_lines *lines, size_t at) {
    enum { BITS = 6, MORE = 1 << BITS };
    uint32_t number = 0;
    for (int shift = 0; at < lines->bytes && shift < 32; at++, shift += BITS) {
        number |= (uint32_t)(lines->table[at] % MORE) << shift;
        if (!(lines->table[at] & MORE))
            break;
    }
    return number & 1 ? -(int)(number >> 1) : (int)(number >> 1);
}

// Only an entry's first byte has the top bit set. Its next four bits are the entry's form, and the
// last three count its instructions, less one. The forms below SAME_LINE differ only in columns.
static int line_from_3_11(const struct python_lines *lines, int offset) {
    enum { FIRST_BYTE = 0x80, INSTRUCTION_BYTES = 2 };
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    int line = lines->first_line, end = 0;
    for (size_t at = 0; at < lines->bytes; at++) {
        uint8_t byte = lines->table[at];
        if (!(byte & FIRST_BYTE))
            continue;

        int form = byte >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_number_at(lines, at + 1);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;

        end += ((byte & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < end)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

int python_line_at(const struct python_lines *lines, int offset) {
    if (offset < 0) // the function has yet to begin
        return lines->first_line;
    if (lines->minor == 9)
        return line_in_3_9(lines, offset);
    return lines->minor == 10 ? line_in_3_10(lines, offset) : line_from_3_11(lines, offset);
}
