// The GPU code that a compiled file holds.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTENTS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTENTS_H_

#include <string>

#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

struct Contents {
  Containers loaded;
  Containers linked_from;  // The inputs of a device link, which a driver links anew if it must.
  Containers stubs;        // What a device link leaves when there are no kernels to link.
  Containers hidden;       // Found among other data, where only the library knows its use.
  std::string elsewhere;   // Where there is more code that we cannot read, if anywhere.
  bool is_loose = false;   // The file is GPU code alone, with none for the host.

  bool empty() const {
    return loaded.empty() && stubs.empty() && hidden.empty() && elsewhere.empty();
  }
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTENTS_H_
