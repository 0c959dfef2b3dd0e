// SPDX-License-Identifier: MIT
// The live page's files, which the assembler copies from web/ into the binary.
#include <microhttpd.h>

#include "exporter/routes.h"

// With trusted types required and none defined, the browser refuses to parse any string as markup.
#define CONTENT_POLICY                                                                             \
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

#define SCRIPT "text/javascript; charset=utf-8"

#define FOR_EACH_FILE(X)                                                                           \
    X(style, css, "text/css; charset=utf-8")                                                       \
    X(icon, svg, "image/svg+xml")                                                                  \
    X(api, js, SCRIPT)                                                                             \
    X(charts, js, SCRIPT)                                                                          \
    X(detail, js, SCRIPT)                                                                          \
    X(dom, js, SCRIPT)                                                                             \
    X(format, js, SCRIPT)                                                                          \
    X(history, js, SCRIPT)                                                                         \
    X(main, js, SCRIPT)                                                                            \
    X(measures, js, SCRIPT)                                                                        \
    X(status, js, SCRIPT)                                                                          \
    X(summary, js, SCRIPT)                                                                         \
    X(table, js, SCRIPT)

#define EMBED(stem, suffix, type)                                                                  \
    extern const char web_##stem[];                                                                \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global web_" #stem "\n"                                                              \
            "web_" #stem ":\n"                                                                     \
            ".incbin \"src/exporter/web/" #stem "." #suffix "\"\n"                                 \
            ".byte 0\n"                                                                            \
            ".popsection");
#define ENTRY(stem, suffix, type) {"/web/" #stem "." #suffix, type, web_##stem},

EMBED(index, html, )
FOR_EACH_FILE(EMBED)

static const struct file {
    const char *path;
    const char *content_type;
    const char *text;
} files[] = {{"/", "text/html; charset=utf-8", web_index}, FOR_EACH_FILE(ENTRY)};

void route_web(struct routes *routes, struct request *request, const char *rest)
{
    (void)routes, (void)rest;
    for (const struct file *file = files; file < files + ARRAY_SIZE(files); file++) {
        if (strcmp(file->path, request->path) != 0)
            continue;
        reply_begin(request, MHD_HTTP_OK, file->content_type);
        reply_header(request, "Content-Security-Policy", CONTENT_POLICY);
        buffer_add_text(&request->reply.head, file->text);
        return;
    }
    reply_error(request, MHD_HTTP_NOT_FOUND, "no such file; the live page is at /");
}
