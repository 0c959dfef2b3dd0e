// SPDX-License-Identifier: MIT
// Fills in replies.
#include "exporter/request.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "exporter/api.h"

void reply_release(struct reply *reply)
{
    buffer_release(&reply->head);
    page_put_back(reply->page);
    *reply = (struct reply){0};
}

void reply_begin(struct request *request, unsigned int status, const char *content_type)
{
    reply_release(&request->reply);
    request->reply.status = status;
    request->reply.content_type = content_type;
}

void reply_page(struct request *request, struct page *page)
{
    if (page)
        request->reply.page = page_borrow(page);
    else
        request->reply.head.failed = true;
}

void reply_header(struct request *request, const char *name, const char *format, ...)
{
    va_list args;

    request->reply.header_name = name;
    va_start(args, format);
    vsnprintf(request->reply.header_value, sizeof(request->reply.header_value), format, args);
    va_end(args);
}

void reply_error(struct request *request, unsigned int status, const char *format, ...)
{
    char message[ERROR_MAX_BYTES], printable[ERROR_MAX_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    text_printable(printable, sizeof(printable), message);

    if (!strcmp(request->path, "/api") || !strncmp(request->path, "/api/", strlen("/api/"))) {
        reply_begin(request, status, API_CONTENT_TYPE);
        api_write_object(&request->reply.head, json_pack("{ss}", "error", printable));
    } else {
        reply_begin(request, status, "text/plain; charset=utf-8");
        buffer_printf(&request->reply.head, "%s\n", printable);
    }
}
