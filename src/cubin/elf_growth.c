#include "cubin/elf_growth.h"

#include "base/containers.h"

static bool holds_table(const struct elf_file *file, size_t offset, size_t count,
                        size_t entry_bytes) {
    return offset <= file->bytes && count <= (file->bytes - offset) / entry_bytes;
}

bool elf_can_grow(const struct elf_file *file, const struct elf_section *symbols) {
    Elf64_Ehdr header;
    memcpy(&header, file->image, sizeof header);
    return symbols->data && header.e_shnum && header.e_shentsize == sizeof(Elf64_Shdr) &&
           holds_table(file, header.e_shoff, header.e_shnum, sizeof(Elf64_Shdr)) &&
           holds_table(file, header.e_phoff, header.e_phnum, sizeof(Elf64_Phdr));
}

// The tables of a file that came from elsewhere need not be aligned, so each entry is copied.

static void grow_symbol(unsigned char *table, const struct elf_section *symbols,
                        const struct elf_section *code, size_t added) {
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= symbols->header.sh_size; at += sizeof symbol) {
        memcpy(&symbol, table + at, sizeof symbol);
        if (symbol.st_shndx == code->index && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
            !symbol.st_value)
            symbol.st_size = code->header.sh_size + added;
        memcpy(table + at, &symbol, sizeof symbol);
    }
}

static void move_sections(unsigned char *table, size_t count, const struct elf_section *code,
                          size_t added) {
    Elf64_Shdr section;
    for (size_t index = 0; index < count; index++, table += sizeof section) {
        memcpy(&section, table, sizeof section);
        if (index == code->index)
            section.sh_size += added;
        else if (section.sh_offset >= code->header.sh_offset + code->header.sh_size)
            section.sh_offset += added;
        memcpy(table, &section, sizeof section);
    }
}

static void move_segments(unsigned char *table, size_t count, const struct elf_section *code,
                          size_t added) {
    Elf64_Phdr segment;
    for (size_t index = 0; index < count; index++, table += sizeof segment) {
        memcpy(&segment, table, sizeof segment);
        if (segment.p_offset >= code->header.sh_offset + code->header.sh_size) {
            segment.p_offset += added;
        } else if (segment.p_offset + segment.p_filesz > code->header.sh_offset) {
            segment.p_filesz += added;
            segment.p_memsz += added;
        }
        memcpy(table, &segment, sizeof segment);
    }
}

void elf_grow_code(unsigned char **image, size_t *bytes, const struct elf_section *code,
                   const struct elf_section *symbols, size_t added) {
    size_t end = code->header.sh_offset + code->header.sh_size;
    Elf64_Ehdr header;
    memcpy(&header, *image, sizeof header);
    grow_symbol(*image + symbols->header.sh_offset, symbols, code, added);
    move_sections(*image + header.e_shoff, header.e_shnum, code, added);
    move_segments(*image + header.e_phoff, header.e_phnum, code, added);

    header.e_shoff += header.e_shoff >= end ? added : 0;
    header.e_phoff += header.e_phoff >= end ? added : 0;
    memcpy(*image, &header, sizeof header);

    *image = xrealloc(*image, *bytes + added);
    memmove(*image + end + added, *image + end, *bytes - end);
    *bytes += added;
}
