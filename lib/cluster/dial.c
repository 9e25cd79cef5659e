// SPDX-License-Identifier: MIT
/* Connecting to one server after another. Whatever a URL has before an "@" is never shown. */
#include <signal.h>

#include "base/text.h"
#include "cluster/cluster.h"

static const char *after(const char *url)
{
	return strchr(url, '\0') + 1;
}

static const char *host_of(const char *url)
{
	const char *at = strrchr(url, '@'), *slashes = strstr(url, "://");

	return at ? at + 1 : slashes ? slashes + 3 : url;
}

/* The first of @urls, or all. */
void dial_describe(const char *urls, bool all, char *buf, size_t size)
{
	struct text text = text_start(buf, size);

	for (const char *url = urls; *url && (all || url == urls); url = after(url))
		text_printf(&text, "%s%s", url == urls ? "" : ", ", host_of(url));
}

static bool is_url(const char *url)
{
	const char *host = host_of(url), *port = strrchr(host, ':');
	char *end = NULL;

	if (strstr(url, "://") && strncmp(url, "nats://", 7) != 0 && strncmp(url, "tls://", 6) != 0)
		return false;
	if (!port || strchr(port, ']'))
		return *host;
	return port > host && (unsigned long)strtol(port + 1, &end, 10) - 1 < 65535 && !*end;
}

/* @servers is a list with commas, or NULL for the configuration's. */
int dial_set_servers(struct ontime_cluster *cluster, const char *servers)
{
	const char *const *lists =
		servers ? (const char *const[]){ servers, NULL } : cluster->settings.servers;
	size_t size = 1, place = 1;
	char *urls, *end;

	for (size_t i = 0; lists[i]; i++)
		size += strlen(lists[i]) + 1;
	end = urls = calloc(size, 1);
	if (!urls)
		return -ENOMEM;
	for (size_t i = 0; lists[i]; i++) {
		for (const char *at = lists[i]; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
			end = (char *)mempcpy(end, at, strcspn(at, ", ")) + 1;
	}
	free(cluster->link.urls);
	cluster->link.urls = urls;
	cluster->link.url = NULL;
	for (const char *url = urls; *url || url == urls; url = after(url), place++)
		if (!is_url(url))
			return log_refusal(-EINVAL, "server %zu is not like nats://host:4222",
					   place);
	return 0;
}

/* libnats has the process ignore SIGPIPE, which is not a library's to decide. */
static void open_library(void)
{
	struct sigaction before;

	sigaction(SIGPIPE, NULL, &before);
	nats_Open(0);
	sigaction(SIGPIPE, &before, NULL);
}

static natsStatus set_credentials(natsOptions *options, const struct settings *settings)
{
	natsStatus status = natsOptions_SetUserInfo(options, settings->user, settings->password);

	status = status ?: natsOptions_SetToken(options, settings->token);
	if (!status && settings->credentials)
		status = natsOptions_SetUserCredentialsFromFiles(options, settings->credentials,
								 NULL);
	if (!status && settings->tls)
		status = natsOptions_SetSecure(options, true);
	if (!status && settings->ca)
		status = natsOptions_LoadCATrustedCertificates(options, settings->ca);
	if (!status && settings->certificate)
		status = natsOptions_LoadCertificatesChain(options, settings->certificate,
							   settings->key);
	return status;
}

/* It would print them. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
			 natsStatus status, void *arg)
{
}

/* The keeper does the reconnecting and the pulse the pinging, so libnats leaves the socket be. */
static natsStatus set_options(struct ontime_cluster *cluster, natsOptions *options, int64_t timeout)
{
	natsStatus status = natsOptions_SetURL(options, cluster->link.url);

	status = status ?: natsOptions_SetName(options, cluster->remote.address);
	status = status ?: natsOptions_SetTimeout(options, timeout / ONTIME_MS(1));
	status = status ?: natsOptions_SetAllowReconnect(options, false);
	status = status ?: natsOptions_SetPingInterval(options, 0);
	status = status ?: natsOptions_SetSendAsap(options, true);
	status = status ?: natsOptions_SetErrorHandler(options, ignore_error, NULL);
	status = status ?: link_set_loop(cluster, options);
	return status ?: set_credentials(options, &cluster->settings);
}

static int explain(struct ontime_cluster *cluster, natsStatus status, int err)
{
	const char *url = cluster->link.url, *detail = nats_GetLastError(NULL);

	if (status == NATS_NO_SERVER)
		detail = "nothing listens there";
	else if (status == NATS_TIMEOUT)
		detail = "it does not answer";
	else if (status == NATS_PROTOCOL_ERROR && err == -EACCES)
		detail =
			"it hangs up after the TLS handshake; does it trust cluster.tls.certificate?";
	else if (!detail || strchr(url, '@'))
		detail = natsStatus_GetText(status);
	else if (*detail == '(' && strstr(detail, "): ")) /* its own file and line */
		detail = strstr(detail, "): ") + 3;
	if (!*after(cluster->link.urls))
		return cluster_refuse(cluster, err, "%s", detail);
	return cluster_refuse(cluster, err, "%s: %s", host_of(url), detail);
}

static bool is_refusal(const struct ontime_cluster *cluster, natsStatus status)
{
	/* Under TLS 1.3, that is all that a client learns of its certificate's fate. */
	if (status == NATS_PROTOCOL_ERROR && cluster->settings.tls)
		return strstr(nats_GetLastError(NULL) ?: "", "PONG");
	return status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SSL_ERROR ||
	       status == NATS_SECURE_CONNECTION_WANTED ||
	       status == NATS_SECURE_CONNECTION_REQUIRED ||
	       (status == NATS_ERR && strcasestr(nats_GetLastError(NULL) ?: "", "auth"));
}

/* Try the next server. On the keeper's thread, so that those of libnats block all signals too. */
int dial(struct ontime_cluster *cluster, int64_t timeout)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct link *link = &cluster->link;
	natsOptions *options = NULL;
	natsStatus status;
	int err = 0;

	pthread_once(&once, open_library);
	link->url = link->url && *after(link->url) ? after(link->url) : link->urls;
	status = natsOptions_Create(&options) ?: set_options(cluster, options, timeout);
	if (status)
		err = explain(cluster, status, status == NATS_NO_MEMORY ? -ENOMEM : -EINVAL);
	else if ((status = natsConnection_Connect(&link->connection, options)))
		err = explain(cluster, status, is_refusal(cluster, status) ? -EACCES : -EAGAIN);
	natsOptions_Destroy(options);
	return err;
}
