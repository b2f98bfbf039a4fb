// Times a peer from C, since Python's own call would take longer than some of them do.

#include <stddef.h>
#include <stdint.h>
#include <time.h>

// The peer defines it.
void call(void);

// Calls it for that long, or until `marks` is full. Returns how many readings of the clock it made.
size_t time_calls(double seconds, int64_t* marks, size_t most) {
  size_t count = 0;
  for (;; call()) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    marks[count++] = now.tv_sec * 1'000'000'000 + now.tv_nsec;
    if (count == most || (double)(marks[count - 1] - marks[0]) > seconds * 1e9) return count;
  }
}
