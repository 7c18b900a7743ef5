// Links device libraries, and keeps their files in memory.

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/codegen/annotations.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/features.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/numerics.h"
#include "lib/codegen/steps.h"
#include "lib/codegen/symbols.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMaxLibraryBytes = std::size_t{1} << 30;

// A module belongs to one context, so what all compilations share is the bytes.
struct Library {
  std::string path;  // Or the name of a buffer.
  std::string bytes;
  llvm::StringSet<> defined;

  absl::Status Fault(absl::string_view what, const Remedy& remedy = {}) const {
    return Refusal(Code::kBadModule, absl::StrCat(Printable(path), ": ", what), remedy);
  }

  // A function's body is read only when it is linked.
  absl::StatusOr<std::unique_ptr<llvm::Module>> Open(llvm::LLVMContext& context) const {
    llvm::SMDiagnostic error;
    std::unique_ptr<llvm::Module> module =
        llvm::getLazyIRModule(llvm::MemoryBuffer::getMemBuffer(bytes, path), error, context,
                              /*ShouldLazyLoadMetadata=*/true);
    if (module == nullptr) return Fault(Printable(error.getMessage().str()));
    return module;
  }

  // A caller may name the vendor's library among its own.
  bool IsVendors() const {
    return defined.contains("__nv_sinf") || defined.contains("__ocml_sin_f32") ||
           defined.contains("__ockl_get_local_id");
  }

  bool IsNeededBy(const llvm::Module& module) const {
    return llvm::any_of(module.global_values(), [&](const llvm::GlobalValue& value) {
      return value.isDeclaration() && !value.use_empty() && defined.contains(value.getName());
    });
  }
};

// The list of definitions is kept for the few libraries that were used last.
absl::StatusOr<std::shared_ptr<const Library>> LibraryOf(const std::string& path,
                                                         std::string bytes) {
  constexpr std::size_t kMostKept = 64;
  constexpr std::size_t kMostBytesKept = std::size_t{64} << 20;
  static auto* mutex = new std::mutex;
  static auto* kept = new std::list<std::shared_ptr<const Library>>;
  auto library = std::make_shared<Library>();
  library->path = path;
  library->bytes = IrOf(std::move(bytes));
  {
    const std::lock_guard<std::mutex> lock(*mutex);
    const auto found = llvm::find_if(*kept, [&](const auto& each) {
      return each->path == path && each->bytes == library->bytes;
    });
    if (found != kept->end()) {
      kept->splice(kept->begin(), *kept, found);
      return kept->front();
    }
  }
  llvm::LLVMContext context;
  const CaughtDiagnostics quiet(context, Code::kBadModule);
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module, library->Open(context));
  for (const llvm::GlobalValue& value : module->global_values()) {
    if (!value.isDeclaration() && !value.hasLocalLinkage()) {
      library->defined.insert(value.getName());
    }
  }
  const std::lock_guard<std::mutex> lock(*mutex);
  kept->push_front(library);
  std::size_t count = 0;
  std::size_t total = 0;
  kept->remove_if([&](const auto& each) {
    return ++count > kMostKept || (total += each->bytes.size()) > kMostBytesKept;
  });
  return library;
}

// A file is read every time, since its size and time do not tell whether it is the same.
absl::StatusOr<std::shared_ptr<const Library>> LibraryAt(const std::string& path) {
  absl::StatusOr<std::string> bytes = ReadFile(path, kMaxLibraryBytes);
  if (bytes.ok()) return LibraryOf(path, *std::move(bytes));
  return Refusal(Code::kCannotRead, bytes.status().message(),
                 "Name a readable file, or plan again");
}

struct Linkable {
  std::shared_ptr<const Library> library;
  bool is_vendors;
};

// In link order: the caller's, then the vendor's.
absl::StatusOr<std::vector<Linkable>> LibrariesFor(const Plan& plan,
                                                   const codegen::CompileOptions& options) {
  std::vector<Linkable> all;
  const auto add = [&](const std::vector<std::string>& paths,
                       const std::vector<llvm::MemoryBufferRef>& buffers,
                       bool is_vendors) -> absl::Status {
    for (const std::string& path : paths) {
      ISAPROBE_ASSIGN_OR_RETURN(const std::shared_ptr<const Library> library, LibraryAt(path));
      all.push_back({library, is_vendors || library->IsVendors()});
    }
    for (const llvm::MemoryBufferRef& buffer : buffers) {
      const llvm::StringRef name = buffer.getBufferIdentifier();
      ISAPROBE_ASSIGN_OR_RETURN(
          const std::shared_ptr<const Library> library,
          LibraryOf(name.empty() ? "a library in memory" : name.str(), buffer.getBuffer().str()));
      all.push_back({library, is_vendors || library->IsVendors()});
    }
    return absl::OkStatus();
  };
  ISAPROBE_RETURN_IF_ERROR(add(options.bitcode, options.bitcode_buffers, /*is_vendors=*/false));
  ISAPROBE_RETURN_IF_ERROR(
      add(options.device_libraries.empty() ? plan.bitcode : std::vector<std::string>(),
          options.device_libraries, /*is_vendors=*/true));
  return all;
}

// Metadata on the inline assembly of a vendor's library, which never needs a raised header.
constexpr char kVendorsAssembly[] = "isaprobe.vendor";

bool IsAssembly(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->isInlineAsm();
}

void MarkVendorsAssembly(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (IsAssembly(instruction)) {
      instruction.setMetadata(kVendorsAssembly, llvm::MDNode::get(function.getContext(), {}));
    }
  }
}

// Whether a library of the caller's means the same inside this module.
absl::Status CheckFits(const Plan& plan, llvm::Module& library, const llvm::Module& module) {
  // Version 5 moved the implicit arguments, which the library may read by their offsets.
  if (const int version = plan.amd ? CodeObjectVersionOf(library) : 0;
      version != 0 && (version < 5) != (plan.amd->code_object_version < 5)) {
    return Refusal(
        Code::kBadModule,
        absl::StrCat("it is for code object version ", version, ", but the module is for ",
                     plan.amd->code_object_version),
        absl::StrCat("Make it with -mcode-object-version=", plan.amd->code_object_version));
  }
  ISAPROBE_RETURN_IF_ERROR(CheckAnnotations(library));
  if (library.getDataLayout() == module.getDataLayout()) return absl::OkStatus();
  if (llvm::Error error = library.materializeAll()) {
    return Refusal(Code::kBadModule, llvm::toString(std::move(error)));
  }
  return CheckSameLayout(library, module);
}

absl::Status LinkOne(const Plan& plan, const Linkable& linkable, const BuildOptions& options,
                     const SharedModes& modes, llvm::Module& module, llvm::StringSet<>& added) {
  const Library& library = *linkable.library;
  const bool is_vendors = linkable.is_vendors;
  const CaughtDiagnostics diagnostics(module.getContext(), Code::kBadModule);
  ISAPROBE_ASSIGN_OR_RETURN(std::unique_ptr<llvm::Module> source,
                            library.Open(module.getContext()));
  if (llvm::Error error = source->materializeMetadata()) {
    return library.Fault(llvm::toString(std::move(error)));
  }
  absl::Status fits = CheckTriple(plan, *source);
  if (fits.ok() && !is_vendors) fits = CheckFits(plan, *source, module);
  if (!fits.ok()) return library.Fault(fits.message(), FindingOf(fits).remedy);
  source->setTargetTriple(module.getTargetTriple());
  source->setDataLayout(module.getDataLayout());
  // A library's flags tell how it was built, and may contradict the plan's.
  if (llvm::NamedMDNode* flags = source->getModuleFlagsMetadata()) {
    source->eraseNamedMetadata(flags);
  }
  const auto note_added = [&](llvm::Module& /*linked*/, const llvm::StringSet<>& names) {
    for (const auto& name : names) added.insert(name.getKey());
  };
  // A library's internal functions come along unnamed, so they are told by not having been there.
  llvm::DenseSet<const llvm::Function*> old;
  for (const llvm::Function& function : module) {
    if (!function.isDeclarationForLinker()) old.insert(&function);
  }
  if (llvm::Linker::linkModules(module, std::move(source), llvm::Linker::LinkOnlyNeeded,
                                note_added)) {
    return library.Fault(diagnostics.status().message());
  }
  std::vector<llvm::Function*> vendors;
  for (llvm::Function& function : module) {
    if (old.contains(&function)) continue;
    if (is_vendors) {
      modes.ApplyTo(plan, function);
      vendors.push_back(&function);
    } else {
      ISAPROBE_RETURN_IF_ERROR(FitToProcessor(plan, function));
      // Fusing is never forced on a library, whose results may depend on each rounding.
      SetOwnMath(plan, options.fma == false ? options.fma : std::nullopt, function);
    }
  }
  SetDenormalMode(plan, module);
  for (llvm::Function* function : vendors) {
    SetLibraryMath(plan, options.fma, *function);
    MarkVendorsAssembly(*function);
  }
  return absl::OkStatus();
}

// LLVM accepts a call of the wrong type, and makes nonsense of it.
absl::Status CheckCalls(const llvm::Function& function) {
  for (const llvm::Use& use : function.uses()) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call == nullptr || !call->isCallee(&use) ||
        call->getFunctionType() == function.getFunctionType()) {
      continue;
    }
    return Refusal(Code::kBadModule,
                   absl::StrCat(Quoted(function.getName().str()), " is called as ",
                                TextOf(*call->getFunctionType()), ", but is defined as ",
                                TextOf(*function.getFunctionType())),
                   "Declare it as the library does");
  }
  return absl::OkStatus();
}

absl::Status LinkUnguarded(const Plan& given, llvm::Module& module,
                           const codegen::CompileOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const Plan plan, PlanForModule(given, module));
  ISAPROBE_RETURN_IF_ERROR(AnswerLibraries(plan, module));
  const SharedModes modes(module);
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Linkable> libraries, LibrariesFor(plan, options));
  // Libraries may call each other in any order, so none is internal until all are linked.
  llvm::StringSet<> added;
  for (bool grew = true; grew;) {
    const std::size_t before = added.size();
    if (plan.amd) AnticipatePrintf(module);
    for (const Linkable& each : libraries) {
      if (each.is_vendors) CallFastFunctions(plan, each.library->defined, module);
    }
    const auto needed = llvm::find_if(
        libraries, [&](const Linkable& each) { return each.library->IsNeededBy(module); });
    if (needed == libraries.end()) break;
    ISAPROBE_RETURN_IF_ERROR(LinkOne(plan, *needed, options, modes, module, added));
    grew = added.size() > before;
  }
  if (added.empty()) return absl::OkStatus();
  for (llvm::Function& function : module) {
    if (added.contains(function.getName())) ISAPROBE_RETURN_IF_ERROR(CheckCalls(function));
  }
  llvm::internalizeModule(
      module, [&](const llvm::GlobalValue& value) { return !added.contains(value.getName()); });
  KeepDebugInfoAsAsked(module, options);
  if (plan.nvidia) ISAPROBE_RETURN_IF_ERROR(AnswerLibraries(plan, module));
  // The plan's libraries are valid, but the passes trust that of the caller's too.
  const bool only_plans = options.bitcode.empty() && options.bitcode_buffers.empty() &&
                          options.device_libraries.empty();
  return only_plans ? absl::OkStatus() : CheckModule(plan, module);
}

}  // namespace

absl::Status LinkLibraries(const Plan& plan, llvm::Module& module,
                           const codegen::CompileOptions& options) {
  return RunOnModule(module, Code::kBadModule,
                     [&] { return LinkUnguarded(plan, module, options); });
}

bool DeviceLibraryDefines(const Plan& plan, const std::string& name) {
  return llvm::any_of(plan.bitcode, [&](const std::string& path) {
    const absl::StatusOr<std::shared_ptr<const Library>> library = LibraryAt(path);
    return library.ok() && (*library)->defined.contains(name);
  });
}

bool HasOwnAssembly(const llvm::Module& module) {
  return !module.getModuleInlineAsm().empty() ||
         llvm::any_of(module, [](const llvm::Function& function) {
           return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& each) {
             return IsAssembly(each) && each.getMetadata(kVendorsAssembly) == nullptr;
           });
         });
}

}  // namespace isaprobe::internal
