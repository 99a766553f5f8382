/* SPDX-License-Identifier: MIT */
/* Keys as the names of an object's members. Different keys, such as 1 and "1", can be spelt alike. */
#ifndef SHMGC_JSON_NAMES_H
#define SHMGC_JSON_NAMES_H

#include "json/string_set.h"
#include "json/text.h"

/* What one object's names have to differ from, besides its own strings and integers. */
struct json_names {
	struct string_set given; /* to bytes and packed keys */
	uint64_t renamed;
	bool may_expire; /* a key can vanish once it is written, so @given has all names */
};

/* Adds the inside of a string that spells @key. */
void shmgc__text_key(struct json_text *text, struct shmgc_key key);

/* The same, but unlike that of any other key of @object, which is a dictionary or a snapshot. */
void shmgc__text_name(struct json_text *text, struct json_names *names, shmgc_thread *t,
		      shmgc_value object, struct shmgc_key key);

#endif /* SHMGC_JSON_NAMES_H */
