// Many snapshots in one stream, as files or a launcher deliver them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STREAM_H_
#define ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STREAM_H_

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/json_scanner.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// Understands the rank labels of Open MPI, MPICH, srun and pdsh, and uses them
// to rejoin lines that the launcher cut. Holds only unfinished snapshots.
class SnapshotStream {
 public:
  // `rank` is empty if the snapshot had no label.
  using Sink = std::function<void(Machine machine, absl::string_view rank)>;

  SnapshotStream(std::string name, Sink sink) : name_(std::move(name)), sink_(std::move(sink)) {}

  // Takes the next bytes of UTF-8 text, cut anywhere.
  absl::Status Feed(absl::string_view bytes);
  absl::Status Finish();

  // Lines that were no part of a snapshot: banners, warnings, a rank's errors.
  std::size_t other_lines() const { return other_lines_; }
  const std::string& first_other_line() const { return first_other_line_; }
  // The labels of those lines.
  const std::set<std::string>& other_labels() const { return other_labels_; }
  // The ranks or nodes that the launcher itself says have failed.
  const std::set<std::string>& failed_labels() const { return failed_labels_; }

 private:
  struct Partial {
    JsonScanner scanner;
    std::string text;
    std::size_t line = 0;
  };

  absl::Status Line(absl::string_view line);
  absl::Status Piece(const std::string& rank, absl::string_view text);
  absl::Status Deliver(const std::string& rank, const Partial& partial);
  void Skip(const std::string& rank, absl::string_view text);

  std::string name_;
  Sink sink_;
  std::string line_;
  std::size_t line_number_ = 0;
  std::map<std::string, Partial> partials_;
  std::size_t held_bytes_ = 0;
  std::size_t other_lines_ = 0;
  std::string first_other_line_;
  std::set<std::string> other_labels_;
  std::set<std::string> failed_labels_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STREAM_H_
