// Queues, and their events with the times of them.

#include <cmath>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "adapter.hpp"

using adapter::check;
using adapter::Gpu;
using adapter::on_gpu;
using adapter::Reply;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

namespace {

/// CUDA events to use again, since making one costs about as much as a launch.
class EventPool {
 public:
  /// It is never destroyed: libsycl releases events while the process ends.
  static EventPool& instance() {
    static auto* const pool = new EventPool;
    return *pool;
  }

  CUevent take() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) {
      CUevent event = nullptr;
      check(cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
      return event;
    }
    auto* const event = spare_.back();
    spare_.pop_back();
    return event;
  }

  void give_back(CUevent event) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(event);
  }

 private:
  std::mutex mutex_;
  std::vector<CUevent> spare_;
};

/// A point in the stream.
struct Mark {
  Mark() = default;
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark() { EventPool::instance().give_back(event); }

  void wait() const { check(cuEventSynchronize(event), "finish its work"); }
  /// A failed command is over too, and whoever waits for it hears why.
  bool is_pending() const { return cuEventQuery(event) == CUDA_ERROR_NOT_READY; }

  CUevent event = EventPool::instance().take();
  std::optional<uint64_t> time;  ///< Once a Clock has read it.
};

std::shared_ptr<Mark> mark(CUstream stream) {
  auto point = std::make_shared<Mark>();
  check(cuEventRecord(point->event, stream), "record an event");
  return point;
}

/// CUDA gives only the milliseconds between two events, as a float, which after a minute is coarser
/// than a short kernel. So each mark is measured from the one that was read last, and two that are
/// read in a row differ by just what CUDA says.
class Clock {
 public:
  static Clock& instance() {
    static auto* const clock = new Clock;
    return *clock;
  }

  uint64_t time_of(const std::shared_ptr<Mark>& point) {
    point->wait();
    const std::scoped_lock lock(mutex_);
    now_ = point->time ? *point->time : last_ ? now_ + since_last(*point) : adapter::host_time();
    point->time = now_;
    last_ = point;
    return now_;
  }

 private:
  /// It wraps around for an earlier mark, and the sum wraps back.
  uint64_t since_last(const Mark& point) const {
    float milliseconds = 0;
    check(cuEventElapsedTime(&milliseconds, last_->event, point.event), "read an event");
    return static_cast<uint64_t>(std::llround(double{milliseconds} * 1e6));
  }

  std::mutex mutex_;
  std::shared_ptr<Mark> last_;
  uint64_t now_ = 0;  ///< The time of `last_`.
};

/// The end of the stream. A mark costs the GPU microseconds, so commands that follow each other
/// with no pause share the one between them.
struct Tail {
  static Tail& instance() {
    static auto* const tail = new Tail;
    return *tail;
  }

  std::shared_ptr<Mark> start_of_next(CUstream stream) const {
    return last && last->is_pending() ? last : mark(stream);
  }

  std::mutex mutex;
  std::shared_ptr<Mark> last;  ///< Null if a command came after it.
};

}  // namespace

struct ur_queue_handle_t_ : adapter::Counted {
  bool is_profiled = false;
};

struct ur_event_handle_t_ : adapter::Counted {
  uint64_t submitted = adapter::host_time();
  std::shared_ptr<Mark> start;  ///< Null unless it is profiled.
  std::shared_ptr<Mark> end;
};

namespace {

/// A command that does nothing starts as it ends.
ur_result_t enqueue_marker(ur_event_handle_t* event) {
  if (event == nullptr) return UR_RESULT_SUCCESS;
  return on_gpu([&](const Gpu& gpu) {
    auto marker = std::make_unique<ur_event_handle_t_>();
    marker->start = marker->end = mark(gpu.stream);
    *event = marker.release();
  });
}

}  // namespace

ur_result_t adapter::enqueue(ur_queue_handle_t queue, ur_event_handle_t* event,
                             const std::function<void(CUstream)>& command) noexcept {
  return on_gpu([&](const Gpu& gpu) {
    Tail& tail = Tail::instance();
    const std::scoped_lock lock(tail.mutex);
    auto made = std::make_unique<ur_event_handle_t_>();
    if (event != nullptr && queue->is_profiled) made->start = tail.start_of_next(gpu.stream);
    tail.last.reset();
    command(gpu.stream);
    if (event == nullptr) return;
    made->end = tail.last = mark(gpu.stream);
    *event = made.release();
  });
}

ur_result_t urQueueCreate(ur_context_handle_t, ur_device_handle_t,
                          const ur_queue_properties_t* properties, ur_queue_handle_t* queue) {
  return on_gpu([&](const Gpu&) {
    *queue = new ur_queue_handle_t_;
    (*queue)->is_profiled =
        properties != nullptr && (properties->flags & UR_QUEUE_FLAG_PROFILING_ENABLE) != 0;
  });
}

ur_result_t urQueueRetain(ur_queue_handle_t queue) { return adapter::retain(queue); }
ur_result_t urQueueRelease(ur_queue_handle_t queue) { return adapter::release(queue); }
ur_result_t urQueueFlush(ur_queue_handle_t) { return UR_RESULT_SUCCESS; }

ur_result_t urQueueFinish(ur_queue_handle_t) {
  return on_gpu([](const Gpu& gpu) { check(cuStreamSynchronize(gpu.stream), "finish its work"); });
}

ur_result_t urEnqueueEventsWait(ur_queue_handle_t, uint32_t, const ur_event_handle_t*,
                                ur_event_handle_t* event) {
  return enqueue_marker(event);
}

ur_result_t urEnqueueEventsWaitWithBarrier(ur_queue_handle_t, uint32_t, const ur_event_handle_t*,
                                           ur_event_handle_t* event) {
  return enqueue_marker(event);
}

ur_result_t urEnqueueEventsWaitWithBarrierExt(ur_queue_handle_t,
                                              const ur_exp_enqueue_ext_properties_t*, uint32_t,
                                              const ur_event_handle_t*, ur_event_handle_t* event) {
  return enqueue_marker(event);
}

ur_result_t urEnqueueTimestampRecordingExp(ur_queue_handle_t queue, bool is_blocking, uint32_t,
                                           const ur_event_handle_t*, ur_event_handle_t* event) {
  const ur_result_t result = enqueue_marker(event);
  return is_blocking && result == UR_RESULT_SUCCESS ? urQueueFinish(queue) : result;
}

ur_result_t urEventRetain(ur_event_handle_t event) { return adapter::retain(event); }
ur_result_t urEventRelease(ur_event_handle_t event) { return adapter::release(event); }

ur_result_t urEventWait(uint32_t count, const ur_event_handle_t* events) {
  return on_gpu([&](const Gpu&) {
    for (const auto* event : std::span(events, count)) event->end->wait();
  });
}

ur_result_t urEventGetInfo(ur_event_handle_t event, ur_event_info_t question, size_t room,
                           void* value, size_t* size) {
  return on_gpu([&](const Gpu&) {
    if (question != UR_EVENT_INFO_COMMAND_EXECUTION_STATUS) Reply::unknown();
    Reply{room, value,
          size}(event->end->is_pending() ? UR_EVENT_STATUS_SUBMITTED : UR_EVENT_STATUS_COMPLETE);
  });
}

ur_result_t urEventGetProfilingInfo(ur_event_handle_t event, ur_profiling_info_t question,
                                    size_t room, void* value, size_t* size) {
  return on_gpu([&](const Gpu&) {
    if (!event->start) throw adapter::Failure{UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE};
    const Reply reply(room, value, size);
    if (question == UR_PROFILING_INFO_COMMAND_QUEUED ||
        question == UR_PROFILING_INFO_COMMAND_SUBMIT)
      return reply(event->submitted);
    reply(Clock::instance().time_of(question == UR_PROFILING_INFO_COMMAND_START ? event->start
                                                                                : event->end));
  });
}
