import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "**/.squall/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  // The report's scripts run in a browser, as do the callbacks that tests hand to one.
  { files: ["src/**/*.js", "tests/**/*.js"], languageOptions: { globals: globals.browser } },
];
