# Run as a script. Writes OUTPUT, which defines build_id() as a hash of TOOLCHAIN and of every
# file in SOURCES.

foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 id "${TOOLCHAIN} ${hashes}")
file(WRITE ${OUTPUT}
     "#include \"support/host.h\"\nstd::string_view pjrun::build_id() { return \"${id}\"; }\n")
