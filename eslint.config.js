import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "web/site/client/wasm/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      // Text from files, models and servers must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  // The tests run in Node and hand functions to the browser.
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
