# One target for each folder, from the bottom up. docs/architecture.md says which may use which.
isaprobe_part(core/support USES_LLVM SOURCES deflate.cpp digest.cpp elf.cpp json.cpp json_reader.cpp
  paths.cpp shell.cpp strings.cpp unicode.cpp versions.cpp)
isaprobe_part(core/model SOURCES amd_gpus.cpp code_object.cpp cover.cpp decision.cpp driver_note.cpp
  driver_release.cpp finding.cpp gfx_target.cpp gpu.cpp inventory.cpp limits.cpp nvidia_code.cpp
  origin.cpp partial_llvm.cpp products.cpp recorded.cpp remedy.cpp request_key.cpp rocm_release.cpp
  sm_target.cpp version_parse.cpp)
isaprobe_part(core/system SOURCES building.cpp child.cpp explicit_choice.cpp faults.cpp files.cpp
  image_scope.cpp input_folder.cpp mapped_file.cpp process.cpp programs.cpp provider.cpp python.cpp
  run_tools.cpp search.cpp shared_library.cpp visibility.cpp)
isaprobe_part(core/elf USES_LLVM SOURCES elf_library.cpp image_paths.cpp library_search.cpp)
isaprobe_part(core/llvm USES_LLVM SOURCES bitcode.cpp description.cpp elf_image.cpp embedded.cpp
  image_tables.cpp kernels.cpp library.cpp llc.cpp subtargets.cpp)
isaprobe_part(core/nvidia SOURCES negotiate/advisories.cpp negotiate/choice.cpp negotiate/features.cpp
  negotiate/negotiate.cpp negotiate/plan.cpp negotiate/remedy.cpp probe/devices.cpp
  probe/discovery.cpp probe/driver.cpp probe/install.cpp probe/libdevice.cpp probe/tool_output.cpp
  probe/xla_flags.cpp providers/cubins.cpp providers/driver_jit.cpp providers/front_ends.cpp
  providers/headers.cpp providers/nvjitlink.cpp providers/nvlink.cpp providers/nvptxcompiler.cpp
  providers/ptxas.cpp providers/toolkit.cpp)
isaprobe_part(core/amd SOURCES negotiate/bitcode.cpp negotiate/features.cpp negotiate/negotiate.cpp
  negotiate/rules.cpp negotiate/targets.cpp probe/device_libs.cpp probe/devices.cpp
  probe/discovery.cpp probe/hip_library.cpp probe/install.cpp probe/tool_output.cpp
  providers/code_objects.cpp providers/lld.cpp)
isaprobe_part(core/vendors SOURCES build.cpp generated.cpp launch.cpp negotiate.cpp providers.cpp)
isaprobe_part(core/render SOURCES plan_json.cpp)
isaprobe_part(core/snapshot SOURCES advisories.cpp notes.cpp read.cpp write.cpp)
isaprobe_part(core/session SOURCES answer_cache.cpp around.cpp gpu_lists.cpp host.cpp session.cpp
  session_open.cpp)
isaprobe_part(core/api SOURCES build.cpp prober.cpp)

isaprobe_part(codegen USES_LLVM SOURCES annotations.cpp blame.cpp checks.cpp codegen.cpp
  crash_shapes.cpp diagnostics.cpp emit.cpp encodings.cpp fatal_errors.cpp features.cpp layout.cpp
  libraries.cpp machine.cpp numerics.cpp optimize.cpp prepare.cpp symbols.cpp)

isaprobe_part(doctor/read/records SOURCES alternatives.cpp catalog.cpp environment.cpp foreseen.cpp
  image.cpp known_frameworks.cpp named_gpus.cpp picked_tool.cpp python_version.cpp requirement.cpp
  toolkit.cpp triton_releases.cpp vendor_libraries.cpp)
isaprobe_part(doctor/read/binaries USES_LLVM SOURCES amd.cpp nvidia.cpp read.cpp strings.cpp
  usual.cpp)
isaprobe_part(doctor/read/python SOURCES conda.cpp distributions.cpp import_path.cpp
  import_trace.cpp source.cpp)
isaprobe_part(doctor/read/loader SOURCES process.cpp)
isaprobe_part(doctor/read/snapshots SOURCES identity.cpp nodes.cpp stored_records.cpp stream.cpp)
isaprobe_part(doctor/read/packages SOURCES bindings.cpp files.cpp import_order.cpp installation.cpp
  libraries.cpp tools.cpp)
isaprobe_part(doctor/read/frameworks SOURCES bitsandbytes.cpp cupy.cpp jax.cpp julia.cpp
  libraries.cpp numba.cpp reading.cpp run_time_compilers.cpp tensorflow.cpp torch.cpp triton.cpp
  xla_assembler.cpp)
isaprobe_part(doctor/read/toolchains SOURCES candidates.cpp cuda.cpp hip.cpp recipe.cpp
  source_builds.cpp trials.cpp workbench.cpp)
isaprobe_part(doctor/read/machines SOURCES image_command.cpp image_contents.cpp in_image.cpp
  machines.cpp programs.cpp read_environment.cpp)
isaprobe_part(doctor/judge/verdict SOURCES verdict.cpp)
isaprobe_part(doctor/judge/pins SOURCES jax_wheels.cpp pins.cpp)
isaprobe_part(doctor/judge/kernels SOURCES file_verdict.cpp kernels.cpp known_bugs.cpp loading.cpp
  package_verdict.cpp)
isaprobe_part(doctor/judge/loading SOURCES files.cpp load_findings.cpp loading.cpp)
isaprobe_part(doctor/judge/compilers SOURCES compilers.cpp jax.cpp judgement.cpp julia.cpp
  precompiled.cpp run_time_libraries.cpp triton.cpp)
isaprobe_part(doctor/judge/builds SOURCES builds.cpp fixes.cpp)
isaprobe_part(doctor/judge/evaluate SOURCES containers.cpp evaluate.cpp lines.cpp plans.cpp
  source_builds.cpp versions.cpp)
isaprobe_part(doctor/advise SOURCES advise.cpp installers.cpp resolver.cpp tools.cpp wording.cpp)
isaprobe_part(doctor/commands/common SOURCES atomic_write.cpp describe.cpp query.cpp
  toolchain_choice.cpp)
isaprobe_part(doctor/commands/diagnosis SOURCES clues.cpp diagnosis.cpp error_text.cpp evidence.cpp
  explain_build.cpp explain_limits.cpp explain_run.cpp faults.cpp known_errors.cpp
  pasted_machine.cpp suspects.cpp)
isaprobe_part(doctor/commands/exports SOURCES build_exports.cpp exports.cpp flags.cpp
  framework_exports.cpp mlir_flags.cpp)
isaprobe_part(doctor/commands/fleet SOURCES changes.cpp fleet.cpp groups.cpp targets.cpp)
isaprobe_part(doctor/commands/pins SOURCES git.cpp pins.cpp)
isaprobe_part(doctor/commands/overlay SOURCES layout.cpp link_tree.cpp overlay.cpp)
isaprobe_part(doctor/commands/check SOURCES check.cpp choose.cpp)
isaprobe_part(doctor/commands/report SOURCES diff.cpp report.cpp)
isaprobe_part(doctor/commands/compile SOURCES compile.cpp generator.cpp llc_generator.cpp)
isaprobe_part(doctor/commands/verify SOURCES trials.cpp verify.cpp verify_build.cpp
  verify_framework.cpp)
isaprobe_part(doctor/commands/output SOURCES check_text.cpp choices.cpp exit_status.cpp
  output_frameworks.cpp output_json.cpp output_text.cpp page.cpp plan_text.cpp quiet_notes.cpp
  report_markdown.cpp report_text.cpp)
isaprobe_part(doctor/api SOURCES doctor.cpp)

target_include_directories(isaprobe_core_system_part SYSTEM PRIVATE ${ISAPROBE_RE2_INCLUDE_DIR})

isaprobe_archive(isaprobe core/support core/model core/system core/elf core/llvm core/nvidia
  core/amd core/vendors core/render core/snapshot core/session core/api)
add_library(isaprobe::isaprobe ALIAS isaprobe)
target_link_libraries(isaprobe PUBLIC absl::status absl::statusor absl::strings absl::time)
# The installed package finds these again, among the consumer's own targets.
foreach(library IN LISTS ISAPROBE_LINK_LIBRARIES)
  target_link_libraries(isaprobe PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()

isaprobe_archive(isaprobe_doctor doctor/read/records doctor/read/binaries doctor/read/python
  doctor/read/loader doctor/read/snapshots doctor/read/packages doctor/read/frameworks
  doctor/read/toolchains doctor/read/machines doctor/judge/verdict doctor/judge/pins
  doctor/judge/kernels doctor/judge/loading doctor/judge/compilers doctor/judge/builds
  doctor/judge/evaluate doctor/advise doctor/commands/common doctor/commands/diagnosis
  doctor/commands/exports doctor/commands/fleet doctor/commands/pins doctor/commands/overlay
  doctor/commands/check doctor/commands/report doctor/commands/compile doctor/commands/verify
  doctor/commands/output doctor/api)
add_library(isaprobe::doctor ALIAS isaprobe_doctor)
set_target_properties(isaprobe_doctor PROPERTIES EXPORT_NAME doctor)
target_link_libraries(isaprobe_doctor PUBLIC isaprobe)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT ISAPROBE_INSTALL)
  # An embedder builds it only if it links it.
  set_target_properties(isaprobe_doctor PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(ISAPROBE_BUILD_INSPECT)
  isaprobe_part(doctor/read/archives USES_LLVM SOURCES decompress.cpp folder.cpp wheel.cpp)
  isaprobe_part(doctor/read/images SOURCES blobs.cpp layer_stream.cpp manifest.cpp
    unpacker.cpp)
  isaprobe_part(doctor/read/locks SOURCES lock_file.cpp locked_environment.cpp requirements.cpp
    toml.cpp)
  isaprobe_part(doctor/commands/inspect SOURCES check_lock.cpp inspect.cpp open_image.cpp
    output.cpp)
  find_path(ISAPROBE_MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip)
  find_path(ISAPROBE_LZ4_INCLUDE_DIR lz4.h)
  if(NOT ISAPROBE_MINIZIP_INCLUDE_DIR OR NOT ISAPROBE_LZ4_INCLUDE_DIR)
    isaprobe_missing("minizip and LZ4" "libminizip-dev and liblz4-dev")
  endif()
  target_include_directories(isaprobe_doctor_read_archives_part SYSTEM PRIVATE
    ${ISAPROBE_MINIZIP_INCLUDE_DIR} ${ISAPROBE_LZ4_INCLUDE_DIR})
  find_path(ISAPROBE_TOML_INCLUDE_DIR toml++/toml.h)
  if(NOT ISAPROBE_TOML_INCLUDE_DIR)
    isaprobe_missing("toml++" "libtomlplusplus-dev")
  endif()
  target_include_directories(isaprobe_doctor_read_locks_part SYSTEM PRIVATE ${ISAPROBE_TOML_INCLUDE_DIR})
  target_compile_definitions(isaprobe_doctor_read_locks_part PRIVATE TOML_EXCEPTIONS=0 TOML_ENABLE_FORMATTERS=0)
  find_path(ISAPROBE_ARCHIVE_INCLUDE_DIR archive.h)
  find_path(ISAPROBE_CRYPTO_INCLUDE_DIR openssl/sha.h)
  if(NOT ISAPROBE_ARCHIVE_INCLUDE_DIR OR NOT ISAPROBE_CRYPTO_INCLUDE_DIR)
    isaprobe_missing("libarchive and OpenSSL" "libarchive-dev and libssl-dev")
  endif()
  target_include_directories(isaprobe_doctor_read_images_part SYSTEM PRIVATE
    ${ISAPROBE_ARCHIVE_INCLUDE_DIR} ${ISAPROBE_CRYPTO_INCLUDE_DIR})
  isaprobe_archive(isaprobe_inspect doctor/read/archives doctor/read/images doctor/read/locks
    doctor/commands/inspect)
  add_library(isaprobe::inspect ALIAS isaprobe_inspect)
  set_target_properties(isaprobe_inspect PROPERTIES EXPORT_NAME inspect)
  isaprobe_find_inspect_libraries(libraries)
  target_link_libraries(isaprobe_inspect PUBLIC isaprobe_doctor PRIVATE "$<BUILD_INTERFACE:${libraries}>")
endif()

isaprobe_archive(isaprobe_codegen codegen)
add_library(isaprobe::codegen ALIAS isaprobe_codegen)
set_target_properties(isaprobe_codegen PROPERTIES EXPORT_NAME codegen)
if(NOT ISAPROBE_BUILD_CODEGEN)
  set_target_properties(isaprobe_codegen PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_link_libraries(isaprobe_codegen PUBLIC isaprobe)
target_include_directories(isaprobe_codegen SYSTEM PUBLIC "$<BUILD_INTERFACE:${ISAPROBE_LLVM_INCLUDE_DIRS}>")
foreach(library IN LISTS ISAPROBE_CODEGEN_LIBRARIES)
  target_link_libraries(isaprobe_codegen PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()

if(ISAPROBE_MLIR)
  isaprobe_part(mlir USES_LLVM SOURCES attach_target.cpp locate.cpp module_to_binary.cpp objects.cpp
    planning_pass.cpp targets.cpp)
  isaprobe_link_mlir(isaprobe_mlir_part PRIVATE)
  isaprobe_archive(isaprobe_mlir mlir)
  add_library(isaprobe::mlir ALIAS isaprobe_mlir)
  set_target_properties(isaprobe_mlir PROPERTIES EXPORT_NAME mlir)
  target_link_libraries(isaprobe_mlir PUBLIC isaprobe_codegen)
  isaprobe_link_mlir(isaprobe_mlir PUBLIC)
endif()

add_library(isaprobe_testing INTERFACE)
add_library(isaprobe::testing ALIAS isaprobe_testing)
set_target_properties(isaprobe_testing PROPERTIES EXPORT_NAME testing)
target_link_libraries(isaprobe_testing INTERFACE isaprobe)
if(NOT PROJECT_IS_TOP_LEVEL)
  isaprobe_bring_googletest(isaprobe_testing "${CMAKE_SOURCE_DIR}")
endif()

if(ISAPROBE_BUILD_C_API)
  add_library(isaprobe_c SHARED c_api/arguments.cpp c_api/c_api.cpp c_api/c_doctor.cpp)
  add_library(isaprobe::c ALIAS isaprobe_c)
  isaprobe_configure_target(isaprobe_c)
  isaprobe_limit_exports(isaprobe_c c_api/c_api.map)
  set_target_properties(isaprobe_c PROPERTIES EXPORT_NAME c INTERFACE_COMPILE_FEATURES "")
  if(NOT SKBUILD) # A wheel cannot hold the links of a versioned library.
    set_target_properties(isaprobe_c PROPERTIES SOVERSION 1)
  endif()
  target_include_directories(isaprobe_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:include>)
  target_link_libraries(isaprobe_c PRIVATE isaprobe_inspect)
endif()
