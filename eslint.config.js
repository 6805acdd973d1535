import js from "@eslint/js";
import {defineConfig} from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  {ignores: [".tools/", "build/", "subprojects/", "**/dist/", "**/generated/", "**/target/"]},
  js.configs.recommended,
  {
    files: ["{bindings/js,web}/**/*.{ts,mts}"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: {parserOptions: {projectService: true}},
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", {allowNumber: true}],
      // Text from a file, the Hub or the address must never become markup.
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({property}))],
    },
  },
);
