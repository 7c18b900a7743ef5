// PyTorch and TensorFlow, whose kernels come compiled for one CUDA or ROCm release.

#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

void JudgeTorch(Judgement& judgement) {
  const Framework& torch = judgement.framework();
  if (judgement.gpu().sm() != nullptr && torch.runtime &&
      !judgement.CheckDriverFor(*torch.runtime)) {
    return;
  }
  if (!judgement.verdict().HasNoObjection() && torch.kernels.empty()) return;
  // The judge of kernels has its libraries, unless only its metadata or an older snapshot is at
  // hand.
  if (torch.unread || torch.kernels.empty() ||
      judgement.environment().known == Environment::Known::kFrameworks) {
    judgement.CheckKernels(torch.kernels);
  }
}

void JudgeTensorflow(Judgement& judgement) {
  const Framework& tensorflow = judgement.framework();
  if (tensorflow.vendor == Vendor::kAmd) {
    return judgement.CannotJudge("opens ROCm's libraries by names that we do not know");
  }
  if (tensorflow.kernel_file.empty()) {
    return judgement.CannotJudge(
        "does not say which CUDA it is built for, or names one that we do not know");
  }
  const Version cuda = tensorflow.runtime.value_or(Version{});
  if (judgement.CheckDriverFor(cuda) && tensorflow.lacks_libdevice) {
    judgement.Fail(Code::kNoLibdevice, "finds no libdevice, without which Keras cannot train",
                   InstallLibrary("libnvvm", cuda.major));
  }
}

}  // namespace isaprobe::internal
