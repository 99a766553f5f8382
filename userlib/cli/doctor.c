// SPDX-License-Identifier: MIT
/* shmgc doctor: checks each step from the kernel to a working heap, until one fails. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli.h"
#include "escape.h"
#include "report.h"

#define GROUP "shmgc"
#define OR_RUN " To do without the module, start programs with 'shmgc run --'."

struct finding {
	char text[1024];
	const char *remedy;
	bool is_warning; /* heaps work all the same */
};

static void __attribute__((format(printf, 2, 3)))
note(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

static bool file_contains(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	bool found = false;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) >= 0)
		found = strstr(line, text);
	free(line);
	fclose(file);
	return found;
}

static bool requires_signatures(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";

	return file_contains("/sys/module/module/parameters/sig_enforce", "Y") ||
	       file_contains(lockdown, "[integrity]") ||
	       file_contains(lockdown, "[confidentiality]");
}

static enum status check_module(struct finding *finding)
{
	struct shmgc_ioc_version version;
	struct utsname system;
	char index[128];

	uname(&system);
	/* A container may have the device and no sysfs. */
	if (!access("/sys/module/shmgc", F_OK) || !shmgc_module_version(&version)) {
		note(finding, "loaded in Linux %s", system.release);
		return STATUS_OK;
	}
	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep", system.release);
	if (!file_contains(index, "/shmgc.ko")) {
		note(finding, "not loaded, and not installed for Linux %s", system.release);
		finding->remedy =
			"Install shmgc-dkms and linux-headers-$(uname -r), then run 'sudo dkms autoinstall' and 'sudo modprobe shmgc'. For a container, do this on the host." OR_RUN;
	} else if (requires_signatures()) {
		note(finding,
		     "not loaded, and this kernel refuses modules without a trusted signature");
		finding->remedy =
			"Run 'sudo modprobe shmgc'. If the key is rejected, run 'sudo mokutil --import /var/lib/dkms/mok.pub' (on Ubuntu, /var/lib/shim-signed/mok/MOK.der), reboot, and enrol the key when the firmware asks." OR_RUN;
	} else {
		note(finding, "installed, but not loaded");
		finding->remedy =
			"Run 'sudo modprobe shmgc'. If that fails, 'sudo dmesg' says why." OR_RUN;
	}
	return STATUS_NO_MODULE;
}

static bool lists_this_user(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	for (char **member = group->gr_mem; user && *member; member++) {
		if (!strcmp(*member, user->pw_name))
			return true;
	}
	return false;
}

static const char *access_remedy(const struct stat *device, int error)
{
	const struct group *group = getgrnam(GROUP);

	if (error == EPERM || !faccessat(AT_FDCWD, SHMGC_DEVICE, R_OK | W_OK, AT_EACCESS))
		return "A device policy forbids it. Give a container '--device " SHMGC_DEVICE
		       "', or a systemd service 'DeviceAllow=" SHMGC_DEVICE " rw'.";
	if (!group || device->st_gid != group->gr_gid || (device->st_mode & 0060) != 0060)
		return "The group " GROUP
		       " should have it. Install shmgc's udev rule and group, run 'sudo udevadm trigger " SHMGC_DEVICE
		       "', and join the group.";
	if (lists_this_user(group))
		return "You joined the group " GROUP " after this session began. Log in again.";
	return "Run 'sudo usermod -aG " GROUP " $USER' and log in again.";
}

static enum status check_device(struct finding *finding)
{
	int fd = open(SHMGC_DEVICE, O_RDWR | O_CLOEXEC), error = errno;
	struct stat device;

	if (fd >= 0) {
		close(fd);
		note(finding, "%s can be opened", SHMGC_DEVICE);
		return STATUS_OK;
	}
	note(finding, "cannot open %s: %s", SHMGC_DEVICE, strerror(error));
	if ((error == EACCES || error == EPERM) && !stat(SHMGC_DEVICE, &device)) {
		finding->remedy = access_remedy(&device, error);
		return STATUS_DENIED;
	}
	if (error != ENOENT && error != ENXIO && error != ENODEV && error != EACCES &&
	    error != EPERM)
		return STATUS_FAILED;
	finding->remedy = "Give a container '--device " SHMGC_DEVICE
			  "', and run a systemd service without 'PrivateDevices=yes'." OR_RUN;
	return STATUS_NO_MODULE;
}

static enum status note_library_error(struct finding *finding)
{
	enum status status = status_of(errno);

	note(finding, "%s", shmgc_error());
	return status;
}

static enum status check_abi(struct finding *finding)
{
	struct shmgc_ioc_version version;

	if (shmgc_module_version(&version))
		return note_library_error(finding);
	note(finding, "the module has ABI %u, and libshmgc %s needs %u", version.abi,
	     shmgc_library_version(), SHMGC_ABI_VERSION);
	if (version.abi == SHMGC_ABI_VERSION)
		return STATUS_OK;
	if (version.abi > SHMGC_ABI_VERSION)
		finding->remedy = "Upgrade the library and this command.";
	else
		finding->remedy =
			"Upgrade the module, and reload it with 'sudo rmmod shmgc && sudo modprobe shmgc'.";
	return STATUS_NO_MODULE;
}

static enum status check_heap(struct finding *finding)
{
	static const char document[] = "[\"a string that is too long to fit in a reference\"]";
	shmgc_heap *heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 4 << 20));
	shmgc_handle value = heap ? shmgc_json_parse(heap, document, strlen(document), NULL) : 0;
	enum status status = STATUS_OK;
	char *copy = NULL;

	if (value && !shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL))
		copy = shmgc_json_format(heap, value, 0);
	if (!copy) {
		status = note_library_error(finding);
	} else if (strcmp(copy, document)) {
		note(finding, "a value changed during a cycle");
		finding->remedy = "This is a bug in shmgc. Please report it.";
		status = STATUS_DAMAGED;
	} else {
		note(finding, "a trial heap kept its data through a cycle");
	}
	free(copy);
	shmgc_close(heap);
	return status;
}

static bool read_number(const char *path, unsigned long long *number)
{
	FILE *file = fopen(path, "re");
	bool found = file && fscanf(file, "%llu", number) == 1;

	if (file)
		fclose(file);
	return found;
}

static enum status check_memory(struct finding *finding)
{
	unsigned long long charged, accounting;
	char size[SIZE_TEXT_MAX];

	if (!read_number("/sys/kernel/shmgc/charged_bytes", &charged) ||
	    !read_number("/sys/kernel/shmgc/kmem_accounting", &accounting)) {
		note(finding, "not checked, because /sys/kernel/shmgc does not tell");
	} else if (accounting) {
		note(finding, "heaps hold %s, which counts towards their cgroups' limits",
		     format_size(size, charged));
	} else {
		note(finding,
		     "heaps hold %s that no cgroup's memory.current shows, because this kernel does not account for its own memory",
		     format_size(size, charged));
		finding->is_warning = true;
		finding->remedy =
			"Where there is a memory.max, a cgroup's heaps keep to it, but its processes can use as much again. Boot with the memory controller, and without 'cgroup.memory=nokmem'.";
	}
	return STATUS_OK;
}

static enum status check_daemon(struct finding *finding)
{
	struct shmgc_ioc_version version;

	if (shmgc_module_version(&version))
		return note_library_error(finding);
	note(finding,
	     "shmgcd serves these heaps at %s, and the module is not used; its guarantees are weaker",
	     secure_getenv("SHMGC_SOCKET"));
	return STATUS_OK;
}

static void report_finding(const char *check, bool ok, const struct finding *finding, bool json)
{
	if (json) {
		begin_record(NULL);
		put_text("check", NULL, check);
		put_flag("ok", NULL, ok && !finding->is_warning);
		put_text("finding", NULL, finding->text);
		put_text("remedy", NULL, finding->remedy);
		end_record();
		return;
	}
	printf("%-5s%s: ", finding->is_warning ? "warn" : ok ? "ok" : "FAIL", check);
	print_sentence(stdout, finding->text);
	putchar('\n');
	if (finding->remedy)
		printf("     %s\n", finding->remedy);
}

enum status run_doctor(const struct request *request)
{
	static const struct check {
		const char *name;
		enum status (*run)(struct finding *finding);
	} for_module[] = {
		{ "module", check_module },
		{ "device", check_device },
		{ "abi", check_abi },
		{ "heap", check_heap },
		{ "memory", check_memory },
		{},
	}, for_daemon[] = {
		{ "daemon", check_daemon },
		{ "heap", check_heap },
		{},
	};
	const char *socket = secure_getenv("SHMGC_SOCKET");
	const struct check *check = socket && *socket ? for_daemon : for_module;
	enum status status = STATUS_OK;

	begin_list(NULL);
	for (; check->name && !status; check++) {
		struct finding finding = {};

		status = check->run(&finding);
		report_finding(check->name, !status, &finding, request->json);
	}
	end_list();
	return status;
}
