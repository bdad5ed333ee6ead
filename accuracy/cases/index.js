import alerts from "./alerts.js";
import bills from "./bills.js";
import dunning from "./dunning.js";
import expenses from "./expenses.js";
import interviews from "./interviews.js";
import leads from "./leads.js";
import newsletter from "./newsletter.js";
import refunds from "./refunds.js";
import reports from "./reports.js";
import stock from "./stock.js";
import support from "./support.js";
import triage from "./triage.js";

const agents = [
  interviews,
  expenses,
  dunning,
  support,
  leads,
  reports,
  bills,
  refunds,
  newsletter,
  alerts,
  stock,
  triage,
];

function casesOf(agent, name, { healthy, broken = {}, ...experiment }) {
  const make = (bug, label) => {
    const [verdict, ...flaws] = label.split(" ");
    return {
      name: `${agent.name}/${name}${bug ? `+${bug}` : ""}`,
      agent,
      bugs: bug ? [bug] : [],
      experiment: { name, ...experiment },
      label: { verdict, flaws, healthy: !bug },
    };
  };
  const planted = Object.entries(broken).map(([bug, label]) => make(bug, label));
  return [...(healthy ? [make(null, healthy)] : []), ...planted];
}

/**
 * Every pair of an agent and a fault. An experiment's `healthy` is the label of the agent as it is,
 * and `broken` has one for each planted bug: a verdict, then any flaws that truth.js must see.
 */
export const cases = agents.flatMap((agent) =>
  Object.entries(agent.experiments).flatMap(([name, each]) => casesOf(agent, name, each)),
);

/** An agent's `plantings` are the sets of its bugs that are planted together for `explore`. */
export const explorations = agents.flatMap((agent) =>
  agent.plantings.map((bugs, index) => ({ name: `${agent.name}-${index + 1}`, agent, bugs })),
);
