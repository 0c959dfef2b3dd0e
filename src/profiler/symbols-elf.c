// SPDX-License-Identifier: MIT
// Symbols from an ELF file. It is read and never mapped, so one that shrinks cannot raise SIGBUS.
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#include "profiler/symbols.h"

#define MAX_SEGMENTS 256

DEFINE_CLEANUP(Elf *, elf_end)

static int read_segments(struct symbols *symbols, Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        struct segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};

        if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
            vector_push(&symbols->segments, segment) < 0)
            return -ENOMEM;
    }
    return 0;
}

// Returns the fullest symbol table, or NULL, and notes the build ID on the way.
static Elf_Scn *scan_sections(struct symbols *symbols, Elf *elf)
{
    Elf_Scn *table = NULL;
    GElf_Shdr header;

    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        bool wanted = header.sh_type == SHT_NOTE && !symbols->build_id[0] &&
                      header.sh_size <= (uint64_t)getpagesize();
        const Elf_Data *notes = wanted ? elf_getdata(at, NULL) : NULL;

        if (notes && notes->d_buf)
            build_id_from_notes(symbols->build_id, notes->d_buf, notes->d_size);
        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !table))
            table = at;
    }
    return table;
}

static int add_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *entry, bool thumb)
{
    const char *name = symbols->names + entry->st_name;
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;

    // Names such as $x only tell code from data, and assembly's labels have no type.
    if (!*name || *name == '$' ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return 0;

    uint64_t start = entry->st_value & ~(uint64_t)thumb;
    uint64_t guess = MIN(section.sh_addr + section.sh_size, start + SYMBOL_MAX_GUESS_BYTES);
    struct symbol symbol = {
        .start = start,
        .end = entry->st_size ? start + entry->st_size : guess,
        .name = name,
        .sized = entry->st_size != 0,
        .global = GELF_ST_BIND(entry->st_info) == STB_GLOBAL,
        .code = true,
    };

    return symbol.end > start ? vector_push(&symbols->list, symbol) : 0;
}

static int read_table(struct symbols *symbols, Elf *elf, Elf_Scn *table, bool thumb)
{
    GElf_Shdr header;
    GElf_Sym entry;
    Elf_Data *entries = elf_getdata(table, NULL);
    const Elf_Data *names =
        gelf_getshdr(table, &header) ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;

    if (!entries || !names || !names->d_buf)
        return -EINVAL;

    symbols->names = calloc(names->d_size + 1, 1);
    if (!symbols->names)
        return -ENOMEM;
    memcpy(symbols->names, names->d_buf, names->d_size);

    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        int result =
            entry.st_name < names->d_size ? add_symbol(symbols, elf, &entry, thumb) : -EINVAL;

        if (result < 0)
            return result;
    }
    return 0;
}

int symbols_read_elf(struct symbols *symbols, const char *path, struct error *error)
{
    struct stat status;
    char magic[SELFMAG];

    // What a pipe holds can be read only once, so it is taken to be text.
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOEXEC;

    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || read(fd, magic, SELFMAG) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return -ENOEXEC;

    elf_version(EV_CURRENT);
    CLEANUP(elf_end) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    int result = gelf_getehdr(elf, &header) ? read_segments(symbols, elf) : -EINVAL;
    Elf_Scn *table = result ? NULL : scan_sections(symbols, elf);

    if (table)
        result = read_table(symbols, elf, table, header.e_machine == EM_ARM);
    if (result == -EINVAL)
        return error_set(error, result, "%s is an ELF file that is cut short or damaged", path);
    return result < 0 ? error_no_memory(error) : 0;
}
