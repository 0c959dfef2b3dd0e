// SPDX-License-Identifier: MIT
// The lifetime of pages, and their gzip framing (RFC 1951 and 1952).
#include "exporter/page.h"

#include <endian.h>
#include <errno.h>
#include <libdeflate.h>

#define COMPRESSION_LEVEL 1

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor)

static size_t retired_bytes;

// A CRC is linear, so the text's share in it can be kept apart from what precedes the text, and
// the text itself need not be kept.
static uint32_t crc_of_zeroes(uint32_t crc, size_t count)
{
    static char zeroes[16 << 10];

    for (size_t step; (step = MIN(count, sizeof(zeroes))); count -= step)
        crc = libdeflate_crc32(crc, zeroes, step);
    return crc;
}

static void deflate_page(struct page *page)
{
    CLEANUP(libdeflate_free_compressor)
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    struct buffer text = page->bytes, *out = &page->bytes;

    *out = (struct buffer){.failed = !compressor};
    if (compressor && buffer_room(out, libdeflate_deflate_compress_bound(compressor, text.size)))
        out->size =
            libdeflate_deflate_compress(compressor, text.data, text.size, out->data, out->capacity);
    page->deflated = true;
    page->crc_mask = libdeflate_crc32(0, text.data, text.size) ^ crc_of_zeroes(0, text.size);
    buffer_release(&text);
}

struct page *page_new(struct buffer *text, bool deflate)
{
    struct page *page = text->failed ? NULL : malloc(sizeof(*page));

    if (!page) {
        buffer_release(text);
        return NULL;
    }
    *page = (struct page){.bytes = *text, .text_bytes = text->size};
    *text = (struct buffer){0};
    if (deflate)
        deflate_page(page);
    if (page->bytes.failed)
        page_retire(TAKE(page));
    return page;
}

static void free_if_unused(struct page *page)
{
    if (!page->retired || page->readers)
        return;
    retired_bytes -= page->bytes.size;
    buffer_release(&page->bytes);
    free(page);
}

void page_retire(struct page *page)
{
    if (!page)
        return;
    page->retired = true;
    retired_bytes += page->bytes.size;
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

// The head differs in every response, so it goes in a stored block ahead of the page's own blocks.
// Two gzip members would be simpler, but curl and browsers read only the first.
int page_frame(const struct page *page, const struct buffer *head, struct buffer *before,
               struct buffer *after)
{
    static const uint8_t member_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    static const uint8_t stored_block = 0;
    const uint16_t lengths[] = {htole16((uint16_t)head->size), htole16((uint16_t)~head->size)};
    const uint32_t head_crc = libdeflate_crc32(0, head->data, head->size);
    const uint32_t trailer[] = {htole32(crc_of_zeroes(head_crc, page->text_bytes) ^ page->crc_mask),
                                htole32((uint32_t)(head->size + page->text_bytes))};

    if (head->size > UINT16_MAX)
        return -E2BIG;
    buffer_add(before, member_header, sizeof(member_header));
    buffer_add(before, &stored_block, sizeof(stored_block));
    buffer_add(before, lengths, sizeof(lengths));
    buffer_add(before, head->data, head->size);
    buffer_add(after, trailer, sizeof(trailer));
    return before->failed || after->failed ? -ENOMEM : 0;
}
