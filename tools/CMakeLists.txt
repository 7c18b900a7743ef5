if(ISAPROBE_BUILD_CLI)
  find_path(ISAPROBE_CLI11_INCLUDE_DIR CLI/CLI.hpp)
  if(NOT ISAPROBE_CLI11_INCLUDE_DIR)
    isaprobe_missing(CLI11 libcli11-dev)
  endif()
  add_executable(isa-probe isa-probe/commands.cpp isa-probe/completions.cpp isa-probe/held_image.cpp
                 isa-probe/main.cpp isa-probe/terminal.cpp isa-probe/usage.cpp)
  isaprobe_configure_target(isa-probe)
  set_target_properties(isa-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(isa-probe SYSTEM PRIVATE ${ISAPROBE_CLI11_INCLUDE_DIR}
                                                      ${ISAPROBE_LLVM_INCLUDE_DIRS})
  # CLI11 reports errors by throwing.
  target_compile_options(isa-probe PRIVATE -fexceptions -frtti)
  isaprobe_quick_start_libraries(archives)
  if(archives)
    isaprobe_find_inspect_libraries(codecs STATIC)
  endif()
  target_link_libraries(isa-probe PRIVATE isaprobe_inspect isaprobe_doctor isaprobe ${archives}
                                          ${codecs} absl::cleanup absl::str_format)
endif()

if(ISAPROBE_BUILD_VERIFY)
  add_executable(isa-probe-verify helper/generate.cpp helper/main.cpp)
  isaprobe_configure_target(isa-probe-verify)
  isaprobe_use_llvm_headers(isa-probe-verify)
  set_target_properties(isa-probe-verify PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/isa-probe)
  target_link_libraries(isa-probe-verify PRIVATE isaprobe::codegen)
endif()

if(ISAPROBE_MLIR AND TARGET MLIR)
  # It shares libMLIR.so and libLLVM.so with mlir-opt, and so must link no archive of theirs.
  add_library(isaprobe_mlir_plugin MODULE mlir_plugin/plugin.cpp)
  isaprobe_configure_target(isaprobe_mlir_plugin)
  isaprobe_use_llvm_headers(isaprobe_mlir_plugin)
  isaprobe_limit_exports(isaprobe_mlir_plugin mlir_plugin/plugin.map)
  target_include_directories(isaprobe_mlir_plugin SYSTEM PRIVATE ${ISAPROBE_MLIR_INCLUDE_DIRS})
  target_link_libraries(isaprobe_mlir_plugin PRIVATE $<TARGET_OBJECTS:isaprobe_mlir_part> MLIR
                                                     isaprobe::codegen)
  isaprobe_link_shared_llvm_first(isaprobe_mlir_plugin PRIVATE)
  set_target_properties(isaprobe_mlir_plugin PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

set(ISAPROBE_XLA_INCLUDE_DIR "" CACHE PATH "jaxlib's include folder, to build the custom call example")
if(ISAPROBE_XLA_INCLUDE_DIR AND ISAPROBE_MLIR)
  add_subdirectory(examples/custom_call)
  target_compile_options(mosaic_call PRIVATE -Wall -Wextra $<$<BOOL:${ISAPROBE_WERROR}>:-Werror>)
endif()

if(ISAPROBE_BUILD_TESTS)
  if(NVPTX IN_LIST ISAPROBE_LLVM_BACK_ENDS)
    add_executable(hand_written_probe examples/hand_written_probe.cpp)
    isaprobe_use_llvm_headers(hand_written_probe)
    target_link_libraries(hand_written_probe PRIVATE absl::statusor ${ISAPROBE_LINK_LIBRARIES})
  endif()

  # Built elsewhere, by the tests and by record_facts.py. Listed for clang-tidy.
  add_library(linted OBJECT EXCLUDE_FROM_ALL examples/plan.c examples/consumer/compiler.cpp
              examples/consumer/compiler_test.cpp examples/consumer/gate.cpp examples/consumer/lowering.cpp
              dev/dump_gfx_features.cpp)
  target_include_directories(linted SYSTEM PRIVATE ${ISAPROBE_LLVM_INCLUDE_DIRS})
  set_target_properties(linted PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(linted PRIVATE isaprobe)
endif()
