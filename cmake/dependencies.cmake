# Defines the target "dependencies", and two ways to link the rest: shared_libraries and archives.
find_package(PkgConfig REQUIRED)
pkg_check_modules(linked REQUIRED glib-2.0>=2.74 libuv sqlite3 libseccomp libpcre2-8)

# Loading shared libraries would be a third of a hook's work, and add to every fork. So archives are
# taken where the system has them, except for the C library's own parts.
set(shared_libraries ${linked_LINK_LIBRARIES})
list(REMOVE_ITEM linked_STATIC_LIBRARIES m dl rt pthread)
foreach(name ${linked_STATIC_LIBRARIES})
    find_library(${name}_archive NAMES lib${name}.a lib${name}_a.a HINTS ${linked_LIBRARY_DIRS})
    list(APPEND archives $<IF:$<BOOL:${${name}_archive}>,${${name}_archive},-l${name}>)
endforeach()
list(APPEND archives m)

# Only the headers of these: they are loaded on first use (src/platform/library.h), or inlined.
pkg_check_modules(loaded REQUIRED libcurl libmicrohttpd gumbo libfyaml libxxhash>=0.8)

# The system's copy of these if it has one, else the one that scripts/setup built.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps)
find_path(yyjson_include yyjson.h REQUIRED)
find_library(yyjson_library yyjson REQUIRED)
find_path(quickjs_include quickjs.h PATH_SUFFIXES quickjs REQUIRED)
find_library(quickjs_library quickjs PATH_SUFFIXES quickjs REQUIRED)

add_library(dependencies INTERFACE)
target_include_directories(dependencies SYSTEM INTERFACE ${linked_INCLUDE_DIRS}
                           ${loaded_INCLUDE_DIRS} ${yyjson_include} ${quickjs_include})
target_link_libraries(dependencies INTERFACE ${yyjson_library} ${quickjs_library} m ${CMAKE_DL_LIBS})
