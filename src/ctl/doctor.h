// SPDX-License-Identifier: MIT
// What the parts of `doctor` share.
#pragma once

#include "ctl/client.h"

enum outcome {
    OUTCOME_OK,
    OUTCOME_UNCHECKED,
    OUTCOME_BROKEN,
};

struct doctor {
    const char *config_path;
    struct client *client;
    json_t *host;       // the daemon's account; NULL if it gave none
    const char *broken; // the first link that is
    struct error fix;   // for that link
    unsigned int nr_unchecked;
    bool proven; // the loop's counts agreed
};

// Prints a line of the report. For a broken link, the fix is what follows the text's first "; ".
void doctor_say(struct doctor *, const char *link, enum outcome, const char *format, ...)
    PRINTF(4, 5);

void doctor_check_counts(struct doctor *);
