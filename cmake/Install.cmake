# The shared library, the manual page, what `make install` copies, and the Debian package.

# Symbols are hidden unless belfry.h declares them.
add_library(belfry_shared SHARED $<TARGET_OBJECTS:belfry_core>)
target_link_libraries(belfry_shared PRIVATE $<TARGET_PROPERTY:belfry_core,LINK_LIBRARIES>)
target_link_options(belfry_shared PRIVATE LINKER:--no-undefined,--as-needed)
set_target_properties(belfry_shared PROPERTIES OUTPUT_NAME belfry VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR})

add_custom_command(
  OUTPUT belfry.1.gz
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/man-page $<TARGET_FILE:belfry> > belfry.1
  COMMAND gzip -9nf belfry.1
  DEPENDS belfry packaging/man-page)
add_custom_target(manual ALL DEPENDS belfry.1.gz)

configure_file(packaging/belfry.pc.in belfry.pc @ONLY)
configure_file(packaging/belfry.service.in belfry.service @ONLY)

set(share ${CMAKE_INSTALL_DATAROOTDIR})
install(TARGETS belfry belfry_shared)
install(FILES include/belfry.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/belfry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/belfry.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_BINARY_DIR}/belfry.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion/belfry.bash DESTINATION ${share}/bash-completion/completions
        RENAME belfry)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ examples data TYPE DOC)

# Debian's zsh looks in one folder for packages, and in another for the rest.
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  install(FILES packaging/completion/_belfry DESTINATION ${share}/zsh/vendor-completions)
else()
  install(FILES packaging/completion/_belfry DESTINATION ${share}/zsh/site-functions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Belfry <root@localhost>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "notification inbox server")
set(CPACK_PACKAGE_DESCRIPTION "The bell in an app: audiences, read state, exact counts and live sync
over HTTP. Holds the server, its command line and the libbelfry library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION web)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
include(CPack)
