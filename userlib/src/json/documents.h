/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_DOCUMENTS_H
#define SHMGC_JSON_DOCUMENTS_H

#include <shmgc/builder.h>
#include <shmgc/json.h>

enum json_layout {
	LAYOUT_DOCUMENT,
	LAYOUT_LINES, /* any number of documents, which become a list */
};

/* Gives the builder one value for the whole text. @position is set to where that stopped. */
int shmgc__build_json(shmgc_builder *builder, enum json_layout layout, shmgc_json_reader *reader,
		      void *context, struct shmgc_json_position *position);

#endif /* SHMGC_JSON_DOCUMENTS_H */
