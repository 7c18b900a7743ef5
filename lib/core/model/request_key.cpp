#include "lib/core/model/request_key.h"

#include <algorithm>
#include <optional>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace isaprobe::internal {

namespace {

constexpr char kCodeGeneratorDigest[] =
#include "lib/core/model/recorded_generator.inc"
    ;

template <typename Number>
std::size_t FieldHash(Number value) {
  return static_cast<std::size_t>(value);
}

std::size_t FieldHash(const std::string& text) { return std::hash<std::string>()(text); }

std::size_t FieldHash(const std::optional<bool>& flag) { return flag ? 1 + FieldHash(*flag) : 0; }

std::size_t Mixed(std::size_t hash, std::size_t more) {
  hash = (hash ^ more) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32U);
}

std::size_t FieldHash(const std::vector<std::string>& texts) {
  std::size_t hash = 0;
  for (const std::string& text : texts) hash = Mixed(hash, FieldHash(text));
  return hash;
}

std::size_t FieldHash(const std::optional<Version>& version) {
  return version
             ? Mixed(Mixed(Mixed(1, version->major), version->minor), std::max(version->patch, 0))
             : 0;
}

}  // namespace

std::size_t HashOf(const Request& request) {
  std::size_t hash = 0;
  std::apply([&](const auto&... field) { ((hash = Mixed(hash, FieldHash(field))), ...); },
             FieldsOf(request));
  return hash;
}

Math MathOf(const Request& request, Vendor vendor) {
  // nvcc's --use_fast_math implies the other three. hipcc's -ffast-math does not.
  const bool implied = request.fast_math && vendor == Vendor::kNvidia;
  return {request.unsafe_math.value_or(request.fast_math), request.flush_denormals || implied,
          request.precise_sqrt.value_or(!implied), request.precise_division.value_or(!implied),
          vendor == Vendor::kAmd && request.finite_only.value_or(request.fast_math)};
}

std::string StableHash(const std::vector<std::string>& fields) {
  // FNV-1a, because absl::Hash changes from run to run.
  absl::uint128 hash = absl::MakeUint128(0x6c62272e07bb0142, 0x62b821756295c58d);
  for (const std::string& field : fields) {
    for (const char c : absl::StrCat(field.size(), ":", field)) {
      hash = (hash ^ static_cast<unsigned char>(c)) * absl::MakeUint128(0x1000000, 0x13b);
    }
  }
  // FNV leaves the last bytes out of most digits, and callers shorten the key.
  for (int round = 0; round < 3; ++round) {
    hash = (hash ^ (hash >> 64)) * absl::MakeUint128(0x9e3779b97f4a7c15, 0xf39cc0605cedc835);
  }
  return absl::StrCat(absl::Hex(absl::Uint128High64(hash), absl::kZeroPad16),
                      absl::Hex(absl::Uint128Low64(hash), absl::kZeroPad16));
}

std::string Fingerprint(const LlvmFacts& llvm, const Plan& plan, const Request& request,
                        std::vector<std::string> tools) {
  const auto& [triple, cpu, features] = plan.llvm;
  const auto& [fast, flush_denormals, precise_sqrt, precise_division, finite_only] = plan.math;
  const Tool linker = plan.linker.value_or(Tool{});
  tools.insert(tools.end(),
               {kCodeGeneratorDigest, llvm.version.ToString(), llvm.revision + llvm.build, triple,
                cpu, features, absl::StrJoin(plan.module_flags, " ", absl::PairFormatter("=")),
                absl::StrJoin({fast, flush_denormals, precise_sqrt, precise_division, finite_only,
                               request.address_sanitizer},
                              ""),
                linker.version.ToString(), linker.build});
  return StableHash(tools);
}

}  // namespace isaprobe::internal
