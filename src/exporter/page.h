// SPDX-License-Identifier: MIT
// Rendered text, plain or compressed, that any number of responses share without a copy.
#pragma once

#include <stdint.h>

#include "exporter/buffer.h"

struct page {
    struct buffer bytes; // the text, or its deflate stream
    size_t text_bytes;
    bool deflated;
    uint32_t crc_mask; // the text's CRC xor that of as many zeroes
    unsigned int readers;
    bool retired;
};

// Takes the text. NULL if that had failed, or if memory runs out now.
struct page *page_new(struct buffer *text, bool deflate);

// The owner lets go. The page lives until its last reader has put it back.
void page_retire(struct page *);

struct page *page_borrow(struct page *);
void page_put_back(struct page *);

// The size of the pages that only slow readers keep alive.
size_t page_retired_bytes(void);

// Makes `before`, a deflated page and `after` one gzip member that holds `head`, then the text.
int page_frame(const struct page *, const struct buffer *head, struct buffer *before,
               struct buffer *after);
