# Builds and installs the C libraries, their header and their pkg-config files.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
CARGO_TARGET_DIR ?= ../target
# Where the libraries are, once built.
BUILT ?= $(CARGO_TARGET_DIR)/release

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)
SONAME := librepair.so.$(basename $(VERSION))

# Naming the two kinds lets Cargo optimise across crates.
BUILD = $(CARGO) rustc --release --locked --lib --crate-type staticlib,cdylib
# $(call describe,NAME,LIBS) writes a pkg-config file.
describe = printf '%s\n' 'libdir=$(call escaped,$(LIBDIR))' 'includedir=$(call escaped,$(INCLUDEDIR))' '' \
	'Name: $1' 'Description: Checks and repairs memory and files from a short spec' 'Version: $(VERSION)' \
	'Cflags: -I$${includedir}' 'Libs: -L$${libdir} $2' 'Libs.private: $(SYSTEM)' >"$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc"
escaped = $(subst $() ,\ ,$1)
SYSTEM = -lpthread -ldl -lm -lrt -lutil

.PHONY: all install uninstall bench bench-orders

all:
	$(BUILD)

# After `make`, this needs no Rust, and so works under sudo.
install:
	@test -e "$(BUILT)/librepair.so" || $(BUILD)
	@case "$(LIBDIR):$(INCLUDEDIR)" in /*:/*) ;; *) echo "PREFIX must be an absolute path" >&2; exit 1;; esac
	install -d "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -C -m 644 include/repair.h "$(DESTDIR)$(INCLUDEDIR)"
	install -C -m 644 "$(BUILT)/librepair.a" "$(DESTDIR)$(LIBDIR)"
	install -C -m 755 "$(BUILT)/librepair.so" "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/librepair.so"
	$(call describe,repair,-lrepair)
	$(call describe,repair-static,-l:librepair.a $(SYSTEM))

uninstall:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/repair.h"
	cd "$(DESTDIR)$(LIBDIR)" && rm -f librepair.a librepair.so $(SONAME) pkgconfig/repair.pc pkgconfig/repair-static.pc

# The figures of docs/benchmarks.md, through the shared library.
bench: all
	$(MAKE) --silent install PREFIX="$(abspath $(BUILT))/c"
	$(CC) -std=c11 -O2 -Wall -Wextra -Werror benches/*.c -o "$(BUILT)/c/bench" \
		$$(PKG_CONFIG_PATH="$(BUILT)/c/lib/pkgconfig" pkg-config --cflags --libs repair)
	LD_LIBRARY_PATH="$(BUILT)/c/lib" "$(BUILT)/c/bench" ../examples/cache/cache.dsl

# The same for the order book. It needs LMDB, to compare with.
bench-orders: all
	$(MAKE) --silent install PREFIX="$(abspath $(BUILT))/c"
	$(CC) -std=c11 -O2 -Wall -Wextra -Werror benches/orders/*.c -o "$(BUILT)/c/orders" -llmdb \
		$$(PKG_CONFIG_PATH="$(BUILT)/c/lib/pkgconfig" pkg-config --cflags --libs repair)
	LD_LIBRARY_PATH="$(BUILT)/c/lib" "$(BUILT)/c/orders" ../examples/orders/orders.dsl "$(BUILT)/c"
