// SPDX-License-Identifier: MIT
/* shmgc top: rates from the difference between two surveys. */
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "report.h"

#define CLEAR_SCREEN "\033[H\033[J"

static int by_committed(const void *left, const void *right)
{
	const struct shmgc_heap_info *a = &((const struct sample *)left)->info;
	const struct shmgc_heap_info *b = &((const struct sample *)right)->info;

	if (a->committed_bytes != b->committed_bytes)
		return a->committed_bytes < b->committed_bytes ? 1 : -1;
	return (a->id > b->id) - (a->id < b->id);
}

/* A heap that is new since the last survey started from zero. */
static const struct shmgc_heap_stats *earlier_stats(const struct survey *before, uint64_t id)
{
	static const struct shmgc_heap_stats none;

	for (size_t i = 0; i < before->count; i++) {
		if (before->heaps[i].info.id == id)
			return &before->heaps[i].stats;
	}
	return &none;
}

static uint64_t if_readable(const struct sample *sample, uint64_t value)
{
	return sample->readable ? value : UNKNOWN;
}

static void show_heap(const struct sample *sample, const struct survey *before, uint64_t elapsed)
{
	const struct shmgc_heap_stats *now = &sample->stats;
	const struct shmgc_heap_stats *then = earlier_stats(before, sample->info.id);
	double seconds = elapsed / 1e9;

	begin_record(NULL);
	put_count("id", "ID", sample->info.id);
	put_bytes("live_bytes", "LIVE", if_readable(sample, now->live_bytes));
	put_bytes("committed_bytes", "COMMITTED", sample->info.committed_bytes);
	put_bytes("max_size", "MAX", sample->info.config.max_size);
	put_bytes("allocated_bytes_per_second", "ALLOC/s",
		  if_readable(sample, (now->allocated_bytes - then->allocated_bytes) / seconds));
	put_count("cycles", "CYCLES", if_readable(sample, now->cycles - then->cycles));
	put_count("full_cycles", "FULL", if_readable(sample, now->full_cycles - then->full_cycles));
	put_count("last_resorts", "RESORTS",
		  if_readable(sample, now->last_resorts - then->last_resorts));
	put_count("traces", NULL, if_readable(sample, now->traces - then->traces));
	put_count("tracing", "TRACING", if_readable(sample, now->tracing));
	put_time("paused_ns", "PAUSED",
		 if_readable(sample, now->pause_total_ns - then->pause_total_ns));
	put_time("delayed_ns", "DELAYED", if_readable(sample, now->delayed_ns - then->delayed_ns));
	put_time("interval_ns", NULL, elapsed);
	put_count("clients", "CLIENTS", if_readable(sample, now->clients));
	put_text("state", "STATE", heap_state(sample));
	put_text("name", "NAME", sample->info.name[0] ? sample->info.name : NULL);
	end_record();
}

static void show_frame(const struct survey *now, const struct survey *before, uint64_t elapsed)
{
	begin_list(NULL);
	for (size_t i = 0; i < now->count; i++)
		show_heap(&now->heaps[i], before, elapsed);
	end_list();
}

enum status run_top(const struct request *request)
{
	const struct timespec interval = { request->interval_ns / NS_PER_SECOND,
					   request->interval_ns % NS_PER_SECOND };
	bool redraw = !request->json && !request->count && isatty(STDOUT_FILENO);
	struct survey before = take_survey(request);
	uint64_t then = shmgc_deadline_after(0);

	for (uint64_t frame = 0; !request->count || frame < request->count; frame++) {
		struct survey survey;
		uint64_t now;

		nanosleep(&interval, NULL);
		survey = take_survey(request);
		now = shmgc_deadline_after(0);
		if (redraw)
			fputs(CLEAR_SCREEN, stdout);
		else if (frame && !request->json)
			putchar('\n');
		if (survey.count)
			qsort(survey.heaps, survey.count, sizeof(*survey.heaps), by_committed);
		else if (!request->json)
			puts("no heaps");
		show_frame(&survey, &before, now - then);
		flush_output();
		free(before.heaps);
		before = survey;
		then = now;
	}
	free(before.heaps);
	return STATUS_OK;
}
