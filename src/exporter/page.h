// SPDX-License-Identifier: MIT
// Rendered text that any number of responses share without a copy, and that is compressed once.
#pragma once

#include "exporter/buffer.h"

struct page {
    struct buffer text;
    struct buffer deflated; // empty until a client asks for gzip
    unsigned int readers;
    bool retired;
};

// Gives the owner an empty page in `*page`: the same one, with its memory, unless it is being sent.
int page_renew(struct page **page);

// The owner lets go. The page lives until its last reader has put it back.
void page_retire(struct page *);

struct page *page_borrow(struct page *);
void page_put_back(struct page *);

// The size of the pages that only slow readers keep alive.
size_t page_retired_bytes(void);

// Makes `before`, `page->deflated` and `after` one gzip member that holds `head`, then the page.
int page_gzip(struct page *, const struct buffer *head, struct buffer *before,
              struct buffer *after);
