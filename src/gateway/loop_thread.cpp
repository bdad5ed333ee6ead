#include "gateway/loop_thread.h"

#include <future>

namespace squall::gateway {

LoopThread::LoopThread(const char* name)
    : thread_([this] {
        while (!stopping_) loop_.turn(1min);
      }) {
  pthread_setname_np(thread_.native_handle(), name);
}

LoopThread::~LoopThread() {
  post([this] { stopping_ = true; });
  thread_.join();
}

void LoopThread::call(const std::function<void()>& work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::cref(work));
  auto done = task->get_future();
  post([task] { (*task)(); });
  done.get();
}

}  // namespace squall::gateway
