#include "process/stand_in.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/environment.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"
#include "process/local_socket.h"
#include "process/proc.h"

namespace squall::process {
namespace {

// No dependency has either name.
constexpr std::string_view hello_of_a_server = "?";
constexpr std::string_view hello_of_another = "-";

constexpr std::string_view stand_in_prefix = "/stand-in-that-";

std::string socket_name_of(pid_t run) { return fmt::format("squall-stdio-{}", run); }

Fd find_run() {
  for (auto ancestor = getppid(); ancestor > 0; ancestor = parent_of_process(ancestor)) {
    auto control = connect_locally(socket_name_of(ancestor));
    if (control && peer_of(control.get()).pid == ancestor) return control;
  }
  return {};
}

// Sends the run one end of three socket pairs. Returns the other ends, in the order of Hello.
std::array<Fd, 3> say_hello(int control, const std::string& name) {
  std::array<Fd, 3> ours, theirs;
  std::vector<int> sent(theirs.size());
  for (std::size_t i = 0; i < sent.size(); ++i) {
    std::array<int, 2> pair{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0)
      throw RunError("cannot reach the run: " + system_reason());
    ours[i] = Fd(pair[0]);
    theirs[i] = Fd(sent[i] = pair[1]);
    fcntl(sent[i], F_SETFL, O_NONBLOCK);
  }
  send_packet(control, name, sent);
  return ours;
}

std::optional<Server> await_start(int control) {
  const auto order = receive_packet(control, limits::command_bytes).text;
  if (order.empty()) return std::nullopt;
  const auto words = split(order, '\0');
  return Server{{words.begin() + 3, words.end()},
                std::string(words[0]),
                std::string(words[1]),
                std::string(words[2])};
}

void copy_all(int from, int to) {
  // The client may have made its pipes non-blocking.
  for (const int fd : {from, to}) fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
  std::vector<char> buffer(limits::read_bytes);
  for (ssize_t size = 0; (size = read(from, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t done = 0, more = 0; done < size; done += more) {
      more = write(to, buffer.data() + done, static_cast<std::size_t>(size - done));
      if (more < 0) return;
    }
  }
}

[[noreturn]] void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

pid_t start_server(const Server& server, const std::vector<std::string>& extra, int input,
                   int output) {
  const pid_t child = fork();
  if (child < 0) throw RunError("cannot start the server: " + system_reason());
  if (child > 0) {
    setpgid(child, child);
    return child;
  }
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  become(server, extra);
}

// Looks at what the client has sent, and leaves it unread.
bool is_greeted_as_a_server() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (poll(&input, 1, limits::first_message_wait.count()) != 1) return false;
  std::string first(limits::kib, '\0');
  std::array<int, 2> copy{};
  if (recv(STDIN_FILENO, first.data(), first.size(), MSG_PEEK | MSG_DONTWAIT) < 0 &&
      (pipe2(copy.data(), O_CLOEXEC) != 0 ||
       tee(STDIN_FILENO, copy[1], first.size(), SPLICE_F_NONBLOCK) <= 0 ||
       read(copy[0], first.data(), first.size()) <= 0))
    return false;
  return first.starts_with('{') && contains(first, R"("method")") &&
         (contains(first, R"("jsonrpc")") || contains(first, R"("protocolVersion")"));
}

}  // namespace

constexpr std::string_view words(StandIns::Part /*unused*/) {
  return "fails hangs dies serves may-serve";
}

std::string StandIns::program_that(Part part) {
  if (!folder_) folder_.emplace();
  auto path = fmt::format("{}{}{}", folder_->path(), stand_in_prefix, word(part));
  if (symlink(proc_link("/proc/self/exe").c_str(), path.c_str()) != 0 && errno != EEXIST)
    throw RunError("cannot write in {}: {}", printable(ScratchFolder::parent()), system_reason());
  return path;
}

bool StandIns::is_one(std::string_view program) { return contains(program, stand_in_prefix); }

void play_part_if_stand_in(const std::vector<std::string>& arguments) {
  using Part = StandIns::Part;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::string_view path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const auto at = path.rfind(stand_in_prefix);
  const auto part =
      at == npos ? std::nullopt : from_word<Part>(path.substr(at + stand_in_prefix.size()));
  if (!part) return;
  if (part == Part::dies) die_of(SIGKILL);
  while (part == Part::hangs) pause();
  if (part == Part::fails) {
    fmt::print(stderr, "{}: the command failed\n", arguments.at(0));
    _exit(1);
  }
  const bool serves = part == Part::serves || is_greeted_as_a_server();
  stand_in(std::string(serves ? hello_of_a_server : hello_of_another), {});
  become({arguments, "."}, {});
}

void become(Server server, const std::vector<std::string>& extra_arguments) {
  auto& arguments = server.arguments;
  if (!extra_arguments.empty() && arguments.size() == 3 && arguments[0] == "/bin/sh" &&
      arguments[1] == "-c")
    arguments = {"/bin/sh", "-c", std::string(trim(arguments[2])) + R"( "$@")", "sh"};
  arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  // squall ignores these, and a program inherits that.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  if (const auto given = environment_variable("LD_PRELOAD"); !contains(given, server.preload))
    setenv("LD_PRELOAD", (server.preload + (given.empty() ? "" : ":" + given)).c_str(), 1);
  if (chdir(server.folder.c_str()) == 0)
    execvp(server.program.empty() ? pointers[0] : server.program.c_str(), pointers.data());
  throw RunError("cannot start {}: {}", printable(arguments[0]), system_reason());
}

void stand_in(const std::string& name, const std::vector<std::string>& extra_arguments) {
  const auto control = find_run();
  if (!control) return;
  auto [relay, input, output] = say_hello(control.get(), name);
  const auto server = await_start(control.get());
  if (!server) return;
  if (name == hello_of_another) become(*server, {});
  const pid_t child = start_server(*server, extra_arguments, input.get(), output.get());
  input.close();
  output.close();
  std::thread([fd = relay.get()] {
    copy_all(STDIN_FILENO, fd);
    shutdown(fd, SHUT_WR);
  }).detach();
  std::thread([fd = control.get(), child] {
    if (char order = 0; recv(fd, &order, 1, 0) != 1) return;
    kill(-child, SIGKILL);
    die_of(SIGKILL);
  }).detach();
  copy_all(relay.get(), STDOUT_FILENO);
  close(STDOUT_FILENO);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

Fd listen_for_stand_ins() {
  auto listener = listen_locally(socket_name_of(getpid()));
  if (!listener) throw RunError("cannot listen for `squall stdio`: " + system_reason());
  return listener;
}

std::optional<Hello> read_hello(int control) {
  if (peer_of(control).uid != geteuid()) return std::nullopt;
  auto [name, ends] = receive_packet(control, limits::name_bytes, MSG_DONTWAIT);
  if (name.empty() || ends.size() != 3) return std::nullopt;
  const bool has_name = name != hello_of_a_server && name != hello_of_another;
  return Hello{peer_of(control).pid, has_name ? name : "", name != hello_of_another,
               std::move(ends[0]),   std::move(ends[1]),   std::move(ends[2])};
}

void order_start(int control, const Server& server) {
  send_packet(control, server.folder + '\0' + server.program + '\0' + server.preload + '\0' +
                           join(server.arguments, {"\0", 1}));
}

void order_kill(int control) { send_packet(control, "!"); }

}  // namespace squall::process
