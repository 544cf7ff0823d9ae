// "Your key": its fingerprint, and export, import and forget.

import { byId, chooseFile, saveFile } from "./dom.js";
import * as format from "./format.js";

/** @import { Client, Model } from "../client/index.js" */

export class KeyPanel {
  #client;
  #currentModel;

  /**
   * @param {Client} client
   * @param {() => Model} currentModel
   * @param {() => void} beforeForgetting
   */
  constructor(client, currentModel, beforeForgetting) {
    this.#client = client;
    this.#currentModel = currentModel;

    byId("export-key").onclick = () =>
      this.#attempt(async () => {
        saveFile(await client.exportKey(currentModel()), "blindsight.key");
        return "Saved as blindsight.key. Anyone who has that file can read your encrypted data.";
      });

    byId("import-key").onclick = () =>
      chooseFile({}, (file) =>
        this.#attempt(async () => {
          await client.importKey(file);
          return `Imported ${file.name}.`;
        }),
      );

    const dialog = byId("forget-dialog", HTMLDialogElement);
    byId("forget-key").onclick = () => {
      dialog.returnValue = "";
      dialog.showModal();
    };
    dialog.onclose = () => {
      if (dialog.returnValue !== "forget") return;
      beforeForgetting();
      this.#attempt(async () =>
        (await client.forgetKey(currentModel()))
          ? "Forgotten, here and on the server."
          : "Forgotten here. The server could not be told, so its evaluation key will expire by itself.",
      );
    };
  }

  async refresh() {
    const key = await this.#client.keyInfo(this.#currentModel());
    byId("key-status").textContent = key
      ? `Key ${key.fingerprint.slice(0, 8)} is stored in this browser and used with this server only. An exported key also works on the command line.`
      : "You have none yet. Your first request makes one, and it stays in this browser for your next visit.";
    byId("import-key", HTMLButtonElement).disabled = false;
    for (const id of ["export-key", "forget-key"]) byId(id, HTMLButtonElement).disabled = !key;
  }

  /** @param {() => Promise<string>} action Returns what to tell the visitor. */
  async #attempt(action) {
    const message = await action().catch(format.sentence);
    await this.refresh();
    byId("key-message").textContent = message;
  }
}
