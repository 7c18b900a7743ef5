# Finds LLVM, Abseil and re2, for this project's build and for its installed
# package. Targets that the parent project already has are used as they are, so
# that no second copy enters the process.
#
# Sets ISAPROBE_LINK_LIBRARIES, ISAPROBE_CODEGEN_LIBRARIES, ISAPROBE_LLVM_BACK_ENDS and
# ISAPROBE_LLVM_INCLUDE_DIRS.

# A project that uses LLVM's own CMake functions follows LLVM_LINK_LLVM_DYLIB.
set(isaprobe_follow_llvm OFF)
if(COMMAND add_llvm_library AND LLVM_LINK_LLVM_DYLIB)
  set(isaprobe_follow_llvm ON)
endif()
option(ISAPROBE_LLVM_SHARED "Link libLLVM.so rather than LLVM's static components"
       ${isaprobe_follow_llvm})

function(isaprobe_missing what remedy)
  message(FATAL_ERROR "isa-probe needs ${what}: install ${remedy}. Without root, run tools/setup.sh "
                      "or tools/build_wheel.sh in a checkout, which fetch all that it needs.")
endfunction()

if(NOT TARGET LLVMSupport AND NOT TARGET LLVM)
  # Debian and Ubuntu install releases side by side; prefer the newest we test.
  foreach(isaprobe_release IN ITEMS ${ISAPROBE_LLVM_RELEASE} 23 22 21 20 19 18)
    list(APPEND isaprobe_llvm_hints /usr/lib/llvm-${isaprobe_release}/lib/cmake/llvm)
  endforeach()
  find_package(LLVM CONFIG QUIET HINTS ${isaprobe_llvm_hints})
  if(NOT LLVM_FOUND)
    isaprobe_missing("LLVM 18 or newer" "llvm-22-dev, or set LLVM_DIR")
  endif()
endif()
if(DEFINED LLVM_VERSION_MAJOR AND LLVM_VERSION_MAJOR LESS 18)
  isaprobe_missing("LLVM 18 or newer, but ${LLVM_DIR} is ${LLVM_VERSION_MAJOR}"
                   "llvm-22-dev, or set LLVM_DIR")
endif()

set(ISAPROBE_LLVM_INCLUDE_DIRS ${LLVM_INCLUDE_DIRS})
if(NOT ISAPROBE_LLVM_INCLUDE_DIRS)
  # The parent builds LLVM itself, or found it in another directory's scope.
  get_target_property(isaprobe_location LLVMSupport IMPORTED)
  if(isaprobe_location)
    get_target_property(isaprobe_location LLVMSupport LOCATION)
    get_filename_component(ISAPROBE_LLVM_INCLUDE_DIRS ${isaprobe_location}/../../include ABSOLUTE)
  else()
    foreach(isaprobe_property SOURCE_DIR BINARY_DIR)
      get_target_property(isaprobe_location LLVMSupport ${isaprobe_property})
      list(APPEND ISAPROBE_LLVM_INCLUDE_DIRS ${isaprobe_location}/../../include)
    endforeach()
  endif()
endif()

set(ISAPROBE_LLVM_BACK_ENDS "")
set(isaprobe_llvm_libraries LLVMObject LLVMBitReader LLVMCore LLVMMC LLVMBinaryFormat
    LLVMTargetParser LLVMSupport)
set(ISAPROBE_CODEGEN_LIBRARIES LLVMPasses LLVMipo LLVMLinker LLVMIRReader LLVMAsmParser)
if(NOT DEFINED ISAPROBE_BACK_ENDS)
  set(ISAPROBE_BACK_ENDS "NVPTX;AMDGPU" CACHE STRING "The GPU back ends to use, if LLVM has them")
endif()
foreach(isaprobe_back_end IN LISTS ISAPROBE_BACK_ENDS)
  if(NOT isaprobe_back_end MATCHES "^(NVPTX|AMDGPU)$")
    message(FATAL_ERROR "ISAPROBE_BACK_ENDS has ${isaprobe_back_end}: give NVPTX, AMDGPU or both.")
  endif()
  if(isaprobe_back_end IN_LIST LLVM_TARGETS_TO_BUILD
     OR (NOT LLVM_FOUND AND TARGET LLVM${isaprobe_back_end}Desc))
    list(APPEND ISAPROBE_LLVM_BACK_ENDS ${isaprobe_back_end})
    list(PREPEND isaprobe_llvm_libraries LLVM${isaprobe_back_end}Desc LLVM${isaprobe_back_end}Info)
    list(PREPEND ISAPROBE_CODEGEN_LIBRARIES LLVM${isaprobe_back_end}CodeGen)
  endif()
endforeach()
if(AMDGPU IN_LIST ISAPROBE_LLVM_BACK_ENDS)
  list(PREPEND ISAPROBE_CODEGEN_LIBRARIES LLVMAMDGPUAsmParser)
endif()
if(ISAPROBE_LLVM_SHARED OR NOT TARGET LLVMSupport)
  set(isaprobe_llvm_libraries LLVM)
  set(ISAPROBE_CODEGEN_LIBRARIES LLVM)
endif()

if(NOT TARGET absl::statusor)
  find_package(absl CONFIG QUIET)
  if(NOT absl_FOUND)
    isaprobe_missing(Abseil libabsl-dev)
  endif()
endif()

if(NOT TARGET re2::re2)
  find_package(re2 CONFIG QUIET)
endif()
if(TARGET re2::re2)
  set(isaprobe_re2 re2::re2)
else()
  # Debian 12's package has no CMake files.
  find_library(ISAPROBE_RE2_LIBRARY re2)
  find_path(ISAPROBE_RE2_INCLUDE_DIR re2/re2.h)
  if(NOT ISAPROBE_RE2_LIBRARY OR NOT ISAPROBE_RE2_INCLUDE_DIR)
    isaprobe_missing(re2 libre2-dev)
  endif()
  set(isaprobe_re2 ${ISAPROBE_RE2_LIBRARY})
endif()

find_package(Threads REQUIRED)
set(ISAPROBE_LINK_LIBRARIES
    absl::cleanup absl::cord absl::int128 absl::span absl::str_format ${isaprobe_re2}
    ${isaprobe_llvm_libraries} Threads::Threads ${CMAKE_DL_LIBS})

# Finds the MLIR of the LLVM in use, if there is one. Sets ISAPROBE_MLIR_LIBRARIES and
# ISAPROBE_MLIR_INCLUDE_DIRS.
macro(isaprobe_find_mlir)
  if(NOT TARGET MLIRIR)
    find_package(MLIR CONFIG QUIET HINTS ${LLVM_DIR}/../mlir)
  endif()
  set(ISAPROBE_MLIR_LIBRARIES "")
  if(TARGET MLIRIR)
    set(ISAPROBE_MLIR_LIBRARIES MLIRBuiltinToLLVMIRTranslation MLIRGPUToLLVMIRTranslation
        MLIRLLVMToLLVMIRTranslation MLIRNVVMToLLVMIRTranslation MLIRROCDLToLLVMIRTranslation
        MLIRLLVMIRTransforms MLIRROCDLTarget MLIRPass)
    if(MLIR_LINK_MLIR_DYLIB)
      set(ISAPROBE_MLIR_LIBRARIES MLIR)
    endif()
    set(ISAPROBE_MLIR_INCLUDE_DIRS ${MLIR_INCLUDE_DIRS})
    if(NOT ISAPROBE_MLIR_INCLUDE_DIRS)
      # The parent builds MLIR itself, or found it in another directory's scope.
      set(ISAPROBE_MLIR_INCLUDE_DIRS ${ISAPROBE_LLVM_INCLUDE_DIRS})
      get_target_property(isaprobe_location MLIRIR IMPORTED)
      if(NOT isaprobe_location)
        foreach(isaprobe_property SOURCE_DIR BINARY_DIR)
          get_target_property(isaprobe_location MLIRIR ${isaprobe_property})
          list(APPEND ISAPROBE_MLIR_INCLUDE_DIRS ${isaprobe_location}/../../include)
        endforeach()
      endif()
    endif()
  endif()
endmacro()

# Gives `target` MLIR. Where that is built on libLLVM.so, the rest of isa-probe must use it too.
function(isaprobe_link_mlir target scope)
  target_include_directories(${target} SYSTEM ${scope} "$<BUILD_INTERFACE:${ISAPROBE_MLIR_INCLUDE_DIRS}>")
  target_link_libraries(${target} ${scope} "$<BUILD_INTERFACE:${ISAPROBE_MLIR_LIBRARIES}>")
  if(LLVM_LINK_LLVM_DYLIB)
    isaprobe_link_shared_llvm_first(${target} ${scope})
  endif()
endfunction()

# Puts libLLVM.so, if there is one, at the start of the linker's command line. LLVM's archives then
# have nothing left to supply, wherever they stand, and no second LLVM enters the process.
function(isaprobe_link_shared_llvm_first target scope)
  if(TARGET LLVM)
    target_link_options(${target} ${scope}
      "$<BUILD_INTERFACE:LINKER:--push-state,--no-as-needed,$<TARGET_FILE:LLVM>,--pop-state>")
    target_link_libraries(${target} ${scope} $<BUILD_INTERFACE:LLVM>)
  endif()
endfunction()

# Makes `target` bring GoogleTest. That waits for the end of `directory`, since
# the project may yet add a copy of its own, which must then be the only one.
function(isaprobe_bring_googletest target directory)
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [[${directory}]] CALL isaprobe_link_googletest ${target})")
endfunction()

function(isaprobe_link_googletest target)
  if(NOT TARGET GTest::gtest_main)
    find_package(GTest CONFIG QUIET)
  endif()
  if(TARGET GTest::gtest_main)
    target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:GTest::gtest_main>
                                              $<BUILD_INTERFACE:GTest::gtest>)
  endif()
endfunction()

# Sets `out` to the libraries that isaprobe::inspect needs. One that is missing is left as a name,
# so that it fails only a project that links it. With STATIC, archives are preferred, as they
# are for the names in ISAPROBE_STATIC_CODECS.
function(isaprobe_find_inspect_libraries out)
  set(libraries "")
  foreach(name archive crypto minizip lz4 zstd z)
    set(archive "")
    if(STATIC IN_LIST ARGN OR name IN_LIST ISAPROBE_STATIC_CODECS)
      set(archive lib${name}.a)
    endif()
    unset(found)
    find_library(found NAMES ${archive} ${name} NO_CACHE)
    if(NOT found)
      set(found ${name})
    endif()
    list(APPEND libraries ${found})
  endforeach()
  set(${out} ${libraries} PARENT_SCOPE)
endfunction()
