// Nearly every ptxas has an advisory, so by default they share one line.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_QUIET_NOTES_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_QUIET_NOTES_H_

#include <vector>

#include "isaprobe/plan.h"

namespace isaprobe::internal {

// `notes`, with that line in place of the first advisory and without the others.
std::vector<Note> QuietNotes(const std::vector<Note>& notes);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_QUIET_NOTES_H_
