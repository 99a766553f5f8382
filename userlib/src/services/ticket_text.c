// SPDX-License-Identifier: MIT
/* The text form of tickets. No error message shows a secret. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"

#define PREFIX "shmgc-"
#define DIGITS (2 * sizeof(struct shmgc_ticket))

_Static_assert(sizeof(PREFIX) + DIGITS == SHMGC_TICKET_TEXT_SIZE, "the text form has changed");

void shmgc_ticket_format(const struct shmgc_ticket *ticket, char text[SHMGC_TICKET_TEXT_SIZE])
{
	text += sprintf(text, PREFIX "%016llx", ticket->heap);
	for (size_t i = 0; i < sizeof(ticket->secret); i++)
		text += sprintf(text, "%02x", ticket->secret[i]);
}

int shmgc_ticket_parse(const char *text, struct shmgc_ticket *ticket)
{
	if (!text || !ticket)
		return shmgc__fail_null(text ? "ticket" : "text");
	if (strncmp(text, PREFIX, strlen(PREFIX)) ||
	    strspn(text + strlen(PREFIX), "0123456789abcdefABCDEF") != DIGITS ||
	    text[SHMGC_TICKET_TEXT_SIZE - 1])
		return shmgc__fail(EINVAL,
				   "a ticket is \"" PREFIX "\" and %zu hexadecimal digits, no more",
				   DIGITS);

	text += strlen(PREFIX);
	(void)!sscanf(text, "%16llx", &ticket->heap);
	text += 2 * sizeof(ticket->heap);
	for (size_t i = 0; i < sizeof(ticket->secret); i++)
		(void)!sscanf(text + 2 * i, "%2hhx", &ticket->secret[i]);
	return 0;
}
