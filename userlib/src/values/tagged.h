/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_TAGGED_H
#define SHMGC_VALUES_TAGGED_H

#include "values/format.h"

/* Gives the form of *@value, after replacing a tagged value by its content. */
static inline enum form content_form(shmgc_thread *t, shmgc_value *value)
{
	enum form form = form_of(t, *value);

	if (likely(form != FORM_TAGGED))
		return form;
	*value = ((struct tagged *)*value)->content;
	return form_of(t, *value);
}

/* Whether the first word of a tagged value's tag is @word. */
bool shmgc__has_tag(shmgc_value value, const char *word);

#endif /* SHMGC_VALUES_TAGGED_H */
