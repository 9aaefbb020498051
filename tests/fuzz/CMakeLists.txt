file(GLOB target_sources CONFIGURE_DEPENDS fuzz.c targets/*.c)

if(BELFRY_SANITIZE MATCHES fuzzer)
  add_executable(fuzz guided.c ${target_sources})
  target_link_libraries(fuzz PRIVATE test_support)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_c_test(fuzz_test seeded.c ${target_sources})
endif()
