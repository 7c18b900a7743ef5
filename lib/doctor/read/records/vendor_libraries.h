// NVIDIA's and AMD's own libraries, and the wheels that carry them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_VENDOR_LIBRARIES_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_VENDOR_LIBRARIES_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// "libcublas.so.12", "libamdhip64.so.7". TensorRT's are left out: every user of them is optional.
bool IsNvidiaLibrary(const std::string& name);
bool IsAmdLibrary(const std::string& name);
bool IsVendorLibrary(const std::string& name);  // Either.

// Those that come with NVIDIA's driver, which is the node's and is judged by its release.
bool IsDriverLibrary(const std::string& name);

// Whether a package is a vendor's wheel of libraries, which only other packages load.
bool IsVendorWheel(absl::string_view package);

// The CUDA major, for a library whose name tells it.
std::optional<Version> CudaOfLibrary(const std::string& name);
// The same for a vendor's wheel.
std::optional<Version> CudaOfWheel(absl::string_view package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_VENDOR_LIBRARIES_H_
