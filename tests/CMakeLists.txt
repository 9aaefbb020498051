pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC belfry_http belfry_import PkgConfig::CMOCKA)

# GLib's own allocator would hide its blocks from the sanitizers.
function(add_c_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc TIMEOUT 240)
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_c_test(${name} ${source})
endforeach()

file(GLOB model_sources CONFIGURE_DEPENDS model/*.c)
add_c_test(model_test ${model_sources})

# It commits thousands of times, and none of that need reach a disk.
set_property(TEST model_test APPEND PROPERTY ENVIRONMENT TMPDIR=/dev/shm)

# What runs under TSan, and so all that is built for it.
set(threaded_tests threads_test http_workers_test)
set_tests_properties(${threaded_tests} PROPERTIES LABELS threads)
add_custom_target(threaded DEPENDS belfry ${threaded_tests})

add_subdirectory(fuzz)
add_subdirectory(reliability)
