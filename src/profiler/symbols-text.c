// SPDX-License-Identifier: MIT
// Symbols as nm, System.map and kallsyms list them: an address, a letter, a name, and in kallsyms
// perhaps a [module].
#include <ctype.h>
#include <string.h>

#include "profiler/file.h"
#include "profiler/symbols.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define BLANKS " \t\r"
#define DEBIAN_PLACEHOLDER "The real System.map is in"

// Returns 1 for a symbol, 0 for a line that defines none, or -EINVAL.
static int parse_line(char *line, struct symbol *symbol)
{
    char *rest = NULL, *end;
    const char *address = strtok_r(line, BLANKS, &rest);
    const char *type = strtok_r(NULL, BLANKS, &rest);

    // nm leaves out the address of an undefined symbol.
    if (!address || (type && !address[1] && strchr("Uwv", address[0])))
        return 0;

    char *name = rest + strspn(rest, BLANKS);
    size_t length = strlen(name);

    while (length && strchr(BLANKS, name[length - 1]))
        name[--length] = '\0';

    errno = 0;
    uint64_t start = strtoull(address, &end, 16);

    if (errno || *end || !isxdigit((unsigned char)*address) || !type || type[1] || !length)
        return -EINVAL;

    // Demangled names can hold blanks and brackets, but never one before the other at their end.
    char *module = name[length - 1] == ']' ? strrchr(name, '[') : NULL;

    if (module && module > name && strchr(BLANKS, module[-1])) {
        for (end = module; strchr(BLANKS, end[-1]);)
            *--end = '\0';
    } else {
        module = NULL;
    }

    *symbol = (struct symbol){
        .start = start,
        .end = start + MIN(SYMBOL_MAX_GUESS_BYTES, UINT64_MAX - start),
        .name = name,
        .module = module,
        .global = *type == 'T',
        .code = strchr("TtWw", *type),
    };
    return *name != '$';
}

static int parse(struct symbols *symbols, char *text, const char *path, struct error *error)
{
    const char *module = "";
    bool any_address = false, linux_begun = false, linux_ended = false;

    for (unsigned int number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        struct symbol symbol;
        int found = parse_line(line, &symbol);

        if (found < 0)
            return error_set(error, found, "%s:%u: expected an address, a type and a name", path,
                             number);
        if (!found)
            continue;
        if (symbol.module)
            module = symbol.module = strcmp(symbol.module, module) != 0 ? symbol.module : module;
        any_address |= symbol.start != 0;
        linux_begun |= symbol.start >= LINUX_MIN_ADDRESS && !strcmp(symbol.name, "_stext");
        linux_ended |= !strcmp(symbol.name, "_etext");
        if (vector_push(&symbols->list, symbol) < 0)
            return error_no_memory(error);
    }

    if (symbols->list.count && !any_address)
        return error_set(error, -EINVAL,
                         "every address in %s is 0; read kallsyms as root, with the sysctl "
                         "kernel.kptr_restrict below 2",
                         path);
    if (linux_begun && !linux_ended)
        return error_set(error, -EINVAL, "%s is cut short: it has _stext but no _etext", path);
    return 0;
}

int symbols_read_text(struct symbols *symbols, const char *path, struct error *error)
{
    size_t size_bytes;
    int result = file_read(path, SYMBOLS_MAX_TEXT_BYTES, &symbols->names, &size_bytes, error);
    char *text = symbols->names;

    if (result < 0)
        return result;
    if (strlen(text) != size_bytes)
        return error_set(error, -EINVAL,
                         "%s is neither ELF nor UTF-8 text; it may be compressed, a boot image or "
                         "UTF-16",
                         path);
    if (strstr(text, DEBIAN_PLACEHOLDER))
        return error_set(error, -EINVAL,
                         "%s is Debian's placeholder; use the one in the kernel's -dbg package, or "
                         "a copy of /proc/kallsyms",
                         path);
    if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM)))
        text += strlen(UTF8_BOM);
    return parse(symbols, text, path, error);
}
