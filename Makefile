# The front door. Each target installs the Debian packages that it needs; CMake does the building.

BUILD_PACKAGES = libc6-dev ninja-build pkg-config libglib2.0-dev libyajl-dev \
	libxxhash-dev libsodium-dev liblmdb-dev libmicrohttpd-dev libcurl4-openssl-dev libcsv-dev \
	zlib1g-dev libpq-dev
TEST_PACKAGES = tzdata git curl openssl nginx prometheus postgresql mariadb-server chromium \
	faketime pgbouncer valgrind
LINT_PACKAGES = git clang-format-22 clang-tidy-22 shellcheck libcmocka-dev
BENCH_PACKAGES = nginx postgresql redis-server mariadb-server
PREFIX = /usr/local
WERROR = $(if $(CI),ON,OFF)
NODE_MODULES = node_modules/.package-lock.json
SUITES = $(wildcard tests/web/*.test.js tests/cli/*.test.js tests/cluster/*.test.js \
	tests/http/*.test.js tests/reliability/*.test.js)

# $(call configure,FOLDER,CMAKE OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DBELFRY_WERROR=$(WERROR) $(2) >/dev/null

# $(call build,FOLDER,CMAKE OPTIONS[,TARGET])
define build
	@$(call configure,$(1),$(2))
	@cmake --build $(1) --target $(or $(3),all)
endef

.PHONY: all run bundle packages asan tsan test test-unit test-threads test-outside lint format clean
.PHONY: cluster test-cluster
.PHONY: install package test-package bench bench-quick fuzz soak

# Ninja, CTest and Node use every core themselves, and two installs must not run at once.
.NOTPARALLEL:

all: packages
	$(call build,build)

run: all
	@build/belfry demo

packages:
	@scripts/need $(BUILD_PACKAGES)

asan: packages
	@scripts/need libcmocka-dev
	$(call build,build/asan,-DBELFRY_TESTS=ON -DBELFRY_SANITIZE=address$(COMMA)undefined)

tsan: packages
	@scripts/need libcmocka-dev
	$(call build,build/tsan,-DBELFRY_TESTS=ON -DBELFRY_SANITIZE=thread,threaded)

install: packages
	$(call build,build,-DBELFRY_INSTALL=ON -DCMAKE_INSTALL_PREFIX=$(PREFIX))
	cmake --install build
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

package: packages
	@scripts/need dpkg-dev file
	$(call build,build/package,-DBELFRY_INSTALL=ON -DCMAKE_INSTALL_PREFIX=/usr)
	cd build/package && cpack

test: test-unit test-threads test-outside

# GLib's own allocator would hide its blocks from the sanitizers.
CTEST = G_SLICE=always-malloc ctest --output-on-failure --no-tests=error --parallel $$(nproc)

# The suites often wait for a disk or a clock, so two run on each core.
NODE_TEST = node --test --test-reporter=spec --test-concurrency=$$((2 * $$(nproc)))

test-unit: asan
	cd build/asan && $(CTEST)

test-threads: tsan $(NODE_MODULES)
	cd build/tsan && $(CTEST) --label-regex threads
	BELFRY_BIN=build/tsan/belfry $(NODE_TEST) tests/http/concurrency.test.js \
		tests/reliability/soak.test.js

test-outside: asan $(NODE_MODULES)
	@scripts/need $(TEST_PACKAGES)
	BELFRY_BIN=build/asan/belfry $(NODE_TEST) $(SUITES)

ON_CLUSTER = BELFRY_TEST_DEPLOYMENT=tests/support/cluster.js

# Apart from `test`, for its length: faults under load, and the HTTP suites again on three nodes.
test-cluster: asan tsan $(NODE_MODULES)
	@scripts/need $(TEST_PACKAGES)
	BELFRY_BIN=build/asan/belfry $(NODE_TEST) tests/cluster/faults/*.test.js
	BELFRY_BIN=build/asan/belfry $(ON_CLUSTER) $(NODE_TEST) tests/http/*.test.js
	BELFRY_BIN=build/tsan/belfry $(ON_CLUSTER) $(NODE_TEST) tests/http/concurrency.test.js \
		tests/cluster/faults/nodes.test.js

cluster: all
	@scripts/need postgresql nginx
	@scripts/cluster

# Apart from `test`, as it builds twice more. The clone holds what is committed.
test-package: package $(NODE_MODULES)
	@scripts/need git man-db systemd zsh chromium
	BELFRY_BIN=build/package/belfry $(NODE_TEST) tests/package/*.test.js

# The long forms of the reliability tests, against the optimised build.
soak: packages $(NODE_MODULES)
	@scripts/need libcmocka-dev
	$(call build,build/soak,-DBELFRY_TESTS=ON)
	cd build/soak && BELFRY_TEST_LONG=1 $(CTEST) --verbose --label-regex reliability
	BELFRY_TEST_LONG=1 BELFRY_BIN=build/soak/belfry $(NODE_TEST) tests/reliability/*.test.js

FUZZ_SECONDS = 600
FUZZ_SANITIZE = fuzzer-no-link$(COMMA)address$(COMMA)undefined

fuzz: packages
	@scripts/need libcmocka-dev clang-22 libclang-rt-22-dev
	@$(call configure,build/fuzz,-DBELFRY_TESTS=ON -DCMAKE_C_COMPILER=clang-22 -DBELFRY_SANITIZE=$(FUZZ_SANITIZE))
	@cmake --build build/fuzz --target fuzz
	scripts/fuzz build/fuzz $(FUZZ_SECONDS) $(TARGETS)

bench: packages $(NODE_MODULES)
	@scripts/need $(BENCH_PACKAGES)
	$(call build,build,-DBELFRY_BENCH=ON)
	node bench/main.js $(ARGS)

bench-quick:
	@$(MAKE) --no-print-directory bench ARGS="--quick $(ARGS)"

lint: packages $(NODE_MODULES)
	@scripts/need $(LINT_PACKAGES)
	@$(call configure,build/lint,-DBELFRY_TESTS=ON -DBELFRY_BENCH=ON)
	@scripts/style check build/lint

format: $(NODE_MODULES)
	@scripts/need git clang-format-22
	@scripts/style fix

$(NODE_MODULES): package.json package-lock.json
	npm ci --engine-strict --no-audit --no-fund

# The script that the server embeds is committed, so that building the program needs no Node.
bundle:
	node web/bundle.js

clean:
	rm -rf build

COMMA = ,
