# Defines the target "dependencies".
find_package(PkgConfig REQUIRED)
pkg_check_modules(linked REQUIRED IMPORTED_TARGET glib-2.0>=2.68 libuv sqlite3 libseccomp
                  libpcre2-8)

# Only the headers of these: they are loaded on first use (src/base/library.h).
pkg_check_modules(loaded REQUIRED libcurl libmicrohttpd gumbo libfyaml)

# The system's copy of these if it has one, else the one that scripts/setup built.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps)
find_path(yyjson_include yyjson.h REQUIRED)
find_library(yyjson_library yyjson REQUIRED)
find_path(quickjs_include quickjs.h PATH_SUFFIXES quickjs REQUIRED)
find_library(quickjs_library quickjs PATH_SUFFIXES quickjs REQUIRED)

add_library(dependencies INTERFACE)
target_include_directories(dependencies SYSTEM INTERFACE
                           ${loaded_INCLUDE_DIRS} ${yyjson_include} ${quickjs_include})
target_link_libraries(dependencies INTERFACE
                      ${yyjson_library} ${quickjs_library} PkgConfig::linked m ${CMAKE_DL_LIBS})
