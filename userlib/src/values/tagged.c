// SPDX-License-Identifier: MIT
/* Tagged values. */
#include "base/error.h"
#include "values/scalar.h"
#include "values/tagged.h"

bool shmgc__has_tag(shmgc_value value, const char *word)
{
	struct shmgc_text text;
	const char *tag = string_of(((struct tagged *)value)->tag, &text);
	size_t size = strlen(word);

	return !strncmp(tag, word, size) && (text.size == size || tag[size] == ' ');
}

static bool is_integer_text(shmgc_thread *t, shmgc_value value)
{
	struct shmgc_text text;
	const char *digits;
	size_t sign;

	if (form_of(t, value) != FORM_STRING)
		return false;
	digits = string_of(value, &text);
	sign = *digits == '-';
	return digits[sign] >= '1' && digits[sign] <= '9' &&
	       sign + strspn(digits + sign, "0123456789") == text.size;
}

shmgc_value shmgc_tagged(shmgc_thread *t, shmgc_value tag, shmgc_value content)
{
	struct tagged parts = { tag, content }, *tagged;
	enum form form;

	if (!tag || !content)
		return NULL;
	form = form_of(t, tag);
	if (form != FORM_STRING)
		return no_value(shmgc__wrong_kind(form, "a string as a tag"));
	if (shmgc__has_tag(value_of(&parts), SHMGC_TAG_INT) && !is_integer_text(t, content))
		return no_value(shmgc__fail(EINVAL, "the tag \"int\" needs a string of digits"));
	tagged = form_new(t, FORM_TAGGED, 0);
	if (tagged) {
		shmgc_store(t, &tagged->tag, tag);
		shmgc_store(t, &tagged->content, content);
	}
	return value_of(tagged);
}

shmgc_value shmgc_as_tagged(shmgc_thread *t, shmgc_value value, shmgc_value *tag)
{
	const struct tagged *tagged = object_of(value);
	enum form form = form_of(t, value);

	if (form != FORM_TAGGED)
		return no_value(shmgc__wrong_kind(form, "a tagged value"));
	if (tag)
		*tag = tagged->tag;
	return tagged->content;
}
