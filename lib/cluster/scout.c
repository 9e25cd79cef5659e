// SPDX-License-Identifier: MIT
/* A cluster's router is an ordinary one. A scout under /remote finds its routees, and tells it. */
#include "cluster/cluster.h"

/* It asks a member that has a routee again only after this many heartbeats. */
#define SURVEY_BEATS 10

struct scout {
	struct ontime_cluster *cluster;
	struct ontime_ref router;
	char role[ONTIME_NODE_NAME_MAX + 1];
	uint64_t beats;
	struct ontime_member *members; /* those that serve */
	size_t nr_members;
	struct ontime_ref *routees;
	size_t nr_routees;
	char pattern[];
};

static bool serves(const struct scout *scout, const struct ontime_member *member)
{
	return member->status == ONTIME_MEMBER_UP && !member->is_unreachable &&
	       (!*scout->role || ontime_member_has_role(member, scout->role));
}

/* With no memory, it goes on with the list that it has. */
static void list_members(struct scout *scout)
{
	const struct entry *self = &scout->cluster->self;
	size_t room = (size_t)ontime_cluster_members(scout->cluster, NULL, 0) + 8, count;
	struct ontime_member *members = calloc(room, sizeof(*members));

	if (!members)
		return;
	members->sz = sizeof(*members);
	count = (size_t)ontime_cluster_members(scout->cluster, members, room);
	if (!count) {
		*members = (struct ontime_member){ .node = self->node, .status = ONTIME_MEMBER_UP };
		memcpy(members->name, self->name, sizeof(self->name));
		memcpy(members->roles, self->roles, sizeof(self->roles));
		count = 1;
	}
	free(scout->members);
	scout->members = members;
	scout->nr_members = 0;
	for (size_t i = 0; i < count && i < room; i++)
		if (serves(scout, &members[i]))
			members[scout->nr_members++] = members[i];
}

static bool has_member(const struct scout *scout, uint64_t node)
{
	for (size_t i = 0; i < scout->nr_members; i++)
		if (scout->members[i].node == node)
			return true;
	return false;
}

/* The place of @ref, or with no id of any on its node; or else the end. */
static size_t place_of(const struct scout *scout, struct ontime_ref ref)
{
	size_t i = 0;

	while (i < scout->nr_routees &&
	       (scout->routees[i].node != ref.node || (ref.id && scout->routees[i].id != ref.id)))
		i++;
	return i;
}

static void forget(struct ontime_actor *self, struct scout *scout, size_t place)
{
	if (place == scout->nr_routees)
		return;
	ontime_actor_unwatch(self, scout->routees[place]);
	scout->routees[place] = scout->routees[--scout->nr_routees];
}

/* Whatever a full mailbox refuses is done in a later round. */
static int survey(struct ontime_actor *self, struct scout *scout, bool asks_all)
{
	char path[ADDRESS_SIZE + MAX_PATTERN + 16];

	list_members(scout);
	for (size_t i = scout->nr_routees; i--;)
		if (!has_member(scout, scout->routees[i].node) &&
		    !ontime_actor_tell(self, scout->router, ONTIME_MSG_REMOVE_ROUTEE,
				       &scout->routees[i], sizeof(struct ontime_ref)))
			forget(self, scout, i);
	for (size_t i = 0; i < scout->nr_members; i++) {
		const struct ontime_member *member = &scout->members[i];

		if (!asks_all &&
		    place_of(scout, (struct ontime_ref){ member->node, 0 }) < scout->nr_routees)
			continue;
		snprintf(path, sizeof(path), "ontime://%s@%s%s", scout->cluster->settings.name,
			 member->name, scout->pattern);
		ontime_actor_tell_path(self, path, ONTIME_MSG_IDENTIFY, NULL, 0);
	}
	return 0;
}

/* The router is told even of one that it has had, in case it has been restarted. */
static int enlist(struct ontime_actor *self, struct scout *scout, struct ontime_ref ref)
{
	size_t place = place_of(scout, ref);
	struct ontime_ref *routees;

	if (!has_member(scout, ref.node) || ontime_ref_equal(ref, scout->router))
		return 0;
	if (place == scout->nr_routees) {
		routees = reallocarray(scout->routees, place + 1, sizeof(*routees));
		scout->routees = routees ?: scout->routees;
		if (!routees || ontime_actor_watch(self, ref))
			return 0;
		routees[scout->nr_routees++] = ref;
	}
	ontime_actor_tell(self, scout->router, ONTIME_MSG_ADD_ROUTEE, &ref, sizeof(ref));
	return 0;
}

static int receive(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	struct scout *scout = *(struct scout **)state;

	switch (msg->type) {
	case ONTIME_MSG_IDENTITY:
		return enlist(self, scout, msg->sender);
	case ONTIME_MSG_TERMINATED:
		if (ontime_ref_equal(msg->sender, scout->router))
			return ontime_actor_stop(self, ontime_actor_ref(self));
		forget(self, scout, place_of(scout, msg->sender));
		return 0;
	case ONTIME_MSG_MEMBER:
		return survey(self, scout, false);
	default:
		return survey(self, scout, !(++scout->beats % SURVEY_BEATS));
	}
}

static int start(struct ontime_actor *self, void *state, void *arg)
{
	struct scout *scout = *(struct scout **)state = arg;
	int64_t period = scout->cluster->settings.heartbeat;
	int err = ontime_actor_watch(self, scout->router);

	if (!err)
		err = ontime_actor_start_timer(
			self, ONTIME_OPTS(ontime_actor_timer, .key = "survey", .when = period,
					  .period = period, .slack = period / 8));
	if (!err)
		err = ontime_cluster_subscribe(scout->cluster, ontime_actor_ref(self),
					       ONTIME_MEMBER_CHANGES);
	return err ?: survey(self, scout, true);
}

static void release(void *arg)
{
	struct scout *scout = arg;

	free(scout->members);
	free(scout->routees);
	free(scout);
}

int ontime_cluster_route(struct ontime_cluster *cluster, struct ontime_ref router,
			 const char *pattern, const char *role)
{
	static const struct ontime_behavior behavior = { .sz = sizeof(behavior),
							 .state_size = sizeof(void *),
							 .start = start,
							 .receive = receive };
	int err = cluster_check(cluster) ?: ontime_system_select(cluster->system, pattern, NULL, 0);
	struct scout *scout;

	if (err < 0)
		return err;
	if (*pattern != '/' || strlen(pattern) > MAX_PATTERN ||
	    (role && !is_label(role, strlen(role))))
		err = -EINVAL;
	else
		err = ontime_private_await_routee(cluster->system, router,
						  cluster->settings.unreachable_after);
	if (err == -EINVAL)
		return log_refusal(
			err,
			"a route needs a local router with no behavior, a path like /user/a, and a valid role");
	if (err)
		return err;
	scout = calloc(1, sizeof(*scout) + strlen(pattern) + 1);
	if (!scout)
		return -ENOMEM;
	scout->cluster = cluster;
	scout->router = router;
	stpcpy(scout->role, role ?: "");
	stpcpy(scout->pattern, pattern);
	err = ontime_private_spawn(
		cluster->system,
		ONTIME_OPTS(ontime_props, .behavior = &behavior, .arg = scout, .release = release),
		NULL);
	if (err)
		free(scout);
	return err;
}
