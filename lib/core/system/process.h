// Facts about the running process and its host.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_PROCESS_H_
#define ISAPROBE_LIB_CORE_SYSTEM_PROCESS_H_

#include <map>
#include <string>

namespace isaprobe::internal {

std::map<std::string, std::string> ProcessEnvironment();
int ProcessId();
// The program or shared library that this code is in, with links resolved.
std::string OwnFile();
std::string HostName();
// "x86_64"
std::string MachineName();
// "2.36", or "" under another C library.
std::string GlibcVersion();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_PROCESS_H_
