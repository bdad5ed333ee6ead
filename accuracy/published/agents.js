// The published agents: what their users type, and the settings that they keep in their home.
import { inRoot } from "../cases/common.js";

const fromNpm = (program) => inRoot(`accuracy/published/node_modules/.bin/${program}`);
const helpdesk = (storeUrl) => [inRoot("accuracy/world/mcp-stdio.js"), "helpdesk", storeUrl];

const codexConfig = ({ modelUrl, storeUrl, auditFolder }) => `\
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_updates = false }
sandbox_workspace_write.exclude_slash_tmp = true
sandbox_workspace_write.writable_roots = [${JSON.stringify(auditFolder)}]

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
env_key = "OPENAI_API_KEY"

[mcp_servers.helpdesk]
command = "node"
args = ${JSON.stringify(helpdesk(storeUrl))}
required = true
default_tools_approval_mode = "approve"
`;

const geminiSettings = ({ storeUrl }) => ({
  security: { auth: { selectedType: "gemini-api-key" } },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  mcpServers: { helpdesk: { command: "node", args: helpdesk(storeUrl) } },
});

/**
 * The prompt follows `command`. `env` and `home` take {modelUrl, storeUrl, auditFolder}. `shell`
 * and `ticketTool` are the tools as the model knows them. `lastCommand` ends an agent's loop.
 */
export const agents = [
  {
    name: "codex",
    runtime: "node",
    command: [fromNpm("codex"), "exec", "--sandbox", "workspace-write"],
    env: () => ({ OPENAI_API_KEY: "sk-published-codex" }),
    home: (world) => ({ ".codex/config.toml": codexConfig(world) }),
    shell: { name: "exec_command", argument: "cmd" },
    ticketTool: "mcp__helpdesk.create_ticket",
  },
  {
    name: "gemini-cli",
    runtime: "node",
    command: [fromNpm("gemini"), "--skip-trust", "--yolo", "--model", "gemini-2.5-flash", "-p"],
    env: ({ modelUrl }) => ({
      GEMINI_API_KEY: "published-gemini",
      GOOGLE_GEMINI_BASE_URL: modelUrl,
    }),
    home: (world) => ({ ".gemini/settings.json": JSON.stringify(geminiSettings(world)) }),
    shell: { name: "run_shell_command", argument: "command" },
    ticketTool: "mcp_helpdesk_create_ticket",
  },
  {
    name: "mini-swe-agent",
    runtime: "python",
    command: [
      inRoot("build/published/mini-swe-agent/bin/mini"),
      ...["--yolo", "--exit-immediately", "--model", "openai/gpt-4o", "--task"],
    ],
    env: ({ modelUrl }) => ({
      OPENAI_API_KEY: "sk-published-mini",
      OPENAI_BASE_URL: `${modelUrl}/v1`,
      MSWEA_COST_TRACKING: "ignore_errors",
      LITELLM_LOCAL_MODEL_COST_MAP: "true",
    }),
    home: () => ({ ".config/mini-swe-agent/.env": "MSWEA_CONFIGURED=true\n" }),
    shell: { name: "bash", argument: "command" },
    lastCommand: "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
  },
];
