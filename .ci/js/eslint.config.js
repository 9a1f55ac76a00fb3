import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];
const NOT_LINKED = [
  "ImportDefaultSpecifier",
  "ImportNamespaceSpecifier",
  "ImportExpression",
  "ExportDefaultDeclaration",
  "ExportAllDeclaration",
  "ExportSpecifier",
  "ExportNamedDeclaration > VariableDeclaration[kind!='const']",
];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-shadow": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Text from a model must stay text: use dom.js." })),
      ],
      "no-restricted-syntax": [
        "error",
        ...NOT_LINKED.map((selector) => ({
          selector,
          message: "page.py cannot link this into a single file.",
        })),
      ],
    },
  },
  { languageOptions: { globals: { acquireVsCodeApi: "readonly" } }, files: ["**/static/editor.js"] },
  { languageOptions: { globals: globals.node, sourceType: "commonjs" }, files: ["**/extension/*.js"] },
  {
    ignores: ["**/host.js"],
    rules: { "no-restricted-globals": ["error", { name: "fetch", message: "Data comes through host.js." }] },
  },
];
