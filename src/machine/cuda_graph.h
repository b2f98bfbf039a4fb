#pragma once

#include <memory>

namespace pjrun {

/// Work that was recorded from a stream, and can be launched any number of times.
class CudaGraph {
 public:
  /// From its start, the work that is put on the stream is recorded in place of being done.
  class Capture {
   public:
    explicit Capture(void* stream);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

    /// Gives the stream back, even if it throws.
    CudaGraph finish();

   private:
    void* stream_;
  };

  void launch(void* stream) const;

 private:
  std::shared_ptr<void> executable_;
};

}  // namespace pjrun
