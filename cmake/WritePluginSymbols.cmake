# Run as a script. Writes OUTPUT, a header with the offset in PLUGIN of each symbol that LIST names.

file(STRINGS ${LIST} lines REGEX "^[a-z]")
list(TRANSFORM lines REPLACE "^[^ ]+ " "" OUTPUT_VARIABLE patterns)
list(JOIN patterns "|" any)
execute_process(COMMAND ${NM} --defined-only --no-sort ${PLUGIN} COMMAND grep -E " (${any})(@.*)?$"
                OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
foreach(line pattern IN ZIP_LISTS lines patterns)
  if(NOT found MATCHES "([0-9a-f]+) . ${pattern}[@\n]")
    message(FATAL_ERROR "${PLUGIN} lacks ${pattern}")
  endif()
  set(offset ${CMAKE_MATCH_1})
  string(REGEX MATCH "^[^ ]+" name ${line})
  string(APPEND members "  ${name} = 0x${offset},\n")
endforeach()
file(WRITE ${OUTPUT} "#pragma once\nnamespace pjrun::llvm {\nenum class Symbol : long {\n${members}};\n}\n")
