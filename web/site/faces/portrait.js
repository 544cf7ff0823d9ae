// One of the two panels that take a photo and show the face in it, or the faces to pick from.

import { byId, draw, element } from "../page/dom.js";
import * as format from "../page/format.js";

/** @import { Face } from "../client/index.js" */

export class Portrait {
  /** @type {Face | undefined} */
  face;
  #gallery;
  #note;
  #find;
  #onChange;
  /** Counts what the panel was given, so that a slow photo cannot replace a later one. */
  #turn = 0;

  /**
   * @param {string} id Of the panel.
   * @param {(photo: File) => Promise<Face[]>} find
   * @param {() => void} onChange
   */
  constructor(id, find, onChange) {
    this.#find = find;
    this.#onChange = onChange;
    const panel = byId(id);
    panel.firstElementChild?.after(byId("portrait", HTMLTemplateElement).content.cloneNode(true));
    const part = (/** @type {string} */ selector) =>
      /** @type {HTMLElement} */ (panel.querySelector(selector));
    this.#gallery = part(".faces");
    this.#note = part(".note");

    const input = /** @type {HTMLInputElement} */ (part("input"));
    input.id = `${id}-photo`;
    input.ariaLabel = `Choose a photo for the ${id} face`;
    part(".invitation").onclick = () => input.click();
    part(".button").setAttribute("for", input.id);
    input.onchange = () => {
      this.#read(input.files?.[0]);
      input.value = ""; // Lets the same file be chosen again.
    };
    panel.ondrop = (event) => this.#read(event.dataTransfer?.files[0]);
  }

  /**
   * @param {Face | undefined} face
   * @param {string} note
   */
  show(face, note) {
    this.#turn++;
    this.#display(face ? [canvas(face, "The face as the model sees it")] : [], note);
    this.#choose(face);
  }

  /** @param {File} [photo] */
  async #read(photo) {
    if (!photo) return;
    this.show(undefined, `Looking for a face in ${photo.name}…`);
    const turn = this.#turn;
    try {
      const faces = await this.#find(photo);
      if (turn !== this.#turn) return;
      if (faces.length === 1) this.show(faces[0], photo.name);
      else this.#offer(faces);
    } catch (error) {
      if (turn !== this.#turn) return;
      this.#display([], format.sentence(error));
      this.#note.classList.add("refusal");
    }
  }

  /** @param {Face[]} faces */
  #offer(faces) {
    const buttons = faces.map((face, index) => {
      const onclick = () => {
        buttons.forEach((button, other) => (button.ariaPressed = String(other === index)));
        this.#choose(face);
      };
      const picture = canvas(face, `Face ${index + 1} from the left`);
      return element("button", { type: "button", ariaPressed: "false", onclick }, picture);
    });
    this.#display(buttons, `This photo shows ${faces.length} faces. Pick one.`);
  }

  /**
   * @param {HTMLElement[]} items
   * @param {string} note
   */
  #display(items, note) {
    this.#gallery.replaceChildren(...items);
    this.#gallery.style.setProperty("--columns", String(Math.ceil(Math.sqrt(items.length))));
    this.#note.textContent = note;
    this.#note.classList.remove("refusal");
  }

  /** @param {Face | undefined} face */
  #choose(face) {
    this.face = face;
    this.#onChange();
  }
}

/**
 * @param {Face} face
 * @param {string} ariaLabel
 */
function canvas(face, ariaLabel) {
  const made = element("canvas", { role: "img", ariaLabel });
  draw(made, face);
  return made;
}
