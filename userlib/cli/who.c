// SPDX-License-Identifier: MIT
/* shmgc who: a heap's clients, and the locks that they hold or wait for. */
#include "cli.h"
#include "report.h"

struct claims {
	struct shmgc_claim_info *items;
	size_t count;
};

/* By lock, holders before waiters, and those in their order of arrival. */
static int compare_claims(const void *left, const void *right)
{
	const struct shmgc_claim_info *a = left, *b = right;

	return strcmp(a->name, b->name)							       ?:
		       (int)(b->flags & SHMGC_CLAIM_HELD) - (int)(a->flags & SHMGC_CLAIM_HELD) ?:
		       (a->id > b->id) - (a->id < b->id);
}

static struct claims list_claims(shmgc_heap *heap)
{
	struct shmgc_claim_info info;
	struct claims claims = {};
	uint64_t cursor = 0;
	int found;

	while ((found = shmgc_claim_next(heap, &cursor, &info)) > 0) {
		claims.items =
			allocated(reallocarray(claims.items, claims.count + 1, sizeof(info)));
		claims.items[claims.count++] = info;
	}
	/* A module that does not know the call has no locks. */
	if (found < 0 && errno != ENOTTY)
		die_library();
	if (claims.count)
		qsort(claims.items, claims.count, sizeof(info), compare_claims);
	return claims;
}

/* Lists the claims of one client, or with 0 those of all. */
static void report_claims(const struct claims *claims, uint64_t client)
{
	begin_list("locks");
	for (size_t i = 0; i < claims->count; i++) {
		const struct shmgc_claim_info *claim = &claims->items[i];

		if (client && claim->client != client)
			continue;
		begin_record(NULL);
		put_count("client", "CLIENT", claim->client);
		put_text("state", "STATE", claim->flags & SHMGC_CLAIM_HELD ? "holds" : "waits");
		put_time("age_ns", "FOR", claim->age_ns);
		put_count("permits", "PERMITS", claim->permits);
		put_text("name", "LOCK", claim->name);
		end_record();
	}
	end_list();
}

static const char *client_state(const struct shmgc_client_info *client)
{
	if (client->flags & SHMGC_CLIENT_UNBOUND)
		return "unbound";
	return client->flags & SHMGC_CLIENT_STOPPED ? "stopped" : "ok";
}

enum status run_who(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_READ_ONLY | SHMGC_NO_ATTACH);
	struct claims claims = list_claims(heap);
	struct shmgc_client_info client;
	uint64_t cursor = 0;

	begin_list(NULL);
	while (checked(shmgc_client_next(heap, &cursor, &client))) {
		begin_record(NULL);
		put_count("client", "CLIENT", client.id);
		put_count("pid", "PID", client.pid ? (uint64_t)client.pid : UNKNOWN);
		put_user("uid", "USER", client.uid);
		put_text("access", "ACCESS", client.flags & SHMGC_CLIENT_READ_ONLY ? "ro" : "rw");
		put_text("state", "STATE", client_state(&client));
		put_count("threads", "THREADS", client.threads);
		put_count("handles", "HANDLES", client.handles);
		put_count("pins", "PINS", client.pins);
		put_count("jobs", "JOBS", client.jobs);
		put_count("sections", "SECTIONS", client.sections);
		put_time("oldest_ns", "OLDEST", client.sections ? client.oldest_ns : UNKNOWN);
		put_count("oldest_tid", "TID",
			  client.oldest_tid ? (uint64_t)client.oldest_tid : UNKNOWN);
		put_command("COMMAND", client.comm);
		if (request->json)
			report_claims(&claims, client.id);
		end_record();
	}
	end_list();
	if (!request->json && claims.count) {
		putchar('\n');
		report_claims(&claims, 0);
	}
	free(claims.items);
	return STATUS_OK;
}
