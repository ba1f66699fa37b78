#include "cubin/functions.h"

#include "base/util.h"

#define CODE_PREFIX ".text."

static bool find_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol) {
    struct elf_section table;
    if (!elf_file_find(file, ".symtab", &table))
        return false;

    Elf_Data *symbols = elf_getdata(table.handle, NULL);
    for (int i = 0; gelf_getsym(symbols, i, symbol); i++) {
        if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        const char *own = elf_strptr(file->elf, table.header.sh_link, symbol->st_name);
        if (own && same_text(own, name))
            return true;
    }
    return false;
}

bool function_code_find(const struct elf_file *file, const char *symbol,
                        struct function_code *found) {
    GElf_Sym entry;
    struct elf_section section;
    if (!find_symbol(file, symbol, &entry) || !elf_file_section(file, entry.st_shndx, &section) ||
        !section.data || !starts_with(section.name, CODE_PREFIX))
        return false;

    *found = (struct function_code){.owner = section.name + strlen(CODE_PREFIX),
                                    .code = section.data,
                                    .bytes = section.header.sh_size,
                                    .start = entry.st_value};
    return true;
}
