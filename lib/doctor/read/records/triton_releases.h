// How Triton's releases differ.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_TRITON_RELEASES_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_TRITON_RELEASES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "isaprobe/version.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/recorded.h"

namespace isaprobe::internal {

inline constexpr char kPtxasVariable[] = "TRITON_PTXAS_PATH";
inline constexpr char kSecondVariable[] = "TRITON_PTXAS_BLACKWELL_PATH";
inline constexpr char kLibdeviceVariable[] = "TRITON_LIBDEVICE_PATH";
inline constexpr char kLldVariable[] = "TRITON_HIP_LLD_PATH";

// How releases differ in ways that the recorded table does not show. A row holds from its release
// up to the next row's.
struct TritonHabits {
  Version first;
  // If TRITON_PTXAS_PATH names something that does not work, Triton usually falls back to its
  // bundled ptxas. It crashes instead on what it tries to run and cannot, which is one of these.
  enum class Runs { kAnyFile, kAnyExecutable, kAnything } runs;
  Version oldest_cuda;    // An older ptxas lacks an option that it passes, --regAllocOptLevel.
  bool links_libcuda_so;  // Its launcher is linked with -lcuda, and not with libcuda.so.1.
  bool imports_setuptools = false;  // Without requiring it.
};
const TritonHabits& TritonHabitsOf(const Framework& triton);

// That very release, or else the last one before it.
const RecordedTriton& TritonRow(const Framework& triton);

// A build from a branch has a suffix such as "+git1234", and is not.
bool IsRecordedTriton(const Framework& triton);

// No shell can export a name with a hyphen, which 3.3 reads. For that one it is "".
std::string Exportable(const std::string& variable);

// The ptxas builds that the release comes with.
std::vector<PickedTool> RecordedTools(const RecordedTriton& row);

// The variables that give any release these programs, which are by the GPU's number.
std::vector<std::pair<std::string, std::string>> TritonVariablesFor(
    const std::map<int, std::string>& ptxas_by_sm);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_TRITON_RELEASES_H_
