#include "cubin/line_table.h"

#include "base/containers.h"
#include "cubin/elf_file.h"
#include "trace/source_path.h"

#include <elfutils/libdw.h>

// Every function of a cubin has a section of its own and starts at address 0, so its DWARF line
// table cannot tell them apart. Before libdw reads the table, each function is therefore given an
// address of its own, made of three fields:
//
//     bits 40 and up   where its rows lie in .debug_line
//     bits 24 to 39    the index of its section
//     bits 0 to 23     the offset in that section
//
// The top field makes libdw, which sorts by address, keep the rows in the file's order, as
// caller_of() needs. It is dropped once they have been read.
enum { OFFSET_BITS = 24, ADDRESS_BITS = OFFSET_BITS + 16, MAX_INLINE_DEPTH = 256 };

struct line_row {
    uint64_t address;
    size_t order;
    struct source_place place;
};

struct line_table {
    char *image; // a copy, with those addresses written in
    struct elf_file file;
    Dwarf *dwarf;
    struct line_row *rows; // stb_ds array, in rising order of address
};

// Reads a relocation of either kind. False past the last.
static bool read_relocation(Elf_Data *relocations, int index, GElf_Rela *relocation) {
    GElf_Rel plain;
    if (!gelf_getrel(relocations, index, &plain))
        return gelf_getrela(relocations, index, relocation) != NULL;

    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

// Writes each function's address wherever .debug_line refers to that function.
static void relocate(struct line_table *table) {
    struct elf_section lines, section, symbol_table;
    if (!elf_file_find(&table->file, ".rela.debug_line", &section) &&
        !elf_file_find(&table->file, ".rel.debug_line", &section))
        return;
    if (!elf_file_find(&table->file, ".debug_line", &lines) || !lines.data ||
        lines.header.sh_size < sizeof(uint64_t))
        return;
    // By name, since the section's own link is wrong in the cubins of CUDA 12.0.
    if (!elf_file_find(&table->file, ".symtab", &symbol_table))
        return;

    Elf_Data *relocations = elf_getdata(section.handle, NULL);
    Elf_Data *symbols = elf_getdata(symbol_table.handle, NULL);
    GElf_Rela relocation;
    for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        if (relocation.r_offset > lines.header.sh_size - sizeof(uint64_t) ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
            GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;

        uint64_t address = (relocation.r_offset / sizeof address << ADDRESS_BITS) +
                           ((uint64_t)symbol.st_shndx << OFFSET_BITS) + symbol.st_value +
                           (uint64_t)relocation.r_addend;
        memcpy(table->image + lines.header.sh_offset + relocation.r_offset, &address,
               sizeof address);
    }
}

// The row of the call that `line` was inlined from, or NULL. ptxas counts that row from the start
// of its function, but libdw from the start of the table. So this recovers the number from libdw's
// answer, by the distance between two rows of the opaque array, and counts again.
static Dwarf_Line *caller_of(Dwarf_Lines *lines, size_t function_start, Dwarf_Line *line) {
    char *counted = (char *)dwarf_linecontext(lines, line);
    char *first = (char *)dwarf_onesrcline(lines, 0), *second = (char *)dwarf_onesrcline(lines, 1);
    if (!counted || !second)
        return NULL;

    size_t number = (size_t)((counted - first) / (second - first));
    return dwarf_onesrcline(lines, function_start + number);
}

static bool is_in_library(const char *file) {
    return source_is_system_header(file) || source_path_of(file, NULL).installed ||
           strstr(file, "/include/cutlass/") || strstr(file, "/include/cute/");
}

// Follows inlined calls outwards until it leaves the libraries' headers. In a library's own kernel
// it never does, and then it is enough to leave the system's.
static struct source_place place_of(Dwarf_Lines *lines, size_t function_start, Dwarf_Line *line) {
    struct source_place best = {0};
    for (int depth = 0; line && depth < MAX_INLINE_DEPTH; depth++) {
        Dwarf_Word bytes = 0;
        struct source_place place = {.file = dwarf_linesrc(line, NULL, &bytes)};
        place.file_bytes = bytes;
        dwarf_lineno(line, &place.line);

        bool is_users = !place.file || !is_in_library(place.file);
        if (is_users || !best.file || source_is_system_header(best.file))
            best = place;
        if (is_users)
            break;
        line = caller_of(lines, function_start, line);
    }
    return best.file && best.line > 0 ? best : (struct source_place){0};
}

static int compare_rows(const void *a, const void *b) {
    const struct line_row *left = a, *right = b;
    if (left->address != right->address)
        return COMPARE(left->address, right->address);
    return COMPARE(left->order, right->order);
}

static void read_rows(struct line_table *table) {
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines;
    size_t count;
    for (Dwarf_Off offset = 0;
         dwarf_next_lines(table->dwarf, offset, &offset, &unit, NULL, NULL, &lines, &count) == 0;) {
        for (size_t i = 0, function_start = 0; i < count; i++) {
            Dwarf_Line *line = dwarf_onesrcline(lines, i);
            Dwarf_Addr address = 0;
            bool ended = false;
            dwarf_lineaddr(line, &address);
            dwarf_lineendsequence(line, &ended);

            struct line_row row = {.address = address % (UINT64_C(1) << ADDRESS_BITS),
                                   .order = arrlenu(table->rows)};
            if (ended)
                function_start = i + 1;
            else
                row.place = place_of(lines, function_start, line);
            arrput(table->rows, row);
        }
    }
    SORT_ARRAY(table->rows, compare_rows);
}

struct line_table *line_table_read(const void *cubin, size_t bytes) {
    struct line_table *table = xcalloc(1, sizeof *table);
    table->image = xmemdup(cubin, bytes, bytes);
    if (!elf_file_open(table->image, bytes, &table->file))
        return table;

    relocate(table);
    table->dwarf = dwarf_begin_elf(table->file.elf, DWARF_C_READ, NULL);
    read_rows(table);
    return table;
}

void line_table_free(struct line_table *table) {
    arrfree(table->rows);
    dwarf_end(table->dwarf);
    elf_file_close(&table->file);
    free(table->image);
    free(table);
}

uint64_t line_table_start(const struct line_table *table, const char *function) {
    if (!table->rows)
        return 0;
    AUTO_FREE char *name = concat(".text.", function, NULL);
    struct elf_section section;
    if (!elf_file_find(&table->file, name, &section))
        return 0;
    return (uint64_t)section.index << OFFSET_BITS;
}

// Finds the last row at or before the address. Of several at one address, that is the innermost.
struct source_place line_table_at(const struct line_table *table, uint64_t start, uint64_t offset) {
    size_t low = 0, high = arrlenu(table->rows);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->rows[middle].address <= start + offset)
            low = middle + 1;
        else
            high = middle;
    }

    if (!start || !low || table->rows[low - 1].address < start)
        return (struct source_place){0};
    return table->rows[low - 1].place;
}

struct source_place line_table_find(const struct line_table *table, const char *function,
                                    uint64_t offset) {
    return line_table_at(table, line_table_start(table, function), offset);
}
