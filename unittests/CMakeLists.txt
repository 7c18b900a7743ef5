find_package(GTest CONFIG REQUIRED)
option(ISAPROBE_BUILD_FUZZER "Build the libFuzzer target (needs Clang)" OFF)
set(ISAPROBE_TEST_TOOLS ${PROJECT_SOURCE_DIR}/build/test-tools CACHE PATH
    "Where tools/dev/fetch_test_tools.py put the real tools")

add_library(stand_in_driver MODULE harness/stand_in_driver.cpp)
add_executable(unreapable harness/unreapable.cpp)

# The kernel's KFD header includes a DRM header that it does not need, and that Debian 12 lacks.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/kfd/drm/drm.h "")
add_library(stand_in_kfd MODULE harness/stand_in_kfd.c)
target_include_directories(stand_in_kfd PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kfd)
add_executable(hip_client harness/hip_client.c)
foreach(target stand_in_kfd hip_client)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} pthread)
endforeach()

add_executable(isaprobe_tests harness/harness.cpp
  amd/negotiate_test.cpp api/build_test.cpp api/faults_test.cpp api/fewest_test.cpp
  api/hosts_test.cpp api/inline_ptx_test.cpp api/launch_test.cpp api/prober_test.cpp
  doctor/api/doctor_test.cpp
  doctor/read/python_test.cpp doctor/read/snapshots_test.cpp doctor/judge/pins_test.cpp
  doctor/judge/loading_test.cpp doctor/judge/evaluate_test.cpp doctor/advise/advise_test.cpp
  doctor/commands/select_test.cpp doctor/commands/fleet_test.cpp
  llvm/llvm_test.cpp llvm/other_llvm_test.cpp model/model_test.cpp nvidia/negotiate_test.cpp
  doctor/judge/verdict_test.cpp doctor/read/requirement_test.cpp
  model/products_test.cpp doctor/commands/link_tree_test.cpp system/mapped_file_test.cpp
  doctor/commands/page_test.cpp snapshot/snapshot_test.cpp system/files_test.cpp system/subprocess_test.cpp
  vendors/parsers_test.cpp vendors/property_test.cpp vendors/providers_test.cpp)
isaprobe_configure_target(isaprobe_tests)
isaprobe_define_back_ends(isaprobe_tests)
# Optimising test code costs far more time than it saves.
target_compile_options(isaprobe_tests PRIVATE -O0)
target_compile_definitions(isaprobe_tests PRIVATE ISAPROBE_TEST_TOOLS="${ISAPROBE_TEST_TOOLS}"
                           ISAPROBE_VERSION_1="${CMAKE_CURRENT_SOURCE_DIR}/snapshot/version_1.json"
                           ISAPROBE_STAND_IN_DRIVER="$<TARGET_FILE:stand_in_driver>"
                           ISAPROBE_UNREAPABLE="$<TARGET_FILE:unreapable>")
target_link_libraries(isaprobe_tests PRIVATE isaprobe::doctor isaprobe::testing GTest::gmock
                      GTest::gtest_main)
if(TARGET isaprobe::inspect)
  target_sources(isaprobe_tests PRIVATE doctor/read/folder_test.cpp)
  target_link_libraries(isaprobe_tests PRIVATE isaprobe::inspect)
endif()
add_dependencies(isaprobe_tests stand_in_driver unreapable)
include(GoogleTest)
gtest_discover_tests(isaprobe_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)

# A program of its own, so that the others show that the library needs no code generator.
if(ISAPROBE_BUILD_CODEGEN)
  add_executable(codegen_tests harness/harness.cpp codegen/codegen_test.cpp
    codegen/hosts_test.cpp codegen/options_test.cpp codegen/refusals_test.cpp)
  isaprobe_configure_target(codegen_tests)
  isaprobe_use_llvm_headers(codegen_tests)
  target_compile_options(codegen_tests PRIVATE -O0)
  target_compile_definitions(codegen_tests PRIVATE ISAPROBE_TEST_TOOLS="${ISAPROBE_TEST_TOOLS}")
  target_link_libraries(codegen_tests PRIVATE isaprobe::codegen GTest::gmock GTest::gtest_main)
  set(ISAPROBE_TEST_NVPTXCOMPILER ${ISAPROBE_TEST_TOOLS}/cuobjdump/lib/libnvptxcompiler_static.a
    CACHE FILEPATH "The nvPTXCompiler that the tests link")
  if(EXISTS ${ISAPROBE_TEST_NVPTXCOMPILER})
    target_link_libraries(codegen_tests PRIVATE ${ISAPROBE_TEST_NVPTXCOMPILER}
      -unvPTXCompilerGetVersion)
  endif()
  gtest_discover_tests(codegen_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)

  add_library(extension OBJECT harness/compiler_extension.cpp)
  isaprobe_configure_target(extension)
  isaprobe_use_llvm_headers(extension)
  target_link_libraries(extension PUBLIC isaprobe::codegen)
  foreach(kind static shared)
    add_library(extension_with_${kind}_llvm MODULE)
    isaprobe_configure_target(extension_with_${kind}_llvm)
    isaprobe_limit_exports(extension_with_${kind}_llvm harness/compiler_extension.map)
    target_link_libraries(extension_with_${kind}_llvm PRIVATE extension)
  endforeach()
  isaprobe_link_shared_llvm_first(extension_with_shared_llvm PRIVATE)
endif()

if(ISAPROBE_MLIR)
  add_executable(mlir_tests harness/harness.cpp mlir/passes_test.cpp)
  isaprobe_configure_target(mlir_tests)
  isaprobe_use_llvm_headers(mlir_tests)
  target_compile_options(mlir_tests PRIVATE -O0)
  target_compile_definitions(mlir_tests PRIVATE ISAPROBE_TEST_TOOLS="${ISAPROBE_TEST_TOOLS}")
  target_link_libraries(mlir_tests PRIVATE isaprobe::mlir MLIRParser GTest::gmock GTest::gtest_main)
  gtest_discover_tests(mlir_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endif()

# Programs written against a release. end_to_end/test_released.py checks what they print.
add_executable(released_cxx_client released/client.cpp)
target_link_libraries(released_cxx_client PRIVATE isaprobe::isaprobe)
if(TARGET isaprobe::c)
  add_executable(released_c_client released/client.c)
  target_link_libraries(released_c_client PRIVATE isaprobe::c)
  # The sanitizers are among the C++ flags.
  set_target_properties(released_c_client PROPERTIES LINKER_LANGUAGE CXX)
endif()

if(ISAPROBE_BUILD_FUZZER)
  add_executable(parsers_fuzzer fuzz/parsers_fuzzer.cpp)
  target_link_options(parsers_fuzzer PRIVATE -fsanitize=fuzzer)
  # It scans libraries of hundreds of megabytes, which is too slow unoptimised under a sanitizer.
  target_compile_options(isaprobe_core_llvm_part PRIVATE -O1)
else()
  # Not built, but listed in compile_commands.json for clang-tidy.
  add_library(parsers_fuzzer OBJECT EXCLUDE_FROM_ALL fuzz/parsers_fuzzer.cpp)
endif()
isaprobe_configure_target(parsers_fuzzer)
target_link_libraries(parsers_fuzzer PRIVATE isaprobe::doctor
                      $<TARGET_NAME_IF_EXISTS:isaprobe_inspect>)

# NVIDIA's own figures, for end_to_end/test_limits.py.
set(nvidia_headers ${ISAPROBE_TEST_TOOLS}/cuda-headers-13.5/include)
if(EXISTS ${nvidia_headers})
  add_executable(occupancy_oracle end_to_end/occupancy_oracle.cpp)
  target_include_directories(occupancy_oracle SYSTEM PRIVATE ${nvidia_headers}
    ${nvidia_headers}/cccl ${ISAPROBE_TEST_TOOLS}/cuda-headers/include)
endif()
