#include "lib/doctor/read/snapshots/nodes.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/stream.h"

namespace isaprobe::internal {
namespace {

// UTF-16 is converted whole, so it has a limit that a UTF-8 stream does not.
constexpr std::size_t kMaxUtf16Bytes = std::size_t{64} << 20;

struct Input {
  std::string name;
  // Gives the content to the sink, a piece at a time.
  std::function<absl::Status(ByteSink)> read;
  std::string file;  // Empty unless it is one.
};

absl::Status ReadInto(const Input& input, SnapshotStream& stream) {
  std::string held;
  bool streaming = false;
  ISAPROBE_RETURN_IF_ERROR(input.read([&](absl::string_view piece) {
    if (streaming) return stream.Feed(piece);
    absl::StrAppend(&held, piece);
    streaming = held.size() >= 2 && !IsUtf16(held);
    if (streaming) return stream.Feed(std::exchange(held, ""));
    if (held.size() <= kMaxUtf16Bytes) return absl::OkStatus();
    return Refusal(
        Code::kBadSnapshot,
        absl::StrCat(Printable(input.name), " is UTF-16 and over ", kMaxUtf16Bytes, " bytes"),
        "Convert it to UTF-8");
  }));
  ISAPROBE_RETURN_IF_ERROR(stream.Feed(ToUtf8(held)));
  return stream.Finish();
}

absl::Status NoSnapshotIn(const Input& input, const SnapshotStream& stream) {
  return Refusal(Code::kBadSnapshot,
                 absl::StrCat(Printable(input.name), " holds no snapshot",
                              stream.other_lines() > 0 ? "; " : "", stream.first_other_line()),
                 {"Give the output of ", Use{Control::kTakeSnapshot}});
}

absl::StatusOr<std::vector<Input>> ListInputs(const doctor::FleetInput& given) {
  std::vector<Input> inputs;
  const auto add_file = [&](const std::string& path) {
    const bool is_stdin = path == "-";
    inputs.push_back({is_stdin ? "standard input" : path,
                      [path](ByteSink sink) { return ReadStream(path, sink); },
                      is_stdin ? "" : path});
  };
  for (const std::string& path : given.paths) {
    // A folder saves expanding ten thousand names on a command line.
    const std::vector<std::string> inside = Glob(path, "*.json");
    std::for_each(inside.rbegin(), inside.rend(), add_file);
    if (!inside.empty()) continue;
    if (Stat(path).is_folder) {
      return Refusal(Code::kCannotRead, Printable(path) + " has no *.json files",
                     "Name the snapshots one by one");
    }
    add_file(path);
  }
  for (const std::string& text : given.texts) {
    inputs.push_back({absl::StrCat("text ", &text - given.texts.data()),
                      [&text](ByteSink sink) { return sink(text); }, ""});
  }
  if (inputs.empty()) {
    return Refusal(Code::kBadUsage, "the fleet has no snapshots", "Name files of them");
  }
  return inputs;
}

// A rank that said something else and gave no snapshot, or one below the highest that is silent.
std::optional<std::string> LostRank(const std::set<std::string>& delivered,
                                    const std::set<std::string>& others) {
  const auto is_number = [](const std::string& label) { return ParseNumber(label).has_value(); };
  const bool by_number = absl::c_all_of(delivered, is_number);
  for (const std::string& label : others) {
    // Among numbered ranks, a label such as "srun" is the launcher's own.
    if (delivered.count(label) == 0 && (is_number(label) || !by_number)) return label;
  }
  for (std::size_t rank = 0; by_number && rank < delivered.size(); ++rank) {
    if (delivered.count(absl::StrCat(rank)) == 0) return absl::StrCat(rank);
  }
  return std::nullopt;
}

struct Skipped {
  std::vector<Finding> notes;
  std::optional<std::string> lost_rank;
};

absl::StatusOr<Skipped> ReadNodes(const doctor::FleetInput& input, NodeVisitor visit) {
  std::set<std::string> ranks;
  std::set<std::string> other_labels;
  std::set<std::string> failed_labels;
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Input> inputs, ListInputs(input));
  std::set<std::string> names;
  std::size_t other_lines = 0;
  std::string first_other_line;
  for (const Input& each : inputs) {
    const std::string& name = each.name;
    std::size_t count = 0;
    SnapshotStream stream(name, [&](Machine machine, absl::string_view rank) {
      ++count;
      if (!rank.empty()) ranks.emplace(rank);
      std::string node = machine.inventory.host.name.empty() ? absl::StrCat(name, "#", count)
                                                             : machine.inventory.host.name;
      if (!rank.empty() && rank != node) absl::StrAppend(&node, "[", rank, "]");
      // Containers often share a host name; then the file tells them apart.
      if (!names.insert(node).second && !each.file.empty()) {
        absl::StrAppend(&node, "@", BaseName(each.file));
      }
      visit(std::move(node), std::move(machine));
    });
    ISAPROBE_RETURN_IF_ERROR(ReadInto(each, stream));
    if (count == 0) return NoSnapshotIn(each, stream);
    if (other_lines == 0) first_other_line = stream.first_other_line();
    other_lines += stream.other_lines();
    other_labels.insert(stream.other_labels().begin(), stream.other_labels().end());
    failed_labels.insert(stream.failed_labels().begin(), stream.failed_labels().end());
  }
  Skipped skipped{{}, LostRank(ranks, other_labels)};
  for (const std::string& label : failed_labels) {
    if (ranks.count(label) == 0) skipped.lost_rank = label;
  }
  if (other_lines > 0) {
    skipped.notes.push_back(
        {Code::kFleetOtherLines,
         absl::StrCat(other_lines, " line(s) were no snapshot, first ", first_other_line),
         "Check that no rank failed"});
  }
  return skipped;
}

}  // namespace

absl::Status ForEachNode(const doctor::FleetInput& input, NodeVisitor visit) {
  const ImageScope outside("");  // Snapshots are never files of an image that is being judged.
  ISAPROBE_ASSIGN_OR_RETURN(const Skipped skipped, ReadNodes(input, visit));
  if (!skipped.lost_rank) return absl::OkStatus();
  return RefusalAs(absl::StatusCode::kUnavailable,
                   {Code::kNotExamined,
                    absl::StrCat("rank ", Printable(*skipped.lost_rank),
                                 " gave no snapshot, so the fleet cannot be judged"),
                    "Take the snapshots again, or give only those that you mean, without labels"});
}

absl::StatusOr<std::vector<Finding>> ForEachNodeThereIs(const doctor::FleetInput& input,
                                                        NodeVisitor visit) {
  ISAPROBE_ASSIGN_OR_RETURN(const Skipped skipped, ReadNodes(input, visit));
  return skipped.notes;
}

absl::Status ForEachSnapshot(const doctor::FleetInput& input, NodeVisitor visit) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Input> inputs, ListInputs(input));
  for (const Input& each : inputs) {
    bool has_one = false;
    SnapshotStream stream(each.name, [&](Machine machine, absl::string_view /*rank*/) {
      has_one = true;
      visit(each.name, std::move(machine));
    });
    ISAPROBE_RETURN_IF_ERROR(ReadInto(each, stream));
    if (!has_one) return NoSnapshotIn(each, stream);
  }
  return absl::OkStatus();
}

}  // namespace isaprobe::internal
