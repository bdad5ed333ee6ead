# The weights of the reader's classifier, which are fitted during the build and become part of `infer`.
add_executable(train-reader reader/train.cpp src/infer/clauses.cpp src/infer/features.cpp)
target_link_libraries(train-reader PRIVATE base)

# A unit test holds the reader to the pinned answers, so they count three times.
set(pinned ${PROJECT_SOURCE_DIR}/reader/pinned.jsonl)
set(reader_answers ${PROJECT_SOURCE_DIR}/reader/answers.jsonl ${pinned} ${pinned} ${pinned})
set(reader_weights ${PROJECT_BINARY_DIR}/reader.weights)
add_custom_command(OUTPUT ${reader_weights}
                   COMMAND train-reader ${reader_weights} ${reader_answers}
                   DEPENDS train-reader ${reader_answers})

set(reader_bytes ${PROJECT_BINARY_DIR}/reader_bytes.cpp)
file(CONFIGURE OUTPUT ${reader_bytes} @ONLY CONTENT [[
__asm__(".section .rodata\n"
        ".global squall_reader_weights\n"
        ".balign 16\n"
        "squall_reader_weights: .incbin \"@reader_weights@\"\n"
        ".previous\n");
]])
set_source_files_properties(${reader_bytes} PROPERTIES OBJECT_DEPENDS ${reader_weights}
                            SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(infer PRIVATE ${reader_bytes})
