// SPDX-License-Identifier: MIT
// The lifetime of pages, and their gzip framing (RFC 1951 and 1952).
#include "exporter/page.h"

#include <endian.h>
#include <errno.h>
#include <libdeflate.h>

#define COMPRESSION_LEVEL 1

static size_t retired_bytes;

static void free_if_unused(struct page *page)
{
    if (!page->retired || page->readers)
        return;
    retired_bytes -= page->text.size;
    buffer_release(&page->text);
    buffer_release(&page->deflated);
    free(page);
}

int page_renew(struct page **page)
{
    if (*page && !(*page)->readers) {
        buffer_clear(&(*page)->text);
        buffer_clear(&(*page)->deflated);
        return 0;
    }
    page_retire(*page);
    *page = calloc(1, sizeof(**page));
    return *page ? 0 : -ENOMEM;
}

void page_retire(struct page *page)
{
    if (!page)
        return;
    page->retired = true;
    retired_bytes += page->text.size;
    free_if_unused(page);
}

struct page *page_borrow(struct page *page)
{
    page->readers++;
    return page;
}

void page_put_back(struct page *page)
{
    if (!page)
        return;
    page->readers--;
    free_if_unused(page);
}

size_t page_retired_bytes(void)
{
    return retired_bytes;
}

static int deflate_text(struct page *page)
{
    static struct libdeflate_compressor *compressor;
    size_t bound;
    char *room;

    if (!compressor)
        compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor)
        return -ENOMEM;
    bound = libdeflate_deflate_compress_bound(compressor, page->text.size);
    buffer_clear(&page->deflated);
    room = buffer_room(&page->deflated, bound);
    if (!room)
        return -ENOMEM;
    page->deflated.size =
        libdeflate_deflate_compress(compressor, page->text.data, page->text.size, room, bound);
    return 0;
}

// The head differs in every response, so it goes in a stored block ahead of the page's own blocks.
// Two gzip members would be simpler, but curl and browsers read only the first.
int page_gzip(struct page *page, const struct buffer *head, struct buffer *before,
              struct buffer *after)
{
    static const uint8_t member_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    static const uint8_t stored_block = 0;
    const uint16_t lengths[] = {htole16((uint16_t)head->size), htole16((uint16_t)~head->size)};
    uint32_t crc = libdeflate_crc32(0, head->data, head->size), trailer[2];

    if (head->size > UINT16_MAX)
        return -E2BIG;
    if (!page->deflated.size && deflate_text(page) < 0)
        return -ENOMEM;
    if (page->text.size)
        crc = libdeflate_crc32(crc, page->text.data, page->text.size);
    trailer[0] = htole32(crc);
    trailer[1] = htole32((uint32_t)(head->size + page->text.size));

    buffer_add(before, member_header, sizeof(member_header));
    buffer_add(before, &stored_block, sizeof(stored_block));
    buffer_add(before, lengths, sizeof(lengths));
    buffer_add(before, head->data, head->size);
    buffer_add(after, trailer, sizeof(trailer));
    return before->failed || after->failed ? -ENOMEM : 0;
}
