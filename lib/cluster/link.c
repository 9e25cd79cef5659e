// SPDX-License-Identifier: MIT
/*
 * The connection. libnats speaks the protocol, but as in an event loop: it only fills a buffer, and
 * reads or writes the socket when told to. So no sender blocks, and mail costs no extra wake-up.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/thread.h"
#include "cluster/cluster.h"

/* How much mail is given to libnats at a time. */
#define PORTION ((size_t)128 << 10)

/* More unread bytes than this are a backlog. */
#define BACKLOG (16 << 10)

static THREAD_LOCAL bool is_pumping;

/* "ontime.CLUSTER.@kind", and ".@node" unless that is 0. */
void subject_of(const struct ontime_cluster *cluster, const char *kind, uint64_t node,
		char subject[SUBJECT_SIZE])
{
	snprintf(subject, SUBJECT_SIZE, "ontime.%s.%s%s%.0" PRIx64, cluster->settings.name, kind,
		 node ? "." : "", node);
}

/* How long a server may be silent. */
int64_t link_patience(const struct ontime_cluster *cluster)
{
	return min64(cluster->settings.unreachable_after / 2, ONTIME_SEC(3600));
}

void link_kick(struct ontime_cluster *cluster)
{
	eventfd_write(cluster->link.kick, 1);
}

void link_beat(struct ontime_cluster *cluster)
{
	atomic_store(&cluster->link.beat_is_due, true);
	link_kick(cluster);
}

/* With a descriptor of our own, it does not matter when libnats closes its. */
static natsStatus on_attach(void **data, void *arg, natsConnection *connection, natsSock socket)
{
	struct ontime_cluster *cluster = *data = arg;
	int own = fcntl(socket, F_DUPFD_CLOEXEC, 0);

	fcntl(socket, F_SETFD, FD_CLOEXEC);
	cluster_lock(cluster);
	cluster->link.socket = own;
	atomic_store(&cluster->link.heard_at, ontime_now());
	atomic_store(&cluster->link.is_up, own >= 0 && !cluster->must_abort);
	cluster_unlock(cluster);
	return atomic_load(&cluster->link.is_up) ? NATS_OK : NATS_SYS_ERROR;
}

static natsStatus on_read_wanted(void *arg, bool is_wanted)
{
	return NATS_OK;
}

static natsStatus on_write_wanted(void *arg, bool is_wanted)
{
	struct ontime_cluster *cluster = arg;

	atomic_store(&cluster->link.wants_write, is_wanted);
	if (is_wanted && !is_pumping)
		link_kick(cluster);
	return NATS_OK;
}

static natsStatus on_detach(void *arg)
{
	struct ontime_cluster *cluster = arg;

	atomic_store(&cluster->link.is_up, false);
	link_kick(cluster);
	return NATS_OK;
}

natsStatus link_set_loop(struct ontime_cluster *cluster, natsOptions *options)
{
	return natsOptions_SetEventLoop(options, cluster, on_attach, on_read_wanted,
					on_write_wanted, on_detach);
}

static void publish_beat(struct ontime_cluster *cluster)
{
	struct header header = { .kind = BEAT, .node = cluster->self.node };
	unsigned char bytes[BEAT_SIZE];
	char subject[SUBJECT_SIZE];

	cluster_lock(cluster);
	header.position = cluster->roster.position;
	put_load(put_header(bytes, &header), &cluster->load);
	cluster_unlock(cluster);
	subject_of(cluster, "beat", 0, subject);
	natsConnection_Publish(cluster->link.connection, subject, bytes, sizeof(bytes));
}

/* Returns whether more may be waiting. What a closed connection refuses waits for the next. */
static bool publish_mail(struct ontime_cluster *cluster, size_t portion)
{
	for (size_t size = 0; size < portion;) {
		const struct bundle *bundle = outbox_seal(cluster);
		char subject[SUBJECT_SIZE];
		natsStatus status;

		if (!bundle)
			return false;
		if (size + bundle->size > portion && (size || portion < PORTION))
			break;
		size += bundle->size;
		if (!outbox_may_send(cluster, bundle)) {
			outbox_pop(cluster, -ENOENT);
			continue;
		}
		subject_of(cluster, "node", bundle->node, subject);
		status = natsConnection_Publish(cluster->link.connection, subject, bundle->bytes,
						(int)bundle->size);
		if (status == NATS_CONNECTION_CLOSED)
			break;
		outbox_pop(cluster, !status ? 0 : status == NATS_MAX_PAYLOAD ? -EMSGSIZE : -ENOMEM);
	}
	return true;
}

/* With @io. libnats gets more only once it has written all, which is what bounds its buffer. */
static bool pump(struct ontime_cluster *cluster, size_t portion)
{
	struct link *link = &cluster->link;
	bool has_more = true;

	is_pumping = true;
	if (!atomic_load(&link->wants_write)) {
		if (atomic_exchange(&link->beat_is_due, false))
			publish_beat(cluster);
		has_more = publish_mail(cluster, portion);
	}
	if (atomic_load(&link->wants_write))
		natsConnection_ProcessWriteEvent(link->connection);
	is_pumping = false;
	return has_more;
}

/* The caller's thread may be a user's, which the loss of the connection must not signal. */
static bool pump_quietly(struct ontime_cluster *cluster)
{
	sigset_t pipe, before;
	bool has_more;

	sigemptyset(&pipe);
	sigaddset(&pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe, &before);
	has_more = pump(cluster, SMALL_MAIL);
	if (!sigismember(&before, SIGPIPE)) {
		if (!atomic_load(&cluster->link.is_up))
			sigtimedwait(&pipe, NULL, &(struct timespec){ 0 });
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	return has_more;
}

/* Write a little mail from here, if that cannot block even under TLS. Else the carrier will. */
void link_send_now(struct ontime_cluster *cluster)
{
	struct link *link = &cluster->link;
	bool has_more = true;

	if (!is_pumping && !pthread_mutex_trylock(&link->io)) {
		struct pollfd room = { link->is_usable ? link->socket : -1, POLLOUT, 0 };

		if (!atomic_load(&link->wants_write) && poll(&room, 1, 0) > 0 &&
		    room.revents == POLLOUT)
			has_more = pump_quietly(cluster) || atomic_load(&link->wants_write);
		pthread_mutex_unlock(&link->io);
	}
	if (has_more)
		link_kick(cluster);
}

/* Whether the lease is about to run out, while its acknowledgement may be behind unread mail. */
bool link_is_swamped(struct ontime_cluster *cluster)
{
	int unread = 0;

	cluster_lock(cluster);
	if (cluster->state == JOINED &&
	    cluster->lease_until - ontime_now() < cluster->settings.fence_after / 3)
		ioctl(cluster->link.socket, FIONREAD, &unread);
	cluster_unlock(cluster);
	return unread > BACKLOG;
}

static void take_in(struct ontime_cluster *cluster)
{
	struct link *link = &cluster->link;

	pthread_mutex_lock(&link->io);
	natsConnection_ProcessReadEvent(link->connection);
	pthread_mutex_unlock(&link->io);
	atomic_store(&link->heard_at, ontime_now());
	pthread_mutex_lock(&cluster->order);
	inbound_drain(cluster);
	pthread_mutex_unlock(&cluster->order);
}

static void *carry(void *arg)
{
	struct ontime_cluster *cluster = arg;
	struct link *link = &cluster->link;
	bool has_more = true;

	pthread_setname_np(pthread_self(), "cluster.carrier");
	while (atomic_load(&link->is_up)) {
		short out = has_more || atomic_load(&link->wants_write) ? POLLOUT : 0;
		struct pollfd ready[] = { { link->socket, (short)(POLLIN | out), 0 },
					  { link->kick, POLLIN, 0 } };

		poll(ready, ARRAY_SIZE(ready), -1);
		if (ready[1].revents)
			has_more |= !eventfd_read(link->kick, &(eventfd_t){ 0 });
		if (ready[0].revents & ~POLLOUT)
			take_in(cluster);
		if (ready[0].revents & POLLOUT) {
			pthread_mutex_lock(&link->io);
			has_more = pump(cluster, PORTION);
			pthread_mutex_unlock(&link->io);
		}
	}
	cluster_lock(cluster);
	keeper_rouse(cluster);
	cluster_unlock(cluster);
	return NULL;
}

/* Its queue is emptied after each read, so it needs no bound of libnats's. */
static natsStatus subscribe(struct ontime_cluster *cluster, const char *kind, uint64_t node,
			    natsSubscription **subscription)
{
	char subject[SUBJECT_SIZE];
	natsStatus status;

	subject_of(cluster, kind, node, subject);
	status = natsConnection_SubscribeSync(subscription, cluster->link.connection, subject);
	return status ?: natsSubscription_SetPendingLimits(*subscription, -1, -1);
}

static int start(struct ontime_cluster *cluster)
{
	struct link *link = &cluster->link;
	natsStatus status = subscribe(cluster, "node", cluster->self.node, &link->mail);
	jsOptions options;
	int err;

	jsOptions_Init(&options);
	options.Wait = clamp64(cluster->settings.heartbeat / ONTIME_MS(1), 500, 2000);
	status = status ?: subscribe(cluster, "beat", 0, &link->beats);
	status = status ?: natsConnection_JetStream(&link->js, link->connection, &options);
	if (status)
		return cluster_refuse(cluster, -EAGAIN, "%s", natsStatus_GetText(status));
	err = thread_start(&link->carrier, 0, carry, cluster);
	link->has_carrier = !err;
	return err ? cluster_refuse(cluster, -EAGAIN, "it cannot start a thread") : 0;
}

int link_open(struct ontime_cluster *cluster, int64_t timeout)
{
	struct link *link = &cluster->link;
	int err = dial(cluster, timeout) ?: start(cluster);
	size_t max_payload;

	if (err) {
		link_close(cluster);
		return err;
	}
	max_payload = (size_t)natsConnection_GetMaxPayload(link->connection);
	pthread_mutex_lock(&link->io);
	link->is_usable = true;
	pthread_mutex_unlock(&link->io);
	cluster_lock(cluster);
	cluster->max_payload = max_payload;
	cluster->stats.connections++;
	cluster_unlock(cluster);
	link_beat(cluster);
	return 0;
}

/* From any thread. Whoever is blocked on the connection wakes, and finds it closed. */
void link_break(struct ontime_cluster *cluster)
{
	cluster_lock(cluster);
	if (cluster->link.socket >= 0)
		shutdown(cluster->link.socket, SHUT_RDWR);
	cluster_unlock(cluster);
}

/* So that its last beat tells the others of its last record. */
static void say_goodbye(struct ontime_cluster *cluster)
{
	struct link *link = &cluster->link;

	for (int i = 0; i < 100 && atomic_load(&link->is_up) &&
			(atomic_load(&link->beat_is_due) || atomic_load(&link->wants_write));
	     i++)
		usleep(200);
	if (atomic_load(&link->is_up))
		natsConnection_FlushTimeout(link->connection, 100);
}

void link_close(struct ontime_cluster *cluster)
{
	struct link *link = &cluster->link;
	char server[128];
	bool is_news;

	cluster_lock(cluster);
	is_news = !cluster->must_abort;
	cluster_unlock(cluster);
	if (link->has_carrier && !atomic_load(&link->is_up) && is_news) {
		dial_describe(link->url, false, server, sizeof(server));
		ontime_system_log(cluster->system, ONTIME_LOG_WARNING, "has lost the server %s",
				  server);
	}
	if (link->has_carrier)
		say_goodbye(cluster);
	atomic_store(&link->is_up, false);
	link_break(cluster);
	link_kick(cluster);
	if (link->has_carrier)
		pthread_join(link->carrier, NULL);
	pthread_mutex_lock(&link->io);
	link->has_carrier = link->is_usable = false;
	pthread_mutex_unlock(&link->io);

	natsConnection_Close(link->connection);
	natsSubscription_Destroy(link->mail);
	natsSubscription_Destroy(link->beats);
	jsCtx_Destroy(link->js);
	natsConnection_Destroy(link->connection);
	link->mail = link->beats = NULL;
	link->js = NULL;
	link->connection = NULL;
	atomic_store(&link->wants_write, false);
	cluster_lock(cluster);
	if (link->socket >= 0)
		close(link->socket);
	link->socket = -1;
	cluster_unlock(cluster);
}
