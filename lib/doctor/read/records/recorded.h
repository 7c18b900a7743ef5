// What tools/dev/record_frameworks.py saw real wheels do.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_RECORDED_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_RECORDED_H_

#include "isaprobe/version.h"

namespace isaprobe::internal {

struct RecordedTriton {
  Version version;
  const char* ptxas;            // The version of its own.
  const char* second_ptxas;     // The one for newer GPUs, or the same.
  const char* second_variable;  // Empty if TRITON_PTXAS_PATH serves every GPU.
  int second_from;
  const char* newest_cuda;  // It refuses or mishandles a newer ptxas. Empty if none is known.
  const char* targets;      // What it asks of ptxas, for each GPU that it can compile for.
  const char* gfx;
  int code_object;   // The version that it needs an outside ld.lld for, or 0 if it links by itself.
  int python_minor;  // The oldest Python 3 that it installs on, or 0 if it does not say.
};

struct RecordedJax {
  Version version;
  int cuda;
  const char* failing;  // The GPUs for which it cannot compile, whatever the ptxas.
};

#include "lib/doctor/read/records/recorded_frameworks.inc"

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_RECORDED_H_
