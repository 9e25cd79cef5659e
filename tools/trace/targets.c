// SPDX-License-Identifier: MIT
/* Finding the programs and libraries that have libontime's probes, and attaching to them. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/tracer.h"

/* Ends first, so that nothing is seen to start and never to end. */
static const struct {
	const char *probe, *program;
} points[] = {
	{ "callback_end", "on_callback_end" },
	{ "pool_end", "on_pool_end" },
	{ "arm", "on_arm" },
	{ "wake", "on_wake" },
	{ "handoff", "on_handoff" },
	{ "pool_start", "on_pool_start" },
	{ "callback_start", "on_callback_start" },
};

/* A file that has been looked at. */
struct target {
	struct target *next;
	dev_t device;
	ino_t inode;
	time_t changed;
	bool has_probes;
	struct bpf_link *links[ARRAY_SIZE(points)];
};

/* Of an ELF section. The caller frees the copy, which has a NUL added. */
static char *read_section(int fd, const char *wanted, size_t *size)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	Elf_Scn *section = NULL;
	char *copy = NULL;
	GElf_Shdr header;
	size_t names;

	while (elf && !copy && !elf_getshdrstrndx(elf, &names) &&
	       (section = elf_nextscn(elf, section))) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;
		const Elf_Data *data =
			name && !strcmp(name, wanted) ? elf_rawdata(section, NULL) : NULL;

		if (data && data->d_buf) {
			*size = data->d_size;
			copy = memcpy(must(calloc(*size + 1, 1)), data->d_buf, *size);
		}
	}
	elf_end(elf);
	return copy;
}

static bool has_probes(int fd)
{
	static const char mark[] = "ontime\0callback_start";
	size_t size = 0;
	char *notes = read_section(fd, ".note.stapsdt", &size);
	bool found = notes && memmem(notes, size, mark, sizeof(mark));

	free(notes);
	return found;
}

static void attach(const struct tracer *tracer, struct target *target, int fd, const char *path)
{
	char ours[64];

	/* The path may be gone by now, or mean another file. */
	snprintf(ours, sizeof(ours), "/proc/self/fd/%d", fd);
	for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
		target->links[i] = bpf_program__attach_usdt(
			bpf_object__find_program_by_name(tracer->object, points[i].program),
			tracer->pid, ours, "ontime", points[i].probe, NULL);
		if (!target->links[i] && errno == ESRCH)
			return;
		if (!target->links[i])
			die("cannot attach to %s in %s: %s; %s", points[i].probe, path,
			    strerror(errno),
			    errno == EACCES || errno == EPERM ?
				    "run it as root" :
				    "it needs CONFIG_UPROBE_EVENTS, and --verbose tells more");
	}
}

static bool attach_to_file(struct tracer *tracer, const char *path)
{
	struct target *target = tracer->targets;
	struct stat file;
	int fd;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	/* An inode that we are not attached to may have been used again. */
	while (target && (target->device != file.st_dev || target->inode != file.st_ino ||
			  (!target->has_probes && target->changed != file.st_ctime)))
		target = target->next;
	if (target)
		return target->has_probes;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;

	target = must(calloc(1, sizeof(*target)));
	*target = (struct target){ .next = tracer->targets,
				   .device = file.st_dev,
				   .inode = file.st_ino,
				   .changed = file.st_ctime,
				   .has_probes = has_probes(fd) };
	tracer->targets = target;
	if (target->has_probes)
		attach(tracer, target, fd, path);
	close(fd);
	return target->has_probes;
}

/* By way of map_files, which also finds what is in a container or has been deleted. */
int attach_to_process(struct tracer *tracer, pid_t pid)
{
	char path[64], *line = NULL;
	size_t size = 0;
	bool denied = false;
	int count = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	while (getline(&line, &size, maps) > 0) {
		char *rest;
		unsigned long from = strtoul(line, &rest, 16), to = strtoul(rest + 1, &rest, 16);

		snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, from, to);
		errno = 0;
		count += rest[3] == 'x' && attach_to_file(tracer, path);
		denied |= errno == EPERM || errno == EACCES;
	}
	free(line);
	fclose(maps);
	return !count && denied ? -EPERM : count;
}

/* So that even short-lived programs are seen, if they are linked with it. */
void attach_to_installed(struct tracer *tracer)
{
	void *library = dlopen("libontime.so.0", RTLD_LAZY);
	struct link_map *map;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &map))
		attach_to_file(tracer, map->l_name);
}

bool is_attached(const struct tracer *tracer)
{
	const struct target *target = tracer->targets;

	while (target && !target->has_probes)
		target = target->next;
	return target;
}

int attach_to_all(struct tracer *tracer)
{
	DIR *proc = opendir("/proc");
	int count = 0;

	if (!proc)
		die("cannot read /proc: %s", strerror(errno));
	for (const struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid())
			count += (int)max64(attach_to_process(tracer, pid), 0);
	}
	closedir(proc);
	return count;
}

/* Ask the program's own loader what it would load. */
static int attach_to_libraries(struct tracer *tracer, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ends[2], count = 0;
	size_t size = 0;
	char *loader = read_section(fd, ".interp", &size), *line = NULL, *library;
	FILE *list;
	pid_t pid;

	close(fd);
	if (!loader || pipe2(ends, O_CLOEXEC) || (pid = fork()) < 0) {
		free(loader);
		return 0;
	}
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execl(loader, loader, "--list", path, NULL);
		_exit(1);
	}
	close(ends[1]);
	list = must(fdopen(ends[0], "r"));
	for (size = 0; getline(&line, &size, list) > 0;) {
		library = strstr(line, "=> ");
		if (library && strrchr(library, '(')) {
			strrchr(library, '(')[-1] = '\0';
			count += attach_to_file(tracer, library + 3);
		}
	}
	fclose(list);
	waitpid(pid, NULL, 0);
	free(line);
	free(loader);
	return count;
}

/* Before it has started. Returns -ENOENT if there is no such command. */
int attach_to_command(struct tracer *tracer, const char *name)
{
	const char *dirs = strchr(name, '/') ? "" : getenv("PATH") ?: "/usr/bin:/bin";
	char path[PATH_MAX], real[PATH_MAX];

	for (;; dirs++) {
		int len = (int)strcspn(dirs, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", len, dirs,
			 len	      ? "/" :
			 *name == '/' ? "" :
					"./",
			 name);
		if (!access(path, X_OK) && realpath(path, real))
			return attach_to_file(tracer, real) + attach_to_libraries(tracer, real);
		dirs += len;
		if (!*dirs)
			return -ENOENT;
	}
}

void detach_from_all(struct tracer *tracer)
{
	for (struct target *target; (target = tracer->targets); free(target)) {
		tracer->targets = target->next;
		for (size_t i = ARRAY_SIZE(points); i--;)
			bpf_link__destroy(target->links[i]);
	}
}
