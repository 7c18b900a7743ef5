// Many machines at once: which of them are alike.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_GROUPS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_GROUPS_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// What people are shown of a node.
std::map<std::string, std::string> FactsOf(const JudgedMachine& result);

// Keeps one Machine for each kind of node, so memory grows with the kinds.
class NodeGroups {
 public:
  void Add(std::string node, Machine machine);
  doctor::Fleet Summarize(Audience audience) const;

 private:
  struct Kind {
    JudgedMachine result;
    std::map<std::string, std::string> facts;
    std::vector<std::string> nodes;
    std::size_t first_seen = 0;
  };
  std::map<std::string, Kind> kinds_;  // By IdentityOf().
  std::size_t nodes_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_GROUPS_H_
