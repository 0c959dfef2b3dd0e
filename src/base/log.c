// SPDX-License-Identifier: MIT
// Writes log lines, with a priority prefix when they go to the journal.
#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define LINE_MAX_BYTES 1024

void log_line(int priority, const char *format, ...)
{
    char message[LINE_MAX_BYTES], line[LINE_MAX_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    text_printable(line, sizeof(line), message);

    if (getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO))
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}
