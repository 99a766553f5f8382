// SPDX-License-Identifier: MIT
/* The subcommands that show a heap's state without attaching to it: ls and stat. */
#include "cli.h"
#include "report.h"

#define STATISTIC(field, unit, metric, help)                                                \
	{                                                                                   \
#field, offsetof(struct shmgc_heap_stats, field), UNIT_##unit, metric, help \
	}

const struct statistic statistics[] = {
	STATISTIC(max_size, BYTES, "max_size_bytes", "The limit on committed memory."),
	STATISTIC(limit_bytes, BYTES, "limit_bytes",
		  "The limit, with what stopped sections retain."),
	STATISTIC(committed_bytes, BYTES, "committed_bytes", "Memory taken from the system."),
	STATISTIC(used_bytes, BYTES, "used_bytes", "Regions that hold objects or buffers."),
	STATISTIC(live_bytes, BYTES, "live_bytes", "Objects that have survived a cycle."),
	STATISTIC(hole_bytes, BYTES, "hole_bytes", "Room between old objects."),
	STATISTIC(frozen_bytes, BYTES, "frozen_bytes", "Regions left to stopped sections."),
	STATISTIC(metadata_bytes, BYTES, "metadata_bytes", "The collector's tables."),
	STATISTIC(nursery_bytes, BYTES, "nursery_bytes", "Allocation between young cycles."),
	STATISTIC(allocated_bytes, BYTES, "allocated_bytes_total", "Memory given to threads."),
	STATISTIC(reclaimed_bytes, BYTES, "reclaimed_bytes_total", "Memory that cycles freed."),
	STATISTIC(moved_bytes, BYTES, "moved_bytes_total", "Objects that cycles moved."),
	STATISTIC(evacuated_bytes, BYTES, "evacuated_bytes_total",
		  "Old objects moved out of sparse regions."),
	STATISTIC(cycles, COUNT, "cycles_total", "Cycles of any kind."),
	STATISTIC(young_cycles, COUNT, "young_cycles_total", "Young cycles."),
	STATISTIC(full_cycles, COUNT, "full_cycles_total",
		  "Cycles that stopped for the whole heap."),
	STATISTIC(last_resorts, COUNT, "last_resorts_total",
		  "Full cycles of a large heap that nobody asked for."),
	STATISTIC(traces, COUNT, "traces_total", "Collections of old objects without a pause."),
	STATISTIC(tracing, COUNT, "tracing", "1 while a trace collects old objects."),
	STATISTIC(tracing_cycles, COUNT, "tracing_cycles_total", "Young cycles during a trace."),
	STATISTIC(delayed_ns, NS, "delayed_seconds_total",
		  "Time that writers were held back for collection."),
	STATISTIC(tenuring_cycles, COUNT, "tenuring_cycles_total",
		  "Young cycles that kept every object."),
	STATISTIC(moving_cycles, COUNT, "moving_cycles_total", "Cycles that moved objects."),
	STATISTIC(frozen_cycles, COUNT, "frozen_cycles_total", "Cycles around stopped sections."),
	STATISTIC(abandoned_stops, COUNT, "abandoned_stops_total", "Cycles put off by a section."),
	STATISTIC(evictions, COUNT, "evictions_total", "Clients that were evicted."),
	STATISTIC(resets, COUNT, "resets_total", "Times that the heap was emptied."),
	STATISTIC(deaths_in_section, COUNT, "deaths_in_section_total",
		  "Clients that ended with a section open."),
	STATISTIC(deaths_in_pause, COUNT, "deaths_in_pause_total",
		  "Clients that ended during a pause."),
	STATISTIC(pause_total_ns, NS, NULL, NULL),
	STATISTIC(pause_max_ns, NS, "pause_max_seconds", "The longest pause."),
	STATISTIC(pause_last_ns, NS, "pause_last_seconds", "The latest pause."),
	STATISTIC(clients, COUNT, "clients", "Attached processes."),
	STATISTIC(threads, COUNT, "threads", "Registered threads."),
	STATISTIC(roots, COUNT, "roots", "Roots."),
	STATISTIC(types, COUNT, "types", "Registered types."),
	STATISTIC(pins, COUNT, "pins", "Pinned objects."),
	STATISTIC(tickets, COUNT, "tickets", "Tickets that are not redeemed yet."),
	STATISTIC(messages, COUNT, "messages", "Messages queued in channels."),
	STATISTIC(reserved_bytes, BYTES, "reserved_bytes", "Room set aside for threads."),
	STATISTIC(pin_bytes, BYTES, NULL, NULL),
	STATISTIC(pin_gap_bytes, BYTES, NULL, NULL),
	STATISTIC(ticket_bytes, BYTES, NULL, NULL),
	STATISTIC(message_bytes, BYTES, NULL, NULL),
	{},
};

uint64_t statistic_value(const struct statistic *statistic, const struct sample *sample)
{
	return *(const __u64 *)((const char *)&sample->stats + statistic->offset);
}

static void put_statistic(const struct statistic *statistic, const struct sample *sample)
{
	uint64_t value = sample->readable ? statistic_value(statistic, sample) : UNKNOWN;
	const char *key = statistic->key;
	char title[32];

	snprintf(title, sizeof(title), "%s", key);
	if (statistic->unit == UNIT_NS) {
		*strrchr(title, '_') = '\0';
		put_time(key, title, value);
	} else if (statistic->unit == UNIT_BYTES) {
		put_bytes(key, title, value);
	} else {
		put_count(key, title, value);
	}
}

/* The bound of the bucket that holds this percentile, or the longest pause if that is less. */
static uint64_t pause_percentile(const struct sample *sample, unsigned int percent)
{
	uint64_t total = 0, seen = 0, bound;
	unsigned int i;

	for (i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
		total += sample->pauses[i];
	if (!total)
		return UNKNOWN;
	for (i = 0; seen * 100 < total * percent; i++)
		seen += sample->pauses[i];
	bound = SHMGC_PAUSE_FLOOR_US(i) * 1000;
	return bound < sample->stats.pause_max_ns ? bound : sample->stats.pause_max_ns;
}

static void report_straggler(const struct shmgc_straggler *straggler)
{
	if (!straggler->client) {
		put_text("straggler", NULL, NULL);
		return;
	}
	begin_record("straggler");
	put_count("client", "straggler client", straggler->client);
	put_count("pid", "straggler pid", straggler->pid);
	put_count("tid", "straggler tid", straggler->tid);
	put_command("straggler command", straggler->comm);
	put_time("age_ns", "straggler age", straggler->age_ns);
	end_record();
}

void report_damage(const struct shmgc_damage *damage)
{
	if (!damage->cause) {
		put_text("damage", NULL, NULL);
		return;
	}
	begin_record("damage");
	put_count("cause", NULL, damage->cause);
	put_text("text", "damage", shmgc_damage_text(damage->cause));
	put_word("address", "damage address", damage->address);
	put_word("value", "damage value", damage->value);
	end_record();
}

static const char *name_of(const struct shmgc_heap_info *info)
{
	return info->name[0] ? info->name : NULL;
}

/* How the heap's name, if it has one, relates to this process. */
static const char *scope_of(const struct shmgc_heap_info *info)
{
	if (!info->name[0])
		return "unnamed";
	if (!(info->flags & SHMGC_HEAP_LINKED))
		return "removed";
	return info->flags & SHMGC_HEAP_FOREIGN ? "foreign" : "local";
}

static const char *host_of(const struct sample *sample)
{
	if (!sample->readable)
		return NULL;
	return sample->stats.host == SHMGC_HOST_DAEMON ? "daemon" : "module";
}

void report_sample(const struct sample *sample)
{
	const struct shmgc_heap_info *info = &sample->info;
	const struct shmgc_config *config = &info->config;

	begin_record(NULL);
	put_text("name", "name", name_of(info));
	put_count("id", "id", info->id);
	put_text("host", "host", host_of(sample));
	put_text("scope", "scope", scope_of(info));
	put_text("state", "state", heap_state(sample));
	put_user("uid", "owner", config->uid);
	put_group("gid", "group", config->gid);
	put_mode("mode", "mode", config->mode);
	put_word("base", "base", info->base);
	put_bytes("region_size", "region_size", info->region_size);
	put_time("pause_goal_ns", "pause_goal", config->pause_goal_us * 1000ULL);
	put_time("patience_ns", "patience", config->patience_ms * 1000000ULL);
	put_flag("auto_evict", "auto_evict", config->policy & SHMGC_POLICY_EVICT);
	put_flag("young_enabled", "young_enabled", !(config->policy & SHMGC_POLICY_NO_YOUNG));
	put_bytes("min_size", "min_size", config->min_size);
	put_bytes("stall_size", "stall_size", config->stall_size);
	put_bytes("size_ceiling", "size_ceiling", info->size_ceiling);
	for (const struct statistic *statistic = statistics; statistic->key; statistic++)
		put_statistic(statistic, sample);
	put_time("pause_p50_ns", "pause_p50", pause_percentile(sample, 50));
	put_time("pause_p99_ns", "pause_p99", pause_percentile(sample, 99));
	report_straggler(&sample->stats.straggler);
	report_damage(&sample->stats.damage);
	end_record();
}

enum status run_stat(const struct request *request)
{
	struct survey survey = take_survey(request);

	report_sample(survey.heaps);
	free(survey.heaps);
	return STATUS_OK;
}

static void list_heap(const struct sample *sample, bool with_scope)
{
	const struct shmgc_heap_info *info = &sample->info;

	begin_record(NULL);
	put_count("id", "ID", info->id);
	put_mode("mode", "MODE", info->config.mode);
	put_user("uid", "OWNER", info->config.uid);
	put_group("gid", "GROUP", info->config.gid);
	put_bytes("live_bytes", "LIVE", sample->readable ? sample->stats.live_bytes : UNKNOWN);
	put_bytes("committed_bytes", "COMMITTED", info->committed_bytes);
	put_bytes("max_size", "MAX", info->config.max_size);
	put_count("clients", "CLIENTS", sample->readable ? sample->stats.clients : UNKNOWN);
	put_text("state", "STATE", heap_state(sample));
	put_text("scope", with_scope ? "SCOPE" : NULL, scope_of(info));
	put_text("name", "NAME", name_of(info));
	end_record();
}

enum status run_ls(const struct request *request)
{
	struct survey survey = take_survey(request);

	begin_list(NULL);
	for (size_t i = 0; i < survey.count; i++) {
		if (!request->names)
			list_heap(&survey.heaps[i], request->all);
		else if (name_of(&survey.heaps[i].info))
			put_name(survey.heaps[i].info.name);
	}
	end_list();
	free(survey.heaps);
	return STATUS_OK;
}
