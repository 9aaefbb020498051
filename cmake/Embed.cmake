# embed_file(TARGET NAME FILE) compiles a file's bytes into a target, as
#
#   extern const char NAME[];       /* followed by a NUL */
#   extern const size_t NAME_size;  /* without it */
#
# FILE is relative to the project's root. The build runs this same file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(WRITE "${OUTPUT}" "#include <stddef.h>\n"
       "const char ${NAME}[] = {${bytes} 0};\n"
       "const size_t ${NAME}_size = sizeof ${NAME} - 1;\n")
  return()
endif()

function(embed_file target name file)
  set(input "${PROJECT_SOURCE_DIR}/${file}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DINPUT=${input}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS "${input}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${file}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
