/* SPDX-License-Identifier: MIT */
/* A line on the standard error that says how much of a file has been read or written. */
#ifndef SHMGC_CLI_PROGRESS_H
#define SHMGC_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *verb;
	uint64_t next; /* when to show it again */
	bool terminal, shown;
};

/* Unless it is @forced, it appears only on a terminal, and not for a short job. */
struct progress begin_progress(const char *verb, bool forced);
/* @total is 0 if it is not known. The last report is shown if any was. */
void update_progress(struct progress *progress, uint64_t done, uint64_t total, bool is_last);
/* Keeps errno. */
void end_progress(const struct progress *progress);

#endif /* SHMGC_CLI_PROGRESS_H */
