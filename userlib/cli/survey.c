// SPDX-License-Identifier: MIT
/* Finding the heaps that a command line names, and reading their statistics. */
#include "cli.h"

#define OBSERVE (SHMGC_READ_ONLY | SHMGC_NO_ATTACH)

shmgc_heap *try_open_heap(const struct request *request, int operand, unsigned int flags)
{
	const char *text = request->operands[operand];

	if (request->by_id)
		return shmgc_open_id(parse_number(text, "a heap's id"), flags);
	return shmgc_open(text, flags, NULL);
}

shmgc_heap *open_heap(const struct request *request, int operand, unsigned int flags)
{
	return nonnull(try_open_heap(request, operand, flags));
}

void take_sample(shmgc_heap *heap, struct sample *sample)
{
	*sample = (struct sample){ .readable = true };
	checked(shmgc_get_info(heap, &sample->info));
	checked(shmgc_get_stats(heap, &sample->stats));
	for (unsigned int kind = 0; kind < SHMGC_PAUSE_KINDS; kind++) {
		uint64_t counts[SHMGC_PAUSE_BUCKETS];

		checked(shmgc_get_pauses(heap, kind, counts));
		for (size_t i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
			sample->pauses[i] += counts[i];
	}
}

/* Closes @heap, which is NULL if only @info can be had. */
static void add_heap(struct survey *survey, shmgc_heap *heap, const struct shmgc_heap_info *info)
{
	struct sample *sample;

	survey->heaps = allocated(reallocarray(survey->heaps, survey->count + 1, sizeof(*sample)));
	sample = &survey->heaps[survey->count++];
	if (heap)
		take_sample(heap, sample);
	else
		*sample = (struct sample){ .info = *info };
	shmgc_close(heap);
}

struct survey take_survey(const struct request *request)
{
	struct survey survey = {};
	struct shmgc_heap_info info;
	uint64_t cursor = 0;

	for (int i = 0; i < request->operand_count; i++)
		add_heap(&survey, open_heap(request, i, OBSERVE), &info);
	if (survey.count)
		return survey;
	while (checked(shmgc_heap_next(&cursor, request->all ? SHMGC_LIST_ALL : 0, &info))) {
		shmgc_heap *heap = shmgc_open_id(info.id, OBSERVE);

		if (heap || errno == EACCES)
			add_heap(&survey, heap, &info);
		else if (errno != ENOENT)
			die_library();
	}
	return survey;
}

const char *heap_state(const struct sample *sample)
{
	if (!sample->readable)
		return NULL;
	if (sample->stats.damage.cause)
		return "damaged";
	return sample->stats.straggler.client ? "stalled" : "ok";
}
