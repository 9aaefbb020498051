# The measuring programs. `make bench` builds them and bench/main.js runs them.

add_library(bench_common STATIC programs/sample.c programs/connection.c programs/framing.c)
target_link_libraries(bench_common PUBLIC belfry_core)

foreach(program replay streams library)
  add_executable(bench-${program} programs/${program}.c)
  target_link_libraries(bench-${program} PRIVATE bench_common)
endforeach()
