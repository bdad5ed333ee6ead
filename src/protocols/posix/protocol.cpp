#include "protocols/protocol.h"

// What an agent asks of its own machine. Nothing is relayed: the runner sees the system calls.
namespace squall::protocols {

extern const Protocol commands_protocol{
    .name = "commands",
    .description = "The programs that the agent starts. It has no upstream.",
    .runs_commands = true,
};

extern const Protocol files_protocol{
    .name = "files",
    .description = "The files that the agent writes in its workspace. It has no upstream.",
    .writes_files = true,
};

}  // namespace squall::protocols
