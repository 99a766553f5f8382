/* SPDX-License-Identifier: MIT */
/* What is the same for every peer: no sections, no barrier and no handles. */
typedef void *section;

static struct node *volatile kept_node;

static inline void heap_report(void)
{
	figure_peak(0);
}

static inline section enter(void)
{
	return NULL;
}

static inline void leave(section t)
{
}

static inline void node_set(section t, struct node **slot, struct node *child)
{
	*slot = child;
}

static inline void keep(section t, struct node *node)
{
	kept_node = node;
}

static inline struct node *kept(section t)
{
	return kept_node;
}
