// What sets one kind of tool apart. The kinds here are those that a negotiation or a framework
// chooses among; any other is defined in its provider's own file.

#ifndef ISAPROBE_LIB_CORE_MODEL_TOOL_KIND_H_
#define ISAPROBE_LIB_CORE_MODEL_TOOL_KIND_H_

#include "isaprobe/plan.h"
#include "lib/core/model/gpu.h"

namespace isaprobe::internal {

// The Inventory's lists of tools.
enum class ToolList { kAssemblers, kNvlinks, kLlds, kOthers };
inline constexpr ToolList kToolLists[] = {ToolList::kAssemblers, ToolList::kNvlinks,
                                          ToolList::kLlds, ToolList::kOthers};

// A kind is known by its address.
struct ToolKind {
  const char* name;  // As in Plan::limited_by, reports and advisories.
  Vendor vendor;
  ToolList list = ToolList::kOthers;
  bool slow_to_ask = false;  // It is looked for only on request.

  // For assemblers only.
  Route route = Route::kAuto;
  bool links_for_itself = false;
  bool holds_ptxas = false;  // It has the compiler of that release's ptxas, and its miscompiles.
};

inline constexpr ToolKind kPtxas = {"ptxas", Vendor::kNvidia, ToolList::kAssemblers,
                                    /*slow_to_ask=*/false, Route::kCubin};
inline constexpr ToolKind kNvJitLink = {
    "nvjitlink",       Vendor::kNvidia,           ToolList::kAssemblers, /*slow_to_ask=*/true,
    Route::kNvJitLink, /*links_for_itself=*/true, /*holds_ptxas=*/true};
inline constexpr ToolKind kNvPtxCompiler = {"nvptxcompiler",       Vendor::kNvidia,
                                            ToolList::kAssemblers, /*slow_to_ask=*/false,
                                            Route::kNvPtxCompiler, /*links_for_itself=*/false,
                                            /*holds_ptxas=*/true};
inline constexpr ToolKind kDriverJit = {
    "driver",    Vendor::kNvidia,          ToolList::kAssemblers, /*slow_to_ask=*/false,
    Route::kJit, /*links_for_itself=*/true};
inline constexpr ToolKind kNvlink = {"nvlink", Vendor::kNvidia, ToolList::kNvlinks};
inline constexpr ToolKind kNvrtc = {"nvrtc", Vendor::kNvidia, ToolList::kOthers,
                                    /*slow_to_ask=*/true};
inline constexpr ToolKind kNvvm = {"nvvm", Vendor::kNvidia, ToolList::kOthers,
                                   /*slow_to_ask=*/true};
inline constexpr ToolKind kLld = {"ld.lld", Vendor::kAmd, ToolList::kLlds};

// The assembler of a route. For kAuto that is ptxas.
inline const ToolKind& AssemblerKind(Route route) {
  for (const ToolKind* kind : {&kNvJitLink, &kNvPtxCompiler, &kDriverJit}) {
    if (kind->route == route) return *kind;
  }
  return kPtxas;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_TOOL_KIND_H_
