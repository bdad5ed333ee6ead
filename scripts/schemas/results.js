// The schema of what --json writes. Every member is always there, and a later release may add more.

const ref = (name) => ({ $ref: `#/definitions/${name}` });
const typed = (type) => (description) => ({ description, type });
const [text, integer, number, boolean] = ["string", "integer", "number", "boolean"].map(typed);
const word = (words, description) => ({ description, enum: words.split(" ") });
const one = (name, description) => ({ description, allOf: [ref(name)] });
const list = (items, description) => ({ description, type: "array", items });
const many = (name, description) => list(ref(name), description);
const texts = (description) => list({ type: "string" }, description);
const integers = (description) => list({ type: "integer" }, description);
const orNull = ({ description, ...schema }) => ({ description, anyOf: [schema, { type: "null" }] });
const object = (description, properties) => ({
  description,
  type: "object",
  required: Object.keys(properties),
  properties,
});

const version = { description: "The version of this format.", const: 1 };
const seed = integer("Decides every random choice of the faults.");
const run = text("The run's id.");
const started = text("When the run began, in UTC: 2030-03-31T09:00:00Z.");
const by = text("Who ran it.");
const commit = text("The agent's commit; empty outside a git checkout.");
const name = text("The experiment's name.");
const question = text("What the experiment is meant to answer.");
const fingerprint = text("A digest of what the experiment tests.");
const faults = texts("What is broken, in words.");
const notes = texts("What else needs attention.");
const dependency = text("The dependency's name.");
const variant = orNull(text("The mutation, under a corrupt fault."));
const trials = integer("Trials for each variant.");
const deadline = integer("The task's deadline.");
const began = integer("The first attempt, from the task's start.");
const ownLimit = orNull(integer("When the agent ended a task with a call still running."));
const visibility = orNull(integer("When the queue delivered a task again, with a call running."));
const acceptance = {
  by: text("Who answers for it."),
  reason: text("Why it can stay as it is."),
  until: text("Its last day in UTC: 2030-03-31."),
};
const fixes = orNull(object("The failing run that is now fixed.", { run, commit }));

const judged = {
  verdict: word("recovered degraded inconclusive lost hung corrupted", "What became of a task."),
  status: word("passed fixed accepted inconclusive open", "Where an experiment stands."),
  finding: object("A named cause.", {
    id: text("Its name, such as retry-unbounded."),
    severity: word("warning error", "An error keeps the experiment open."),
    dependency: orNull(dependency),
    summary: text("What happened."),
    fix: text("What to change."),
    evidence: integers("The seq of events in the history."),
    count: integer("Tasks that showed it; the summary is the first one's."),
  }),
  mark: object("Something that happened to a task.", {
    kind: word("call delivery queue warning success failure crash deadline", "What it is."),
    at_us: integer("When, from the task's start."),
    until_us: integer("The end of a call, or of the last of its repeats."),
    lane: text("A dependency, or agent."),
    what: text("The call, the exit or the line of output."),
    outcome: text("Of a call: 201, reset, no reply."),
    count: integer("Repeats that are folded into this mark."),
    gap_us: integer("The typical wait between them."),
    first_gap_us: integer("The first of those waits."),
    last_gap_us: integer("The last of those waits."),
    faulted: boolean("The fault touched the call."),
    failed: boolean("The call failed."),
    retry: boolean("The call repeats one that failed."),
    effect: boolean("It is a declared effect, and the upstream carried it out."),
  }),
  task: object("One unit of the agent's work.", {
    id: text("The task's id."),
    group: word("control treatment aftermath", "Without the fault, with it, or after it."),
    variant,
    verdict: one("verdict", "What became of it."),
    reason: text("Why, in a sentence."),
    duration_ms: integer("How long it took."),
    faults_fired: integer("How often a fault acted on it."),
    trial: integer("Tasks of one trial share an agent process and this number."),
    sent_ms: integer("When it was sent, from the first task of its trial."),
    taken_up_ms: orNull(integer("From sending to its delivery or answer; null if never.")),
    calls: integer("Calls that it made."),
    tokens: integer("Tokens that the model reported."),
    uncounted: integer("Calls that the model took up, and whose tokens it never reported."),
    not_understood: integer("Calls that did not fit their dependency's protocol."),
    live: boolean("It is a user's task on the gateway, and no canary."),
    findings: many("finding", "What it showed."),
    marks: many("mark", "Its timeline; kept for the first control and the worst treated tasks."),
    story: many("mark", "The same, with repeats folded."),
    fault_from_us: orNull(integer("The fault's first firing, from the task's start.")),
    fault_until_us: orNull(integer("The fault's last firing.")),
    output: texts("The agent's last lines, redacted."),
  }),
  group: object("The tasks of one group.", {
    tasks: integer("How many there were."),
    judged: integer("Those that are not inconclusive."),
    bad: integer("Those that are hung, lost or corrupted."),
    bad_low: number("The low end of the 95% Wilson interval of bad / judged."),
    bad_high: number("Its high end."),
    p50_ms: integer("The median duration."),
    p95_ms: integer("The 95th percentile."),
    p99_ms: integer("The 99th percentile."),
    calls_per_task: number("The mean number of calls."),
    tokens_per_task: number("The mean number of tokens."),
  }),
  experiment: object("What one experiment came to.", {
    name,
    question,
    fingerprint,
    verdict: one("verdict", "That of the worst treated task."),
    reason: text("Why, in a sentence."),
    advice: text("What would make an inconclusive experiment conclusive."),
    status: one("status", "Where it stands after this run."),
    expect: many("verdict", "The verdicts that pass."),
    faults,
    faults_fired: integer("How often a fault acted."),
    deadline_ms: deadline,
    objective_ms: orNull(integer("A slower task is degraded.")),
    under_load: boolean("It has a load."),
    incomplete: boolean("The history has a gap."),
    seed,
    trials,
    findings: many("finding", "Those of all its tasks, errors first."),
    tasks: many("task", "Its tasks, of every group."),
    comparison: orNull(
      object("Control against treatment, under load and on the gateway.", {
        control: one("group", "The tasks without the fault."),
        treatment: one("group", "The tasks with it."),
        note: text("Says so where there are too few tasks to tell the groups apart."),
      }),
    ),
    stopped_by: text("On the gateway: why the experiment ended."),
    timings: one("timings", "What it showed of the agent's timeouts."),
    definition: text("From explore: its lines for an experiment file."),
    acceptance: orNull(object("The acceptance that covers it.", acceptance)),
    fixes,
    held_open: orNull(
      object("The earlier failure that keeps it open, where this run did not fail.", {
        run,
        commit,
        status: one("status", "What this run alone came to."),
      }),
    ),
    notes,
    file: text("The experiment file, from the project's folder."),
    committed: orNull(boolean("git had the experiment as it ran; null if that is not known.")),
    variables: texts("What variables made of its keys: fault.count=5. Text stands as a digest."),
    settled_us: integer("From the run's start to this result, which decides the order of runs."),
  }),
};

const timeouts = {
  timings: object("How long the agent waits, and how often it tries.", {
    calls: list(
      object("The attempts at one call that was kept waiting, or kept failing.", {
        dependency,
        call: text("The call: POST /events."),
        held: boolean("It got no answer in good time; else it got failures."),
        attempts: integer("How often it was tried."),
        gave_up: boolean("Else there might have been more attempts."),
        timeout_ms: orNull(integer("After which the agent dropped an attempt.")),
        declared_ms: orNull(integer("The timeout that its SDK names in a header.")),
        longest_ms: integer("The longest attempt."),
        waits_ms: integers("The first few waits between attempts."),
        began_ms: began,
        total_ms: integer("From then to the end of the attempts, or of the watch."),
        deadline_ms: deadline,
      }),
      "The most telling attempts for each call.",
    ),
    own_limit_ms: ownLimit,
    visibility_ms: visibility,
    undisturbed_ms: orNull(integer("The longest that a queue with acks delivered nothing again.")),
  }),
  timeoutMap: object("The agent's timeouts, set against each other.", {
    deadline_ms: deadline,
    own_limit_ms: ownLimit,
    visibility_ms: visibility,
    visibility_at_least: boolean("visibility_ms is a lower bound."),
    dependencies: list(
      object("One dependency's timeout and retries.", {
        dependency,
        call: text("The call that was measured."),
        timeout_ms: orNull(integer("Of one attempt; null if no call was kept waiting.")),
        timeout_at_least: boolean("timeout_ms is a lower bound."),
        timeout_declared: boolean("It was not waited for, but named by the SDK."),
        attempts: integer("How often the call is tried."),
        attempts_at_least: boolean("attempts is a lower bound."),
        backoff_ms: integers("The waits between attempts."),
        began_ms: began,
        worst_case_ms: integer("All attempts and waits together."),
        worst_case_at_least: boolean("worst_case_ms is a lower bound."),
        deadline_ms: integer("That of the experiment that measured it."),
      }),
      "One row for each dependency.",
    ),
    contradictions: texts("Limits that do not fit each other, in sentences."),
  }),
};

const explored = {
  cell: object("One fault on one call.", {
    fault: text("The column."),
    group: text("The group of columns: calls, answers or task."),
    state: word("passed failed inconclusive unfired skipped untried", "How far it got."),
    verdict: orNull(one("verdict", "Null where it was not judged.")),
    experiment: text("The experiment that reports it; failures with one cause share it."),
    note: text("What happened, or why it was skipped."),
  }),
  exploration: object("What squall explore adds.", {
    trials: integer("Starts of the agent: controls, cases, shrinking and reruns."),
    single_faults: integer("The faults that fit the control's calls and the task."),
    exhaustive_trials: integer("The trials that each of them and each pair would take."),
    writes: integer("Real writes made."),
    most_writes: integer("Real writes announced."),
    jobs: integer("Trials at once."),
    took_ms: integer("How long it took."),
    budget_ms: integer("How long it was allowed."),
    stopped_by: text("Why it ended early; empty where every case was settled."),
    notes,
    grid: list(
      object("One call.", {
        call: text("The call: model POST /chat/completions #3."),
        under: text("The fault that revealed it; empty for the control's calls."),
        cells: many("cell", "The faults that fit it."),
      }),
      "Every call against every fault.",
    ),
    timings: one("timings", "Of all trials, also those that no experiment reports."),
  }),
};

const recorded = {
  outcome: object("One run of one experiment.", {
    run,
    started,
    by,
    commit,
    fingerprint,
    seed,
    trials,
    verdict: one("verdict", "Its verdict."),
    status: one("status", "The status that it had then."),
  }),
  standing: object("Where one experiment stands.", {
    name,
    question,
    fingerprint,
    verdict: orNull(one("verdict", "Null if it has not run as it is written now.")),
    status: orNull(one("status", "Null if it has not run as it is written now.")),
    since: orNull(text("Since when it has had that status, in UTC.")),
    failures: list(
      object("What failed in one variant.", {
        variant,
        verdict: one("verdict", "Its verdict."),
        findings: texts("The ids of its error findings."),
      }),
      "What keeps it open, or is accepted.",
    ),
    acceptance: orNull(
      object("Its acceptance.", { ...acceptance, lapsed: boolean("Its last day has passed.") }),
    ),
    last_run: orNull(one("outcome", "Its last run.")),
    failing_run: orNull(one("outcome", "The run that a rerun replays.")),
    fixes,
    changed_while_open: orNull(one("outcome", "A failing run of another version of it.")),
    removed: boolean("It has left the experiment file."),
    retirement: orNull(
      object("Of a removed experiment that was retired, which then has no status.", {
        by: acceptance.by,
        reason: text("Why its failure no longer matters."),
        at: text("When, in UTC."),
      }),
    ),
    notes,
  }),
};

const documents = {
  result: object("What run, explore, judge and arm --wait write.", {
    version,
    run,
    seed,
    history: text("The path of the run's history."),
    started,
    by,
    commit,
    experiments: many("experiment", "In the order in which they ran."),
    exploration: orNull(one("exploration", "Null unless the run is an exploration.")),
    removed: list(
      object("An experiment that was deleted or renamed while it was open.", {
        name,
        question,
        verdict: one("verdict", "That of the run that failed."),
        run: text("The run that failed."),
        commit,
        note: text("Why the failure stands, and the ways out."),
      }),
      "Failures that keep the exit code at 1, though their experiments did not run.",
    ),
    unfinished: boolean("It was stored on the way: squall is still running it, or was killed."),
    timeout_map: orNull(one("timeoutMap", "Null where nothing was measured.")),
  }),
  arming: object("What arm writes when it does not wait.", {
    experiment: name,
    question,
    run: text("The run's id; empty for a dry run."),
    seed,
    faults,
    reach: text("The tasks that it may touch, in words."),
    stops: texts("What will stop it."),
    replicas: texts("The replicas that it is armed on; none outside a fleet."),
    dependencies: list(
      object("One dependency of the gateway.", {
        name: dependency,
        listen: text("squall's address."),
        upstream: text("The real one's."),
        calls: integer("Calls carried so far."),
        examined: integer("HTTP calls that were searched for a task's key."),
        keyed_share: orNull(number("The share of those that had one.")),
      }),
      "What the gateway carries.",
    ),
  }),
  standings: object("What status writes.", {
    version,
    today: text("The day in UTC on which acceptances were weighed."),
    experiments: many("standing", "Those of the file, then those that left it with a failure."),
    notes,
  }),
};

export default {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "squall results",
  description: "What --json writes. Times are in the unit that ends their name: _ms or _us.",
  anyOf: Object.keys(documents).map(ref),
  definitions: { ...documents, ...judged, ...timeouts, ...explored, ...recorded },
};
