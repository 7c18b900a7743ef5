/* The C API of isa-probe, in libisaprobe_c.so (pkg-config name: isaprobe).
 *
 *   isaprobe_prober* prober = isaprobe_prober_new("{\"llvm\": 19}");
 *   isaprobe_result* plan = isaprobe_plan(prober, "sm_90", NULL);
 *   if (isaprobe_result_status(plan) == ISAPROBE_OK) {
 *     puts(isaprobe_result_field(plan, "llvm.cpu"));
 *   } else {
 *     puts(isaprobe_result_field(plan, "message"));
 *   }
 *   isaprobe_result_free(plan);
 *   isaprobe_prober_free(prober);
 *
 * Options, requests and results are JSON objects (see docs/c-and-python.md), so
 * new fields never change this ABI. A prober may be shared between threads; a
 * result may not. The library holds a private LLVM, which is not yours: say
 * which one is, with one of the options "llvm_library", "llvm_description",
 * "llc" and "llvm".
 */

#ifndef ISAPROBE_C_API_H_
#define ISAPROBE_C_API_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct isaprobe_prober isaprobe_prober;
typedef struct isaprobe_result isaprobe_result;

/* The same numbers as the CLI's exit status. */
enum { ISAPROBE_OK = 0, ISAPROBE_NO_PLAN = 1, ISAPROBE_BAD_INPUT = 2, ISAPROBE_TOOL_FAILED = 3 };

/* "1.2.0" */
const char* isaprobe_version(void);

/* Never NULL: bad options are reported by each call that follows.
 * `options_json` may be NULL. */
isaprobe_prober* isaprobe_prober_new(const char* options_json);
void isaprobe_prober_refresh(isaprobe_prober* prober);
void isaprobe_prober_free(isaprobe_prober* prober);

/* Lets another thread or a signal handler end this thread's calls early: once `*flag` is
 * not 0 they kill their tools, and fail. Refresh the prober afterwards. NULL undoes this. */
void isaprobe_stop_when(const volatile int* flag);

/* These never return NULL. A failed result's JSON has "code", "message" and
 * "remedy". A NULL `gpu` is the first visible one; `request_json` may be NULL. */
isaprobe_result* isaprobe_plan(isaprobe_prober* prober, const char* gpu, const char* request_json);
/* {"devices": [{"gpu", "physical", "name"}, ...]} */
isaprobe_result* isaprobe_devices(isaprobe_prober* prober);
isaprobe_result* isaprobe_snapshot(isaprobe_prober* prober);
/* {"plans": [...]}, as Prober::PlanFewest(), for the arguments "gpus" and "request". */
isaprobe_result* isaprobe_plan_fewest(isaprobe_prober* prober, const char* arguments_json);
/* Assembles PTX, or links an AMDGPU object or assembly, with a result of isaprobe_plan().
 * The JSON has "log", "sass" and "kernels", and isaprobe_result_bytes() has the binary. */
isaprobe_result* isaprobe_build(const isaprobe_result* plan, const void* input, size_t input_size,
                                const char* options_json);
/* The same for `count` inputs, as LinkAll() and Pack() in isaprobe/build.h. */
isaprobe_result* isaprobe_link_all(const isaprobe_result* plan, const void* const* inputs,
                                   const size_t* sizes, size_t count, const char* options_json);
isaprobe_result* isaprobe_pack(const isaprobe_result* const* plans, const void* const* binaries,
                               const size_t* sizes, size_t count, const char* options_json);
/* As Retarget() in isaprobe/build.h. isaprobe_result_bytes() has the new PTX. */
isaprobe_result* isaprobe_retarget(const isaprobe_result* plan, const char* ptx, size_t ptx_size);
/* As FitLaunch() in isaprobe/launch.h, for the arguments "kernel", which is one of a build's
 * "kernels", and "launch". The JSON has "blocks_per_sm" and "limited_by". */
isaprobe_result* isaprobe_fit_launch(const isaprobe_result* plan, const char* arguments_json);
/* A plan again from its JSON, for isaprobe_build() in another process. */
isaprobe_result* isaprobe_plan_from_json(const char* plan_json);

/* The functions of isaprobe/doctor.h. Each result is the document that the CLI
 * prints with --json, and has the CLI's status: an unmet requirement gives
 * ISAPROBE_NO_PLAN and the document. Only a result with no document has "code".
 * `arguments_json` may be NULL. */
isaprobe_result* isaprobe_make_report(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_diagnose(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_check(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_choose(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_export_variables(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_export_architectures(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_export_flags(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_verify(isaprobe_prober* prober, const char* arguments_json);
/* isaprobe_result_bytes() has the binary. */
isaprobe_result* isaprobe_compile(isaprobe_prober* prober, const void* ir, size_t ir_size,
                                  const char* arguments_json);
/* Of the "paths" in the arguments; or, unless `bytes` is NULL, of those under the "name" there. */
isaprobe_result* isaprobe_inspect(isaprobe_prober* prober, const void* bytes, size_t size,
                                  const char* arguments_json);
isaprobe_result* isaprobe_diff_targets(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_summarize_fleet(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_diff_snapshots(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_trace_pins(isaprobe_prober* prober, const char* arguments_json);
isaprobe_result* isaprobe_make_overlay(isaprobe_prober* prober, const char* arguments_json);

/* The pointers that these return live as long as `result`. */
int isaprobe_result_status(const isaprobe_result* result);
const char* isaprobe_result_json(const isaprobe_result* result);
/* The value at a path such as "llvm.cpu" or "bitcode.0": a string as itself,
 * anything else as JSON, and NULL if it is missing or null. */
const char* isaprobe_result_field(isaprobe_result* result, const char* path);
const void* isaprobe_result_bytes(const isaprobe_result* result, size_t* size);
void isaprobe_result_free(isaprobe_result* result);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* ISAPROBE_C_API_H_ */
