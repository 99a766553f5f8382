# SPDX-License-Identifier: MIT
#
# Installation. With DESTDIR, files are copied and the running system is left alone.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
LIBEXECDIR ?= $(PREFIX)/libexec
PYTHONDIR ?= $(shell $(PYTHON) -I -c 'import site, sys; lib = sys.argv[1] + "/lib"; \
	print(next((d for d in site.getsitepackages() if d.startswith(lib)), \
	"%s/python%d.%d/site-packages" % (lib, *sys.version_info[:2])))' '$(PREFIX)' 2>/dev/null)

# The loader, udev and systemd search these two prefixes, and no others.
comma := ,
is_system_prefix = $(filter /usr /usr/local,$(PREFIX:/=))
CONFDIR ?= $(if $(is_system_prefix),$(PREFIX)/lib,/etc)
INSTALL_RPATH ?= $(if $(is_system_prefix),,-Wl$(comma)-rpath$(comma)$(LIBDIR))

DKMS_SOURCE = $(DESTDIR)/usr/src/shmgc-$(LIBSHMGC_VERSION)
UDEV_RULE = $(DESTDIR)$(CONFDIR)/udev/rules.d/60-shmgc.rules
MODULES_LOAD = $(DESTDIR)$(CONFDIR)/modules-load.d/shmgc.conf
UNITS := shmgc@.service shmgc-save@.service shmgc-save@.timer
UNIT_DIRECTORY = $(DESTDIR)$(CONFDIR)/systemd/system
UNIT_SCRIPT = $(DESTDIR)$(LIBEXECDIR)/shmgc-persist
MAN_PAGE = $(DESTDIR)$(DATADIR)/man/man1/shmgc.1
DAEMON_MAN_PAGE = $(DESTDIR)$(DATADIR)/man/man1/shmgcd.1
MAN3 = $(DESTDIR)$(DATADIR)/man/man3
COMPLETION = $(DESTDIR)$(DATADIR)/bash-completion/completions/shmgc
PKGCONFIG_FILE = $(DESTDIR)$(LIBDIR)/pkgconfig/shmgc.pc
LIBSHMGC_FILE := libshmgc.so.$(LIBSHMGC_VERSION)
GDB_SCRIPT = $(DESTDIR)$(DATADIR)/gdb/auto-load$(LIBDIR)/$(LIBSHMGC_FILE)-gdb.py

INSTALL_DATA := install -D -m 644
fill_in_paths = sed -e 's|@BINDIR@|$(BINDIR)|' -e 's|@LIBEXECDIR@|$(LIBEXECDIR)|'
on_this_system = $(if $(DESTDIR),@true ,$(Q))
refresh_loader = $(if $(DESTDIR),,$(Q)[ "$$(id -u)" != 0 ] || /sbin/ldconfig)

# $(call link_installed,FILE,ARGUMENTS): what is in build/ would look for the library there.
link_installed = mkdir -p -m 755 "$$(dirname '$(1)')" && \
	$(CC) $(LDFLAGS) -o '$(1)' $(2) -L$(BUILD) $(INSTALL_RPATH) -lshmgc -pthread && \
	chmod 755 '$(1)'

.PHONY: install install-library install-python install-daemon install-module deb wheel
.PHONY: uninstall uninstall-library uninstall-python uninstall-daemon uninstall-module

install: install-library install-python install-daemon install-module ## install it all; takes PREFIX and DESTDIR
uninstall: uninstall-library uninstall-python uninstall-daemon uninstall-module ## undo that

$(BUILD)/man/man3: packaging/man-page.awk $(wildcard userlib/include/shmgc/*.h)
	$(call say,MAN)
	$(Q)rm -rf $@ && mkdir $@
	$(Q)for header in $(filter %.h,$^); do awk -v directory=$@ -f $< $$header || exit; done

all: $(BUILD)/man/man3

install-library: $(LIBSHMGC_A) $(LIBSHMGC_SO) $(CLI_OBJECTS) $(BUILD)/man/man3
	@echo '  INSTALL the library and the command in $(DESTDIR)$(PREFIX)'
	$(Q)$(INSTALL_DATA) -t '$(DESTDIR)$(INCLUDEDIR)' userlib/include/shmgc.h
	$(Q)$(INSTALL_DATA) -t '$(DESTDIR)$(INCLUDEDIR)/shmgc' userlib/include/shmgc/*.h
	$(Q)$(INSTALL_DATA) -t '$(DESTDIR)$(INCLUDEDIR)/linux' uapi/shmgc.h
	$(Q)$(INSTALL_DATA) -t '$(DESTDIR)$(LIBDIR)' $(LIBSHMGC_A)
	$(Q)$(INSTALL_DATA) $(BUILD)/$(LIBSHMGC_SONAME) '$(DESTDIR)$(LIBDIR)/$(LIBSHMGC_FILE)'
	$(Q)ln -sf $(LIBSHMGC_FILE) '$(DESTDIR)$(LIBDIR)/$(LIBSHMGC_SONAME)'
	$(Q)ln -sf $(LIBSHMGC_SONAME) '$(DESTDIR)$(LIBDIR)/libshmgc.so'
	$(Q)$(INSTALL_DATA) userlib/libshmgc-gdb.py '$(GDB_SCRIPT)'
	$(Q)$(call pkgconfig_text,$(INCLUDEDIR),$(LIBDIR),$(INSTALL_RPATH)) | \
		$(INSTALL_DATA) /dev/stdin '$(PKGCONFIG_FILE)'
	$(Q)$(call link_installed,$(DESTDIR)$(BINDIR)/shmgc,$(CLI_OBJECTS))
	$(Q)$(INSTALL_DATA) userlib/cli/shmgc.1 '$(MAN_PAGE)'
	$(Q)$(INSTALL_DATA) -t '$(MAN3)' $(BUILD)/man/man3/*
	$(Q)$(INSTALL_DATA) userlib/cli/shmgc.bash '$(COMPLETION)'
	$(refresh_loader)

uninstall-library:
	$(Q)rm -rf '$(DESTDIR)$(INCLUDEDIR)/shmgc'
	$(Q)rm -f $(foreach file,shmgc.h linux/shmgc.h,'$(DESTDIR)$(INCLUDEDIR)/$(file)') \
		$(foreach file,libshmgc.a libshmgc.so $(LIBSHMGC_SONAME) $(LIBSHMGC_FILE), \
			'$(DESTDIR)$(LIBDIR)/$(file)') \
		'$(PKGCONFIG_FILE)' '$(DESTDIR)$(BINDIR)/shmgc' '$(MAN_PAGE)' '$(COMPLETION)' \
		'$(GDB_SCRIPT)' '$(MAN3)'/shmgc[-_]*.3 '$(MAN3)'/SHMGC_*.3
	$(refresh_loader)

ifneq ($(wildcard $(PYTHON_INCLUDE)/Python.h),)
INSTALLED_PACKAGE = $(DESTDIR)$(PYTHONDIR)/shmgc
install-python: python
	@echo '  INSTALL the Python package in $(DESTDIR)$(PYTHONDIR)'
	$(Q)$(INSTALL_DATA) -t '$(INSTALLED_PACKAGE)' $(PYTHON_FILES)
	$(Q)$(call link_installed,$(INSTALLED_PACKAGE)/$(notdir $(PYTHON_EXTENSION)), \
		-shared $(PYTHON_OBJECTS))
else
install-python:
	@echo 'Leaving out the Python package: $(PYTHON) or its headers (python3-dev) are missing.'
endif

uninstall-python:
	$(Q)$(if $(PYTHONDIR),rm -rf '$(DESTDIR)$(PYTHONDIR)/shmgc')

install-daemon: $(BUILD)/bin/shmgcd
	@echo '  INSTALL the daemon in $(DESTDIR)$(PREFIX)'
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $<
	$(Q)$(INSTALL_DATA) daemon/shmgcd.1 '$(DAEMON_MAN_PAGE)'

uninstall-daemon:
	$(Q)rm -f '$(DESTDIR)$(BINDIR)/shmgcd' '$(DAEMON_MAN_PAGE)'

install-module:
	@echo '  INSTALL the module in $(DKMS_SOURCE)'
	$(on_this_system)packaging/system check
	$(Q)rm -rf '$(DKMS_SOURCE)'
	$(Q)for file in Kbuild uapi/*.h $$(find kmod -name '*.[ch]'); do \
		$(INSTALL_DATA) $$file '$(DKMS_SOURCE)'/$$file || exit; done
	$(Q)sed 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION="$(LIBSHMGC_VERSION)"/' dkms.conf | \
		$(INSTALL_DATA) /dev/stdin '$(DKMS_SOURCE)/dkms.conf'
	$(Q)$(INSTALL_DATA) packaging/60-shmgc.rules '$(UDEV_RULE)'
	$(Q)$(INSTALL_DATA) packaging/modules-load.conf '$(MODULES_LOAD)'
	$(Q)for unit in $(UNITS); do $(fill_in_paths) packaging/systemd/$$unit | \
		$(INSTALL_DATA) /dev/stdin '$(UNIT_DIRECTORY)'/$$unit || exit; done
	$(Q)$(fill_in_paths) packaging/systemd/shmgc-persist | install -D /dev/stdin '$(UNIT_SCRIPT)'
	$(on_this_system)packaging/system add $(LIBSHMGC_VERSION)

uninstall-module:
	$(on_this_system)packaging/system remove $(LIBSHMGC_VERSION)
	$(Q)rm -rf '$(DKMS_SOURCE)' '$(UDEV_RULE)' '$(MODULES_LOAD)' '$(UNIT_SCRIPT)' \
		$(UNITS:%='$(UNIT_DIRECTORY)/%')

# The rest need not go if the module cannot.
uninstall-library uninstall-python uninstall-daemon: | \
	$(if $(filter uninstall,$(MAKECMDGOALS)),uninstall-module)

# dpkg-buildpackage cleans its tree and writes beside it, so it gets a copy.
deb: ## build the Debian packages in build/deb/
	$(Q)scripts/install-deps build deb
	$(Q)rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/source
	$(Q)cp -a $(filter-out $(BUILD),$(wildcard *)) $(BUILD)/deb/source
	$(Q)cd $(BUILD)/deb/source && env -u MAKEFLAGS -u MAKELEVEL \
		DEB_BUILD_OPTIONS="$$DEB_BUILD_OPTIONS noautodbgsym" dpkg-buildpackage -b --no-sign
	$(Q)rm -rf $(BUILD)/deb/source && ls $(BUILD)/deb/*.deb

wheel: ## build a wheel of all but the module in build/wheel/
	$(Q)$(PYTHON) -m pip wheel --no-index --wheel-dir $(BUILD)/wheel .
