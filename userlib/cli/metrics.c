// SPDX-License-Identifier: MIT
/* shmgc metrics: version 0.0.4 of Prometheus's text format. */
#include "cli.h"
#include "escape.h"
#include "report.h"

/* The histogram has a bound for each doubling, of which the kernel's has four. */
#define BUCKET_STEP 4
#define FIRST_BOUND 12

static void begin_family(const char *name, const char *type, const char *help)
{
	printf("# HELP shmgc_%s %s\n# TYPE shmgc_%s %s\n", name, help, name, type);
}

static void print_label(const char *label, const char *name)
{
	char *escaped = escape_name(name);

	printf("%s=\"", label);
	for (const char *next = escaped; *next; next++) {
		if (*next == '"' || *next == '\\')
			putchar('\\');
		putchar(*next);
	}
	putchar('"');
	free(escaped);
}

/* Leaves the labels open. */
static void begin_series(const char *name, const struct sample *sample)
{
	printf("shmgc_%s{", name);
	print_label("heap", sample->info.name);
	printf(",id=\"%llu\"", sample->info.id);
}

static void print_series(const char *name, const struct sample *sample, uint64_t value, bool is_ns)
{
	begin_series(name, sample);
	if (is_ns)
		printf("} %.9f\n", value / 1e9);
	else
		printf("} %" PRIu64 "\n", value);
}

static void print_histogram(const struct sample *sample)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < SHMGC_PAUSE_BUCKETS; i++) {
		if (i >= FIRST_BOUND && i % BUCKET_STEP == 0) {
			begin_series("pause_seconds_bucket", sample);
			printf(",le=\"%.6f\"} %" PRIu64 "\n", SHMGC_PAUSE_FLOOR_US(i) / 1e6, count);
		}
		count += sample->pauses[i];
	}
	begin_series("pause_seconds_bucket", sample);
	printf(",le=\"+Inf\"} %" PRIu64 "\n", count);
	print_series("pause_seconds_sum", sample, sample->stats.pause_total_ns, true);
	print_series("pause_seconds_count", sample, count, false);
}

#define CACHE_METRIC(field, name, help)                               \
	{                                                             \
		offsetof(struct shmgc_cache_stats, field), name, help \
	}

static const struct cache_metric {
	size_t offset;
	const char *name, *help;
} cache_metrics[] = {
	CACHE_METRIC(hits, "cache_hits_total", "Gets by writers that found their key."),
	CACHE_METRIC(misses, "cache_misses_total", "Gets by writers that did not."),
	CACHE_METRIC(evictions, "cache_evictions_total", "Entries removed to make room."),
	CACHE_METRIC(expirations, "cache_expirations_total", "Entries removed after their time."),
	CACHE_METRIC(entries, "cache_entries", "Entries, with those that have just expired."),
	CACHE_METRIC(bytes, "cache_bytes", "What the entries are charged."),
	CACHE_METRIC(max_bytes, "cache_max_bytes", "The cache's bound."),
};

static void print_caches(const struct sample *first, const struct sample *end)
{
	struct cache_survey survey = {};

	for (const struct sample *sample = first; sample < end; sample++)
		sample_caches(sample, &survey);
	for (size_t i = 0; survey.count && i < ARRAY_SIZE(cache_metrics); i++) {
		const struct cache_metric *metric = &cache_metrics[i];

		begin_family(metric->name, strstr(metric->name, "_total") ? "counter" : "gauge",
			     metric->help);
		for (struct cache_sample *c = survey.caches; c < survey.caches + survey.count;
		     c++) {
			begin_series(metric->name, c->heap);
			print_label(",root", c->root);
			printf("} %" PRIu64 "\n",
			       *(uint64_t *)((char *)&c->stats + metric->offset));
		}
	}
	free(survey.caches);
}

static void print_metrics(const struct sample *first, const struct sample *end)
{
	const struct sample *sample;

	for (const struct statistic *statistic = statistics; statistic->key; statistic++) {
		const char *name = statistic->metric;

		if (!name)
			continue;
		begin_family(name, strstr(name, "_total") ? "counter" : "gauge", statistic->help);
		for (sample = first; sample < end; sample++)
			print_series(name, sample, statistic_value(statistic, sample),
				     statistic->unit == UNIT_NS);
	}
	begin_family("damaged", "gauge", "1 if the heap is flagged as damaged.");
	for (sample = first; sample < end; sample++)
		print_series("damaged", sample, !!sample->stats.damage.cause, false);
	begin_family("straggler_seconds", "gauge", "How long a section has held up cycles.");
	for (sample = first; sample < end; sample++)
		print_series("straggler_seconds", sample, sample->stats.straggler.age_ns, true);
	begin_family("pause_seconds", "histogram", "Pauses, with the wait for threads.");
	for (sample = first; sample < end; sample++)
		print_histogram(sample);
	print_caches(first, end);
}

/* Prometheus refuses a series that appears twice. */
static bool is_among(const struct sample *sample, const struct sample *others, size_t count)
{
	while (count && others[count - 1].info.id != sample->info.id)
		count--;
	return count;
}

/* Only this family has the heaps that the caller may not read. */
static void print_readable(const struct sample *first, const struct sample *end)
{
	begin_family("readable", "gauge", "0 if the heap's mode hides its other metrics.");
	for (const struct sample *sample = first; sample < end; sample++)
		print_series("readable", sample, sample->readable, false);
}

static void print_text(struct sample *heaps, size_t count)
{
	size_t readable = 0;

	if (count)
		print_readable(heaps, heaps + count);
	for (size_t i = 0; i < count; i++) {
		if (heaps[i].readable)
			heaps[readable++] = heaps[i];
	}
	if (readable)
		print_metrics(heaps, heaps + readable);
}

enum status run_metrics(const struct request *request)
{
	struct survey survey = take_survey(request);
	size_t kept = 0;

	for (size_t i = 0; i < survey.count; i++) {
		const struct sample *sample = &survey.heaps[i];

		if (!sample->readable)
			complain("no permission to read the statistics of heap %llu, \"%s\"",
				 sample->info.id, sample->info.name);
		if (!is_among(sample, survey.heaps, kept))
			survey.heaps[kept++] = *sample;
	}
	if (request->json) {
		begin_list(NULL);
		for (size_t i = 0; i < kept; i++)
			report_sample(&survey.heaps[i]);
		end_list();
	} else {
		print_text(survey.heaps, kept);
	}
	free(survey.heaps);
	return STATUS_OK;
}
