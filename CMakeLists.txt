cmake_minimum_required(VERSION 4.4)

file(STRINGS include/belfry.h version REGEX "define BELFRY_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(belfry VERSION ${version} LANGUAGES C)

set(BELFRY_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
option(BELFRY_WERROR "Treat warnings as errors" OFF)
option(BELFRY_INSTALL "Build the shared library and the manual page, to install" OFF)
option(BELFRY_TESTS "Build the tests" OFF)
option(BELFRY_BENCH "Build the benchmark's programs" OFF)

include(cmake/Embed.cmake)
include(cmake/Flags.cmake)
include(GNUInstallDirs)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BASE REQUIRED IMPORTED_TARGET glib-2.0>=2.72 yajl libxxhash libsodium)
# LMDB 1.0 has another file format, and src/store/layout.h describes that of 0.9.
pkg_check_modules(STORAGE REQUIRED IMPORTED_TARGET lmdb>=0.9.24 lmdb<1.0)
pkg_check_modules(CLUSTER REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(CLIENT REQUIRED IMPORTED_TARGET libcurl zlib)

# Sets `variable` to the C files in and below the given folders.
function(sources_in variable)
  list(TRANSFORM ARGN APPEND "/*.c")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# The program and the tests link this archive. Installed libraries export only belfry.h.
sources_in(core_sources src/base src/inbox src/store src/wire src/index src/query src/apply src/engine)
add_library(belfry_core STATIC ${core_sources})
target_include_directories(belfry_core PUBLIC include src)
target_link_libraries(belfry_core PUBLIC PkgConfig::BASE PkgConfig::STORAGE Threads::Threads)

sources_in(cluster_sources src/cluster)
add_library(belfry_cluster STATIC ${cluster_sources})
target_link_libraries(belfry_cluster PUBLIC belfry_core PRIVATE PkgConfig::CLUSTER)

sources_in(http_sources src/http)
add_library(belfry_http STATIC ${http_sources})
target_link_libraries(belfry_http PUBLIC belfry_cluster belfry_core PkgConfig::HTTP)
embed_file(belfry_http openapi_json src/http/openapi.json)
embed_file(belfry_http belfry_js web/dist/belfry.js)

sources_in(import_sources src/client src/import)
add_library(belfry_import STATIC ${import_sources})
target_link_libraries(belfry_import PUBLIC belfry_core PkgConfig::CLIENT csv)

sources_in(program_sources src/cli src/demo)
add_executable(belfry ${program_sources})
target_link_libraries(belfry PRIVATE belfry_http belfry_import)
embed_file(belfry demo_html demo/index.html)
embed_file(belfry demo_css demo/demo.css)
embed_file(belfry demo_js demo/demo.js)
embed_file(belfry demo_users demo/users.jsonl)
embed_file(belfry demo_uploads data/debian-uploads.jsonl.gz)
embed_file(belfry demo_marks demo/marks.jsonl)
embed_file(belfry demo_greetings demo/greetings.jsonl)

if(BELFRY_INSTALL)
  include(cmake/Install.cmake)
endif()

if(BELFRY_BENCH)
  add_subdirectory(bench)
endif()

if(BELFRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
