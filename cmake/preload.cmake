# The library that squall preloads into an agent, whose bytes become part of `process`. It must load
# into any program, so it has no sanitizer, needs no other library, and names no version of the C
# library's symbols.
file(GLOB preload_sources CONFIGURE_DEPENDS src/preload/*.cpp)
add_library(preload MODULE ${preload_sources})
target_include_directories(preload PRIVATE src)
target_compile_options(preload PRIVATE -O2 -g0 -fno-sanitize=all -fno-exceptions -fno-rtti
                       -fno-stack-protector -fvisibility-inlines-hidden -U_FORTIFY_SOURCE
                       -U_GLIBCXX_ASSERTIONS -Wno-ignored-attributes)
target_link_options(preload PRIVATE -fno-sanitize=all -nostdlib -s -Wl,-Bsymbolic)
target_link_libraries(preload PRIVATE gcc)

set(preload_bytes ${PROJECT_BINARY_DIR}/preload_bytes.cpp)
set(preload_file ${PROJECT_BINARY_DIR}/libpreload.so)
file(CONFIGURE OUTPUT ${preload_bytes} @ONLY CONTENT [[
__asm__(".section .rodata\n"
        ".global squall_preload_begin, squall_preload_end\n"
        "squall_preload_begin: .incbin \"@preload_file@\"\n"
        "squall_preload_end:\n"
        ".previous\n");
]])
set_source_files_properties(${preload_bytes} PROPERTIES OBJECT_DEPENDS ${preload_file}
                            SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(process PRIVATE ${preload_bytes})
add_dependencies(process preload)
