// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "cli.h"
#include "progress.h"
#include "report.h"

#define INTERVAL_NS (NS_PER_SECOND / 4)

struct progress begin_progress(const char *verb, bool forced)
{
	struct progress progress = { verb, SHMGC_FOREVER, isatty(STDERR_FILENO), false };

	if (forced || progress.terminal)
		progress.next = shmgc_deadline_after(forced ? 0 : INTERVAL_NS);
	return progress;
}

void update_progress(struct progress *progress, uint64_t done, uint64_t total, bool is_last)
{
	char done_text[SIZE_TEXT_MAX], total_text[SIZE_TEXT_MAX], share[64] = "";

	if (!(is_last && progress->shown) && shmgc_deadline_after(0) < progress->next)
		return;
	if (total && total >= done)
		snprintf(share, sizeof(share), " of %s (%" PRIu64 "%%)",
			 format_size(total_text, total), done * 100 / total);
	fprintf(stderr, progress->terminal ? "\r%s %s%s\033[K" : "%s %s%s\n", progress->verb,
		format_size(done_text, done), share);
	progress->next = shmgc_deadline_after(INTERVAL_NS);
	progress->shown = true;
}

void end_progress(const struct progress *progress)
{
	int saved = errno;

	if (progress->terminal && progress->shown)
		fputc('\n', stderr);
	errno = saved;
}
