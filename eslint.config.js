import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/", ".deps/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: ["error", "smart"] } },
  { files: ["src/ui/**"], languageOptions: { globals: globals.browser } },
  { files: ["src/isolate/**"], languageOptions: { globals: { engine: "readonly" } } },
];
