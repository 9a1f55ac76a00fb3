// The VS Code extension: a thin host for the viewer's page. The page and all its facts come from onnx-doctor.

const vscode = require("vscode");
const { openModel, registerEditor } = require("./editor.js");
const { fixModel, registerPreviews } = require("./fixing.js");
const { registerRetry, showExample } = require("./panel.js");

/** @type {Record<string, (given?: unknown) => Promise<unknown>>} */
const COMMANDS = {
  openGraph: () => showExample("Relu", "demo/relu"),
  openTransformer: () => showExample("Transformer", "demo/transformer"),
  openBackendTest: () => showExample("Backend tests"),
  async openModel(given) {
    const file = given instanceof vscode.Uri ? given : await pickModel("Open");
    if (file) await openModel(file);
  },
  async fixModel(given) {
    const file = given instanceof vscode.Uri ? given : (activeModel() ?? (await pickModel("Fix")));
    if (file) await fixModel(file);
  },
};

function activeModel() {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputCustom &&
    /\.onnx$/i.test(input.uri.path) &&
    input.uri.scheme === "file"
    ? input.uri
    : null;
}

/** @param {string} verb */
async function pickModel(verb) {
  const picked = await vscode.window.showOpenDialog({
    title: `${verb} ONNX Model`,
    filters: { ONNX: ["onnx"] },
  });
  return picked?.[0];
}

/** @param {vscode.ExtensionContext} context */
function activate({ subscriptions }) {
  subscriptions.push(registerEditor(), registerPreviews(), registerRetry());
  const report = (/** @type {Error} */ error) => void vscode.window.showErrorMessage(error.message);
  for (const [name, action] of Object.entries(COMMANDS)) {
    subscriptions.push(
      vscode.commands.registerCommand(`onnxDoctor.${name}`, (given) => action(given).catch(report)),
    );
  }
}

module.exports = { activate };
