#include "lib/codegen/symbols.h"

#include <string>
#include <type_traits>
#include <vector>

#include "lib/core/model/remedy.h"
#include "lib/core/vendors/build.h"
#include "lib/core/vendors/generated.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace isaprobe::internal {
namespace {

// PTX for the driver meets no assembler here, so what a real ptxas resolves stands in for one.
constexpr llvm::StringRef kResolvedByPtxas[] = {
#include "lib/codegen/recorded_system_calls.inc"
};

bool IsLeftUndefined(const llvm::GlobalValue& value) {
  // An external variable in shared memory stands for the launch's dynamic share.
  constexpr unsigned kShared = 3;
  return value.isDeclaration() && !value.use_empty() && !value.hasExternalWeakLinkage() &&
         !value.getName().starts_with("llvm.") && value.getAddressSpace() != kShared;
}

// A module's own assembly is one string, or from LLVM 23 a list of fragments.
template <typename Assembly>
bool Mentions(const Assembly& assembly, llvm::StringRef name) {
  if constexpr (std::is_convertible_v<Assembly, llvm::StringRef>) {
    return llvm::StringRef(assembly).contains(name);
  } else {
    return llvm::any_of(assembly, [&](const auto& part) { return Mentions(part.Asm, name); });
  }
}

}  // namespace

absl::Status SettleUndefined(const Plan& plan, const BuildOptions& options, llvm::Module& module) {
  std::vector<std::string> functions;
  std::vector<std::string> variables;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!IsLeftUndefined(value)) continue;
    const bool is_function = llvm::isa<llvm::Function>(value);
    if (plan.amd) {
      // ld.lld cannot be told to allow variables alone, but it never allows a hidden symbol.
      if (is_function && options.binds_variables) {
        value.setVisibility(llvm::GlobalValue::HiddenVisibility);
      }
    } else if (!Mentions(module.getModuleInlineAsm(), value.getName())) {
      (is_function ? functions : variables).push_back(value.getName().str());
    }
  }
  llvm::erase_if(functions, [&](const std::string& name) {
    // LLVM itself answers __nvvm_reflect.
    return !IsForDriver(plan) || name == "__nvvm_reflect" ||
           llvm::is_contained(kResolvedByPtxas, name);
  });
  if (!functions.empty()) return NothingDefines(plan, functions);
  // ptxas only warns of an undefined variable, and gives it storage of its own.
  if (variables.empty() || options.binds_variables) return absl::OkStatus();
  return NothingDefines(plan, variables,
                        {"If you fill it in after loading, pass ", Use{Control::kBindsVariables}});
}

void AnticipatePrintf(llvm::Module& module) {
  const llvm::Function* print = module.getFunction("printf");
  if (print == nullptr || !IsLeftUndefined(*print)) return;
  llvm::LLVMContext& context = module.getContext();
  llvm::FunctionCallee allocate = module.getOrInsertFunction(
      "__printf_alloc", llvm::PointerType::get(context, /*AddressSpace=*/1),
      llvm::Type::getInt32Ty(context));
  llvm::appendToCompilerUsed(module, llvm::cast<llvm::GlobalValue>(allocate.getCallee()));
}

}  // namespace isaprobe::internal
