/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_LIST_H
#define HOST_LINUX_LIST_H

#include <linux/kernel.h>

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

#define LIST_HEAD(name) struct list_head name = { &(name), &(name) }

static inline void host_list_join(struct list_head *left, struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	host_list_join(list, list);
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_add(struct list_head *entry, struct list_head *list)
{
	host_list_join(entry, list->next);
	host_list_join(list, entry);
}

static inline void list_add_tail(struct list_head *entry, struct list_head *list)
{
	list_add(entry, list->prev);
}

static inline void list_del(struct list_head *entry)
{
	host_list_join(entry->prev, entry->next);
	*entry = (struct list_head){};
}

static inline void list_del_init(struct list_head *entry)
{
	list_del(entry);
	INIT_LIST_HEAD(entry);
}

static inline void list_move(struct list_head *entry, struct list_head *list)
{
	list_del(entry);
	list_add(entry, list);
}

static inline void list_move_tail(struct list_head *entry, struct list_head *list)
{
	list_del(entry);
	list_add_tail(entry, list);
}

static inline void list_splice_tail_init(struct list_head *from, struct list_head *to)
{
	if (list_empty(from))
		return;
	host_list_join(to->prev, from->next);
	host_list_join(from->prev, to);
	INIT_LIST_HEAD(from);
}

static inline void list_splice_init(struct list_head *from, struct list_head *to)
{
	list_splice_tail_init(from, to->next);
}

#define list_entry(link, type, member) container_of(link, type, member)
#define list_first_entry(list, type, member) list_entry((list)->next, type, member)
#define list_last_entry(list, type, member) list_entry((list)->prev, type, member)
#define list_first_entry_or_null(list, type, member) \
	(list_empty(list) ? NULL : list_first_entry(list, type, member))

/* The cursor passes over the list's head, which is not an entry: keep it out of member accesses. */
#define host_link_of(entry, member) \
	((struct list_head *)((char *)(entry) + offsetof(typeof(*(entry)), member)))
#define list_next_entry(entry, member) \
	list_first_entry(host_link_of(entry, member), typeof(*(entry)), member)

#define list_for_each_entry(entry, list, member)                         \
	for ((entry) = list_first_entry(list, typeof(*(entry)), member); \
	     host_link_of(entry, member) != (list); (entry) = list_next_entry(entry, member))

#define list_for_each_entry_safe(entry, following, list, member)                                  \
	for ((entry) = list_first_entry(list, typeof(*(entry)), member);                          \
	     (following) = list_next_entry(entry, member), host_link_of(entry, member) != (list); \
	     (entry) = (following))

#endif /* HOST_LINUX_LIST_H */
