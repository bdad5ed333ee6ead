#pragma once

#include <string>

namespace squall::judge {

// A call of the controls that its protocol does not show to be a read.
struct LearnedWrite {
  enum class Kind { write, read, undecided };
  enum class Evidence {
    protocol,         // its verb, or a status such as 201
    new_ids,          // each reply names a new id
    acknowledgement,  // the reply says only that it was done
    same_data,        // the reply holds data, and nothing new
    undone,           // the task takes it back, as it does a lock, or it takes back another
    message,          // it goes to a queue of the worker's own broker, and may be a report
    none,
  };
  std::string call;  // as a pattern: "calendar POST /events"
  Kind kind = Kind::undecided;
  Evidence evidence = Evidence::none;
  int min = 0;  // times in one task
  int max = 0;
};

// "once", "1 to 3 times"
std::string usual_times(const LearnedWrite& write);

}  // namespace squall::judge
