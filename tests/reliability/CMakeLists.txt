# The shim is loaded ahead of a sanitizer's runtime, so it is built without one.
add_library(shim MODULE shim.c)
target_include_directories(shim PRIVATE ..)
target_compile_options(shim PRIVATE -fno-sanitize=all)
target_link_options(shim PRIVATE -fno-sanitize=all)
target_link_libraries(shim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_c_test(damage_test damage_test.c story.c)
add_c_test(faults_test faults_test.c story.c)
target_link_libraries(faults_test PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(faults_test shim)

# They open thousands of stores, none of which need reach a disk.
set_property(TEST damage_test faults_test APPEND PROPERTY ENVIRONMENT TMPDIR=/dev/shm)
set_property(TEST damage_test faults_test PROPERTY LABELS reliability)
set_property(TEST damage_test faults_test PROPERTY TIMEOUT 1800)
set_property(TEST faults_test APPEND PROPERTY ENVIRONMENT
  LD_PRELOAD=${CMAKE_CURRENT_BINARY_DIR}/libshim.so ASAN_OPTIONS=verify_asan_link_order=0)
