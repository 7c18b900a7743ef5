#include "lib/doctor/read/snapshots/stream.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/stored_records.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMaxHeldBytes = std::size_t{64} << 20;
constexpr char kRelaunch[] =
    "If a launcher cut or mixed the lines, label them: mpirun --tag-output, or srun --label";

// Open MPI's "[1,7]<stdout>:", which it puts wherever it cuts a long line.
struct MpiTag {
  std::size_t start;
  std::size_t end;
  std::string rank;
  bool is_stdout;
};

std::optional<MpiTag> FindMpiTag(absl::string_view line) {
  constexpr std::size_t kLongestLabel = 128;
  for (std::size_t close = line.find("]<std"); close != absl::string_view::npos;
       close = line.find("]<std", close + 1)) {
    absl::string_view rest = line.substr(close);
    const bool is_stdout = absl::ConsumePrefix(&rest, "]<stdout>:");
    const std::size_t from = close > kLongestLabel ? close - kLongestLabel : 0;
    const std::size_t open = line.substr(from, close - from).rfind('[');
    if (open == absl::string_view::npos ||
        (!is_stdout && !absl::ConsumePrefix(&rest, "]<stderr>:"))) {
      continue;
    }
    const absl::string_view label = line.substr(from + open + 1, close - from - open - 1);
    // Release 5 names the job with an '@', and adds a space.
    if (absl::StrContains(label, '@')) absl::ConsumePrefix(&rest, " ");
    return MpiTag{from + open, line.size() - rest.size(),
                  std::string(label.substr(label.rfind(',') + 1)), is_stdout};
  }
  return std::nullopt;
}

// A job's own line of JSON, as opposed to a damaged snapshot.
bool IsLogRecord(absl::string_view text) {
  const JsonReader json = JsonReader::Parse(text);
  if (!json.problem().empty()) return !absl::StrContains(text, "\"schema\"");
  const std::optional<int> schema = ParseNumber(json.Lookup("schema").value_or(""));
  return !schema || (*schema == kSnapshotSchema && !json.Has("llvm") && !json.Has("packed") &&
                     !json.Has("devices"));
}

// The rank, ranks or node that a line of srun, pdsh or mpirun reports as failed.
std::optional<std::string> FailedAccordingTo(absl::string_view line) {
  constexpr std::size_t kLongestReport = 4096;
  if (line.size() > kLongestReport || absl::StrContains(line, '{')) return std::nullopt;
  // A pattern is compiled each time that it is tried, so a plain search for its mark comes first.
  constexpr std::pair<const char*, const char*> kReports[] = {
      {"srun: error: ", R"(^srun: error: \S+: tasks? ([\d,-]+): )"},
      {"srun: error: ", R"(^srun: error: Node failure on (\S+))"},
      {"srun: error: ", R"(^srun: error: Task launch .* failed on node ([^:\s]+))"},
      {"pdsh@", R"(^pdsh@\S+: ([^:\s]+): )"},
      {"noticed that process", R"(noticed that process rank (\d+) )"},
      {"Process name: ", R"(^\s*Process name: \[.*,(\d+)\])"}};
  for (const auto& [mark, pattern] : kReports) {
    if (!absl::StrContains(line, mark)) continue;
    if (std::optional<std::string> label = FirstGroup(line, pattern)) return label;
  }
  return std::nullopt;
}

// Removes and returns a leading "[7] ", " 7: " or "node7: ".
std::string TakeLabel(absl::string_view& line) {
  absl::string_view rest = absl::StripLeadingAsciiWhitespace(line);
  const bool bracketed = absl::ConsumePrefix(&rest, "[");
  std::size_t length = 0;
  while (length < rest.size() &&
         (absl::ascii_isalnum(rest[length]) || absl::StrContains("._-", rest[length]))) {
    ++length;
  }
  std::string label(rest.substr(0, length));
  rest.remove_prefix(length);
  if (label.empty() || !absl::ConsumePrefix(&rest, bracketed ? "] " : ": ")) return "";
  line = rest;
  return label;
}

}  // namespace

absl::Status SnapshotStream::Feed(absl::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    absl::StrAppend(&line_, bytes.substr(0, end));
    if (line_.size() + held_bytes_ > kMaxHeldBytes) {
      return Refusal(Code::kBadSnapshot,
                     absl::StrCat(Printable(name_), " holds more than ", kMaxHeldBytes,
                                  " bytes of unfinished lines"),
                     kRelaunch);
    }
    if (end == absl::string_view::npos) break;
    bytes.remove_prefix(end + 1);
    ISAPROBE_RETURN_IF_ERROR(Line(line_));
    line_.clear();
  }
  return absl::OkStatus();
}

absl::Status SnapshotStream::Finish() {
  ISAPROBE_RETURN_IF_ERROR(Line(std::exchange(line_, "")));
  return partials_.empty() ? absl::OkStatus()
                           : Deliver(partials_.begin()->first, partials_.begin()->second);
}

absl::Status SnapshotStream::Line(absl::string_view line) {
  ++line_number_;
  line = WithoutBom(line);
  while (absl::ConsumeSuffix(&line, "\r")) {
  }
  if (std::optional<std::string> failed = FailedAccordingTo(line)) {
    failed_labels_.insert(*std::move(failed));
  }
  std::optional<MpiTag> tag = FindMpiTag(line);
  if (!tag || absl::StrContains(line.substr(0, tag->start), '"')) {
    const std::string rank = TakeLabel(line);
    return Piece(rank, line);
  }
  while (tag) {
    line.remove_prefix(tag->end);
    std::optional<MpiTag> next = FindMpiTag(line);
    const absl::string_view piece = line.substr(0, next ? next->start : line.size());
    if (tag->is_stdout) {
      ISAPROBE_RETURN_IF_ERROR(Piece(tag->rank, piece));
    } else {
      Skip(tag->rank, piece);
    }
    tag = std::move(next);
  }
  return absl::OkStatus();
}

absl::Status SnapshotStream::Piece(const std::string& rank, absl::string_view text) {
  while (!text.empty()) {
    if (partials_.count(rank) == 0) {
      text = absl::StripLeadingAsciiWhitespace(WithoutBom(text));
      // What lies between the items of a JSON array.
      const absl::string_view item = absl::ClippedSubstr(text, text.find_first_not_of("[], \t"));
      if (item.empty()) break;
      if (item[0] == '{') text = item;
      if (!absl::StartsWith(text, "{")) {
        // Skipping it would silently drop a node.
        if (absl::StrContains(text, "\"schema\"")) {
          return Refusal(Code::kBadSnapshot,
                         absl::StrCat(Printable(name_), ":", line_number_,
                                      " has a snapshot after text that is no known label: ",
                                      Quoted(text.substr(0, 40))),
                         kRelaunch);
        }
        Skip(rank, text);
        break;
      }
      partials_[rank].line = line_number_;
    }
    Partial& partial = partials_[rank];
    const std::size_t used = partial.scanner.Scan(text);
    partial.text.append(text.data(), used + (partial.scanner.too_deep() ? 1 : 0));
    held_bytes_ += used;
    text.remove_prefix(used);
    if (partial.scanner.open() && !partial.scanner.too_deep() &&
        partial.text.size() <= kMaxJsonBytes) {
      break;
    }
    ISAPROBE_RETURN_IF_ERROR(Deliver(rank, partial));
    held_bytes_ -= partial.text.size();
    partials_.erase(rank);
  }
  return absl::OkStatus();
}

absl::Status SnapshotStream::Deliver(const std::string& rank, const Partial& partial) {
  const std::string name = absl::StrCat(name_, ":", partial.line);
  absl::StatusOr<Inventory> inventory = ReadSnapshot(partial.text, name);
  if (!inventory.ok() && !partial.scanner.open() && IsLogRecord(partial.text)) {
    Skip(rank, partial.text);
    return absl::OkStatus();
  }
  if (!inventory.ok()) {
    const Finding why = FindingOf(inventory.status());
    return Refusal(
        why.code, why.message,
        why.code == Code::kBadSnapshot ? Remedy(why.remedy, ". ", kRelaunch) : why.remedy);
  }
  ISAPROBE_ASSIGN_OR_RETURN(Machine machine, StoredMachine(*std::move(inventory), name));
  sink_(std::move(machine), rank);
  return absl::OkStatus();
}

void SnapshotStream::Skip(const std::string& rank, absl::string_view text) {
  if (absl::StripAsciiWhitespace(text).empty()) return;
  if (!rank.empty()) other_labels_.insert(rank);
  if (other_lines_++ == 0) {
    first_other_line_ = absl::StrCat(Printable(name_), ":", line_number_, ": ", Quoted(text));
  }
}

}  // namespace isaprobe::internal
